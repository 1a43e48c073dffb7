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
_REFUSED = re.compile(
    r"authentication|no password|does not exist|pg_hba|permission denied|invalid"
    r"|support SSL|SSL error|certificate|sslmode|channel binding|encryption"
)
# Lost connections, a server that is full, starting or stopping, and conflicts with other work.
_TRANSIENT_CODES = ("08", "53300", "57P", "40", "55P03")
_DTYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), pl.Int64),
    **dict.fromkeys(("float4", "float8", "interval"), pl.Float64),
}
_TEXTS = ("text", "varchar", "bpchar", "name", "uuid", "citext")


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
        transient = _is_transient(error)
        for secret in filter(None, (password, os.environ.get("PGPASSWORD"))):
            cause = cause.replace(secret, "***")
    # Raised out here, so that no traceback or pickle carries psycopg's error and its connection.
    if transient:
        raise SourceUnavailable(f"Cannot reach {url} just now: {cause}")
    raise InputError(f"PostgreSQL refused to read {url}: {cause}")


def _is_transient(error: psycopg.Error) -> bool:
    if error.sqlstate:
        return error.sqlstate.startswith(_TRANSIENT_CODES)
    return isinstance(error, psycopg.OperationalError) and not _REFUSED.search(str(error))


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
    if known is None:  # an enum, or an extension's type
        found = connection.execute("SELECT typname FROM pg_type WHERE oid = %s", [oid]).fetchall()
        return "citext" if found == [("citext",)] else "other"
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
    """The type that COPY's text lost. One that Polars lacks becomes labels, which none parses."""
    values = pl.col(field)

    def holds(condition: pl.Expr) -> bool:
        return text.select(condition.all()).collect().item()

    match kind:
        case _ if kind in _TEXTS:
            return values
        case _ if kind in _DTYPES:
            return values.cast(_DTYPES[kind])
        case "bool":
            return values == "t"
        case "json":
            return pl.when(values.is_not_null()).then(pl.struct(json=values))
        case "numeric" | "money" if holds(values.str.contains(r"^-?\d+$")):
            whole = values.cast(pl.Int64, strict=False)
            return whole if holds(whole.is_null() == values.is_null()) else values
        case "numeric" | "money":
            return values.cast(pl.Float64)
        case "date":
            parsed = values.str.to_date("%F", strict=False)
        case "time":
            parsed = values.str.to_time("%T%.f", strict=False)
        case "timestamp":
            parsed = values.str.to_datetime("%F %T%.f", time_unit="us", strict=False)
        case "timestamptz":
            parsed = values.str.to_datetime(
                "%F %T%.f+00", time_unit="us", time_zone="UTC", strict=False
            )
        case _:
            return values.cast(pl.Categorical)
    # Polars has no 24:00:00, and parses no year before 1 or after 9999.
    return parsed if holds(parsed.is_null() == values.is_null()) else values.cast(pl.Categorical)
