"""Extract the table from a grid of text cells, as a text file or a sheet gives it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.inference.column import PADDING
from tablesurvey.tasks.ingest.layout.cell_types import CellType, Row, as_line, as_rows
from tablesurvey.tasks.ingest.layout.footer_detection import MAX_FOOTER_ROWS, count_footer
from tablesurvey.tasks.ingest.layout.header_detection import Header, HeadRows, find_header
from tablesurvey.tasks.ingest.layout.interruptions import (
    COMMENT,
    ROWS_ABOVE,
    ROWS_BELOW,
    RULE,
    Bounds,
    find_bounds,
    find_comments,
    is_rule,
)
from tablesurvey.tasks.ingest.layout.totals import TOTAL, find_subtotals, rows_at
from tablesurvey.tasks.ingest.names import unique_names
from tablesurvey.tasks.ingest.notes import ReadNote, shorten
from tablesurvey.tasks.ingest.raw_table import (
    NoRows,
    RawTable,
    Rows,
    check_width,
    count_rows,
    in_memory,
    key,
    with_keys,
)
from tablesurvey.tasks.options.reading import ReadOptions, setting
from tablesurvey.tasks.outcomes import InputError

HEAD_ROWS = 400
HEAD_CELLS = 60_000  # fewer rows of a wide table
MIN_HEAD_ROWS = 40
MAX_GAPS = 50  # runs of blank rows, at either end, below which another table is sought
_ROW = "row"  # the field for a row's position in the grid


@dataclass(frozen=True)
class CellGrid:
    cells: Rows  # all text, and null where blank
    widths: Sequence[int] = ()  # of a text file's first rows, in fields
    # Those of every row, at the cost of reading the file again.
    all_widths: Callable[[], np.ndarray] = lambda: np.empty(0)
    ends_abruptly: bool = False  # a text file, without a line end
    merged: Sequence[tuple[int, int, int]] = ()  # a sheet's: column, first row and last row


def extract_table(grid: CellGrid, options: ReadOptions) -> RawTable:
    cells = with_keys(grid.cells)
    fields = cells.collect_schema().names()
    check_width(len(fields))
    skipped = options.skip_rows or 0
    n_head = skipped + max(MIN_HEAD_ROWS, min(HEAD_ROWS, HEAD_CELLS // max(1, len(fields))))
    head = as_rows(in_memory(cells.head(n_head)))
    if not any(map(any, head[skipped:])):
        raise NoRows
    body = cells.with_row_index(_ROW)
    blank = _find_rows(body, head, [[""] * len(fields)])
    bounds, notes = _find_bounds(body, blank, options)
    other_table = _skips_to_other_table(body, blank, options)
    body, head = body.slice(0, bounds.stop), head[: bounds.stop]
    details = [[""] * len(fields)] * bounds.start
    header = find_header([*details, *head[bounds.start :]], options, grid.widths)
    notes += _header_notes(header, head)

    body = body.slice(header.stop)
    blank = blank.filter(blank.is_between(header.stop, bounds.stop or count_rows(cells)))
    sample = head[header.stop :]
    typed = HeadRows(sample).typed if any(map(any, sample)) else {}
    repeated = _find_rows(body, head, head[header.start : header.stop])
    comments = _find_comments(body, head, typed)
    body, n_filled_in = _fill_merged(body, grid, header)
    body = _without(body, pl.concat([repeated, comments[_ROW]]))
    subtotals = _find_subtotals(body, typed) if options.footer_rows != 0 else comments.clear()
    body = _without(body, subtotals[_ROW])
    left_out = {*repeated, *comments[_ROW], *subtotals[_ROW]}
    sample = [row for index, row in enumerate(sample, header.stop) if index not in left_out]
    footer = _find_footer(body, blank, sample, options)
    body = _without(body, pl.concat([blank, footer[_ROW]]))
    notes += [
        ReadNote("blank_rows", len(blank)),
        ReadNote("repeated_header", len(repeated)),
        ReadNote("merged_cells", n_filled_in),
        ReadNote("comment_rows", len(comments), examples=_examples(comments)),
        ReadNote("subtotal_rows", len(subtotals), examples=_examples(subtotals)),
        ReadNote("footer_rows", len(footer), examples=_examples(footer)),
    ]
    if count_rows(body) == 0:
        raise NoRows
    notes += _last_row_notes(body, header, grid, options)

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
    return RawTable(names, rows, tuple(n for n in notes if n.count), other_table=other_table)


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


def _examples(rows: pl.DataFrame) -> tuple[str, ...]:
    return shorten(map(as_line, as_rows(rows.head(MAX_FOOTER_ROWS).drop(_ROW))))


def _without(body: Rows, positions: pl.Series) -> Rows:
    return body.filter(~pl.col(_ROW).is_in(positions.implode())) if len(positions) else body


def _fullest(head: Sequence[Row]) -> int:
    """One look at the fullest column rules out nearly all rows."""
    n_blank = [cells.count("") for cells in zip(*head, strict=True)]
    return n_blank.index(min(n_blank))


def _find_rows(body: Rows, head: Sequence[Row], wanted: Sequence[Row]) -> pl.Series:
    """The positions of rows equal to one of `wanted`: blank ones, or the header again."""
    fullest = _fullest(head)
    likely = _stripped(pl.col(key(fullest))).is_in([row[fullest] for row in wanted])
    if not _any_row(body, likely):
        return pl.Series(_ROW, [], pl.get_index_type())
    line = pl.concat_str(_stripped(pl.exclude(_ROW)), separator="\n")
    found = body.lazy().filter(likely).filter(line.is_in(["\n".join(row) for row in wanted]))
    return found.select(_ROW).collect()[_ROW]


def _any_row(body: Rows, condition: pl.Expr) -> bool:
    """It reads only the columns that the condition names, where a filter would read all."""
    return in_memory(body.select(condition.any())).item()


def _find_bounds(
    body: Rows, blank: pl.Series, options: ReadOptions
) -> tuple[Bounds, list[ReadNote]]:
    n_rows, skipped = count_rows(body), options.skip_rows or 0
    gaps = np.setdiff1d(blank.to_numpy() + 1, blank.to_numpy()).tolist()
    gaps = [gap for gap in gaps if skipped < gap < n_rows]
    if not gaps or options.footer_rows is not None:
        return Bounds(0, None), []
    gaps = sorted({*gaps[:MAX_GAPS], *gaps[-MAX_GAPS:]})
    ends = np.setdiff1d(blank.to_numpy(), blank.to_numpy() + 1)
    above = ends[np.searchsorted(ends, gaps) - 1].tolist()
    near = {row for end in above for row in range(max(skipped, end - ROWS_ABOVE), end)}
    near |= {row for gap in gaps for row in range(gap, gap + ROWS_BELOW)}
    found = body.lazy().filter(pl.col(_ROW).is_in(sorted(near))).collect()
    rows = dict(zip(found[_ROW], as_rows(found.drop(_ROW)), strict=True))
    bounds = find_bounds(rows, list(zip(above, gaps, strict=True)), n_rows)
    if options.skip_rows is not None and bounds.start:
        bounds = Bounds(0, bounds.start)  # the setting has chosen the upper table
    if bounds.stop is None:
        return bounds, []
    n_below = n_rows - bounds.stop - int((blank > bounds.stop).sum())
    first = shorten([as_line(rows[bounds.stop])])
    return bounds, [ReadNote("second_table", n_below, str(bounds.stop), examples=first)]


def _skips_to_other_table(body: Rows, blank: pl.Series, options: ReadOptions) -> bool:
    """Whether `skip_rows` chooses a table, rather than where the default one's header is."""
    if options.skip_rows is None:
        return False
    default, _ = _find_bounds(body, blank, ReadOptions())
    first = options.skip_rows
    while first in blank:
        first += 1
    return first < default.start or (default.stop is not None and first >= default.stop)


def _find_comments(body: Rows, head: Sequence[Row], typed: Mapping[int, CellType]) -> pl.DataFrame:
    """Comment lines and ruled lines."""
    first, fullest = pl.col(key(0)), pl.col(key(_fullest(head)))
    marked = first.str.contains(f"{COMMENT}|{RULE}") | fullest.str.contains(RULE)
    if (
        2 * sum(re.match(COMMENT, row[0]) is not None for row in head[-MIN_HEAD_ROWS:])
        > min(len(head), MIN_HEAD_ROWS) + 1
    ):
        marked = first.str.contains(RULE)  # most rows start so, and are data
    suspects = in_memory(body.filter(marked) if _any_row(body, marked) else body.clear())
    rows = as_rows(suspects.drop(_ROW))
    commented = [index for index, row in enumerate(rows) if re.match(COMMENT, row[0])]
    is_comment = dict(
        zip(commented, find_comments([rows[i] for i in commented], typed), strict=True)
    )
    return suspects[[i for i, row in enumerate(rows) if is_comment.get(i) or is_rule(row)]]


def _fill_merged(body: Rows, grid: CellGrid, header: Header) -> tuple[Rows, int]:
    """A cell that is merged downwards has its value in its first row only. Also gives a count."""
    sources: dict[int, np.ndarray] = {}
    n_rows = count_rows(body)
    for col, top, bottom in grid.merged:
        if top >= header.stop:
            source = sources.setdefault(col, np.arange(n_rows))
            source[top - header.stop : bottom - header.stop + 1] = top - header.stop
    filled = [pl.col(key(col)).gather(pl.Series(source)) for col, source in sources.items()]
    n_cells = sum(int((source != np.arange(n_rows)).sum()) for source in sources.values())
    return body.with_columns(filled) if filled else body, n_cells


def _find_subtotals(body: Rows, typed: Mapping[int, CellType]) -> pl.DataFrame:
    numbers = [col for col, usual in typed.items() if usual == "number"]
    positions = find_subtotals(body.lazy().drop(_ROW), numbers)
    return rows_at(body.lazy(), positions)


def _find_footer(
    body: Rows, blank: pl.Series, sample: Sequence[Row], options: ReadOptions
) -> pl.DataFrame:
    filled = _without(body.lazy(), blank).lazy()
    last = filled.select(_ROW).tail(max(MAX_FOOTER_ROWS, options.footer_rows or 0)).collect()[_ROW]
    if last.is_empty() or not any(map(any, sample)):
        return in_memory(body.head(0))
    tail = in_memory(body.filter(pl.col(_ROW).is_between(last[0], last[-1])))
    if options.footer_rows is not None:
        return tail.filter(pl.col(_ROW).is_in(last.tail(options.footer_rows).implode()))
    above = body.lazy().filter(pl.col(_ROW) <= last[-1]).drop(_ROW)
    n_rows = count_footer(as_rows(tail.drop(_ROW)), sample, above)
    return in_memory(_without(tail.tail(n_rows), blank))


def _last_row_notes(
    body: Rows, header: Header, grid: CellGrid, options: ReadOptions
) -> list[ReadNote]:
    """What is only suspected of the last row: that it is a total, or was cut off."""
    last = in_memory(body.tail(1))
    (row,), position = as_rows(last.drop(_ROW)), last[_ROW][0]
    notes = []
    if options.footer_rows is None and TOTAL.fullmatch(next(filter(None, row), "")):
        notes.append(ReadNote("kept_total", 1, examples=_examples(last)))
    width = _n_named(header) or (grid.widths[header.stop] if grid.widths[header.stop :] else 0)
    if grid.ends_abruptly and not all(row[width - 1 : width]):
        widths = grid.all_widths()
        if position == len(widths) - 1 and widths[-1] < width:
            notes.append(ReadNote("cut_off", int(widths[-1]), str(width), examples=_examples(last)))
    return notes


def _n_named(header: Header) -> int:
    return max((col + 1 for col, name in enumerate(header.names) if name), default=0)


def _handle_ragged_rows(
    header: Header, body: Rows, grid: CellGrid, empty: set[str], options: ReadOptions
) -> tuple[Header, Rows, list[ReadNote]]:
    """Handle ragged rows, which have fewer or more fields than the header."""
    widths = grid.widths
    n_named = _n_named(header)
    width = max(n_named, *widths[header.start : header.stop])
    first_rows = in_memory(body.select(_ROW).head(len(widths)))[_ROW]
    notes = []
    if any(widths[row] < n_named for row in first_rows if row < len(widths)):
        short = pl.Series(grid.all_widths() < n_named).arg_true()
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
