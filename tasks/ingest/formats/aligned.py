"""Columns aligned with spaces, whose values may hold spaces or be blank."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tablesurvey.tasks.ingest.formats.delimiter_sniffing import is_comment_or_rule

MAX_TITLE_LINES = 10
MAX_NOTE_LINES = 3

Span = tuple[int, int]  # of a column, in characters
_WORD = re.compile(r"\S+")
_PADDING = re.compile(r" {2,}")


def find_spans(lines: Sequence[str]) -> list[Span] | None:
    """Where the columns lie, if the lines are aligned and a split at every space is wrong."""
    lines = [line.rstrip() for line in lines if line.strip() and not is_comment_or_rule(line)]
    padded = [index for index, line in enumerate(lines) if "  " in line.lstrip()]
    if 2 * len(padded) < len(lines) or any("\t" in line or ' "' in line for line in lines):
        return None
    first = max(0, padded[0] - 1) if padded else 0
    for start in range(first, min(first + MAX_TITLE_LINES, len(lines) - 1)):
        for stop in range(len(lines), max(start + 1, len(lines) - MAX_NOTE_LINES - 1), -1):
            table = lines[start:stop]
            if len({len(line.split()) for line in table}) == 1:
                return None
            spans = _spans(table)
            cells = (line[left:right].strip() for line in table for left, right in spans)
            headed = sum(bool(table[0][left:right].strip()) for left, right in spans)
            if (
                len(spans) > 1
                and headed >= max(2, len(spans) - 1)
                and not any("  " in c for c in cells)
            ):
                return spans
    return None


def _spans(table: Sequence[str]) -> list[Span]:
    """The stretches between the places that are blank in every line."""
    length = max(map(len, table))
    text = "".join(line.ljust(length) for line in table).encode("utf-32-le")
    filled = np.frombuffer(text, np.uint32).reshape(-1, length) != ord(" ")
    edges = np.flatnonzero(np.diff(filled.any(axis=0), prepend=False, append=False)).tolist()

    def parts(span: Span) -> tuple[bool, bool]:
        return bool(filled[0, slice(*span)].any()), bool(filled[1:, slice(*span)].any())

    spans: list[Span] = []
    for span in zip(edges[::2], edges[1::2], strict=True):
        # One space parts two columns only if each has a name and values; else it is inside one.
        close = spans and span[0] - spans[-1][1] == 1
        if close and not all((*parts(spans[-1]), *parts(span))):
            spans[-1] = (spans[-1][0], span[1])
        else:
            spans.append(span)
    return spans


def split_aligned(line: str, spans: Sequence[Span]) -> list[str]:
    """Each word goes to the column that it lies in, or else to the nearest."""
    line = line.rstrip()
    if is_comment_or_rule(line):
        return _PADDING.split(line)
    borders = [(left[1] + right[0]) / 2 for left, right in pairwise(spans)]
    cells: list[list[str]] = [[] for _ in spans]
    for word in _WORD.finditer(line):
        col = bisect_right(borders, (word.start() + word.end()) / 2)
        if (col and word.start() < spans[col - 1][1]) or (
            col + 1 < len(spans) and word.end() > spans[col + 1][0]
        ):
            return _PADDING.split(line.strip())  # a title, or a row that a long value has shifted
        cells[col].append(word[0])
    return [" ".join(words) for words in cells]
