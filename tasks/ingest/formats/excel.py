"""Excel and OpenDocument workbooks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import fastexcel
import polars as pl

from tablesurvey.tasks.ingest.inference.number_parsing import AMBIGUOUS_POINT
from tablesurvey.tasks.ingest.layout.table_extraction import CellGrid, extract_table
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import RawTable
from tablesurvey.tasks.options.reading import ReadOptions, setting
from tablesurvey.tasks.outcomes import InputError, unknown

# A sheet with fewer numbers than this is a cover or notes, if a far larger sheet follows it.
MIN_NUMBERS = 6
LARGER = 2


def read_workbook(path: Path, options: ReadOptions) -> RawTable:
    try:
        book = fastexcel.read_excel(path.read_bytes())
        name, text = _choose_sheet(book, options.sheet)
        cells = _exact_cells(book, name, text)
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"It is damaged, locked or not a workbook: {cause}.") from error
    raw = extract_table(CellGrid(cells), options)
    others = tuple(other for other in book.sheet_names if other != name)
    notes = [ReadNote("sheet", len(others), name, examples=others)] if others else []
    return replace(raw, notes=(*notes, *raw.notes))


def _load(
    book: fastexcel.ExcelReader, name: str, dtype: Literal["string", "float", "boolean"]
) -> tuple[pl.DataFrame, bool]:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    return pl.DataFrame(sheet) if sheet.width else pl.DataFrame(), sheet.visible == "visible"


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> tuple[str, pl.DataFrame]:
    """The named sheet, or else the first visible one with a table on it."""
    names: Sequence[str] = book.sheet_names
    if wanted is not None:
        if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            wanted = names[int(wanted) - 1]
        if wanted not in names:
            raise unknown("sheet", wanted, names)
        return wanted, _load(book, wanted, "string")[0]
    chosen, most = None, 0
    for name in names:
        text, visible = _load(book, name, "string")
        n_cells = sum(column.count() for column in text)
        if visible and n_cells > LARGER * most:
            chosen, most = (name, text), n_cells
            n_numbers = sum(column.cast(pl.Float64, strict=False).count() for column in text)
            if n_numbers >= MIN_NUMBERS and text.width > 1:
                break
    if chosen is None:
        raise InputError(
            f"It is empty: no visible sheet has rows. Name a hidden one with {setting('sheet')}."
        )
    return chosen


def _exact_cells(book: fastexcel.ExcelReader, name: str, text: pl.DataFrame) -> pl.DataFrame:
    """The cells as text that parses back exactly. fastexcel's own has only nine decimals."""
    if text.is_empty():
        raise InputError(f"Sheet {name!r} is empty: it has no rows.")
    numbers = _load(book, name, "float")[0]
    stored_as_number = None
    columns = []
    for col, (cells, exact) in enumerate(zip(text, numbers, strict=True)):
        rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
        cells = exact.cast(pl.String).zip_with(rounded, cells)
        grouped = cells.str.contains(AMBIGUOUS_POINT).fill_null(False)
        if grouped.any() and grouped.sum() == cells.str.contains(r"^-?\d+\.\d+$").sum():
            # A number cell's 1.234 is not ambiguous, and as 1.2340 it cannot be taken for 1234.
            if stored_as_number is None:
                stored_as_number = _load(book, name, "boolean")[0]
            certain = grouped & stored_as_number.to_series(col).is_not_null()
            cells = (cells + "0").zip_with(certain, cells)
        # A time of day is stored as a timestamp on day zero.
        columns.append(cells.str.replace(r"^(?:1899-12-3[01]|1904-01-01) (\d\d:)", "${1}"))
    return pl.DataFrame({f"{col}": cells for col, cells in enumerate(columns)})
