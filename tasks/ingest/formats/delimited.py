"""CSV and its relatives, read as text."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Literal, TextIO

import polars as pl

from tablesurvey.tasks.ingest.formats.fields import Splitter, find_separator, given_separator
from tablesurvey.tasks.ingest.formats.unpacking import chunks
from tablesurvey.tasks.ingest.layout.grid import TOP_ROWS, Grid, cut_table
from tablesurvey.tasks.ingest.limits import check_width
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw import MAX_HELD_BYTES, NoRows, Raw, Rows, key, new_file, spill
from tablesurvey.tasks.options.reading import ReadOptions

_NO_SEPARATOR = "\x1e"  # stands in for one in a file of a single column
_SNIFFED_BYTES = 1 << 20


def read_delimited(path: Path, options: ReadOptions, folder: Path) -> Raw:
    """`path` holds UTF-8."""
    with _open(path) as file:
        lines = file.readlines(_SNIFFED_BYTES)[options.skip_rows or 0 :][: 2 * TOP_ROWS]
    if not any(map(str.strip, lines)) and not options.skip_rows:
        raise NoRows
    found = (
        given_separator(options.separator) if options.separator else find_separator(lines or [""])
    )
    if found is None and _is_wrapped(lines):
        return read_delimited(_unwrap(path, folder), options, folder)
    separator = found or _NO_SEPARATOR
    widths = list(islice(_widths(path, separator), (options.skip_rows or 0) + TOP_ROWS))
    check_width(max(widths))

    notes = [ReadNote("separator", 1, found)] if found not in (",", None) else []
    cells = _read_regular(path, separator, max(widths), folder)
    if cells is None:
        regular, width, n_loose = _regularise(path, separator, folder)
        cells = _read(regular, ",", width, folder)
        notes += [ReadNote("loose_quotes", n_loose)] if n_loose else []
    raw = cut_table(Grid(cells, widths, _widths(path, separator)), options)
    return replace(raw, notes=(*notes, *raw.notes), separator=separator)


def _widths(path: Path, separator: str) -> Iterator[int]:
    with _open(path) as file:
        yield from map(len, Splitter(file, separator))


def _is_wrapped(lines: Sequence[str]) -> bool:
    """Whether whole lines are in quotes, as Excel saves a file that it opened as one column."""
    rows = [row[0] + "\n" for row in Splitter(lines, _NO_SEPARATOR) if row]
    if len(rows) < 2 or not all(line.startswith('"') for line in lines if line.strip()):
        return False
    inner = find_separator(rows)
    return inner in (",", ";", "\t") and rows[0].count(str(inner)) > 1


def _unwrap(path: Path, folder: Path) -> Path:
    bare = new_file(folder)
    with _open(path) as source, _open(bare, "w") as target:
        target.writelines("".join(row) + "\n" for row in Splitter(source, _NO_SEPARATOR))
    return bare


def _open(path: Path, mode: Literal["r", "w"] = "r") -> TextIO:
    return path.open(mode, encoding="utf-8", newline="")


def _read_regular(path: Path, separator: str, width: int, folder: Path) -> Rows | None:
    """The cells of a file that keeps the rules of CSV. Polars is fast, and right only for those."""
    if separator == " " or not separator.isascii():
        return None
    inner = rf'[^"\r\n\x{ord(separator):02x}]'
    stray_quote_or_return = rf'{inner}"{inner}|\x{ord(separator):02x} +"|\r[^\n]'
    for chunk in chunks(path):
        if (b'"' in chunk or b"\r" in chunk) and pl.Series(
            [chunk.decode(errors="ignore")]
        ).str.contains(stray_quote_or_return).item():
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
        schema={key(place): pl.String for place in range(max(1, width))},
        missing_columns="insert",
        glob=False,
    )
    return cells.collect() if path.stat().st_size <= MAX_HELD_BYTES else spill(cells, folder)


def _regularise(path: Path, separator: str, folder: Path) -> tuple[Path, int, int]:
    """Write the file again by the rules. Also gives its width and its count of loose rows."""
    regular, width = new_file(folder), 1
    with _open(path) as source, _open(regular, "w") as target:
        splitter, writer = Splitter(source, separator), csv.writer(target)
        for row in splitter:
            width = max(width, len(row))
            writer.writerow(row)
    check_width(width)
    return regular, width, splitter.n_loose
