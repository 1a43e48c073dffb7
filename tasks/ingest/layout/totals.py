"""Rows that sum up other rows. A label alone is no proof: the numbers must add up."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.inference.number_parsing import DECIMAL_MARKS, parse_numbers
from tablesurvey.tasks.ingest.layout.cell_types import Row, as_rows, cell_type, n_filled

MAX_SUMMED_ROWS = 2**20  # a spreadsheet's limit: a longer table has no totals row
MAX_SUMS = 8  # columns to add up
MAX_SUBTOTALS = 20_000
MAX_GROUPS = 200  # inside an outer group
LABEL_COLUMNS = 4  # the first few, in which a subtotal's label is sought
# Rounded parts miss their total a little, but by no more than this share.
MAX_MISS = 0.02
MAX_MISS_UNLABELLED = 0.001

_TOTALS = (
    r"(?:grand |overall |sub-?|column )?totals?|sum|(?:zwischen)?summe|(?:gesamt|teil)?ergebnis"
    r"|gesamt(?:summe)?|insgesamt|(?:sous-|sub)?totaa?le?|total g[eé]n[eé]ral|somme|suma|summa"
    r"|razem|итого|всего|合计|总计|小计|合計|総計|小計|합계"
)
_STATISTICS: dict[str, Callable[..., float]] = {
    **dict.fromkeys(("average", "avg", "mean"), np.mean),
    **dict.fromkeys(("min", "minimum"), np.min),
    **dict.fromkeys(("max", "maximum"), np.max),
    "median": np.median,
    "count": len,
    "std": lambda parts: float(np.std(parts, ddof=1)),
}
TOTAL = re.compile(rf"\W*(?:{_TOTALS})\W*", re.I)
SUMMARY = re.compile(rf"\W*({'|'.join(_STATISTICS)})\W*", re.I)
_SUBTOTAL = re.compile(r"sub|sous|zwischen|teil|小", re.I)
_MAYBE_TOTAL = re.compile(rf"\b(?:{_TOTALS}|all|overall)\b", re.I)


def is_total(row: Row, data: Sequence[Row], body: pl.LazyFrame, from_end: int) -> bool:
    """Whether a row near the end of `body` sums up those above it, of which `data` is a sample."""
    labels = {col: cell for col, cell in enumerate(row) if cell_type(cell) == "text"}
    if any(other[col] == cell for col, cell in labels.items() for other in data):
        return False
    numbers = [col for col, cell in enumerate(row) if cell_type(cell) == "number"]
    if len(set(labels.values())) == 1:
        col, label = next(iter(labels.items()))
        if TOTAL.fullmatch(label) or SUMMARY.fullmatch(label):
            unique = body.select((pl.nth(col) == label).sum()).collect().item() <= 1
            sparse = n_filled(row) < min(map(n_filled, data))
            if not numbers:  # formulas that were saved without their results
                return unique and sparse and bool(TOTAL.fullmatch(label))
            some = numbers[:MAX_SUMS] + numbers[MAX_SUMS:][-MAX_SUMS:]
            found = [_summarises(label, col, body, number, from_end) for number in some]
            if SUMMARY.fullmatch(label):  # Max is a name too, and may well hold one maximum
                return all(found) and (len(found) > 1 or sparse)
            return unique and any(found)
    sums = (_sums(body, col, from_end) for col in numbers[:MAX_SUMS])
    unlabelled = not labels and any(
        not cell and all(other[col] for other in data) for col, cell in enumerate(row)
    )
    if unlabelled or any(map(_MAYBE_TOTAL.search, labels.values())):
        return any(sums)
    # With no hint in words, every number must be a sum. A sum has more digits than its parts.
    longer = all(_n_digits(row[col]) > _n_digits(data[0][col]) for col in numbers[:MAX_SUMS])
    return len(numbers) > 1 and len(labels) <= 1 and longer and all(sums)


def find_subtotals(cells: pl.LazyFrame, typed: Collection[int]) -> np.ndarray:
    """The positions of labelled rows that add up the rows since an earlier such row."""
    width = len(cells.collect_schema())
    texts = [pl.nth(col) for col in range(min(width, LABEL_COLUMNS))]
    labelled = pl.any_horizontal(text.str.contains(rf"(?i)\b(?:{_TOTALS})\b") for text in texts)
    marks = cells.head(MAX_SUMMED_ROWS).select(labelled.fill_null(False)).collect().to_series()
    if not typed or not 2 <= marks.sum() <= MAX_SUBTOTALS or len(marks) == MAX_SUMMED_ROWS:
        return np.empty(0, int)
    positions = marks.arg_true().to_numpy().astype(int)
    rows = as_rows(rows_at(cells, positions))
    starts = np.concatenate([[0], positions + 1])
    n_sums, n_numbers = np.zeros(len(positions)), np.zeros(len(positions))
    for col in sorted(typed)[-MAX_SUMS:]:
        stated, adds_up = np.zeros((2, len(positions)), dtype=bool)
        for numbers in _numbers(cells, col):
            totals, parts = numbers[positions], np.where(marks.to_numpy(), np.nan, numbers)
            running = np.concatenate([[0], np.cumsum(np.nan_to_num(parts, posinf=0, neginf=0))])
            stated |= np.nan_to_num(totals) != 0
            for index in np.flatnonzero(np.nan_to_num(totals)):
                end, begins = positions[index], starts[max(0, index - MAX_GROUPS) : index + 1]
                misses = np.abs(running[end] - running[begins] - totals[index])
                allowed = _allowed_miss(rows[index][col], totals[index], end - begins[-1])
                # An outer group starts after any earlier subtotal, and so must match more closely.
                adds_up[index] |= misses[-1] <= allowed or misses.min() <= allowed / 100
        n_sums += adds_up
        n_numbers += stated
    proven = (n_sums > 0) & (2 * n_sums >= n_numbers)
    # In a long table, a recurring Total that fills every column is a category like the others.
    usual = max(map(n_filled, as_rows(cells.head(20).collect())))
    labels = [next(filter(_MAYBE_TOTAL.search, row), "") for row in rows]
    uses = Counter(labels)
    category = np.array(
        [
            n_filled(row) >= usual and uses[label] > 1 and not _SUBTOTAL.search(label)
            for row, label in zip(rows, labels, strict=True)
        ]
    )
    if (proven & ~category).sum() < 2 or 2 * proven.sum() < (n_numbers > 0).sum():
        return np.empty(0, int)
    return positions[(proven | (n_numbers == 0)) & ~category]


def rows_at(cells: pl.LazyFrame, positions: np.ndarray) -> pl.DataFrame:
    if not len(positions):
        return cells.head(0).collect()
    numbered = cells.with_row_index("position")
    return numbered.filter(pl.col("position").is_in(positions.tolist())).drop("position").collect()


def _numbers(body: pl.LazyFrame, col: int) -> Iterator[np.ndarray]:
    """A column under each decimal mark, NaN where it has no number. Nothing if it is too long."""
    text = body.select(pl.nth(col).str.strip_chars()).head(MAX_SUMMED_ROWS).collect().to_series()
    if len(text) < MAX_SUMMED_ROWS:
        numbers = parse_numbers(text).cast(pl.Float64, strict=False)
        yield from (numbers[mark].to_numpy() for mark in DECIMAL_MARKS)


def _allowed_miss(written: str, total: float, n_parts: int) -> float:
    """Each part may be rounded to the total's last digit, and the errors add like a random walk."""
    decimals = re.search(r"[.,](\d{1,2}|\d{4,})\D*$", written)
    digit = 10.0 ** -len(decimals[1]) if decimals else 1.0
    return max(1e-9 * abs(total), min(digit * math.sqrt(n_parts), MAX_MISS * abs(total)))


def _summarises(label: str, label_col: int, body: pl.LazyFrame, col: int, from_end: int) -> bool:
    """Whether a cell is the sum, or other statistic, that its row's label says."""
    summary = SUMMARY.fullmatch(label)
    statistic = _STATISTICS[summary[1].lower()] if summary else np.sum
    others = rf"(?i)^(?:{TOTAL.pattern}|{SUMMARY.pattern})$"
    for numbers in _numbers(body, col):
        columns = body.select(other=pl.nth(label_col).str.contains(others), text=pl.nth(col))
        is_other, texts = columns.collect()
        stated, parts = numbers[-from_end], numbers[:-from_end]
        parts = parts[np.isfinite(parts) & ~is_other.fill_null(False).to_numpy()[:-from_end]]
        if len(parts) > bool(summary) and stated:
            allowed = _allowed_miss(texts[-from_end], stated, 1 if summary else len(parts))
            if abs(statistic(parts) - stated) <= allowed:
                return True
    return False


def _n_digits(cell: str) -> int:
    return len(re.split(r"[.,]\d{1,2}$|\.", cell)[0])


def _sums(body: pl.LazyFrame, col: int, from_end: int) -> bool:
    """Whether a cell is the sum of several cells above it, give or take its rounding."""
    for numbers in _numbers(body, col):
        total, parts = numbers[-from_end], numbers[:-from_end]
        parts = parts[~np.isnan(parts)]
        if (parts != 0).sum() > 2 and abs(parts.sum() - total) < MAX_MISS_UNLABELLED * abs(total):
            return bool(abs(total) > np.abs(parts).max())
    return False
