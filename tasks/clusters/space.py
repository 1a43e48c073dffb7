"""The few dimensions in which clusters are sought."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.som.axes import MAX_EXACT_COLUMNS
from tablesurvey.tasks.som.fitting import FittedMap
from tablesurvey.tasks.som.winners import find_winners, sum_by_winner

# Later axes hold mostly noise, and each costs the valley tests some power.
MAX_DIMENSIONS = 12
ROWS_PER_DIMENSION = 10


@dataclass(frozen=True)
class Space:
    """The leading principal axes of the matrix."""

    anchors: np.ndarray  # rows of the matrix's width; the nearest one fills a row's gaps
    centre: np.ndarray
    axes: np.ndarray  # matrix columns by dimensions, orthonormal

    def place(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's point, and the squared distance from the row to it."""
        offsets = matrix - self.centre
        squares = np.einsum("ij,ij->i", offsets, offsets)
        gappy = np.flatnonzero(np.isnan(squares))
        rows = offsets[gappy]
        anchors = self.anchors - self.centre
        rows = np.where(np.isnan(rows), anchors[find_winners(rows, anchors)], rows)
        offsets[gappy] = rows
        squares[gappy] = np.einsum("ij,ij->i", rows, rows)
        points = offsets @ self.axes
        return points, np.maximum(squares - np.einsum("ij,ij->i", points, points), 0)


def fit_space(matrix: np.ndarray, fitted: FittedMap) -> Space:
    """Gaps are filled from the map's busier units, each moved to the mean of its rows."""
    known = ~np.isnan(matrix)
    n_units = len(fitted.prototypes)
    anchors = fitted.prototypes
    gappy = np.flatnonzero(~known.all(axis=0))
    units = fitted.winners.astype(np.intp)
    sums = sum_by_winner(np.where(known, matrix, 0), units, n_units)
    counts = np.repeat(fitted.hits[:, None], matrix.shape[1], axis=1).astype(np.float64)
    counts[:, gappy] = sum_by_winner(known[:, gappy], units, n_units)
    anchors = ((sums + anchors) / (counts + 1)).astype(np.float32)
    filled = np.where(known, matrix, anchors[units])[units >= 0]
    centre = filled.mean(axis=0, dtype=np.float64).astype(np.float32)
    n_dims = int(np.clip(len(filled) // ROWS_PER_DIMENSION, 2, MAX_DIMENSIONS))
    busy = fitted.hits >= np.quantile(fitted.hits[fitted.hits > 0], 0.25)
    return Space(anchors[busy], centre, _leading_axes(filled - centre, n_dims))


def _leading_axes(centred: np.ndarray, n_dims: int) -> np.ndarray:
    basis = np.eye(centred.shape[1], dtype=np.float32)
    if centred.shape[1] > MAX_EXACT_COLUMNS:
        basis = np.random.default_rng(0).standard_normal((centred.shape[1], 3 * n_dims), np.float32)
        for _ in range(4):
            basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
        centred = centred @ basis
    variances, vectors = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    kept = np.flatnonzero(variances >= 1e-6 * variances[-1])[::-1][:n_dims]
    axes = basis @ vectors[:, kept]
    largest = np.abs(axes).round(5).argmax(axis=0)
    return (axes * np.sign(axes[largest, np.arange(len(kept))])).astype(np.float32)
