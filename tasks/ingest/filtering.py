"""Apply the user's query, ignored columns, row filter and weight column to a table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import xxhash
from polars.io.plugins import register_io_source

from tablesurvey.tasks.ingest.formats.dataframes import from_named
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import RawTable, count_rows, new_file, write_rows
from tablesurvey.tasks.ingest.sources.databases import (
    connect_duckdb,
    fetch_duckdb,
    first_lines,
    select_duckdb,
)
from tablesurvey.tasks.ingest.sources.fetching import working_folder
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.scratch import ScratchFolder
from tablesurvey.tasks.sql import literal, quote
from tablesurvey.tasks.table import Column, Table

if TYPE_CHECKING:
    import duckdb

_ROW = "tablesurvey row"
_UNKNOWN_TABLE = re.compile(r'Table with name "?(.+?)"? does not exist')


def run_query(table: Table, query: str, folder: Path) -> RawTable:
    """The result of a DuckDB SELECT, in which the table has whatever name the query gives it."""
    import duckdb

    path = new_file(folder)
    write_rows(table.scan(), path)
    named = ", ".join(f"{column.key} AS {quote(column.sql_name)}" for column in table.columns)
    try:
        with connect_duckdb(None, folder, readable=path) as connection:
            try:
                rows = fetch_duckdb(select_duckdb(connection, query), folder)
            except duckdb.CatalogException as error:
                if not (unknown := _UNKNOWN_TABLE.search(str(error))):
                    raise
                connection.execute(
                    f"CREATE VIEW {quote(unknown[1])} AS "
                    f"SELECT {named} FROM read_parquet({literal(path)}, hive_partitioning = false)"
                )
                rows = fetch_duckdb(select_duckdb(connection, query), folder)
    except (duckdb.Error, pl.exceptions.ComputeError) as error:
        other = isinstance(error, duckdb.CatalogException | duckdb.PermissionException)
        hint = " A query reads only the source, under one name such as `data`." if other else ""
        raise InputError(f"The query cannot be used. {first_lines(error)}{hint}") from error
    if not count_rows(rows):
        raise InputError("The query is empty: it gives no rows.")
    # What was a category stays one, though the rows that are left may look like numbers.
    labels = {column.sql_name for column in table.columns if column.kind == "category"}
    raw = from_named(
        rows.with_columns(
            pl.nth(col).cast(pl.Categorical)
            for col, (name, dtype) in enumerate(rows.collect_schema().items())
            if name in labels and dtype == pl.String
        )
    )
    return replace(raw, notes=(*raw.notes, ReadNote("query", table.n_rows)))


def narrow(
    table: Table, ignore: Sequence[str], where: str | None, weight: str | None, scratch: Path
) -> Table:
    """`where` is a DuckDB condition on the columns as read, ignored ones too."""
    ignored = {table.column(name) for name in ignore}
    weight_column = None if weight is None else table.column(weight)
    if weight_column in ignored:
        raise InputError(f"Column {weight!r} cannot be both the weight and ignored.")
    columns = tuple(column for column in table.columns if column not in ignored)
    if not set(columns) - {weight_column}:
        raise InputError("No column is left to survey. Ignore fewer columns.")
    if where and where.strip():
        table = _filter(table, where, scratch)
    names = {column.name for column in columns}
    table = replace(
        table,
        columns=columns,
        ignored=tuple(column.name for column in table.columns if column in ignored),
        unparsed=tuple(values for values in table.unparsed if values.column in names),
    )
    if weight_column is None:
        return table
    _check_weights(table, weight_column)
    return replace(table, weight=weight_column)


def scale_shares(table: Table) -> Table:
    """Weights that do not add up to two rows are shares, and are scaled to count rows again."""
    if table.weight is None or not table.weight.dtype.is_float():
        return table
    (total,) = table.count_rows(pl.lit(True))
    if not total < 2 <= table.n_rows:
        return table
    return replace(table, weight=replace(table.weight, factor=table.n_rows / total))


def _filter(table: Table, where: str, scratch: Path) -> Table:
    with working_folder(scratch) as folder:
        kept = np.zeros(table.n_rows, dtype=bool)
        kept[matching_rows(table, where, folder)] = True
        if not kept.any():
            raise InputError(f"The row filter {where!r} leaves no rows.")
        if kept.all():
            return table
        mask = pl.Series(kept)
        # Unparsed values were counted over all rows, and cannot be recounted: they are null now.
        whole, table = table, replace(table, n_rows=int(kept.sum()), unparsed=())
        if not isinstance(table.rows, Path):
            return replace(table, rows=table.rows.collect().filter(mask).lazy())
        path = new_file(folder)
        parts = (block.filter(mask[place]) for place, block in whole.blocks(whole.columns))
        schema = {column.key: column.dtype for column in whole.columns}
        write_rows(register_io_source(lambda *_: parts, schema=schema), path)
        name = f"{table.digest}-{xxhash.xxh3_64_hexdigest(np.packbits(kept).tobytes())}.parquet"
        return replace(table, rows=path.replace(scratch / name))


def select_positions(table: Table, where: str) -> np.ndarray:
    """Of the rows that meet a DuckDB condition, in order."""
    with ScratchFolder() as scratch:
        return np.sort(matching_rows(table, where, scratch.path))


def matching_rows(table: Table, where: str, folder: Path, what: str | None = None) -> np.ndarray:
    """The positions of the rows that meet a DuckDB condition, which an error calls `what`."""
    import duckdb

    try:
        duckdb.SQLExpression(where)  # text such as `a) UNION (b` parses only inside our brackets
        with connect_duckdb(None, folder) as connection:
            # Binding to no rows at all finds a misspelt name at once, with all names to suggest.
            _run(connection, table.scan().head(0).collect(), table.columns, where)
            mentioned = [column for column in table.columns if _may_name(where, column)]
            found = (
                _run(connection, block, mentioned, where) + place.start
                for place, block in table.blocks(mentioned)
            )
            return np.concatenate([np.empty(0, np.uint32), *found])
    except duckdb.Error as error:
        what = what or f"The row filter {where!r}"
        raise InputError(f"{what} cannot be used. {first_lines(error)}") from error


def _may_name(where: str, column: Column) -> bool:
    text = where.lower()
    return "columns" in text or quote(column.sql_name)[1:-1].lower() in text


def _run(
    connection: "duckdb.DuckDBPyConnection",
    block: pl.DataFrame,
    columns: Sequence[Column],
    where: str,
) -> np.ndarray:
    connection.register("keyed", _ArrowStream(block.with_row_index(_ROW)))
    named = "".join(f", {column.key} AS {quote(column.sql_name)}" for column in columns)
    query = (
        f"SELECT {quote(_ROW)} FROM (SELECT {quote(_ROW)}{named} FROM keyed) WHERE (\n{where}\n)"
    )
    return pl.DataFrame(select_duckdb(connection, query)).to_series().to_numpy()


class _ArrowStream:
    """Shows DuckDB only the Arrow stream, since for a Polars frame it would want pyarrow."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows = rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.__arrow_c_stream__(requested_schema)


def _check_weights(table: Table, column: Column) -> None:
    problem = None
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        problem = f"it is a {column.kind} column, not numbers"
    else:
        weights = column.as_float()
        n_missing, n_negative, total = (
            table.scan()
            .select(missing=weights.null_count(), negative=(weights < 0).sum(), total=weights.sum())
            .collect()
            .row(0)
        )
        if n_missing or n_negative:
            fault = "missing" if n_missing else "negative"
            problem = (
                f"it is {fault} in {n_missing or n_negative:,} of {table.n_rows:,} rows. "
                f"Leave those out with --where '{quote(column.sql_name)} >= 0'"
            )
        elif not 0 < total < float("inf"):
            problem = "its values are all zero" if total == 0 else "its sum is infinite"
    if problem:
        raise InputError(f"Column {column.name!r} cannot be the weight: {problem}.")
