"""Look inside each group for a valley that round pieces miss, such as one between two slabs."""

import numpy as np

from tablesurvey.tasks.clusters.cloud import Cloud
from tablesurvey.tasks.clusters.joining import less_luck
from tablesurvey.tasks.clusters.straight import straight_valley
from tablesurvey.tasks.sample_sizes import CUT_ROWS
from tablesurvey.tasks.stats.counts import rows_by_label
from tablesurvey.tasks.stats.linalg import squared_lengths

MIN_ROWS = 30
ROWS_PER_DIMENSION = 20  # of the space in which the direction is sought
N_ROUNDS = 10


def split_groups(cloud: Cloud, labels: np.ndarray, bar: float) -> np.ndarray:
    """Halve each group, and each half in turn, as long as a valley of `bar` lies between."""
    waiting, labels = rows_by_label(labels), labels.copy()
    n_groups = len(waiting)
    while waiting:
        rows = waiting.pop()
        if len(rows) < MIN_ROWS:
            continue
        group = cloud.take(rows)
        beyond = _most_distinct_half(group)
        halves = np.flatnonzero(~beyond), np.flatnonzero(beyond)
        if min(map(len, halves)) < cloud.min_rows:
            continue
        if less_luck(straight_valley(group, *halves), group, *halves).strength >= bar:
            labels[rows[beyond]] = n_groups
            n_groups += 1
            waiting += [rows[half] for half in halves]
    return labels


def _most_distinct_half(cloud: Cloud) -> np.ndarray:
    """Two-means on whitened points, where no direction wins by being long, from many starts.

    The starts are the principal axes, and the axes of the fourth moments, along which groups
    show as low kurtosis.
    """
    centred = cloud.points - cloud.points[:CUT_ROWS].mean(axis=0)
    head = centred[:CUT_ROWS]
    variances, axes = np.linalg.eigh(head.T @ head / len(head) + cloud.grain.blur)
    whitening = axes / np.sqrt(np.abs(variances) + 0.01 * variances.mean() + 1e-9)
    white = centred @ whitening[:, -max(2, len(head) // ROWS_PER_DIMENSION) :].astype(np.float32)
    head = white[:CUT_ROWS]
    fourth = (head.T * squared_lengths(head)) @ head
    starts = np.hstack([np.eye(len(fourth), dtype=np.float32), np.linalg.eigh(fourth).eigenvectors])
    sides = head @ starts > 0
    for _ in range(N_ROUNDS):
        n_inside = sides.sum(axis=0, dtype=np.float32).clip(1, len(head) - 1)
        sums = head.T @ sides.astype(np.float32)
        inside, outside = sums / n_inside, -sums / (len(head) - n_inside)
        moves, cuts = inside - outside, (inside**2 - outside**2).sum(axis=0) / 2
        sides = head @ moves > cuts
    best = (moves * sums).sum(axis=0).argmax()
    return white @ moves[:, best] > cuts[best]
