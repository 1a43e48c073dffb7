"""Rows of a PostgreSQL table or query, read in a read-only transaction."""

import os
import re
from pathlib import Path

import polars as pl
import psycopg
from psycopg.conninfo import conninfo_to_dict

from tablesurvey.tasks.ingest.names import unique_names
from tablesurvey.tasks.ingest.raw_table import check_width, key, new_file
from tablesurvey.tasks.ingest.sources.databases import first_lines, select_table
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError, SourceUnavailable

CONNECT_SECONDS = 10
# A failed connection has no error code, so only its text tells a refusal from an outage.
_REFUSED = re.compile(r"authentication|no password|does not exist|pg_hba|permission denied|invalid")
_DTYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), pl.Int64),
    **dict.fromkeys(("float4", "float8", "interval"), pl.Float64),
}


def read_postgres(
    url: str, password: str | None, options: ReadOptions, folder: Path
) -> pl.LazyFrame:
    """`url` has no password. Without one, libpq looks in PGPASSWORD and ~/.pgpass."""
    try:
        settings = {"connect_timeout": CONNECT_SECONDS} | conninfo_to_dict(
            re.sub(r"^[\w+]+", "postgresql", url)
        )
        with psycopg.connect(**settings, password=password, client_encoding="utf8") as connection:  # type: ignore[arg-type]
            connection.read_only = True
            return _copy_rows(connection, options, folder)
    except psycopg.Error as error:
        cause = first_lines(error)
        transient = isinstance(error, psycopg.OperationalError) and not _REFUSED.search(cause)
        for secret in filter(None, (password, os.environ.get("PGPASSWORD"))):
            cause = cause.replace(secret, "***")
    # Raised out here, so that no traceback or pickle carries psycopg's error and its connection.
    if transient:
        raise SourceUnavailable(f"Cannot reach {url} just now: {cause}")
    raise InputError(f"PostgreSQL refused to read {url}: {cause}")


def _copy_rows(connection: psycopg.Connection, options: ReadOptions, folder: Path) -> pl.LazyFrame:
    # A scan that joins another's would start in mid-table, and the same rows look like new content.
    connection.execute(
        "SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers_per_gather = 0;"
        "SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = 'UTC'; SET LOCAL extra_float_digits = 3"
    )
    query = (options.query or select_table(_tables(connection), options.table)).strip().rstrip(";")
    # Only a single SELECT can be declared as a cursor.
    with connection.cursor("described") as cursor:
        columns = list(cursor.execute(query.encode()).description or ())
    if not columns:
        raise InputError("The table is empty: it has no columns.")
    check_width(len(columns))
    fields = [key(col) for col in range(len(columns))]
    kinds = [_kind(connection, column.type_code) for column in columns]
    selected = ", ".join(map(_selected, fields, kinds))
    statement = (
        f"COPY (SELECT {selected} FROM (\n{query}\n) AS source({', '.join(fields)})) "
        "TO STDOUT (FORMAT csv, HEADER)"
    )
    path = new_file(folder)
    with path.open("wb") as file, connection.cursor().copy(statement.encode()) as copy:
        file.writelines(copy)
    text = pl.scan_csv(path, infer_schema=False, glob=False)
    names, _ = unique_names([column.name for column in columns])
    return text.select(
        _restored(text, field, kind).alias(name)
        for field, kind, name in zip(fields, kinds, names, strict=True)
    )


def _tables(connection: psycopg.Connection) -> list[tuple[str, str]]:
    return connection.execute(
        "SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)' "
        "ORDER BY 1, 2"
    ).fetchall()


def _kind(connection: psycopg.Connection, oid: int) -> str:
    known = connection.adapters.types.get(oid)
    if known is None:
        return "text"
    return "json" if known.array_oid == oid or known.name == "jsonb" else known.name


def _selected(field: str, kind: str) -> str:
    match kind:
        case "json":
            return f"to_json({field}) AS {field}"
        case "interval":
            return f"extract(epoch FROM {field}) AS {field}"
        case "money":
            return f"{field}::numeric AS {field}"
        case "date" | "timestamp" | "timestamptz":
            return f"CASE WHEN isfinite({field}) THEN {field} END AS {field}"
    return field


def _restored(text: pl.LazyFrame, field: str, kind: str) -> pl.Expr:
    """The type that COPY's text lost. Dates and whole numerics are left to type inference."""
    values = pl.col(field)
    if kind in _DTYPES:
        return values.cast(_DTYPES[kind])
    if kind == "bool":
        return values == "t"
    if kind == "json":
        return pl.when(values.is_not_null()).then(pl.struct(json=values))
    if (
        kind in ("numeric", "money")
        and text.select(values.str.contains(r"\.").any()).collect().item()
    ):
        return values.cast(pl.Float64)
    return values
