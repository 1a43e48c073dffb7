"""The map as the MiniSom object that users know, trained in batches and aware of missing cells."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral

import numpy as np
from minisom import MiniSom
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.som.bmu import find_two_winners, find_winners, winner_distances
from tablesurvey.tasks.som.lattice import Lattice
from tablesurvey.tasks.som.training import train

# Squares of values within 2^±40 are safe in float32. Others are scaled first.
MAX_EXPONENT = 40
# BLAS has one thread limit for the whole process, so overlapping calls would restore it wrongly.
_ONE_AT_A_TIME = threading.Lock()


class BatchSom(MiniSom):
    """The trained hexagonal MiniSom. `get_weights()[r, c]` is the unit in row r and column c.

    Distances skip a row's NaN cells. Errors and counts leave out a row with no value at all. A
    method that takes `data` raises a ValueError unless it is a matrix of the map's width.

    MiniSom's `winner`, `activate`, `win_map`, `labels_map`, `get_weights` and
    `get_euclidean_coordinates` work too. `winner` has to name a unit, so for a row with no value
    it names the first.

    Examples:
        >>> rows = [[0, 0], [0, 1], [9, 9], [9, float("nan")]]
        >>> som = tablesurvey.train_map(rows, shape=(2, 3))
    """

    def __init__(self, lattice: Lattice, prototypes: np.ndarray) -> None:
        super().__init__(*lattice.shape, prototypes.shape[1], topology="hexagonal", random_seed=0)
        self.lattice = lattice
        self._weights = prototypes.reshape(*lattice.shape, -1)
        self._xx, self._yy = lattice.positions.reshape(*lattice.shape, 2).T

    @property
    def prototypes(self) -> np.ndarray:
        """The weights as units by columns.

        Examples:
            >>> som.prototypes.shape
            (6, 2)
        """
        return self._weights.reshape(self.lattice.n_units, -1)

    def winners(self, data: ArrayLike) -> np.ndarray:
        """Return each row's best-matching unit as an index into `prototypes`, or -1 for none.

        Args:
            data: Rows by the map's columns.

        Examples:
            >>> som.winners([som.prototypes[0], [float("nan")] * 2]).tolist()
            [0, -1]
        """
        return find_winners(self._rows(data), self.prototypes)

    def quantization(self, data: ArrayLike) -> np.ndarray:
        """Return the prototype of each row's best-matching unit, or NaN for a row with no value.

        Args:
            data: Rows by the map's columns.

        Examples:
            >>> som.quantization(rows).shape
            (4, 2)
        """
        winners = self.winners(data)
        return np.where(winners[:, None] >= 0, self.prototypes[winners], np.nan)

    def quantization_error(self, data: ArrayLike) -> float:
        """Return the mean distance from a row to its best-matching unit.

        Args:
            data: Rows by the map's columns.

        Examples:
            >>> round(som.quantization_error(som.prototypes), 3)
            0.0
        """
        rows = self._rows(data)
        winners = self.winners(rows)
        return float(winner_distances(rows, self.prototypes, winners)[winners >= 0].mean())

    def topographic_error(self, data: ArrayLike) -> float:
        """Return the share of rows whose two nearest units are not neighbours.

        Args:
            data: Rows by the map's columns.

        Examples:
            >>> som.topographic_error(rows)
            0.0
        """
        return self.lattice.topographic_error(*find_two_winners(self._rows(data), self.prototypes))

    def activation_response(self, data: ArrayLike) -> np.ndarray:
        """Return the number of rows that each unit matches best, in the map's shape.

        Args:
            data: Rows by the map's columns.

        Examples:
            >>> int(som.activation_response(rows).sum())
            4
        """
        hits = np.bincount(self.winners(data) + 1, minlength=self.lattice.n_units + 1)[1:]
        return hits.reshape(self.lattice.shape).astype(float)

    def distance_map(self, scaling: str = "sum") -> np.ndarray:
        """Return each unit's distance to its neighbours, as a share of the largest.

        MiniSom's own would take the wrong neighbours: it shifts columns where this map shifts rows.

        Args:
            scaling: Whether to take the "sum" or the "mean" over the neighbours.

        Raises:
            InputError: The scaling is neither.

        Examples:
            >>> float(som.distance_map().max())
            1.0
        """
        if scaling not in ("sum", "mean"):
            raise unknown("scaling", scaling, ("sum", "mean"))
        heights = np.nansum(self.lattice.neighbour_distances(self.prototypes), axis=1)
        if scaling == "mean":
            heights /= np.maximum((self.lattice.neighbours >= 0).sum(axis=1), 1)
        return (heights / (heights.max() or 1)).reshape(self.lattice.shape)

    def u_matrix(self) -> np.ndarray:
        """Return each unit's median distance to its neighbours, in the data's own units.

        Examples:
            >>> som.u_matrix().shape
            (2, 3)
        """
        return self.lattice.u_matrix(self.prototypes).reshape(self.lattice.shape)

    def update(self, x: np.ndarray, win: tuple[int, int], t: int, max_iteration: int) -> None:
        """Take one step of MiniSom's online training, in which a missing cell moves no weight.

        Args:
            x: One row.
            win: The row and column of its best-matching unit.
            t: The number of this step.
            max_iteration: The number of steps, over which the learning rate decays.

        Examples:
            >>> som.update(rows[0], som.winner(rows[0]), 0, 10)
        """
        super().update(np.where(np.isfinite(x), x, self._weights), win, t, max_iteration)

    def _euclidean_distance(self, x: ArrayLike, w: np.ndarray) -> np.ndarray:
        return np.linalg.norm(np.where(np.isfinite(x), np.subtract(x, w), 0), axis=-1)

    def _rows(self, data: ArrayLike) -> np.ndarray:
        rows = _as_matrix(data).astype(np.float64, copy=False)
        self._check_input_len(rows)
        return rows


def train_map(
    matrix: ArrayLike,
    shape: tuple[int, int] | None = None,
    epochs: int | None = None,
    *,
    every_row: bool = False,
) -> BatchSom:
    """Train a self-organising map by the batch algorithm.

    Args:
        matrix: Rows by columns of numbers, with NaN for missing. Columns are not rescaled, so
            standardise them first if their units differ.
        shape: The map's rows and columns; by default the SOM Toolbox's choice.
        epochs: The number of passes; by default the SOM Toolbox's choice.
        every_row: Give each epoch all rows. Otherwise early epochs see a sample, which grows until
            the last sees all.

    Returns:
        The trained map, which is a `minisom.MiniSom`.

    Raises:
        InputError: The matrix holds no numbers, or `shape` or `epochs` is not whole and positive.

    Examples:
        >>> train_map([[0, 0], [0, 1], [9, 9]], shape=(2, 3)).get_weights().shape
        (2, 3, 2)
    """
    rows = _as_matrix(matrix)
    if shape is not None and (np.shape(shape) != (2,) or not all(map(_is_count, shape))):
        raise InputError(f"shape must be two whole numbers of at least 1, not {shape!r}.")
    if epochs is not None and not _is_count(epochs):
        raise InputError(f"epochs must be a whole number of at least 1, not {epochs!r}.")
    lattice = None if shape is None else Lattice(*map(int, shape))
    scale = _safe_scale(rows)
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Our threads share out the winner search and the sums too; BLAS's would only fight them.
    with _ONE_AT_A_TIME, threadpool_limits(1, "blas"), ThreadPoolExecutor(n_cores) as pool:
        scaled = rows if scale == 1 else rows / scale
        trained = train(scaled, lattice, epochs, every_row=every_row, mapper=pool.map)
    return BatchSom(trained.lattice, trained.prototypes * scale)


def _as_matrix(data: ArrayLike) -> np.ndarray:
    try:
        rows = np.asarray(data)
        rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A map needs a matrix of numbers: {error}.") from error
    if rows.ndim != 2 or rows.size == 0:
        raise InputError(f"A map needs at least one row and one column, not shape {rows.shape}.")
    return rows


def _is_count(n: object) -> bool:
    return isinstance(n, Integral) and int(n) >= 1


def _safe_scale(rows: np.ndarray) -> float:
    """1, or for very large or small values a power of two, by which division is exact."""
    largest = max(np.fmax.reduce(rows, axis=None), -np.fmin.reduce(rows, axis=None))
    if not np.isfinite(largest):
        finite = rows[np.isfinite(rows)]
        if len(finite) == 0:
            raise InputError("A map needs at least one value, and all of the matrix is missing.")
        largest = np.abs(finite).max()
    exponent = int(np.frexp(largest)[1]) - 1
    return 1.0 if abs(exponent) <= MAX_EXPONENT else 2.0**exponent
