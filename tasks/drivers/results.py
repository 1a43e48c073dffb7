"""What goes with the target. Every count is a sum of weights over all rows."""

from dataclasses import dataclass
from typing import Literal

from tablesurvey.tasks.rules import Condition
from tablesurvey.tasks.rules.conditions import conjunction_sql
from tablesurvey.tasks.table import Column, Point, Value
from tablesurvey.tasks.visibility import Public


@dataclass(frozen=True)
class Estimate:
    """A rate or a mean in some rows, with its 95% interval."""

    value: Public[float]
    low: Public[float]
    high: Public[float]
    n_rows: Public[float]  # those that have a target
    n_records: Public[int]  # the same rows, whatever their weights


@dataclass(frozen=True)
class Outcome:
    """What is averaged: a numeric target, or whether a row is in one class."""

    base: Public[Estimate]  # over the whole table
    group: Public[int | None] = None  # the class's place, as in `GroupDescription`
    value: Public[Value | None] = None  # of the class
    name: Public[str] = ""  # of the class
    median: Public[float | None] = None  # of a number, in the sample


@dataclass(frozen=True)
class Subgroup:
    """Rows in which an outcome is high or low. Subgroups may overlap."""

    conditions: Public[tuple[Condition, ...]]
    outcome: Public[int]  # a place in `Drivers.outcomes`
    direction: Public[Literal["high", "low"]]
    n_rows: Public[float]  # all that meet the conditions, with a target or not
    estimate: Public[Estimate]
    lift: Public[float | None]  # its value over the base; None unless the base is above zero
    outcome_share: Public[
        float | None
    ]  # of the class's rows or the number's sum, if that has parts
    explained: Public[float]  # the share of the outcome's variance that it accounts for alone
    median: Public[float | None] = None  # of a number, in the sample

    @property
    def sql(self) -> str:
        return conjunction_sql(self.conditions)


@dataclass(frozen=True)
class EffectCurve:
    """The outcomes along one variable, in bins laid out as those of a `GroupHistogram`."""

    edges: Public[tuple[Point, ...]]
    values: Public[tuple[Value, ...]]
    points: Public[tuple[tuple[Estimate | None, ...], ...]]  # [outcome][bin]; None with no rows


@dataclass(frozen=True)
class Driver:
    column: Public[Column]
    strength: Public[float]  # the correlation ratio, from 0 to 1; 0 where chance does as well
    copies: Public[tuple[str, ...]]  # the columns that it stands for
    curve: Public[EffectCurve | None]


@dataclass(frozen=True)
class Exclusions:
    """Columns that explain nothing of the target in their own right."""

    leaks: Public[tuple[str, ...]] = ()
    copies: Public[tuple[tuple[str, str], ...]] = ()  # each with the column that stands for it

    @property
    def names(self) -> frozenset[str]:
        return frozenset([*self.leaks, *(copy for copy, _ in self.copies)])


@dataclass(frozen=True)
class Drivers:
    target: Public[Column]
    # One for a number or for two classes; else one for each of the largest classes.
    outcomes: Public[tuple[Outcome, ...]]
    subgroups: Public[tuple[Subgroup, ...]]  # the weightiest first
    variables: Public[tuple[Driver, ...]]  # the strongest first
    leaks: Public[tuple[str, ...]]  # set aside
    n_searched: Public[int]  # sampled rows on which the subgroups were chosen
    n_confirming: Public[int]  # other sampled rows, on which they were tested
    skewed: Public[bool] = False  # far values pull a mean well away from the usual rows
    winsorised: Public[bool] = False  # means are of values held within the private limits

    @property
    def is_numeric(self) -> bool:
        return self.outcomes[0].group is None
