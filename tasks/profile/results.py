"""What is known of each column, and of columns in pairs.

Every `n_` count of rows is weighted when the table has a weight, and an int when it is whole.
No float here is NaN or infinite. A field that can give away a cell is optional or may be empty.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from tablesurvey.tasks.table import Column, Kind, Moment, Value
from tablesurvey.tasks.visibility import Public, Withheld

AssociationMeasure = Literal["rank correlation", "correlation ratio", "Cramér's V"]

# How many of a column's commonest values are kept.
N_TOP = 10


@dataclass(frozen=True)
class ValueCount:
    value: Public[Value]  # a nested value is written out as text
    n_rows: Public[float]


@dataclass(frozen=True)
class Histogram:
    """Bars from `edges[i]` up to but not including `edges[i + 1]`, in the units of `as_float`.

    Edges are round numbers. Values far from the bulk are counted beside the bars, not in them.
    """

    edges: Public[tuple[float, ...]]
    counts: Public[tuple[float, ...]]
    n_below: Public[float]
    n_above: Public[float]


@dataclass(frozen=True)
class Quantiles:
    p05: Public[float]
    p25: Public[float]
    median: Public[float]
    p75: Public[float]
    p95: Public[float]


@dataclass(frozen=True)
class PointMass:
    """A value that holds far more rows than its neighbours, or that repeats far from them."""

    value: float
    n_rows: float
    place: Literal["bottom", "inside", "top"]
    nearest: float | None  # the next value, where this one lies apart from all others


@dataclass(frozen=True)
class Outliers:
    """A few rows far from all others, or past a natural limit."""

    farthest: ValueCount
    n_rows: float
    nearest: float  # the last ordinary value
    surprise: float | None = None  # the log odds against them, unless a long tail explains them
    is_limit: bool = False  # `nearest` is such as the 0 of amounts or the 1 of shares


@dataclass(frozen=True)
class NumberSummary:
    """Of the finite values. Infinities are counted in `ColumnProfile.n_infinite`."""

    std: Annotated[float | None, Withheld()]  # None for one row
    skewness: Annotated[float | None, Withheld()]  # None for one value
    quantiles: Public[Quantiles | None]
    n_zero: Public[float]
    n_negative: Public[float]
    point_masses: Annotated[tuple[PointMass, ...], Withheld(())] = ()
    outliers: Annotated[tuple[Outliers, ...], Withheld(())] = ()


@dataclass(frozen=True)
class DateGap:
    after: Moment
    before: Moment
    seconds: float


@dataclass(frozen=True)
class DateSummary:
    median: Public[Moment | None]
    span_seconds: Annotated[float, Withheld(0)]
    step_seconds: Public[float | None]  # the median distance between neighbouring distinct values
    regular: Public[bool]  # nearly all of those distances are one step
    n_gaps: Public[int]
    gaps: Annotated[tuple[DateGap, ...], Withheld(())] = ()  # the longest few, longest first


@dataclass(frozen=True)
class Lengths:
    """Characters of a string, or items of a list."""

    shortest: int
    mean: float
    longest: int


@dataclass(frozen=True)
class Pattern:
    shape: Public[str]  # `A` a capital, `a` a run of small letters, `9` a digit: `AA-999`, `Aa Aa`
    n_rows: Public[float]


@dataclass(frozen=True)
class ColumnProfile:
    name: Public[str]
    kind: Public[Kind]
    n_present: Public[float]
    n_missing: Public[float]
    n_distinct: Public[int]  # missing is not a value
    n_infinite: Public[float] = 0
    # Of a number's finite values, or of a datetime.
    minimum: Annotated[float | Moment | None, Withheld()] = None
    maximum: Annotated[float | Moment | None, Withheld()] = None
    mean: Annotated[float | None, Withheld()] = None  # numbers only
    top: Public[tuple[ValueCount, ...]] = ()  # the commonest finite values, commonest first
    histogram: Public[Histogram | None] = None  # numbers and datetimes
    numbers: Public[NumberSummary | None] = None
    dates: Public[DateSummary | None] = None
    lengths: Annotated[Lengths | None, Withheld()] = None
    patterns: Public[tuple[Pattern, ...]] = ()  # the commonest shapes of strings
    # Of free text: the commonest words, each with the share of sampled texts that have it.
    words: Annotated[tuple[tuple[str, float], ...], Withheld(())] = ()

    @property
    def n_rows(self) -> float:
        return self.n_present + self.n_missing

    @property
    def missing_share(self) -> float:
        return self.n_missing / self.n_rows


@dataclass(frozen=True)
class Key:
    """The fewest columns that name a row, or that would but for a few repeats."""

    variables: Public[tuple[str, ...]]  # those of the calendar last
    n_values: Public[tuple[int, ...]]  # of each
    n_repeats: Public[int]  # rows, as stored, that have the key of an earlier one


@dataclass(frozen=True)
class RepeatedId:
    """An ID with several rows for each value, by which the table could be rolled up."""

    variable: Public[str]
    n_values: Public[int]


@dataclass(frozen=True)
class Profile:
    n_rows: Public[float]  # the sum of the weights, if there are any
    columns: Public[tuple[ColumnProfile, ...]]  # as in the table; the weight's own is not weighted
    key: Public[Key | None] = None
    repeated_id: Public[RepeatedId | None] = None

    def column(self, name: str) -> ColumnProfile:
        return next(column for column in self.columns if column.name == name)


@dataclass(frozen=True)
class Association:
    variables: Public[tuple[str, str]]
    strength: Public[float]  # 0 to 1
    measure: Public[AssociationMeasure]
    negative: Public[bool]  # one falls as the other rises; rank correlations only


@dataclass(frozen=True)
class RelatedGroup:
    variables: Public[tuple[str, ...]]  # in the table's order
    strength: Public[float]  # the mean over their pairs


@dataclass(frozen=True)
class PairAxis:
    """Ranges, of which the outer two are unbounded, or else single values."""

    column: Public[Column]
    edges: Public[tuple[float, ...]] = ()  # in the units of `as_float`
    values: Public[tuple[Value, ...]] = ()


@dataclass(frozen=True)
class JointHistogram:
    """Sampled rows by two columns. Those with a missing or a rare value are left out."""

    x: Public[PairAxis]
    y: Public[PairAxis]
    counts: Public[np.ndarray]  # [x, y]


@dataclass(frozen=True)
class LikertScale:
    """Ratings that go together, as the items of a questionnaire's scale do."""

    items: Public[tuple[str, ...]]  # in the table's order
    reversed: Public[tuple[str, ...]]  # those that run against most of the others
    answers: Public[tuple[int | str, ...]]  # from low to high; words are in lower case
    alpha: Public[float]  # Cronbach's, standardised, with the reversed items turned round


@dataclass(frozen=True)
class Associations:
    n_rows: Public[int]  # the sampled rows that were used
    # Of `matrix`: the most associated, with related ones adjacent.
    variables: Public[tuple[str, ...]]
    matrix: Public[np.ndarray]  # strengths; 0 where a pair has too few rows to tell
    pairs: Public[tuple[Association, ...]]  # each variable's closest few partners, strongest first
    groups: Public[tuple[RelatedGroup, ...]]  # largest first
    redundant: Public[tuple[RelatedGroup, ...]]  # so close that one member can stand for the others
    pictures: Public[tuple[JointHistogram, ...]] = ()  # of strong pairs, the most varied first
    places: Public[tuple[JointHistogram, ...]] = ()  # longitude by latitude
    scales: Public[tuple[LikertScale, ...]] = ()
