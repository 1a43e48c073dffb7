"""What is known of each column, and of columns in pairs.

Every `n_` count of rows is weighted when the table has a weight, and an int when it is whole.
No float here is NaN or infinite. A field that can give away a cell is optional or may be empty.
"""

from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Literal

import numpy as np

from tablesurvey.tasks.table import Kind

Moment = date | datetime | time
Value = bool | int | float | str | Moment
Measure = Literal["rank correlation", "correlation ratio", "Cramér's V"]

# How many of a column's commonest values are kept.
N_TOP = 10


@dataclass(frozen=True)
class ValueCount:
    value: Value  # a nested value is written out as text
    n_rows: float


@dataclass(frozen=True)
class Histogram:
    """Bars from `edges[i]` up to but not including `edges[i + 1]`, in the units of `as_float`.

    Edges are round numbers. Values far from the bulk are counted beside the bars, not in them.
    """

    edges: tuple[float, ...]
    counts: tuple[float, ...]
    n_below: float
    n_above: float


@dataclass(frozen=True)
class Quantiles:
    p05: float
    p25: float
    median: float
    p75: float
    p95: float


@dataclass(frozen=True)
class Heap:
    """A value that holds far more rows than its neighbours, or that repeats far from them."""

    value: float
    n_rows: float
    place: Literal["bottom", "inside", "top"]
    nearest: float | None  # the next value, where the heap lies apart from all others


@dataclass(frozen=True)
class Outliers:
    """A few rows cut off from all others by a gap wider than those others' whole range."""

    farthest: ValueCount
    n_rows: float
    nearest: float  # the last value before the gap


@dataclass(frozen=True)
class NumberSummary:
    """Of the finite values. Infinities are counted in `ColumnProfile.n_infinite`."""

    std: float | None  # None for one row
    skewness: float | None  # None for one value
    quantiles: Quantiles | None
    n_zero: float
    n_negative: float
    heaps: tuple[Heap, ...] = ()
    outliers: tuple[Outliers, ...] = ()


@dataclass(frozen=True)
class Gap:
    after: Moment
    before: Moment
    seconds: float


@dataclass(frozen=True)
class DateSummary:
    median: Moment | None
    span_seconds: float
    step_seconds: float | None  # the median distance between neighbouring distinct values
    regular: bool  # nearly all of those distances are one step
    n_gaps: int
    gaps: tuple[Gap, ...] = ()  # the longest few, longest first


@dataclass(frozen=True)
class Lengths:
    """Characters of a string, or items of a list."""

    shortest: int
    mean: float
    longest: int


@dataclass(frozen=True)
class Pattern:
    shape: str  # `A` a capital, `a` a run of small letters, `9` a digit: `AA-999`, `Aa Aa`
    n_rows: float


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    kind: Kind
    n_present: float
    n_missing: float
    n_distinct: int  # missing is not a value
    n_infinite: float = 0
    minimum: float | Moment | None = None  # of a number's finite values, or of a datetime
    maximum: float | Moment | None = None
    mean: float | None = None  # numbers only
    top: tuple[ValueCount, ...] = ()  # the commonest finite values, commonest first
    histogram: Histogram | None = None  # numbers and datetimes
    numbers: NumberSummary | None = None
    dates: DateSummary | None = None
    lengths: Lengths | None = None
    patterns: tuple[Pattern, ...] = ()  # the commonest shapes of strings

    @property
    def n_rows(self) -> float:
        return self.n_present + self.n_missing

    @property
    def missing_share(self) -> float:
        return self.n_missing / self.n_rows


@dataclass(frozen=True)
class Profile:
    n_rows: float  # the sum of the weights, if there are any
    columns: tuple[ColumnProfile, ...]  # as in the table; the weight's own is not weighted

    def column(self, name: str) -> ColumnProfile:
        return next(column for column in self.columns if column.name == name)


@dataclass(frozen=True)
class Association:
    variables: tuple[str, str]
    strength: float  # 0 to 1
    measure: Measure
    negative: bool  # one falls as the other rises; rank correlations only


@dataclass(frozen=True)
class RelatedGroup:
    variables: tuple[str, ...]  # in the table's order
    strength: float  # the mean over their pairs


@dataclass(frozen=True)
class Associations:
    n_rows: int  # the sampled rows that were used
    variables: tuple[str, ...]  # of `matrix`: the most associated, with related ones adjacent
    matrix: np.ndarray  # strengths; 0 where a pair has too few rows to tell
    pairs: tuple[Association, ...]  # each variable's closest few partners, strongest first
    groups: tuple[RelatedGroup, ...]  # largest first
    redundant: tuple[RelatedGroup, ...]  # so close that one member can stand for the others
