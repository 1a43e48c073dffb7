"""Batch training of a self-organising map, after the SOM Toolbox, on rows with gaps."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS
from tablesurvey.tasks.som.axes import Axes, find_axes
from tablesurvey.tasks.som.lattice import Lattice, choose_lattice
from tablesurvey.tasks.som.winners import chunks, pad
from tablesurvey.tasks.stats.counts import sum_by_label

# The Toolbox gives a large table one epoch a phase, which leaves the map half unfolded.
MIN_ROUGH_EPOCHS = 3
MIN_FINE_EPOCHS = 7
# The last epoch sees every row, and each earlier one this many times fewer than the next,
GROWTH = 4
# down to this many for each unit. A unit averages over about seven units' rows, or more.
MIN_ROWS_PER_UNIT = 8
MIN_EPOCH_ROWS = 2_000
# The Toolbox ends at radius 1, pooling neighbours because each unit has few rows. A unit with more
# rows than this needs less pooling and fits closer without it; below the floor the map would tear.
POOLED_ROWS_PER_UNIT = 50
MIN_RADIUS = 0.7
# A smaller sum of Gaussian weights has lost its precision to underflow.
MIN_SUPPORT = 1e-290

Mapper = Callable[[Callable[[slice], np.ndarray], list[slice]], Iterable[np.ndarray]]


@dataclass(frozen=True)
class Trained:
    lattice: Lattice
    prototypes: np.ndarray  # units by columns
    axes: Axes
    n_epochs: int


def train(
    matrix: np.ndarray,
    lattice: Lattice | None = None,
    n_epochs: int | None = None,
    *,
    every_row: bool = False,
    mapper: Mapper = map,
) -> Trained:
    """Train from the linear start. The result is the same for any `mapper` that keeps order."""
    order = np.random.default_rng(0).permutation(len(matrix))
    axes = find_axes(matrix[order[:ESTIMATE_ROWS]])
    lattice = lattice or choose_lattice(len(matrix), axes.variances)
    prototypes = _linear_start(lattice, axes, matrix)
    radii = schedule_radii(lattice, len(matrix), n_epochs)
    fewest = max(MIN_EPOCH_ROWS, MIN_ROWS_PER_UNIT * lattice.n_units)
    for epoch, radius in enumerate(radii, start=1):
        size = max(fewest, len(matrix) // GROWTH ** (len(radii) - epoch))
        # Each epoch draws other rows, so that the map does not settle on one small sample.
        drawn = None
        if not every_row and size < len(matrix):
            drawn = order.take(np.arange(size) + epoch * fewest, mode="wrap")
        tally = partial(_tally, matrix, drawn, axes.mean, prototypes)
        places = chunks(len(matrix if drawn is None else drawn), matrix.shape[1])
        totals = lattice.smooth(np.asarray(sum(mapper(tally, places))), radius)
        sums, support = np.hsplit(totals, 2)
        prototypes = np.divide(sums, support, out=prototypes, where=support > MIN_SUPPORT)
    return Trained(lattice, prototypes + axes.mean, axes, len(radii))


def schedule_radii(lattice: Lattice, n_rows: int, n_epochs: int | None = None) -> np.ndarray:
    """The neighbourhood's radius in each epoch: a rough phase, then a fine one."""
    if n_epochs is None:
        n_rough = max(MIN_ROUGH_EPOCHS, math.ceil(10 * lattice.n_units / n_rows))
        n_fine = max(MIN_FINE_EPOCHS, math.ceil(40 * lattice.n_units / n_rows))
    else:
        n_rough = max(min(MIN_ROUGH_EPOCHS, n_epochs // 2), math.ceil(n_epochs / 5))
        n_fine = n_epochs - n_rough
    start = math.ceil(max(lattice.shape) / 8)
    middle = max(1, start / 4)
    end = np.clip(math.sqrt(POOLED_ROWS_PER_UNIT * lattice.n_units / n_rows), MIN_RADIUS, 1)
    return np.concatenate([np.linspace(start, middle, n_rough), np.linspace(middle, end, n_fine)])


def _linear_start(lattice: Lattice, axes: Axes, matrix: np.ndarray) -> np.ndarray:
    """Prototypes less the mean, with the lattice's longer side along the leading axis."""
    if matrix.shape[1] == 1:
        values = matrix[np.isfinite(matrix)]
        return np.linspace(values.min(), values.max(), lattice.n_units)[:, None] - axes.mean
    sides = [np.linspace(-1, 1, size) if size > 1 else np.zeros(1) for size in lattice.shape]
    grid = np.stack(np.meshgrid(*sides, indexing="ij"), axis=-1).reshape(-1, 2)
    if lattice.n_columns > lattice.n_rows:
        grid = grid[:, ::-1]
    return grid * np.sqrt(axes.variances[:2]) @ axes.directions


def _tally(
    matrix: np.ndarray,
    drawn: np.ndarray | None,
    centre: np.ndarray,
    prototypes: np.ndarray,
    place: slice,
) -> np.ndarray:
    """For one chunk of rows: each unit's sum in every column, then its count of known cells."""
    rows = matrix[place] if drawn is None else matrix.take(drawn[place], axis=0)
    padded = pad(rows, centre.astype(np.result_type(rows.dtype, np.float32)), np.float32)
    totals = sum_by_label(padded.cells, padded.winners(prototypes), len(prototypes))
    n_columns = matrix.shape[1]
    count_at = np.full(n_columns, totals.shape[1] - 1)
    count_at[padded.gappy] = n_columns + np.arange(len(padded.gappy))
    return totals.take(np.concatenate([np.arange(n_columns), count_at]), axis=1)
