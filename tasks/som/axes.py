"""Principal axes of a matrix with gaps: the map's starting plane, and the projection's."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.stats.linalg import MAX_EXACT_COLUMNS, centre, eigenpairs, principal_axes

# The scree plot shows no more.
N_VARIANCES = 10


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
    known = np.isfinite(matrix)
    mean, centred = centre(matrix)
    if matrix.shape[1] <= MAX_EXACT_COLUMNS:
        variances, vectors = eigenpairs(_covariance(centred, known))
        total = np.abs(variances).sum()
    else:
        scaled = centred / np.sqrt(np.maximum(known.sum(axis=0), 1))
        variances, vectors = principal_axes(scaled, 2 * N_VARIANCES)
        total = np.vdot(scaled, scaled)
    directions = np.zeros((2, matrix.shape[1]))
    directions[: vectors.shape[1]] = vectors.T[:2]
    return Axes(mean, directions, np.maximum(variances[:N_VARIANCES], 0), float(total))


def _covariance(centred: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Entry (j, k) is the mean product over the rows that have both columns."""
    if known.all():
        return centred.T @ centred / len(centred)
    present = known.astype(np.float32)
    return centred.T @ centred / np.maximum(present.T @ present, 1)
