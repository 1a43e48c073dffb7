"""Principal axes of a matrix with gaps: the map's starting plane, and the projection's."""

from dataclasses import dataclass

import numpy as np

# The scree plot shows no more.
N_VARIANCES = 10
# A full eigendecomposition grows with the cube of the width; beyond this, iterate on a subspace.
MAX_EXACT_COLUMNS = 256
N_ITERATIONS = 6


@dataclass(frozen=True)
class Axes:
    mean: np.ndarray
    directions: np.ndarray  # two by columns, of unit length; the second is zero for one column
    variances: np.ndarray  # along the leading axes, descending
    total_variance: float

    @property
    def shares(self) -> np.ndarray:
        """The share of the variance along each of the leading axes."""
        return self.variances / (self.total_variance or 1)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points without gaps, as (x, y) on the plane of the two leading axes."""
        mean, directions = self.mean.astype(points.dtype), self.directions.astype(points.dtype)
        return ((points - mean) @ directions.T).astype(np.float64)


def find_axes(matrix: np.ndarray) -> Axes:
    """Each direction's sign is fixed: its largest entry is positive."""
    known = np.isfinite(matrix)
    counts = np.maximum(known.sum(axis=0), 1)
    mean = np.where(known, matrix, 0).sum(axis=0, dtype=np.float64) / counts
    centred = np.where(known, matrix - mean, 0)
    if matrix.shape[1] <= MAX_EXACT_COLUMNS:
        variances, vectors = np.linalg.eigh(_covariance(centred, known))
        total = np.abs(variances).sum()
    else:
        scaled = centred / np.sqrt(counts)
        variances, vectors = _leading_eigenpairs(scaled)
        total = np.vdot(scaled, scaled)
    directions = np.zeros((2, matrix.shape[1]))
    for direction, vector in zip(directions, vectors.T[::-1], strict=False):
        # Rounded, so that entries equal but for rounding error pick the same sign everywhere.
        direction[:] = vector * np.sign(vector[np.abs(vector).round(6).argmax()])
    return Axes(mean, directions, np.maximum(variances[::-1][:N_VARIANCES], 0), float(total))


def _covariance(centred: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Entry (j, k) is the mean product over the rows that have both columns."""
    if known.all():
        return centred.T @ centred / len(centred)
    present = known.astype(np.float32)
    return centred.T @ centred / np.maximum(present.T @ present, 1)


def _leading_eigenpairs(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of `scaled.T @ scaled`, ascending, without forming it."""
    basis = np.random.default_rng(0).standard_normal((scaled.shape[1], 2 * N_VARIANCES))
    for _ in range(N_ITERATIONS):
        basis = np.linalg.qr(scaled.T @ (scaled @ basis)).Q
    reduced = scaled @ basis
    variances, vectors = np.linalg.eigh(reduced.T @ reduced)
    return variances, basis @ vectors
