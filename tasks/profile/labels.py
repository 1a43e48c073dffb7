"""Top values, lengths and patterns of categories, booleans, text, identifiers and nested values."""

import json
import re
from dataclasses import replace

import polars as pl

from tablesurvey.tasks.profile.results import (
    N_TOP,
    ColumnProfile,
    Lengths,
    Pattern,
    Value,
    ValueCount,
)
from tablesurvey.tasks.profile.tally import (
    count_values,
    counted_rows,
    tally_column,
    tidy,
)
from tablesurvey.tasks.table import Column, Table

# A hash table of the values themselves is quickest, until it might outgrow memory or cache.
MAX_GROUPED = 100_000
# Sampled values from which patterns are drawn, and by whose repeats the distinct are foreseen.
N_PROBED = 2_000
N_PATTERNS = 3
MIN_PATTERN_SHARE = 0.05
MAX_PATTERN_LENGTH = 40
# Longer values are cut short in `top`, since results are stored and shown.
MAX_VALUE_LENGTH = 200
SHAPES = {"a": r"[\p{Ll}\p{Lo}\p{M}]+", "A": r"\p{Lu}", "9": "[0-9]"}


def profile_labels(table: Table, column: Column, sampled: pl.Series) -> ColumnProfile:
    """`sampled` holds the column's cells in the sample."""
    probe = sampled.drop_nulls().head(N_PROBED)
    varied = table.n_rows > MAX_GROUPED and probe.n_unique() > 0.97 * len(probe)
    profile, values = (_by_hash if varied or column.kind == "nested" else _by_value)(table, column)
    if not profile.n_distinct:
        return profile
    if column.dtype == pl.String:
        return _with_form(profile, values, pl.col("value").str.len_chars(), _shapes(probe))
    if column.dtype == pl.List:
        return _with_form(profile, values, pl.col("value").list.len(), [])
    return profile


def _by_value(table: Table, column: Column) -> tuple[ColumnProfile, pl.LazyFrame]:
    """The counts, and each present `value` with its rows `n`."""
    counts = count_values(table, column).collect().sort("n", "value", descending=[True, False])
    present = counts.drop_nulls()
    n_missing = counts["n"].filter(counts["value"].is_null()).sum()
    top = tuple(ValueCount(_shown(value), tidy(n)) for value, n in present.head(N_TOP).rows())
    n_present = tidy(float(present["n"].sum()))
    counted = (column.name, column.kind, n_present, tidy(float(n_missing)), len(present))
    return ColumnProfile(*counted, top=top), present.lazy()


def _by_hash(table: Table, column: Column) -> tuple[ColumnProfile, pl.LazyFrame]:
    """As `_by_value`, in eight bytes a row; a value may come more than once."""
    cells = pl.col(column.key)
    tally, n_missing = tally_column(table, column, cells.hash())
    top = {int(tally.values[i]): tidy(tally.counts[i]) for i in tally.commonest(N_TOP)}
    found = (
        table.scan()
        .select(hashed=cells.hash(), value=cells)
        .filter(pl.col("hashed").is_in(pl.lit(pl.Series(list(top), dtype=pl.UInt64)).implode()))
        .unique("hashed")
        .collect()
    )
    shown = [ValueCount(_shown(value), top[hashed]) for hashed, value in found.rows()]
    shown.sort(key=lambda item: (-item.n_rows, str(item.value)))
    weight = table.weight.as_float() if table.weight else pl.lit(1, dtype=pl.Int64)
    values = counted_rows(table).select(value=cells, n=weight).drop_nulls()
    counted = (column.name, column.kind, tally.n_rows, n_missing, len(tally))
    return ColumnProfile(*counted, top=tuple(shown)), values


def _shown(value: Value | list[object] | dict[str, object] | bytes) -> Value:
    if isinstance(value, list | dict | bytes):
        value = json.dumps(value, default=str, ensure_ascii=False)
    if isinstance(value, str) and len(value) > MAX_VALUE_LENGTH:
        return value[: MAX_VALUE_LENGTH - 1] + "…"
    return value


def _shapes(probe: pl.Series) -> list[str]:
    """The commonest shapes among sampled strings."""
    shape = pl.col("value").filter(pl.col("value").str.len_chars().is_between(1, MAX_VALUE_LENGTH))
    for symbol, characters in SHAPES.items():
        shape = shape.str.replace_all(characters, symbol)
    counts = probe.to_frame("value").select(shape).to_series().value_counts().rows()
    counts.sort(key=lambda item: (-item[1], item[0]))
    return [
        shape
        for shape, n in counts[:N_PATTERNS]
        if n >= MIN_PATTERN_SHARE * len(probe) and len(shape) <= MAX_PATTERN_LENGTH
    ]


def _with_form(
    profile: ColumnProfile, values: pl.LazyFrame, length: pl.Expr, shapes: list[str]
) -> ColumnProfile:
    n = pl.col("n").cast(pl.Float64)
    matches = [pl.col("value").str.contains(_regex(shape)) for shape in shapes]
    totals = values.select(
        length.min().alias("shortest"),
        (length * n).sum().alias("total"),
        length.max().alias("longest"),
        *((match * n).sum().alias(str(i)) for i, match in enumerate(matches)),
    )
    shortest, total, longest, *n_matched = totals.collect().row(0)
    patterns = [Pattern(shape, tidy(n)) for shape, n in zip(shapes, n_matched, strict=True)]
    return replace(
        profile,
        lengths=Lengths(shortest, total / profile.n_present, longest),
        patterns=tuple(sorted(patterns, key=lambda pattern: -pattern.n_rows)),
    )


def _regex(shape: str) -> str:
    return "^" + "".join(SHAPES.get(symbol, re.escape(symbol)) for symbol in shape) + "$"
