"""Levels, a number asked for, the last version's clusters, and stability."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.prepare import RECIPES
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.stats.matching import adjusted_rand

CELLS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "groups": lambda rng, n: rng.normal(size=n) + 20 * rng.integers(0, 3, n),
    "huge": lambda rng, n: rng.normal(size=n) * 1e300,
    "extreme": lambda rng, n: rng.choice([0, 1e308, -1e308, 5e-324, np.inf], n),
    "sparse": lambda rng, n: np.where(rng.random(n) < 0.6, np.nan, rng.normal(size=n)),
    "constant": lambda rng, n: np.ones(n),
    "flag": lambda rng, n: rng.random(n) < 0.2,
    "category": lambda rng, n: rng.choice(list("abc"), n),
}


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4),
    st.sampled_from([1, 10, 40, 200]),
    st.sampled_from(list(RECIPES)),
    st.sampled_from([None, 2, 7]),
)
def test_every_level_partitions_the_rows_of_any_table(cluster, kinds, n_rows, recipe, n_clusters):
    rng = np.random.default_rng(n_rows)
    frame = pl.DataFrame({f"v{i}": CELLS[kind](rng, n_rows) for i, kind in enumerate(kinds)})
    run = cluster(frame, recipe, n_clusters)
    if isinstance(run.clustering, Skipped):
        assert run.labels == run.stability() == run.clustering
        return
    hierarchy = run.clustering.hierarchy
    leaves = list(range(hierarchy.n_leaves))
    assert sorted(set(run.labels.leaves) - {-1}) == leaves
    assert np.array_equal(run.labels.leaves[run.sample.index], run.clustering.leaves)
    for level in hierarchy.levels:
        assert sorted(leaf for node in level for leaf in node.leaves) == leaves
    for coarse, fine in pairwise(hierarchy.levels):
        assert all(any(set(a.leaves) <= set(b.leaves) for b in coarse) for a in fine)
    assert all(n.height <= hierarchy.nodes[n.parent].height for n in hierarchy.nodes[:-1])
    assert all(0 <= share <= 1 for share in run.stability().by_node)


@pytest.mark.parametrize("n_clusters", [2, 3, 5, 12])
def test_the_number_asked_for_is_given_and_respects_the_real_groups(cluster, blobs, n_clusters):
    cells, truth = blobs()
    run = cluster(cells, n_clusters=n_clusters)
    assert len(set(run.groups)) == run.n_clusters == n_clusters
    counts = contingency_table(run.groups, truth)
    assert counts.max(axis=int(n_clusters > 3)).sum() > 0.99 * len(truth)


def test_segments_come_in_the_number_asked_for(cluster):
    run = cluster(np.random.default_rng(0).normal(size=(500, 3)), n_clusters=11)
    assert (run.clustering.verdict, len(set(run.groups))) == ("none", 11)


def test_one_cluster_cannot_be_asked_for(cluster, blobs):
    with pytest.raises(InputError, match="Ask for 2 to 100"):
        cluster(blobs()[0], n_clusters=1)


def test_segments_follow_the_last_version(cluster):
    cells = np.random.default_rng(0).normal(size=(3000, 2))
    previous = 7 + (np.arctan2(*cells.T) // (2 * np.pi / 5)).astype(int) % 5
    assert adjusted_rand_score(previous, cluster(cells).groups) < 0.6
    assert adjusted_rand_score(previous, cluster(cells, previous=previous).groups) > 0.7


def test_rows_that_fit_no_old_cluster_become_a_new_one(cluster, blobs):
    cells, truth = blobs()
    run = cluster(cells, previous=np.where(truth == 2, -1, truth))
    assert adjusted_rand_score(truth, run.groups) > 0.99


def test_old_clusters_that_cut_through_clear_ones_are_dropped(cluster, blobs):
    cells, truth = blobs()
    previous = np.random.default_rng(1).integers(0, 4, len(truth))
    assert adjusted_rand_score(truth, cluster(cells, previous=previous).groups) > 0.99


def test_real_clusters_are_stable_and_slices_of_a_ball_are_not(cluster, blobs):
    real = cluster(blobs()[0])
    stability = real.stability()
    assert stability.agreement > 0.99
    assert all(stability.by_node[n.index] > 0.99 for n in real.clustering.hierarchy.clusters)
    assert (
        cluster(np.random.default_rng(0).normal(size=(5000, 6)), "standard").stability().agreement
        < 0.6
    )


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=40))
def test_adjusted_rand_agrees_with_scikit_learn(pairs):
    first, second = np.array(pairs).T
    expected = adjusted_rand_score(first, second)
    assert adjusted_rand(contingency_table(first, second)) == pytest.approx(expected)


def test_an_old_cluster_too_rare_to_be_found_anew_is_kept(cluster, blobs):
    cells, truth = blobs(40_000, shares=[0.6, 0.3995, 0.0005])
    assert cluster(cells).n_clusters == 2
    run = cluster(cells, previous=truth)
    assert np.mean(run.groups[truth == 2] == 2) > 0.75  # of 16 rows, drawn from the map's four
