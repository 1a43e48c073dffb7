"""Columns that are missing only, or else present only, for a few values of another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.missing_together import ODDS
from tablesurvey.tasks.profile.alerts.results import AlertKind, Case
from tablesurvey.tasks.profile.cells import count_rows, count_values, tidy
from tablesurvey.tasks.profile.coded import Coded
from tablesurvey.tasks.profile.results import ValueCount
from tablesurvey.tasks.table import Table

MAX_VALUES = 4
MIN_VALUE_ROWS = 5
# The values account for this share of the affected rows, cover at most this share of all rows,
# and have this share of their own rows affected.
MIN_EXPLAINED_SHARE = 0.9
MAX_COVERED_SHARE = 0.8
MIN_AFFECTED_SHARE = 0.1
# A value is among them if it is affected at least this often, against the most affected value.
MIN_RELATIVE_RATE = 0.25
# Other rows are affected at most this often, against the rows with those values.
MAX_OUTSIDE_RATE = 0.05
N_PROBED = 32
# Each pattern takes two scans of two columns to confirm.
MAX_CONFIRMED = 60


@dataclass(frozen=True)
class _Tie:
    column: int
    missing: bool  # whether the affected rows are the column's missing ones, or its present ones
    cause: int
    codes: np.ndarray  # of the cause
    surprise: float  # the log odds against chance


def missing_by_value(table: Table, coded: Coded, followers: set[str]) -> Iterator[Case]:
    """`followers` go missing with an earlier column, which speaks for them."""
    causes = np.flatnonzero([counts.max() >= MIN_VALUE_ROWS for counts in coded.counts])
    leading = np.array([column.name not in followers for column in coded.columns], dtype=bool)
    gappy = np.flatnonzero((coded.codes < 0).any(axis=1) & leading).tolist()
    if not len(causes) or not gappy:
        return
    # Each cell's code above the number of rows that share it, so that one sort carries both.
    # A missing cell explains nothing, so it counts as shared by all rows.
    sizes = [np.append(coded.counts[i], coded.n_rows)[coded.codes[i]] for i in causes]
    cells = (coded.codes[causes].astype(np.int32) << 16 | np.array(sizes, np.int32)).T.copy()
    found = []
    for column in gappy:
        ties: list[_Tie] = []
        for missing in (True, False):
            rows = np.flatnonzero((coded.codes[column] < 0) == missing)
            if MIN_VALUE_ROWS <= len(rows) <= MAX_COVERED_SHARE * coded.n_rows:
                for cause in causes[_concentrated(cells[rows[:N_PROBED]], coded.n_rows)].tolist():
                    ties += _tie(coded, column, missing, rows, cause) if cause != column else []
        best = max(ties, key=lambda tie: round(tie.surprise, 6), default=None)
        if best and best.surprise >= math.log(ODDS * len(causes) * len(gappy)):
            found.append(best)
    for tie in sorted(found, key=lambda tie: -tie.surprise)[:MAX_CONFIRMED]:
        yield from _confirm(table, coded, tie)


def _concentrated(cells: np.ndarray, n_rows: int) -> np.ndarray:
    """For each cause, whether these rows mostly hold a few values that leave other rows out."""
    cells = np.sort(cells, axis=0)
    span = max(1, len(cells) // 10)
    recurs = cells[span:] == cells[:-span]
    starts = recurs.copy()
    starts[1:] &= cells[1:-span] != cells[: -span - 1]
    n_values = starts.sum(axis=0, dtype=np.int32)
    n_held = recurs.sum(axis=0, dtype=np.int32) + span * n_values
    n_covered = ((cells[:-span] & 0xFFFF) * starts).sum(axis=0, dtype=np.int32)
    few = (n_values <= MAX_VALUES) & (n_held >= MIN_EXPLAINED_SHARE**2 * len(cells))
    return few & (n_covered <= MAX_COVERED_SHARE * n_rows)


def _tie(coded: Coded, column: int, missing: bool, rows: np.ndarray, cause: int) -> Iterator[_Tie]:
    sizes, n = coded.counts[cause], coded.n_rows
    affected = np.bincount(coded.codes[cause][rows] + 1, minlength=len(sizes) + 1)[1:]
    rates = affected / (sizes + 1)
    codes = np.flatnonzero(rates > MIN_RELATIVE_RATE * rates.max())
    n_inside, n_covered = int(affected[codes].sum()), int(sizes[codes].sum())
    if len(codes) <= MAX_VALUES and _explains(n_inside, len(rows), n_covered, int(sizes.sum())):
        ways = _log_choose(n_covered, n_inside) + _log_choose(n - n_covered, len(rows) - n_inside)
        # Any few values would have done, so the freedom to pick them is taken off.
        picks = _log_choose(len(sizes), len(codes))
        yield _Tie(column, missing, cause, codes, _log_choose(n, len(rows)) - ways - picks)


def _explains(n_inside: float, n_affected: float, n_covered: float, n_rows: float) -> bool:
    least = max(MIN_EXPLAINED_SHARE * n_affected, MIN_AFFECTED_SHARE * n_covered)
    if not n_inside or n_inside < least or n_covered > MAX_COVERED_SHARE * n_rows:
        return False
    return (n_affected - n_inside) / (n_rows - n_covered) <= MAX_OUTSIDE_RATE * n_inside / n_covered


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _confirm(table: Table, coded: Coded, tie: _Tie) -> Iterator[Case]:
    column, cause = coded.columns[tie.column], coded.columns[tie.cause]
    chosen = coded.frame[cause.key].filter(np.isin(coded.codes[tie.cause], tie.codes)).unique()
    affected = pl.col(column.key).is_null() == tie.missing
    covered = pl.col(cause.key).is_in(pl.lit(chosen).implode())
    counts = count_values(table, cause, where=affected & covered).collect()
    counts = counts.sort("n", "value", descending=[True, False])
    values = tuple(ValueCount(value, tidy(n)) for value, n in counts.rows())
    n_inside, n_outside, n_covered, n_rows = count_rows(
        table,
        affected & covered,
        affected & ~covered.fill_null(False),
        covered,
        pl.col(cause.key).is_not_null(),
    )
    if _explains(n_inside, n_inside + n_outside, n_covered, n_rows):
        kind: AlertKind = "missing_when" if tie.missing else "present_when"
        yield Case(kind, (column.name, cause.name), n_inside, n_covered, n_outside, values)
