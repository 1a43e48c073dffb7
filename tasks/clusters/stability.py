"""How well the clusters come back in the resamples, where everything was fitted afresh."""

from itertools import combinations

import numpy as np

from tablesurvey.tasks.clusters.consensus import MIN_RESAMPLES, Resample, searched_rows, usable_rows
from tablesurvey.tasks.clusters.rare import add_rare
from tablesurvey.tasks.clusters.results import Clustering, ClusterTree, Stability
from tablesurvey.tasks.clusters.segments import segment_again
from tablesurvey.tasks.clusters.tree import grow_tree
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.counts import contingency_table, membership, renumber, rows_by_label
from tablesurvey.tasks.stats.matching import adjusted_rand, agreement, jaccard

# A resample has too few rows of a cluster below this share, so it is also given this many of them.
RARE_SHARE = 0.05
RARE_ROWS = 40


def measure_stability(
    sample: Sample, prepared: Prepared, clustering: Clustering, resamples: tuple[Resample, ...]
) -> Stability:
    """Match each cluster among a resample's clusters, and each other node anywhere in its tree."""
    hierarchy = clustering.hierarchy
    searched, usable = searched_rows(prepared), usable_rows(prepared)
    groups = hierarchy.groups(clustering.leaves)
    members = [usable[rows] for rows in rows_by_label(groups[usable])]
    rare = [rows[:RARE_ROWS] for rows in members if len(rows) < RARE_SHARE * len(usable)]
    extra = np.setdiff1d(np.concatenate([searched[:0], *rare]), searched)
    leaves = clustering.leaves[np.append(searched, extra)]
    is_slice = np.array([*np.equal(clustering.separation, 0), False])
    by_density = clustering.method == "density"
    is_sliced = by_density and (clustering.verdict == "none" or not clustering.n_clusters)

    matches, agreements, repeats = [], [], []
    for run in resamples:
        found, points = run.partition, run.shared
        if rare and by_density:
            matrix = run.encoder.encode(sample.frame[extra], sample.columns)
            points = np.vstack([points, run.space.place(matrix)[0]])
            found = add_rare(run.embedding, found, points)
        labels, clusters = found.borders.labels, found.clusters
        if is_sliced and is_slice.any():
            slices = segment_again(run, is_slice[groups], int(is_slice.sum()))
            bulk = (found.labels == np.bincount(found.labels).argmax()) | is_slice[:-1].all()
            labels = np.where(bulk, len(clusters) + np.resize(slices, len(labels)), labels)
            clusters = np.append(clusters, clusters.max() + 1 + np.arange(slices.max() + 1))
            labels, clusters = renumber(labels), renumber(clusters[np.unique(labels)])
        tree = grow_tree(points, labels, clusters, clustering.n_clusters, run.embedding.min_rows)
        shape = hierarchy.n_leaves, tree.hierarchy.n_leaves
        counts = contingency_table(leaves[: len(points)], tree.leaves, shape)
        shared = _contents(hierarchy) @ counts @ _contents(tree.hierarchy).T
        overlaps = jaccard(shared, sizes=(shared[:, -1], shared[-1]))
        level = np.ix_(*([node.index for node in h.clusters] for h in (hierarchy, tree.hierarchy)))
        best = overlaps.max(axis=1)
        best[level[0].ravel()] = overlaps[level].max(axis=1)
        matches.append(best)
        agreements.append(adjusted_rand(shared[level]))
        repeats.append(tree.hierarchy.groups(tree.leaves))
    if not resamples:
        return Stability((0.0,) * len(hierarchy.nodes), 0.0, 0, 0)
    by_node = tuple(np.mean(matches, axis=0).tolist())
    sizes = len(matches), len(resamples[0].rows)
    return Stability(by_node, float(np.mean(agreements)), *sizes, _steadiness(repeats))


def _steadiness(repeats: list[np.ndarray]) -> float | None:
    """Two runs that both leave the rows undivided have repeated no cluster, and count as 0."""
    pairs = combinations(repeats[:MIN_RESAMPLES], 2)
    found = [max(agreement(a, b), 0) if a.any() else 0 for a, b in pairs]
    return float(np.mean(found)) if found else None


def _contents(hierarchy: ClusterTree) -> np.ndarray:
    """Nodes by leaves: whether the node holds the leaf."""
    return membership([node.leaves for node in hierarchy.nodes], hierarchy.n_leaves).T
