"""Rows as points, with what is known of the gaps that discrete columns leave among them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tablesurvey.tasks.clusters.space import Subspace
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.som.training import FittedMap
from tablesurvey.tasks.stats.dip_test import STEP_SHARE

# The smallest group that the search keeps. Rarer ones are sought later, in the whole sample.
MIN_ROWS = 6
MIN_SHARE = 0.004


@dataclass(frozen=True)
class Grain:
    """What discrete columns alone do to the points: they leave gaps that mean nothing."""

    axes: np.ndarray  # the space's axes, for the matrix columns that are discrete
    gaps: np.ndarray  # each one's step from a value to the next
    starts: np.ndarray  # the first of them for each table column
    families: np.ndarray  # of each table column; copies step together
    few_values: np.ndarray  # of each table column; otherwise it is only rounded or counted

    @cached_property
    def blur(self) -> np.ndarray:
        """The covariance of spreading every value evenly over its step."""
        steps = self.axes * self.gaps[:, None]
        return steps.T @ steps / 12

    def step_along(self, direction: np.ndarray, move: np.ndarray) -> float:
        """The widest gap that one column and its copies can leave along a direction.

        It is infinite if a column of few values carries most of the `move` along that direction.
        """
        if not self.gaps.any():
            return 0.0
        weights = self.axes @ direction
        carried = np.add.reduceat(weights * (self.axes @ move), self.starts) * self.few_values
        if np.bincount(self.families, carried).max() > STEP_SHARE * (direction @ move):
            return np.inf
        highest = np.maximum(np.maximum.reduceat(weights * self.gaps, self.starts), 0)
        lowest = np.minimum(np.minimum.reduceat(weights * self.gaps, self.starts), 0)
        return float(np.bincount(self.families, highest - lowest).max())


@dataclass(frozen=True)
class Cloud:
    points: np.ndarray  # float32, rows by dimensions, in random order
    units: np.ndarray  # each row's unit on the map
    grain: Grain
    min_rows: int  # the size of the smallest group

    def take(self, rows: np.ndarray) -> "Cloud":
        return replace(self, points=self.points[rows], units=self.units[rows])

    def regrain(self, factor: float) -> "Cloud":
        """The same points, as if every step of a discrete column were that many times as wide."""
        return replace(self, grain=replace(self.grain, gaps=self.grain.gaps * factor))


def gather_cloud(prepared: Prepared, fitted: FittedMap, space: Subspace, rows: np.ndarray) -> Cloud:
    """The given rows of the matrix, each of which must have a value."""
    return Cloud(
        space.scatter(prepared.matrix[rows]),
        fitted.winners[rows].astype(np.intp),
        _measure_grain(prepared, space),
        max(MIN_ROWS, round(MIN_SHARE * len(rows))),
    )


def _measure_grain(prepared: Prepared, space: Subspace) -> Grain:
    widths = np.array([code.width for code in prepared.encoder.codes])
    gaps = np.array([q.step for q in prepared.quantisation], dtype=np.float32)
    discrete = gaps > 0
    return Grain(
        axes=space.axes[np.repeat(discrete, widths)],
        gaps=np.repeat(gaps[discrete], widths[discrete]),
        starts=np.cumsum(widths[discrete]) - widths[discrete],
        families=np.array([q.family for q in prepared.quantisation])[discrete],
        few_values=np.array([q.few_values for q in prepared.quantisation])[discrete],
    )
