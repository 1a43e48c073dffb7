"""The first rows of a grid, and how each compares with the data below it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from tablesurvey.tasks.ingest.layout.cells import Look, Row, look, n_filled, typed_columns

BODY_ROWS = 20  # that show what each column holds
# So many numbers in even steps, or merely rising, are unlikely as a row of data.
MIN_EVEN_SERIES = 5
MIN_RISING_SERIES = 12
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_DECIMAL = re.compile(r"-?\d+(?:\.\d+)?")


@dataclass(frozen=True)
class Top:
    rows: Sequence[Row]  # of one length, and not all blank

    @cached_property
    def filled(self) -> list[int]:
        return [index for index, row in enumerate(self.rows) if any(row)]

    @cached_property
    def body(self) -> list[Row]:
        """Rows that stand for the data: the later half, less footnotes and a late header."""
        later = [self.rows[index] for index in self.filled[len(self.filled) // 2 :]]
        usual = sorted(map(n_filled, later))[len(later) // 2]
        full = [row for row in later if 2 * n_filled(row) > usual]
        spread = full[:: max(1, len(full) // BODY_ROWS)]
        valued = [row for row in spread if any(look(cell) in ("number", "date") for cell in row)]
        return valued if valued and len(spread) - len(valued) <= 2 else spread

    @cached_property
    def typed(self) -> dict[int, Look]:
        return typed_columns(self.body)

    @cached_property
    def width(self) -> int:
        return sum(any(cells) for cells in zip(*self.body, strict=True))

    def size(self, index: int) -> int:
        return n_filled(self.rows[index])

    def follows_blank(self, index: int) -> bool:
        return index > 0 and not any(self.rows[index - 1])

    def is_remark(self, index: int) -> bool:
        """A comment, a line for Excel such as `sep=;`, or a detail such as `Author:`."""
        first = self.rows[index][0]
        return first.endswith(":") or re.match(r"#[ #]|//|```|% |sep=", first) is not None

    def is_wide(self, index: int) -> bool:
        """Whether a row is as full as a header. Above row labels, the first name may be blank."""
        size = self.size(index)
        return 2 * size > self.width or (not self.rows[index][0] and size == self.width - 1 > 0)

    def n_values(self, index: int) -> int:
        """How many of a row's cells in typed columns are like the rest of their column."""
        return sum(look(self.rows[index][place]) == usual for place, usual in self.typed.items())

    def n_labels(self, index: int) -> int:
        """How many are filled, and unlike it."""
        looks = (look(self.rows[index][place]) for place in self.typed)
        return sum(found not in ("blank", "missing") for found in looks) - self.n_values(index)

    def familiar_share(self, index: int) -> float:
        """The share of a row's cells in columns of words that are like those below them."""
        row = self.rows[index]
        below = [other for other in self.rows[index + 1 :] if other != row]
        familiar = [
            _like(cell, [other[place] for other in below if other[place]])
            for place, cell in enumerate(row)
            if place not in self.typed and look(cell) not in ("blank", "missing")
        ]
        return sum(familiar) / max(1, len(familiar))

    def names_columns(self, index: int) -> bool:
        """Whether a row labels the typed columns, in words or in a series such as years."""
        if not self.is_wide(index):
            return False
        n_labels, n_values = self.n_labels(index), self.n_values(index)
        if n_labels > n_values:
            return n_labels > 2 or self.familiar_share(index) <= 0.5
        partly = n_labels > 0 and (n_labels == n_values or index == 0)
        return (partly or self._is_series(index)) and not self.familiar_share(index)

    def _is_series(self, index: int) -> bool:
        row = self.rows[index]
        places = [place for place in self.typed if _DECIMAL.fullmatch(row[place])]
        below = [[other[place] for place in places] for other in self.body if other is not row]
        if not places or not below:
            return False
        if all(_YEAR.fullmatch(row[place]) for place in places):
            n_years = sum(bool(_YEAR.fullmatch(cell)) for other in below for cell in other)
            return 4 * n_years < len(places) * len(below) and (len(places) > 1 or not n_years)
        cells = [row[place] for place in places]
        steps = _steps(cells)
        if steps == {1} and cells[0] in ("0", "1"):
            # 0, 1, 2 as pandas numbers columns, or 1, 2, 3 after a name.
            fractions = "." in "".join(below[0])
            counted = fractions and cells[0] == "0"
            if counted or (len(places) > 2 and look(row[0]) == "word"):
                return _steps(below[0]) != steps
        even = len(places) >= MIN_EVEN_SERIES and len(steps) == 1 and steps != {0}
        rising = len(places) >= MIN_RISING_SERIES and min(steps) > 0
        return (even or rising) and any(min(_steps(other), default=0) < 0 for other in below)


def _like(cell: str, others: Sequence[str]) -> bool:
    """Whether a cell is one of the others, or a code of the pattern that most of them have."""
    if cell in others:
        return True
    if not any(map(str.isdigit, cell)):
        return False
    pattern = re.sub(r"\d+", "0", cell)
    some = others[-BODY_ROWS:]
    return 2 * sum(re.sub(r"\d+", "0", other) == pattern for other in some) > len(some)


def _steps(cells: Sequence[str]) -> set[float]:
    numbers = [float(cell) for cell in cells if _DECIMAL.fullmatch(cell)]
    return {round(after - before, 6) for before, after in pairwise(numbers)}
