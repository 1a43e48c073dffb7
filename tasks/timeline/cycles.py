"""Daily, weekly and yearly cycles: whether each series has one, and its mean at each phase."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from tablesurvey.tasks.stats.periods import SECONDS, Step, phases
from tablesurvey.tasks.timeline.changepoints import FALSE_ALARMS, MIN_YEARS, Regression
from tablesurvey.tasks.timeline.periods import Cells, Followed, Periods, Sums, is_regular
from tablesurvey.tasks.timeline.results import Cycle, CyclePeriod, Measure, Swing

N_PHASES: dict[CyclePeriod, int] = {"day": 24, "week": 7, "year": 12}
MIN_CYCLES = 3
N_HARMONICS, MAX_NEIGHBOURS = 3, 12
# A smaller move, in the units of a finding's size, is not worth a sentence.
MIN_SIZE = 0.1
# The odd night flight says nothing of its hour.
MIN_PHASE_SHARE = 0.1


def size_of(first: float, second: float, followed: Followed | None) -> float:
    """Of a change in a measure, or in the rows. It is at most that from a twentieth of them."""
    if followed:
        return abs(second - first) / followed.spread
    low, high = sorted((first, second))
    return float(np.log(high / max(low, high / 20))) if high > 0 else 0.0


def short_cycles(cells: Cells, followed: Sequence[Followed], min_rows: int) -> Iterator[Cycle]:
    cycles: tuple[tuple[CyclePeriod, Step], ...] = (("day", "hour"), ("week", "day"))
    for period, step in cycles:
        length, starts = N_PHASES[period], cells.sums.starts
        n_cycles = int((starts[-1] - starts[0]) // SECONDS[step] + 1) // length
        if SECONDS[cells.resolution] > SECONDS[step] or not MIN_CYCLES <= n_cycles <= 10_000:
            continue
        sums = cells.sums.by(step).take(slice(n_cycles * length))
        chances = [_chance_of_line(line, n_cycles) for line in sums.values(1)]
        found = np.array(chances) * len(chances) < FALSE_ALARMS / 3
        found[0] &= not is_regular(sums.weights[0])
        if swings := _swings(sums, period, np.flatnonzero(found), followed, min_rows):
            yield Cycle(period, swings)


def _chance_of_line(values: np.ndarray, n_cycles: int) -> float:
    """An F test of the periodogram at the cycle's harmonics against the frequencies beside them.

    Trends and autocorrelation raise both alike.
    """
    known = np.flatnonzero(np.isfinite(values))
    if len(known) < 2 * n_cycles or not (spread := np.ptp(values[known])):
        return 1.0
    filled = np.interp(np.arange(len(values)), known, values[known] / spread)
    power = np.square(np.abs(np.fft.fft(filled - filled.mean())))
    reach = np.arange(1, min(n_cycles - 1, MAX_NEIGHBOURS) + 1)
    lines = n_cycles * np.arange(1, N_HARMONICS + 1)
    beside = power[lines[:, None] + np.append(-reach, reach)].mean(axis=1)
    ratios = power[lines] / (beside + 1e-9)
    return N_HARMONICS * float(special.fdtrc(2, 4 * len(reach), ratios.max()))


def yearly_cycle(
    periods: Periods,
    shown: np.ndarray,
    models: Sequence[Regression | None],
    followed: Sequence[Followed],
    min_rows: int,
) -> Iterator[Cycle]:
    """`shown` marks the periods that count."""
    lines, repeated = [], True
    for line, model in enumerate(models):
        if model and model.calendar.span >= MIN_YEARS and model.is_yearly():
            lines.append(line)
            repeated &= model.calendar.repeats
    if swings := _swings(periods.sums.take(shown), "year", lines, followed, min_rows):
        yield Cycle("year", swings, repeated)


def _swings(
    sums: Sums,
    period: CyclePeriod,
    lines: Sequence[int] | np.ndarray,
    followed: Sequence[Followed],
    min_rows: int,
) -> tuple[Swing, ...]:
    places, length = phases(sums.starts, period), N_PHASES[period]
    pooled = sums.grouped(places, np.arange(length))
    means = pooled.values(min_rows)
    with np.errstate(all="ignore"):
        means[0] /= np.bincount(places, minlength=length)
    counts = pooled.counts[1:]
    means[1:][counts < MIN_PHASE_SHARE * counts.mean(axis=1, keepdims=True)] = np.nan
    swings = []
    for line in lines:
        own = followed[line - 1] if line else None
        if np.isfinite(means[line]).any():
            size = size_of(np.nanmin(means[line]), np.nanmax(means[line]), own)
            if size >= MIN_SIZE:
                swings.append(Swing(own.measure if own else Measure(), known(means[line]), size))
    return tuple(sorted(swings, key=lambda swing: -round(swing.size, 6)))


def known(values: np.ndarray) -> tuple[float | None, ...]:
    """With None for NaN."""
    return tuple(np.where(np.isfinite(values), values, None).tolist())  # type: ignore[call-overload]
