from itertools import product

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage as scipy_linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from tablesurvey.tasks.som.base_clusters import (
    build_base_tree,
    davies_bouldin,
    find_minima,
    grow_regions,
    overlap_ratios,
    prune,
)
from tablesurvey.tasks.som.lattice import Lattice
from tablesurvey.tasks.som.training import fit_matrix
from tablesurvey.tasks.stats.linkage import average_linkage

pytestmark = pytest.mark.filterwarnings("error")


def bases_under(tree, node):
    children = tree.nodes[node].children
    return [base for child in children for base in bases_under(tree, child)] or [node]


def test_of_tied_neighbouring_minima_the_first_is_taken():
    heights = np.array([3, 1, 1, 2, 5, 0, 4, 4])
    assert find_minima(Lattice(1, 8), heights).tolist() == [1, 5, 7]


def test_regions_grow_as_the_plain_definition_says():
    fitted = fit_matrix(scale(load_wine().data))
    prototypes, neighbours = fitted.prototypes.astype(float), fitted.lattice.neighbours
    seeds = find_minima(fitted.lattice, fitted.u_matrix)
    expected = {int(seed): region for region, seed in enumerate(seeds)}
    while len(expected) < len(prototypes):
        means = [
            prototypes[[unit for unit, own in expected.items() if own == region]].mean(axis=0)
            for region in range(len(seeds))
        ]
        _, unit, region = min(
            (np.linalg.norm(prototypes[near] - means[region]), int(near), region)
            for unit, region in expected.items()
            for near in neighbours[unit]
            if near >= 0 and near not in expected
        )
        expected[unit] = region
    assert len(seeds) > 2
    assert dict(enumerate(grow_regions(fitted.lattice, prototypes, seeds))) == expected


def test_average_linkage_agrees_with_scipy():
    distances = pdist(np.random.default_rng(0).normal(size=(25, 3)))
    ours, theirs = average_linkage(squareform(distances)), scipy_linkage(distances, "average")
    np.testing.assert_allclose(ours.heights[25:], theirs[:, 2])
    assert [sorted(pair) for pair in ours.children[25:]] == theirs[:, :2].tolist()


def test_davies_bouldin_takes_each_cluster_worst_overlap():
    overlaps = overlap_ratios(np.array([[0.0], [4.0], [10.0]]), np.array([1.0, 1.0, 3.0]))
    # The pairs overlap by 2/4, 4/10 and 4/6.
    assert davies_bouldin(overlaps, [(0, 1, 2)]) == pytest.approx([(2 / 4 + 4 / 6 + 4 / 6) / 3])


@pytest.mark.parametrize("seed", range(8))
def test_pruning_finds_the_set_that_a_full_search_finds(seed):
    points = np.random.default_rng(seed).normal(size=(10, 2))
    linkage = average_linkage(squareform(pdist(points)))
    groups = [points[list(members)] for members in linkage.members]
    spreads = np.array([np.sqrt(group.var(axis=0).sum() + 0.02) for group in groups])
    overlaps = overlap_ratios(np.array([group.mean(axis=0) for group in groups]), spreads)

    def cuts(node):
        sides = [cuts(child) for child in linkage.children[node]]
        return [(node,)] + ([a + b for a, b in product(*sides)] if sides else [])

    best = min(cuts(18)[1:], key=lambda cut: davies_bouldin(overlaps, [cut])[0])
    assert prune(linkage, overlaps)[18] == best


@pytest.mark.parametrize("gap_share", [0, 0.1])
def test_pruned_tree_first_splits_into_the_planted_groups(gap_share):
    matrix, groups = make_blobs(
        1200, centers=np.eye(4, 8) * 12 + np.eye(4, 8, 4) * 12, random_state=0
    )
    matrix[np.random.default_rng(0).random(matrix.shape) < gap_share] = np.nan
    fitted = fit_matrix(matrix.astype(np.float32))
    tree = build_base_tree(matrix, fitted)
    top_of = {base: node for node in tree.top for base in bases_under(tree, node)}
    found = np.array([top_of[base] for base in tree.unit_bases[fitted.winners]])
    assert adjusted_rand_score(groups, found) > 0.98
    assert tree.nodes[-1].n_rows == 1200

    parts = [matrix[found == node] for node in tree.top]
    centroids = np.array([np.nanmean(part, axis=0) for part in parts])
    spreads = np.sqrt(
        [np.nansum((p - c) ** 2) / len(p) for p, c in zip(parts, centroids, strict=True)]
    )
    ratios = (spreads[:, None] + spreads) / (squareform(pdist(centroids)) + np.diag([np.inf] * 4))
    assert tree.davies_bouldin == pytest.approx(ratios.max(axis=1).mean())


def test_equal_rows_make_one_base_cluster():
    matrix = np.ones((30, 2), dtype=np.float32)
    tree = build_base_tree(matrix, fit_matrix(matrix))
    assert (tree.n_bases, tree.top, tree.davies_bouldin) == (1, (0,), None)
