"""SQLite files, through Python's own driver. A second copy of SQLite would drop its locks."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path, PurePath
from urllib.parse import quote as quote_url

import msgspec
import polars as pl

from tablesurvey.tasks.ingest.formats.dataframes import (
    BATCH_ROWS,
    PLAIN_TYPES,
    stack,
    to_column,
    transpose,
)
from tablesurvey.tasks.ingest.names import unique_names
from tablesurvey.tasks.ingest.raw_table import Rows
from tablesurvey.tasks.ingest.sources.databases import choose_table, locked
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.sql import quote

RUN_BATCHES = 8  # packed at a time
_READS_JSONB = sqlite3.sqlite_version_info >= (3, 45)  # Earlier, any blob in JSON is an error.
_SELECT = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*+(?:select|with|values)\b", re.I | re.S)
_ARRAYS = {
    dtype: msgspec.json.Decoder(list[kind | None])  # type: ignore[valid-type]
    for dtype, kind in PLAIN_TYPES.items()
}


def sqlite_uri(path: PurePath) -> str:
    """SQLite takes a network path only after an empty host, which `as_uri` does not write."""
    text = path.as_posix()
    rooted = text if text.startswith("/") else f"/{text}"
    return f"file://{quote_url(rooted, safe='/:', errors='surrogateescape')}?mode=ro"


def read_sqlite(path: Path, options: ReadOptions, folder: Path) -> Rows:
    """The rows under the user's column names."""
    # Read-only mode alone would still let ATTACH and VACUUM INTO create files.
    only_select = InputError(f"SQLite cannot read {path}: only a SELECT statement may run.")
    if options.query and not _SELECT.match(options.query):
        raise only_select
    try:
        with closing(sqlite3.connect(sqlite_uri(path.resolve()), uri=True)) as connection:
            if options.query:
                return stack(_batches(connection.execute(options.query)), folder)
            connection.execute("BEGIN")  # All the statements see one state of the table.
            table = choose_table(_tables(connection), options.table)
            return stack(_table_batches(connection, table), folder)
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0)
        if code & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise locked(path) from error
        if code == sqlite3.SQLITE_READONLY and options.query:
            raise only_select from error
        raise InputError(f"SQLite cannot read {path}: {error}.") from error


def _tables(connection: sqlite3.Connection) -> list[tuple[str, str]]:
    """Without the shadow tables in which a virtual table, such as FTS5's, keeps its index."""
    shadows = {row[:2] for row in connection.execute("PRAGMA table_list") if row[2] == "shadow"}
    tables = connection.execute(
        "SELECT 'main', name FROM sqlite_master WHERE type IN ('table', 'view') "
        "AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name"
    )
    return [table for table in tables if table not in shadows]


def _batches(cursor: sqlite3.Cursor) -> Iterator[pl.DataFrame]:
    names, _ = unique_names([column[0] for column in cursor.description or ()])
    while rows := cursor.fetchmany(BATCH_ROWS):
        yield pl.DataFrame(list(map(to_column, names, transpose(rows, len(names)))))


def _table_batches(connection: sqlite3.Connection, table: str) -> Iterator[pl.DataFrame]:
    """Run by run of row ids. Each run expects the types that the one before ended with."""
    if not (fields := _fields_by_rowid(connection, table)):
        yield from _batches(connection.execute(f"SELECT * FROM {table}"))
        return
    ids = f"SELECT _rowid_ FROM {table} WHERE _rowid_ >= ? ORDER BY 1 LIMIT 2 OFFSET ?"
    starts = connection.execute(ids, (-(2**63), 0)).fetchall()
    schema, n_rows = pl.Schema(), BATCH_ROWS
    while starts:
        (first,) = starts[0]
        last, *starts = connection.execute(ids, (first, n_rows - 1)).fetchall() or [(2**63 - 1,)]
        run = f"FROM {table} NOT INDEXED WHERE _rowid_ BETWEEN {first} AND {last[0]}"
        packed = _packed(connection, run, fields, schema)
        for batch in packed or _batches(connection.execute(f"SELECT * {run}")):
            yield batch
        schema, n_rows = batch.schema, RUN_BATCHES * BATCH_ROWS


def _fields_by_rowid(connection: sqlite3.Connection, table: str) -> list[str]:
    """The quoted names of a table whose rows come by row id and hold every cell; else none."""
    name = table.removeprefix('"main".')
    kinds = [(row[2], row[4]) for row in connection.execute(f"PRAGMA main.table_list({name})")]
    if kinds != [("table", 0)]:
        return []
    columns = connection.execute(f"PRAGMA main.table_xinfo({name})").fetchall()
    plan = connection.execute(f"EXPLAIN QUERY PLAN SELECT * FROM {table}").fetchone()[-1]
    odd = any(hidden or name.lower() == "_rowid_" for _, name, *_, hidden in columns)
    return [] if odd or "COVERING INDEX" in plan else [quote(column[1]) for column in columns]


def _packed(
    connection: sqlite3.Connection, run: str, fields: Sequence[str], schema: pl.Schema
) -> list[pl.DataFrame]:
    """The run's batches, or none if a column of integers or of text holds anything else.

    The driver takes twice as long to hand over such cells one by one as SQLite takes to pack
    them as JSON. Reals are not packed, since that would round them.
    """
    named = dict(zip(schema, fields, strict=False))
    plain = {name: field for name, field in named.items() if schema[name] in _ARRAYS}
    if not plain:
        return []
    arrays = ", ".join(f"json_group_array({field})" for field in plain.values())
    query = f"SELECT 0, {arrays} {run}"
    if _READS_JSONB:
        # Blobs sort after all else. A row with one is left out, and missed in the count.
        blobs = " OR ".join(f"{field} >= x''" for field in plain.values())
        query = f"SELECT (SELECT count(*) {run}), {arrays} {run} AND ({blobs}) IS NOT TRUE"
    try:
        n_rows, *texts = connection.execute(query).fetchone()
        packed = pl.DataFrame(
            {
                name: pl.Series(_ARRAYS[schema[name]].decode(text), dtype=schema[name])
                for name, text in zip(plain, texts, strict=True)
            }
        )
    except (sqlite3.OperationalError, msgspec.DecodeError):
        return []
    if packed.height < n_rows:
        return []
    if not (others := {name: field for name, field in named.items() if name not in plain}):
        return [packed]
    rest = _batches(connection.execute(f"SELECT {', '.join(others.values())} {run}"))
    halves = (
        part.to_dict() | dict(zip(others, other, strict=True))
        for part, other in zip(packed.iter_slices(BATCH_ROWS), rest, strict=True)
    )
    return [pl.DataFrame({name: columns[name] for name in schema}) for columns in halves]
