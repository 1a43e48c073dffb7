"""The rows that an alert concerns: how many, a few of them, and SQL that selects them all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.formulas import residual_sql, residuals
from tablesurvey.tasks.profile.alerts.results import Alert, Case, ExampleRow, Formula
from tablesurvey.tasks.profile.results import Profile
from tablesurvey.tasks.sample import take_rows
from tablesurvey.tasks.sql import literal, row_value, sql_name
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.stats.hashing import find_duplicates
from tablesurvey.tasks.table import Column, Table

N_EXAMPLES = 3
# A WHERE clause sees one row at a time, so rows that are at fault only beside other rows are
# listed by their values. A list of this many is about half a megabyte.
MAX_LISTED = 20_000
# These count rows as stored: a weight above one is no copy.
REPEATS = ("duplicate_rows", "duplicate_records", "repeated_keys")


@dataclass(frozen=True)
class Selection:
    sql: str | None  # None where the rows are too many to list, or no cells tell them apart
    rows: pl.Expr | np.ndarray  # true for each of them
    examples: tuple[int, ...] = ()  # where the first rows would not show the fault


def add_rows(table: Table, profile: Profile, alerts: Sequence[Alert]) -> tuple[Alert, ...]:
    """Give each alert that is about rows their count, their SQL and examples."""
    weights = table.weights()
    counted: list[tuple[Alert, Sequence[int]]] = []
    for alert in alerts:
        found = [s for case in alert.cases if (s := _select(table, profile, case))]
        if not found:
            counted.append((alert, ()))
            continue
        worst = _mask(table, found[:1])
        rows = _mask(table, found) if found[1:] else worst
        n_rows = rows.sum()
        if weights is not None and alert.kind not in REPEATS:
            n_rows, worst = weights[rows].sum(), worst & (weights > 0)
        examples = found[0].examples or np.flatnonzero(worst)[:N_EXAMPLES].tolist()
        counted.append((replace(alert, n_rows=as_count(n_rows), sql=_any_sql(found)), examples))
    positions = np.array([row for _, examples in counted for row in examples], dtype=np.intp)
    cells = iter(take_rows(table, table.columns, positions).rows())
    return tuple(
        replace(alert, examples=tuple(map(ExampleRow, examples, islice(cells, len(examples)))))
        for alert, examples in counted
    )


def repeated_rows(table: Table, columns: Sequence[Column], later_only: bool) -> np.ndarray:
    """Whether each row equals another in these columns, or an earlier one."""
    hashes = table.hash_rows(columns)
    later = find_duplicates(hashes)
    return later if later_only else _among(hashes, later)


def _select(table: Table, profile: Profile, case: Case) -> Selection | None:
    """None for a case that is about whole columns."""
    columns = [table.column(name) for name in case.variables]
    if case.kind in REPEATS:
        return _repeats(table, profile, case, columns)
    if case.is_broken:
        if case.formula:
            return _off_formula(table, columns, case.formula)
        return _off_majority(table, *columns)
    name, cells = sql_name(columns[0]), pl.col(columns[0].key)
    match case.kind:
        case "missing" | "missing_together":
            return _all_of([_missing(column) for column in columns])
        case "words_in_numbers" | "words_in_dates" | "spellings":
            # Words that the reader set aside are now like any other missing cell.
            return _one_of(columns[0], case.cells) if case.cells else _missing(columns[0])
        case "infinite":
            return Selection(f"isinf({name})", cells.is_infinite())
        case "zeros":
            return _one_of(columns[0], [0])
        case "suspected_code" | "cap" | "heap" | "imbalance" if columns[0].kind != "nested":
            return _one_of(columns[0], [case.values[0].value])
        case "outliers" | "out_of_range":
            (limit,), farthest = case.bounds, case.values[0].value
            is_above = float(str(farthest)) > float(str(limit))
            beyond = Selection(
                f"{name} {'>' if is_above else '<'} {literal(limit)}",
                cells > limit if is_above else cells < limit,
            )
            finite = Selection(f"isfinite({name})", cells.is_finite())
            return (
                _all_of([beyond, finite]) if profile.column(columns[0].name).n_infinite else beyond
            )
        case "missing_when" | "present_when":
            return _all_of(
                [_missing(columns[0], case.kind == "missing_when"), _cause(columns[1], case)]
            )
    return None


def _missing(column: Column, is_missing: bool = True) -> Selection:
    sql = f"{sql_name(column)} IS {'NULL' if is_missing else 'NOT NULL'}"
    return Selection(sql, pl.col(column.key).is_null() == is_missing)


def _one_of(column: Column, values: Sequence[object]) -> Selection:
    listed = pl.Series(values, strict=False).cast(column.dtype, strict=False)
    return Selection(
        _in_list([column], [(v,) for v in values]), pl.col(column.key).is_in(listed.implode())
    )


def _cause(column: Column, case: Case) -> Selection:
    if case.values:
        return _one_of(column, [item.value for item in case.values])
    low, high = case.bounds
    sql = f"{sql_name(column)} BETWEEN {literal(low)} AND {literal(high)}"
    return Selection(sql, pl.col(column.key).is_between(pl.lit(low), pl.lit(high)))


def _repeats(table: Table, profile: Profile, case: Case, columns: list[Column]) -> Selection:
    """Only an ID tells a copy from the row that it repeats. Without one, both are selected."""
    has_id = case.kind == "duplicate_records"
    compared = (
        columns if case.kind == "repeated_keys" else [c for c in table.columns if c not in columns]
    )
    hashes = table.hash_rows(compared)
    later = find_duplicates(hashes)
    if case.kind == "repeated_keys" and len(columns) == 1:
        later &= _mask(table, [_missing(columns[0], False)])
    rows = later if has_id else _among(hashes, later)
    pairs = (np.flatnonzero(hashes == each)[:2] for each in dict.fromkeys(hashes[later][:2]))
    telling = sorted(columns or compared, key=lambda c: -profile.column(c.name).n_distinct)
    sql = _list_rows(table, telling, rows)
    if sql is None and case.kind != "repeated_keys":
        counter = "row_number()" if has_id else "count(*)"
        sql = f"TRUE QUALIFY {counter} OVER (PARTITION BY {', '.join(map(sql_name, compared))}) > 1"
    return Selection(sql, rows, tuple(int(row) for pair in pairs for row in pair))


def _off_majority(table: Table, key: Column, other: Column) -> Selection:
    """The rows in which the key has another partner than its commonest."""
    keys = [key.key, other.key]
    pairs = table.joint_counts(*keys).drop_nulls().sort("n", *keys, descending=True).collect()
    rare = pairs.filter(~pl.col(key.key).is_first_distinct()).select(keys)
    sql = _in_list([key, other], rare.rows()) if rare.height <= MAX_LISTED else None
    return Selection(sql, pl.struct(keys).is_in(rare.to_struct().implode()))


def _off_formula(table: Table, columns: list[Column], formula: Formula) -> Selection:
    """One tolerance makes the plainest SQL, if it parts the rows as each row's own does."""
    rows = np.zeros(table.n_rows, dtype=bool)
    most_held, least_off, any_infinite = 0.0, math.inf, False
    for place, block in table.blocks(columns):
        values = np.array([column.floats(block) for column in columns])
        present = np.isfinite(values).all(axis=0)
        off, allowed = residuals(formula, values, np.array(formula.rounding))
        rows[place] = present & ~(off <= allowed)
        most_held = off[present & ~rows[place]].max(initial=most_held)
        least_off = np.fmin.reduce(off[rows[place]], initial=least_off)
        any_infinite |= bool(np.isinf(values).any())
    tolerance = _round_number_between(float(most_held), float(least_off))
    if tolerance is None or any_infinite:
        return Selection(_list_rows(table, columns, rows), rows)
    return Selection(f"{residual_sql(formula, columns)} > {tolerance:g}", rows)


def _round_number_between(low: float, high: float) -> float | None:
    """Well clear of both, since DuckDB may round a sum otherwise than NumPy."""
    high = min(high, max(100 * low, 0.02))
    for digits in range(5):
        if low * 1.00001 < (middle := float(f"{(low + high) / 2:.{digits}e}")) < high / 1.00001:
            return middle
    return None


def _list_rows(table: Table, columns: Sequence[Column], rows: np.ndarray) -> str | None:
    """SQL that lists the rows' values in as few of the first columns as no other row shares."""
    if rows.all():
        return "TRUE"
    columns = [column for column in columns if column.kind != "nested"]
    # Each try is a scan, so their number grows with the logarithm of the table's width.
    for n in sorted({min(math.ceil(1.5**i), len(columns)) for i in range(30)} - {0}):
        hashes = table.hash_rows(columns[:n])
        listed = np.flatnonzero(rows)[~find_duplicates(hashes[rows])]
        if len(listed) > MAX_LISTED:
            return None
        if _among(hashes, listed).sum() == rows.sum():
            return _in_list(columns[:n], take_rows(table, columns[:n], listed).rows())
    return None


def _in_list(columns: Sequence[Column], rows: Sequence[tuple[object, ...]]) -> str:
    """IN never matches a null, so there is a list for each pattern of missing cells."""
    lists: dict[tuple[bool, ...], list[str]] = {}
    for row in rows:
        known = [literal(cell) for cell in row if cell is not None]
        lists.setdefault(tuple(cell is None for cell in row), []).append(row_value(known))
    clauses = []
    for pattern, items in lists.items():
        names = list(zip(map(sql_name, columns), pattern, strict=True))
        tests = [f"{name} IS NULL" for name, is_missing in names if is_missing]
        if present := [name for name, is_missing in names if not is_missing]:
            test = f"IN ({', '.join(items)})" if items[1:] else f"= {items[0]}"
            tests.append(f"{row_value(present)} {test}")
        clauses.append(" AND ".join(tests))
    return _either(clauses)


def _either(clauses: Sequence[str]) -> str:
    """In brackets, so that a user may add a condition with AND."""
    return clauses[0] if len(clauses) == 1 else f"({' OR '.join(clauses)})"


def _all_of(parts: Sequence[Selection]) -> Selection:
    sql = " AND ".join(str(part.sql) for part in parts)
    return Selection(sql, pl.all_horizontal(part.rows for part in parts))


def _any_sql(parts: Sequence[Selection]) -> str | None:
    clauses = [part.sql for part in parts if part.sql]
    return _either(clauses) if len(clauses) == len(parts) else None


def _mask(table: Table, parts: Sequence[Selection]) -> np.ndarray:
    """Whether each row is in any of them."""
    masks = [part.rows for part in parts if isinstance(part.rows, np.ndarray)]
    if tests := [part.rows for part in parts if isinstance(part.rows, pl.Expr)]:
        found = table.scan().select(pl.any_horizontal(tests).fill_null(False))
        masks.append(found.collect().to_series().to_numpy())
    return np.logical_or.reduce(masks)


def _among(hashes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return pl.Series(hashes).is_in(pl.Series(hashes[rows]).implode()).to_numpy()
