"""Read new rows as an earlier survey read its own, however few they are."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from tablesurvey.tasks.ingest.raw import Raw, key, with_keys
from tablesurvey.tasks.ingest.reading import load, type_table
from tablesurvey.tasks.ingest.sources.fetching import fetch, working_folder
from tablesurvey.tasks.ingest.values.missing import NO_CODES
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import Column, Table


def conform(source: object, like: Sequence[Column], options: ReadOptions | None = None) -> Table:
    """The source's columns that `like` names, with their kinds and, where they fit, their types.

    Pass the earlier `Reading.options`, so that dates, decimals and missing codes mean the same.
    """
    options = options or ReadOptions()
    with tempfile.TemporaryDirectory() as scratch, working_folder(Path(scratch)) as folder:
        raw = load(fetch(source, options, folder, settle=False), options, folder)
        known = [column for column in like if column.name in raw.names]
        if not known:
            expected = ", ".join(repr(column.name) for column in like[:8])
            raise InputError(f"The new rows have none of the survey's columns, such as {expected}.")
        fields = [key(raw.names.index(column.name)) for column in known]
        names = tuple(column.name for column in known)
        raw = Raw(names, with_keys(raw.rows.select(fields)), separator=raw.separator)
        table = type_table(raw, _fixed(options, known), folder, snapshot=False).table
        rows = table.scan().collect()
    fitted = [_fit(values, column) for values, column in zip(rows, known, strict=True)]
    columns = tuple(
        replace(column, key=values.name, dtype=values.dtype)
        for column, values in zip(known, fitted, strict=True)
    )
    return replace(table, columns=columns, rows=pl.DataFrame(fitted).lazy())


def _fixed(options: ReadOptions, columns: Sequence[Column]) -> ReadOptions:
    """Settings that leave nothing to be decided from the new rows."""
    names = {column.name for column in columns}

    def present(entries: Sequence[str]) -> tuple[str, ...]:
        return tuple(entry for entry in entries if entry.rpartition("=")[0] in {"", *names})

    formats = {name: given for name, given in options.types.items() if "%" in given}
    return replace(
        options,
        types={c.name: formats.get(c.name, c.kind) for c in columns if c.kind != "nested"},
        missing=present(options.missing),
        not_missing=(*present(options.not_missing), NO_CODES),
    )


def _fit(values: pl.Series, column: Column) -> pl.Series:
    if values.dtype == column.dtype or column.kind == "nested":
        return values
    if values.count() == 0:
        return pl.Series(values.name, [None] * len(values), column.dtype)
    if column.dtype == pl.Int64 and values.dtype == pl.String:
        return values.str.strip_suffix(".0").cast(pl.Int64, strict=False)
    if (values.dtype == pl.Time) != (column.dtype == pl.Time):
        raise InputError(f"Column {column.name!r} mixes up dates and times of day in the new rows.")
    fitted = values.cast(column.dtype, strict=False)
    # 2.5 stays 2.5 although the survey saw only whole numbers, and so does a time on a date.
    narrower = column.dtype in (pl.Int64, pl.Date)
    return values if narrower and not fitted.cast(values.dtype).equals(values) else fitted
