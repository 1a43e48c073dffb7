"""Cut points into compact pieces: k-means, started from the units of the map."""

import numpy as np

from tablesurvey.tasks.clusters.cloud import Cloud
from tablesurvey.tasks.stats.counts import renumber, sum_by_label
from tablesurvey.tasks.stats.linalg import relative_distances, squared_lengths

# There are √n pieces up to this many, which is a few for each of thirty clusters.
MAX_PIECES = 90
N_ROUNDS = 4
# Up to this many labels, a matrix product sums their points faster than counting does.
FEW_LABELS = 16


def centres_of(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean point of each label that has one."""
    sizes = np.bincount(labels)
    present = np.flatnonzero(sizes)
    if len(sizes) <= FEW_LABELS:
        sums = (present[:, None] == labels).astype(np.float32) @ points
    else:
        sums = sum_by_label(points, labels, len(sizes))[present]
    return (sums / sizes[present, None]).astype(np.float32)


def settle(points: np.ndarray, centres: np.ndarray, n_rounds: int) -> np.ndarray:
    """Lloyd's rounds from the given centres; the label of each point."""
    labels = relative_distances(points, centres).argmin(axis=1)
    for _ in range(n_rounds):
        before, labels = (
            labels,
            relative_distances(points, centres_of(points, labels)).argmin(axis=1),
        )
        if np.array_equal(before, labels):
            break
    return renumber(labels)


def spread_seeds(cloud: Cloud, n_seeds: int) -> np.ndarray:
    """Means of units, each the one whose rows the earlier seeds serve worst."""
    hits = np.bincount(cloud.units)
    hits, means = hits[hits > 0], centres_of(cloud.points, cloud.units)
    lengths = squared_lengths(means)
    apart = np.maximum(relative_distances(means, means) + lengths[:, None], 0)
    np.fill_diagonal(apart, 0)
    seeds = [int((hits @ apart).argmin())]
    nearest = apart[seeds[0]]
    while len(seeds) < n_seeds and nearest.any():
        seeds.append(int((hits * nearest).argmax()))
        nearest = np.minimum(nearest, apart[seeds[-1]])
    return means[seeds]


def overlay(pieces: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pieces cut along the labels' borders: each point's cell, and each cell's label."""
    n_labels = int(labels.max()) + 1
    cells = pieces * n_labels + labels
    return renumber(cells), np.flatnonzero(np.bincount(cells)) % n_labels


def cut_pieces(cloud: Cloud) -> np.ndarray:
    """The piece of each point."""
    n_pieces = min(MAX_PIECES, round(np.sqrt(len(cloud.points))))
    return settle(cloud.points, spread_seeds(cloud, n_pieces), N_ROUNDS)
