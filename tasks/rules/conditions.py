"""Conditions on one column, each as SQL and as a Polars expression that selects the same rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time

import polars as pl

from tablesurvey.tasks.table import Column, Point, Value
from tablesurvey.tasks.visibility import Public

# The words that DuckDB reserves in some place, which a rule must quote as names.
_WORDS = """
all analyse analyze and anti any array as asc asof asymmetric at authorization between bigint
binary bit boolean both by case cast char character check coalesce collate collation column
columns concurrently constraint create cross current_catalog current_date current_role
current_schema current_time current_timestamp current_user dec decimal default deferrable desc
describe distinct do else end except exists extract false fetch float for foreign freeze from full
generated glob group grouping grouping_id having ilike in initially inner inout int integer
intersect interval into is isnull join lambda lateral leading left like limit localtime
localtimestamp map national natural nchar none not notnull null nullif numeric offset on only or
order out outer overlaps overlay pivot pivot_longer pivot_wider placing position positional
precision primary qualify real references returning right row select semi session_user setof show
similar smallint some struct substring summarize symmetric table tablesample then time timestamp
to trailing treat trim true try_cast tuple union unique unpack unpivot user using values varchar
variadic verbose when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest
xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable
"""
KEYWORDS = frozenset(_WORDS.split())

# DuckDB reads 0.1 as a decimal, which becomes the nearest float only up to this many digits.
MAX_DECIMAL_DIGITS = 15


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

    @property
    def includes_high(self) -> bool:
        """A span of time stops before its end, as "before March" does. Numbers include it."""
        return self.column.kind == "number"

    @property
    def sql(self) -> str:
        name = sql_name(self.column)
        if self.negated and not self.includes_high:
            test = f"({name} < {literal(self.low)} OR {name} >= {literal(self.high)})"
        elif self.low is None or self.high is None or not self.includes_high:
            bounds = ((">=", self.low), ("<=" if self.includes_high else "<", self.high))
            test = " AND ".join(f"{name} {op} {literal(x)}" for op, x in bounds if x is not None)
        elif self.low == self.high:
            test = f"{name} {'<>' if self.negated else '='} {literal(self.low)}"
        else:
            between = "NOT BETWEEN" if self.negated else "BETWEEN"
            test = f"{name} {between} {literal(self.low)} AND {literal(self.high)}"
        return f"({test} OR {name} IS NULL)" if self.or_missing else test

    def expression(self) -> pl.Expr:
        values = pl.col(self.column.key)
        tests = [] if self.low is None else [values >= self.low]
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


def sql_name(column: Column) -> str:
    """The column's name in DuckDB, in quotes unless it is a plain word."""
    name = column.sql_name
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in KEYWORDS:
        return name
    return '"' + name.replace('"', '""') + '"'


def literal(value: Value | None) -> str:
    """A value in DuckDB's SQL, which reads back as exactly that value."""
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        # SQL text ends at a zero byte.
        return " || chr(0) || ".join("'" + p.replace("'", "''") + "'" for p in value.split("\0"))
    if isinstance(value, datetime):
        return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value.isoformat(' ')}'"
    if isinstance(value, date):
        return f"DATE '{value}'"
    if isinstance(value, time):
        return f"'{value}'"  # untyped, since DuckDB will not compare a TIME with a TIME_NS
    text = repr(value).removesuffix(".0")
    is_long = sum(map(str.isdigit, text)) > MAX_DECIMAL_DIGITS
    return text + "e0" if isinstance(value, float) and is_long and "e" not in text else text
