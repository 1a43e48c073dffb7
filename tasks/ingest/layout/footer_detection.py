"""Detect the totals and footnotes under a table."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from tablesurvey.tasks.ingest.inference.number_parsing import DECIMAL_MARKS, parse_numbers
from tablesurvey.tasks.ingest.layout.cell_types import Row, cell_type, n_filled, typed_columns

MAX_FOOTER_ROWS = 30
MAX_SUMMED_ROWS = 2**20  # a spreadsheet's limit: a longer table has no totals row
MAX_SUMS = 8  # columns to add up
TYPED_ROWS = 10  # sampled to guess the column types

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
    typed = typed_columns(data[:: max(1, len(data) // TYPED_ROWS)])
    usual = sorted(map(n_filled, data))[len(data) // 2]
    sparse_data = any(n_filled(row) <= 1 for row in data)
    n_footer = _second_table(tail, typed, usual)
    for index in reversed(filled[1:]):
        row, from_end = tail[index], len(tail) - index
        if from_end <= n_footer:
            continue
        col, label = next((col, cell) for col, cell in enumerate(row) if cell)
        wordy = cell_type(label) == "text" and not any(other[col] == label for other in data)
        sparse = wordy and n_filled(row) <= 2 and n_filled(row) < usual
        apart = any(not any(other) for other in tail[max(0, index - 10) : index])
        sentence = " " in label and not any(" " in other[col] for other in data)
        lone = n_filled(row) == 1 and not sparse_data and (col in typed or apart or sentence)
        footnote = label.startswith("```") or (
            sparse and (lone or _NOTE.match(label) or label.endswith(":"))
        )
        if footnote or _is_total(row, data, typed, body, from_end):
            n_footer = from_end
        elif not sparse and not (wordy and _SUMMARY.fullmatch(label)):
            break  # a sparse or summary row is footer only if a note or a total stands above it
    return n_footer


def _second_table(tail: Sequence[Row], typed: Collection[int], usual: int) -> int:
    """The rows of a narrower table, such as a legend, that a blank row separates from the data."""
    for index, row in enumerate(tail):
        if index and any(row) and not any(tail[index - 1]):
            types = {cell_type(row[col]) for col in typed} - {"blank", "missing"}
            if types == {"text"} and max(map(n_filled, tail[index:])) < usual:
                return len(tail) - index
    return 0


def _is_total(
    row: Row, data: Sequence[Row], typed: Collection[int], body: pl.LazyFrame, from_end: int
) -> bool:
    labels = {col: cell for col, cell in enumerate(row) if cell_type(cell) == "text"}
    if any(other[col] == cell for col, cell in labels.items() for other in data):
        return False
    if len(set(labels.values())) == 1:
        col, label = next(iter(labels.items()))
        has_blanks = n_filled(row) < min(map(n_filled, data))
        if _SUMMARY.fullmatch(label) and (col in typed or has_blanks):
            return True
        if _TOTAL.fullmatch(label):
            return body.select((pl.nth(col) == label).sum()).collect().item() == 1
    numbers = [col for col, cell in enumerate(row) if cell_type(cell) == "number"][:MAX_SUMS]
    sums = (_sums(body, col, from_end) for col in numbers)
    unlabelled = not labels and any(
        not cell and all(other[col] for other in data) for col, cell in enumerate(row)
    )
    if unlabelled or any(map(_MAYBE_TOTAL.search, labels.values())):
        return any(sums)
    # With no hint in words, every number must be a sum. A sum has more digits than its parts.
    longer = all(_n_digits(row[col]) > _n_digits(data[0][col]) for col in numbers)
    return len(numbers) > 1 and len(labels) <= 1 and longer and all(sums)


def _n_digits(cell: str) -> int:
    return len(re.split(r"[.,]\d{1,2}$|\.", cell)[0])


def _sums(body: pl.LazyFrame, col: int, from_end: int) -> bool:
    """Whether a cell is the sum of several cells above it, give or take its rounding."""
    text = body.select(pl.nth(col).str.strip_chars()).head(MAX_SUMMED_ROWS).collect().to_series()
    if len(text) == MAX_SUMMED_ROWS:
        return False
    numbers = parse_numbers(text.head(len(text) - from_end + 1)).cast(pl.Float64, strict=False)
    for mark in DECIMAL_MARKS:
        total, parts = numbers[mark][-1], numbers[mark][:-1].drop_nulls()
        if total and (parts != 0).sum() > 2 and abs(parts.sum() - total) <= 1e-3 * abs(total):
            return abs(total) > parts.abs().max()
    return False
