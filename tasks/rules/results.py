"""What describing groups of rows finds. Every count is a sum of weights over all rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from tablesurvey.tasks.rules.bins import Value
from tablesurvey.tasks.rules.conditions import Condition
from tablesurvey.tasks.rules.relevance import Relevance
from tablesurvey.tasks.rules.rounding import Point
from tablesurvey.tasks.table import Column

Measure = Literal["s1", "s2", "s3"]

# Below this s2, t and d cannot both reach 71%.
POOR_FIT = 0.5


@dataclass(frozen=True)
class Rule:
    """Up to three conditions, a variable each, with the confusion matrix of their conjunction.

    With no condition, the rule holds for every row: nothing sets the group apart.
    """

    conditions: tuple[Condition, ...]
    n_covered: float  # in the group, and the rule holds
    n_intruding: float  # in the contrast, and the rule holds
    n_missed: float  # in the group, and the rule fails
    n_excluded: float  # in the contrast, and the rule fails

    @property
    def sql(self) -> str:
        """A DuckDB WHERE clause over the table under its user's names."""
        return " AND ".join(condition.sql for condition in self.conditions) or "TRUE"

    def expression(self) -> pl.Expr:
        """The same test over `Table.scan()`. It is never null."""
        return pl.all_horizontal([c.expression() for c in self.conditions] or [pl.lit(True)])

    @property
    def t(self) -> float:
        """The share of the group that the rule covers."""
        return share(self.n_covered, self.n_covered + self.n_missed)

    @property
    def d(self) -> float:
        """The share of the rows that meet the rule which are in the group."""
        return share(self.n_covered, self.n_covered + self.n_intruding)

    @property
    def base_share(self) -> float:
        """The group's share of the rows compared, which is the `d` of a guess."""
        n_group = self.n_covered + self.n_missed
        return share(n_group, n_group + self.n_intruding + self.n_excluded)

    @property
    def s1(self) -> float:
        n_right = self.n_covered + self.n_excluded
        return share(n_right, n_right + self.n_intruding + self.n_missed)

    @property
    def s2(self) -> float:
        return self.t * self.d

    @property
    def s3(self) -> float:
        return share(self.n_covered, self.n_covered + self.n_intruding + self.n_missed)

    @property
    def fits_poorly(self) -> bool:
        """Whether the rule errs often, or does little better than taking every row."""
        return self.s2 < POOR_FIT or self.s2 - self.base_share < (1 - self.base_share) / 4


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


@dataclass(frozen=True)
class Trait:
    """How one variable sets a group apart from its contrast."""

    column: Column
    kind: Literal["high", "low", "middle", "value", "missing", "present"]
    # From 0 to 1: the most by which a range or a few values are commoner in the group.
    separation: float
    # For high, low and middle: medians in the sample, or None where they may not be shown.
    median: Point | None = None
    contrast_median: Point | None = None
    # For the other kinds: the share of rows that have `value`, lack a value or have one. A value
    # may mark the group by being rarer in it.
    value: Value | None = None
    share: float | None = None
    contrast_share: float | None = None


@dataclass(frozen=True)
class GroupDescription:
    group: int  # a cluster's node index, or a class's place in `Classes.values`
    value: Value | None  # of a class
    name: str  # no other group of the same description has it
    parts: tuple[int, ...]  # its leaves, or its class: the columns of `Distribution.counts`
    n_rows: float  # weighted
    n_records: int  # rows of the table, whatever their weights
    share: float  # of the table
    traits: tuple[Trait, ...]  # the strongest first
    rule: Rule  # the best against the rest of the table
    single_rules: tuple[Rule, ...] = ()  # the best with one variable each
    characterising: Rule | None = None  # covers nearly all of the group, if `rule` does not
    differentiating: Rule | None = None  # is nearly always right, if `rule` is not
    parent: int | None = None  # the node it splits from, unless that is the whole table
    siblings: tuple[int, ...] = ()  # the nodes of its level that share that parent
    parent_rule: Rule | None = None  # the best against the parent's other rows


@dataclass(frozen=True)
class Distribution:
    """A variable's histogram for each leaf or class. Bars are ranges or single values.

    With `edges` there is one bar more than edges, and the outer two are unbounded. Otherwise there
    is a bar for each of `values` and one for all others. A last bar counts missing values.
    """

    column: Column
    edges: tuple[Point, ...]
    values: tuple[Value, ...]
    counts: np.ndarray  # [bar, part]; a last part holds the rows that are in no group


@dataclass(frozen=True)
class Description:
    groups: tuple[GroupDescription, ...]
    relevance: tuple[Relevance, ...]  # to the recommended clusters or the classes, best first
    distributions: tuple[Distribution, ...]  # in the order of `relevance`
    measure: Measure
    target: Column | None = None  # whose classes these are

    def of(self, group: int) -> GroupDescription:
        return next(found for found in self.groups if found.group == group)


@dataclass(frozen=True)
class CrossTable:
    """The recommended clusters against the classes."""

    nodes: tuple[int, ...]
    class_names: tuple[str, ...]
    counts: np.ndarray  # [cluster, class]
    uncertainty: float  # the share of the classes' entropy that the clusters remove
