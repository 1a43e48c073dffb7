"""Rows as points, with what is known of the gaps that discrete columns leave among them."""

from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.clusters.space import Space
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.som.fitting import FittedMap

# The smallest group that the search keeps. Rarer ones are sought later, in the whole sample.
MIN_ROWS = 6
MIN_SHARE = 0.004


@dataclass(frozen=True)
class Grain:
    """What discrete columns alone do to the points: they leave gaps that mean nothing."""

    steps: np.ndarray  # discrete matrix columns by dimensions: the move that one step makes
    starts: np.ndarray  # each table column's first row in `steps`
    families: np.ndarray  # of each table column; copies step together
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
    points: np.ndarray  # float32, rows by dimensions, in random order
    units: np.ndarray  # each row's unit on the map
    grain: Grain
    min_rows: int  # the size of the smallest group

    def take(self, rows: np.ndarray) -> "Cloud":
        return replace(self, points=self.points[rows], units=self.units[rows])

    def regrain(self, factor: float) -> "Cloud":
        """The same points, as if every step of a discrete column were that many times as wide."""
        steps, blur = self.grain.steps * factor, self.grain.blur * factor**2
        return replace(self, grain=replace(self.grain, steps=steps, blur=blur))


def gather_cloud(prepared: Prepared, fitted: FittedMap, space: Space, rows: np.ndarray) -> Cloud:
    """The given rows of the matrix, each of which must have a value."""
    discrete = np.flatnonzero(prepared.steps)
    spans = prepared.encoder.spans
    blocks = [space.axes[spans[i]] * float(prepared.steps[i]) for i in discrete]
    sizes = np.array([len(block) for block in blocks], dtype=np.intp)
    steps = np.vstack([space.axes[:0], *blocks])
    return Cloud(
        space.place(prepared.matrix[rows])[0],
        fitted.winners[rows].astype(np.intp),
        Grain(steps, np.cumsum(sizes) - sizes, prepared.families[discrete], steps.T @ steps / 12),
        max(MIN_ROWS, round(MIN_SHARE * len(rows))),
    )


def members(labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each label from 0 up."""
    order = np.argsort(labels.astype(np.int16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels))[:-1])


def renumber(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 with none empty."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
