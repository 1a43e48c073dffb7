"""Read-only SQL: choosing a table, telling database files, and reading DuckDB's.

DuckDB runs the user's SQL cut off from other files and the network.

Only its driver or another process may open a database file. On POSIX, closing any handle to a
file drops all the process's locks on it, and the caller's own connection then loses rows.
"""

import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl

from tablesurvey.tasks.ingest.names import unique_names
from tablesurvey.tasks.ingest.raw_table import Rows, check_width, new_file, spill
from tablesurvey.tasks.options.reading import ReadOptions, setting
from tablesurvey.tasks.outcomes import InputError, SourceUnavailable, unknown
from tablesurvey.tasks.sql import literal, quote

if TYPE_CHECKING:
    import duckdb

Engine = Literal["sqlite", "duckdb"]

_PAGE_BYTES = 512  # divides the size of every SQLite and DuckDB file
_PRINT_HEADERS = """
for path in sys.stdin.read().split():
    try:
        with open(bytes.fromhex(path).decode(errors="surrogatepass"), "rb") as file:
            print(file.read(16).hex())
    except OSError:
        print()
"""
_COPY_WITH_LOG = """
import os, shutil
for suffix in ("", ".wal"):
    if os.path.exists(sys.argv[1] + suffix):
        shutil.copyfile(sys.argv[1] + suffix, sys.argv[2] + suffix)
"""
# DuckDB's words on POSIX, and on Windows.
_LOCKED = re.compile(r"Could not set lock|File is already open in|used by another process")
# Types that Polars does not take from DuckDB, or not with their meaning.
_DUCKDB_AS_TEXT = ("UUID", "HUGEINT", "UHUGEINT", "BIGNUM", "UNION", "VARIANT", "GEOMETRY")
_DUCKDB_AS_LABELS = ("BIT", "TIME WITH TIME ZONE")  # whose text could pass for another type


def find_databases(paths: Sequence[Path]) -> dict[Path, Engine]:
    """Those of the files that are databases, told by their headers."""
    paged = [path for path in paths if path.stat().st_size % _PAGE_BYTES == 0]
    if not paged:
        return {}
    listed = " ".join(str(path).encode(errors="surrogatepass").hex() for path in paged)
    headers = map(bytes.fromhex, _in_another_process(_PRINT_HEADERS, given=listed).splitlines())
    found: dict[Path, Engine] = {}
    for path, header in zip(paged, headers, strict=True):
        if header == b"SQLite format 3\0":
            found[path] = "sqlite"
        elif header[8:12] == b"DUCK" and header[14:] == bytes(2):
            found[path] = "duckdb"
    return found


def _in_another_process(script: str, *paths: Path, given: str = "") -> str:
    command = [sys.executable, "-I", "-S", "-c", "import sys" + script, *map(str, paths)]
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def connect_duckdb(
    path: Path | None, folder: Path, readable: Path | None = None, **limits: str | int
) -> "duckdb.DuckDBPyConnection":
    """To the database at `path`, or to none. No other file but `readable` can be read.

    Large sorts and joins spill into `folder`. `limits` are DuckDB's own settings.
    """
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": "2GB",
            "temp_directory": str(folder / "spill"),
            **limits,
        }
    )
    if path is not None:
        connection.execute(f"ATTACH {literal(path)} AS source (TYPE duckdb, READ_ONLY); USE source")
    if readable is not None:
        connection.execute(f"SET allowed_paths = [{literal(readable)}]")
    connection.execute("SET enable_progress_bar = false")  # It would be printed among the results.
    connection.execute(
        "SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"
    )
    return connection


def select_duckdb(connection: "duckdb.DuckDBPyConnection", query: str) -> "duckdb.DuckDBPyRelation":
    import duckdb

    kinds = [statement.type for statement in connection.extract_statements(query)]
    if kinds == [duckdb.StatementType.MULTI]:
        # PIVOT is several statements inside DuckDB. Unlike others such, it can be a subquery.
        query = f"FROM (\n{query.strip().rstrip(';')}\n)"
        with suppress(duckdb.ParserException):
            kinds = [duckdb.StatementType.SELECT] * len(connection.extract_statements(query))
    if kinds != [duckdb.StatementType.SELECT]:
        raise InputError("The SQL must be a single SELECT statement, since sources are only read.")
    return connection.sql(query)


def fetch_duckdb(found: "duckdb.DuckDBPyRelation", folder: Path) -> pl.LazyFrame:
    """The rows of a result under its column names, in a working file."""
    check_width(len(found.columns))
    names, _ = unique_names(found.columns)
    kinds = list(map(str, found.types))
    fields = (_duckdb_field(col, kind) for col, kind in enumerate(kinds, 1))
    rows = pl.scan_arrow_c_stream(found.project(", ".join(fields)))
    rows = rows.with_columns(
        pl.nth(col).cast(pl.Categorical)
        for col, kind in enumerate(kinds)
        if kind in _DUCKDB_AS_LABELS
    )
    return spill(rows.rename(dict(zip(rows.collect_schema(), names, strict=True))), folder)


def select_table(tables: Sequence[tuple[str, str]], wanted: str | None) -> str:
    return f"SELECT * FROM {choose_table(tables, wanted)}"


def choose_table(tables: Sequence[tuple[str, str]], wanted: str | None) -> str:
    """One of the (schema, name) tables in quotes: the one named, or else the only one."""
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
                return f"{quote(found[0][0])}.{quote(found[0][1])}"
    raise unknown("table", str(wanted), shown)


def first_lines(error: Exception) -> str:
    """A database's message without the copy of the statement that it appends."""
    return " ".join(str(error).split("\nLINE ")[0].split())


def locked(path: Path) -> SourceUnavailable:
    return SourceUnavailable(f"{path} is locked by a program that writes to it.")


def read_duckdb(path: Path, options: ReadOptions, folder: Path) -> Rows:
    """The rows under the user's column names."""
    import duckdb

    try:
        with _open_duckdb(path, folder) as connection:
            tables = connection.execute(
                "SELECT table_schema, table_name FROM information_schema.tables "
                "WHERE table_catalog = 'source' ORDER BY ALL"
            ).fetchall()
            found = select_duckdb(connection, options.query or select_table(tables, options.table))
            return fetch_duckdb(found, folder)
    except (duckdb.Error, pl.exceptions.ComputeError) as error:
        if _LOCKED.search(str(error)):
            raise locked(path) from error
        raise InputError(f"DuckDB cannot read {path}: {first_lines(error)}") from error


def _open_duckdb(path: Path, folder: Path) -> "duckdb.DuckDBPyConnection":
    """A file that this process has open is copied, as the caller's connection has no guards."""
    import duckdb

    try:
        return connect_duckdb(path, folder)
    except duckdb.Error as error:
        if "Unique file handle conflict" not in str(error):
            raise
    copy, source = new_file(folder), path.resolve()
    modified = source.stat().st_mtime_ns
    try:
        _in_another_process(_COPY_WITH_LOG, source, copy)
    except subprocess.CalledProcessError as error:
        if "PermissionError" in error.stderr:  # Windows lets no other process read it
            raise locked(path) from error
        raise OSError(f"Cannot copy {path}: {error.stderr.splitlines()[-1]}") from error
    if source.stat().st_mtime_ns != modified:
        raise locked(path)
    return connect_duckdb(copy, folder)


def _duckdb_field(col: int, kind: str) -> str:
    field = f"#{col}"
    if kind == "INTERVAL":
        field = f"epoch({field})"
    elif kind.startswith(("DATE", "TIMESTAMP")) and not kind.endswith("]"):
        field = f"CASE WHEN isfinite({field}) THEN {field} END"
    elif kind == "JSON":
        field = f"CASE WHEN {field} IS NOT NULL THEN {{'json': {field}::VARCHAR}} END"
    elif kind.startswith(_DUCKDB_AS_TEXT + _DUCKDB_AS_LABELS) or "INTERVAL" in kind:
        field = f"{field}::VARCHAR"
    return f"{field} AS c{col}"
