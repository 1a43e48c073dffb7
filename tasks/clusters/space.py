"""The few dimensions in which clusters are sought."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.sample_sizes import PATTERN_ROWS, PROBE_ROWS
from tablesurvey.tasks.som.bmu import find_winners
from tablesurvey.tasks.som.training import FittedMap
from tablesurvey.tasks.stats.counts import sum_by_label
from tablesurvey.tasks.stats.linalg import principal_axes, squared_lengths

# Later axes hold mostly noise, and each costs the valley tests some power.
MAX_DIMENSIONS = 12
ROWS_PER_DIMENSION = 10
THIN_UNITS_SHARE = 0.25
# A standard deviation is 1.48 median errors; more here, since the anchors have seen the rows.
MAD_TO_DEVIATION = 1.8


@dataclass(frozen=True)
class Subspace:
    """The leading principal axes of the matrix."""

    anchors: np.ndarray  # rows of the matrix's width; the nearest one fills a row's gaps
    centre: np.ndarray
    axes: np.ndarray  # matrix columns by dimensions, orthonormal

    def place(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's point, and the squared distance from the row to it."""
        offsets = _fill(matrix - self.centre, self.anchors - self.centre)
        squares = squared_lengths(offsets)
        points = offsets @ self.axes
        return points, np.maximum(squares - squared_lengths(points), 0)

    def scatter(self, matrix: np.ndarray) -> np.ndarray:
        """The rows' points, with each filled gap moved at random by as much as such guesses err.

        Guesses vary less than true values do, so rows with gaps would otherwise form clusters.
        """
        points, gaps = self.place(matrix)[0], np.isnan(matrix)
        gappy = np.flatnonzero(gaps.any(axis=0))
        if len(gappy) == 0:
            return points
        noise = np.random.default_rng(0).standard_normal((len(matrix), len(gappy)), np.float32)
        return (
            points + (noise * gaps[:, gappy] * self._errors(matrix, gaps, gappy)) @ self.axes[gappy]
        )

    def _errors(self, matrix: np.ndarray, gaps: np.ndarray, gappy: np.ndarray) -> np.ndarray:
        """Hide other rows' gaps in the first rows, and see how far the guesses are off."""
        truth = matrix[:PROBE_ROWS]
        hidden = np.resize(gaps[gaps.any(axis=1)][::-1][:PROBE_ROWS], truth.shape)
        misses = np.abs(_fill(np.where(hidden, np.nan, truth), self.anchors) - truth)[:, gappy]
        tried = hidden[:, gappy] & ~np.isnan(misses)
        ordered = np.sort(np.where(tried, misses, np.inf), axis=0)
        medians = ordered[tried.sum(axis=0) // 2, np.arange(len(gappy))]
        return np.where(
            tried.any(axis=0), MAD_TO_DEVIATION * medians, self.anchors[:, gappy].std(axis=0)
        )


def fit_space(matrix: np.ndarray, fitted: FittedMap) -> Subspace:
    placed = np.flatnonzero(fitted.winners >= 0)[:PATTERN_ROWS]
    matrix, units = matrix[placed], fitted.winners[placed].astype(np.intp)
    anchors = _anchors(matrix, units, fitted.prototypes)
    filled = _fill(matrix, anchors)
    centre = filled.mean(axis=0, dtype=np.float64).astype(np.float32)
    n_dims = int(np.clip(len(filled) // ROWS_PER_DIMENSION, 2, MAX_DIMENSIONS))
    squares, axes = principal_axes(filled - centre, 3 * n_dims, n_iterations=4)
    kept = np.flatnonzero(squares >= 1e-6 * squares[0])[:n_dims]
    return Subspace(anchors, centre, axes[:, kept].astype(np.float32))


def find_blank(matrix: np.ndarray) -> np.ndarray:
    """The rows with nothing but gaps."""
    rows = np.flatnonzero(np.isnan(matrix[:, 0]))
    return rows[np.isnan(matrix[rows]).all(axis=1)]


def _anchors(matrix: np.ndarray, units: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """The mean rows of the units that know every column best.

    Other units lie between clusters or hold guesses, and rows filled from them would form
    clusters of their own.
    """
    known = ~np.isnan(matrix)
    sums = sum_by_label(np.where(known, matrix, 0), units, len(prototypes))
    counts = sum_by_label(known, units, len(prototypes))
    means = np.where(counts > 0, sums / np.maximum(counts, 1), prototypes).astype(np.float32)
    support = (counts / np.maximum(counts.sum(axis=0), 1)).min(axis=1)
    if not support.any():
        support = counts.sum(axis=1)
    return means[support >= np.quantile(support[support > 0], THIN_UNITS_SHARE)]


def _fill(matrix: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Fills the gaps in place."""
    gappy = np.flatnonzero(np.isnan(squared_lengths(matrix)))
    rows = matrix[gappy]
    matrix[gappy] = np.where(np.isnan(rows), anchors[find_winners(rows, anchors)], rows)
    return matrix
