"""What interrupts a table: comments and ruled lines among its rows, and the next table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tablesurvey.tasks.ingest.layout.cell_types import (
    CellType,
    Row,
    cell_type,
    n_filled,
    typed_columns,
)
from tablesurvey.tasks.ingest.layout.header_detection import DATA_RUN, MAX_METADATA_ROWS

COMMENT = r"^\s*(?:#|//)"
RULE = r"^\s*[+|]?[-=_*~]{3}[-=_*~+| ]*$"
ROWS_ABOVE = 20  # of a blank row, which show the types of the table that it may end
ROWS_BELOW = 5
MUCH_LONGER = 10


def is_rule(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return len(row) > 1 and bool(cells) and all(re.match(RULE, cell) for cell in cells)


def find_comments(rows: Sequence[Row], typed: Mapping[int, CellType]) -> list[bool]:
    """Which of the rows that start like a comment are one, rather than data such as #1 or #fff."""
    valued = [any(cell_type(row[col]) == usual for col, usual in typed.items()) for row in rows]
    # A comment that was split at spaces may put a number in any column but the first.
    split = [row[0] in ("#", "//") and 0 in typed and n_filled(row) > 1 for row in rows]
    marks_data = any(has and not was for has, was in zip(valued, split, strict=True))
    return [
        was_split
        or (
            not has_value
            and (bool(typed) or n_filled(row) == 1 < len(row))
            and not re.fullmatch(r"#+|#[A-Z/0_]+[!?]?", row[0])  # a spreadsheet's error
            and (not marks_data or re.match(r"(?:#+|//) ", row[0]) is not None)
        )
        for row, has_value, was_split in zip(rows, valued, split, strict=True)
    ]


@dataclass(frozen=True)
class Bounds:
    start: int  # the rows above are a block of details, which is no part of the table
    stop: int | None  # where another table starts


def find_bounds(rows: Mapping[int, Row], gaps: Sequence[tuple[int, int]], n_rows: int) -> Bounds:
    """A gap is its first blank row and the next filled one. `rows` has those near the gaps."""
    table: Sequence[Row] = []
    start, header, n_groups = 0, None, 0
    for end, gap in gaps:
        if len(above := _block(rows, end - 1, -1)) >= DATA_RUN and typed_columns(above[1:]):
            header = header or next((row for row in above if n_filled(row) > 1), None)
            table, n_groups = above[1:], n_groups + 1
        below = _block(rows, gap, 1)
        names = next((index for index, row in enumerate(below[:-1]) if n_filled(row) > 1), None)
        if not table or names is None or below[names] == header:
            continue
        if _starts_table(below[names], table, is_first_gap=n_groups == 1):
            n_above, n_below = gap - start, n_rows - gap
            factor = 1 if max(map(n_filled, table)) <= 2 < n_filled(below[names]) else MUCH_LONGER
            if n_above > MAX_METADATA_ROWS or n_below <= factor * n_above:
                return Bounds(start, gap)
            start, table, header, n_groups = gap, [], None, 0
    return Bounds(start, None)


def _block(rows: Mapping[int, Row], position: int, step: int) -> list[Row]:
    """The filled rows that adjoin a position on one side, from the top down."""
    block: list[Row] = []
    while any(rows.get(position, ())) and len(block) < ROWS_ABOVE:
        block.append(rows[position])
        position += step
    return block[::step]


def _starts_table(row: Row, table: Sequence[Row], is_first_gap: bool) -> bool:
    """Whether a row has names where the table above has values."""
    typed = typed_columns(table)
    labels = {row[col] for col in typed if cell_type(row[col]) == "text"}
    known = any(cell and cell == other[col] for other in table for col, cell in enumerate(row))
    if known or re.match(COMMENT, row[0]) or any(cell_type(c) in ("number", "date") for c in row):
        return False
    # Where blank rows part groups, one word among numbers may be an unparsed value.
    other_shape = all(list(map(bool, row)) != list(map(bool, other)) for other in table)
    return len(labels) > 1 or (bool(labels) and (is_first_gap or other_shape))
