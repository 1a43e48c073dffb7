"""What describing groups of rows finds. Every count is a sum of weights over all rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl

from tablesurvey.tasks.rules.conditions import Condition, conjunction, conjunction_sql
from tablesurvey.tasks.stats.counts import share
from tablesurvey.tasks.stats.significance import g_test, odds_differ
from tablesurvey.tasks.table import Column, Point, Value
from tablesurvey.tasks.visibility import Public, Withheld

Measure = Literal["s1", "s2", "s3"]

# Below this s2, t and d cannot both reach 71%.
POOR_FIT = 0.5
# A finding multiplies or divides the odds of a guess by this much: from 28% to 37%, or to 21%.
MIN_ODDS_RATIO = 1.5
HANDFUL = 10  # rows
# About the most standard errors that the search finds between shuffled groups.
CHANCE_Z = 5


@dataclass(frozen=True)
class Rule:
    """Up to three conditions, a variable each, with the confusion matrix of their conjunction.

    With no condition, the rule holds for every row: nothing sets the group apart.
    """

    conditions: Public[tuple[Condition, ...]]
    n_covered: Public[float]  # in the group, and the rule holds
    n_intruding: Public[float]  # in the contrast, and the rule holds
    n_missed: Public[float]  # in the group, and the rule fails
    n_excluded: Public[float]  # in the contrast, and the rule fails

    @property
    def sql(self) -> str:
        """A DuckDB WHERE clause over the table under its user's names."""
        return conjunction_sql(self.conditions)

    def expression(self) -> pl.Expr:
        """The same test over `Table.scan()`. It is never null."""
        return conjunction(self.conditions)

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


@dataclass(frozen=True)
class Trait:
    """How one variable sets a group apart from its contrast."""

    column: Public[Column]
    kind: Public[Literal["high", "low", "middle", "value", "missing", "present"]]
    # From 0 to 1: the most by which a range or a few values are commoner in the group.
    separation: Public[float]
    # For high, low and middle: medians in the sample, or None where they may not be shown.
    median: Public[Point | None] = None
    contrast_median: Public[Point | None] = None
    # For the other kinds: the share of rows that have `value`, lack a value or have one. A value
    # may mark the group by being rarer in it.
    value: Public[Value | None] = None
    share: Public[float | None] = None
    contrast_share: Public[float | None] = None


@dataclass(frozen=True)
class GroupDescription:
    group: Public[int]  # a cluster's node index, or a class's place in `Classes.values`
    value: Public[Value | None]  # of a class
    name: Public[str]  # no other group of the same description has it
    parts: Public[
        tuple[int, ...]
    ]  # its leaves, or its class: the columns of `GroupHistogram.counts`
    n_rows: Public[float]  # weighted
    n_records: Public[int]  # rows of the table, whatever their weights
    share: Public[float]  # of the table
    traits: Public[tuple[Trait, ...]]  # the strongest first
    rule: Public[Rule]  # the best against the rest of the table
    single_rules: Public[tuple[Rule, ...]] = ()  # the best with one variable each
    characterising: Public[Rule | None] = None  # covers nearly all of the group, if `rule` does not
    differentiating: Public[Rule | None] = None  # is nearly always right, if `rule` is not
    parent: Public[int | None] = None  # the node it splits from, unless that is the whole table
    siblings: Public[tuple[int, ...]] = ()  # the nodes of its level that share that parent
    parent_rule: Public[Rule | None] = None  # the best against the parent's other rows

    @property
    def has_weak_rule(self) -> bool:
        """Whether `rule` hardly beats a guess or rests on a handful of rows, so is no finding."""
        rule = self.rule
        n_others = rule.n_intruding + rule.n_excluded
        scale = max(share(self.n_records, self.n_rows), 1)  # light weights still stand for rows
        intruding = share(rule.n_intruding, n_others)
        return (
            scale * min(rule.n_covered, rule.n_missed + rule.n_excluded) < HANDFUL
            or rule.d < rule.base_share
            or not odds_differ(rule.d, rule.base_share, MIN_ODDS_RATIO)
            or g_test(rule.t, scale * self.n_rows, intruding, scale * n_others) < CHANCE_Z
        )


@dataclass(frozen=True)
class GroupHistogram:
    """A variable's histogram for each leaf or class. Bars are ranges or single values.

    With `edges` there is one bar more than edges, and the outer two are unbounded. Otherwise there
    is a bar for each of `values` and one for all others. A last bar counts missing values.
    """

    column: Public[Column]
    edges: Public[tuple[Point, ...]]
    values: Public[tuple[Value, ...]]
    counts: Public[np.ndarray]  # [bar, part]; a last part holds the rows that are in no group


@dataclass(frozen=True)
class Relevance:
    """A variable's `RelevanceScores`."""

    variable: Public[str]
    information_gain: Public[float]
    gain_ratio: Public[float]
    gini: Public[float]
    chi_square: Public[float]
    uncertainty: Public[float]
    beyond_chance: Public[float]


@dataclass(frozen=True)
class Line:
    """A rule of a decision list. It takes the rows that meet it and no earlier line."""

    conditions: Public[tuple[Condition, ...]]
    group: Public[int]  # a place among the recommended clusters
    n_covered: Annotated[float, Withheld(0)]  # rows that it takes, and that are in that cluster


@dataclass(frozen=True)
class DecisionList:
    """Rules tried in order. The last has no condition, so every row gets exactly one cluster."""

    lines: Public[tuple[Line, ...]]
    agreement: Public[float]  # the share of all rows that it gives their own cluster

    @property
    def conditions(self) -> list[Condition]:
        return [condition for line in self.lines for condition in line.conditions]

    def sql(self, ids: Sequence[int]) -> str:
        """A DuckDB expression for the id of a row's cluster, given each place's id."""
        *lines, last = self.lines
        tests = (" AND ".join(c.sql for c in line.conditions) for line in lines)
        whens = [f"WHEN {t} THEN {ids[line.group]}" for t, line in zip(tests, lines, strict=True)]
        if not whens:
            return f"CASE WHEN TRUE THEN {ids[last.group]} END"
        return "\n  ".join(["CASE", *whens, f"ELSE {ids[last.group]}"]) + "\nEND"


@dataclass(frozen=True)
class GroupMeans:
    """For each recommended cluster, a number's mean, or the share of rows with a value or none."""

    column: Public[Column]
    kind: Public[Literal["mean", "median", "value", "missing"]]  # private surveys have medians
    value: Public[Value | None]
    by_group: Public[tuple[float | None, ...]]  # None with no value, or none that may be shown
    departures: Public[tuple[float, ...]]  # from `overall`, in standard deviations
    n_rows: Annotated[tuple[float, ...], Withheld(())]  # those averaged, or those counted
    overall: Annotated[float | None, Withheld()]
    # Of an amount: each cluster's share of the column's sum.
    total_shares: Annotated[tuple[float, ...], Withheld(())] = ()


@dataclass(frozen=True)
class Interior:
    """A recommended cluster as the next finer level divides it."""

    node: Public[int]
    parts: Public[tuple[int, ...]]  # nodes
    variables: Public[tuple[str, ...]]  # the few that tell those apart best


@dataclass(frozen=True)
class Restatement:
    """Clusters that one column tells apart by itself, and what lies inside them."""

    column: Public[Column]
    agreement: Public[float]  # the share of all rows whose cluster it gives
    by_presence: Public[bool]  # all that counts is whether it has a value
    # A private survey has no finer level.
    interiors: Annotated[tuple[Interior, ...], Withheld(())]
    variables: Annotated[tuple[str, ...], Withheld(())]  # that matter most inside, over all of them


@dataclass(frozen=True)
class Description:
    groups: Public[tuple[GroupDescription, ...]]
    # To the recommended clusters or the classes, best first.
    relevance: Public[tuple[Relevance, ...]]
    distributions: Public[tuple[GroupHistogram, ...]]  # in the order of `relevance`
    measure: Public[Measure]
    target: Public[Column | None] = None  # whose classes these are
    # Of clusters only.
    means: Public[tuple[GroupMeans, ...]] = ()  # in the order of `relevance`
    decision_list: Public[DecisionList | None] = None
    restatement: Public[Restatement | None] = None

    def of(self, group: int) -> GroupDescription:
        return next(found for found in self.groups if found.group == group)


@dataclass(frozen=True)
class CrossTable:
    """The recommended clusters against the classes."""

    nodes: Public[tuple[int, ...]]
    class_names: Public[tuple[str, ...]]
    counts: Public[np.ndarray]  # [cluster, class]
    uncertainty: Public[float]  # the share of the classes' entropy that the clusters remove
