"""Sum the rows up by short cells of time in one scan, and the cells by periods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.time_axis import TimeAxis
from tablesurvey.tasks.stats.binning import DAY, FIRST_SECOND, LAST_SECOND
from tablesurvey.tasks.stats.periods import SECONDS, STEPS, YEAR, Step, period_index, period_starts
from tablesurvey.tasks.table import Column, Table
from tablesurvey.tasks.timeline.results import Measure

# Five years of days. A finer step dates a break more exactly, but a chart shows no more.
MAX_PERIODS, MAX_SHORT_PERIODS = 2_000, 1_000
MAX_HOURLY_YEARS = 10
# A step is made longer until a log's periods hold so many rows, while so many periods are left.
MIN_ROWS, MIN_PERIODS = 8, 12
# Weekdays follow one another four times in five.
MIN_ADJACENT_SHARE = 0.7
# Of the periods, that have the same number of rows in a series or a panel.
MIN_REGULAR_SHARE = 0.75
# A first or last period is partial if it lacks this much more of its length than is usual.
MAX_UNCOVERED = 0.1
STRAY_SHARE = 0.01


@dataclass(frozen=True)
class Followed:
    measure: Measure
    column: Column
    cells: pl.Expr  # floats, with null for those that do not count
    spread: float  # the standard deviation over the rows, or less for a skewed amount


@dataclass(frozen=True)
class Sums:
    """By stretch of time. Line 0 of each array is about the rows, the others about the measures."""

    starts: np.ndarray  # seconds since 1970, ascending
    counts: np.ndarray  # of rows as stored
    weights: np.ndarray
    totals: np.ndarray

    def by(self, step: Step, stride: int = 1) -> "Sums":
        """By period, the empty ones too."""
        places = period_index(self.starts, step)
        first, places = places[0], (places - places[0]) // stride
        starts = period_starts(first + stride * np.arange(places[-1] + 1), step)
        return self.grouped(places, starts)

    def grouped(self, places: np.ndarray, starts: np.ndarray) -> "Sums":
        summed = (
            np.array([np.bincount(places, line, len(starts)) for line in lines])
            for lines in (self.counts, self.weights, self.totals)
        )
        return Sums(starts, *summed)

    def take(self, kept: np.ndarray | slice) -> "Sums":
        return Sums(
            self.starts[kept], self.counts[:, kept], self.weights[:, kept], self.totals[:, kept]
        )

    def values(self, min_rows: int) -> np.ndarray:
        """The rows, and each measure's mean; NaN where it rests on too few rows."""
        with np.errstate(all="ignore"):
            found = np.vstack([self.weights[:1], self.totals[1:] / self.weights[1:]])
        small = self.counts < min_rows
        small[0] &= self.counts[0] > 0
        return np.where(small | ~np.isfinite(found), np.nan, found)


@dataclass(frozen=True)
class Cells:
    """The seconds, minutes, hours or days that have rows."""

    sums: Sums
    resolution: Step  # the longest step that keeps them all apart
    constants: Mapping[str, np.ndarray]  # by number: its one value in each cell, or else NaN
    present: Mapping[str, np.ndarray]  # by column with missing cells: the rows that have it
    n_undated: int


def seconds_of(axis: TimeAxis) -> pl.Expr:
    seconds = axis.moments.dt.epoch("s")
    return pl.when(seconds.is_between(FIRST_SECOND + YEAR, LAST_SECOND - YEAR)).then(seconds)


def sum_cells(
    table: Table,
    axis: TimeAxis,
    sampled: pl.DataFrame,
    followed: Sequence[Followed],
    incomplete: Sequence[Column],
) -> Cells | None:
    """None if fewer than two cells have rows."""
    times = sampled.select(seconds_of(axis).drop_nulls()).to_series().to_numpy()
    if not len(times):
        return None
    span = np.ptp(np.quantile(times, [STRAY_SHARE, 1 - STRAY_SHARE]))
    most = {1: MAX_SHORT_PERIODS, 60: 60 * MAX_SHORT_PERIODS, 3_600: MAX_HOURLY_YEARS * YEAR}
    grain = next((length for length, longest in most.items() if 0 < span <= longest), DAY)

    weight = table.weight.as_float() if table.weight else None
    fields = {"n0": pl.len(), "w0": pl.len() if weight is None else pl.col("weight").sum()}
    for i, each in enumerate(followed, 1):
        cells = pl.col(f"x{i}")
        fields |= {f"n{i}": cells.count(), f"t{i}": cells.sum()}
        if weight is not None:
            fields[f"w{i}"] = (cells.is_not_null() * pl.col("weight")).sum()
            fields[f"t{i}"] = (cells * pl.col("weight")).sum()
        if each.measure.value is None:
            fields |= {f"low{i}": cells.min(), f"high{i}": cells.max()}
    fields |= {column.key: pl.col(column.key).sum() for column in incomplete}
    rows = table.counted_rows().select(
        *(pl.col(column.key).is_not_null() for column in incomplete),
        **{f"x{i}": each.cells for i, each in enumerate(followed, 1)},
        start=seconds_of(axis) // grain * grain,
        weight=pl.lit(1.0) if weight is None else weight,
    )
    frame = rows.group_by("start").agg(**fields).collect(engine="streaming").sort("start")
    n_rows, frame = frame["n0"].sum(), frame.drop_nulls("start")
    frame = frame.filter(_is_near(frame["start"].to_numpy(), frame["n0"].to_numpy()))
    if frame.height < 2:
        return None

    def lines(prefix: str, otherwise: str) -> np.ndarray:
        names = (
            name if (name := f"{prefix}{i}") in fields else f"{otherwise}{i}"
            for i in range(len(followed) + 1)
        )
        return np.array([frame[name].to_numpy() for name in names], dtype=float)

    starts = frame["start"].to_numpy()
    # Threads add in any order, which shows in the last digits.
    totals = _rounded(lines("t", "w"))
    constants = {
        each.column.name: frame.select(pl.when(low == pl.col(f"high{i}")).then(low))[
            :, 0
        ].to_numpy()
        for i, each in enumerate(followed, 1)
        if each.measure.value is None
        for low in [pl.col(f"low{i}")]
    }
    return Cells(
        Sums(starts, lines("n", "n"), _rounded(lines("w", "n")), totals),
        [step for step in STEPS if np.diff(period_index(starts, step)).all()][-1],
        constants,
        {column.name: frame[column.key].to_numpy() for column in incomplete},
        int(n_rows) - int(frame["n0"].sum()),
    )


def _rounded(sums: np.ndarray) -> np.ndarray:
    fractions, exponents = np.frexp(sums)
    return np.ldexp(np.round(fractions * 2.0**40) / 2.0**40, exponents)


def _is_near(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """False for a few rows farther from the rest than the rest's span, such as 1900-01-01."""
    reach = np.cumsum(counts) / counts.sum()
    few = max(STRAY_SHARE, 1.5 / counts.sum()) if len(starts) > MIN_PERIODS else 0
    low, high = starts[np.searchsorted(reach, [few, 1 - few]).clip(max=len(starts) - 1)]
    return (starts >= 2 * low - high) & (starts <= 2 * high - low) | (low == high)


@dataclass(frozen=True)
class Periods:
    step: Step
    stride: int
    sums: Sums
    n_partial: int = 0

    @property
    def regular(self) -> bool:
        return is_regular(self.sums.counts[0])

    @property
    def seconds(self) -> int:
        return SECONDS[self.step] * self.stride


def is_regular(counts: np.ndarray) -> bool:
    """Whether rows come by design, as in a series or a panel, and not as events do."""
    filled = counts[counts > 0]
    return (
        bool(np.mean(filled[1:] == filled[:-1]) >= MIN_REGULAR_SHARE) if len(filled) > 1 else True
    )


def choose_periods(cells: Cells, min_rows: int) -> Periods:
    """The shortest step with few enough periods, that are mostly filled and hold enough rows."""
    starts, counts = cells.sums.starts, cells.sums.counts[0]
    for step in STEPS[STEPS.index(cells.resolution) :]:
        filled, places = np.unique(period_index(starts, step), return_inverse=True)
        jumps, sizes = np.diff(filled), np.bincount(places, counts)
        stride = int(np.gcd.reduce(jumps)) if step == cells.resolution else 1
        if step == "year" or not len(jumps):
            break
        most = MAX_PERIODS if SECONDS[step] >= DAY else MAX_SHORT_PERIODS
        if jumps.sum() // stride >= most or np.median(sizes) < min_rows:
            continue
        longer = SECONDS[STEPS[STEPS.index(step) + 1]]
        if starts[-1] - starts[0] < MIN_PERIODS * longer:
            break
        enough = is_regular(sizes) or np.median(sizes) >= max(MIN_ROWS, 2 * min_rows)
        if enough and np.mean(jumps == stride) >= MIN_ADJACENT_SHARE:
            break
    periods = Periods(step, stride, cells.sums.by(step, stride))
    return (
        periods if step == cells.resolution else _without_partial(periods, starts, filled, places)
    )


def _without_partial(
    periods: Periods, starts: np.ndarray, filled: np.ndarray, places: np.ndarray
) -> Periods:
    """An end is partial if its rows start later in it, or stop earlier, than in most periods."""
    firsts = np.flatnonzero(np.diff(places, prepend=-1))
    leads = starts[firsts] - period_starts(filled, periods.step)
    tails = period_starts(filled + 1, periods.step) - starts[np.append(firsts[1:], len(starts)) - 1]
    slack = MAX_UNCOVERED * periods.seconds
    head, tail = int(leads[0] > np.median(leads) + slack), int(tails[-1] > np.median(tails) + slack)
    n_periods = len(periods.sums.starts)
    if len(filled) - head - tail < 2:
        return periods
    sums = periods.sums.take(slice(head, n_periods - tail))
    return replace(periods, sums=sums, n_partial=head + tail)
