"""Finer leaves below the clusters, coarser unions above them, and the levels worth reading."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.clusters.results import ClusterTree, Node
from tablesurvey.tasks.sample_sizes import CUT_ROWS
from tablesurvey.tasks.stats.kmeans import centroids, lloyd
from tablesurvey.tasks.stats.linalg import principal_axes

# Levels offered above the recommended one, and clusters halved for the level below it, at most.
N_COARSER = 2
N_HALVED = 6
CUT_ROUNDS = 5
# Points that differ by less than this share of their size differ only by rounding.
ROUNDING = 1e-3


@dataclass(frozen=True)
class Cut:
    """A plane that halves a leaf, whether or not a dip lies there."""

    leaf: int
    plane: np.ndarray  # points with `plane @ (1, *point) > 0` go to the new leaf
    gain: float  # the fall in the sum of squared distances from leaf centres


@dataclass(frozen=True)
class Tree:
    hierarchy: ClusterTree
    cuts: list[Cut]
    leaves: np.ndarray  # of each point


@dataclass(frozen=True)
class Merge:
    children: tuple[int, int]
    n_rows: int
    cost: float  # the rise in the sum of squared distances from centres


def grow_tree(
    points: np.ndarray,
    groups: np.ndarray,
    clusters: np.ndarray,
    n_wanted: int | None,
    min_rows: int,
) -> Tree:
    """The tree over each point's group, where `clusters` gives each group's cluster."""
    n_clusters = int(clusters.max()) + 1
    n_wanted = n_wanted or n_clusters
    if n_wanted > len(clusters):
        cuts, leaves = cut_leaves(
            points, groups, n_wanted - len(clusters) + min(n_wanted, N_HALVED), 1, again=True
        )
    else:
        # A cluster that is made of several groups has its finer level already.
        whole = np.flatnonzero(np.bincount(clusters)[clusters] == 1)
        cuts, leaves = cut_leaves(points, groups, N_HALVED, min_rows, among=whole)
    merges = _merge(points, leaves, cuts, clusters)
    n_wanted = min(n_wanted, len(merges) + 1)
    return Tree(_arrange(np.bincount(leaves).tolist(), merges, n_clusters, n_wanted), cuts, leaves)


def _merge(
    points: np.ndarray, leaves: np.ndarray, cuts: list[Cut], clusters: np.ndarray
) -> list[Merge]:
    """Undo the cuts, last first; then merge by Ward's rule, within clusters before across them."""
    sizes, centres = np.bincount(leaves), centroids(points, leaves).astype(np.float64)
    n_leaves = len(sizes)
    heads = list(range(n_leaves))  # the node that each leaf stands for by now
    merged = np.zeros(n_leaves, dtype=bool)
    merges: list[Merge] = []
    while len(merges) < n_leaves - 1:
        costs = ((centres[:, None] - centres) ** 2).sum(axis=2) / np.add.outer(1 / sizes, 1 / sizes)
        if len(merges) < len(cuts):
            a, b = cuts[-1 - len(merges)].leaf, n_leaves - 1 - len(merges)
        else:
            first, second = np.triu_indices(len(clusters), 1)
            ranks = (
                costs[first, second],
                clusters[first] != clusters[second],
                merged[first] | merged[second],
            )
            best = np.lexsort(ranks)[0]
            a, b = int(first[best]), int(second[best])
        centres[a] += (centres[b] - centres[a]) * sizes[b] / (sizes[a] + sizes[b])
        sizes[a] += sizes[b]
        merges.append(Merge((heads[a], heads[b]), int(sizes[a]), float(costs[a, b]) + 1e-9))
        heads[a], merged[b] = n_leaves + len(merges) - 1, True
    return merges


def _arrange(
    leaf_sizes: list[int], merges: list[Merge], n_clusters: int, n_wanted: int
) -> ClusterTree:
    """A node's height is the share of the variance between leaves that is lost by its merge."""
    n_leaves = len(leaf_sizes)
    sizes = leaf_sizes + [merge.n_rows for merge in merges]
    parents = {child: n_leaves + i for i, merge in enumerate(merges) for child in merge.children}
    lost = np.cumsum([merge.cost for merge in merges])
    nodes = [Node(leaf, (leaf,), parents.get(leaf), 0.0) for leaf in range(n_leaves)]
    for merge, height in zip(merges, (lost / lost[-1:]).tolist(), strict=True):
        leaves = sorted(leaf for child in merge.children for leaf in nodes[child].leaves)
        nodes.append(Node(len(nodes), tuple(leaves), parents.get(len(nodes)), height))

    # A level is worth reading where the next merge costs much more than the one that made it.
    jumps = {k: merges[1 - k].cost / merges[-k].cost for k in range(2, n_wanted) if k < n_leaves}
    counts = sorted(
        {*sorted(jumps, key=lambda k: -jumps[k])[:N_COARSER], n_clusters, n_wanted, n_leaves}
    )
    levels = [sorted(level_of(nodes, k), key=lambda node: -sizes[node.index]) for k in counts]
    return ClusterTree(tuple(nodes), tuple(map(tuple, levels)), counts.index(n_wanted))


def level_of(nodes: Sequence[Node], n_nodes: int) -> tuple[Node, ...]:
    """The cut through a tree that leaves so many nodes, or all the leaves if they are fewer."""
    n_made = max(len(nodes) + 1 - n_nodes, (len(nodes) + 1) // 2)
    return tuple(node for node in nodes[:n_made] if node.parent is None or node.parent >= n_made)


def cut_leaves(
    points: np.ndarray,
    leaves: np.ndarray,
    n_cuts: int,
    min_rows: int,
    *,
    among: np.ndarray | None = None,
    again: bool = False,
) -> tuple[list[Cut], np.ndarray]:
    """The cuts that gain most, and the new leaves. With `again`, halves may be cut too."""
    leaves = leaves.copy()
    n_leaves = int(leaves.max()) + 1
    chosen = range(n_leaves) if among is None else among.tolist()
    waiting = [halve(points.compress(leaves == leaf, axis=0), leaf, min_rows) for leaf in chosen]
    cuts: list[Cut] = []
    while len(cuts) < n_cuts and any(waiting):
        cut = max(filter(None, waiting), key=lambda cut: cut.gain)
        new = n_leaves + len(cuts)
        leaves[(leaves == cut.leaf) & (points @ cut.plane[1:] > -cut.plane[0])] = new
        cuts.append(cut)
        waiting = [other for other in waiting if other is not cut]
        if again:
            waiting += [
                halve(points.compress(leaves == leaf, axis=0), leaf, min_rows)
                for leaf in (cut.leaf, new)
            ]
    return cuts, leaves


def halve(points: np.ndarray, leaf: int, min_rows: int) -> Cut | None:
    """The two-means cut, started across the longest axis. None if a side would be too small."""
    head = points[:CUT_ROWS]
    if len(points) < 2 * min_rows:
        return None
    centred = head - centroids(head, np.zeros(len(head), dtype=np.intp))
    if np.abs(centred).max() <= ROUNDING * np.abs(head).max():
        return None
    sides = (centred @ principal_axes(centred)[1][:, 0] > 0).astype(np.intp)
    centres = centroids(head, lloyd(head, centroids(head, sides), CUT_ROUNDS))
    move = centres[-1] - centres[0]
    plane = np.append(-move @ centres.mean(axis=0), move)
    n_moved = np.count_nonzero(points @ move > -plane[0])
    n_stayed = len(points) - n_moved
    if min(n_moved, n_stayed) < min_rows:
        return None
    return Cut(leaf, plane, float(move @ move) * n_moved * n_stayed / len(points))
