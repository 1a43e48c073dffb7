"""Read-only SQL: choosing a table, and reading SQLite and DuckDB files.

DuckDB runs the user's SQL cut off from other files and the network.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from tablesurvey.tasks.ingest.formats.compression_and_encoding import first_bytes
from tablesurvey.tasks.ingest.formats.dataframes import BATCH_ROWS, stack, to_column
from tablesurvey.tasks.ingest.names import unique_names
from tablesurvey.tasks.ingest.raw_table import Rows, check_width, spill
from tablesurvey.tasks.options.reading import ReadOptions, setting
from tablesurvey.tasks.outcomes import InputError, SourceUnavailable, unknown

if TYPE_CHECKING:
    import duckdb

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


def connect_duckdb(path: Path | None, folder: Path) -> "duckdb.DuckDBPyConnection":
    """To the database at `path`, or to none. Large sorts and joins spill into `folder`."""
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": "2GB",
            "temp_directory": str(folder / "spill"),
        }
    )
    if path is not None:
        literal = str(path).replace("'", "''")
        connection.execute(f"ATTACH '{literal}' AS source (TYPE duckdb, READ_ONLY); USE source")
    connection.execute(
        "SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"
    )
    return connection


def select_duckdb(connection: "duckdb.DuckDBPyConnection", query: str) -> "duckdb.DuckDBPyRelation":
    import duckdb

    statements = connection.extract_statements(query)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise InputError("The SQL must be a single SELECT statement, since sources are only read.")
    return connection.sql(query)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def select_table(tables: Sequence[tuple[str, str]], wanted: str | None) -> str:
    """The query for one of the (schema, name) tables: the one named, or else the only one."""
    if not tables:
        raise InputError("The database is empty: it has no tables.")
    shown = [
        name if schema in ("main", "public") else f"{schema}.{name}" for schema, name in tables
    ]
    if wanted is None and len(tables) > 1:
        listed = ", ".join(shown[:20]) + (", …" if len(shown) > 20 else "")
        raise InputError(
            f"The database has {len(tables)} tables: {listed}. Choose one with "
            f"{setting('table', 'NAME')}, or give a --query."
        )
    full = [f"{schema}.{name}" for schema, name in tables]
    for names in (shown, full, [name for _, name in tables]):
        for fold in (str, str.lower):
            found = [t for t, n in zip(tables, names, strict=True) if fold(n) == fold(wanted or n)]
            if len(found) == 1:
                return f"SELECT * FROM {quote(found[0][0])}.{quote(found[0][1])}"
    raise unknown("table", str(wanted), shown)


def first_lines(error: Exception) -> str:
    """A database's message without the copy of the statement that it appends."""
    return " ".join(str(error).split("\nLINE ")[0].split())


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
            raise _locked(path) from error
        cause = "only a SELECT statement may run" if code == sqlite3.SQLITE_AUTH else error
        raise InputError(f"SQLite cannot read {path}: {cause}.") from error


def _locked(path: Path) -> SourceUnavailable:
    return SourceUnavailable(f"{path} is locked by a program that writes to it.")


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
            fields = (_duckdb_field(col, str(kind)) for col, kind in enumerate(found.types, 1))
            rows = pl.scan_arrow_c_stream(found.project(", ".join(fields)))
            return spill(rows.rename(dict(zip(rows.collect_schema(), names, strict=True))), folder)
    except (duckdb.Error, pl.exceptions.ComputeError) as error:
        if "Could not set lock" in str(error):
            raise _locked(path) from error
        raise InputError(f"DuckDB cannot read {path}: {first_lines(error)}") from error


def _duckdb_field(col: int, kind: str) -> str:
    field = f"#{col}"
    if kind == "INTERVAL":
        field = f"epoch({field})"
    elif kind in ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"):
        field = f"CASE WHEN isfinite({field}) THEN {field} END"
    elif kind == "JSON":
        field = f"CASE WHEN {field} IS NOT NULL THEN {{'json': {field}::VARCHAR}} END"
    elif kind.startswith(_DUCKDB_AS_TEXT) or "INTERVAL" in kind:
        field = f"{field}::VARCHAR"
    return f"{field} AS c{col}"
