import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import adjusted_rand_score

from tablesurvey.reports.text import say
from tablesurvey.reports.words import variants as words
from tablesurvey.tasks.clusters import cluster_resamples, find_clusters, measure_stability, view_map
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import Skipped, unless_skipped
from tablesurvey.tasks.prepare import RECIPES, ColumnRecipe, Recipe, prepare
from tablesurvey.tasks.prepare.preparing import TRANSFORMS
from tablesurvey.tasks.rules import bin_columns
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.som import fit_map
from tablesurvey.tasks.variants import compare_variants, gather_variant
from tablesurvey.tasks.variants.matching import follow, is_nested

pytestmark = pytest.mark.filterwarnings("error")

N_ROWS = 900
OWN_RECIPES = {
    "by_x": Recipe("standard", {"y": ColumnRecipe(weight=0)}),
    "by_y": Recipe("standard", {"x": ColumnRecipe(weight=0)}),
    "nothing": Recipe("standard", leave_out=("x", "y")),
}


def run_variants(frame, *names):
    sample = draw_sample(read_table(frame))
    outcomes = []
    for name in names:
        recipe = (RECIPES | OWN_RECIPES)[name]
        prepared = prepare(sample, recipe)
        runs = unless_skipped(cluster_resamples, sample, recipe, (), prepared)
        fitted = unless_skipped(fit_map, prepared)
        clustering = unless_skipped(find_clusters, prepared, fitted, runs)
        stability = unless_skipped(measure_stability, sample, prepared, clustering, runs)
        view = unless_skipped(view_map, prepared, fitted, clustering, sample)
        found = prepared, runs, clustering, stability, view
        outcomes.append(unless_skipped(gather_variant, name, recipe, *found))
    return sample, outcomes


def compare(frame, *names):
    sample, outcomes = run_variants(frame, *names)
    return compare_variants(sample, bin_columns(sample), names, *outcomes)


def sentences(comparison):
    labels = [say(f"#{place}") for place in range(len(comparison.groups))]
    found = [words.conclusion_text(comparison), *words.headlines(comparison)]
    found += words.group_texts(comparison, labels)
    found += [words.difference_text(comparison, each) for each in comparison.differences]
    return "\n".join(map(str, found))


def three_blobs():
    centres = np.repeat([[0, 0], [12, 2400], [24, 1200]], [450, 300, 150], axis=0)
    return pl.from_numpy(np.random.default_rng(0).normal(centres, [1, 100]), ["x", "y"])


def four_corners():
    random = np.random.default_rng(0)
    return pl.from_numpy(random.normal(12 * random.integers(2, size=(N_ROWS, 2))), ["x", "y"])


def test_well_separated_groups_hold_under_every_scaling():
    comparison = compare(three_blobs(), "auto", "standard", "robust", "range")
    assert comparison.conclusion == "holds"
    assert [group.cluster.share for group in comparison.groups] == pytest.approx(
        [1 / 2, 1 / 3, 1 / 6], abs=0.01
    )
    assert all([c.group for c in variant.clusters] == [0, 1, 2] for variant in comparison.variants)
    assert not any(difference.exceeds_noise for difference in comparison.differences)
    assert "The clusters hold under all 4 preprocessings." in sentences(comparison)


def test_scaling_decides_where_a_few_huge_values_flatten_a_column():
    corners = four_corners()
    frame = corners.with_columns(corners["x"].clone().scatter([0, 1, 2], [1e4, 2e4, 3e4]))
    comparison = compare(frame, "robust", "standard")
    assert comparison.conclusion == "decides"
    assert comparison.differences[0].exceeds_noise
    large = [g for g in comparison.groups if g.variant == "robust" and g.cluster.share > 0.1]
    assert [(g.is_exclusive, g.cause.variable) for g in large] == [(True, "x")] * 4
    assert "only under robust. The dividing variable is x" in sentences(comparison)
    assert "The difference turns on x." in sentences(comparison)


def test_variants_that_see_different_columns_disagree_and_say_why():
    comparison = compare(four_corners(), "by_x", "by_y")
    assert comparison.conclusion == "decides"
    causes = [(g.variant, g.cause.variable, g.cause.kind) for g in comparison.groups]
    assert causes == [("by_x", "x", "left_out")] * 2 + [("by_y", "y", "left_out")] * 2
    assert [variant.drivers[0].variable for variant in comparison.variants] == ["x", "y"]
    assert comparison.differences[0].exceeds_noise
    assert "by_y finds 2 groups, of which none matches a group of by_x." in sentences(comparison)
    assert "only under by_y. The dividing variable is y, which by_x leaves out." in sentences(
        comparison
    )


def test_a_group_that_is_only_split_further_holds():
    comparison = compare(four_corners(), "by_x", "standard")
    assert comparison.conclusion == "holds"
    assert [group.counterparts[0].fate for group in comparison.groups[:2]] == ["split"] * 2
    assert "standard divides the 2 groups of by_x into 4." in sentences(comparison)


def test_one_population_has_no_clusters_under_any_variant():
    frame = pl.from_numpy(np.random.default_rng(0).normal(size=(N_ROWS, 2)), ["x", "y"])
    comparison = compare(frame, "auto", "standard", "rank")
    assert comparison.conclusion == "no_clusters"
    assert "only under" not in sentences(comparison)


def test_clusters_that_the_leader_misses_are_pointed_out():
    frame = four_corners().with_columns(y=np.random.default_rng(1).normal(size=N_ROWS))
    comparison = compare(frame, "by_y", "by_x")
    assert comparison.conclusion == "elsewhere"
    assert "by_y finds none, but by_x does. The difference turns on x." in sentences(comparison)


@pytest.mark.parametrize(
    ("slicers", "conclusion", "headline"),
    [
        (["range"], "holds", "The clusters hold under standard, but range sees no dips"),
        (
            ["standard", "range"],
            "unconfirmed",
            "Only auto finds these clusters: standard and range see no dips",
        ),
    ],
)
def test_slices_that_follow_the_clusters_do_not_confirm_them(slicers, conclusion, headline):
    sample, found = run_variants(three_blobs(), "auto", "standard", "range")
    outcomes = [
        replace(o, clustering=replace(o.clustering, verdict="none")) if o.name in slicers else o
        for o in found
    ]
    comparison = compare_variants(sample, bin_columns(sample), [o.name for o in found], *outcomes)
    assert comparison.conclusion == conclusion
    assert sentences(comparison).startswith(headline)
    assert "under all" not in sentences(comparison)
    assert "hold under every" not in sentences(comparison)


def test_figures_match_a_fresh_count():
    sample, (leader, other) = run_variants(four_corners(), "standard", "by_y")
    comparison = compare_variants(sample, bin_columns(sample), ["standard", "by_y"], leader, other)
    difference = pickle.loads(pickle.dumps(comparison)).differences[0]
    assert difference.agreement == pytest.approx(adjusted_rand_score(leader.labels, other.labels))
    assert difference.flows[1, 0] == np.mean((leader.labels == 1) & (other.labels == 0))
    for place, cluster in enumerate(comparison.variants[1].clusters):
        met = sample.frame.select(cluster.rule.expression()).to_series().to_numpy()
        assert cluster.rule.t == met[other.labels == place].mean() == 1
        assert cluster.rule.d == (other.labels[met] == place).mean() == 1


def test_a_failed_variant_is_reported_and_the_rest_are_compared():
    comparison = compare(three_blobs(), "auto", "nothing", "standard")
    assert comparison.conclusion == "holds"
    assert [comparison.n_clusters(name) for name in comparison.names] == [3, 0, 3]
    assert "Scaling with nothing gave no result." in sentences(comparison)
    assert compare(three_blobs(), "nothing") == Skipped(comparison.failed[0].reason)


def test_one_variant_alone_claims_nothing():
    comparison = compare(three_blobs(), "auto")
    assert (comparison.conclusion, words.headlines(comparison)) == ("alone", ())


@pytest.mark.parametrize(
    ("counts", "fate", "overlap"),
    [
        ([[95, 5], [5, 95]], "kept", 95 / 105),
        ([[50, 50, 0], [0, 0, 100]], "split", 1),
        ([[100, 0], [100, 100]], "merged", 1 / 2),
        ([[80, 20], [30, 170]], "shifted", 80 / 130),
        ([[50, 50], [50, 50]], "scattered", 1 / 3),
    ],
)
def test_the_fate_of_a_group_follows_from_shared_rows(counts, fate, overlap):
    found = follow(np.array(counts), 0, "other")
    assert (found.fate, found.overlap) == (fate, pytest.approx(overlap))


def test_partitions_are_nested_unless_their_borders_cross():
    assert is_nested(np.array([[50, 50, 0], [0, 0, 60], [0, 1, 40]]))
    assert not is_nested(np.array([[50, 50], [50, 50]]))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays(np.int64, st.tuples(st.integers(1, 5), st.integers(1, 5)), elements=st.integers(0, 50))
)
def test_renumbering_the_other_clusters_changes_no_fate(counts):
    found = follow(counts, 0, "other")
    assert found == follow(counts[:, ::-1], 0, "other")
    assert 0 <= found.overlap <= 1


def test_every_transform_has_its_words():
    assert {*TRANSFORMS.values(), *RECIPES} - {"auto"} <= set(words.TRANSFORMS)
