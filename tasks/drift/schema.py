"""Which column is which, and the columns that came, went, or changed name, place or type."""

from itertools import combinations

import numpy as np

from tablesurvey.tasks.drift.changes import Change
from tablesurvey.tasks.drift.conversions import find_conversion
from tablesurvey.tasks.drift.digest import ColumnDigest, Digest
from tablesurvey.tasks.drift.names import alike, name_words, normalise
from tablesurvey.tasks.drift.pairs import CHANCE_KS, SURE_Z, ColumnPair, ColumnVersion, Context
from tablesurvey.tasks.drift.results import (
    Added,
    Removed,
    Renamed,
    Reordered,
    Retyped,
    Swapped,
    UnitChange,
)
from tablesurvey.tasks.stats.significance import standard_error

# How unlike two columns' values may be, from 0 to 1, for one to be the other: on their values
# alone, and with the same place or a similar name.
SAME_VALUES, SIMILAR_VALUES = 0.12, 0.3
# With more candidates than this, only columns in the same place are compared.
MAX_COMPARISONS = 2_500
FEW_CHANGED, MAX_SWAP_CANDIDATES = 4, 30
# A type that is guessed from fewer values than this means little.
FEW_VALUES = 5
TRUTH_WORDS = frozenset({"true", "false", "yes", "no", "y", "n", "t", "f", "1", "0"})


def match_columns(old: Digest, new: Digest) -> dict[str, str]:
    """Each old column's name in the new version, if it is there."""
    old_names, new_names = ({column.name for column in digest.columns} for digest in (old, new))
    names = {name: name for name in old_names & new_names}
    lost = _places(old, new_names | set(new.ignored))
    found = _places(new, old_names | set(old.ignored))
    by_spelling = {normalise(column.name): place for place, column in found.items()}
    for place, column in list(lost.items()):
        if normalise(column.name) in by_spelling:
            names[lost.pop(place).name] = found.pop(by_spelling.pop(normalise(column.name))).name

    candidates = []
    for i, before in lost.items():
        for j in found if len(lost) * len(found) <= MAX_COMPARISONS else found.keys() & {i}:
            in_place = i == j or _same_neighbour(old, i, new, j)
            cost = _rename_cost(
                ColumnPair(ColumnVersion(before, old), ColumnVersion(found[j], new)), in_place
            )
            if cost is not None:
                candidates.append((cost, i, j))
    for _, i, j in sorted(candidates):
        if i in lost and j in found:
            names[lost.pop(i).name] = found.pop(j).name
    return names


def _places(digest: Digest, accounted_for: set[str]) -> dict[int, ColumnDigest]:
    return {i: c for i, c in enumerate(digest.columns) if c.name not in accounted_for}


def _same_neighbour(old: Digest, i: int, new: Digest, j: int) -> bool:
    return min(i, j) > 0 and old.columns[i - 1].name == new.columns[j - 1].name


def _rename_cost(pair: ColumnPair, in_place: bool) -> float | None:
    old_name = pair.old.column.name
    if pair.old.column.storage != pair.new.column.storage:
        return None
    shared = set(name_words(old_name)) & set(name_words(pair.name))
    shared_word = any(len(word) > 2 for word in shared)
    n_hints = in_place + (alike(old_name, pair.name) or shared_word)
    distance = _distance(pair)
    if distance is None:
        distance = SIMILAR_VALUES
    elif distance > SIMILAR_VALUES and n_hints:
        fresh = pair.key or pair.old.column.calendar or pair.old.column.n_distinct == 1
        if fresh or n_hints == 2 or find_conversion(pair):
            distance = SIMILAR_VALUES
    if distance > (SIMILAR_VALUES if n_hints else SAME_VALUES):
        return None
    return distance + abs(pair.old.missing_share - pair.new.missing_share) - 0.1 * n_hints


def _distance(pair: ColumnPair) -> float | None:
    """How unlike the values are beyond chance, from 0 to 1, or None if the digests cannot tell."""
    chance = min(0.3, CHANCE_KS * standard_error(pair.old.n, pair.new.n) / 2)
    if pair.discrete:
        moved = sum(abs(m.share_after - m.share_before) for m in pair.moves.values()) / 2
        if max(pair.old.unlisted_share, pair.new.unlisted_share) == 0:
            return max(0, moved - chance)
    elif pair.ordered:
        return max(0, pair.ks_distance - chance)
    old, new = pair.old.column.style, pair.new.column.style
    if not old or not new:
        return None
    lengths = abs(old.mean_length - new.mean_length) / max(old.mean_length, new.mean_length, 1)
    shares = (old.upper_share - new.upper_share, old.lower_share - new.lower_share)
    unlike = max(lengths, abs(old.digit_share - new.digit_share), *map(abs, shares))
    return unlike + SAME_VALUES / 2


def find_schema_changes(old: Digest, new: Digest, names: dict[str, str]) -> list[Change]:
    """Columns that went, came or moved. One that the user set aside did neither."""
    removed = [c for c in old.columns if c.name not in names and c.name not in new.ignored]
    kept = set(names.values())
    added = tuple(c.name for c in new.columns if c.name not in kept and c.name not in old.ignored)
    before = [names[column.name] for column in old.columns if column.name in names]
    after = [column.name for column in new.columns if column.name in kept]
    moved = tuple(a for a, b in zip(after, before, strict=True) if a != b)
    held_values = any(column.storage != "empty" for column in removed)
    entries = [
        Removed("alarm" if held_values else "note", tuple(column.name for column in removed)),
        Added("note", added),
        Reordered("note", moved if all(a == b for a, b in names.items()) else ()),
    ]
    return [entry for entry in entries if entry.variables]


def find_type_change(pair: ColumnPair, _: Context) -> Retyped | None:
    before, after = pair.old.column.storage, pair.new.column.storage
    if before == after or "empty" in (before, after):
        return None
    if "boolean" in (before, after):
        # One rare value decides whether flags are read as booleans.
        flags = _flags(pair.new if before == "boolean" else pair.old)
        other = max(0, 1 - sum(flags))
        if (pair.z(0, other) if before == "boolean" else pair.z(other, 0)) < SURE_Z:
            return None
        harmless = len(flags) >= 2
    else:
        # So does one leading zero, for whether codes are read as numbers.
        style = pair.old.column.style or pair.new.column.style
        codes = "number" not in (pair.old.column.kind, pair.new.column.kind)
        harmless = codes and bool(style and style.numeric_share >= 0.9)
        harmless |= any(s.missing_share > 0.5 and s.n < FEW_VALUES for s in (pair.old, pair.new))
    harmless |= _retyped_by_upgrade(pair)
    return Retyped("note" if harmless else "alarm", pair.names, before, after)


def _retyped_by_upgrade(pair: ColumnPair) -> bool:
    """Whether values written alike could have had one type in 0.1.0 and the other since."""
    if pair.old.digest.lossless == pair.new.digest.lossless:
        return False
    earlier, later = (pair.new, pair.old) if pair.old.digest.lossless else (pair.old, pair.new)
    if (earlier.column.storage, later.column.storage) == ("date", "number"):
        return True
    # Numbers or dates on one side are digits in strings on the other, apart from missing ones.
    strings, typed = (earlier, later) if earlier.column.style else (later, earlier)
    style = strings.column.style
    return style is not None and style.digit_share >= 0.9 * (1 - typed.missing_share)


def _flags(side: ColumnVersion) -> list[float]:
    """The share of each value that could be read as true or false."""
    if side.column.distribution:
        return side.sketch.shares[np.isin(side.sketch.values, (0, 1))].tolist()
    return [share for value, share in side.shares.items() if value.lower() in TRUTH_WORDS]


def find_swaps(pairs: list[ColumnPair]) -> list[Swapped]:
    """Pairs of columns of which each is unlike its old self and like the other's."""
    changed = [
        pair
        for pair in pairs
        if not (pair.calendar or pair.key)
        and min(pair.old.n, pair.new.n) >= 20
        and (pair.old.column.storage != pair.new.column.storage or (_distance(pair) or 0) > 0.15)
    ]
    if len(changed) > FEW_CHANGED:
        # Among many that drifted, two can seem to have traded places.
        changed = [pair for pair in changed if (_distance(pair) or 1) >= 0.8]
    found: list[Swapped] = []
    for first, second in combinations(changed[:MAX_SWAP_CANDIDATES], 2):
        crossed = (ColumnPair(first.old, second.new), ColumnPair(second.old, first.new))
        if all(map(_holds_the_same, crossed)) and not any(
            name in entry.variables for entry in found for name in (first.name, second.name)
        ):
            found.append(Swapped("alarm", (first.name, second.name)))
    return found


def _holds_the_same(pair: ColumnPair) -> bool:
    distance = _distance(pair) if pair.old.column.storage == pair.new.column.storage else None
    return distance is not None and distance <= SAME_VALUES * 0.7


def find_renames(pairs: list[ColumnPair], faults: list[Change]) -> list[Renamed]:
    """An entry a rename, but one for all that only change a name's case or separators."""
    covered = {fault.old_name for fault in faults if isinstance(fault, UnitChange)}
    renamed = [pair.names for pair in pairs if len(pair.names) > 1 and pair.names[0] not in covered]
    restyled = [names for names in renamed if normalise(names[0]) == normalise(names[1])]
    entries = [sum(restyled, ()), *(names for names in renamed if names not in restyled)]
    return [Renamed("alarm", names) for names in entries if names]
