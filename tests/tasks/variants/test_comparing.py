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
from tablesurvey.reports.words import variant_advice as advice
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
from tablesurvey.tasks.variants.advice import advise
from tablesurvey.tasks.variants.matching import follow, is_nested

pytestmark = pytest.mark.filterwarnings("error")

N_ROWS = 900
OWN_RECIPES = {
    "by_x": Recipe("standard", {"y": ColumnRecipe(weight=0)}),
    "by_y": Recipe("standard", {"x": ColumnRecipe(weight=0)}),
    "x_alone": Recipe("standard", leave_out=("y", "twin")),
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
    found = [words.conclusion_text(comparison), *words.group_texts(comparison, labels)]
    found += [advice.advice_text(comparison), *advice.shortfall_texts(comparison)]
    found += words.headlines(comparison)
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
    assert "The clusters hold under all 4 variants." in sentences(comparison)


def test_scaling_decides_where_a_few_huge_values_flatten_a_column():
    corners = four_corners()
    frame = corners.with_columns(corners["x"].clone().scatter([0, 1, 2], [1e4, 2e4, 3e4]))
    comparison = compare(frame, "robust", "standard")
    assert comparison.conclusion == "decides"
    assert comparison.differences[0].exceeds_noise
    large = [g for g in comparison.groups if g.variant == "robust" and g.cluster.share > 0.1]
    assert [group.holds_everywhere for group in large] == [False] * 4
    assert "standard differs from robust because of x." in sentences(comparison)


def test_variants_that_see_different_columns_disagree_and_say_why():
    comparison = compare(four_corners(), "by_x", "by_y")
    assert comparison.conclusion == "decides"
    cause = comparison.differences[0].cause
    assert (cause.variant, cause.variable, cause.kind) == ("by_y", "y", "left_out")
    assert [variant.drivers[0].variable for variant in comparison.variants] == ["x", "y"]
    assert comparison.differences[0].exceeds_noise
    assert "by_y finds 2 groups, of which none matches a group of by_x." in sentences(comparison)
    assert "by_y no longer finds 2 of the groups. by_x leaves that variable out." in sentences(
        comparison
    )


def routes():
    """Journeys on routes whose numbers come in two blocks that mean nothing."""
    random = np.random.default_rng(0)
    route = random.integers(300, size=2 * N_ROWS)
    numbers = random.permutation(np.append(np.arange(150), 5000 + np.arange(150)))
    length = random.normal(size=300)[route] + random.normal(0, 0.05, len(route))
    return pl.DataFrame(
        {"route": numbers[route], "length": length, "fare": length + random.normal(size=len(route))}
    )


def test_groups_that_rest_on_a_code_are_neither_advised_nor_called_clear():
    comparison = compare(routes(), "standard", "auto")
    standard, auto = comparison.variants
    assert (standard.verdict, standard.codes, auto.codes) == ("clear", ("route",), ())
    assert comparison.recommended is auto
    assert comparison.differences[0].cause.variable == "route"
    assert "clear" not in f"{sentences(comparison)} {words.finding_text(standard)}"
    assert "Do not rely on these groups: they rest on route, a code." in sentences(comparison)


def test_no_variant_is_advised_if_all_rest_on_a_code():
    comparison = compare(routes(), "standard", "range")
    assert comparison.recommended is None
    assert "Survey again with --leave-out route." in sentences(comparison)


def test_a_variant_that_sets_apart_only_outliers_is_passed_over():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, N_ROWS))
    x[:25] += 40
    comparison = compare(pl.DataFrame({"x": x, "y": y}), "standard", "by_y")
    assert [variant.outliers for variant in comparison.variants] == [("x",), ()]
    assert comparison.advice.shortfalls == ("outliers", None)


def test_a_suspect_is_not_named_if_the_groups_outlast_it():
    noise = np.random.default_rng(1).normal(size=N_ROWS)
    frame = four_corners().with_columns(twin=12 * (pl.col("y") > 6) + noise)
    sample, found = run_variants(frame, "x_alone", "by_y")
    (difference,) = compare_variants(sample, bin_columns(sample), ["a", "b"], *found).differences
    assert difference.exceeds_noise
    assert difference.cause is None


def test_steadiness_is_the_same_from_nine_resamples_as_from_three():
    frame = pl.from_numpy(np.random.default_rng(0).normal(size=(N_ROWS, 2)), ["x", "y"])
    sample = draw_sample(read_table(frame))
    prepared = prepare(sample, RECIPES["standard"])
    runs = cluster_resamples(sample, RECIPES["standard"], (), prepared)
    clustering = find_clusters(prepared, fit_map(prepared), runs)
    nine, three = (measure_stability(sample, prepared, clustering, r) for r in (runs, runs[:3]))
    assert (nine.n_resamples, nine.steadiness) == (9, three.steadiness)
    assert nine.agreement != three.agreement


@pytest.mark.parametrize(
    ("leader", "other", "shortfalls"),
    [
        ({"steadiness": 0.8}, {}, (None, None)),
        ({"steadiness": 0.7}, {"steadiness": 0.8}, (None, None)),
        ({"steadiness": 0.5}, {"verdict": "none"}, ("unsteady", None)),
        ({"verdict": "weak"}, {}, ("blurred", None)),
        ({"verdict": "none"}, {"steadiness": 0.5}, (None, "unsteady")),
        ({"steadiness": 0.2}, {"codes": ("x",)}, (None, "code")),
    ],
)
def test_the_gravest_difference_decides_the_advice(blob_variant, leader, other, shortfalls):
    found = advise([replace(blob_variant, **leader), replace(blob_variant, **other)])
    assert (found.place, found.shortfalls) == (shortfalls.index(None), shortfalls)


def test_worse_rules_count_only_against_as_many_groups(blob_variant):
    vague = [replace(c, rule=replace(c.rule, n_intruding=500)) for c in blob_variant.clusters]
    leader = replace(blob_variant, clusters=tuple(vague))
    assert advise([leader, blob_variant]).shortfalls == ("rules", None)
    assert advise([leader, replace(blob_variant, clusters=blob_variant.clusters[:2])]).place == 0


@pytest.fixture(scope="module")
def blob_variant():
    return compare(three_blobs(), "auto").variants[0]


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
    assert "but by_x does. by_x differs from by_y because of x." in sentences(comparison)
    assert comparison.advice.shortfalls[0] in ("blurred", "unsteady")
    assert "The variant by_x does better." in sentences(comparison)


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
    assert "The variant nothing gave no result." in sentences(comparison)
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
    assert set(advice.ACTIONS) == set(RECIPES)
