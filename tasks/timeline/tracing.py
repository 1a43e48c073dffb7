"""The survey's steps: follow the rows and the main columns over time, then the clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.names import suggests_interval_scale
from tablesurvey.tasks.ingest.time_axis import (
    FIRST_YEAR,
    LAST_YEAR,
    TimeAxis,
    calendar_part,
    find_time_axis,
)
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare.circular import fit_circle
from tablesurvey.tasks.profile import ColumnProfile, Profile
from tablesurvey.tasks.rules import MIN_GROUP, Bins
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS
from tablesurvey.tasks.stats.binning import bin_codes
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.stats.periods import (
    SECONDS,
    STEPS,
    YEAR,
    period_index,
    period_starts,
    phases,
)
from tablesurvey.tasks.table import Table, as_position
from tablesurvey.tasks.timeline.breaks import Fitted, find_breaks, find_trends
from tablesurvey.tasks.timeline.changepoints import MIN_VALUES, Calendar, Regression
from tablesurvey.tasks.timeline.cycles import MIN_SIZE, known, short_cycles, yearly_cycle
from tablesurvey.tasks.timeline.periods import (
    MIN_ROWS,
    Cells,
    Followed,
    Periods,
    choose_periods,
    is_regular,
    seconds_of,
    sum_cells,
)
from tablesurvey.tasks.timeline.results import (
    Break,
    ClusterShares,
    Cycle,
    Finding,
    Measure,
    Series,
    Stretch,
    Timeline,
    Trend,
)
from tablesurvey.tasks.timeline.stretches import find_gaps, find_stretches, moment_at

NO_TIME = Skipped("No column dates the rows.")
TOO_SHORT = Skipped("The rows cover fewer than two periods that can be shown.")

# Each costs a few milliseconds, and raises the bar for all.
MAX_NUMBERS, MAX_SHARES, MAX_INCOMPLETE = 40, 12, 60
MAX_CHARTED, MAX_BARS = 6, 60
# A value's share is followed if it is neither rare nor one of many.
MIN_SHARE, MAX_LEVELS = 0.05, 12
# A mean of so small a share of the usual rows is too noisy to weigh like the others.
MIN_ROW_SHARE = 0.1
# A series or a panel that lacks the odd row has no other noise to judge that by.
REGULAR_NOISE = 0.05


def trace_time(
    table: Table,
    sample: Sample,
    profile: Profile,
    bins: Sequence[Bins],
    time: str | None = None,
    target: str | None = None,
) -> Timeline | Skipped:
    """With private bins, small periods are hidden and numbers are clipped to the bins' limits."""
    sampled = sample.head(ESTIMATE_ROWS).frame
    if not (axis := _axis(table, sample, time)):
        return NO_TIME
    min_rows = max((b.min_rows for b in bins), default=1)
    numbers = list(_numbers(table, axis, sampled, profile, bins))
    numbers.sort(key=lambda each: each.column.name != target)
    followed = numbers[:MAX_NUMBERS]
    if min_rows == 1:  # A share would give away a small count.
        shares = sorted(_shares(table, axis, profile), key=lambda each: each.column.name != target)
        followed += shares[:MAX_SHARES]
    lacking = [c for c in sample.columns if 0 < profile.column(c.name).missing_share < 1]
    lacking.sort(key=lambda column: all(each.column != column for each in numbers[:MAX_NUMBERS]))
    incomplete = [column for column in lacking if column not in axis.columns][:MAX_INCOMPLETE]
    if not (cells := sum_cells(table, axis, sampled, followed, incomplete)):
        return TOO_SHORT

    periods = choose_periods(cells, min_rows)
    n_small = int(np.isnan(periods.sums.values(min_rows)[0]).sum())
    if len(visible := np.flatnonzero(periods.sums.counts[0] >= min_rows)) < 2:
        return TOO_SHORT
    periods = replace(periods, sums=periods.sums.take(slice(visible[0], visible[-1] + 1)))
    gaps, closed = find_gaps(periods, min_rows)
    unit = cells.resolution if min_rows == 1 else periods.step
    stretches, stuck = find_stretches(cells, profile, unit, min_rows)
    values = periods.sums.values(min_rows)
    values[0, closed] = np.nan
    fitted = _fit_series(periods, cells, values, followed, stuck)
    series = [each for each in fitted if each]
    models = [each.model if each else None for each in fitted]
    findings: list[Finding] = [
        *find_breaks(periods, series, min_rows),
        *find_trends(periods, series),
        *short_cycles(cells, followed, min_rows),
        *yearly_cycle(periods, np.isfinite(values[0]), models, followed, min_rows),
        *([gaps] if gaps else []),
        *stretches,
    ]
    findings.sort(key=lambda finding: -round(finding.size, 6))
    return Timeline(
        variables=tuple(column.name for column in axis.columns),
        has_year=axis.has_year,
        in_utc=bool(getattr(axis.columns[0].dtype, "time_zone", None)),
        of_entities=table.roll_up is not None,
        step=periods.step,
        stride=periods.stride,
        starts=tuple(map(moment_at, periods.sums.starts)),
        series=tuple(_charted(values, followed, fitted, findings, target)),
        findings=tuple(findings),
        n_partial=periods.n_partial,
        n_hidden=n_small,
        n_undated=cells.n_undated if cells.n_undated >= min_rows else 0,
        unfollowed=len(numbers[MAX_NUMBERS:]),
        searched=len(visible) >= MIN_VALUES,
    )


def _axis(table: Table, sample: Sample, time: str | None) -> TimeAxis | None:
    """Entities are dated by their first rows, and `time` named a column of the log."""
    if table.roll_up:
        firsts = {f.name for f in table.roll_up.features if f.function == "first"}
        table = replace(table, columns=tuple(c for c in table.columns if c.name in firsts))
        time = None
    return find_time_axis(table, sample.head(ESTIMATE_ROWS).frame, time)


def _numbers(
    table: Table, axis: TimeAxis, sampled: pl.DataFrame, profile: Profile, bins: Sequence[Bins]
) -> Iterator[Followed]:
    """All but those that name a row, or restate the calendar or the clock."""
    features = table.roll_up.features if table.roll_up else ()
    dating = {f.name for f in features if f.function in ("first", "last", "recency")}
    dating.update(profile.key.variables if profile.key else ())
    for own in bins:
        column, summary = own.column, profile.column(own.column.name)
        if column.kind != "number" or column in axis.columns or column.name in dating:
            continue
        spread = summary.numbers and summary.numbers.std
        if not spread or not 1e-100 < spread < 1e100:  # Squares would leave the range of floats.
            continue
        if _is_calendar(summary) or own.limits[0] >= own.limits[1]:
            continue
        some = column.floats(sampled)
        some = np.sort(some[np.isfinite(some)])
        if len(some) and fit_circle(column.name, some):
            continue
        cells = column.as_float()
        if summary.n_infinite:
            cells = pl.when(cells.is_finite()).then(cells)
        lowest = summary.minimum
        if own.min_rows > 1:
            cells, lowest = cells.clip(*own.limits), own.limits[0]
            if not (spread := float(np.std(some.clip(*own.limits)))):
                continue
        is_amount = as_position(lowest or 0) >= 0
        mean = summary.mean if own.min_rows == 1 else float(np.mean(some.clip(*own.limits)))
        spread = min(spread, max(mean or 0, spread / 2)) if is_amount else spread
        has_zero = is_amount and not suggests_interval_scale(column.name)
        yield Followed(Measure(column.name, is_amount=has_zero), column, cells, spread)


def _is_calendar(column: ColumnProfile) -> bool:
    """`day` is a part of a date, but `day_sales` is an amount with more values than a year days."""
    part = calendar_part(column.name)
    if part is None or column.kind != "number":
        return part is not None
    low, high = as_position(column.minimum or 0), as_position(column.maximum or 0)
    is_count = low >= 0 and high <= 366 and not low % 1 and not high % 1
    return is_count or part == "other" or FIRST_YEAR <= low <= high <= LAST_YEAR


def _shares(table: Table, axis: TimeAxis, profile: Profile) -> Iterator[Followed]:
    for column in table.columns:
        summary = profile.column(column.name)
        if not column.discrete or column in (*axis.columns, table.weight) or _is_calendar(summary):
            continue
        if not 1 < summary.n_distinct <= MAX_LEVELS:
            continue
        tops = summary.top
        if summary.n_distinct == 2:  # One tells of both.
            tops = tuple(top for top in tops if top.value is True) or tops[1:]
        for top in tops:
            share = top.n_rows / summary.n_present
            if MIN_SHARE <= share <= 1 - MIN_SHARE:
                cells = (pl.col(column.key) == pl.lit(top.value)).cast(pl.Float64)
                spread = (share * (1 - share)) ** 0.5
                yield Followed(
                    Measure(column.name, top.value, False, column.spelling), column, cells, spread
                )


def _fit_series(
    periods: Periods,
    cells: Cells,
    values: np.ndarray,
    followed: Sequence[Followed],
    stuck: dict[str, np.ndarray],
) -> list[Fitted | None]:
    """A model for each line of `values` that varies. Stuck periods are left out, being told of."""
    sums, values = periods.sums, values.copy()
    for line, each in enumerate(followed, 1):
        counts = sums.counts[line]
        usual = np.median(counts[counts > 0]) if counts.any() else 0
        is_noise = each.measure.value is not None and usual < MIN_ROWS
        values[line, is_noise | (counts < MIN_ROW_SHARE * usual)] = np.nan
        if each.column.name in stuck:
            within = np.searchsorted(
                sums.starts, cells.sums.starts[stuck[each.column.name]], "right"
            )
            values[line, (within - 1).clip(0)] = np.nan
    varied = [
        len(own := line[np.isfinite(line)]) > 2 and np.ptp(own) > 1e-9 * np.abs(own).max()
        for line in values
    ]
    if varied[0] and _only_follows_calendar(periods, cells):
        varied[0] = False
    calendar = _calendar(periods)
    fitted: list[Fitted | None] = [None] * len(values)
    for line in np.flatnonzero(varied).tolist():
        kept = np.isfinite(values[line])
        floor = REGULAR_NOISE if line == 0 and is_regular(sums.weights[0]) else 0
        model = Regression(values[line, kept], calendar.take(kept), sum(varied), floor)
        weights = sums.weights[line] if line else np.ones(len(kept))
        fitted[line] = Fitted(followed[line - 1] if line else None, values[line], weights, model)
    return fitted


def _only_follows_calendar(periods: Periods, cells: Cells) -> bool:
    """Whether periods differ in rows only as months do in days."""
    rows = periods.sums.weights[0]
    return not np.ptp(cells.sums.weights[0]) and bool(rows.min() >= 28 / 31 * rows.max())


def _calendar(periods: Periods) -> Calendar:
    starts, step = periods.sums.starts, periods.step
    if SECONDS[step] >= SECONDS["month"]:
        per_year = YEAR / periods.seconds
        return Calendar(period_index(starts, "month") / 12, per_year)
    cycles = {"hour": ("day", "week"), "day": ("week",)}.get(step, ())
    whole = [c for c in cycles if starts[-1] - starts[0] >= 2 * SECONDS[c]]  # type: ignore[index]
    return Calendar(starts / YEAR, YEAR / periods.seconds, tuple(phases(starts, c) for c in whole))


def _charted(
    values: np.ndarray,
    followed: Sequence[Followed],
    fitted: Sequence[Fitted | None],
    findings: Sequence[Finding],
    target: str | None,
) -> Iterator[Series]:
    """The rows, then the target and the measures that the findings name, then other numbers."""
    measures = [Measure(), *(each.measure for each in followed)]
    named = [Measure(), *(measure for measure in measures[1:] if measure.variable == target)]
    for finding in findings:
        if isinstance(finding, Stretch):
            named += [m for m in measures if m.variable == finding.variables[0] and m.value is None]
        elif isinstance(finding, Break | Trend) and finding.size >= MIN_SIZE:
            named.append((finding.moves[0] if isinstance(finding, Break) else finding.move).measure)
    named += [s.measure for f in findings if isinstance(f, Cycle) for s in f.swings[:2]]
    named += [measure for measure in measures if measure.value is None]
    lines = (measures.index(measure) for measure in dict.fromkeys(named))
    for line in [line for line in lines if np.isfinite(values[line]).any()][: MAX_CHARTED + 1]:
        level = np.full(values.shape[1], np.nan)
        if (own := fitted[line]) and own.model.searched:
            level[own.places] = own.model.level()
        yield Series(measures[line], known(values[line]), known(level))


def add_cluster_shares(
    timeline: Timeline,
    table: Table,
    sample: Sample,
    time: str | None,
    row_ids: np.ndarray,
    private: bool,
) -> Timeline:
    """`row_ids` has each row's cluster, or -1. Periods are made long enough to be bars."""
    axis = _axis(table, sample, time)
    assert axis is not None
    ends = np.array([as_position(timeline.starts[i]) for i in (0, -1)], dtype=np.int64)
    longer = STEPS[STEPS.index(timeline.step) :]
    step = next((s for s in longer if np.ptp(period_index(ends, s)) < MAX_BARS), longer[-1])
    first, last = period_index(ends, step)
    starts = period_starts(np.arange(first, last + 2), step)
    shape = len(starts) + 1, int(row_ids.max()) + 2
    counts, weights = np.zeros((2, *shape))
    for span, block in table.blocks([*axis.columns, *filter(None, [table.weight])]):
        seconds = block.select(seconds_of(axis).fill_null(starts[-1])).to_series().to_numpy()
        cell = bin_codes(seconds, starts.tolist()), row_ids[span] + 1
        own = table.weight.floats(block) if table.weight else None
        summed = contingency_table(*cell, shape, own)
        counts += summed if own is None else contingency_table(*cell, shape, own > 0)
        weights += summed
    ids = np.flatnonzero(counts[:, 1:].any(axis=0))
    counts, weights = counts[1:-1], weights[1:-1]
    weights *= counts >= (MIN_GROUP if private else 1)
    filled = np.flatnonzero(weights.any(axis=1))
    if len(ids) < 2 or len(filled) < 2:
        return timeline
    shares = weights[filled][:, ids + 1] / weights[filled].sum(axis=1, keepdims=True)
    seen = shares.any(axis=0)
    found = ClusterShares(
        step,
        tuple(map(moment_at, starts[filled])),
        tuple(ids[seen].tolist()),
        tuple(map(tuple, shares[:, seen].tolist())),
    )
    return replace(timeline, clusters=found)
