"""From fetched content to a typed table, with inferred types or those of an earlier survey."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tablesurvey.tasks.ingest.content_hash import hash_content
from tablesurvey.tasks.ingest.filtering import run_query
from tablesurvey.tasks.ingest.formats.format_detection import join_files, read_file
from tablesurvey.tasks.ingest.inference.date_parsing import DATE_ORDERS
from tablesurvey.tasks.ingest.inference.missing_markers import NO_SENTINELS, kept_codes
from tablesurvey.tasks.ingest.inference.precedent import Precedent
from tablesurvey.tasks.ingest.inference.type_inference import infer_types
from tablesurvey.tasks.ingest.names import sql_names
from tablesurvey.tasks.ingest.notes import ReadNote, merge_notes
from tablesurvey.tasks.ingest.raw_table import (
    SPOOL_SUFFIX,
    NoRows,
    RawTable,
    Rows,
    count_rows,
    fits_memory,
    in_memory,
    key,
    new_file,
    run_rows,
    scan_rows,
    spill,
    write_rows,
)
from tablesurvey.tasks.ingest.roll_up import RowOptions, select_rows
from tablesurvey.tasks.ingest.sources.fetching import Fetched, fetch, working_folder
from tablesurvey.tasks.ingest.sources.paths import SourceFile, copy_file
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.scratch import ScratchFolder
from tablesurvey.tasks.table import Column, Table, UnparsedValues


@dataclass(frozen=True)
class Reading:
    table: Table
    notes: tuple[ReadNote, ...]
    options: ReadOptions  # with the inferred locale and markers, for `conform` to read new rows
    categorical: tuple[str, ...] = ()  # the columns that the source declares as such
    precedent: Precedent | None = None  # that was followed, which reading the same again needs
    other_table: bool = False  # as in `RawTable`


def read_table(source: object, options: ReadOptions | None = None) -> Table:
    """Fetch and read in one go, into memory, leaving no file behind."""
    options = options or ReadOptions()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = read(fetch(source, options, folder, settle=False), options, folder).table
        return table.loaded()


def read_rows(
    source: object, options: ReadOptions, chosen: RowOptions | None = None
) -> pl.DataFrame:
    """The rows for a user. Categoricals stay so, or a second read might take them for numbers."""
    with ScratchFolder() as scratch:
        folder = scratch.path
        reading = read(fetch(source, options, folder, settle=False), options, folder)
        rows = select_rows(reading.table, chosen or RowOptions(), folder).to_polars()
    for place, values in enumerate(rows.get_columns()):
        if values.name in reading.categorical and values.dtype == pl.String:
            rows.replace_column(place, values.cast(pl.Categorical))
    return rows


def read(
    fetched: Fetched,
    options: ReadOptions,
    scratch: Path,
    snapshot: bool = False,
    precedent: Precedent | None = None,
) -> Reading:
    """With `snapshot`, or if they do not fit in memory, the rows go to a file in `scratch`."""
    with working_folder(scratch) as folder:
        raw = _load(fetched, options, folder)
        build = _read_query if fetched.query else _build_table
        reading = build(raw, options, precedent or Precedent(), folder, snapshot)
    columns = tuple(
        replace(c, kept_codes=kept_codes(options, c.name)) if c.kind == "number" else c
        for c in reading.table.columns
    )
    table = replace(reading.table, columns=columns)
    return replace(reading, table=table, other_table=raw.other_table)


def _read_query(
    raw: RawTable,
    options: ReadOptions,
    precedent: Precedent,
    folder: Path,
    snapshot: bool,
) -> Reading:
    """Type the source, then run the query over it. `types` may name a column of either."""
    types = {name: kind for name, kind in options.types.items() if name in raw.names}
    with working_folder(folder) as inner:
        whole = _build_table(raw, replace(options, types=types), precedent, inner, False)
    result = run_query(whole.table, str(options.query), folder)
    given = {
        name: kind
        for name, kind in options.types.items()
        if name not in types or (name in result.names and "%" not in kind)
    }
    # The result's kinds are decided, and noted, afresh.
    notes = [
        note
        for note in whole.notes
        if note.kind not in ("identifier", "text", "code", "given_type")
    ]
    result = replace(result, notes=(*notes, *result.notes))
    reading = _build_table(result, ReadOptions(types=given), Precedent(), folder, snapshot)
    resolved = replace(whole.options, types=options.types)
    return replace(reading, options=resolved, precedent=whole.precedent)


def _load(fetched: Fetched, options: ReadOptions, folder: Path) -> RawTable:
    """The cells of all the source's files. They may be scanned from working files in `folder`."""
    if fetched.frame is not None:
        if not fetched.frame.names or not count_rows(fetched.frame.rows):
            raise InputError("The table is empty: it has no rows.")
        return fetched.frame
    parts: list[tuple[str, RawTable]] = []
    n_cells = 0
    for file, known in zip(fetched.files, _read_together(fetched, options, folder), strict=True):
        try:
            raw = _with_partition(known or _load_file(file, options, folder), file)
        except InputError as error:
            if isinstance(error, NoRows) and len(fetched.files) > 1:
                continue  # such as the export of a day without sales
            raise InputError(f"Cannot read {_shown(file, fetched)}. {error}") from error
        n_cells += count_rows(raw.rows) * len(raw.names)
        if parts and not fits_memory(2 * n_cells) and isinstance(raw.rows, pl.DataFrame):
            raw = replace(raw, rows=spill(raw.rows, folder))
        parts.append((file.path.name, raw))
    if not parts:
        raise InputError(f"The files of {fetched.origin} are empty: they have no rows.")
    raw = join_files(parts, folder)
    return replace(raw, notes=fetched.notes + raw.notes)


def _build_table(
    raw: RawTable,
    options: ReadOptions,
    precedent: Precedent,
    folder: Path,
    snapshot: bool,
) -> Reading:
    """A snapshot is written in `folder` and renamed into its parent."""
    types, rows, value_notes = infer_types(raw, options, precedent)
    columns = tuple(
        Column(key(col), name, sql_name, kind, dtype, spelling=spelling)
        for col, (name, sql_name, (kind, dtype, spelling)) in enumerate(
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
    digest = hash_content(columns, scan_rows(path) if path and too_many else rows)
    stored = path.replace(folder.parent / f"{digest}.parquet") if path else rows.lazy()
    unparsed = tuple(
        UnparsedValues(n.columns[0], n.count, n.examples)
        for n in value_notes
        if n.kind == "unparsed"
    )
    table = Table(
        columns, n_rows, digest, stored, unparsed=unparsed, run_rows=run_rows(len(columns))
    )
    notes = merge_notes([*raw.notes, *value_notes])
    declared = zip(raw.names, raw.rows.collect_schema().dtypes(), strict=True)
    categorical = tuple(name for name, dtype in declared if dtype in (pl.Categorical, pl.Enum))
    resolved = _resolved_options(options, value_notes, precedent, columns)
    return Reading(table, notes, resolved, categorical, precedent if precedent.columns else None)


def _read_together(
    fetched: Fetched, options: ReadOptions, folder: Path
) -> Iterable[RawTable | None]:
    if len(fetched.files) == 1:
        return [None]
    from tablesurvey.tasks.ingest.formats.small_files import read_together

    return read_together(fetched.files, options, folder)


def _load_file(file: SourceFile, options: ReadOptions, folder: Path) -> RawTable:
    raw = read_file(copy_file(file, folder), file.path.name, options, folder)
    if not raw.names or not count_rows(raw.rows):
        raise NoRows
    return raw


def _with_partition(raw: RawTable, file: SourceFile) -> RawTable:
    for name, value in file.partition:
        if name not in raw.names:
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
            rows = raw.rows.with_columns(pl.lit(cell, pl.String).alias(key(len(raw.names))))
            raw = replace(raw, names=(*raw.names, name), rows=rows)
    return raw


def _shown(file: SourceFile, fetched: Fetched) -> str:
    return str(fetched.origin) if file.path.suffix == SPOOL_SUFFIX else file.path.name


def _resolved_options(
    options: ReadOptions, notes: Sequence[ReadNote], precedent: Precedent, columns: Sequence[Column]
) -> ReadOptions:
    """The user's options, plus the inferences that a few new rows would be too few to repeat.

    What this version gave no occasion to decide is passed on from the one before.
    """

    def entries(kind: str) -> list[str]:
        return [f"{note.columns[0]}={note.detail}" for note in notes if note.kind == kind]

    before = [(c.name, precedent.columns[c.name]) for c in columns if c.name in precedent.columns]
    codes = [f"{name}={code:.15g}" for name, column in before for code in column.codes]
    kept = [f"{name}=NA" for name, column in before if column.keeps_na]
    details = {(note.kind, note.detail) for note in notes}
    orders = [order for order in DATE_ORDERS if ("date_order", order) in details]
    orders = orders or [order for order in DATE_ORDERS if order == precedent.date_order]
    comma = bool(details & {("decimal", "comma"), ("thousands", ".")})
    if not any(column.dtype == pl.Float64 for column in columns):
        comma = comma or precedent.decimal == "comma"
    return ReadOptions(
        types=options.types,
        missing=tuple(dict.fromkeys([*options.missing, *entries("missing_code"), *codes])),
        not_missing=tuple(dict.fromkeys([*options.not_missing, *entries("kept_word"), *kept])),
        date_order=options.date_order or (orders[0] if len(orders) == 1 else None),  # type: ignore[arg-type]
        decimal=options.decimal or ("comma" if comma else "point"),
    )


def conform(
    source: object,
    like: Sequence[Column],
    options: ReadOptions | None = None,
    as_text: bool = False,
) -> Table:
    """All the source's columns. Those that `like` names get its kinds and, if they fit, types.

    Pass the earlier `Reading.options`, so that dates, decimals and missing codes mean the same.
    With `as_text`, a typed source's strings are trimmed and searched for markers as a text file's.
    """
    options = options or ReadOptions()
    with tempfile.TemporaryDirectory() as scratch:
        fetched = fetch(source, options, Path(scratch), settle=False)
        table = conform_fetched(fetched, like, options, Path(scratch), as_text)
        return table.loaded()


def conform_fetched(
    fetched: Fetched, like: Sequence[Column], options: ReadOptions, scratch: Path, as_text: bool
) -> Table:
    """As `conform`. Rows that do not fit in memory go to a file in `scratch`."""
    with working_folder(scratch) as folder:
        raw = _load(fetched, options, folder)
        if fetched.query:
            queried = _read_query(raw, options, Precedent(), folder, snapshot=False).table
            raw = RawTable(tuple(c.name for c in queried.columns), queried.scan(), typed=True)
        known = [column for column in like if column.name in raw.names]
        if not known:
            expected = ", ".join(repr(column.name) for column in like[:8])
            raise InputError(f"The new rows have none of the survey's columns, such as {expected}.")
        pinned = _pinned_options(options, known, raw.names)
        raw = replace(raw, rows=_with_whole_codes(raw, known), typed=raw.typed and not as_text)
        table = _build_table(raw, pinned, Precedent(), folder, snapshot=False).table
    earlier = {column.name: column for column in known}
    casts = [_cast_like(table, c, earlier[c.name]) for c in table.columns if c.name in earlier]
    rows = table.scan().with_columns(cast for cast in casts if cast is not None)
    columns = tuple(
        replace(column, kind=earlier.get(column.name, column).kind, dtype=dtype)
        for column, dtype in zip(table.columns, rows.collect_schema().dtypes(), strict=True)
    )
    if not isinstance(table.rows, Path):
        return replace(table, columns=columns, rows=rows.collect().lazy())
    path = table.rows
    if any(cast is not None for cast in casts):
        write_rows(rows, path := new_file(scratch))
    return replace(table, columns=columns, rows=path)


def _with_whole_codes(raw: RawTable, like: Sequence[Column]) -> Rows:
    """Ids that were integers and still are need not be counted as text, which is costly."""
    rows, schema = raw.rows, raw.rows.collect_schema()
    for column in like:
        if column.kind == "identifier" and column.dtype == pl.Int64:
            field = key(raw.names.index(column.name))
            whole = pl.col(field).cast(pl.Int64, strict=False)
            fits = (whole.is_null() == pl.col(field).is_null()).all()
            if schema[field] == pl.String and in_memory(rows.select(fits)).item():
                rows = rows.with_columns(whole)
    return rows


def _pinned_options(
    options: ReadOptions, columns: Sequence[Column], names: Sequence[str]
) -> ReadOptions:
    """Options for a source with these `names`, that fix each marker and the `columns`' types."""

    def present(entries: Sequence[str]) -> tuple[str, ...]:
        return tuple(entry for entry in entries if entry.rpartition("=")[0] in {"", *names})

    chosen = {name: given for name, given in options.types.items() if name in names}
    formats = {name: given for name, given in chosen.items() if "%" in given}
    return replace(
        options,
        types=chosen | {c.name: formats.get(c.name, c.kind) for c in columns if c.kind != "nested"},
        missing=present(options.missing),
        not_missing=(*present(options.not_missing), NO_SENTINELS),
    )


def _cast_like(table: Table, column: Column, like: Column) -> pl.Expr | None:
    """None if the column keeps its type."""
    if column.dtype == like.dtype or like.kind == "nested":
        return None

    def holds(condition: pl.Expr) -> bool:
        return table.scan().select(condition.all()).collect(engine="streaming").item()

    values = pl.col(column.key)
    if holds(values.is_null()):
        return pl.lit(None, like.dtype).alias(column.key)
    if like.dtype == pl.Int64 and column.dtype == pl.String:
        return values.str.strip_suffix(".0").cast(pl.Int64, strict=False)
    if (column.dtype == pl.Time) != (like.dtype == pl.Time):
        raise InputError(f"Column {like.name!r} mixes up dates and times of day in the new rows.")
    fitted = values.cast(like.dtype, strict=False)
    # A lossy cast is not made: 2.5 in an integer column, or a time of day in a date column, stays.
    narrower = like.dtype in (pl.Int64, pl.Date)
    return None if narrower and not holds(fitted.cast(column.dtype).eq_missing(values)) else fitted
