"""Average-linkage trees over a few items: base clusters, or component planes."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Linkage:
    """Of n items, node i < n is item i and node n + k is the k-th merger."""

    children: tuple[tuple[int, ...], ...]
    heights: tuple[float, ...]
    members: tuple[tuple[int, ...], ...]  # each node's items, with similar ones side by side


def link_average(distances: np.ndarray) -> Linkage:
    """Merge the two closest nodes until one is left. Ties go to the lower index."""
    n_items = len(distances)
    children: list[tuple[int, ...]] = [()] * n_items
    heights = [0.0] * n_items
    members: list[tuple[int, ...]] = [(item,) for item in range(n_items)]
    between = distances.astype(np.float64)
    np.fill_diagonal(between, np.inf)
    node_at = list(range(n_items))
    for _ in range(n_items - 1):
        i, j = sorted(divmod(int(between.argmin()), n_items))
        left, right = members[node_at[i]], members[node_at[j]]
        children.append((node_at[i], node_at[j]))
        heights.append(float(between[i, j]))
        members.append(_join_closest_ends(left, right, distances))
        merged = (len(left) * between[i] + len(right) * between[j]) / (len(left) + len(right))
        between[i] = between[:, i] = merged
        between[j] = between[:, j] = np.inf
        node_at[i] = len(members) - 1
    return Linkage(tuple(children), tuple(heights), tuple(members))


def _join_closest_ends(
    left: tuple[int, ...], right: tuple[int, ...], distances: np.ndarray
) -> tuple[int, ...]:
    turns = [(a, b) for a in (left, left[::-1]) for b in (right, right[::-1])]
    first, second = min(turns, key=lambda turn: distances[turn[0][-1], turn[1][0]])
    return first + second
