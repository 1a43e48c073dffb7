"""Column drift: the detectors of faults in their order, then the shifts that no fault explains."""

from dataclasses import dataclass

from tablesurvey.tasks.drift.categories import find_format_change, find_recoding
from tablesurvey.tasks.drift.changes import Change
from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.drift.pairs import ColumnPair, Context, pair_breakdowns, pair_columns
from tablesurvey.tasks.drift.results import Placeholder
from tablesurvey.tasks.drift.schema import find_renames, find_swaps, find_type_change
from tablesurvey.tasks.drift.shifts import find_shifts
from tablesurvey.tasks.drift.units import find_partial_unit, find_rescaling, merge_unit_changes
from tablesurvey.tasks.drift.values import (
    find_missing_values,
    find_out_of_range,
    find_placeholder,
    merge_missing,
    missing_read_differently,
)

# A column goes to the first detector that accounts for it, so the more specific come first.
DETECTORS = (
    find_type_change,
    find_format_change,
    find_recoding,
    find_placeholder,
    find_rescaling,
    find_partial_unit,
    find_out_of_range,
)


@dataclass(frozen=True)
class ColumnFaults:
    pairs: list[ColumnPair]  # the columns that both versions have
    faults: list[Change]  # in their values: at most one a column
    missing: list[Change]  # the changes in their missing values
    sound: list[ColumnPair]  # those with no fault, and values enough to be a fair sample


def detect_faults(old: Digest, new: Digest, names: dict[str, str]) -> ColumnFaults:
    """Look for faults in the columns. `names` maps old names to new, and `new` has its metrics."""
    pairs = pair_columns(old, new, names)
    groupings = [groups for groups in pair_breakdowns(old, new, pairs) if groups.by]
    metrics = {metric.key: metric for metric in new.metrics}
    # Columns that were swapped, or only read differently, are no evidence about the others.
    swaps = find_swaps(Context(pairs, groupings, metrics))
    swapped = {name for swap in swaps for name in swap.variables}
    searched = [p for p in pairs if p.name not in swapped and not missing_read_differently(p)]
    found: dict[ColumnPair, Change] = {}
    # Nor are those with a fault, so a second look may find faults that seemed part of a crowd.
    for _ in range(2):
        context = Context([pair for pair in searched if pair not in found], groupings, metrics)
        for pair in context.pairs:
            if fault := next(filter(None, (find(pair, context) for find in DETECTORS)), None):
                found[pair] = fault
        if not found:
            break

    sound = [pair for pair in searched if pair not in found]
    context = Context(sound, [groups for groups in groupings if groups.by in sound], metrics)
    filled = {
        p for p, fault in found.items() if isinstance(fault, Placeholder) and fault.was_missing
    }
    missing = [e for p in searched if p not in filled and (e := find_missing_values(p, context))]
    emptied = {entry.moves[0].value for entry in missing if entry.severity == "alarm"}
    faults = merge_unit_changes([*swaps, *(found[pair] for pair in searched if pair in found)])
    sound = [pair for pair in sound if pair.name not in emptied]
    return ColumnFaults(pairs, faults, [*merge_missing(missing)], sound)


def list_column_changes(old: Digest, new: Digest, found: ColumnFaults) -> list[Change]:
    """The faults, and what else happened to the columns that both versions have."""
    # Groups whose own column is broken explain nothing.
    groupings = [
        g for g in pair_breakdowns(old, new, found.pairs) if g.by is None or g.by in found.sound
    ]
    return [
        *find_renames(found.pairs, found.faults),
        *found.faults,
        *found.missing,
        *find_shifts(found.sound, groupings, old.related),
    ]
