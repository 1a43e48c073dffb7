"""Principal component analysis and Euclidean distances, for matrices that may lack cells."""

import numpy as np

# A full eigendecomposition grows with the cube of the width; beyond this, iterate on a subspace.
MAX_EXACT_COLUMNS = 256


def centre(matrix: np.ndarray, dtype: type = np.float64) -> tuple[np.ndarray, np.ndarray]:
    """The column means over the finite cells, and the matrix less them with 0 in other cells."""
    known = np.isfinite(matrix)
    sums: np.ndarray = np.where(known, matrix, 0).sum(axis=0, dtype=dtype)
    means = sums / np.maximum(known.sum(axis=0), 1).astype(dtype)
    return means, np.where(known, matrix - means, 0)


def eigenpairs(scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A symmetric matrix's eigenvalues, descending, and their unit vectors as columns."""
    values, vectors = np.linalg.eigh(scatter.astype(np.float64))
    return values[::-1], _fix_signs(vectors[:, ::-1])


def principal_axes(
    centred: np.ndarray, n_probes: int = 20, n_iterations: int = 6
) -> tuple[np.ndarray, np.ndarray]:
    """The sums of squares along the principal axes, descending, and the axes as columns.

    A wide matrix gets only `n_probes` of them, by randomised subspace iteration.
    """
    if centred.shape[1] <= MAX_EXACT_COLUMNS:
        return eigenpairs(centred.T @ centred)
    basis = np.random.default_rng(0).standard_normal((centred.shape[1], n_probes), centred.dtype)
    for _ in range(n_iterations):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
    reduced = centred @ basis
    squares, vectors = eigenpairs(reduced.T @ reduced)
    return squares, _fix_signs(basis @ vectors)


def _fix_signs(axes: np.ndarray) -> np.ndarray:
    """Make each axis's largest entry positive. Rounding keeps ties alike on every machine."""
    largest = np.abs(axes).round(5).argmax(axis=0)
    return axes * np.sign(axes[largest, np.arange(axes.shape[1])])


def squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def relative_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Points by centres: squared distances less each point's own squared length.

    That is enough to find the nearest centre, and one matrix product is far faster than `cdist`.
    """
    distances = points @ (-2 * centres.T)
    distances += squared_lengths(centres)
    return distances
