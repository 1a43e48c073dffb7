"""The rows that are surveyed: those that the settings keep, or one for each entity among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
import xxhash

from tablesurvey.tasks.ingest.filtering import narrow, scale_shares
from tablesurvey.tasks.ingest.names import sql_names, unique_names
from tablesurvey.tasks.ingest.raw_table import count_rows, fits_memory, key, new_file, write_rows
from tablesurvey.tasks.ingest.sources.databases import (
    connect_duckdb,
    fetch_duckdb,
    first_lines,
)
from tablesurvey.tasks.ingest.sources.fetching import working_folder
from tablesurvey.tasks.ingest.time_axis import calendar_part, find_time_axis
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.sql import literal, quote
from tablesurvey.tasks.table import Column, Feature, RollUp, Table

# Beyond this DuckDB spills to disk. It leaves room in 2 GiB for the reader and the entities.
MEMORY = "600MB"
EXACT_INTEGERS = 2**53  # that a float holds


@dataclass(frozen=True)
class RowOptions:
    """The settings that decide what a row of the survey is."""

    ignore: tuple[str, ...] = ()
    where: str | None = None
    weight: str | None = None
    per: str | None = None
    time: str | None = None
    target: str | None = None


def select_rows(table: Table, options: RowOptions, scratch: Path) -> Table:
    """Narrow the table, then roll it up. `ignore` may name columns of either."""
    if options.per is None:
        return scale_shares(narrow(table, options.ignore, options.where, options.weight, scratch))
    own = {column.name for column in table.columns}
    ignored = [name for name in options.ignore if name in own]
    log = narrow(table, ignored, options.where, options.weight, scratch)
    features = _plan(log, options.per, options.time, options.target)
    entities = roll_up(log, features, scratch)
    entities = narrow(entities, [n for n in options.ignore if n not in own], None, None, scratch)
    return replace(entities, ignored=(*log.ignored, *entities.ignored))


def _plan(log: Table, per: str, time: str | None, target: str | None) -> tuple[Feature, ...]:
    if log.column(per).kind == "nested":
        raise InputError(f"Column {per!r} cannot name entities: its values are nested.")
    wanted = list(_features(log, per, time, target))
    if any(c.name == target for c in log.columns) and all(f.name != target for f in wanted):
        raise InputError(
            f"Column {target!r} cannot be the target for each {per!r}: only numbers and "
            "categories have a mean or a commonest value."
        )
    # The entity and the target keep their names, should one be called `row_count`.
    order = sorted(range(len(wanted)), key=lambda i: wanted[i].name != wanted[i].source)
    names = dict(zip(order, unique_names([wanted[i].name for i in order])[0], strict=True))
    return tuple(replace(feature, name=names[i]) for i, feature in enumerate(wanted))


def _features(log: Table, per: str, time: str | None, target: str | None) -> Iterator[Feature]:
    yield Feature(per, "entity", per)
    yield Feature("row_count", "count", log.weight.name if log.weight else per)
    spaced = log.scan().gather_every(max(1, log.n_rows // PATTERN_ROWS)).collect(engine="streaming")
    axis = find_time_axis(log, spaced, time)
    dating = axis.columns if axis else ()
    if dating and dating[0].name != per:
        when = dating[0].name
        yield Feature(f"first_{when}", "first", when)
        yield Feature(f"last_{when}", "last", when)
        if dating[0].holds_dates:
            yield Feature("recency_days", "recency", when)
    for column in log.columns:
        name = column.name
        if name == per or column == log.weight or column in dating:
            continue
        if name == target and (column.discrete or column.kind == "number"):
            yield Feature(name, "commonest" if column.discrete else "mean", name)
        elif column.kind == "number" and not calendar_part(name):
            yield Feature(f"sum_{name}", "sum", name)
            yield Feature(f"mean_{name}", "mean", name)
        elif column.kind == "boolean":
            yield Feature(f"share_{name}", "mean", name)
        elif column.kind == "category":
            yield Feature(f"commonest_{name}", "commonest", name)


def roll_up(
    log: Table, features: Sequence[Feature], scratch: Path, latest: str | None = None
) -> Table:
    """A row for each entity, in the order of their names. Rows that name none are left out.

    Recency counts from the log's last date, or from `latest` if that is later.
    """
    sql = _query(log, features, latest)
    names = [feature.name for feature in features]
    with working_folder(scratch) as folder:
        rows = _run(log, features, sql, folder)
        rows = rows.select(_typed(log, feature, col, rows) for col, feature in enumerate(features))
        if not (n_entities := count_rows(rows)):
            raise InputError(f"Column {names[0]!r} cannot name entities: it is always missing.")
        stored: pl.LazyFrame | Path
        if isinstance(log.rows, Path) or not fits_memory(n_entities * len(names)):
            write_rows(rows, path := new_file(folder))
            origin = log.rows.name if isinstance(log.rows, Path) else log.digest
            name = f"{log.digest}-{xxhash.xxh3_64_hexdigest((origin + sql).encode())}.parquet"
            stored = path.replace(scratch / name)
        else:
            stored = rows.collect().lazy()
        dtypes = rows.collect_schema().dtypes()
    columns = tuple(
        Column(key(col), feature.name, sql_name, _kind(log, feature), dtype)  # type: ignore[arg-type]
        for col, (feature, sql_name, dtype) in enumerate(
            zip(features, sql_names(names), dtypes, strict=True)
        )
    )
    dated = [log.column(f.source) for f in features if f.function == "recency"]
    ends = [pl.col(c.key).max().cast(pl.Date).cast(pl.String) for c in dated]
    n_unnamed, *last = (
        log.scan()
        .select(pl.col(log.column(names[0]).key).null_count(), *ends)
        .collect(engine="streaming")
        .row(0)
    )
    weight = log.weight.name if log.weight else None
    made = RollUp(tuple(features), weight, sql, log.n_rows, n_unnamed, last[0] if last else None)
    return Table(columns, n_entities, log.digest, stored, roll_up=made)


def _query(log: Table, features: Sequence[Feature], latest: str | None) -> str:
    """DuckDB's SQL over a table `data`. The commonest of equals is the first in order."""
    entity = quote(log.column(features[0].source).sql_name)
    weight = log.weight and f"{quote(log.weight.sql_name)}::DOUBLE"
    counted = f"{entity} IS NOT NULL" + (f" AND {weight} > 0" if weight else "")
    count = f"sum({weight})" if weight else "count(*)"
    names = [quote(name) for name in sql_names([feature.name for feature in features])]
    fields, joins = [], []
    for feature, name in zip(features, names, strict=True):
        column = log.column(feature.source)
        cell = quote(column.sql_name)
        amount = f"{cell}::INTEGER" if column.kind == "boolean" else cell
        total = f"sum({amount} * {weight})" if weight else f"sum({amount})"
        today = f"(SELECT max({cell}) FROM data)"
        if latest:
            today = f"greatest({today}, DATE '{latest}')"
        formulas = {
            "entity": cell,
            "count": count,
            "first": f"min({cell})",
            "last": f"max({cell})",
            "recency": f"date_diff('day', max({cell}), {today})",
            "sum": total,
            "mean": f"{total} / {count} FILTER ({cell} IS NOT NULL)"
            if weight
            else f"avg({amount})",
        }
        if feature.function in formulas:
            formula = formulas[feature.function]
            fields.append(formula if formula == name else f"{formula} AS {name}")
        else:
            joins.append(
                f"LEFT JOIN (\n  SELECT {entity}, {cell} AS {name} FROM data\n"
                f"  WHERE {counted} AND {cell} IS NOT NULL GROUP BY {entity}, {cell}\n"
                f"  QUALIFY row_number() OVER (PARTITION BY {entity} "
                f"ORDER BY {count} DESC, {cell}) = 1\n) USING ({entity})"
            )
    lines = ["SELECT", "  " + ",\n  ".join(fields), "FROM data", f"WHERE {counted}", "GROUP BY 1"]
    if joins:
        inner = [f"  {line}" for line in "\n".join(lines).split("\n")] if _plain(names) else lines
        lines = [f"SELECT {', '.join(names)}", "FROM (", *inner, ")", *joins]
    return "\n".join([*lines, "ORDER BY 1"])


def _plain(names: Sequence[str]) -> bool:
    """Whether lines can be indented without changing a name."""
    return not any("\n" in name for name in names)


def _run(log: Table, features: Sequence[Feature], sql: str, folder: Path) -> pl.LazyFrame:
    import duckdb

    used = list(dict.fromkeys(log.column(feature.source) for feature in features))
    if not isinstance(path := log.rows, Path):
        write_rows(log.scan().select(column.key for column in used), path := new_file(folder))
    named = ", ".join(f"{column.key} AS {quote(column.sql_name)}" for column in used)
    fields = ", ".join(
        f"#{col}::DOUBLE" if feature.function == "sum" else f"#{col}"
        for col, feature in enumerate(features, 1)
    )
    try:
        # One thread adds in one order, so that the same log gives the very same sums.
        with connect_duckdb(None, folder, path, memory_limit=MEMORY, threads=1) as connection:
            connection.execute(
                f"CREATE VIEW data AS SELECT {named} "
                f"FROM read_parquet({literal(path)}, hive_partitioning = false)"
            )
            return fetch_duckdb(connection.sql(sql).project(fields), folder)
    except (duckdb.Error, pl.exceptions.ComputeError) as error:
        raise InputError(f"The rows cannot be rolled up. {first_lines(error)}") from error


def _typed(log: Table, feature: Feature, col: int, rows: pl.LazyFrame) -> pl.Expr:
    cells, source = pl.nth(col), log.column(feature.source)
    if feature.function in ("entity", "first", "last", "commonest"):
        cells = cells.cast(source.dtype)
    elif feature.function == "sum" and source.dtype.is_integer() and not log.weight:
        if (rows.select(cells.abs().max()).collect().item() or 0) < EXACT_INTEGERS:
            cells = cells.cast(pl.Int64)
    elif feature.function in ("sum", "mean"):
        cells = cells.cast(pl.Float64).fill_nan(None)
    return cells.alias(key(col))


def _kind(log: Table, feature: Feature) -> str:
    kind = log.column(feature.source).kind
    if feature.function == "entity":
        return kind if kind == "boolean" else "identifier"  # which is never true or false
    return kind if feature.function in ("first", "last", "commonest") else "number"


def source_columns(made: RollUp, entities: Sequence[Column]) -> tuple[Column, ...]:
    """The log's columns as far as those of its entities tell their kinds, to read a new log by."""
    by_name = {column.name: column for column in entities}
    found: dict[str, Column] = {}
    for feature in made.features:
        if not (column := by_name.get(feature.name)) or feature.function in ("count", "recency"):
            continue
        if feature.function == "mean" and feature.name.startswith("share_"):
            column = replace(column, kind="boolean", dtype=pl.Boolean())
        found.setdefault(feature.source, replace(column, name=feature.source))
    return tuple(found.values())
