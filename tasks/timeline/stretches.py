"""Stretches of time with no rows, or in which a column is stuck at one value or empty."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from tablesurvey.tasks.profile import ColumnProfile, Profile
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.stats.periods import Step, period_index, period_starts, phases
from tablesurvey.tasks.table import EPOCH
from tablesurvey.tasks.timeline.periods import Cells, Periods
from tablesurvey.tasks.timeline.results import Gap, Gaps, Stretch

# Nights, weekends and closed seasons are empty at least this often, and are no gaps.
ROUTINE_SHARE, MIN_ROUTINE = 0.8, 3
N_GAPS = 10
# Around a gap in a log, the periods that tell how many rows it should have had.
N_NEIGHBOURS = 7
# The chance of so long a run of a value, if its values persisted only as they do elsewhere.
# It is set so low because real runs have longer tails than geometric ones.
MAX_CHANCE = 1e-6
MIN_STRETCH_ROWS = 6
# A column may stick a few times. The next longest run is its habit, which a stretch must outdo
# twice over, or only just if its value is held at no other time.
N_FAULTS = 4

_CYCLES: dict[Step, tuple[str, ...]] = {
    "hour": ("day", "week"),
    "day": ("week",),
    "month": ("year",),
}


def moment_at(seconds: float) -> datetime:
    return EPOCH + timedelta(seconds=int(seconds))


def find_gaps(periods: Periods, min_rows: int) -> tuple[Gaps | None, np.ndarray]:
    """Also marks the empty periods that are not just a log's chance zeros."""
    starts, counts = periods.sums.starts, periods.sums.counts[0]
    closed = np.zeros(len(counts), dtype=bool)
    for cycle in _CYCLES.get(periods.step, ()):
        places = phases(starts, cycle)
        n_open = np.bincount(places, ~closed)
        n_empty = np.bincount(places, ~closed & (counts == 0))
        closed |= ((n_empty >= ROUTINE_SHARE * n_open) & (n_empty >= MIN_ROUTINE))[places]
    closed &= counts == 0
    open_places, gaps = np.flatnonzero(~closed), []
    counts, regular = counts[open_places], periods.regular
    for first, end in zip(*_runs(counts == 0), strict=True):
        if counts[first] or first == 0 or end == len(counts):
            continue
        sides = counts[max(0, first - N_NEIGHBOURS) : first], counts[end : end + N_NEIGHBOURS]
        # Rows come in bursts, so half the expected number stands for Poisson's mean.
        expected = min(side.mean() for side in sides) * (end - first) / 2
        if (regular and len(counts) > 2 * N_NEIGHBOURS) or expected > math.log(100 * len(counts)):
            inside = open_places[first:end]
            closed[inside] = True
            # The edges of a gap would tell of a hidden period beside it.
            if min(counts[first - 1], counts[end]) >= min_rows:
                low, high = int(inside[0]), int(inside[-1])
                gaps.append(Gap(moment_at(starts[low]), moment_at(starts[high]), high - low + 1))
    if not gaps:
        return None, closed
    gaps.sort(key=lambda gap: -gap.n_periods)
    n_periods = sum(gap.n_periods for gap in gaps)
    return Gaps(tuple(gaps[:N_GAPS]), len(gaps), n_periods, n_periods / len(starts)), closed


def _runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts and ends. NaN equals nothing."""
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return firsts, np.append(firsts[1:], len(values))


def find_stretches(
    cells: Cells, profile: Profile, unit: Step, min_rows: int
) -> tuple[list[Stretch], dict[str, np.ndarray]]:
    """Also marks, by column, the cells in which it is stuck."""
    sums, stuck = cells.sums, {}
    found: dict[object, Stretch] = {}

    def note(name: str, runs: list[tuple[int, int]], values: np.ndarray | None) -> None:
        first, end = runs[0]
        ends = period_starts(period_index(sums.starts[[first, end - 1]], unit), unit)
        present = cells.present.get(name) if values is not None else None
        share = 1 if present is None else present[first:end] / sums.counts[0, first:end]
        n_rows = float((sums.weights[0, first:end] * share).sum())
        stretch = Stretch(
            "empty" if values is None else "stuck",
            (name,),
            moment_at(ends[0]),
            moment_at(ends[1]),
            unit,
            as_count(round(n_rows, 6)),
            len(runs) - 1,
            n_rows / sums.weights[0].sum(),
            None if values is None else float(values[first]),
        )
        alike = (stretch.kind, first, end, str(stretch.value))
        if other := found.get(alike):
            stretch = replace(other, variables=(*other.variables, name))
        found[alike] = stretch

    least = max(MIN_STRETCH_ROWS, min_rows)
    for name, values in cells.constants.items():
        counts = cells.present.get(name, sums.counts[0])
        if runs := list(_stuck_runs(values, counts, profile.column(name), least)):
            note(name, runs, values)
            stuck[name] = np.zeros(len(values), dtype=bool)
            for first, end in runs:
                stuck[name][first:end] = True
    for name, present in cells.present.items():
        if runs := _empty_runs(present, sums.counts[0], least):
            note(name, runs, None)
    return list(found.values()), stuck


def _stuck_runs(
    values: np.ndarray, counts: np.ndarray, column: ColumnProfile, least: int
) -> Iterator[tuple[int, int]]:
    """The longest first. Runs are measured in rows, and a cell with several values has none."""
    firsts, ends = _runs(values)
    constant = ~np.isnan(values[firsts])
    lengths = np.add.reduceat(counts.astype(float), firsts)
    n_loose = lengths[~constant].sum()
    firsts, ends, lengths = firsts[constant], ends[constant], lengths[constant]
    longest = np.argsort(-lengths, kind="stable")
    habit = lengths[longest[N_FAULTS]] if len(longest) > N_FAULTS else 1
    for run in longest[:N_FAULTS]:
        value, length = values[firsts[run]], lengths[run]
        others = np.arange(len(lengths)) != run
        n_elsewhere = lengths[others].sum() + n_loose
        same = others & (values[firsts] == value)
        if length < max(least, habit * (2 if same.any() else 1.2)) or not n_elsewhere:
            continue
        persistence = 1 - (others.sum() + n_loose) / n_elsewhere
        if same.sum() > N_FAULTS:
            persistence = max(persistence, 1 - 1 / lengths[same].mean())
        share = next((t.n_rows for t in column.top if t.value == value), 0) / column.n_present
        share = (share * counts.sum() - length) / n_elsewhere
        stay = max(persistence, share, 1 / column.n_distinct)
        if stay < 1 and (same.sum() + 1) * stay ** (length - 1) < MAX_CHANCE:
            yield int(firsts[run]), int(ends[run])


def _empty_runs(present: np.ndarray, counts: np.ndarray, least: int) -> list[tuple[int, int]]:
    """The longest first."""
    firsts, ends = _runs(present == 0)
    lengths = np.add.reduceat(counts, firsts) * (present[firsts] == 0)
    n_missing, n_rows = (counts - present).sum(), counts.sum()
    share = (n_missing - lengths + 1) / (n_rows - lengths + 2)
    unlikely = (lengths >= least) & (n_rows * share**lengths < MAX_CHANCE)
    longest = np.argsort(-lengths, kind="stable")
    return [(int(firsts[run]), int(ends[run])) for run in longest[unlikely[longest]]]
