"""A target as numbers to average: in the sample to search, and over all rows to count."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.drivers.results import Estimate
from tablesurvey.tasks.rules import Bins, Groups
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.stats.kmeans import sum_by_label
from tablesurvey.tasks.stats.quantiles import outer_fences, sorted_quantiles
from tablesurvey.tasks.stats.significance import student_interval, wilson_interval
from tablesurvey.tasks.table import Column, Table, affirms

# Each needs a search and a line in every chart. The smaller classes count as the others' contrast.
MAX_OUTCOMES = 8
Z_95 = 1.959964
# Tukey's outer fences may move no more than this share of the rows on a side.
MAX_WINSORISED_SHARE = 0.05
# The first columns of a table of sums. The target's own follow.
ALL_ROWS, RECORDS, ROWS, SQUARED_WEIGHTS, OWN = range(5)


@dataclass(frozen=True)
class ClassTarget:
    column: Column
    labels: np.ndarray  # as in `Groups`
    groups: tuple[int, ...]  # the class of each outcome

    def known(self, frame: pl.DataFrame) -> np.ndarray:
        return frame[self.column.key].is_not_null().to_numpy()

    def sampled(self, frame: pl.DataFrame, index: np.ndarray) -> np.ndarray:
        """As [outcome, row], for the table's rows at `index`, which are the frame's."""
        return np.equal.outer(self.groups, self.labels[index]).astype(float)

    def terms(self, block: pl.DataFrame, place: slice) -> np.ndarray:
        """What is summed, as [term, row]: whether each row is in each outcome's class."""
        return np.equal.outer(self.groups, self.labels[place])

    def estimate(self, sums: np.ndarray, outcome: int, n: float) -> tuple[float, float, float]:
        rate = min(float(sums[OWN + outcome] / sums[ROWS]), 1.0)
        return rate, *wilson_interval(rate, n, Z_95)


@dataclass(frozen=True)
class NumberTarget:
    column: Column
    limits: tuple[float, float]  # values are held within these, in a private survey
    fences: tuple[float, float]  # and within these for the search and the ranking
    # Sums are of (value - centre) / unit, which neither overflow nor cancel.
    centre: float
    unit: float

    def known(self, frame: pl.DataFrame) -> np.ndarray:
        return np.isfinite(self.column.floats(frame))

    def sampled(self, frame: pl.DataFrame, index: np.ndarray) -> np.ndarray:
        """Winsorised and scaled to lie from 0 to 1."""
        low, high = np.divide(self.fences, self.unit)
        values = self.column.floats(frame).clip(*self.fences) / self.unit
        return (values[None] - low) / (high - low or 1)

    def terms(self, block: pl.DataFrame, place: slice) -> np.ndarray:
        """As those of classes: the values and their squares, with 0 where unknown."""
        values = self.column.floats(block).clip(*self.limits) / self.unit - self.centre / self.unit
        values[~self.known(block)] = 0
        return np.array([values, values * values])

    def estimate(self, sums: np.ndarray, outcome: int, n: float) -> tuple[float, float, float]:
        mean, squares = (sums[OWN:] / sums[ROWS]).tolist()
        low, high = student_interval(mean, max(squares - mean * mean, 0), n, Z_95)
        mean, low, high = ((x + self.centre / self.unit) * self.unit for x in (mean, low, high))
        return mean, low, high


Target = ClassTarget | NumberTarget


def read_target(classes: Groups, bins: Bins, frame: pl.DataFrame, index: np.ndarray) -> Target:
    """A number with more than two values stays a number. `frame` and `index` are the sample's."""
    column = bins.column
    if column.kind == "number":
        values = column.floats(frame)
        values = np.sort(values[np.isfinite(values)])
        if np.count_nonzero(values[1:] != values[:-1]) > 1 and bins.limits[0] < bins.limits[1]:
            values = values.clip(*bins.limits)
            unit = 2.0 ** (math.frexp(max(-values[0], values[-1]))[1] - 1)
            centre = float(values[len(values) // 2])
            return NumberTarget(column, bins.limits, _fences(values), centre, unit)
    sizes = np.bincount(classes.labels[index] + 1, minlength=len(classes.values) + 1)[1:]
    if len(sizes) > 2:
        largest = np.argsort(-sizes, kind="stable")[:MAX_OUTCOMES]
        return ClassTarget(column, classes.labels, tuple(sorted(largest.tolist())))
    # Of two classes one says all: the one that affirms, or else the rarer.
    affirming = [i for i, value in enumerate(classes.values) if affirms(value)]
    is_flag = len(affirming) == 1 and (0 in classes.values or 1 not in classes.values)
    return ClassTarget(column, classes.labels, (affirming[0] if is_flag else int(sizes.argmin()),))


def _fences(ordered: np.ndarray) -> tuple[float, float]:
    tail = MAX_WINSORISED_SHARE
    least, lower, upper, most = sorted_quantiles(ordered, tail, 0.25, 0.75, 1 - tail)
    if least == most:  # nearly all rows have one value, so it is the others that tell
        others = ordered[ordered != least]
        low, high = sorted_quantiles(others, 0.25, 0.75) if len(others) else (least, most)
        return min(low, least), max(high, most)
    low, high = outer_fences(lower, upper)
    return max(min(least, low), float(ordered[0])), min(max(most, high), float(ordered[-1]))


@dataclass(frozen=True)
class Partition:
    """A way to put each row of a frame into one of `n_bins` bins."""

    codes: Callable[[pl.DataFrame], np.ndarray]
    n_bins: int


def sum_target(
    table: Table, target: Target, columns: Iterable[Column], partitions: Sequence[Partition]
) -> list[np.ndarray]:
    """For each partition, the sums of all rows as [bin, sum], from one scan of `columns`."""
    weights = table.weights()
    totals: list[np.ndarray] = []
    for place, block in table.blocks([target.column, *columns]):
        weight = np.ones(block.height) if weights is None else weights[place]
        known = target.known(block) * weight
        own = target.terms(block, place) * weight
        terms = np.column_stack([weight, known > 0, known, known * weight, *own])
        found = [sum_by_label(terms, p.codes(block).astype(np.intp), p.n_bins) for p in partitions]
        totals = [a + b for a, b in zip(totals, found, strict=True)] if totals else found
    return totals


def estimate(target: Target, sums: np.ndarray, outcome: int, is_tally: bool) -> Estimate | None:
    """Unless the table is a tally, an interval rests on Kish's effective number of rows."""
    if not sums[RECORDS]:
        return None
    n = float(sums[ROWS] if is_tally else sums[ROWS] ** 2 / sums[SQUARED_WEIGHTS])
    return Estimate(*target.estimate(sums, outcome, n), as_count(sums[ROWS]), int(sums[RECORDS]))
