"""Column drift: the detectors of faults in their order, then the shifts that no fault explains."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from tablesurvey.tasks.drift.categories import find_category_shifts, find_recoding, has_moved
from tablesurvey.tasks.drift.changes import Change
from tablesurvey.tasks.drift.dates import find_far_dates, find_time_moved
from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.drift.missing import (
    excuse_structural,
    find_filled_missing,
    find_missing_values,
    find_placeholder,
    missing_read_differently,
)
from tablesurvey.tasks.drift.mix import find_mixes
from tablesurvey.tasks.drift.numbers import find_far_numbers, find_shifts, is_new_group
from tablesurvey.tasks.drift.pairs import ColumnPair, Context, pair_breakdowns, pair_columns
from tablesurvey.tasks.drift.schema import find_renames, find_swaps, find_type_change
from tablesurvey.tasks.drift.strings import find_format_alarm, find_format_change
from tablesurvey.tasks.drift.units import find_partial_unit, find_unit_changes, merge_unit_changes

Fault = TypeVar("Fault", bound=Change)
# Of the columns that it is given, a detector returns those that it can account for: each with its
# fault, or with None if what looks like that fault has an innocent cause.
Detector = Callable[[list[ColumnPair], Context], Mapping[ColumnPair, Change | None]]


def _each(
    find: Callable[[ColumnPair, Context], Fault | None],
    unless: Callable[[Fault, ColumnPair, Context], bool] = lambda *_: False,
) -> Detector:
    """A detector that takes one column at a time."""
    return lambda pairs, context: {
        pair: None if unless(fault, pair, context) else fault
        for pair in pairs
        if (fault := find(pair, context))
    }


# A column goes to the first detector that accounts for it, so the more specific come first.
DETECTORS: tuple[Detector, ...] = (
    find_unit_changes,
    _each(find_filled_missing),
    _each(find_type_change),
    _each(find_format_alarm),
    _each(find_recoding),
    _each(find_format_change),
    _each(find_placeholder),
    _each(find_partial_unit, unless=is_new_group),
    _each(find_far_numbers, unless=is_new_group),
    _each(find_far_dates),
)


@dataclass(frozen=True)
class ColumnFaults:
    pairs: list[ColumnPair]  # the columns that both versions have
    faults: list[Change]  # at most one a column
    sound: list[ColumnPair]  # those without one


def detect_faults(old: Digest, new: Digest, names: dict[str, str]) -> ColumnFaults:
    """Look for faults in the columns' values. `names` maps old names to new."""
    pairs = pair_columns(old, new, names)
    # Columns that were swapped, or only read differently, are no evidence about the others.
    swaps = find_swaps(pairs)
    swapped = {name for swap in swaps for name in swap.variables}
    context = Context(
        [pair for pair in pairs if pair.name not in swapped and not missing_read_differently(pair)],
        [groups for groups in pair_breakdowns(old, new, pairs) if groups.by],
    )
    found: dict[ColumnPair, Change | None] = {}
    for detector in DETECTORS:
        found.update(detector([pair for pair in context.pairs if pair not in found], context))
    faults = [*swaps, *(fault for pair in pairs if (fault := found.get(pair)))]
    sound = [pair for pair in context.pairs if not found.get(pair)]
    return ColumnFaults(pairs, merge_unit_changes(faults), sound)


def list_column_changes(old: Digest, new: Digest, found: ColumnFaults) -> list[Change]:
    """The faults, and what else happened to the columns that both versions have."""
    pairs, faults = found.pairs, found.faults
    # Groups whose own column is broken explain nothing.
    groupings = [g for g in pair_breakdowns(old, new, pairs) if g.by is None or g.by in found.sound]
    missing = find_missing_values(pairs, faults, groupings)

    # The values left in a column that lost many are no fair sample of it.
    emptied = {move.value for entry in missing if entry.severity == "alarm" for move in entry.moves}
    sound = [pair for pair in found.sound if pair.name not in emptied]
    moved = [pair for pair in sound if not pair.key and not pair.calendar and has_moved(pair)]
    mixes = find_mixes(moved, groupings)
    moved = [pair for pair in moved if all(pair.name not in mix.variables for mix in mixes)]
    return [
        *find_renames(pairs, faults),
        *faults,
        *excuse_structural(missing, pairs, groupings),
        *mixes,
        *find_shifts(moved, old.related),
        *find_category_shifts(moved),
        *find_time_moved(sound),
    ]
