"""Find the title rows and the header at the top of a grid."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from tablesurvey.tasks.ingest.layout.cells import Look, Row, look, n_filled, typed_columns
from tablesurvey.tasks.options.reading import ReadOptions

MAX_HEADER_ROWS = 3
# After this many rows of values in a row, the data has begun, and words are just odd values.
DATA_RUN = 4
MAX_PREAMBLE = 30  # rows of export details that may look like values
BODY_ROWS = 20  # that show what each column holds
_COMMENT = ("#", "//", "```", "%", "@")
_YEAR = re.compile(r"(?:1[89]|20)\d\d")


@dataclass(frozen=True)
class Header:
    start: int  # the rows above are titles
    stop: int  # the first row below it; equal to `start` if there is no header
    names: tuple[str, ...]  # "" where a column has none


@dataclass(frozen=True)
class _Top:
    """The first rows of a grid. Its later half stands for the data."""

    rows: Sequence[Row]

    @cached_property
    def filled(self) -> list[int]:
        return [index for index, row in enumerate(self.rows) if any(row)]

    @cached_property
    def body(self) -> list[Row]:
        later = [self.rows[index] for index in self.filled[len(self.filled) // 2 :]]
        usual = sorted(map(n_filled, later))[len(later) // 2]
        full = [row for row in later if 2 * n_filled(row) > usual]  # which leaves out footnotes
        return full[:: max(1, len(full) // BODY_ROWS)]

    @cached_property
    def typed(self) -> dict[int, Look]:
        return typed_columns(self.body)

    @cached_property
    def width(self) -> int:
        return sum(any(cells) for cells in zip(*self.body, strict=True))

    def wide(self, index: int) -> bool:
        """Whether a row is as full as a header. Above row labels, the first name may be blank."""
        row = self.rows[index]
        return 2 * n_filled(row) > self.width or (
            not row[0] and n_filled(row) == self.width - 1 > 0
        )

    def count(self, index: int) -> tuple[int, int]:
        """Of a row's cells in typed columns, how many are labels and how many are values."""
        seen = [(look(self.rows[index][place]), usual) for place, usual in self.typed.items()]
        n_values = sum(found == usual for found, usual in seen)
        return sum(found not in ("blank", "missing") for found, _ in seen) - n_values, n_values

    def recurs(self, index: int) -> list[bool]:
        """For each of a row's cells in columns of words, whether it is like those below it."""
        row = self.rows[index]
        below = [other for other in self.rows[index + 1 :] if other != row]
        return [
            _like(cell, [other[place] for other in below if other[place]])
            for place, cell in enumerate(row)
            if cell and place not in self.typed
        ]

    def labels(self, index: int) -> bool:
        """Whether a row names the typed columns, in words or in a series such as years."""
        n_labels, n_values = self.count(index)
        if not self.wide(index) or not n_labels + n_values:
            return False
        if n_labels > n_values:
            recurs = self.recurs(index)
            return n_labels > 2 or 2 * sum(recurs) <= len(recurs)
        if not n_labels and not self._series(index):
            return False
        return not any(self.recurs(index)) and (
            n_labels == n_values or self._series(index) or index == 0
        )

    def _series(self, index: int) -> bool:
        row = self.rows[index]
        places = [p for p in self.typed if re.fullmatch(r"\d+(\.\d+)?", row[p])]
        below = [other for other in self.body if other is not row]
        if not places or not below:
            return False
        if all(_YEAR.fullmatch(row[place]) for place in places):
            return not any(_YEAR.fullmatch(other[place]) for other in below for place in places)
        numbers = [float(row[place]) for place in places]
        steps = {round(after - before, 6) for before, after in pairwise(numbers)}
        counted = numbers[0] == 0 and steps == {1} and not below[0][places[-1]].isdigit()
        even = len(places) > 4 and len(steps) == 1 and steps != {0}
        rising = len(places) > 11 and min(steps) > 0
        if counted or not (even or rising):
            return counted
        # Unless the rows below rise as well.
        return not all(_ascending([other[place] for place in places]) for other in below[:3])


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header:
    """`rows` are of one length, and some are filled."""
    skipped = options.skip_rows or 0
    top = _Top(rows[skipped:])
    start = top.filled[0] if options.skip_rows is not None else _find_start(top, options)
    if options.header_rows is not None:
        places = [index for index in top.filled if index >= start][: options.header_rows]
    elif _is_header(top, start):
        places = _header_places(top, start, grow_upwards=options.skip_rows is None)
    else:
        places = []
    if not places:
        return Header(skipped + start, skipped + start, ("",) * len(rows[0]))
    names = _combine([top.rows[index] for index in places])
    return Header(skipped + places[0], skipped + places[-1] + 1, names)


def _find_start(top: _Top, options: ReadOptions) -> int:
    """The row with the column names, or else the first row of data."""
    if options.header_rows != 0 and (named := _find_labels(top)) is not None:
        return named if (options.header_rows or 1) == 1 else _above(top, named)
    early = top.filled[: max(1, min(MAX_PREAMBLE, len(top.filled) // 2))]
    start = top.filled[0]
    for index in early[1:]:
        above = [top.rows[other] for other in early if other < index]
        if all(row[0].startswith(_COMMENT) for row in above) and not _commented(top, index):
            if n_filled(above[-1]) < n_filled(top.rows[index]):
                return index
        # A title is narrower than the table, and either short or set off by a blank row.
        widest = max(map(n_filled, above))
        apart = not any(top.rows[index - 1])
        short = widest == 1 or 2 * widest <= top.width
        titled = (apart or short) and widest < n_filled(top.rows[index]) >= top.width
        if titled and not any(_is_data(top, other, apart) for other in early if other < index):
            return index
        if top.width == 1 and apart and len(above) < 3 and " " in above[0][0]:
            return index
    return start


def _commented(top: _Top, index: int) -> bool:
    return top.rows[index][0].startswith(_COMMENT)


def _is_data(top: _Top, index: int, apart: bool) -> bool:
    """Whether a sparse row at the top is a row of the table after all."""
    return not apart and (top.count(index)[1] > 0 or any(top.recurs(index)))


def _find_labels(top: _Top) -> int | None:
    """The fullest row of labels above the data, since export details may look like labels too."""
    found, run = None, 0
    for index in top.filled:
        if top.labels(index):
            if found is None or _supersedes(top, found, index, run):
                found, run = index, 0
        elif (
            top.wide(index) and not _commented(top, index) and not top.rows[index][0].endswith(":")
        ):
            run += 1
            if run >= (
                DATA_RUN if top.width > 2 and n_filled(top.rows[index]) > 2 else MAX_PREAMBLE
            ):
                break
    if found is None:
        return None
    # Below a run of data, a row of words is odd data or a header only if a blank row sets it off.
    n_above = sum(
        top.wide(i) and top.count(i)[0] == 0 < top.count(i)[1] for i in top.filled if i < found
    )
    fuller = all(n_filled(top.rows[i]) < n_filled(top.rows[found]) for i in top.filled if i < found)
    return found if not n_above or fuller or not any(top.rows[found - 1]) else None


def _supersedes(top: _Top, found: int, index: int, n_between: int) -> bool:
    upper, lower = top.rows[found], top.rows[index]
    if upper == lower or index == top.filled[-1]:
        return False
    if upper[0].endswith(":") or (
        upper[0].startswith(_COMMENT) and upper[0][1:2] in " #/" and len(upper[0]) > 1
    ):
        return not any(top.recurs(index))
    if n_filled(lower) > n_filled(upper):
        return top.count(index)[1] == 0 or top.count(index)[0] == 0
    apart = not any(top.rows[index - 1])
    return apart and n_filled(lower) == n_filled(upper) and not any(top.recurs(index))


def _is_header(top: _Top, index: int) -> bool:
    if len(top.filled) == 1:
        return all(look(cell) != "number" for cell in top.rows[index])
    if top.labels(index):
        return True
    recurs = top.recurs(index)
    if top.count(index)[1]:
        return False
    return 2 * sum(recurs) <= len(recurs) > 0


def _above(top: _Top, index: int) -> int:
    """The row of group names over a header, if there is one: words with gaps, or repeats."""
    upper = top.rows[index - 1] if index else []
    cells = [cell for cell in upper if cell]
    # Export details such as "Author, Ann" fill the first cells and leave no gap between them.
    spread = any(cell and not before for before, cell in pairwise(upper))
    grouped = spread or (top.wide(index - 1) and len(set(cells)) < len(cells)) if cells else False
    return index - 1 if grouped else index


def _header_places(top: _Top, start: int, *, grow_upwards: bool) -> list[int]:
    places = list(dict.fromkeys([_above(top, start) if grow_upwards else start, start]))
    while len(places) < MAX_HEADER_ROWS and _continues_header(top, places[-1] + 1):
        places.append(places[-1] + 1)
    return places


def _continues_header(top: _Top, index: int) -> bool:
    """Whether the row under a header holds units, more names or a ruled line."""
    if index >= top.filled[-1] or top.rows[index] == top.rows[index - 1]:
        return False
    row = top.rows[index]
    if any(row) and all(re.fullmatch(r":?[-=]{3,}:?|", cell) for cell in row):
        return True
    n_labels, n_values = top.count(index)
    if n_values or any(top.recurs(index)):
        return False
    # One word over one column of numbers may be a stray value, unless it is plainly a unit.
    cells = [cell for cell in row if cell]
    bracketed = any(re.fullmatch(r"[(\[].*[)\]]", cell) for cell in cells)
    if not n_labels:
        return len(cells) > 1 and all(re.fullmatch(r"[(\[].*[)\]]", cell) for cell in cells)
    return n_labels > 1 or bracketed or (len(cells) == 1 < top.width)


def _combine(header: Sequence[Row]) -> tuple[str, ...]:
    """One name for each column. Groups and units join a name only where it would repeat."""
    rows = [[_tidy_name(cell) for cell in row] for row in header]
    main = max(range(len(rows)), key=lambda index: (len(set(rows[index]) - {""}), -index))
    repeats = Counter(rows[main])
    names = []
    for place, name in enumerate(rows[main]):
        if len(rows) > 1 and (not name or repeats[name] > 1) and any(row[place] for row in rows):
            # A merged cell has its text in its first column only.
            groups = [next(filter(None, reversed(row[: place + 1])), "") for row in rows[:main]]
            name = " ".join(filter(None, [*groups, *(row[place] for row in rows[main:])]))
        names.append(name)
    return tuple(names)


def _tidy_name(cell: str) -> str:
    return re.sub(r"\s*[\r\n]\s*", " ", unicodedata.normalize("NFC", cell))


def _like(cell: str, others: Sequence[str]) -> bool:
    """Whether a cell is one of the others, or a code of the pattern that most of them have."""
    if cell in others:
        return True
    if not any(map(str.isdigit, cell)):
        return False
    pattern = re.sub(r"\d+", "0", cell)
    return 2 * sum(re.sub(r"\d+", "0", other) == pattern for other in others) > len(others)


def _ascending(cells: Sequence[str]) -> bool:
    numbers = [float(cell) for cell in cells if re.fullmatch(r"-?\d+(\.\d+)?", cell)]
    return len(numbers) == len(cells) and numbers == sorted(numbers)
