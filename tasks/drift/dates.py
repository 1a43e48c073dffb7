"""Dates and their parts, which are expected to move on, but not decades back."""

from tablesurvey.tasks.drift.categories import has_moved
from tablesurvey.tasks.drift.numbers import FAR_RANGES, out_of_range
from tablesurvey.tasks.drift.pairs import ColumnPair, Context
from tablesurvey.tasks.drift.results import OutOfRange, TimeMoved

SECONDS_A_DECADE = 315_576_000


def find_far_dates(pair: ColumnPair, _: Context) -> OutOfRange | None:
    if not pair.ordered or pair.key or pair.new.column.storage != "date":
        return None
    old, new = pair.old.sketch, pair.new.sketch
    back = max(old.range, 2 * SECONDS_A_DECADE)
    latest = old.values[-1] + FAR_RANGES * old.range + 5 * back
    return out_of_range(pair, (new.values < old.values[0] - back) | (new.values > latest))


def find_time_moved(pairs: list[ColumnPair]) -> list[TimeMoved]:
    moved = [pair for pair in pairs if pair.calendar and has_moved(pair)]
    drifts = sorted((p.drift for p in moved if p.ordered), key=lambda d: d.storage != "date")
    return [TimeMoved("note", tuple(pair.name for pair in moved), tuple(drifts))] if moved else []
