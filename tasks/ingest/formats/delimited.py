"""CSV and its relatives, read as text."""

import csv
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Literal, TextIO

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.formats.aligned import Span, find_spans, split_aligned
from tablesurvey.tasks.ingest.formats.compression_and_encoding import chunks
from tablesurvey.tasks.ingest.formats.delimiter_sniffing import (
    Tokeniser,
    given_separator,
    is_comment_or_rule,
    sniff_separator,
)
from tablesurvey.tasks.ingest.layout.table_extraction import HEAD_ROWS, CellGrid, extract_table
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import (
    BYTES_PER_CELL,
    NoRows,
    RawTable,
    Rows,
    check_width,
    fits_memory,
    key,
    new_file,
    spill,
)
from tablesurvey.tasks.options.reading import ReadOptions

_NO_SEPARATOR = "\x1e"  # stands in for one in a file of a single column
_SNIFFED_BYTES = 1 << 20


def read_delimited(path: Path, options: ReadOptions, folder: Path) -> RawTable:
    """`path` holds UTF-8."""
    with _open(path) as file:
        lines = file.readlines(_SNIFFED_BYTES)[options.skip_rows or 0 :][: 2 * HEAD_ROWS]
    if not any(map(str.strip, lines)) and not options.skip_rows:
        raise NoRows
    found = (
        given_separator(options.separator) if options.separator else sniff_separator(lines or [""])
    )
    if found is None and _is_wrapped(lines):
        return read_delimited(_unwrap(path, folder), options, folder)
    if _may_be_aligned(lines, found, options) and (spans := find_spans(lines)):
        raw = extract_table(CellGrid(_read_aligned(path, spans, folder)), options)
        return replace(raw, notes=(ReadNote("aligned", len(spans)), *raw.notes), separator=" ")
    separator = found or _NO_SEPARATOR
    widths = list(islice(_widths(path, separator), (options.skip_rows or 0) + HEAD_ROWS))
    check_width(max(widths))

    notes = [ReadNote("separator", 1, found)] if found not in (",", None) else []
    cells = _read_standard(path, separator, max(widths), folder)
    if cells is None:
        with _open(path) as file:
            tokeniser = Tokeniser(file, separator)
            cells = _read_rows(tokeniser, folder)
        notes += [ReadNote("loose_quotes", tokeniser.n_malformed)] if tokeniser.n_malformed else []
    all_widths = cache(lambda: np.fromiter(_widths(path, separator), np.int32))
    grid = CellGrid(cells, widths, all_widths, ends_abruptly=_ends_abruptly(path))
    raw = extract_table(grid, options)
    return replace(raw, notes=(*notes, *raw.notes), separator=separator)


def _may_be_aligned(lines: Sequence[str], found: str | None, options: ReadOptions) -> bool:
    """A separator that the header lacks is only part of some values, as in 1,234."""
    if found in (None, " "):
        return True
    padded = [line for line in lines if "  " in line.strip() and not is_comment_or_rule(line)]
    return not options.separator and found in ",:" and bool(padded) and found not in padded[0]


def _read_aligned(path: Path, spans: Sequence[Span], folder: Path) -> Rows:
    with _open(path) as file:
        return _read_rows((split_aligned(line, spans) for line in file), folder)


def _ends_abruptly(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() not in b"\r\n\x1a"


def _widths(path: Path, separator: str) -> Iterator[int]:
    with _open(path) as file:
        yield from map(len, Tokeniser(file, separator))


def _is_wrapped(lines: Sequence[str]) -> bool:
    """Whether whole lines are in quotes, as Excel saves a file that it opened as one column."""
    rows = [row[0] + "\n" for row in Tokeniser(lines, _NO_SEPARATOR) if row]
    if len(rows) < 2 or not all(line.startswith('"') for line in lines if line.strip()):
        return False
    inner = sniff_separator(rows)
    return inner in (",", ";", "\t") and rows[0].count(str(inner)) > 1


def _unwrap(path: Path, folder: Path) -> Path:
    bare = new_file(folder)
    with _open(path) as source, _open(bare, "w") as target:
        target.writelines("".join(row) + "\n" for row in Tokeniser(source, _NO_SEPARATOR))
    return bare


def _open(path: Path, mode: Literal["r", "w"] = "r") -> TextIO:
    return path.open(mode, encoding="utf-8", newline="")


def _read_standard(path: Path, separator: str, width: int, folder: Path) -> Rows | None:
    """The cells of a file that is standard CSV, or None. Polars is fast, but misreads others."""
    if separator == " " or not separator.isascii():
        return None
    inner = rf'[^"\r\n\x{ord(separator):02x}]'
    malformed = rf'{inner}"{inner}|\x{ord(separator):02x} +"|\r[^\n]'
    for chunk in chunks(path):
        suspect = b'"' in chunk or b"\r" in chunk
        if suspect and pl.Series([chunk.decode(errors="ignore")]).str.contains(malformed).item():
            return None
    try:
        return _read(path, separator, width, folder)
    except pl.exceptions.ComputeError:  # a late row that is longer, or a quote left open
        return None


def _read(path: Path, separator: str, width: int, folder: Path) -> Rows:
    cells = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        schema={key(col): pl.String for col in range(max(1, width))},
        missing_columns="insert",
        glob=False,
    )
    small = fits_memory(path.stat().st_size // BYTES_PER_CELL)
    return cells.collect() if small else spill(cells, folder)


def _read_rows(rows: Iterable[list[str]], folder: Path) -> Rows:
    """By way of a file of standard CSV, so that they need not fit in memory."""
    standard, width = new_file(folder), 1
    with _open(standard, "w") as target:
        writer = csv.writer(target)
        for row in rows:
            width = max(width, len(row))
            writer.writerow(row)
    check_width(width)
    return _read(standard, ",", width, folder)
