"""Conditions on one column, each as SQL and as a Polars expression that selects the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from tablesurvey.tasks.sql import literal, sql_name
from tablesurvey.tasks.table import Column, Point, Value
from tablesurvey.tasks.visibility import Public


@dataclass(frozen=True)
class Range:
    """From `low` to `high`, of which one may be None for no bound.

    If `negated`, it has both bounds and holds for the values outside them.
    """

    column: Public[Column]
    low: Public[Point | None]
    high: Public[Point | None]
    negated: Public[bool] = False
    or_missing: Public[bool] = False
    # A number's bound that is left out, since it belongs to another group's rule.
    without: Public[Point | None] = None

    @property
    def includes_low(self) -> bool:
        return self.without is None or self.without != self.low

    @property
    def includes_high(self) -> bool:
        """A span of time stops before its end, as "before March" does. Numbers include it."""
        return self.column.kind == "number" and (self.without is None or self.without != self.high)

    @property
    def sql(self) -> str:
        name = sql_name(self.column)
        if self.negated and not self.includes_high:
            test = f"({name} < {literal(self.low)} OR {name} >= {literal(self.high)})"
        elif (
            self.low is None or self.high is None or not (self.includes_low and self.includes_high)
        ):
            above, below = ">=" if self.includes_low else ">", "<=" if self.includes_high else "<"
            bounds = ((above, self.low), (below, self.high))
            test = " AND ".join(f"{name} {op} {literal(x)}" for op, x in bounds if x is not None)
        elif self.low == self.high:
            test = f"{name} {'<>' if self.negated else '='} {literal(self.low)}"
        else:
            between = "NOT BETWEEN" if self.negated else "BETWEEN"
            test = f"{name} {between} {literal(self.low)} AND {literal(self.high)}"
        return f"({test} OR {name} IS NULL)" if self.or_missing else test

    def expression(self) -> pl.Expr:
        values = pl.col(self.column.key)
        tests = []
        if self.low is not None:
            tests.append(values >= self.low if self.includes_low else values > self.low)
        if self.high is not None:
            tests.append(values <= self.high if self.includes_high else values < self.high)
        within = tests[0] & tests[1] if tests[1:] else tests[0]
        return (~within if self.negated else within).fill_null(self.or_missing)


@dataclass(frozen=True)
class OneOf:
    """One of the values or, if `negated`, any other value."""

    column: Public[Column]
    values: Public[tuple[Value, ...]]
    negated: Public[bool] = False
    or_missing: Public[bool] = False

    @property
    def sql(self) -> str:
        name, listed = sql_name(self.column), ", ".join(map(literal, self.values))
        if len(self.values) == 1:
            test = f"{name} {'<>' if self.negated else '='} {listed}"
        else:
            test = f"{name} {'NOT IN' if self.negated else 'IN'} ({listed})"
        return f"({test} OR {name} IS NULL)" if self.or_missing else test

    def expression(self) -> pl.Expr:
        listed = pl.col(self.column.key).is_in(list(self.values))
        return (~listed if self.negated else listed).fill_null(self.or_missing)


@dataclass(frozen=True)
class Missing:
    """The value is missing or, if `negated`, present."""

    column: Public[Column]
    negated: Public[bool] = False

    @property
    def sql(self) -> str:
        return f"{sql_name(self.column)} IS {'NOT NULL' if self.negated else 'NULL'}"

    def expression(self) -> pl.Expr:
        values = pl.col(self.column.key)
        return values.is_not_null() if self.negated else values.is_null()


Condition = Range | OneOf | Missing


def conjunction(conditions: Sequence[Condition]) -> pl.Expr:
    """Whether a row of `Table.scan()` meets them all. It is never null."""
    return pl.all_horizontal([c.expression() for c in conditions] or [pl.lit(True)])


def conjunction_sql(conditions: Sequence[Condition]) -> str:
    """The same test as a DuckDB WHERE clause, over the table under its user's names."""
    return " AND ".join(condition.sql for condition in conditions) or "TRUE"
