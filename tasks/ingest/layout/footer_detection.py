"""Detect the totals and footnotes under a table."""

import re
from collections.abc import Sequence

import polars as pl

from tablesurvey.tasks.ingest.layout.cell_types import Row, cell_type, n_filled, typed_columns
from tablesurvey.tasks.ingest.layout.totals import SUMMARY, is_total

MAX_FOOTER_ROWS = 30
TYPED_ROWS = 10  # sampled to guess the column types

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
    n_footer = 0
    for index in reversed(filled[1:]):
        row, from_end = tail[index], len(tail) - index
        col, label = next((col, cell) for col, cell in enumerate(row) if cell)
        wordy = cell_type(label) == "text" and not any(other[col] == label for other in data)
        sparse = wordy and n_filled(row) <= 2 and n_filled(row) < usual
        apart = any(not any(other) for other in tail[max(0, index - 10) : index])
        sentence = " " in label and not any(" " in other[col] for other in data)
        lone = n_filled(row) == 1 and not sparse_data and (col in typed or apart or sentence)
        footnote = label.startswith("```") or (
            sparse and (lone or _NOTE.match(label) or label.endswith(":"))
        )
        if footnote or is_total(row, data, body, from_end):
            n_footer = from_end
        elif not sparse and not (wordy and SUMMARY.fullmatch(label)):
            break  # a sparse or summary row is footer only if a note or a total stands above it
    return n_footer
