"""Names and values as DuckDB's SQL writes them."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path

from tablesurvey.tasks.table import Column

# The words that DuckDB reserves in some place, which must be quoted as names.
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


def sql_name(column: Column) -> str:
    """The column's name in DuckDB, in quotes unless it is a plain word."""
    name = column.sql_name
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in KEYWORDS:
        return name
    return quote(name)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def row_value(items: Sequence[str]) -> str:
    """Several names or values as one, to compare or to list."""
    return items[0] if len(items) == 1 else f"({', '.join(items)})"


def literal(value: object) -> str:
    """A value in DuckDB's SQL, which reads back as exactly that value."""
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, Path):
        return literal(str(value))
    if isinstance(value, str):
        # SQL text ends at a zero byte.
        return " || chr(0) || ".join("'" + p.replace("'", "''") + "'" for p in value.split("\0"))
    if isinstance(value, datetime):
        return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value.isoformat(' ')}'"
    if isinstance(value, date):
        return f"DATE '{value}'"
    if isinstance(value, time):
        return f"'{value}'"  # untyped, since DuckDB will not compare a TIME with a TIME_NS
    if isinstance(value, float) and not math.isfinite(value):
        return f"'{value}'::DOUBLE"
    text = repr(value).removesuffix(".0")
    is_long = sum(map(str.isdigit, text)) > MAX_DECIMAL_DIGITS
    return text + "e0" if isinstance(value, float) and is_long and "e" not in text else text
