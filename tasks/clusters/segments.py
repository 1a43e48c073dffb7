"""Slices of a continuum, for rows with no valley among them."""

import numpy as np

from tablesurvey.tasks.clusters.cloud import Cloud
from tablesurvey.tasks.clusters.cuts import cut_leaves
from tablesurvey.tasks.clusters.pieces import centres_of, settle
from tablesurvey.tasks.sample_sizes import CUT_ROWS, PROBE_ROWS
from tablesurvey.tasks.stats.linalg import relative_distances

MAX_SEGMENTS = 8
# A slice smaller than this is a few stray rows, which would flatter the silhouette.
MIN_SHARE = 0.03


def slice_up(cloud: Cloud, n_segments: int | None) -> np.ndarray:
    """k-means, grown by one cut at a time; of 2 to 8 segments, those with the best silhouette."""
    points = cloud.points[:CUT_ROWS]
    min_rows = 1 if n_segments else max(2, round(MIN_SHARE * len(points)))
    labels = np.zeros(len(points), dtype=np.intp)
    slicings = []
    for _ in range((n_segments or MAX_SEGMENTS) - 1):
        labels = cut_leaves(points, labels, 1, min_rows)[1]
        labels = settle(points, centres_of(points, labels), 8)
        slicings.append(labels)
    if n_segments is None:
        fair = [s for s in slicings if np.bincount(s).min() >= min_rows] or slicings[:1]
        labels = fair[int(np.argmax(_silhouettes(points, fair)))]
    return settle(cloud.points, centres_of(points, labels), 5)


def _silhouettes(points: np.ndarray, slicings: list[np.ndarray]) -> list[float]:
    """Rousseeuw's mean silhouette of each labelling, over the first points."""
    head = points[:PROBE_ROWS]
    distances = np.sqrt(
        np.maximum(relative_distances(points, head) + (points**2).sum(axis=1)[:, None], 0)
    )
    every = np.arange(len(head))
    scores = []
    for labels in slicings:
        sizes, own = np.bincount(labels), labels[: len(head)]
        sums = (np.arange(len(sizes))[:, None] == labels).astype(np.float32) @ distances
        within = sums[own, every] / np.maximum(sizes[own] - 1, 1)
        sums[own, every] = np.float32(1e30)
        nearest = (sums / sizes[:, None]).min(axis=0)
        scores.append(float(np.mean((nearest - within) / np.maximum(nearest, within + 1e-12))))
    return scores
