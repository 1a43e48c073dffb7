"""Which column is which, and the columns that came, went, or changed name, place or type."""

from itertools import combinations, islice

import numpy as np

from tablesurvey.tasks.drift.changes import Change
from tablesurvey.tasks.drift.digest import ColumnDigest, Digest
from tablesurvey.tasks.drift.names import alike, name_words, normalise
from tablesurvey.tasks.drift.pairs import (
    LARGE,
    LIKELY_KS,
    MIN_VARIED,
    NEARLY_ALL,
    NOTABLE,
    SURE_Z,
    ColumnPair,
    ColumnVersion,
    Context,
)
from tablesurvey.tasks.drift.results import (
    Added,
    Removed,
    Renamed,
    Reordered,
    Retyped,
    Swapped,
    UnitChange,
)
from tablesurvey.tasks.drift.units import find_conversion
from tablesurvey.tasks.stats.significance import g_test
from tablesurvey.tasks.table import TRUTH_WORDS

# With more candidates than this, only columns in the same place are compared.
MAX_COMPARISONS = 2_500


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
        distance = LARGE
    elif distance > LARGE and n_hints:
        fresh = pair.key or pair.old.column.calendar or pair.old.column.n_distinct == 1
        if (
            fresh
            or n_hints == 2
            or (pair.measured and find_conversion(pair.old.sketch, pair.new.sketch))
        ):
            distance = LARGE
    if distance > (LARGE if n_hints else NOTABLE):
        return None
    return distance + abs(pair.old.missing_share - pair.new.missing_share) - NOTABLE * n_hints


def _distance(pair: ColumnPair) -> float | None:
    """How unlike the values are beyond chance, from 0 to 1, or None if the digests cannot tell."""
    chance = min(LARGE, LIKELY_KS * pair.error / 2)
    if pair.discrete:
        if max(pair.old.unlisted_share, pair.new.unlisted_share) == 0:
            return max(0, pair.size - chance)
    elif pair.ordered:
        return max(0, pair.ks_distance - chance)
    old, new = pair.old.column.style, pair.new.column.style
    if not old or not new:
        return None
    lengths = abs(old.mean_length - new.mean_length) / max(old.mean_length, new.mean_length, 1)
    shares = (old.upper_share - new.upper_share, old.lower_share - new.lower_share)
    unlike = max(lengths, abs(old.digit_share - new.digit_share), *map(abs, shares))
    return unlike + NOTABLE / 2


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
        shares = (0.0, other) if before == "boolean" else (other, 0.0)
        if g_test(shares[0], pair.old.n, shares[1], pair.new.n) < SURE_Z:
            return None
        harmless = len(flags) >= 2
    else:
        # So does one leading zero, for whether codes are read as numbers.
        style = pair.old.column.style or pair.new.column.style
        codes = "number" not in (pair.old.column.kind, pair.new.column.kind)
        harmless = codes and bool(style and style.numeric_share >= NEARLY_ALL)
        # A type that is guessed from a few values among missing ones means little.
        harmless |= any(
            s.n < min(MIN_VARIED, s.digest.n_effective) / 2 for s in (pair.old, pair.new)
        )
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
    return style is not None and style.digit_share >= NEARLY_ALL * (1 - typed.missing_share)


def _flags(side: ColumnVersion) -> list[float]:
    """The share of each value that could be read as true or false."""
    if side.column.distribution:
        return side.sketch.shares[np.isin(side.sketch.values, (0, 1))].tolist()
    return [share for value, share in side.shares.items() if value.lower() in TRUTH_WORDS]


def find_swaps(context: Context) -> list[Swapped]:
    """Pairs of columns of which each is unlike its old self and like the other's.

    Flags and constants are left out: those for one year and the next trade places by themselves.
    """
    changed = [
        pair
        for pair in context.pairs
        if not (pair.calendar or pair.key)
        and min(side.column.n_distinct for side in (pair.old, pair.new)) > 1 + pair.old.whole
        and (pair.old.column.storage != pair.new.column.storage or _is_unlike(pair))
    ]
    candidates = []
    for first, second in islice(combinations(changed, 2), MAX_COMPARISONS):
        crossed = (ColumnPair(first.old, second.new), ColumnPair(second.old, first.new))
        if any(pair.old.column.storage != pair.new.column.storage for pair in crossed):
            continue
        if (left := _left_by_swap(first, second, crossed, context)) is not None:
            candidates.append((left, first.name, second.name))
    found: list[Swapped] = []
    for _, *names in sorted(candidates):
        if not any(name in entry.variables for entry in found for name in names):
            found.append(Swapped("alarm", tuple(names)))
    return found


def _is_unlike(pair: ColumnPair) -> bool:
    if pair.ordered:
        return pair.ks_distance >= max(NOTABLE, LIKELY_KS * pair.error)
    return (_distance(pair) or 0) >= LARGE


def _left_by_swap(
    first: ColumnPair, second: ColumnPair, crossed: tuple[ColumnPair, ...], context: Context
) -> float | None:
    """The part of the two columns' change that a swap leaves, if that is too little for chance."""
    straight = (first, second)
    if not all(pair.ordered for pair in (*straight, *crossed)):
        distances = [_distance(pair) for pair in crossed]
        return 0.0 if all(d is not None and d <= NOTABLE for d in distances) else None
    # The two must have been told apart before, and be so now.
    apart = (ColumnPair(first.old, second.old), ColumnPair(first.new, second.new))
    if not all(map(_is_unlike, apart)):
        return None
    left = max(_gap(crossed[0]) / _gap(first), _gap(crossed[1]) / _gap(second))
    outside = [
        context.outside("zeros", p) or context.outside("centre", p) or context.outside("spread", p)
        for p in straight
    ]
    digits = [[side.sketch.last_digit for side in (pair.old, pair.new)] for pair in straight]
    if digits[0] == digits[1][::-1] != digits[1]:
        allowed = 1.0  # Their decimals changed places too, which no season does.
    elif all(outside) or (False not in outside and context.alone(*straight)):
        allowed = 1 / 2
    else:  # Among many columns that drift, two can seem to have traded places.
        allowed = LARGE * (any(outside) or all(p.ks_distance >= NEARLY_ALL for p in straight))
    return left if left < allowed else None


def _gap(pair: ColumnPair) -> float:
    """The mean distance between quantiles, on a scale that is logarithmic far from zero."""
    levels = np.linspace(0, 1, 2 * MIN_VARIED + 1)[1:-1]
    old, new = (np.arcsinh(side.sketch.quantiles(levels)) for side in (pair.old, pair.new))
    return float(np.abs(old - new).mean()) or np.finfo(float).eps


def find_renames(pairs: list[ColumnPair], faults: list[Change]) -> list[Renamed]:
    """An entry a rename, but one for all that only change a name's case or separators."""
    covered = {fault.old_name for fault in faults if isinstance(fault, UnitChange)}
    renamed = [pair.names for pair in pairs if len(pair.names) > 1 and pair.names[0] not in covered]
    restyled = [names for names in renamed if normalise(names[0]) == normalise(names[1])]
    entries = [sum(restyled, ()), *(names for names in renamed if names not in restyled)]
    return [Renamed("alarm", names) for names in entries if names]
