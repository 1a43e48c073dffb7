"""Running the user's SQL in DuckDB, read-only and cut off from files and the network."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tablesurvey.tasks.options.reading import setting
from tablesurvey.tasks.outcomes import InputError, unknown

if TYPE_CHECKING:
    import duckdb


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
