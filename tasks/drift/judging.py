"""Judge each column. Faults come first, so that none is reported again as a shift."""

from dataclasses import replace

from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.drift.entries import Change
from tablesurvey.tasks.drift.faults import Inspection
from tablesurvey.tasks.drift.groups import BreakdownPair, line_up
from tablesurvey.tasks.drift.missing import find_gaps, merge_gaps, reads_gaps_otherwise
from tablesurvey.tasks.drift.names import plain
from tablesurvey.tasks.drift.pairs import Pair
from tablesurvey.tasks.drift.results import Gaps, Placeholder, Renamed, Swapped, UnitChange
from tablesurvey.tasks.drift.shifts import (
    describe_shifts,
    find_mixes,
    find_time_moved,
    has_moved,
)


def judge_columns(old: Digest, new: Digest, inspection: Inspection) -> list[Change]:
    """What happened to the columns that both versions have."""
    pairs, faults, sound = inspection.pairs, inspection.faults, inspection.sound
    groupings = line_up(old, new, pairs)

    # Groups whose own column is broken explain nothing.
    groupings = [groups for groups in groupings if groups.by is None or groups.by in sound]
    filled = {f.variables[-1] for f in faults if isinstance(f, Placeholder) and f.was_missing}
    filled.update(name for f in faults if isinstance(f, Swapped) for name in f.variables)
    filled.update(pair.name for pair in pairs if reads_gaps_otherwise(pair))
    gaps = [find_gaps(pair, groupings) for pair in pairs if pair.name not in filled]
    merged = merge_gaps([entry for entry in gaps if entry])

    # The values left in a column that lost many are no fair sample of it.
    thinned = {move.value for entry in merged if entry.severity == "alarm" for move in entry.moves}
    sound = [pair for pair in sound if pair.name not in thinned]
    moved = [pair for pair in sound if not pair.key and not pair.calendar and has_moved(pair)]
    mixes = find_mixes(moved, groupings)
    moved = [pair for pair in moved if all(pair.name not in mix.variables for mix in mixes)]
    return [
        *_renames(pairs, faults),
        *faults,
        *_without_structural(merged, pairs, groupings),
        *mixes,
        *describe_shifts(moved, old.related),
        *find_time_moved(sound),
    ]


def _renames(pairs: list[Pair], faults: list[Change]) -> list[Renamed]:
    """An entry a rename, but one for all that only change a name's case or separators."""
    told = {fault.old_name for fault in faults if isinstance(fault, UnitChange)}
    renamed = [pair.names for pair in pairs if len(pair.names) > 1 and pair.names[0] not in told]
    restyled = [names for names in renamed if plain(names[0]) == plain(names[1])]
    entries = [sum(restyled, ()), *(names for names in renamed if names not in restyled)]
    return [Renamed("alarm", names) for names in entries if names]


def _without_structural(
    gaps: list[Gaps], pairs: list[Pair], groupings: list[BreakdownPair]
) -> list[Gaps]:
    """More gaps are no alarm where only the groups that always lacked the column have grown."""
    by_name = {pair.name: pair for pair in pairs}

    def only_mix(pair: Pair, groups: BreakdownPair) -> bool:
        old_rows, new_rows = groups.old.counts, groups.new.counts
        rates = groups.old.missing(pair.old.column.name) / old_rows.clip(1)
        expected = rates @ new_rows / new_rows.sum() - pair.old.missing_share
        rise = pair.new.missing_share - pair.old.missing_share
        return groups.by not in (None, pair) and expected >= 0.7 * rise

    return [
        replace(entry, severity="note")
        if not entry.where and any(only_mix(by_name[entry.moves[0].value], g) for g in groupings)
        else entry
        for entry in gaps
    ]
