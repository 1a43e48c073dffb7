"""Average-linkage trees over a few items, from SciPy, with a fixed order of leaves."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from tablesurvey.tasks.stats.counts import renumber


@dataclass(frozen=True)
class Linkage:
    """Of n items, node i < n is item i and node n + k is the k-th merger."""

    children: tuple[tuple[int, ...], ...]
    heights: tuple[float, ...]
    members: tuple[tuple[int, ...], ...]  # each node's items, with similar ones side by side


def average_linkage(distances: np.ndarray) -> Linkage:
    """From a square matrix. A merger's first child is the one with the lowest item."""
    n_items = len(distances)
    children: list[tuple[int, ...]] = [()] * n_items
    heights = [0.0] * n_items
    members: list[tuple[int, ...]] = [(item,) for item in range(n_items)]
    condensed = squareform(distances, checks=False)
    for *pair, height, _ in linkage(condensed, "average").tolist() if n_items > 1 else ():
        children.append(tuple(sorted(map(int, pair), key=lambda node: min(members[node]))))
        heights.append(height)
        left, right = (members[child] for child in children[-1])
        turns = [(a, b) for a in (left, left[::-1]) for b in (right, right[::-1])]
        first, second = min(turns, key=lambda turn: distances[turn[0][-1], turn[1][0]])
        members.append(first + second)
    return Linkage(tuple(children), tuple(heights), tuple(members))


def link_weighted(distances: np.ndarray, weights: np.ndarray, below: float) -> np.ndarray:
    """Each item's group, after average linkage up to a height. SciPy's takes no weights."""
    distances, weights, groups = distances.copy(), weights.astype(float), np.arange(len(weights))
    np.fill_diagonal(distances, np.inf)
    while distances.flat[closest := int(distances.argmin())] < below:
        a, b = divmod(closest, len(groups))
        merged = (distances[a] * weights[a] + distances[b] * weights[b]) / (weights[a] + weights[b])
        distances[a] = distances[:, a] = merged
        distances[b] = distances[:, b] = np.inf
        weights[a] += weights[b]
        groups[groups == b] = a
    return renumber(groups)
