"""A quick guess at the type of single cells, enough to tell a header from data."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import polars as pl

from tablesurvey.tasks.ingest.inference.column import PADDING
from tablesurvey.tasks.ingest.inference.missing_markers import NUMERIC_MARKERS

Row = Sequence[str]  # without padding, and "" where blank
CellType = Literal["blank", "missing", "number", "date", "boolean", "text"]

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
# A column has a type if this share of its values do.
TYPICAL_SHARE = 0.8


@lru_cache(maxsize=4096)
def cell_type(cell: str) -> CellType:
    if not cell:
        return "blank"
    if _NUMBER.fullmatch(cell):
        return "number"
    lower = cell.lower()
    if lower in NUMERIC_MARKERS:
        return "missing"
    if lower in ("true", "false"):
        return "boolean"
    return "date" if _DATE.fullmatch(cell) else "text"


def typed_columns(body: Sequence[Row]) -> dict[int, CellType]:
    """The type of each column that is not text, by position."""
    typed: dict[int, CellType] = {}
    for col, cells in enumerate(zip(*body, strict=True)):
        types = Counter(map(cell_type, cells))
        n_values = len(cells) - types.pop("blank", 0) - types.pop("missing", 0)
        for commonest, n in types.most_common(1):
            if commonest != "text" and n >= TYPICAL_SHARE * n_values:
                typed[col] = commonest
    return typed


def n_filled(row: Row) -> int:
    return sum(map(bool, row))


def as_rows(frame: pl.DataFrame) -> list[Row]:
    return [[cell.strip(PADDING) if cell else "" for cell in row] for row in frame.iter_rows()]


def as_line(row: Row) -> str:
    return ", ".join(filter(None, row))
