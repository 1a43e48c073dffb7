"""The range, frequency and gaps of a column of dates, moments or times of day."""

import math
from datetime import UTC, timedelta

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.histogram import date_histogram
from tablesurvey.tasks.profile.results import N_TOP, ColumnProfile, DateGap, DateSummary, ValueCount
from tablesurvey.tasks.profile.scanning import ColumnScan, count_column
from tablesurvey.tasks.stats.binning import DAY
from tablesurvey.tasks.stats.counts import ValueCounts, as_count
from tablesurvey.tasks.table import EPOCH, Column, Moment

N_GAPS = 3
# Fewer dates show no frequency for a gap to break.
MIN_DATES = 12
# Months are 28 to 31 days, and a day may be 23 or 25 hours.
STEP_TOLERANCE = 0.12
MIN_REGULAR_SHARE = 0.9
# An interval that comes this often, such as a night or a weekend, is part of the frequency. In a
# regular series it must also keep coming, once in so many seconds, or stray skips would count.
N_ROUTINE = 10
ROUTINE_SECONDS = 14 * DAY


def profile_dates(cells: ColumnScan, sampled: pl.Series) -> ColumnProfile:
    column = cells.column
    counted, n_missing = count_column(cells, sampled)
    counts = (column.name, column.kind, counted.n_rows, n_missing, len(counted))
    if not len(counted):
        return ColumnProfile(*counts)
    return ColumnProfile(
        *counts,
        minimum=_moment(column, counted.values[0]),
        maximum=_moment(column, counted.values[-1]),
        top=tuple(
            ValueCount(_moment(column, counted.values[i]), as_count(counted.counts[i]))
            for i in counted.commonest(N_TOP)
        ),
        histogram=date_histogram(counted, column.scale, _unit(column)),
        dates=_summarise(counted, column),
    )


def _unit(column: Column) -> float:
    """The seconds in one of the integers that Polars stores."""
    return DAY if column.dtype == pl.Date else 1e-9 if column.dtype == pl.Time else 1e-6


def _moment(column: Column, stored: np.integer) -> Moment:
    """Held to the years 1 to 9999, where Polars reaches further than Python."""
    microseconds = int(stored) * round(_unit(column) * 1e9) // 1000
    least, most = ((end - EPOCH) // timedelta(microseconds=1) for end in (EPOCH.min, EPOCH.max))
    moment = EPOCH + timedelta(microseconds=min(max(microseconds, least), most))
    if isinstance(column.dtype, pl.Datetime):
        return moment.replace(tzinfo=UTC) if column.dtype.time_zone else moment
    return moment.date() if column.dtype == pl.Date else moment.time()


def _summarise(counted: ValueCounts, column: Column) -> DateSummary:
    unit = _unit(column)
    median = _moment(column, counted.values[counted.locate(0.5)[0]])
    span = (int(counted.values[-1]) - int(counted.values[0])) * unit
    if len(counted) == 1:
        return DateSummary(median, span, step_seconds=None, regular=False, n_gaps=0)
    intervals = np.diff(counted.values).view(np.uint64)
    intervals.sort()  # in place and then made again, to spare a long column a second copy
    step = int(intervals[(len(intervals) - 1) // 2])
    near = np.array([math.ceil(step * (1 - STEP_TOLERANCE)), step * (1 + STEP_TOLERANCE) + 1])
    first, last = np.searchsorted(intervals, near.clip(max=2.0**63).astype(np.uint64))
    long_enough = len(counted) >= MIN_DATES
    regular = long_enough and bool(last - first >= MIN_REGULAR_SHARE * len(intervals))
    limit = _longest_usual(intervals, step, regular, span) if long_enough else math.inf
    del intervals
    intervals = np.diff(counted.values).view(np.uint64)
    starts = np.flatnonzero(intervals > limit)
    longest = starts[np.argsort(-intervals[starts].astype(float), kind="stable")[:N_GAPS]]
    gaps = tuple(
        DateGap(
            after=_moment(column, counted.values[i]),
            before=_moment(column, counted.values[i + 1]),
            seconds=int(intervals[i]) * unit,
        )
        for i in longest
    )
    return DateSummary(median, span, step * unit, regular, len(starts), gaps)


def _longest_usual(ascending: np.ndarray, step: int, regular: bool, span: float) -> float:
    """The longest interval between neighbouring values that is not yet a gap."""
    n = len(ascending)
    n_routine = max(N_ROUTINE, int(span / ROUTINE_SECONDS) if regular else 0)
    routine = float(ascending[-min(n_routine, n // 4)])
    if regular:
        return 1.5 * (routine if n >= 4 * N_ROUTINE else step)
    # The longest of n intervals between random arrivals is about log2(n) median intervals.
    return max(3 * routine, 2 * math.log2(n) * step)
