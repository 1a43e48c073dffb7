"""Batch training of a self-organising map, after the SOM Toolbox, on rows with missing cells."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare.results import Prepared
from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS, PATTERN_ROWS
from tablesurvey.tasks.som.bmu import Padded, chunks, find_two_winners, pad, winner_distances
from tablesurvey.tasks.som.lattice import Lattice, choose_lattice
from tablesurvey.tasks.stats.kmeans import sum_by_label
from tablesurvey.tasks.stats.linalg import MAX_EXACT_COLUMNS, centre, eigenpairs, principal_axes

# The scree plot shows no more.
N_VARIANCES = 10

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
        """Points with nothing missing, as (x, y) on the plane of the two leading axes."""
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
    # Every epoch sees the whole of a small matrix, which need be laid out only once.
    is_small = len(matrix) <= fewest and len(chunks(*matrix.shape)) == 1
    held = _pad(matrix, axes.mean) if is_small else None
    for epoch, radius in enumerate(radii, start=1):
        size = max(fewest, len(matrix) // GROWTH ** (len(radii) - epoch))
        # Each epoch draws other rows, so that the map does not settle on one small sample.
        drawn = None
        if not every_row and size < len(matrix):
            drawn = order.take(np.arange(size) + epoch * fewest, mode="wrap")
        sum_chunk = partial(_sum_chunk, matrix, drawn, axes.mean, prototypes)
        places = chunks(len(matrix if drawn is None else drawn), matrix.shape[1])
        parts = [_sum_rows(held, prototypes)] if held else mapper(sum_chunk, places)
        totals = lattice.smooth(np.asarray(sum(parts)), radius)
        sums, support = totals[:, : matrix.shape[1]], totals[:, matrix.shape[1] :]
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


def _sum_chunk(
    matrix: np.ndarray,
    drawn: np.ndarray | None,
    centre: np.ndarray,
    prototypes: np.ndarray,
    place: slice,
) -> np.ndarray:
    rows = matrix[place] if drawn is None else matrix.take(drawn[place], axis=0)
    return _sum_rows(_pad(rows, centre), prototypes)


def _pad(rows: np.ndarray, centre: np.ndarray) -> Padded:
    return pad(rows, centre.astype(np.result_type(rows.dtype, np.float32)), np.float32)


def _sum_rows(padded: Padded, prototypes: np.ndarray) -> np.ndarray:
    """Each unit's sum in every column, then its count of known cells."""
    totals = sum_by_label(padded.cells, padded.winners(prototypes), len(prototypes))
    n_columns = prototypes.shape[1]
    count_at = np.full(n_columns, totals.shape[1] - 1)
    count_at[padded.incomplete] = n_columns + np.arange(len(padded.incomplete))
    return totals.take(np.concatenate([np.arange(n_columns), count_at]), axis=1)


@dataclass(frozen=True)
class FittedMap:
    lattice: Lattice
    prototypes: np.ndarray  # units by the matrix's columns, float32, nothing missing
    winners: np.ndarray  # the nearest unit of each row of the matrix; -1 for an empty row
    runners_up: np.ndarray  # the second nearest
    hits: np.ndarray  # how many rows each unit wins
    u_matrix: np.ndarray
    axes: Axes
    n_epochs: int
    n_trained: int  # the rows that it was trained on
    quantisation_error: float
    topographic_error: float
    explained_share: float  # of the rows' variance that their units account for


def fit_map(prepared: Prepared) -> FittedMap | Skipped:
    return fit_matrix(prepared.matrix)


def fit_matrix(matrix: np.ndarray) -> FittedMap | Skipped:
    """Train on the first rows that hold a value, which are a fair sample, and place all rows."""
    usable = np.flatnonzero(np.isfinite(matrix).any(axis=1))
    if len(usable) == 0:
        return Skipped("No row has a value to place on a map.")
    training = matrix[usable[:PATTERN_ROWS]]
    trained = train(training)
    lattice, prototypes = trained.lattice, trained.prototypes.astype(np.float32)
    winners, runners_up = find_two_winners(matrix, prototypes)
    errors = winner_distances(matrix, prototypes, winners)[usable]
    centre = trained.axes.mean[None].astype(np.float32)
    radii = winner_distances(matrix, centre, np.zeros_like(winners))
    return FittedMap(
        lattice=lattice,
        prototypes=prototypes,
        winners=winners.astype(np.int16),
        runners_up=runners_up.astype(np.int16),
        hits=np.bincount(winners[usable], minlength=lattice.n_units),
        u_matrix=lattice.u_matrix(prototypes),
        axes=trained.axes,
        n_epochs=trained.n_epochs,
        n_trained=len(training),
        quantisation_error=float(errors.mean()),
        topographic_error=lattice.topographic_error(winners, runners_up),
        explained_share=max(0.0, float(1 - errors @ errors / (radii @ radii or 1))),
    )
