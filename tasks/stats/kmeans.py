"""k-means by Lloyd's rounds, from one start or from many at once."""

import numpy as np
from scipy import sparse

from tablesurvey.tasks.stats.counts import renumber
from tablesurvey.tasks.stats.linalg import relative_distances, squared_lengths

# Up to this many labels, a dense product sums their points faster than a sparse one.
FEW_LABELS = 16


def sum_by_label(rows: np.ndarray, labels: np.ndarray, n_labels: int) -> np.ndarray:
    """Labels by columns: the sum of each label's rows. Those labelled -1 are left out."""
    n_rows = len(rows)
    members = (np.ones(n_rows), labels + 1, np.arange(n_rows + 1))
    return (sparse.csc_array(members, shape=(n_labels + 1, n_rows)) @ rows)[1:]


def centroids(
    points: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The mean point of each label that has one."""
    sizes = np.bincount(labels, weights)
    present = np.flatnonzero(sizes)
    if weights is not None:
        points = points * weights[:, None]
    if len(sizes) <= FEW_LABELS:
        sums = (present[:, None] == labels).astype(np.float32) @ points
    else:
        sums = sum_by_label(points, labels, len(sizes))[present]
    return (sums / sizes[present, None]).astype(np.float32)


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return relative_distances(points, centres).argmin(axis=1)


def lloyd(
    points: np.ndarray, centres: np.ndarray, n_rounds: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """The label of each point, after rounds from the given centres."""
    labels = nearest(points, centres)
    for _ in range(n_rounds):
        before, labels = labels, nearest(points, centroids(points, labels, weights))
        if np.array_equal(before, labels):
            break
    return renumber(labels)


def farthest_seeds(points: np.ndarray, weights: np.ndarray, n_seeds: int) -> np.ndarray:
    """The most central point, and then always the one that the seeds so far serve worst."""
    apart = np.maximum(relative_distances(points, points) + squared_lengths(points)[:, None], 0)
    np.fill_diagonal(apart, 0)
    seeds = [int((weights @ apart).argmin())]
    served = apart[seeds[0]]
    while len(seeds) < n_seeds and (weights * served).any():
        seeds.append(int((weights * served).argmax()))
        served = np.minimum(served, apart[seeds[-1]])
    return points[seeds]


def lloyd_from_each(
    points: np.ndarray, weights: np.ndarray, starts: np.ndarray, n_rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Run all starts side by side; the centres, and how much variance each start's leave.

    Centres are indexed [centre, start, dimension]. The variances lack one constant.
    """
    k, n_starts, n_dims = starts.shape
    centres = starts.reshape(-1, n_dims).copy()
    padded = np.vstack([points.T, np.ones(len(points))], dtype=np.float32)
    weighted = np.ascontiguousarray((padded * weights).T, dtype=np.float32)
    before = None
    for _ in range(n_rounds):
        factors = np.column_stack([-2 * centres, squared_lengths(centres)])
        distances = (factors @ padded).reshape(k, n_starts, -1)
        least = distances.min(axis=0)
        members = distances == least
        if before is not None and np.array_equal(before, members):
            break
        before, sums = members, members.reshape(k * n_starts, -1).astype(np.float32) @ weighted
        np.divide(sums[:, :-1], sums[:, -1:], out=centres, where=sums[:, -1:] > 0)
    return centres.reshape(starts.shape), least @ weights


def explained_share(points: np.ndarray, labels: np.ndarray) -> float:
    """The share of the points' variance that lies between the labels."""
    centred = points - points.mean(axis=0)
    between = np.bincount(labels) @ squared_lengths(centroids(centred, labels))
    return min(1.0, float(between / (squared_lengths(centred).sum() or 1)))
