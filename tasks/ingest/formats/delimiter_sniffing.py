"""Sniff the delimiter of a text file, and tokenise its lines, malformed quotes included."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tablesurvey.tasks.ingest.layout.cell_types import cell_type
from tablesurvey.tasks.ingest.raw_table import MAX_CELL_BYTES, too_long
from tablesurvey.tasks.options.reading import setting
from tablesurvey.tasks.outcomes import InputError

# In order of preference. A file with tabs on every line is split by them whatever else it holds.
SEPARATORS = ("\t", ";", "|", ",", "\x1f", "\x01", "¦", "~", "^", ":", " ")
_COMMON = SEPARATORS[:4]
SEPARATOR_NAMES = {"tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
SNIFFED_ROWS = 200
_FOREIGN = frozenset('\t;|"')  # in a cell, they hint at another separator
_RULE = re.compile(r"[ +]*[-=]{3}[-=+ ]*\s*")
_PAIR = re.compile(
    r"\s*(?:\S+ +-?\d*\.\d+(?:e[-+]?\d+)?|\S+ {2,}\S+|-?[\d.]+ (?!\d{3}\b)-?\d+)\s*", re.I
)

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))


class Tokeniser:
    """The rows of a text. A space as separator stands for any run of spaces."""

    def __init__(self, lines: Iterable[str], separator: str) -> None:
        self.n_malformed = 0  # rows so far with malformed quotes
        self._lines = iter(lines)
        self._separator = separator
        self._taken: list[str] = []  # the lines of the row being read
        self._returned: deque[str] = deque()

    def __iter__(self) -> Iterator[list[str]]:
        while True:
            lines = iter(self._take, None)
            try:
                for row in csv.reader(
                    lines, delimiter=self._separator, skipinitialspace=True, strict=True
                ):
                    self._taken.clear()
                    yield row
                return
            except csv.Error:
                # A quote that never closes would swallow the next lines, so read them again.
                line, *rest = self._taken
                if len(line) > MAX_CELL_BYTES:
                    raise too_long("A row") from None
                self._taken.clear()
                self._returned.extendleft(reversed(rest))
                self.n_malformed += 1
                yield self._split_malformed(line.rstrip("\r\n"))

    def _take(self) -> str | None:
        line = self._returned.popleft() if self._returned else next(self._lines, None)
        if line is not None:
            if self._separator == " ":
                line = line.replace("\t", " ").strip() + "\n"
            self._taken.append(line)
        return line

    def _split_malformed(self, line: str) -> list[str]:
        """Quotes enclose a field only if they stand at both of its ends."""
        sep = re.escape(self._separator)
        field = re.compile(rf' *"((?:\\"|""|"(?! *(?:{sep}|$))|[^"])*+)" *(?={sep}|$)|[^{sep}]*')
        cells, offset = [], 0
        while offset <= len(line) and (found := field.match(line, offset)):
            cells.append(found[0] if found[1] is None else re.sub(r'\\"|""', '"', found[1]))
            offset = found.end() + 1
        return cells


def given_separator(text: str) -> str:
    separator = SEPARATOR_NAMES.get(text.lower(), text.replace("\\t", "\t"))
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"{setting('separator')} takes one character, or tab, or space.")
    return separator


def is_comment_or_rule(line: str) -> bool:
    return line.startswith("#") or _RULE.fullmatch(line) is not None


def sniff_separator(lines: Sequence[str]) -> str | None:
    """The character that splits the most lines into the same number of fields, if any does."""
    if declared := re.fullmatch(r'"?sep=([^"\r\n])"?\W*', lines[0], re.I):
        return declared[1]
    # Comments are left out unless nearly every line looks like one.
    uncommented = [line for line in lines if not is_comment_or_rule(line)]
    lines = uncommented if len(uncommented) > 1 else lines
    text = "".join(lines)
    scores = {sep: _score(lines, sep) for sep in _COMMON if sep in text}
    if max(scores.values(), default=0) < 0.9:
        scores |= {sep: _score(lines, sep) for sep in SEPARATORS[4:] if sep in text}
    best = max(scores, key=lambda separator: scores[separator], default=None)
    return best if best and scores[best] > 0 else None


def _score(lines: Sequence[str], separator: str) -> float:
    """From 0 to a little over 1: how much the lines look like a table when split there."""
    tokeniser = Tokeniser(lines, separator)
    rows = [row for row in islice(tokeniser, SNIFFED_ROWS) if any(map(str.strip, row))]
    split = [row for row in rows if len(row) > 1]
    if not split:
        return 0
    width, n_even = Counter(map(len, split)).most_common(1)[0]
    cells = [cell.strip() for row in split[-10:] for cell in row[:50]]
    value_share = sum(cell_type(cell) != "text" for cell in cells) / len(cells)
    if separator not in _COMMON:
        # Names hold spaces and times hold colons, so these need a table that is even throughout.
        whole = all(cell_type("".join(line).strip()) != "text" for line in lines[-3:]) and width < 4
        worded = separator in " :" and (value_share == 0 or (whole and len(rows[0]) != width))
        is_date = cell_type(lines[-1].strip()) == "date"
        dated = is_date and (separator == ":" or (separator == " " and len(rows[0]) != width))
        even = n_even >= 0.9 * len(rows) and n_even > 1
        pairs = separator == " " and width == 2
        # Two words, or 1 234, or a date and its time, are more often one column than two.
        if pairs and not all(map(_PAIR.fullmatch, lines[-3:])):
            return 0
        headed = len(rows[0]) > 1 or width > 3
        return 0.85 * n_even / len(rows) if even and headed and not (worded or dated) else 0
    # Under a one-word header, commas within the values do not make columns.
    if len(rows[0]) == 1 and lines[1].strip() and _one_column(rows, separator):
        return 0
    foreign = sum(not _FOREIGN.isdisjoint(cell) for cell in cells) / len(cells)
    evenness = (len(split) + n_even) / (2 * len(rows)) - tokeniser.n_malformed / len(rows) / 4
    return (
        evenness
        + 0.1 * value_share
        - 0.3 * foreign
        + 0.01 * (len(_COMMON) - _COMMON.index(separator))
    )


def _one_column(rows: Sequence[list[str]], separator: str) -> bool:
    if 2 * sum(len(row) > 1 for row in rows) < len(rows) and len(rows[-1]) == 1:
        return True
    numbers = all(re.fullmatch(r"-?[\d.]+(,\d+)?", ",".join(row).strip()) for row in rows[1:])
    return separator == "," and numbers and cell_type(rows[0][0]) == "text"
