"""Whether the clusters come back when they are sought again in part of the rows."""

import math

import numpy as np

from tablesurvey.tasks.clusters.cloud import gather_cloud
from tablesurvey.tasks.clusters.rare import add_rare
from tablesurvey.tasks.clusters.results import Clustering, ClusterTree, Stability
from tablesurvey.tasks.clusters.search import search
from tablesurvey.tasks.clusters.tree import grow_tree, level_of
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.sample_sizes import REPEATED_ROWS
from tablesurvey.tasks.som.training import FittedMap
from tablesurvey.tasks.stats.counts import contingency_table, membership, rows_by_label
from tablesurvey.tasks.stats.matching import adjusted_rand, jaccard

# Resamples of few rows overlap and differ by luck, so there are more of them.
N_RESAMPLES_SMALL = 3
N_RESAMPLES_LARGE = 2
SMALL_ROWS = 1000
RESAMPLE_SHARE = 0.8
# A small cluster keeps this many rows, or it would vanish only because the resample is small.
MIN_CLUSTER_ROWS = 40


def measure_stability(prepared: Prepared, fitted: FittedMap, clustering: Clustering) -> Stability:
    """Search each resample afresh, in the same space, and compare the trees on its rows."""
    hierarchy, n_clusters = clustering.hierarchy, len(clustering.hierarchy.clusters)
    usable = prepared.independent[prepared.independent < len(prepared.matrix)]
    usable = usable[clustering.leaves[usable] >= 0]
    groups = hierarchy.groups(clustering.leaves[usable])
    matches, agreements = [], []
    for seed in range(N_RESAMPLES_SMALL if len(groups) <= SMALL_ROWS else N_RESAMPLES_LARGE):
        rows = usable[_resample(groups, np.random.default_rng(seed))]
        cloud = gather_cloud(prepared, fitted, clustering.model.space, rows)
        found = add_rare(cloud, search(cloud, n_clusters), cloud.points)
        repeat = grow_tree(
            cloud.points, found.borders.labels, found.clusters, n_clusters, cloud.min_rows
        )
        counts = contingency_table(
            clustering.leaves[rows], repeat.leaves, (hierarchy.n_leaves, repeat.hierarchy.n_leaves)
        )
        ours, theirs = _contents(hierarchy), _contents(repeat.hierarchy)
        shared = ours @ counts @ theirs.T
        matches.append(jaccard(shared, sizes=(shared[:, -1], shared[-1])).max(axis=1))
        level = [node.index for node in level_of(repeat.hierarchy.nodes, n_clusters)]
        agreements.append(
            adjusted_rand(shared[[node.index for node in hierarchy.clusters]][:, level])
        )
    by_node = tuple(np.mean(matches, axis=0).tolist())
    return Stability(by_node, float(np.mean(agreements)), len(matches), len(rows))


def _resample(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A share of each cluster's rows, without replacement: twins would look like structure."""
    parts = []
    for rows in rows_by_label(groups):
        size = max(REPEATED_ROWS * len(rows) / len(groups), MIN_CLUSTER_ROWS)
        parts.append(rng.permutation(rows)[: math.ceil(min(size, RESAMPLE_SHARE * len(rows)))])
    return np.sort(np.concatenate(parts))


def _contents(hierarchy: ClusterTree) -> np.ndarray:
    """Nodes by leaves: whether the node holds the leaf."""
    return membership([node.leaves for node in hierarchy.nodes], hierarchy.n_leaves).T
