"""Planted groups are found, and nothing else is."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.som.base_clusters import build_base_tree


def irrelevant_columns(cells, rng):
    return np.hstack([cells, rng.normal(size=(len(cells), 30))])


def ten_copies_of_noise(cells, rng):
    return np.hstack([cells, rng.normal(size=(len(cells), 1)) * np.arange(1, 11)])


def skewed_amounts(cells, rng):
    return 100 * np.exp(0.6 * cells)


def wild_values(cells, rng):
    return np.where(rng.random(cells.shape) < 0.003, 1e4 * rng.normal(size=cells.shape), cells)


def independent_discrete_columns(cells, rng):
    n = len(cells)
    return pl.DataFrame(cells).with_columns(
        flag=pl.Series(rng.random(n) < 0.5),
        region=pl.Series(rng.choice(["north", "east", "south"], n)),
        visits=pl.Series(rng.poisson(1, n)),
    )


def a_column_missing_in_many_rows(cells, rng):
    return np.where((rng.random((len(cells), 1)) < 0.4) & (np.arange(4) == 3), np.nan, cells)


@pytest.mark.parametrize(
    "spoil",
    [
        irrelevant_columns,
        ten_copies_of_noise,
        skewed_amounts,
        wild_values,
        independent_discrete_columns,
        a_column_missing_in_many_rows,
    ],
)
def test_groups_show_through(cluster, blobs, spoil):
    cells, truth = blobs()
    run = cluster(spoil(cells, np.random.default_rng(1)))
    assert (run.clustering.verdict, run.n_clusters) == ("clear", 3)
    assert adjusted_rand_score(truth, run.groups) > 0.95


POPULATIONS = {
    "normal": lambda rng, n: rng.normal(size=(n, 5)),
    "uniform": lambda rng, n: rng.random((n, 2)),
    "correlated": lambda rng, n: rng.normal(size=(n, 6)) @ rng.normal(size=(6, 6)),
    "skewed": lambda rng, n: rng.lognormal(size=(n, 4)),
    "counts": lambda rng, n: rng.poisson([0.5, 2, 8], (n, 3)),
    "categories": lambda rng, n: rng.choice(list("abc"), (n, 4), p=[0.45, 0.1, 0.45]),
    "polarised ratings": lambda rng, n: rng.choice(5, (n, 3), p=[0.4, 0.09, 0.02, 0.09, 0.4]),
    "copies of a flag": lambda rng, n: np.c_[
        rng.normal(size=n), rng.integers(0, 2, (n, 1)) * [3, 5]
    ],
    "repeated rows": lambda rng, n: np.repeat(rng.normal(size=(300, 3)), n // 100, axis=0),
    "a block of missing cells": lambda rng, n: np.where(
        (rng.random((n, 1)) < 0.5) & (np.arange(4) > 1),
        np.nan,
        rng.normal(size=(n, 4)) + rng.normal(size=(n, 1)),
    ),
}


@pytest.mark.parametrize("n_rows", [400, 8000])
@pytest.mark.parametrize("kind", POPULATIONS)
def test_one_population_gets_segments_and_the_verdict_none(cluster, kind, n_rows):
    run = cluster(POPULATIONS[kind](np.random.default_rng(0), n_rows))
    assert run.clustering.verdict == "none"
    assert 2 <= run.n_clusters <= 8
    assert not any(run.clustering.separation)


@pytest.mark.parametrize(
    "shape",
    [
        make_moons(800, noise=0.06, random_state=0),
        make_circles(800, noise=0.04, factor=0.4, random_state=0),
    ],
    ids=["moons", "rings"],
)
def test_bent_groups_stay_whole(cluster, shape):
    cells, truth = shape
    assert adjusted_rand_score(truth, cluster(cells).groups) > 0.98


@pytest.mark.parametrize("is_whole", [False, True])
@pytest.mark.parametrize("n_columns", [1, 2])
def test_heavy_rows_make_no_clusters_of_their_own(cluster, n_columns, is_whole):
    rng = np.random.default_rng(n_columns)
    cells = (10 * rng.normal(12 * (np.arange(400)[:, None] % 2), size=(400, n_columns))).round()
    weights = 1000 * rng.lognormal(0, 0.7, 400)
    run = cluster(cells, weights=weights.round() if is_whole else weights)
    assert (run.clustering.verdict, run.n_clusters) == ("clear", 2)


def test_a_tally_has_the_dip_of_its_counts(cluster):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"x": rng.normal(50 * (np.arange(20_000) % 2), 10).round()})
    tally = rows.group_by("x").len()
    run = cluster(tally.select("x"), weights=tally["len"])
    assert (run.clustering.verdict, run.n_clusters) == ("clear", 2)


def test_two_groups_in_many_dimensions(cluster):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 600)
    cells = rng.normal(size=(600, 80)) + 0.8 * truth[:, None]
    assert adjusted_rand_score(truth, cluster(cells).groups) > 0.95


def test_categories_alone_show_their_latent_classes(cluster):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, 1200)
    answers = np.where(rng.random((1200, 8)) < 0.8, truth[:, None], rng.integers(0, 4, (1200, 8)))
    run = cluster(np.array(list("abcd"))[answers])
    assert run.clustering.verdict != "none"
    assert adjusted_rand_score(truth, run.groups) > 0.95


def test_one_row_in_a_thousand_keeps_its_cluster(cluster, blobs):
    cells, truth = blobs(100_000, shares=[0.6, 0.3988, 0.0012])
    groups = cluster(cells).groups
    assert np.mean(groups[truth == 2] == 2) > 0.95
    assert np.mean(truth[groups == 2] == 2) > 0.95


def test_wine_gives_its_three_cultivars(cluster):
    cells, truth = load_wine(return_X_y=True)
    assert adjusted_rand_score(truth, cluster(cells).groups) > 0.85


def test_penguins_are_three_species_and_by_sex_one_level_finer(cluster, penguins_csv):
    frame = read_table(penguins_csv).to_polars()
    run = cluster(frame)
    assert adjusted_rand_score(frame["species"], run.groups) == 1
    hierarchy = run.clustering.hierarchy
    finer = hierarchy.groups(run.labels.leaves, hierarchy.levels[hierarchy.recommended + 1])
    sexed = frame["sex"].is_not_null()
    assert adjusted_rand_score((frame["species"] + frame["sex"]).filter(sexed), finer[sexed]) > 0.95


def test_order_and_units_do_not_move_even_segments(cluster):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(12_000, 3)) + rng.normal(size=(12_000, 1)), list("abc"))
    order = rng.permutation(frame.height)
    other = frame[order].select("c", pl.col("a") * 1.8 + 32, pl.col("b") / 1000)
    assert adjusted_rand_score(cluster(frame).groups[order], cluster(other).groups) > 0.99


def test_a_bulk_that_is_a_long_continuum_is_offered_in_slices(cluster):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(3000, 8)) + 2 * rng.normal(size=(3000, 1))
    cells[:150, :2] += [12, -12]
    run = cluster(cells)
    assert run.clustering.verdict == "weak"
    *slices, splinter = run.clustering.separation
    assert len(slices) > 1 and not any(slices) and splinter > 0
    assert np.array_equal(run.groups == len(slices), np.arange(3000) < 150)


def test_groups_hidden_behind_overall_size(cluster):
    """Every length grows with the animal, and only their proportions tell two kinds apart."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 300)
    shape = np.outer(truth - 0.5, [1, -1, 0.5, 0, -0.5])
    cells = 30 + 6 * rng.normal(size=(300, 1)) + 1.5 * shape + 0.4 * rng.normal(size=(300, 5))
    assert adjusted_rand_score(truth, cluster(cells).groups) > 0.9


def test_counts_that_fall_smoothly_get_no_border(cluster):
    rng = np.random.default_rng(0)
    calls = rng.poisson(1.5, 4000)
    frame = {"calls": calls, "left": rng.random(4000) < np.where(calls > 3, 0.5, 0.1)}
    frame["minutes"] = rng.normal(size=4000) + frame["left"]
    assert cluster(frame).clustering.verdict == "none"


def test_each_cluster_is_a_region_of_the_map(cluster, blobs):
    run = cluster(blobs()[0])
    units, groups = run.fitted.winners, run.groups[run.sample.index]
    assert len(set(zip(units, groups, strict=True))) == len(set(units))


def test_the_papers_method_labels_rows_by_their_units_base_cluster(cluster, blobs):
    cells, truth = blobs()
    run = cluster(cells, method="paper")
    bases = build_base_tree(run.prepared.matrix, run.fitted).unit_bases
    assert np.array_equal(run.clustering.leaves, bases[run.fitted.winners])
    assert adjusted_rand_score(truth, run.groups) > 0.95
    assert run.clustering.verdict == "clear" and run.stability().agreement > 0.9
