"""CSV files and workbooks whose cells a spreadsheet will not run as formulas."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from tablesurvey.reports.document import Cell, DataTable, Document, Number, Sparkline, plain, walk
from tablesurvey.reports.text import count
from tablesurvey.tasks.files import replacing
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.scratch import ScratchFolder

# Or its blocks, at least one, which are never held together and may be gone through again.
Frame = pl.DataFrame | Iterable[pl.DataFrame]

# Spreadsheets skip leading blanks, and some take the full-width signs for the plain ones.
FORMULA_START = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
PLAIN_NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
# With no letter, a cell can name no function, cell or program.
PHONE_NUMBER = r"^[+-][0-9 ()./-]*$"

ROW_GROUP_ROWS = 65_536  # The writer holds several at once.

# What a sheet of Excel holds.
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
MAX_DIGITS = 15
FIRST_DATE = date(1900, 3, 1)  # Before it, spreadsheets disagree by a day.
_OTHERWISE = "Export to .csv or .parquet instead."
NUMBER_FORMATS = {
    pl.String: "@",
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
}


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx", ".parquet"):
        raise InputError(f"Cannot export to {path}: name a .csv, .xlsx or .parquet file.")


def write_frame(frame: Frame, path: Path) -> int:
    """Write the format that the suffix names. Returns how many cells got an apostrophe."""
    check_suffix(path)
    with replacing(path) as file:
        if path.suffix.lower() == ".csv":
            return write_csv(frame, file)
        if path.suffix.lower() == ".xlsx":
            write_xlsx(frame, file)
        else:
            _write_parquet(frame, file)
    return 0


def _write_parquet(frame: Frame, file: IO[bytes]) -> None:
    """Polars cannot append to a file, but it draws on a source as fast as it writes."""
    blocks = iter(_blocks(frame))
    first = next(blocks)
    source = register_io_source(lambda *_: chain([first], blocks), schema=first.schema)
    source.sink_parquet(file, row_group_size=ROW_GROUP_ROWS)


def write_csv(frame: Frame, file: IO[bytes], names: Sequence[str | None] = ()) -> int:
    """Write UTF-8 with an apostrophe before any text, names included, that starts like a formula.

    Nested values are written as JSON and bytes as hexadecimal digits. `names`, which need not be
    distinct, replace the frame's. Returns how many cells got an apostrophe.
    """
    blocks = iter(_blocks(frame))
    first = next(blocks)
    named = enumerate(names or first.columns)
    header = pl.DataFrame([pl.Series(str(i), [name], pl.String) for i, name in named])
    text, n_guarded = pl.col(pl.String), 0
    runs = text.str.contains(FORMULA_START) & ~text.str.contains(f"{PLAIN_NUMBER}|{PHONE_NUMBER}")
    guard = pl.when(runs).then("'" + text).otherwise(text).name.keep()
    for part in chain([header], map(_flatten, chain([first], blocks))):
        texts = [cells for cells in part if cells.dtype == pl.String]
        n_runs = pl.concat(texts).to_frame().select(runs.sum()).item() if texts else 0
        guarded, n_guarded = part.with_columns(guard) if n_runs else part, n_guarded + n_runs
        # Without the byte order mark, Excel reads UTF-8 as a legacy encoding.
        guarded.write_csv(file, include_header=False, include_bom=part is header)
    return n_guarded


def write_xlsx(frame: Frame, file: IO[bytes]) -> None:
    """Write one sheet. Text is stored as text, as is a column that a sheet would alter."""
    import xlsxwriter

    empty = next(iter(_blocks(frame))).clear()
    names, altered = empty.columns, set[str]()
    _check_size(sum(block.height for block in _blocks(frame)), len(names))
    for block in map(_flatten, _blocks(frame)):
        _check_lengths(names, block)
        altered.update(values.name for values in block if not _sheet_keeps(values))

    def cells(block: pl.DataFrame) -> pl.DataFrame:
        return _flatten(block).cast(dict.fromkeys(altered, pl.String))

    with ScratchFolder() as scratch:
        options = {"constant_memory": True, "tmpdir": str(scratch.path), "use_zip64": True}
        book = xlsxwriter.Workbook(file, options)
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        styles = {kind: book.add_format({"num_format": f}) for kind, f in NUMBER_FORMATS.items()}
        as_text = styles[pl.String]

        def write_text(_: object, row: int, column: int, text: str, *__: object) -> int:
            if text.startswith("<r>"):  # XlsxWriter would take it for its own markup.
                return sheet.write_rich_string(row, column, text[:1], as_text, text[1:], as_text)
            return sheet.write_string(row, column, text, as_text)

        sheet.add_write_handler(str, write_text)
        sheet.set_column(0, len(names) - 1, 18)  # A date that does not fit shows as ####.
        sheet.write_row(0, 0, names)
        column_styles = [styles.get(dtype.base_type()) for dtype in cells(empty).dtypes]
        rows = chain.from_iterable(cells(block).iter_rows() for block in _blocks(frame))
        for row, values in enumerate(rows, start=1):
            for column, value in enumerate(values):
                if value is not None:
                    sheet.write(row, column, value, column_styles[column])
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _sheet_keeps(values: pl.Series) -> bool:
    dtype = values.dtype
    if dtype.is_float():
        is_kept = values.is_finite().all()
    elif dtype.is_numeric():
        digits = values.cast(pl.String).str.replace_all(r"\D", "").str.strip_chars_start("0")
        is_kept = (digits.str.len_chars() <= MAX_DIGITS).all()
    elif dtype in (pl.Date, pl.Datetime):
        is_kept = not getattr(dtype, "time_zone", None) and (values.dt.date() >= FIRST_DATE).all()
    else:
        is_kept = True
    return is_kept


def _check_size(n_rows: int, n_columns: int) -> None:
    if n_rows >= MAX_SHEET_ROWS or n_columns > MAX_SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {MAX_SHEET_ROWS - 1:,} rows of {MAX_SHEET_COLUMNS:,} columns, "
            f"and these are {n_rows:,} of {n_columns:,}. {_OTHERWISE}"
        )


def _check_lengths(names: Sequence[str], cells: pl.DataFrame) -> None:
    for name, values in zip(names, cells, strict=True):
        if values.dtype == pl.String and (values.str.len_chars() > MAX_CELL_CHARACTERS).any():
            raise InputError(
                f"Column {name!r} has text of over {MAX_CELL_CHARACTERS:,} characters, "
                f"which is more than a sheet's cell holds. {_OTHERWISE}"
            )


def guard_notice(n_cells: int) -> str:
    return (
        f"Put an apostrophe before {count(n_cells, 'cell')} that a spreadsheet would run as a "
        "formula. For the exact text, write .xlsx or .parquet."
    )


def _blocks(frame: Frame) -> Iterable[pl.DataFrame]:
    return [frame] if isinstance(frame, pl.DataFrame) else frame


def _flatten(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(_cells(pl.nth(i), d).alias(str(i)) for i, d in enumerate(frame.dtypes))


def _cells(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_nested():
        encoded = pl.struct(values.alias("v")).struct.json_encode()
        return pl.when(values.is_not_null()).then(
            encoded.str.strip_prefix('{"v":').str.strip_suffix("}")
        )
    if dtype == pl.Binary:
        return values.bin.encode("hex")
    if dtype == pl.Duration:
        return values.dt.to_string()
    return values.cast(pl.String) if dtype in (pl.Categorical, pl.Enum) else values


def write_tables(document: Document, folder: Path) -> None:
    """The report's named tables, with every row and unrounded figures."""
    folder.mkdir(exist_ok=True)
    for table in walk(document.blocks):
        if isinstance(table, DataTable) and table.name:
            whole = table.exported or table
            first = whole.rows[0] if whole.rows else whole.header
            kept = [i for i, cell in enumerate(first) if not isinstance(cell, Sparkline)]
            cells = [[_exact(row[i]) for i in kept] for row in whole.rows]
            schema = {str(i): pl.String for i in kept}
            frame = pl.DataFrame(cells, schema=schema, orient="row")
            with (folder / f"{table.name}.csv").open("wb") as file:
                write_csv(frame, file, [_exact(whole.header[i]) for i in kept])


def _exact(cell: Cell) -> str | None:
    if isinstance(cell, Number):
        return f"{cell.value:.15g}"
    return plain(cell).encode(errors="replace").decode() or None
