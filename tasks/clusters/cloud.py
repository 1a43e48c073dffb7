"""Rows as points, and the test of a straight border between two sets of them."""

from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.clusters.space import Space
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.valleys import FLAT, Valley, find_valley

# A covariance is pulled towards a sphere as if by this many rows for each dimension.
SHRINK_ROWS = 1.0
MIN_ROWS = 6
MIN_SHARE = 0.001


@dataclass(frozen=True)
class Grain:
    """What discrete columns alone do to the points: they leave gaps that mean nothing."""

    steps: np.ndarray  # discrete matrix columns by dimensions: the move that one step makes
    starts: np.ndarray  # each column's first row in `steps`
    families: np.ndarray
    blur: np.ndarray  # the covariance of spreading every value evenly over its step

    def along(self, direction: np.ndarray) -> float:
        """The widest gap that one column and its copies can leave along a direction."""
        if len(self.starts) == 0:
            return 0.0
        moves = self.steps @ direction
        highest = np.maximum(np.maximum.reduceat(moves, self.starts), 0)
        lowest = np.minimum(np.minimum.reduceat(moves, self.starts), 0)
        return float(np.bincount(self.families, highest - lowest).max())


@dataclass(frozen=True)
class Cloud:
    points: np.ndarray  # float32, rows by dimensions
    units: np.ndarray  # each row's unit on the map
    grain: Grain

    @property
    def min_rows(self) -> int:
        """The size of the smallest cluster."""
        return max(MIN_ROWS, round(MIN_SHARE * len(self.points)))

    def take(self, rows: np.ndarray) -> "Cloud":
        return replace(self, points=self.points[rows], units=self.units[rows])

    def discriminant(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The direction that best tells two sets of rows apart, and the rows' places along it.

        Each row is placed as if the direction had been fitted without it. Otherwise few rows in
        many dimensions would always show a gap.
        """
        points = self.points.take(np.concatenate([first, second]), axis=0)
        n, n_dims = points.shape
        sides = np.full(n, len(first) / n, dtype=np.float32)
        sides[: len(first)] -= 1
        points -= np.full(n, 1 / n, dtype=np.float32) @ points
        scatter = (points.T @ points).astype(np.float64)
        pull = sides @ points
        within = scatter.trace() - pull @ pull * n / (len(first) * len(second))
        scatter += n * self.grain.blur
        scatter.flat[:: n_dims + 1] += (
            SHRINK_ROWS * max(within, 0) / n + 1e-5 * scatter.trace() + 1e-12
        )
        inverse = np.linalg.inv(scatter).astype(np.float32)
        direction = inverse @ pull
        leverages = np.einsum("ij,ij->i", points @ inverse, points)
        return direction, (points @ direction - leverages * sides) / np.maximum(1 - leverages, 0.1)

    def straight_valley(self, first: np.ndarray, second: np.ndarray) -> Valley:
        if min(len(first), len(second)) < 2:
            return FLAT
        direction, places = self.discriminant(first, second)
        return valley_between(places, len(first), self.grain.along(direction))


def valley_between(places: np.ndarray, n_first: int, step: float) -> Valley:
    """The valley between the medians of the first places and of the others."""
    low, high = (
        np.partition(side, len(side) // 2)[len(side) // 2]
        for side in (places[:n_first], places[n_first:])
    )
    return find_valley(places, float(low), float(high), step)


def measure_grain(prepared: Prepared, space: Space) -> Grain:
    discrete = np.flatnonzero(prepared.steps)
    spans = prepared.encoder.spans
    blocks = [space.axes[spans[i]] * prepared.steps[i] for i in discrete]
    sizes = np.array([len(block) for block in blocks], dtype=np.intp)
    steps = np.vstack([space.axes[:0], *blocks])
    return Grain(steps, np.cumsum(sizes) - sizes, prepared.families[discrete], steps.T @ steps / 12)


def members(labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each label from 0 up."""
    order = np.argsort(labels.astype(np.int16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels))[:-1])


def renumber(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 with none empty."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
