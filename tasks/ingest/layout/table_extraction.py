"""Extract the table from a grid of text cells, as a text file or a sheet gives it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.inference.column import PADDING
from tablesurvey.tasks.ingest.layout.cell_types import Row, as_line, as_rows
from tablesurvey.tasks.ingest.layout.footer_detection import MAX_FOOTER_ROWS, count_footer
from tablesurvey.tasks.ingest.layout.header_detection import Header, find_header
from tablesurvey.tasks.ingest.names import unique_names
from tablesurvey.tasks.ingest.notes import ReadNote, shorten
from tablesurvey.tasks.ingest.raw_table import (
    NoRows,
    RawTable,
    Rows,
    check_width,
    count_rows,
    key,
    with_keys,
)
from tablesurvey.tasks.options.reading import ReadOptions, setting
from tablesurvey.tasks.outcomes import InputError

HEAD_ROWS = 400
HEAD_CELLS = 60_000  # fewer rows of a wide table
MIN_HEAD_ROWS = 40
_ROW = "row"  # the field for a row's position in the grid


@dataclass(frozen=True)
class CellGrid:
    cells: Rows  # all text, and null where blank
    widths: Sequence[int] = ()  # of a text file's first rows, in fields
    all_widths: Iterable[int] = ()  # of every row, at the cost of reading the file again


def extract_table(grid: CellGrid, options: ReadOptions) -> RawTable:
    cells = with_keys(grid.cells)
    fields = cells.collect_schema().names()
    check_width(len(fields))
    skipped = options.skip_rows or 0
    n_head = skipped + max(MIN_HEAD_ROWS, min(HEAD_ROWS, HEAD_CELLS // max(1, len(fields))))
    head = as_rows(cells.head(n_head).lazy().collect())
    if not any(map(any, head[skipped:])):
        raise NoRows
    header = find_header(head, options)
    notes = _header_notes(header, head)

    body = cells.with_row_index(_ROW).slice(header.stop)
    blank, repeated = _find_blank_and_repeated(body, header, head)
    n_footer, footer = _find_footer(body, blank, head[header.stop :], options)
    dropped = pl.concat([blank, repeated, footer[_ROW]])
    if len(dropped):
        body = body.filter(~pl.col(_ROW).is_in(dropped.implode()))
    notes += [
        ReadNote("blank_rows", len(blank)),
        ReadNote("repeated_header", len(repeated)),
        ReadNote(
            "footer_rows", n_footer, examples=shorten(map(as_line, as_rows(footer.drop(_ROW))))
        ),
    ]
    if count_rows(body) == 0:
        raise NoRows

    empty = _empty_fields(body, header)
    if grid.widths and header.stop > header.start:
        header, body, width_notes = _handle_ragged_rows(header, body, grid, empty, options)
        notes += width_notes
        empty = _empty_fields(body, header)
    kept = [col for col, field in enumerate(fields) if field not in empty]
    names, renamed = unique_names([header.names[col] for col in kept])
    notes += [
        ReadNote("empty_columns", len(empty)),
        *(renamed if header.stop > header.start else []),
    ]
    rows = with_keys(body.select(fields[col] for col in kept) if empty else body.drop(_ROW))
    return RawTable(names, rows, tuple(note for note in notes if note.count))


def _header_notes(header: Header, head: Sequence[Row]) -> list[ReadNote]:
    titles = shorten(as_line(row) for row in head[: header.start] if any(row))
    notes = [ReadNote("title_rows", header.start, examples=titles)]
    if header.stop == header.start:
        notes.append(ReadNote("no_header", 1))
    elif header.stop > header.start + 1:
        notes.append(ReadNote("header_rows", header.stop - header.start))
    return notes


def _stripped(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars(PADDING).fill_null("")


def _empty_fields(body: Rows, header: Header) -> set[str]:
    """The columns with neither a name nor a value."""
    nameless = (key(col) for col, name in enumerate(header.names) if not name)
    return {
        field
        for field in nameless
        if body.lazy().select(_stripped(pl.col(field).drop_nulls()).eq("").all()).collect().item()
    }


def _find_blank_and_repeated(
    body: Rows, header: Header, head: Sequence[Row]
) -> tuple[pl.Series, pl.Series]:
    """The positions of blank rows, and of headers repeated by concatenating files."""
    # One look at the fullest column rules out nearly all rows.
    fullest = max(range(len(head[0])), key=lambda col: sum(bool(row[col]) for row in head))
    headers = head[header.start : header.stop]
    probe = _stripped(pl.col(key(fullest)))
    suspects = body.filter(probe.is_in(["", *(row[fullest] for row in headers)]))
    if isinstance(suspects, pl.DataFrame) and suspects.is_empty():
        return suspects[_ROW], suspects[_ROW]
    line = pl.concat_str(_stripped(pl.exclude(_ROW)), separator="\n")
    marks = suspects.lazy().select(
        _ROW,
        blank=line == "\n" * (len(head[0]) - 1),
        repeated=line.is_in(["\n".join(row) for row in headers]),
    )
    found = marks.filter(pl.col("blank") | pl.col("repeated")).collect()
    return found.filter("blank")[_ROW], found.filter(~pl.col("blank"))[_ROW]


def _find_footer(
    body: Rows, blank: pl.Series, sample: Sequence[Row], options: ReadOptions
) -> tuple[int, pl.DataFrame]:
    filled = body.lazy().filter(~pl.col(_ROW).is_in(blank.implode())) if len(blank) else body.lazy()
    last = filled.select(_ROW).tail(max(MAX_FOOTER_ROWS, options.footer_rows or 0)).collect()[_ROW]
    if last.is_empty():
        return 0, body.head(0).lazy().collect()
    tail = body.filter(pl.col(_ROW).is_between(last[0], last[-1])).lazy().collect()
    if options.footer_rows is not None:
        positions = last.tail(options.footer_rows)
    else:
        above = body.lazy().filter(pl.col(_ROW) <= last[-1]).drop(_ROW)
        n_rows = (
            count_footer(as_rows(tail.drop(_ROW)), sample, above) if any(map(any, sample)) else 0
        )
        positions = last.filter(last > last[-1] - n_rows)
    return len(positions), tail.filter(pl.col(_ROW).is_in(positions.implode()))


def _handle_ragged_rows(
    header: Header, body: Rows, grid: CellGrid, empty: set[str], options: ReadOptions
) -> tuple[Header, Rows, list[ReadNote]]:
    """Handle ragged rows, which have fewer or more fields than the header."""
    widths = grid.widths
    width = max(widths[header.start : header.stop], default=len(header.names))
    n_named = max((col + 1 for col, name in enumerate(header.names) if name), default=0)
    first_rows = body.head(len(widths)).select(_ROW).lazy().collect()[_ROW]
    notes = []
    if any(widths[row] < n_named for row in first_rows if row < len(widths)):
        short = pl.Series(np.fromiter(grid.all_widths, np.int32) < n_named).arg_true()
        n_short = count_rows(body.select(_ROW).filter(pl.col(_ROW).is_in(short.implode())))
        notes.append(ReadNote("short_rows", n_short))
    beyond = [key(col) for col in range(width, len(header.names)) if key(col) not in empty]
    if not beyond:
        return header, body, notes
    too_long = pl.any_horizontal(_stripped(pl.col(beyond)) != "")
    positions = body.lazy().filter(too_long).select(_ROW).collect()[_ROW]
    if beyond == [key(width)] and all(
        widths[row] > width for row in first_rows if row < len(widths)
    ):
        labels = body.lazy().select(pl.col(key(0)).is_unique().all()).collect().item()
        if labels and len(first_rows) > 1 and not options.long_rows:
            # R writes row names without a name for them.
            names = ("", *header.names[:-1])
            return replace(header, names=names), body, [ReadNote("row_names", 1)]
    if options.long_rows is None:
        raise InputError(
            f"Row {positions[0] + 1:,} has more fields than the header's {width} "
            f"({len(positions):,} such in all), so its values may have slipped into the wrong "
            "columns. Put quotes around values that hold the separator, or decide with "
            f"{setting('long_rows', 'drop or --long-rows keep')}."
        )
    notes.append(ReadNote("long_rows", len(positions), options.long_rows))
    return header, body.filter(~too_long) if options.long_rows == "drop" else body, notes
