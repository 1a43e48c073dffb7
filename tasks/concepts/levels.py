"""The levels of concept hierarchies: each turns the values of one column into concepts."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
import polars as pl

from tablesurvey.tasks.concepts.results import Concept
from tablesurvey.tasks.stats.binning import bin_codes, map_numbers
from tablesurvey.tasks.stats.counts import SHORT, factorise, factorise_list
from tablesurvey.tasks.table import PLAIN_SPELLING, TRUTH_WORDS, Column

TimeUnit = Literal["hour", "part of day", "weekday", "day", "month", "quarter", "year", "decade"]
# From the cuts, and whether every number is whole, a name for each range. The caller words them.
RangeNamer = Callable[[Sequence[float], bool], tuple[str, ...]]

_SPANS = {"day": "1d", "month": "1mo", "quarter": "1q"}
_FORMATS = {"day": "%Y-%m-%d", "month": "%Y-%m", "quarter": "%Y-Q%q"}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_PARTS_OF_DAY = {0: "00:00–05:59", 1: "06:00–11:59", 2: "12:00–17:59", 3: "18:00–23:59"}


@dataclass(frozen=True, eq=False)
class Level:
    """The primitive level, which is the column's own values, and the base class of the others.

    Rows are grouped by `codes`, which are cheap and sort well; only the few that remain get
    `labels`. Missing values are null in both.
    """

    name: str
    column: Column
    named: bool  # by the user or the table, so the name can be a heading, unlike "ranges"

    @property
    def heading(self) -> str:
        return self.name if self.named else self.column.name

    @property
    def declared(self) -> tuple[str, ...]:
        """The concepts that exist whether or not a row has them, in their order."""
        return ()

    @property
    def base_level(self) -> "Level":
        """The level to aggregate raw rows by: this one, or a lower one with cheaper codes."""
        return self

    def codes(self, values: pl.Series) -> pl.Series:
        return values

    def integer_codes(self, values: pl.Series) -> np.ndarray:
        """A small whole number for each value's concept, in no order, with 0 for missing."""
        return factorise(self.codes(values))

    def labels(self, codes: pl.Series) -> pl.Series:
        return as_text(codes)

    def concepts(self, values: pl.Series) -> pl.Series:
        return self.labels(self.codes(values))

    def in_order(self, values: pl.Series) -> list[Concept]:
        """The concepts that occur: the declared ones first, and missing last."""
        found = self.labels(self.codes(values).unique().sort(nulls_last=True))
        positions = {concept: position for position, concept in enumerate(self.declared)}
        return sorted(
            dict.fromkeys(found), key=lambda concept: positions.get(concept, len(positions))
        )

    def ranks(self, values: pl.Series) -> tuple[np.ndarray, list[Concept]]:
        """Each value's position among the concepts that occur, and those in their order."""
        order = self.in_order(values)
        known = [concept for concept in order if concept is not None]
        positions = self.concepts(values).cast(pl.Enum(known)).to_physical().cast(pl.Int64)
        return positions.fill_null(len(known)).to_numpy(), order

    def missed(self, values: pl.Series) -> list[str]:
        """The values that the user's hierarchy does not cover, which stay as they are."""
        return []


@dataclass(frozen=True, eq=False)
class Period(Level):
    unit: TimeUnit

    @property
    def heading(self) -> str:
        is_cycle = self.unit in ("hour", "weekday") and self.column.dtype != pl.Time
        return f"{self.column.name}:{self.unit}" if is_cycle else super().heading

    def codes(self, values: pl.Series) -> pl.Series:
        if self.unit in _SPANS:
            return values.dt.date().dt.truncate(_SPANS[self.unit])
        if self.unit in ("year", "decade"):
            return values.dt.year() // (10 if self.unit == "decade" else 1)
        if self.unit == "weekday":
            return values.dt.weekday()
        return values.dt.hour() // (6 if self.unit == "part of day" else 1)

    def labels(self, codes: pl.Series) -> pl.Series:
        if self.unit in _FORMATS:
            return codes.dt.strftime(_FORMATS[self.unit])
        if self.unit == "part of day":
            return codes.replace_strict(_PARTS_OF_DAY, return_dtype=pl.String)
        if self.unit == "weekday":
            return codes.replace_strict(dict(enumerate(_WEEKDAYS, 1)), return_dtype=pl.String)
        if self.unit == "hour":
            return as_text(codes).str.zfill(2) + "h"
        return as_text(codes) + ("0s" if self.unit == "decade" else "")


@dataclass(frozen=True, eq=False)
class Age(Level):
    """Whole years from each date to `as_of`."""

    as_of: date

    def codes(self, values: pl.Series) -> pl.Series:
        day = values.dt.month().cast(pl.Int32) * 100 + values.dt.day()
        birthday_to_come = day > self.as_of.month * 100 + self.as_of.day
        return self.as_of.year - values.dt.year() - birthday_to_come.cast(pl.Int32)


@dataclass(frozen=True, eq=False)
class Ranges(Level):
    """A number from each cut up to but not including the next. The outer ranges are unbounded."""

    of: Level  # whose codes are the numbers
    cuts: tuple[float, ...]
    name_ranges: RangeNamer
    whole: bool = False  # all numbers are integers, so a range can be named by its last one
    given: Mapping[tuple[float, float], str] | None = None  # the user's names, by their bounds

    @cached_property
    def declared(self) -> tuple[str, ...]:
        """A range that the user's file leaves out is named by its bounds, in brackets."""
        names = self.name_ranges(self.cuts, self.whole)
        if self.given is None:
            return names
        spans = pairwise([-math.inf, *self.cuts, math.inf])
        return tuple(self.given.get(s, f"({name})") for s, name in zip(spans, names, strict=True))

    def codes(self, values: pl.Series) -> pl.Series:
        numbers = self.integer_codes(values)
        codes = pl.Series(numbers - 1)
        return codes.scatter(np.flatnonzero(numbers == 0), None) if values.null_count() else codes

    def integer_codes(self, values: pl.Series) -> np.ndarray:
        codes = map_numbers(
            lambda x: (bin_codes(x, self.cuts) + 1) * ~np.isnan(x), self.of.codes(values)
        )
        return codes.astype(np.intp)

    def labels(self, codes: pl.Series) -> pl.Series:
        return pl.Series(self.declared, dtype=pl.String).gather(codes)

    def missed(self, values: pl.Series) -> list[str]:
        if self.given is None:
            return []
        return [c for c in self.in_order(values) if c is not None and c not in self.given.values()]


@dataclass(frozen=True, eq=False)
class SetGrouping(Level):
    """A level of a set-grouping hierarchy: sets of lower concepts, each under a parent."""

    of: Level
    parents: Mapping[str, str]
    others: str | None  # the parent of all that are not listed; with None, each stays itself

    @property
    def declared(self) -> tuple[str, ...]:
        names = [*self.parents.values(), *([] if self.others is None else [self.others])]
        return tuple(dict.fromkeys(names))

    @property
    def base_level(self) -> Level:
        return self.of.base_level

    def integer_codes(self, values: pl.Series) -> np.ndarray:
        if len(values) > SHORT:
            return super().integer_codes(values)
        lower = self.of.concepts(values).to_list()
        rest = {c: c if c is None or self.others is None else self.others for c in lower}
        return factorise_list(list(map({**rest, **self.parents}.get, lower)))

    def codes(self, values: pl.Series) -> pl.Series:
        lower = self.of.concepts(values)
        if self.others is None:
            return lower.replace(self.parents)
        parents = lower.replace_strict(self.parents, default=self.others, return_dtype=pl.String)
        return parents.zip_with(lower.is_not_null(), lower)

    def missed(self, values: pl.Series) -> list[str]:
        declared = set(self.declared)
        return [c for c in self.in_order(values) if c is not None and c not in declared]


def primitive_level(column: Column) -> Level:
    return Level(column.name, column, named=True)


def as_text(values: pl.Series) -> pl.Series:
    """Values as they are shown, and as a hierarchy file or a query names them."""
    if values.dtype.is_float():
        # Adding zero turns -0.0 into 0.0, with which it is grouped.
        return pl.Series(values.to_numpy() + 0.0, nan_to_null=True).cast(str).str.strip_suffix(".0")
    if values.dtype == pl.Datetime:
        return values.dt.strftime("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    if values.dtype == pl.Time:
        return values.dt.strftime("%H:%M:%S%.f")
    return values if values.dtype == pl.String else values.cast(pl.String)


def normalise_values(values: Iterable[object], column: Column) -> list[str]:
    """Values that a user wrote, as the column's own level shows them."""
    texts = [_value_text(value) for value in values]
    if column.kind != "boolean":
        return texts
    # The reader types Yes and No as a boolean, but the user still knows them by those words.
    words = {word: PLAIN_SPELLING[truth] for word, truth in TRUTH_WORDS.items()}
    return [words.get(text.lower(), text) for text in texts]


def _value_text(value: object) -> str:
    if isinstance(value, bool | float | date | time):
        return as_text(pl.Series([value])).item() or "NaN"
    return str(value)
