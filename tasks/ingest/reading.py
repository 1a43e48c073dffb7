"""From fetched content to a typed table."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tablesurvey.tasks.ingest.digest import digest_rows
from tablesurvey.tasks.ingest.formats.files import join_files, read_file
from tablesurvey.tasks.ingest.names import sql_names
from tablesurvey.tasks.ingest.notes import ReadNote, merge_notes
from tablesurvey.tasks.ingest.raw import (
    SPOOL_SUFFIX,
    NoRows,
    Raw,
    count_rows,
    fits_memory,
    key,
    new_file,
    scan_rows,
    spill,
    write_rows,
)
from tablesurvey.tasks.ingest.sources.fetching import Fetched, fetch, working_folder
from tablesurvey.tasks.ingest.sources.paths import SourceFile, copy_file
from tablesurvey.tasks.ingest.values.columns import type_columns
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import Column, Table, UnparsedValues


@dataclass(frozen=True)
class Reading:
    table: Table
    notes: tuple[ReadNote, ...]
    options: ReadOptions  # what was decided about values, under which `conform` reads new rows


def read_table(source: object, options: ReadOptions | None = None) -> Table:
    """Fetch and read in one go, into memory, leaving no file behind."""
    options = options or ReadOptions()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = read(fetch(source, options, folder, settle=False), options, folder).table
        return replace(table, rows=table.scan().collect().lazy())


def read(fetched: Fetched, options: ReadOptions, scratch: Path, snapshot: bool = False) -> Reading:
    """With `snapshot`, or if they are too many to hold, the rows go to a file in `scratch`."""
    with working_folder(scratch) as folder:
        return type_table(load(fetched, options, folder), options, folder, snapshot)


def load(fetched: Fetched, options: ReadOptions, folder: Path) -> Raw:
    """The cells of all the source's files. They may be scanned from working files in `folder`."""
    if fetched.frame is not None:
        if not fetched.frame.names or not count_rows(fetched.frame.rows):
            raise InputError("The table is empty: it has no rows.")
        return fetched.frame
    parts: list[tuple[str, Raw]] = []
    n_held = 0
    for file in fetched.files:
        try:
            raw = _load_file(file, options, folder)
        except InputError as error:
            if isinstance(error, NoRows) and len(fetched.files) > 1:
                continue  # as a day without sales leaves
            raise InputError(f"Cannot read {_shown(file, fetched)}. {error}") from error
        n_held += count_rows(raw.rows) * len(raw.names)
        if parts and not fits_memory(2 * n_held) and isinstance(raw.rows, pl.DataFrame):
            raw = replace(raw, rows=spill(raw.rows, folder))
        parts.append((file.path.name, raw))
    if not parts:
        raise InputError(f"The files of {fetched.origin} are empty: they have no rows.")
    raw = join_files(parts, folder)
    return replace(raw, notes=fetched.notes + raw.notes)


def type_table(raw: Raw, options: ReadOptions, folder: Path, snapshot: bool) -> Reading:
    """A snapshot is written in `folder` and renamed into its parent."""
    types, rows, value_notes = type_columns(raw, options)
    columns = tuple(
        Column(key(place), name, sql_name, kind, dtype)
        for place, (name, sql_name, (kind, dtype)) in enumerate(
            zip(raw.names, sql_names(raw.names), types, strict=True)
        )
    )
    n_rows = count_rows(raw.rows)
    too_many = isinstance(rows, pl.LazyFrame) and not fits_memory(n_rows * len(columns))
    if not too_many:
        rows = rows.lazy().collect()
    path = new_file(folder) if snapshot or too_many else None
    if path:
        write_rows(rows, path)
    digest = digest_rows(columns, scan_rows(path) if path and too_many else rows)
    stored = path.replace(folder.parent / f"{digest}.parquet") if path else rows.lazy()
    unparsed = tuple(
        UnparsedValues(n.columns[0], n.count, n.examples)
        for n in value_notes
        if n.kind == "unparsed"
    )
    table = Table(columns, n_rows, digest, stored, unparsed=unparsed)
    return Reading(table, merge_notes([*raw.notes, *value_notes]), _settled(options, value_notes))


def _load_file(file: SourceFile, options: ReadOptions, folder: Path) -> Raw:
    raw = read_file(copy_file(file, folder), file.path.name, options, folder)
    if not raw.names or not count_rows(raw.rows):
        raise NoRows
    for name, value in file.partition:
        if name not in raw.names:
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
            rows = raw.rows.with_columns(pl.lit(cell, pl.String).alias(key(len(raw.names))))
            raw = replace(raw, names=(*raw.names, name), rows=rows)
    return raw


def _shown(file: SourceFile, fetched: Fetched) -> str:
    return str(fetched.origin) if file.path.suffix == SPOOL_SUFFIX else file.path.name


def _settled(options: ReadOptions, notes: Sequence[ReadNote]) -> ReadOptions:
    """The user's settings about values, and the decisions that a few rows could not repeat."""

    def entries(*kinds: str) -> tuple[str, ...]:
        return tuple(f"{note.columns[0]}={note.detail}" for note in notes if note.kind in kinds)

    details = {(note.kind, note.detail) for note in notes}
    orders = [order for order in ("day", "month", "year") if ("date_order", order) in details]
    comma = bool(details & {("decimal", "comma"), ("thousands", ".")})
    return ReadOptions(
        types=options.types,
        missing=(*options.missing, *entries("missing_code")),
        not_missing=(*options.not_missing, *entries("kept_word")),
        date_order=options.date_order or (orders[0] if len(orders) == 1 else None),  # type: ignore[arg-type]
        decimal=options.decimal or ("comma" if comma else "point"),
    )
