"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tablesurvey.tasks.ingest.formats.compression_and_encoding import zip_chunks
from tablesurvey.tasks.ingest.formats.dataframes import BATCH_ROWS
from tablesurvey.tasks.ingest.inference.number_parsing import AMBIGUOUS_POINT
from tablesurvey.tasks.ingest.layout.table_extraction import CellGrid, extract_table
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import RawTable, key
from tablesurvey.tasks.options.reading import ReadOptions, setting
from tablesurvey.tasks.outcomes import InputError, unknown

# A sheet with fewer numbers than this is a cover or notes, if a far larger sheet follows it.
MIN_NUMBERS = 6
LARGER = 2
# The reader holds every cell of the rectangle around the filled ones, at 32 bytes each.
MAX_SPARSE_CELLS = 4_000_000
MIN_FILLED_SHARE = 0.01

_FILLED_CELL = r'<(?:\w+:)?c\s[^>]*?\br="[A-Z]+\d+"(?:[^>]*[^>/])?><[^/]'
_DAY_ZERO = datetime(1899, 12, 31)
_FIRST_REAL_DATE = datetime(1900, 3, 1)

# By sheet, the first and last cell of each merged range, as row and column.
Merges = dict[str, list[tuple[tuple[int, int], tuple[int, int]]]]


def read_workbook(path: Path, options: ReadOptions) -> RawTable:
    try:
        # The reader expands every sheet of an .ods file on opening it.
        merges = _scan_ods(path) if "content.xml" in _members(path) else None
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            name, grid, notes = _choose_sheet(book, path, options.sheet, merges)
            others = tuple(other for other in book.sheet_names if other != name)
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        expat.ExpatError,
    ) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"It is damaged, locked or not a workbook: {cause}.") from error
    if not _n_filled(grid):
        raise InputError(f"Sheet {name!r} is empty: it has no rows.")
    raw = extract_table(grid, options)
    chosen = [ReadNote("sheet", len(others), name, examples=others)] if others else []
    return replace(raw, notes=(*chosen, *notes, *raw.notes))


def _n_filled(grid: CellGrid) -> int:
    return sum(column.count() for column in grid.cells.lazy().collect())


def _choose_sheet(
    book: CalamineWorkbook, path: Path, wanted: str | None, merges: Merges | None
) -> tuple[str, CellGrid, list[ReadNote]]:
    """The named sheet, or else the first visible one with a table on it."""
    names = book.sheet_names
    if wanted is not None:
        if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            wanted = names[int(wanted) - 1]
        if wanted not in names:
            raise unknown("sheet", wanted, names)
        return wanted, *_load(book, path, wanted, merges)
    chosen, most = None, 0
    for sheet in book.sheets_metadata:
        if sheet.visible != SheetVisibleEnum.Visible or sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        grid, notes = _load(book, path, sheet.name, merges)
        if _n_filled(grid) > LARGER * most:
            chosen, most = (sheet.name, grid, notes), _n_filled(grid)
            numbers = grid.cells.lazy().cast(pl.Float64, strict=False).collect()
            if sum(column.count() for column in numbers) >= MIN_NUMBERS and numbers.width > 1:
                break
    if chosen is None:
        raise InputError(
            f"It is empty: no visible sheet has rows. Name a hidden one with {setting('sheet')}."
        )
    return chosen


def _load(
    book: CalamineWorkbook, path: Path, name: str, merges: Merges | None
) -> tuple[CellGrid, list[ReadNote]]:
    """Rows count from the top of the sheet, and columns from the first that is filled."""
    if member := _sheet_member(path, _members(path), name):
        _scan_xlsx(path, member, name)
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges is None)
    if sheet.start is None:
        return CellGrid(pl.DataFrame()), []
    if not member and sheet.width * sheet.height > MAX_SPARSE_CELLS:
        n_filled = sum(len(row) - row.count(None) for row in sheet.iter_rows(empty_as_none=True))
        _check_extent(name, sheet.total_height + 1, sheet.total_width + 1, n_filled)
    columns: list[list] = [[] for _ in range(sheet.width)]
    rows = sheet.iter_rows(empty_as_none=True)
    while batch := list(islice(rows, BATCH_ROWS)):
        for column, more in zip(columns, zip(*batch, strict=True), strict=True):
            column.extend(more)
    texts, n_durations = {}, 0
    for col, cells in enumerate(columns):
        texts[key(col)], n = _as_text(cells)
        n_durations += n
        cells.clear()
    left = sheet.start[1]
    merged = [
        (col - left, top, bottom)
        for (top, col), (bottom, _) in (
            sheet.merged_cell_ranges if merges is None else merges.get(name, [])
        )
        if bottom > top and 0 <= col - left < sheet.width
    ]
    notes = [ReadNote("duration_cells", n_durations)] if n_durations else []
    return CellGrid(pl.DataFrame(texts), merged=merged), notes


def _as_text(cells: Sequence[Any]) -> tuple[pl.Series, int]:
    """A column as text that parses back exactly, and how many of its cells were durations."""
    types = set(map(type, cells))
    # Under a clock's format, 25 hours come as one o'clock on the first day of 1900.
    overflows = {time, datetime} <= types and all(
        cell < _FIRST_REAL_DATE for cell in cells if type(cell) is datetime
    )
    n_durations = 0
    if timedelta in types or overflows:
        seconds = list(map(_seconds, cells))
        n_durations = len(seconds) - seconds.count(None)
        cells = [cell if s is None else s for cell, s in zip(cells, seconds, strict=True)]
    text = pl.Series([_cell_text(cell) for cell in cells], dtype=pl.String)
    grouped = text.str.contains(AMBIGUOUS_POINT).fill_null(False)
    if grouped.any() and grouped.sum() == text.str.contains(r"^-?\d+\.\d+$").sum():
        # A number cell's 1.234 is not ambiguous, and as 1.2340 it cannot be taken for 1234.
        is_number = pl.Series([type(cell) is float for cell in cells])
        text = (text + "0").zip_with(grouped & is_number, text)
    return text, n_durations


def _seconds(cell: Any) -> float | None:
    if type(cell) is date:
        cell = datetime.combine(cell, time())
    if type(cell) is time:
        cell = datetime.combine(_DAY_ZERO, cell)
    if type(cell) is datetime and cell < _FIRST_REAL_DATE:
        cell -= _DAY_ZERO
    return round(cell.total_seconds(), 3) if type(cell) is timedelta else None


def _cell_text(cell: Any) -> str | None:
    kind = type(cell)
    if kind is float:
        return repr(cell).removesuffix(".0") if abs(cell) < 1e16 else f"{cell:.0f}"
    if cell is None or kind is str:
        return cell or None  # an error cell is an empty string
    if kind is date:
        return f"{cell} 00:00:00"  # as its neighbours that have a time of day
    return str(cell).lower()


def _members(path: Path) -> list[str]:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return []
        return zipfile.ZipFile(file).namelist()


def _sheet_member(path: Path, members: Sequence[str], name: str) -> str | None:
    """The part of an .xlsx archive that holds a sheet's cells."""
    parts = ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not set(parts) <= set(members):
        return None
    book, links = (ElementTree.fromstring(b"".join(zip_chunks(path, part))) for part in parts)
    ids = {
        value
        for sheet in book.iterfind(".//{*}sheet")
        for attribute, value in sheet.items()
        if sheet.get("name") == name and attribute.endswith("}id")
    }
    targets = (link.get("Target", "") for link in links if link.get("Id") in ids)
    found = (str(PurePosixPath("/xl", target))[1:] for target in targets)
    return next((member for member in found if member in members), None)


def _scan_xlsx(path: Path, member: str, name: str) -> None:
    """Check a sheet's extent without loading it."""
    n_filled, last_row, last_column = 0, 0, ""
    for chunk in zip_chunks(path, member):
        tags = pl.Series([chunk.decode(errors="ignore")]).str.extract_all(_FILLED_CELL)[0]
        if len(tags):
            cells = tags.str.extract_groups(r'\br="([A-Z]+)(\d+)"').struct.unnest()
            n_filled += len(tags)
            last_row = max(last_row, int(cells["2"][-1]))
            last_column = max([last_column, *cells["1"].unique()], key=lambda c: (len(c), c))
    width = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(last_column[::-1]))
    _check_extent(name, last_row, width, n_filled)


def _scan_ods(path: Path) -> Merges:
    """Check each sheet's extent, and find the merged ranges, which the reader does not give."""
    merges: Merges = {}
    name, top, bottom, left, width, height, n_filled = "", 0, 0, 0, 0, 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal name, top, bottom, left, width, height, n_filled

        def count(what: str) -> int:
            written = attributes.get(f"table:number-{what}", "")
            return int(written) if written.isdecimal() else 1

        if tag == "table:table":
            _check_extent(name, height, width, n_filled)
            name, bottom, width, height, n_filled = attributes.get("table:name", ""), 0, 0, 0, 0
        elif tag == "table:table-row":
            top, bottom, left = bottom, bottom + count("rows-repeated"), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            if (n_rows := count("rows-spanned")) > 1:
                merges.setdefault(name, []).append(((top, left), (top + n_rows - 1, left)))
            left += count("columns-repeated")
            if "office:value-type" in attributes:
                n_filled += 1  # once, or a few bytes could ask for a billion repeats
                width, height = max(width, left), bottom

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    for chunk in zip_chunks(path, "content.xml"):
        parser.Parse(chunk)
    _check_extent(name, height, width, n_filled)
    return merges


def _check_extent(name: str, height: int, width: int, n_filled: int) -> None:
    """Refuse a sheet whose stray cell would make the reader take gigabytes."""
    if width * height > max(MAX_SPARSE_CELLS, n_filled / MIN_FILLED_SHARE):
        from xlsxwriter.utility import xl_col_to_name

        raise InputError(
            f"Sheet {name!r} reaches to row {height:,} and column {xl_col_to_name(width - 1)}, "
            f"but has only {n_filled:,} filled cells. Delete the stray cells there, far from the "
            "table."
        )
