"""Detect the title rows and the header at the top of a grid."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

from tablesurvey.tasks.ingest.layout.cell_types import (
    CellType,
    Row,
    cell_type,
    n_filled,
    typed_columns,
)
from tablesurvey.tasks.options.reading import ReadOptions

BODY_ROWS = 20  # sampled to guess the column types
# So many numbers in even steps, or merely rising, are unlikely as a row of data.
MIN_EVEN_SERIES = 5
MIN_RISING_SERIES = 12
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_DECIMAL = re.compile(r"-?\d+(?:\.\d+)?")

MAX_HEADER_ROWS = 3
# After this many full rows of values the data has begun, and text in it is not a header.
DATA_RUN = 4
MAX_METADATA_ROWS = 30  # such as "Rows, 120", which look like the data of a narrow table
_RULED_LINE = re.compile(r":?-+:?|=+|")  # also the dash that stands for "no unit"
_SINGLE_QUOTED = re.compile(r"'[^']+'")
_COMMENT = re.compile(r"(?:#+|%|//) +\S|#+ *$")
_BRACKETED = re.compile(r"[(\[].*[)\]]")


@dataclass(frozen=True)
class HeadRows:
    """The first rows of a grid, and how each compares with the data below it."""

    rows: Sequence[Row]  # of one length, and not all blank

    @cached_property
    def filled(self) -> list[int]:
        return [index for index, row in enumerate(self.rows) if any(row)]

    @cached_property
    def body(self) -> list[Row]:
        """A sample of data rows: the later half, less footnotes and a late header."""
        later = [self.rows[index] for index in self.filled[len(self.filled) // 2 :]]
        usual = sorted(map(n_filled, later))[len(later) // 2]
        full = [row for row in later if 2 * n_filled(row) > usual]
        spread = full[:: max(1, len(full) // BODY_ROWS)]
        valued = [
            row for row in spread if any(cell_type(cell) in ("number", "date") for cell in row)
        ]
        return valued if valued and len(spread) - len(valued) <= 2 else spread

    @cached_property
    def typed(self) -> dict[int, CellType]:
        return typed_columns(self.body)

    @cached_property
    def width(self) -> int:
        return sum(any(cells) for cells in zip(*self.body, strict=True))

    def size(self, index: int) -> int:
        return n_filled(self.rows[index])

    def follows_blank(self, index: int) -> bool:
        return index > 0 and not any(self.rows[index - 1])

    def is_comment(self, index: int) -> bool:
        """A comment, a line for Excel such as `sep=;`, or metadata such as `Author:`."""
        first = self.rows[index][0]
        return first.endswith(":") or re.match(r"#[ #]|//|```|% |sep=", first) is not None

    def is_wide(self, index: int) -> bool:
        """Whether a row is as full as a header. Above row labels, the first name may be blank."""
        size = self.size(index)
        return 2 * size > self.width or (not self.rows[index][0] and size == self.width - 1 > 0)

    def n_values(self, index: int) -> int:
        """How many of a row's cells in typed columns have their column's type."""
        return sum(cell_type(self.rows[index][col]) == usual for col, usual in self.typed.items())

    def n_labels(self, index: int) -> int:
        """How many of a row's cells in typed columns hold a value of another type."""
        types = (cell_type(self.rows[index][col]) for col in self.typed)
        return sum(found not in ("blank", "missing") for found in types) - self.n_values(index)

    def data_like_share(self, index: int) -> float:
        """The share of a row's cells in text columns that resemble the values below them."""
        row = self.rows[index]
        below = [other for other in self.rows[index + 1 :] if other != row]
        data_like = [
            _resembles(cell, [other[col] for other in below if other[col]])
            for col, cell in enumerate(row)
            if col not in self.typed and cell_type(cell) not in ("blank", "missing")
        ]
        return sum(data_like) / max(1, len(data_like))

    def is_label_row(self, index: int) -> bool:
        """Whether a row labels the typed columns, in words or in a series such as years."""
        if not self.is_wide(index):
            return False
        n_labels, n_values = self.n_labels(index), self.n_values(index)
        if n_labels > n_values:
            return n_labels > 2 or self.data_like_share(index) <= 0.5
        partly = n_labels > 0 and (n_labels == n_values or index == 0)
        return (partly or self._is_series(index)) and not self.data_like_share(index)

    def _is_series(self, index: int) -> bool:
        row = self.rows[index]
        cols = [col for col in self.typed if _DECIMAL.fullmatch(row[col])]
        below = [[other[col] for col in cols] for other in self.body if other is not row]
        if not cols or not below:
            return False
        if all(_YEAR.fullmatch(row[col]) for col in cols):
            steps = _steps([row[col] for col in cols])
            in_order = _are_years_in_order([row[col] for col in cols])
            if in_order and (len(cols) > 2 or steps in ({1}, {-1})):
                return 2 * sum(map(_are_years_in_order, below)) < len(below)
            n_years = sum(bool(_YEAR.fullmatch(cell)) for other in below for cell in other)
            return 4 * n_years < len(cols) * len(below) and (len(cols) > 1 or not n_years)
        cells = [row[col] for col in cols]
        steps = _steps(cells)
        if steps == {1} and cells[0] in ("0", "1"):
            # 0, 1, 2 as pandas numbers columns, or 1, 2, 3 after a name.
            fractions = "." in "".join(below[0])
            counted = fractions and cells[0] == "0"
            if counted or (len(cols) > 2 and cell_type(row[0]) == "text"):
                return _steps(below[0]) != steps
        even = len(cols) >= MIN_EVEN_SERIES and len(steps) == 1 and steps != {0}
        rising = len(cols) >= MIN_RISING_SERIES and min(steps) > 0
        return (even or rising) and any(min(_steps(other), default=0) < 0 for other in below)


def _resembles(cell: str, others: Sequence[str]) -> bool:
    """Whether a cell is one of the others, or a code of the pattern that most of them have."""
    if cell in others:
        return True
    if not any(map(str.isdigit, cell)):
        return False
    pattern = re.sub(r"\d+", "0", cell)
    some = others[-BODY_ROWS:]
    return 2 * sum(re.sub(r"\d+", "0", other) == pattern for other in some) > len(some)


def _are_years_in_order(cells: Sequence[str]) -> bool:
    steps = _steps(cells) or {0}
    return all(map(_YEAR.fullmatch, cells)) and (min(steps) > 0 or max(steps) < 0)


def _steps(cells: Sequence[str]) -> set[float]:
    numbers = [float(cell) for cell in cells if _DECIMAL.fullmatch(cell)]
    return {round(after - before, 6) for before, after in pairwise(numbers)}


@dataclass(frozen=True)
class Header:
    start: int  # the rows above are titles
    stop: int  # the first row below it; equal to `start` if there is no header
    names: tuple[str, ...]  # "" where a column has none


def find_header(rows: Sequence[Row], options: ReadOptions, widths: Sequence[int] = ()) -> Header:
    """`rows` are of one length, and some below `skip_rows` are filled.

    `widths` are the lengths that they had in a text file.
    """
    skipped = options.skip_rows or 0
    head = HeadRows(_without_comments(rows[skipped:], options))
    if widths and options.skip_rows is None:
        head = _without_wide_titles(head, widths)
    searching = options.skip_rows is None
    named = _find_names(head) if searching and options.header_rows != 0 else None
    start = named if named is not None else _below_titles(head) if searching else head.filled[0]
    first = _with_groups(head, start) if searching else start
    if options.header_rows is not None:
        first = first if options.header_rows > 1 else start
        indices = [index for index in head.filled if index >= first][: options.header_rows]
    elif _is_header(head, start):
        indices = sorted({first, start})
        while len(indices) < MAX_HEADER_ROWS and _continues_header(head, indices[-1] + 1):
            indices.append(indices[-1] + 1)
    else:
        indices = []
    if not indices:
        return Header(skipped + start, skipped + start, ("",) * len(rows[0]))
    names = _combine([head.rows[index] for index in indices])
    return Header(skipped + indices[0], skipped + indices[-1] + 1, names)


def _without_comments(rows: Sequence[Row], options: ReadOptions) -> Sequence[Row]:
    """Blank out the comments above the data, but for a last one that holds the only names."""
    head = HeadRows(rows)
    below = next((i for i in head.filled if not _COMMENT.match(" ".join(rows[i][:2]))), None)
    comments = [index for index in head.filled if index < (below or 0)]
    if below is None or not comments or options.header_rows == 0:
        return rows
    blank = [""] * len(rows[0])
    cleared = [*[blank] * below, *rows[below:]]
    if _is_header(HeadRows(cleared), below) and head.typed:
        return cleared
    for index in reversed(comments[-3:]):  # units or a ruled line may follow the names
        row = rows[index]
        if row[0].startswith("# of ") or (row[0] == "#" and n_filled(row) == head.width):
            return rows  # the sign is part of a name
        cells = [cell for cell in (row[0].lstrip("#%/ "), *row[1:]) if cell]
        line = " ".join(cells)
        for names in (cells, re.split(r" *[,;\t] *", line), line.split()):
            bare = not any(_RULED_LINE.fullmatch(n) or _BRACKETED.fullmatch(n) for n in names)
            if len(names) == head.width and bare and head.typed and not line.endswith("."):
                cleared[index] = [*names, *blank[len(names) :]]
                return cleared
    return cleared if head.typed else rows


def _without_wide_titles(head: HeadRows, widths: Sequence[int]) -> HeadRows:
    """A title with separators in it has more fields than the header and the data below it."""
    filled = [index for index in head.filled if index < len(widths)]
    usual = Counter(widths[index] for index in filled).most_common(1)[0][0] if filled else 0
    for index in filled[:MAX_METADATA_ROWS]:
        if widths[index] == usual:
            wide = [other for other in filled if other < index and head.size(other) > usual]
            if wide and head.is_label_row(index) and head.size(index) == usual:
                return HeadRows([*[[""] * len(head.rows[0])] * index, *head.rows[index:]])
            break
    return head


def _find_names(head: HeadRows) -> int | None:
    """The fullest row of labels above the data, since metadata may look like labels too."""
    found, n_data = None, 0
    for index in head.filled:
        if head.is_label_row(index):
            if _outranks(head, index, found, n_data):
                found, n_data = index, 0
        elif head.is_wide(index) and not head.is_comment(index):
            n_data += 1
            if n_data >= (DATA_RUN if head.size(index) > 2 else MAX_METADATA_ROWS):
                break
    return found


def _outranks(head: HeadRows, index: int, found: int | None, n_data: int) -> bool:
    """Whether a row of labels is the header, rather than the one found above or odd data."""
    above = [other for other in head.filled if other < index and not head.is_comment(other)]
    if not above or (found is None and not n_data):
        return found is None or not head.data_like_share(index)
    if found is not None and _COMMENT.match(" ".join(head.rows[index][:2])):
        return False
    if index == head.filled[-1] or (found is not None and head.rows[found] == head.rows[index]):
        return False
    widest = max(map(head.size, above))
    if head.size(index) > widest:
        return not (head.n_labels(index) and head.n_values(index))
    return (
        head.follows_blank(index) and head.size(index) == widest and not head.data_like_share(index)
    )


def _below_titles(head: HeadRows) -> int:
    """The fallback if no row labels typed columns: the first that is no comment or title."""
    uncommented = [index for index in head.filled if not head.is_comment(index)]
    early = uncommented[:MAX_METADATA_ROWS] or head.filled
    comments_only = head.size(head.filled[0]) < head.size(early[0])
    start = early[0] if comments_only else head.filled[0]
    for count, index in enumerate(early[1:], 1):
        # A title is narrower than the table, and either short or set off by a blank row.
        above, apart = early[:count], head.follows_blank(index)
        widest = max(map(head.size, above))
        if head.width == 1:
            if apart and count < 3 and index != early[-1] and " " in head.rows[above[0]][0]:
                return index
        elif widest < head.size(index) >= head.width:
            # Directly above numbers, a few words are a header that is too short.
            short = widest == 1 or (2 * widest <= head.width and not head.n_values(index))
            data = any(head.n_values(other) or head.data_like_share(other) for other in above)
            return index if apart or (short and not data) else start
    return start


def _is_header(head: HeadRows, index: int) -> bool:
    if index == head.filled[-1]:
        return all(cell_type(cell) != "number" for cell in head.rows[index])
    if head.is_label_row(index):
        return True
    worded = any(cell_type(cell) == "text" for cell in head.rows[index])
    return worded and not head.n_values(index) and head.data_like_share(index) <= 0.5


def _with_groups(head: HeadRows, index: int) -> int:
    """The row of group names over a header if there is one, and else the header's own."""
    if index == 0 or head.is_comment(index - 1):
        return index
    upper = head.rows[index - 1]
    # Metadata such as "Author, Ann" fills the first cells, with no blank between them.
    has_blanks = any(cell and not before for before, cell in pairwise(upper))
    repeats = head.is_wide(index - 1) and len(set(upper) - {""}) < head.size(index - 1)
    return index - 1 if has_blanks or repeats else index


def _continues_header(head: HeadRows, index: int) -> bool:
    """Whether the row under a header holds units, more names or a ruled line."""
    if index >= head.filled[-1] or not head.size(index) or head.rows[index] == head.rows[index - 1]:
        return False
    cells = [cell for cell in head.rows[index] if not _RULED_LINE.fullmatch(cell)]
    if all(map(_BRACKETED.fullmatch, cells)) and not head.n_values(index):
        lists_below = any(cell.startswith("[") for cell in head.body[-1])
        return not head.data_like_share(index) and not lists_below
    if _holds_subheadings(head, index):
        return True
    n_labels = head.n_labels(index)
    if not n_labels or head.n_values(index) or head.data_like_share(index):
        return False
    # One word over one column of numbers may be an unparsed value, unless the rest is odd too.
    return n_labels > 1 or len(cells) == 1 < head.width or _has_categories(head)


def _holds_subheadings(head: HeadRows, index: int) -> bool:
    """Whether a row names the parts of headings, such as the options of a questionnaire."""
    upper, row = head.rows[index - 1], head.rows[index]
    if row[0] or not upper[0] or not all(other[0] for other in head.body):
        return False
    if not head.typed or head.n_values(index):
        return False
    fills_gaps = any(cell and not name for name, cell in zip(upper, row, strict=True))
    repeats = len(set(row) - {""}) < head.size(index) and not head.data_like_share(index)
    return fills_gaps or repeats


def _has_categories(head: HeadRows) -> bool:
    """Whether a column of words repeats so much that a new word in it stands out."""
    columns = enumerate(zip(*head.body, strict=True))
    worded = (cells for col, cells in columns if col not in head.typed and all(cells))
    return any(4 * len(set(cells)) <= len(cells) for cells in worded)


def _combine(header: Sequence[Row]) -> tuple[str, ...]:
    """One name for each column. Groups and units join a name only where it would repeat."""
    rows = [[_tidy_name(cell) for cell in row] for row in header]
    if len(rows) == 2 and rows[0][0] and not rows[1][0]:
        return _with_subheadings(*rows)
    # The row with the most names, and of equals the lower unless it holds units or questions.
    main = max(
        range(len(rows)),
        key=lambda i: (len(set(rows[i]) - {""}), i if i and _are_names(rows[i]) else -i),
    )
    repeats = Counter(rows[main])
    names = []
    for col, name in enumerate(rows[main]):
        if (not name or repeats[name] > 1) and any(row[col] for row in rows):
            # A merged cell has its text in its first column only.
            groups = [next(filter(None, reversed(row[: col + 1])), "") for row in rows[:main]]
            name = " ".join(filter(None, [*groups, *(row[col] for row in rows[main:])]))
        names.append(name)
    if all(map(_SINGLE_QUOTED.fullmatch, filter(None, names))):  # as MATLAB and Python write them
        return tuple(name[1:-1] for name in names)
    return tuple(names)


def _with_subheadings(upper: Row, lower: Row) -> tuple[str, ...]:
    """A heading is the whole name, unless it stands over several columns."""
    headings = [next(filter(None, upper[col::-1])) for col in range(len(upper))]
    named = [bool(name or part) for name, part in zip(upper, lower, strict=True)]
    spans = Counter(compress(headings, named))
    return tuple(
        "" if not is_named else f"{heading} {part}".strip() if spans[heading] > 1 else heading
        for heading, part, is_named in zip(headings, lower, named, strict=True)
    )


def _are_names(row: Row) -> bool:
    """Whether cells look like names. Units are shorter or hold symbols; questions are longer."""
    plain = all(re.fullmatch(r"\w[\w ]{1,24}", cell) for cell in row)
    return plain and sum(map(len, row)) > 3 * len(row)


def _tidy_name(cell: str) -> str:
    return re.sub(r"\s*[\r\n]\s*", " ", unicodedata.normalize("NFC", cell))
