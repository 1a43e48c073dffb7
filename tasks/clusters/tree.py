"""Finer leaves below the clusters, coarser unions above them, and the levels worth reading."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.clusters.pieces import centres_of, settle
from tablesurvey.tasks.clusters.results import Hierarchy, Node

# Coarser levels offered, at most.
N_COARSER = 2


@dataclass(frozen=True)
class Cut:
    leaf: int
    plane: np.ndarray  # points with `plane @ (1, *point) > 0` go to the new leaf
    gain: float  # the fall in the sum of squared distances from leaf centres


def halve(points: np.ndarray, leaf: int, min_rows: int) -> Cut | None:
    """The two-means cut, started across the longest axis. None if a side would be too small."""
    if len(points) < 2 * min_rows:
        return None
    centred = points - points.mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    sides = (centred @ (axis * np.sign(axis[np.abs(axis).argmax()])) > 0).astype(np.intp)
    sides = settle(points, centres_of(points, sides), 10)
    sizes = np.bincount(sides, minlength=2)
    if sizes.min() < min_rows:
        return None
    first, second = centres_of(points, sides)
    move = second - first
    if move @ move < 1e-9:
        return None
    plane = np.append(-move @ (first + second) / 2, move)
    return Cut(leaf, plane, float(move @ move * sizes.prod() / sizes.sum()))


def cut_leaves(
    points: np.ndarray, labels: np.ndarray, n_cuts: int, min_rows: int, *, again: bool
) -> tuple[list[Cut], np.ndarray]:
    """Make the cuts that gain most, and give the new labels. With `again`, halves may be cut too."""
    labels = labels.copy()
    n_leaves = int(labels.max()) + 1
    waiting = [
        halve(points[labels == leaf], leaf, min_rows) for leaf in range(n_leaves if n_cuts else 0)
    ]
    cuts: list[Cut] = []
    while len(cuts) < n_cuts and any(waiting):
        cut = max(filter(None, waiting), key=lambda cut: cut.gain)
        new = n_leaves + len(cuts)
        labels[(labels == cut.leaf) & (points @ cut.plane[1:] > -cut.plane[0])] = new
        cuts.append(cut)
        waiting = [other for other in waiting if other is not cut]
        if again:
            waiting += [halve(points[labels == leaf], leaf, min_rows) for leaf in (cut.leaf, new)]
    return cuts, labels


def build_hierarchy(
    points: np.ndarray, leaves: np.ndarray, cuts: list[Cut], n_recommended: int
) -> Hierarchy:
    """Undo the cuts, last first, then merge by Ward's rule.

    A node's height is the share of the variance between leaves that the merges up to it lose.
    """
    sizes = list(np.bincount(leaves).astype(np.float64))
    centres = list(centres_of(points, leaves).astype(np.float64))
    n_leaves = len(sizes)
    contents = [(leaf,) for leaf in range(n_leaves)]
    parents: dict[int, int] = {}
    tops = list(range(n_leaves))  # at each leaf's place, the node that it heads
    frontiers = {n_leaves: tuple(tops)}
    costs = []
    for n_groups in range(n_leaves, 1, -1):
        weights, means = np.array([sizes[t] for t in tops]), np.array([centres[t] for t in tops])
        ward = ((means[:, None] - means) ** 2).sum(axis=2) / np.add.outer(1 / weights, 1 / weights)
        np.fill_diagonal(ward, np.inf)
        undone = n_leaves - n_groups
        a, b = (
            (cuts[-1 - undone].leaf, n_groups - 1)
            if undone < len(cuts)
            else divmod(int(ward.argmin()), n_groups)
        )
        costs.append(ward[a, b] + 1e-9)
        parents[tops[a]] = parents[tops[b]] = len(sizes)
        contents.append(tuple(sorted(contents[tops[a]] + contents[tops[b]])))
        centres.append(np.average(means[[a, b]], axis=0, weights=weights[[a, b]]))
        sizes.append(weights[a] + weights[b])
        tops[a] = len(sizes) - 1
        del tops[b]
        frontiers[n_groups - 1] = tuple(tops)
    heights = np.concatenate([np.zeros(n_leaves), np.cumsum(costs) / np.cumsum(costs)[-1]])
    nodes = tuple(
        Node(i, contents[i], parents.get(i), float(heights[i])) for i in range(len(sizes))
    )

    # A level is worth reading where the next merge costs much more than the one that made it.
    jumps = {k: costs[n_leaves - k] / costs[n_leaves - k - 1] for k in range(2, n_recommended)}
    coarser = sorted(jumps, key=lambda k: -jumps[k])[:N_COARSER]
    counts = sorted(
        {*coarser, n_recommended, n_leaves - len(cuts), n_leaves} - ({1} - {n_recommended})
    )
    levels = tuple(
        tuple(nodes[i] for i in sorted(frontiers[k], key=lambda i: (-sizes[i], i))) for k in counts
    )
    return Hierarchy(nodes, levels, counts.index(n_recommended))
