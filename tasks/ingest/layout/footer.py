"""Find the totals and notes under a table."""

import re
from collections.abc import Sequence

import polars as pl

from tablesurvey.tasks.ingest.layout.cells import Row, look, n_filled, typed_columns
from tablesurvey.tasks.ingest.values.numbers import MARKS, read_numbers

MAX_FOOTER_ROWS = 30

_TOTALS = (
    r"(?:grand |overall |sub-?|column )?totals?|sum|summe|gesamt(?:summe|ergebnis)?|insgesamt"
    r"|totaa?le?|total g[eé]n[eé]ral|somme|suma|summa|razem|итого|всего|合计|总计|合計|総計|합계"
)
_TOTAL = re.compile(rf"\W*(?:{_TOTALS})\W*", re.I)
_SUMMARY = re.compile(r"\W*(?:average|avg|mean|median|min|max|minimum|maximum|count|std)\W*", re.I)
_MAYBE_TOTAL = re.compile(rf"\b(?:{_TOTALS}|all|overall)\b", re.I)
_NOTE = re.compile(
    r"page \d|(?:data )?sources?\b|(?:foot)?notes?\b|generated|exported|printed|created (?:by|on)"
    r"|downloaded|last updated|copyright|confidential|end of|quelle|©|\*|```|#\s|[-=_]{3,}"
    r"|\(?\d[\d,]* (?:rows?|records?)\b|total (?:rows|records)",
    re.I,
)


def count_footer(tail: Sequence[Row], sample: Sequence[Row], body: pl.LazyFrame) -> int:
    """How many of the `tail` rows, counted from the end, are not data.

    `body` is all rows, the tail and blank ones too. `sample` is its first few.
    """
    filled = [index for index, row in enumerate(tail) if any(row)]
    data = [row for row in sample if any(row)]
    data = data[: max(1, len(data) * 2 // 3)]
    if len(filled) < 2:
        return 0
    typed = typed_columns(data)
    usual = sorted(map(n_filled, data))[len(data) // 2]
    sparse_data = any(n_filled(row) <= 1 for row in data)
    n_footer = 0
    for index in reversed(filled[1:]):
        row = tail[index]
        place, label = next((place, cell) for place, cell in enumerate(row) if cell)
        familiar = any(other[place] == label for other in data)
        sparse = n_filled(row) <= 2 and n_filled(row) < usual
        apart = any(not any(other) for other in tail[max(0, index - 10) : index])
        wordy = look(label) == "word" and not familiar
        sentence = " " in label and not any(" " in other[place] for other in data)
        lone = n_filled(row) == 1 and not sparse_data and (place in typed or apart or sentence)
        if (
            label.startswith("```")
            or (wordy and sparse and (_NOTE.match(label) or lone or label.endswith(":")))
            or _is_total(row, data, body, len(tail) - index)
        ):
            n_footer = len(tail) - index
        elif not (wordy and sparse):  # which is a note only if a note or a total stands above it
            break
    return n_footer


def _is_total(row: Row, data: Sequence[Row], body: pl.LazyFrame, from_end: int) -> bool:
    labels = {place: cell for place, cell in enumerate(row) if look(cell) == "word"}
    if any(other[place] == cell for place, cell in labels.items() for other in data):
        return False
    typed = typed_columns(data)
    if len(set(labels.values())) == 1:
        place, label = next(iter(labels.items()))
        gaps = n_filled(row) < min(map(n_filled, data))
        if _SUMMARY.fullmatch(label) and (place in typed or gaps):
            return True
        if _TOTAL.fullmatch(label):
            return body.select((pl.nth(place) == label).sum()).collect().item() == 1
    if labels:
        suspect = any(_MAYBE_TOTAL.search(cell) for cell in labels.values())
    else:
        suspect = any(
            not cell and all(other[place] for other in data) for place, cell in enumerate(row)
        )
    numbers = [place for place, cell in enumerate(row) if look(cell) == "number"]
    return suspect and len(data) > 1 and any(_sums(body, place, from_end) for place in numbers[:8])


def _sums(body: pl.LazyFrame, place: int, from_end: int) -> bool:
    """Whether a cell is the sum of several cells above it, give or take its rounding."""
    text = body.select(pl.nth(place).str.strip_chars()).collect().to_series()
    numbers = read_numbers(text.head(len(text) - from_end + 1)).cast(pl.Float64, strict=False)
    for mark in MARKS:
        total, parts = numbers[mark][-1], numbers[mark][:-1].drop_nulls()
        if total and (parts != 0).sum() > 2 and abs(parts.sum() - total) <= 1e-3 * abs(total):
            return abs(total) > parts.abs().max()
    return False
