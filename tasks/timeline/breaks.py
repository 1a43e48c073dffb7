"""From each series' model to the table's breaks and trends, told in plain means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations

import numpy as np

from tablesurvey.tasks.stats.binning import DAY
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.stats.periods import Step, period_index, period_starts
from tablesurvey.tasks.timeline.changepoints import Regression
from tablesurvey.tasks.timeline.cycles import MIN_SIZE, size_of
from tablesurvey.tasks.timeline.periods import Followed, Periods
from tablesurvey.tasks.timeline.results import Break, Measure, Move, Trend
from tablesurvey.tasks.timeline.stretches import moment_at

# Shifts that lie so few periods apart are one break.
TOGETHER = 3
# The periods that are compared on either side of a break, which are whole cycles.
WINDOWS: dict[Step, int] = {"hour": 24, "day": 28, "week": 13, "month": 12, "quarter": 4}
OTHER_WINDOW = 10
# Plain means tell of a fitted change if they differ by at least this share of it, and the reverse.
AGREEMENT = 0.5
MIN_TREND_VALUES = 5

# By period, the size of the shift in each series that has one there.
Shifts = dict[int, dict[int, float]]


@dataclass(frozen=True)
class Fitted:
    followed: Followed | None  # None for the rows
    values: np.ndarray  # by period, with NaN where they do not count
    weights: np.ndarray  # of the periods in a mean
    model: Regression

    @property
    def places(self) -> np.ndarray:
        """The period of each of the model's values."""
        return np.flatnonzero(np.isfinite(self.values))

    def mean(self, periods: slice | np.ndarray) -> float | None:
        values, weights = self.values[periods], self.weights[periods]
        known = np.isfinite(values)
        return float(np.average(values[known], weights=weights[known])) if known.any() else None

    def move(self, before: float, after: float, adjusted: bool = False) -> Move:
        measure = self.followed.measure if self.followed else Measure()
        return Move(measure, before, after, size_of(before, after, self.followed), adjusted)


def find_breaks(periods: Periods, series: Sequence[Fitted], min_rows: int) -> Iterator[Break]:
    """A shift in one series is tested, at that date alone, in all others."""
    starts, window = periods.sums.starts, WINDOWS.get(periods.step, OTHER_WINDOW)
    groups = _group_shifts(series)
    for at, sizes in groups.items():
        for line, fitted in enumerate(series):
            place = int(np.searchsorted(fitted.places, at))
            if line not in sizes and (shift := fitted.model.step_at(place)) is not None:
                sizes[line] = shift
    spells = _spells(groups, window // 2)
    for at, sizes in groups.items():
        if at in spells.values():
            continue
        edges = [other for other, moved in groups.items() if other != at and moved.keys() & sizes]
        width = min(window, *(abs(edge - at) for edge in (0, len(starts), *edges)))
        width -= width % 7 if periods.step == "day" and width > 7 else 0
        end = spells.get(at, at + width)
        width = min(end - at, at)
        found = (_move(series[line], at - width, at, end, size) for line, size in sizes.items())
        if moves := sorted(filter(None, found), key=lambda move: -round(move.size, 6)):
            told = (moment_at(starts[at]), tuple(moves), width, moves[0].size * width / window)
            rows = next((move for move in moves if move.measure.variable is None), None)
            if at in spells:
                yield Break(*told, until=moment_at(starts[end - 1]))
            else:
                yield Break(*told, months=_months(periods, at, rows, min_rows) if rows else ())


def _group_shifts(series: Sequence[Fitted]) -> Shifts:
    """The clearest shift dates a break."""
    shifts = [
        (int(fitted.places[place]), line, size)
        for line, fitted in enumerate(series)
        for place, size in fitted.model.steps()
    ]
    groups: Shifts = {}
    for at, line, size in sorted(shifts, key=lambda s: -abs(s[2]) / series[s[1]].model.noise):
        near = (a for a, sizes in groups.items() if abs(a - at) <= TOGETHER and line not in sizes)
        groups.setdefault(next(near, at), {})[line] = size
    return groups


def _spells(groups: Shifts, longest: int) -> dict[int, int]:
    """Shifts that are soon undone, such as a heat wave's or a sale's, and where they end."""
    spells: dict[int, int] = {}
    for at, end in combinations(sorted(groups), 2):
        line, size = next(iter(groups[at].items()))
        undone = -groups[end].get(line, 0) / size
        is_free = not {at, end} & {*spells, *spells.values()}
        if is_free and end - at <= longest and AGREEMENT <= undone <= 1 / AGREEMENT:
            spells[at] = end
    return spells


def _move(fitted: Fitted, start: int, at: int, end: int, size: float) -> Move | None:
    before, after = fitted.mean(slice(start, at)), fitted.mean(slice(at, end))
    if before is None or after is None:
        return None
    expected = fitted.model.shifted(before, size)
    if expected != before and AGREEMENT <= (after - before) / (expected - before) <= 1 / AGREEMENT:
        return fitted.move(before, after)
    return fitted.move(before, expected, adjusted=True)


def _months(
    periods: Periods, at: int, rows: Move, min_rows: int
) -> tuple[tuple[datetime, float], ...]:
    """The rows of the last whole month before a day and of the first from it, if they agree."""
    if periods.step != "day" or periods.stride > 1:
        return ()
    starts = periods.sums.starts
    months = period_index(starts[[at]] + np.array([0, -DAY]), "month") + np.array([-1, 1])
    found = []
    for first, end in zip(*(period_starts(months + k, "month") for k in (0, 1)), strict=True):
        inside = (starts >= first) & (starts < end)
        counts = periods.sums.counts[0, inside]
        if inside.sum() * DAY < end - first or np.any((counts > 0) & (counts < min_rows)):
            return ()
        found.append((moment_at(first), as_count(periods.sums.weights[0, inside].sum())))
    agreement = (found[1][1] - found[0][1]) / 30 / (rows.after - rows.before)
    return tuple(found) if AGREEMENT <= agreement <= 1 / AGREEMENT else ()


def find_trends(periods: Periods, series: Sequence[Fitted]) -> Iterator[Trend]:
    """Whole years are compared where there are two, so that no season passes for a trend."""
    for fitted in series:
        model, places = fitted.model, fitted.places
        once, per_year = not model.calendar.repeats, model.calendar.per_year
        if len(places) < MIN_TREND_VALUES or (once and model.is_yearly()):
            continue
        n_periods = int(places[-1] - places[0] + 1)
        width = max(1, min(round(per_year), n_periods // 2) if not once else n_periods // 6)
        width -= width % 7 if periods.step == "day" and once and width > 7 else 0
        first, last = places[places < places[0] + width], places[places > places[-1] - width]
        before, after = fitted.mean(first), fitted.mean(last)
        rise = model.trend(min(len(first), len(last)))
        if rise is None or before is None or after is None or before == after:
            continue
        move = fitted.move(before, after)
        explained = (model.shifted(before, rise) - before) / (after - before)
        if move.size >= MIN_SIZE and explained >= AGREEMENT:
            yield Trend(move, width, *map(moment_at, periods.sums.starts[places[[0, -1]]]))
