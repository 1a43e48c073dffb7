"""Tell a file's format by its content, and join the tables of several files.

A format's reader is imported when it is needed, which spares every run the others' start-up.
"""

import codecs
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

import polars as pl

from tablesurvey.tasks.ingest.formats.compression_and_encoding import (
    decompress,
    first_bytes,
    to_utf8,
)
from tablesurvey.tasks.ingest.formats.dataframes import concatenate, from_named
from tablesurvey.tasks.ingest.formats.statistical import read_statistical, statistical_format
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import (
    SPOOL_SUFFIX,
    NoRows,
    RawTable,
    collect_if_small,
    key,
    scan_rows,
    spill,
)
from tablesurvey.tasks.ingest.sources.databases import (
    connect_duckdb,
    fetch_duckdb,
    first_lines,
)
from tablesurvey.tasks.options.reading import ReadOptions, setting
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.sql import literal

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".geojson")
_COLUMNAR_SUFFIXES = (".parquet", ".pq", ".arrow", ".feather", ".ipc", ".arrows")
_STATISTICAL_SUFFIXES = (".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt")
BINARY_SUFFIXES = (*_COLUMNAR_SUFFIXES, *_STATISTICAL_SUFFIXES, ".xlsx", ".xlsm", ".xlsb", ".ods")
_JSON_START = re.compile(rb'\s*(?:\{\s*"[^"]*"\s*:|\[\s*(?:\{\s*"|\[))')
# In Parquet's footer, a type of twelve bytes: an interval, on which Polars prints a panic.
_TWELVE_BYTES = b"\x15\x0e\x15\x18"
_NOT_TABLES = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8": "an image",
    rb"(?i)\s*<(?:!doctype html|html|\?xml|table[ >])": "an HTML or XML document",
    rb"MIME-Version:": "a web page saved as a MIME archive (.mhtml)",
    rb"version https://git-lfs": "a Git LFS pointer, which `git lfs pull` replaces with the data",
    rb"\x80[\x02-\x05]": "a Python pickle",
}


def read_file(path: Path, name: str, options: ReadOptions, folder: Path) -> RawTable:
    """`path` is a private copy of the file called `name`. `folder` takes working files."""
    path, name = decompress(path, name, folder)
    start, suffix = first_bytes(path), PurePath(name).suffix.lower()
    if not start:
        raise NoRows
    workbook = start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    is_json = suffix in JSON_SUFFIXES or _JSON_START.match(start.removeprefix(codecs.BOM_UTF8))
    if options.sheet and not workbook:
        raise InputError(f"It is not a workbook, so it has no sheets. Unset {setting('sheet')}.")
    if options.table and not is_json and suffix != SPOOL_SUFFIX:
        raise InputError(f"It is not a database, so it has no tables. Unset {setting('table')}.")
    if workbook:
        from tablesurvey.tasks.ingest.formats.excel import read_workbook

        return read_workbook(path, options)
    if start.startswith((b"PAR1\x15", b"PAR1\x00", b"ARROW1", b"\xff\xff\xff\xff")):
        return _read_columnar(path, start, folder)
    if kind := statistical_format(start, suffix):
        return read_statistical(path, kind, options)
    for signature, what in _NOT_TABLES.items():
        if re.match(signature, start):
            raise InputError(f"It is {what}, not a table. Export the table as CSV or Parquet.")
    if suffix in BINARY_SUFFIXES:
        raise InputError(f"It is damaged, or not the {suffix} file that its name says it is.")
    path, notes = to_utf8(path, options.encoding, folder)
    if is_json:
        from tablesurvey.tasks.ingest.formats.json_tables import read_json

        raw = read_json(path, options, folder, lines=suffix in (".jsonl", ".ndjson"))
        raw = replace(raw, typed=False)  # JSON has no dates, and its strings are often numbers
    else:
        from tablesurvey.tasks.ingest.formats.delimited import read_delimited

        raw = read_delimited(path, options, folder)
    return replace(raw, notes=(*notes, *raw.notes))


def _read_columnar(path: Path, start: bytes, folder: Path) -> RawTable:
    try:
        if start.startswith(b"PAR1"):
            return from_named(_scan_parquet(path, folder))
        if start.startswith(b"ARROW1"):
            return from_named(pl.read_ipc(path.read_bytes()))
        return from_named(pl.read_ipc_stream(path))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"It is damaged or cut short: {cause}.") from error


def _scan_parquet(path: Path, folder: Path) -> pl.LazyFrame:
    """Polars is quicker, and DuckDB knows more types, such as geometry, variants and intervals."""
    if _TWELVE_BYTES not in _parquet_footer(path):
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
            rows = scan_rows(path)
            rows.collect_schema()
            return rows
    import duckdb

    try:
        with connect_duckdb(None, folder, readable=path) as connection:
            query = f"FROM read_parquet({literal(path)}, hive_partitioning = false)"
            return fetch_duckdb(connection.sql(query), folder)
    except duckdb.Error as error:
        cause = first_lines(error).replace(str(path), "it")
        raise InputError(f"It is damaged or cut short: {cause}") from error


def _parquet_footer(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        size, mark = int.from_bytes(file.read(4), "little"), file.read(4)
        if mark != b"PAR1":
            raise InputError("It is damaged or cut short: it does not end as Parquet does.")
        file.seek(-8 - size, os.SEEK_END)
        return file.read(size)


def join_files(parts: Sequence[tuple[str, RawTable]], folder: Path) -> RawTable:
    """Stack the named tables, matching columns by name whatever their case."""
    first_name, first = parts[0]
    if len(parts) == 1:
        return first
    first_seen = {name.casefold(): name for _, raw in reversed(parts) for name in raw.names}
    fields: dict[str, str] = {}
    frames, uneven = [], set()
    for file_name, raw in parts:
        distinct = len({name.casefold() for name in raw.names}) == len(raw.names)
        names = [first_seen[name.casefold()] for name in raw.names] if distinct else list(raw.names)
        if 2 * len(set(names) & set(first.names)) <= min(len(names), len(first.names)):
            raise InputError(
                f"{file_name} and {first_name} have different columns, so they are not parts "
                "of one table. Name one file, or use a glob that matches only like files."
            )
        uneven |= set(names) ^ set(first.names)
        keys = {
            key(col): fields.setdefault(name, key(len(fields))) for col, name in enumerate(names)
        }
        moved = {old: new for old, new in keys.items() if old != new}
        frames.append(raw.rows.rename(moved) if moved else raw.rows)
    notes = [ReadNote("files", len(parts)), *(note for _, raw in parts for note in raw.notes)]
    if uneven:
        notes.append(ReadNote("uneven_files", len(uneven), columns=tuple(sorted(uneven))))
    rows = collect_if_small(concatenate(frames))
    stacked = rows.rechunk() if isinstance(rows, pl.DataFrame) else spill(rows, folder)
    return replace(first, names=tuple(fields), rows=stacked, notes=tuple(notes))
