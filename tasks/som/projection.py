"""Rows and centroids on the plane of the two leading principal axes, and their hues."""

import math
from collections.abc import Sequence

import numpy as np

from tablesurvey.tasks.som.results import GridCounts, Position
from tablesurvey.tasks.som.training import FittedMap
from tablesurvey.tasks.stats.counts import contingency_table

# Cells along each side. Finer than this, they overlap on the page.
GRID_SIZE = 48
# A few outliers would squeeze all the others into a corner, so this share at each end
EDGE_SHARE = 0.002
# is drawn on the frame when it lies further out than this part of the others' range.
MARGIN = 0.25


def project_rows(matrix: np.ndarray, fitted: FittedMap) -> np.ndarray:
    """Each row as (x, y), with its missing cells filled from its unit's prototype."""
    known = np.isfinite(matrix)
    filled = matrix if known.all() else np.where(known, matrix, fitted.prototypes[fitted.winners])
    return fitted.axes.project(filled)


def snap_to_grid(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cell, and the centre of every cell."""
    places, lines = [], []
    for values in points.T:
        ordered = np.sort(values)
        n_outliers = round(EDGE_SHARE * len(values))
        low, high = ordered[n_outliers], ordered[-1 - n_outliers]
        margin = MARGIN * (high - low) or math.inf
        low, high = max(ordered[0], low - margin), min(ordered[-1], high + margin)
        step = (high - low) / (GRID_SIZE - 1)
        places.append(np.rint((values.clip(low, high) - low) / (step or 1)).astype(np.intp))
        lines.append(low + step * np.arange(GRID_SIZE))
    centres = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, 2)
    return places[0] * GRID_SIZE + places[1], centres


def count_cells(cells: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> GridCounts:
    """Rows by cell and label. Those labelled -1 are left out."""
    counts = contingency_table(labels, cells)
    label, cell = np.nonzero(counts)
    return GridCounts(
        centres[cell, 0], centres[cell, 1], label.astype(np.int16), counts[label, cell]
    )


def centroid_points(
    points: np.ndarray, labels: np.ndarray, groups: Sequence[Sequence[int]]
) -> tuple[Position, ...]:
    """The mean point of each group of labels; the origin for a group without rows."""
    n_bins = 2 + max((max(group) for group in groups), default=0)
    totals = [np.bincount(labels + 1, part, n_bins)[1:] for part in (None, *points.T)]
    sums = [[float(total[list(group)].sum()) for total in totals] for group in groups]
    return tuple((x / max(n, 1), y / max(n, 1)) for n, x, y in sums)


def hues_of(points: np.ndarray | Sequence[Position]) -> tuple[float, ...]:
    """Each centroid's angle around the mean of all rows, as a share of a full turn."""
    return tuple(math.atan2(y, x) / math.tau % 1 for x, y in points)
