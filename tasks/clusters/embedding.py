"""Rows as points in the few dimensions where clusters are sought, and their places on the map."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS, PROBE_ROWS, TRIAL_ROWS
from tablesurvey.tasks.som.bmu import find_winners
from tablesurvey.tasks.som.training import FittedMap
from tablesurvey.tasks.stats.counts import renumber
from tablesurvey.tasks.stats.dip_test import STEP_SHARE
from tablesurvey.tasks.stats.kmeans import centroids, farthest_seeds, lloyd, nearest, sum_by_label
from tablesurvey.tasks.stats.linalg import principal_axes, relative_distances, squared_lengths

# Later axes hold mostly noise, and each costs the dip tests some power.
MAX_DIMENSIONS = 12
ROWS_PER_DIMENSION = 10
THIN_UNITS_SHARE = 0.25
# A standard deviation is 1.48 median errors; more here, since the anchors have seen the rows.
MAD_TO_DEVIATION = 1.8
# The smallest group that the search keeps. Rarer ones are sought later, in the whole sample.
MIN_ROWS = 6
MIN_SHARE = 0.004
# A few for each of thirty clusters.
MAX_MICRO_CLUSTERS = 90
MICRO_ROUNDS = 6
N_NEIGHBOURS = 4


@dataclass(frozen=True)
class Subspace:
    """The leading principal axes of the matrix."""

    anchors: np.ndarray  # rows of the matrix's width; the nearest one fills a row's missing cells
    centre: np.ndarray
    axes: np.ndarray  # matrix columns by dimensions, orthonormal

    def place(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's point, and the squared distance from the row to it."""
        offsets = matrix - self.centre
        squares = _fill(offsets, self.anchors - self.centre)
        points = offsets @ self.axes
        return points, np.maximum(squares - squared_lengths(points), 0)

    def scatter(self, matrix: np.ndarray) -> np.ndarray:
        """The rows' points, with each imputed cell moved at random by as much as imputation errs.

        Imputed values vary less than true ones, so incomplete rows would otherwise form clusters.
        """
        points, missing = self.place(matrix)[0], np.isnan(matrix)
        incomplete = np.flatnonzero(missing.any(axis=0))
        if len(incomplete) == 0:
            return points
        noise = np.random.default_rng(0).standard_normal((len(matrix), len(incomplete)), np.float32)
        return (
            points
            + (noise * missing[:, incomplete] * self._errors(matrix, missing, incomplete))
            @ self.axes[incomplete]
        )

    def _errors(
        self, matrix: np.ndarray, missing: np.ndarray, incomplete: np.ndarray
    ) -> np.ndarray:
        """Hide in the first rows the cells that others miss, and measure the imputation's error."""
        truth = matrix[:PROBE_ROWS]
        hidden = np.resize(missing[missing.any(axis=1)][::-1][:PROBE_ROWS], truth.shape)
        _fill(guesses := np.where(hidden, np.nan, truth), self.anchors)
        misses = np.abs(guesses - truth)[:, incomplete]
        tried = hidden[:, incomplete] & ~np.isnan(misses)
        ordered = np.sort(np.where(tried, misses, np.inf), axis=0)
        medians = ordered[tried.sum(axis=0) // 2, np.arange(len(incomplete))]
        return np.where(
            tried.any(axis=0), MAD_TO_DEVIATION * medians, self.anchors[:, incomplete].std(axis=0)
        )


def fit_space(matrix: np.ndarray, fitted: FittedMap) -> Subspace:
    placed = np.flatnonzero(fitted.winners >= 0)[:PATTERN_ROWS]
    matrix, units = matrix[placed], fitted.winners[placed].astype(np.intp)
    anchors = _anchors(matrix, units, fitted.prototypes)
    _fill(matrix, anchors)
    centre = matrix.mean(axis=0, dtype=np.float64).astype(np.float32)
    n_dims = int(np.clip(len(matrix) // ROWS_PER_DIMENSION, 2, MAX_DIMENSIONS))
    squares, axes = principal_axes(matrix - centre, 3 * n_dims, n_iterations=4)
    kept = np.flatnonzero(squares >= 1e-6 * squares[0])[:n_dims]
    return Subspace(anchors, centre, axes[:, kept].astype(np.float32))


def find_blank(matrix: np.ndarray) -> np.ndarray:
    """The rows with no value at all."""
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
    """Imputes in place, and gives the rows' squared lengths."""
    squares = squared_lengths(matrix)
    if len(incomplete := np.flatnonzero(np.isnan(squares))):
        rows = matrix[incomplete]
        np.copyto(rows, anchors[find_winners(rows, anchors)], where=np.isnan(rows))
        matrix[incomplete], squares[incomplete] = rows, squared_lengths(rows)
    return squares


@dataclass(frozen=True)
class Discreteness:
    """The empty stretches that discrete columns leave among the points, which mean nothing."""

    axes: np.ndarray  # the space's axes, for the matrix columns that are discrete
    steps: np.ndarray  # each one's step from a value to the next
    starts: np.ndarray  # the first of them for each table column
    families: np.ndarray  # of each table column; copies step together
    few_values: np.ndarray  # of each table column; otherwise it is only rounded or counted

    @cached_property
    def blur(self) -> np.ndarray:
        """The covariance of spreading every value evenly over its step."""
        moves = self.axes * self.steps[:, None]
        return moves.T @ moves / 12

    def step_along(self, direction: np.ndarray, move: np.ndarray) -> float:
        """The widest empty stretch that one column and its copies can leave along a direction.

        It is infinite if a column of few values carries most of the `move` along that direction.
        """
        if not self.steps.any():
            return 0.0
        weights = self.axes @ direction
        carried = np.add.reduceat(weights * (self.axes @ move), self.starts) * self.few_values
        if np.bincount(self.families, carried).max() > STEP_SHARE * (direction @ move):
            return np.inf
        highest = np.maximum(np.maximum.reduceat(weights * self.steps, self.starts), 0)
        lowest = np.minimum(np.minimum.reduceat(weights * self.steps, self.starts), 0)
        return float(np.bincount(self.families, highest - lowest).max())


@dataclass(frozen=True)
class Embedding:
    points: np.ndarray  # float32, rows by dimensions, in random order
    units: np.ndarray  # each row's best-matching unit
    runners_up: np.ndarray  # and its second best
    unit_points: np.ndarray  # the mean point of each unit's rows, or its prototype if it has none
    micro_clusters: np.ndarray  # for each unit, one of √n compact sets of units
    discreteness: Discreteness
    min_rows: int  # the size of the smallest group

    @cached_property
    def hits(self) -> np.ndarray:
        return np.bincount(self.units, minlength=len(self.unit_points)).astype(np.float32)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """Of the first points, a line for the nearest other one, for the second, and so on.

        They are spread over their steps first, or a row's neighbours would only be its twins.
        """
        points = self.points[:TRIAL_ROWS]
        variances, axes = np.linalg.eigh(3 * self.discreteness.blur)
        noise = np.random.default_rng(0).standard_normal(points.shape, np.float32)
        points = points + noise @ (axes * np.sqrt(np.abs(variances))).T
        distances = relative_distances(points, points)
        found = [np.arange(len(points))]
        for _ in range(N_NEIGHBOURS):
            distances[found[0], found[-1]] = np.inf
            found.append(distances.argmin(axis=1))
        return np.array(found[1:])

    def overlay(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Micro-clusters cut along the labels' borders: the points' cells, and cells' labels."""
        n_labels = int(labels.max()) + 1
        cells = self.micro_clusters[self.units] * n_labels + labels
        return renumber(cells), np.flatnonzero(np.bincount(cells)) % n_labels

    def take(self, rows: np.ndarray) -> "Embedding":
        return replace(
            self, points=self.points[rows], units=self.units[rows], runners_up=self.runners_up[rows]
        )

    def scale_steps(self, factor: float) -> "Embedding":
        """The same points, as if every step of a discrete column were that many times as wide."""
        wider = replace(self.discreteness, steps=self.discreteness.steps * factor)
        return replace(self, discreteness=wider)


def embed(prepared: Prepared, fitted: FittedMap, space: Subspace, rows: np.ndarray) -> Embedding:
    """The given rows of the matrix, each of which must have a value."""
    return on_map(
        space.scatter(prepared.matrix[rows]),
        (fitted.winners[rows], fitted.runners_up[rows]),
        space.place(fitted.prototypes)[0],
        _measure_discreteness(prepared, space),
        max(MIN_ROWS, round(MIN_SHARE * len(rows))),
    )


def on_map(
    points: np.ndarray,
    matches: tuple[np.ndarray, np.ndarray],
    prototypes: np.ndarray,
    discreteness: Discreteness,
    min_rows: int,
) -> Embedding:
    """`matches` are each point's best and second best unit."""
    units, runners_up = (match.astype(np.intp) for match in matches)
    unit_points = prototypes.astype(np.float32)
    hits = np.bincount(units).astype(np.float32)
    unit_points[np.flatnonzero(hits)] = means = centroids(points, units)
    # k-means on the units, each weighing as much as its rows.
    hits, n_sets = hits[hits > 0], min(MAX_MICRO_CLUSTERS, round(np.sqrt(len(points))))
    sets = lloyd(means, farthest_seeds(means, hits, n_sets), MICRO_ROUNDS, hits)
    micro_clusters = nearest(unit_points, centroids(means, sets, hits))
    return Embedding(points, units, runners_up, unit_points, micro_clusters, discreteness, min_rows)


def _measure_discreteness(prepared: Prepared, space: Subspace) -> Discreteness:
    widths = np.array([code.width for code in prepared.encoder.codes])
    steps = np.array([q.step for q in prepared.quantisation], dtype=np.float32)
    discrete = steps > 0
    return Discreteness(
        axes=space.axes[np.repeat(discrete, widths)],
        steps=np.repeat(steps[discrete], widths[discrete]),
        starts=np.cumsum(widths[discrete]) - widths[discrete],
        families=np.array([q.family for q in prepared.quantisation])[discrete],
        few_values=np.array([q.few_values for q in prepared.quantisation])[discrete],
    )
