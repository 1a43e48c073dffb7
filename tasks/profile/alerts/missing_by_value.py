"""Columns that are missing only, or else present only, for a few values or a range of another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.missing_together import ODDS
from tablesurvey.tasks.profile.alerts.results import AlertKind, Case
from tablesurvey.tasks.profile.coded import CodedSample
from tablesurvey.tasks.profile.results import ValueCount
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.stats.significance import log_choose, log_hypergeometric
from tablesurvey.tasks.table import Table, Value

MAX_VALUES = 4
MIN_AFFECTED_ROWS = 5
# The values account for this share of the affected rows, cover at most this share of all rows,
# and have this share of their own rows affected.
MIN_EXPLAINED_SHARE = 0.9
MAX_COVERED_SHARE = 0.8
MIN_AFFECTED_SHARE = 0.1
# A range is drawn around the affected rows, so it says little unless it is mostly affected.
MIN_RANGE_AFFECTED_SHARE = 0.6
# A value is among them if it is affected at least this often, against the most affected value.
MIN_RELATIVE_RATE = 0.25
# Other rows are affected at most this often, against the rows with those values.
MAX_OUTSIDE_RATE = 0.05
N_PROBED = 32
# Each pattern takes two scans of two columns to confirm.
MAX_CONFIRMED = 60


@dataclass(frozen=True)
class _Gap:
    """The sampled rows in which a column is missing, or else those in which it is present."""

    column: int
    missing: bool
    rows: np.ndarray


@dataclass(frozen=True)
class _Tie:
    gap: _Gap
    cause: int
    codes: np.ndarray | None  # the cause's values; None for the range of them that the gap spans
    surprise: float  # the log odds against chance


def missing_by_value(table: Table, coded: CodedSample, followers: set[str]) -> Iterator[Case]:
    """`followers` go missing with an earlier column, which speaks for them."""
    leading = np.array([column.name not in followers for column in coded.columns], dtype=bool)
    gappy = np.flatnonzero((coded.codes < 0).any(axis=1) & leading).tolist()
    if not gappy:
        return
    # Each cell's code above the number of rows that share it, so that one sort carries both.
    # A missing cell explains nothing, so it counts as shared by all rows.
    sizes = [
        np.append(n, coded.n_rows)[line] for n, line in zip(coded.counts, coded.codes, strict=True)
    ]
    cells = (coded.codes.astype(np.int32) << 16 | np.array(sizes, np.int32)).T.copy()
    ordered = np.flatnonzero([column.ordered for column in coded.columns])
    ranks = np.array(
        [np.where(coded.codes[i] < 0, np.nan, coded.ranks(i)) for i in ordered.tolist()]
    )
    ranks = ranks.reshape(len(ordered), coded.n_rows).T.copy()
    found = []
    for column in gappy:
        ties: list[_Tie] = []
        for gap in _gaps(coded, column):
            probed = gap.rows[:N_PROBED]
            for cause in np.flatnonzero(_concentrated(cells[probed], coded.n_rows)).tolist():
                ties += _value_tie(coded, gap, cause)
            for cause in ordered[np.ptp(ranks[probed], axis=0) <= MAX_COVERED_SHARE].tolist():
                ties += _range_tie(coded, gap, cause)
        ties = [tie for tie in ties if tie.cause != column]
        best = max(ties, key=lambda tie: round(tie.surprise, 6), default=None)
        if best and best.surprise >= math.log(ODDS * len(coded.columns) * len(gappy)):
            found.append(best)
    for tie in sorted(found, key=lambda tie: -tie.surprise)[:MAX_CONFIRMED]:
        yield from _confirm(table, coded, tie)


def _gaps(coded: CodedSample, column: int) -> Iterator[_Gap]:
    for missing in (True, False):
        rows = np.flatnonzero((coded.codes[column] < 0) == missing)
        if MIN_AFFECTED_ROWS <= len(rows) <= MAX_COVERED_SHARE * coded.n_rows:
            yield _Gap(column, missing, rows)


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


def _value_tie(coded: CodedSample, gap: _Gap, cause: int) -> Iterator[_Tie]:
    sizes = coded.counts[cause]
    affected = np.bincount(coded.codes[cause][gap.rows] + 1, minlength=len(sizes) + 1)[1:]
    rates = affected / (sizes + 1)
    codes = np.flatnonzero(rates > MIN_RELATIVE_RATE * rates.max())
    n_inside, n_covered = int(affected[codes].sum()), int(sizes[codes].sum())
    if len(codes) <= MAX_VALUES and _explains(n_inside, len(gap.rows), n_covered, sizes.sum()):
        surprise = -log_hypergeometric(n_inside, len(gap.rows), n_covered, coded.n_rows)
        # Any few values would have done, so the freedom to pick them is taken off.
        yield _Tie(gap, cause, codes, surprise - log_choose(len(sizes), len(codes)))


def _range_tie(coded: CodedSample, gap: _Gap, cause: int) -> Iterator[_Tie]:
    sizes, codes, n = coded.counts[cause], coded.codes[cause][gap.rows], len(gap.rows)
    if codes.min() < 0 or codes.max() - codes.min() < MAX_VALUES:
        return
    n_covered = int(sizes[codes.min() : codes.max() + 1].sum())
    if n >= MIN_RANGE_AFFECTED_SHARE * n_covered and _explains(n, n, n_covered, sizes.sum()):
        surprise = -log_hypergeometric(n, n, n_covered, int(sizes.sum()))
        yield _Tie(gap, cause, None, surprise - log_choose(len(sizes), 2))


def _explains(n_inside: float, n_affected: float, n_covered: float, n_rows: float) -> bool:
    least = max(MIN_EXPLAINED_SHARE * n_affected, MIN_AFFECTED_SHARE * n_covered)
    if not n_inside or n_inside < least or n_covered > MAX_COVERED_SHARE * n_rows:
        return False
    return (n_affected - n_inside) / (n_rows - n_covered) <= MAX_OUTSIDE_RATE * n_inside / n_covered


def _confirm(table: Table, coded: CodedSample, tie: _Tie) -> Iterator[Case]:
    column, cause = coded.columns[tie.gap.column], coded.columns[tie.cause]
    affected, cells = pl.col(column.key).is_null() == tie.gap.missing, pl.col(cause.key)
    values: tuple[ValueCount, ...] = ()
    bounds: tuple[Value, ...] = ()
    if tie.codes is None:
        ends = table.counted_rows().filter(affected).select(low=cells.min(), high=cells.max())
        bounds = ends.collect().row(0)
        covered = cells.is_between(pl.lit(bounds[0]), pl.lit(bounds[1]))
    else:
        chosen = coded.frame[cause.key].filter(np.isin(coded.codes[tie.cause], tie.codes))
        covered = cells.is_in(pl.lit(chosen.unique()).implode())
        counts = table.value_counts(cause, where=affected & covered).collect()
        values = tuple(ValueCount(value, as_count(n)) for value, n in counts.rows())
    outside = affected & ~covered.fill_null(False)
    n_inside, n_outside, n_covered, n_rows = table.count_rows(
        affected & covered, outside, covered, cells.is_not_null()
    )
    if _explains(n_inside, n_inside + n_outside, n_covered, n_rows):
        kind: AlertKind = "missing_when" if tie.gap.missing else "present_when"
        names = (column.name, cause.name)
        yield Case(kind, names, n_inside, n_covered, n_outside, values, bounds)
