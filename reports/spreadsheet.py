"""CSV files and workbooks whose cells a spreadsheet will not run as formulas."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import IO

import polars as pl

from tablesurvey.reports.document import Cell, DataTable, Document, Number, Sparkline, plain, walk
from tablesurvey.reports.text import count
from tablesurvey.tasks.files import replacing
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.scratch import ScratchFolder

# Spreadsheets skip leading blanks, and some take the full-width signs for the plain ones.
FORMULA_START = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
PLAIN_NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
# With no letter, a cell can name no function, cell or program.
PHONE_NUMBER = r"^[+-][0-9 ()./-]*$"

# What a sheet of Excel holds.
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
MAX_DIGITS = 15
FIRST_DATE = date(1900, 3, 1)  # Before it, spreadsheets disagree by a day.
NUMBER_FORMATS = {
    pl.String: "@",
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
}


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx", ".parquet"):
        raise InputError(f"Cannot export to {path}: name a .csv, .xlsx or .parquet file.")


def write_frame(frame: pl.DataFrame, path: Path) -> int:
    """Write the format that the suffix names. Returns how many cells got an apostrophe."""
    check_suffix(path)
    with replacing(path) as file:
        if path.suffix.lower() == ".csv":
            return write_csv(frame, file)
        if path.suffix.lower() == ".xlsx":
            write_xlsx(frame, file)
        else:
            frame.write_parquet(file)
    return 0


def write_csv(frame: pl.DataFrame, file: IO[bytes], names: Sequence[str | None] = ()) -> int:
    """Write UTF-8 with an apostrophe before any text, names included, that starts like a formula.

    Nested values are written as JSON and bytes as hexadecimal digits. `names`, which need not be
    distinct, replace the frame's. Returns how many cells got an apostrophe.
    """
    header = pl.Series(names or frame.columns, dtype=pl.String).to_frame().transpose()
    text, n_guarded = pl.col(pl.String), 0
    runs = text.str.contains(FORMULA_START) & ~text.str.contains(f"{PLAIN_NUMBER}|{PHONE_NUMBER}")
    for part in (header, _flatten(frame)):
        n_guarded += int(part.select(runs.sum()).to_numpy().sum())
        guarded = part.with_columns(pl.when(runs).then("'" + text).otherwise(text).name.keep())
        # Without the byte order mark, Excel reads UTF-8 as a legacy encoding.
        guarded.write_csv(file, include_header=False, include_bom=part is header)
    return n_guarded


def write_xlsx(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Write one sheet. Text is stored as text, as is a column that a sheet would alter."""
    import xlsxwriter

    cells = pl.DataFrame([_for_sheet(values) for values in _flatten(frame)])
    _check_fits_sheet(frame.columns, cells)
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
        sheet.set_column(0, cells.width - 1, 18)  # A date that does not fit shows as ####.
        sheet.write_row(0, 0, frame.columns)
        column_styles = [styles.get(dtype.base_type()) for dtype in cells.dtypes]
        for row, values in enumerate(cells.iter_rows(), start=1):
            for column, value in enumerate(values):
                if value is not None:
                    sheet.write(row, column, value, column_styles[column])
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _for_sheet(values: pl.Series) -> pl.Series:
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
    return values if is_kept else values.cast(pl.String)


def _check_fits_sheet(names: Sequence[str], cells: pl.DataFrame) -> None:
    otherwise = "Export to .csv or .parquet instead."
    if cells.height >= MAX_SHEET_ROWS or cells.width > MAX_SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {MAX_SHEET_ROWS - 1:,} rows of {MAX_SHEET_COLUMNS:,} columns, "
            f"and these are {cells.height:,} of {cells.width:,}. {otherwise}"
        )
    for name, values in zip(names, cells, strict=True):
        if values.dtype == pl.String and (values.str.len_chars() > MAX_CELL_CHARACTERS).any():
            raise InputError(
                f"Column {name!r} has text of over {MAX_CELL_CHARACTERS:,} characters, "
                f"which is more than a sheet's cell holds. {otherwise}"
            )


def guard_notice(n_cells: int) -> str:
    return (
        f"Put an apostrophe before {count(n_cells, 'cell')} that a spreadsheet would run as a "
        "formula. For the exact text, write .xlsx or .parquet."
    )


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
