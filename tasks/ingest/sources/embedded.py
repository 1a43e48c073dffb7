"""Rows of the databases that live in a file: SQLite and DuckDB."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from tablesurvey.tasks.ingest.formats.records import BATCH_ROWS, stack, to_column
from tablesurvey.tasks.ingest.formats.unpacking import first_bytes
from tablesurvey.tasks.ingest.limits import check_width
from tablesurvey.tasks.ingest.names import unique_names
from tablesurvey.tasks.ingest.raw import Rows, spill
from tablesurvey.tasks.ingest.sql import connect_duckdb, first_lines, select_duckdb, select_table
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError, SourceUnavailable

_SQLITE_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
# Types that Polars does not take from DuckDB, or not with their meaning.
_DUCKDB_AS_TEXT = (
    "UUID",
    "HUGEINT",
    "UHUGEINT",
    "BIGNUM",
    "BIT",
    "TIME WITH TIME ZONE",
    "UNION",
    "VARIANT",
    "GEOMETRY",
)


def read_database(path: Path, options: ReadOptions, folder: Path) -> Rows:
    """The rows under the user's column names."""
    read = _read_sqlite if first_bytes(path, 6) == b"SQLite" else _read_duckdb
    return read(path, options, folder)


def _read_sqlite(path: Path, options: ReadOptions, folder: Path) -> Rows:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            tables = connection.execute(
                "SELECT 'main', name FROM sqlite_master WHERE type IN ('table', 'view') "
                "AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name"
            ).fetchall()
            if options.query:
                # Read-only mode alone would still let ATTACH and VACUUM INTO create files.
                connection.set_authorizer(_allow_reads)
            cursor = connection.execute(options.query or select_table(tables, options.table))
            return stack(_sqlite_batches(cursor), folder)
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise SourceUnavailable(f"{path} is locked by a program that writes to it.") from error
        cause = "only a SELECT statement may run" if code == sqlite3.SQLITE_AUTH else error
        raise InputError(f"SQLite cannot read {path}: {cause}.") from error


def _allow_reads(action: int, subject: str | None, *_: str | None) -> int:
    # SQLite asks to update its own schema table when it first sets up json_each and the like.
    internal = action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _SQLITE_READS or internal else sqlite3.SQLITE_DENY


def _sqlite_batches(cursor: sqlite3.Cursor) -> Iterator[pl.DataFrame]:
    names, _ = unique_names([column[0] for column in cursor.description or ()])
    while rows := cursor.fetchmany(BATCH_ROWS):
        yield pl.DataFrame(list(map(to_column, names, zip(*rows, strict=True))))


def _read_duckdb(path: Path, options: ReadOptions, folder: Path) -> Rows:
    import duckdb

    try:
        with connect_duckdb(path, folder) as connection:
            tables = connection.execute(
                "SELECT table_schema, table_name FROM information_schema.tables "
                "WHERE table_catalog = 'source' ORDER BY ALL"
            ).fetchall()
            found = select_duckdb(connection, options.query or select_table(tables, options.table))
            check_width(len(found.columns))
            names, _ = unique_names(found.columns)
            fields = (_duckdb_field(place, str(kind)) for place, kind in enumerate(found.types, 1))
            rows = pl.scan_arrow_c_stream(found.project(", ".join(fields)))
            return spill(rows.rename(dict(zip(rows.collect_schema(), names, strict=True))), folder)
    except (duckdb.Error, pl.exceptions.ComputeError) as error:
        if "Could not set lock" in str(error):
            raise SourceUnavailable(f"{path} is locked by a program that writes to it.") from error
        raise InputError(f"DuckDB cannot read {path}: {first_lines(error)}") from error


def _duckdb_field(place: int, kind: str) -> str:
    field = f"#{place}"
    if kind == "INTERVAL":
        field = f"epoch({field})"
    elif kind in ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"):
        field = f"CASE WHEN isfinite({field}) THEN {field} END"
    elif kind == "JSON":
        field = f"CASE WHEN {field} IS NOT NULL THEN {{'json': {field}::VARCHAR}} END"
    elif kind.startswith(_DUCKDB_AS_TEXT) or "INTERVAL" in kind:
        field = f"{field}::VARCHAR"
    return f"{field} AS c{place}"
