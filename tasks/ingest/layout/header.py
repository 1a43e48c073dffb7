"""Find the title rows and the header at the top of a grid."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tablesurvey.tasks.ingest.layout.cells import Row, look
from tablesurvey.tasks.ingest.layout.top import Top
from tablesurvey.tasks.options.reading import ReadOptions

MAX_HEADER_ROWS = 3
# After this many full rows of values the data has begun, and words are only odd values.
DATA_RUN = 4
MAX_DETAILS = 30  # rows such as "Rows, 120", which look like the data of a narrow table
_RULE = re.compile(r":?-+:?|=+|")  # also the dash that stands for "no unit"
_SINGLE_QUOTED = re.compile(r"'[^']+'")
_BRACKETED = re.compile(r"[(\[].*[)\]]")


@dataclass(frozen=True)
class Header:
    start: int  # the rows above are titles
    stop: int  # the first row below it; equal to `start` if there is no header
    names: tuple[str, ...]  # "" where a column has none


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header:
    """`rows` are of one length, and some below `skip_rows` are filled."""
    skipped = options.skip_rows or 0
    top = Top(rows[skipped:])
    searching = options.skip_rows is None
    named = _find_names(top) if searching and options.header_rows != 0 else None
    start = named if named is not None else _below_titles(top) if searching else top.filled[0]
    first = _with_groups(top, start) if searching else start
    if options.header_rows is not None:
        first = first if options.header_rows > 1 else start
        places = [index for index in top.filled if index >= first][: options.header_rows]
    elif _is_header(top, start):
        places = sorted({first, start})
        while len(places) < MAX_HEADER_ROWS and _continues_header(top, places[-1] + 1):
            places.append(places[-1] + 1)
    else:
        places = []
    if not places:
        return Header(skipped + start, skipped + start, ("",) * len(rows[0]))
    names = _combine([top.rows[index] for index in places])
    return Header(skipped + places[0], skipped + places[-1] + 1, names)


def _find_names(top: Top) -> int | None:
    """The fullest row of labels above the data, since export details may look like labels too."""
    found, n_data = None, 0
    for index in top.filled:
        if top.names_columns(index):
            if _outranks(top, index, found, n_data):
                found, n_data = index, 0
        elif top.is_wide(index) and not top.is_remark(index):
            n_data += 1
            if n_data >= (DATA_RUN if top.size(index) > 2 else MAX_DETAILS):
                break
    return found


def _outranks(top: Top, index: int, found: int | None, n_data: int) -> bool:
    """Whether a row of labels is the header, rather than the one found above or odd data."""
    above = [other for other in top.filled if other < index and not top.is_remark(other)]
    if not above or (found is None and not n_data):
        return found is None or not top.familiar_share(index)
    if index == top.filled[-1] or (found is not None and top.rows[found] == top.rows[index]):
        return False
    widest = max(map(top.size, above))
    if top.size(index) > widest:
        return not (top.n_labels(index) and top.n_values(index))
    return top.follows_blank(index) and top.size(index) == widest and not top.familiar_share(index)


def _below_titles(top: Top) -> int:
    """Where no row labels typed columns: the first row that is no remark or title."""
    early = [index for index in top.filled if not top.is_remark(index)][:MAX_DETAILS] or top.filled
    remarks_only = top.size(top.filled[0]) < top.size(early[0])
    start = early[0] if remarks_only else top.filled[0]
    for count, index in enumerate(early[1:], 1):
        # A title is narrower than the table, and either short or set off by a blank row.
        above, apart = early[:count], top.follows_blank(index)
        widest = max(map(top.size, above))
        if top.width == 1:
            if apart and count < 3 and index != early[-1] and " " in top.rows[above[0]][0]:
                return index
        elif widest < top.size(index) >= top.width:
            # Directly above numbers, a few words are a header that is too short.
            short = widest == 1 or (2 * widest <= top.width and not top.n_values(index))
            data = any(top.n_values(other) or top.familiar_share(other) for other in above)
            return index if apart or (short and not data) else start
    return start


def _is_header(top: Top, index: int) -> bool:
    if index == top.filled[-1]:
        return all(look(cell) != "number" for cell in top.rows[index])
    if top.names_columns(index):
        return True
    worded = any(look(cell) == "word" for cell in top.rows[index])
    return worded and not top.n_values(index) and top.familiar_share(index) <= 0.5


def _with_groups(top: Top, index: int) -> int:
    """The row of group names over a header if there is one, and else the header's own."""
    if index == 0 or top.is_remark(index - 1):
        return index
    upper = top.rows[index - 1]
    # Export details such as "Author, Ann" fill the first cells and leave no gap between them.
    gaps = any(cell and not before for before, cell in pairwise(upper))
    repeats = top.is_wide(index - 1) and len(set(upper) - {""}) < top.size(index - 1)
    return index - 1 if gaps or repeats else index


def _continues_header(top: Top, index: int) -> bool:
    """Whether the row under a header holds units, more names or a ruled line."""
    if index >= top.filled[-1] or not top.size(index) or top.rows[index] == top.rows[index - 1]:
        return False
    cells = [cell for cell in top.rows[index] if not _RULE.fullmatch(cell)]
    if all(map(_BRACKETED.fullmatch, cells)) and not top.n_values(index):
        return not top.familiar_share(index) and not any(c.startswith("[") for c in top.body[-1])
    n_labels = top.n_labels(index)
    if not n_labels or top.n_values(index) or top.familiar_share(index):
        return False
    # One word over one column of numbers may be a stray value, unless the rest is odd too.
    return n_labels > 1 or len(cells) == 1 < top.width or _has_categories(top)


def _has_categories(top: Top) -> bool:
    """Whether a column of words repeats so much that a new word in it stands out."""
    columns = enumerate(zip(*top.body, strict=True))
    worded = (cells for place, cells in columns if place not in top.typed and all(cells))
    return any(4 * len(set(cells)) <= len(cells) for cells in worded)


def _combine(header: Sequence[Row]) -> tuple[str, ...]:
    """One name for each column. Groups and units join a name only where it would repeat."""
    rows = [[_tidy_name(cell) for cell in row] for row in header]
    # The row with the most names, and of equals the lower unless it holds units or questions.
    main = max(
        range(len(rows)),
        key=lambda i: (len(set(rows[i]) - {""}), i if i and _are_names(rows[i]) else -i),
    )
    repeats = Counter(rows[main])
    names = []
    for place, name in enumerate(rows[main]):
        if (not name or repeats[name] > 1) and any(row[place] for row in rows):
            # A merged cell has its text in its first column only.
            groups = [next(filter(None, reversed(row[: place + 1])), "") for row in rows[:main]]
            name = " ".join(filter(None, [*groups, *(row[place] for row in rows[main:])]))
        names.append(name)
    if all(map(_SINGLE_QUOTED.fullmatch, filter(None, names))):  # as MATLAB and Python write them
        return tuple(name[1:-1] for name in names)
    return tuple(names)


def _are_names(row: Row) -> bool:
    """Units are shorter than this on the whole, or hold signs; questions are longer."""
    plain = all(re.fullmatch(r"\w[\w ]{1,24}", cell) for cell in row)
    return plain and sum(map(len, row)) > 3 * len(row)


def _tidy_name(cell: str) -> str:
    return re.sub(r"\s*[\r\n]\s*", " ", unicodedata.normalize("NFC", cell))
