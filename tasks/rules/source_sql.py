"""DuckDB's SQL for a plain file as the reader typed it, so that rules run on the file itself."""

import csv
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import islice
from pathlib import Path

import polars as pl

from tablesurvey.tasks.ingest import Reading
from tablesurvey.tasks.ingest.inference.missing_markers import as_numbers
from tablesurvey.tasks.sample_sizes import PROBE_ROWS
from tablesurvey.tasks.sql import literal, sql_name
from tablesurvey.tasks.table import Column

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".data")
# The reader's decisions that the SQL repeats, or that change no value. After any other, such as
# dropping a unit or a row of totals, there is no SQL rather than one that may differ.
REPEATED = frozenset(
    {"separator", "no_header", "title_rows", "blank_rows", "other_files"}
    | {"trimmed", "decimal", "date_order", "number_dates", "missing_word", "missing_code"}
    | {"kept_word", "boolean", "code", "identifier", "text", "mixed", "merged", "maybe_dates"}
)
NUMBERED_DAYS = {"day": "%d/%m/%Y", "month": "%m/%d/%Y", "year": "%Y/%m/%d"}
OTHER_DAYS = ("%Y%m%d", "%Y-%m", "%b-%Y", "%b %Y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%B %d, %Y")
CLOCKS = ("", " %H:%M", " %H:%M:%S")
FLAG_WORDS = ("true", "yes", "t", "y")  # that DuckDB's cast knows

Decisions = Mapping[str, Sequence[str]]  # for one column, the details of each kind of note


class _Differs(Exception):
    """DuckDB cannot be told to read the file as the reader did."""


def source_sql(reading: Reading, file: Path | None, where: str | None) -> str | None:
    """A SELECT for the typed rows that the filter keeps, or None if DuckDB cannot read them so."""
    if file is None or {*"*?["} & {*str(file)} or {n.kind for n in reading.notes} - REPEATED:
        return None
    decisions: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for note in reading.notes:
        for name in note.columns:
            decisions[name][note.kind].append(note.detail)
    try:
        source, cells = _source(reading, file)
        typed = {
            sql_name(column): _typed(column, decisions[column.name], cells.get(column))
            for column in reading.table.columns
        }
    except (_Differs, OSError, UnicodeError, csv.Error, pl.exceptions.PolarsError):
        return None
    casts = ",\n".join(f"    {sql} AS {name}" for name, sql in typed.items() if sql != name)
    query = f"SELECT * REPLACE (\n{casts}\n  ) FROM {source}" if casts else f"FROM {source}"
    return f"FROM ({query})\n  WHERE {where.strip()}" if where and where.strip() else query


def _source(reading: Reading, file: Path) -> tuple[str, dict[Column, Sequence[str]]]:
    """The table function and, for each column that is parsed from text, any first cells."""
    if file.suffix.lower() == ".parquet":
        stored = pl.read_parquet_schema(file)
        if list(stored) != [column.name for column in reading.table.columns]:
            raise _Differs
        parsed = (c for c in reading.table.columns if stored[c.name] == pl.String != c.dtype)
        reads = "hive_partitioning = false, can_have_nan = true"
        return f"read_parquet({literal(str(file))}, {reads})", dict.fromkeys(parsed, ())
    details: dict[str, str] = {note.kind: note.detail for note in reading.notes}
    separator, columns = details.get("separator", ","), reading.table.columns
    if file.suffix.lower() not in TEXT_SUFFIXES or separator == " " or len(separator) != 1:
        raise _Differs
    with file.open(encoding="utf-8-sig", newline="") as text:
        lines = islice(csv.reader(text, delimiter=separator), PROBE_ROWS)
        rows = [[cell.strip() for cell in line] for line in lines]
    options = [literal(str(file)), f"delim = {literal(separator)}", """quote = '"', escape = '"'"""]
    if "no_header" in details and "title_rows" not in details:
        names = ", ".join(literal(column.sql_name) for column in columns)
        options.append(f"header = false, names = [{names}]")
    elif (header := [column.name for column in columns]) in rows:
        n_above = rows.index(header)
        options.append(f"header = true, skip = {n_above}")
        rows = rows[n_above + 1 :]
    else:
        raise _Differs
    source = f"read_csv({', '.join(options)}, all_varchar = true)"
    if "blank_rows" in details:
        source = f"(FROM {source} WHERE length(concat(*COLUMNS(*))) > 0)"
    whole = [row for row in rows if len(row) == len(columns)]
    return source, {column: [row[i] for row in whole] for i, column in enumerate(columns)}


def _typed(column: Column, decisions: Decisions, cells: Sequence[str] | None) -> str:
    """Casts are strict, so that a cell which DuckDB cannot read is an error and no wrong row."""
    cell, words = sql_name(column), decisions.get("missing_word", ())
    if column.kind == "nested":
        return cell
    is_text = column.dtype == pl.String
    if cells is None and {*decisions} - {"identifier", "text", "missing_code"}:
        cell += "::VARCHAR"
    if "trimmed" in decisions:
        cell = f"trim({cell}, ' ' || chr(9) || chr(10) || chr(13) || chr(160))"
    elif cells is not None and not is_text:
        cell = f"trim({cell})"
    # A Parquet file has nulls of its own, so its empty texts are values.
    if cell.startswith("trim(") and (cells is not None or not is_text):
        cell = f"nullif({cell}, '')"
    for word in words:
        cell = f"nullif({cell}, {literal(word)})"
    if is_text:
        return cell
    if column.kind == "boolean":
        false, true = (word.lower() for word in column.spelling)
        if true == "1" or true in FLAG_WORDS:
            return f"{cell}{'::DOUBLE' * (true == '1')}::BOOLEAN"
        tests = f"WHEN {literal(true)} THEN TRUE WHEN {literal(false)} THEN FALSE"
        return f"CASE lower({cell}) {tests} END"
    if column.kind == "datetime":
        if not cells and {"date_order", "number_dates"} & {*decisions}:
            raise _Differs
        return _moment(column, cell, {*(cells or ())} - {"", *words}, decisions)
    if "decimal" in decisions:
        cell = f"replace({cell}, ',', '.')"
    if cell != sql_name(column):
        cell += "::BIGINT" if column.dtype.is_integer() else "::DOUBLE"
    elif column.dtype.is_float():
        cell = f"if(isnan({cell}), NULL, {cell})"
    for code in as_numbers(decisions.get("missing_code", ())):
        cell = f"nullif({cell}, {literal(code)})"
    return cell


def _moment(column: Column, cell: str, written: set[str], decisions: Decisions) -> str:
    kind = "TIME" if column.dtype == pl.Time else "DATE" if column.dtype == pl.Date else "TIMESTAMP"
    kind += "TZ" if getattr(column.dtype, "time_zone", None) else ""
    with suppress(ValueError):
        parse = time.fromisoformat if kind == "TIME" else datetime.fromisoformat
        if all(not text.isdigit() and parse(text) for text in written):
            return f"{cell}::{kind}"
    numbered = [NUMBERED_DAYS[order] for order in decisions.get("date_order", ["year"])]
    days = [*(day.replace("/", mark) for day in numbered for mark in "/.-"), *OTHER_DAYS]
    for form in (day + clock for day in days for clock in CLOCKS):
        with suppress(ValueError):
            if all(datetime.strptime(text, form) for text in written):
                return f"strptime({cell}, {literal(form)})::{kind}"
    raise _Differs
