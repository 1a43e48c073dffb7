"""Straight cuts that halve a leaf, whether or not a valley lies there."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.clusters.pieces import centres_of, settle
from tablesurvey.tasks.sample_sizes import CUT_ROWS
from tablesurvey.tasks.stats.linalg import principal_axes

N_ROUNDS = 5
# Points that differ by less than this share of their size differ only by rounding.
ROUNDING = 1e-3


@dataclass(frozen=True)
class Cut:
    leaf: int
    plane: np.ndarray  # points with `plane @ (1, *point) > 0` go to the new leaf
    gain: float  # the fall in the sum of squared distances from leaf centres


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
    centred = head - centres_of(head, np.zeros(len(head), dtype=np.intp))
    if np.abs(centred).max() <= ROUNDING * np.abs(head).max():
        return None
    sides = (centred @ principal_axes(centred)[1][:, 0] > 0).astype(np.intp)
    centres = centres_of(head, settle(head, centres_of(head, sides), N_ROUNDS))
    move = centres[-1] - centres[0]
    plane = np.append(-move @ centres.mean(axis=0), move)
    n_moved = np.count_nonzero(points @ move > -plane[0])
    n_stayed = len(points) - n_moved
    if min(n_moved, n_stayed) < min_rows:
        return None
    return Cut(leaf, plane, float(move @ move) * n_moved * n_stayed / len(points))
