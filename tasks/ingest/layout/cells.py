"""A rough look at single cells, enough to tell a header from data."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import polars as pl

from tablesurvey.tasks.ingest.values.missing import AMONG_NUMBERS
from tablesurvey.tasks.ingest.values.spellings import PADDING

Row = Sequence[str]  # without padding, and "" where blank
Look = Literal["blank", "missing", "number", "date", "flag", "word"]

_NUMBER = re.compile(
    r"[-+−(]?(?:[A-Z]{0,2}[$€£¥₹] ?)?-?(?:\d[\d.,'’．\s]*|[.,]\d+|inf)(?:e[-+]?\d+)?\s?[%$€£)-]?",
    re.I,
)
_DATE = re.compile(
    r"(?:[a-z]{3,9},? )?(?:\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}|\d{1,2}:\d\d|\d{4}-\d\d$"
    r"|\d{1,2}[-. ]*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-., ]*\d\d"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-. ]+\d+[a-z]{0,2},? \d\d).{0,30}",
    re.I,
)
# A column has a look if this share of its values do.
TYPICAL_SHARE = 0.8


@lru_cache(maxsize=4096)
def look(cell: str) -> Look:
    if not cell:
        return "blank"
    if _NUMBER.fullmatch(cell):
        return "number"
    lower = cell.lower()
    if lower in AMONG_NUMBERS:
        return "missing"
    if lower in ("true", "false"):
        return "flag"
    return "date" if _DATE.fullmatch(cell) else "word"


def typed_columns(body: Sequence[Row]) -> dict[int, Look]:
    """The places of the columns that hold something other than words, with what they hold."""
    typed: dict[int, Look] = {}
    for place, cells in enumerate(zip(*body, strict=True)):
        looks = Counter(map(look, cells))
        n_values = len(cells) - looks.pop("blank", 0) - looks.pop("missing", 0)
        for commonest, n in looks.most_common(1):
            if commonest != "word" and n >= TYPICAL_SHARE * n_values:
                typed[place] = commonest
    return typed


def n_filled(row: Row) -> int:
    return sum(map(bool, row))


def as_rows(frame: pl.DataFrame) -> list[Row]:
    return [[cell.strip(PADDING) if cell else "" for cell in row] for row in frame.iter_rows()]


def as_line(row: Row) -> str:
    return ", ".join(filter(None, row))
