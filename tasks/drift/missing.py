"""Missing values: more or fewer of them, the rows that they are in, and placeholders."""

import re
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drift.changes import Change, Severity
from tablesurvey.tasks.drift.pairs import (
    LIKELY_Z,
    MIN_POINT_MASS,
    MIN_VARIED,
    SURE_Z,
    BreakdownPair,
    ColumnPair,
    ColumnVersion,
    Context,
)
from tablesurvey.tasks.drift.results import MissingValues, Placeholder, ShareChange, Swapped
from tablesurvey.tasks.stats.significance import cohens_h, g_test
from tablesurvey.tasks.stats.sketch import ks_distance

MISSING_WORD = re.compile(r"(?i)n/?a|none|999+")
MIN_EFFECT = 0.15
# A rise of ten points is an alarm, or more where many were missing already. So is one of two
# points in a column that had next to none.
ALARM_RISE, ALARM_RISE_FROM_NONE, NONE_SHARE = 0.1, 0.02, 0.001
# A group is hit if a quarter more of its rows lack the column, and emptied if nearly all do.
GROUP_RISE, EMPTIED_SHARE = 0.25, 0.9
# The groups that are hit must hold this much of the whole rise.
CONFINED_SHARE = 0.75
MIN_FILLED_SHARE = 0.01
STUCK_SHARE = 0.95
PLACEHOLDER_NUMBER = re.compile(r"0|-1|-?99+(\.9+)?")
PLACEHOLDER_WORD = re.compile(r"(?i)\W*(unknown|unk|missing|none|null|nan|n/?a|not \w+|-1|0)?\W*")
# With fewer rows than this share of the old ones, a version may be an extract.
AS_MANY_ROWS = 0.7


def find_missing_values(
    pairs: list[ColumnPair], faults: list[Change], groupings: list[BreakdownPair]
) -> list[MissingValues]:
    """Changes in the missing shares, but for those that are part of one of the faults."""
    covered = {f.variables[-1] for f in faults if isinstance(f, Placeholder) and f.was_missing}
    covered.update(name for f in faults if isinstance(f, Swapped) for name in f.variables)
    covered.update(pair.name for pair in pairs if missing_read_differently(pair))
    found = (_missing_change(pair, groupings) for pair in pairs if pair.name not in covered)
    return _merge([entry for entry in found if entry])


def excuse_structural(
    entries: list[MissingValues], pairs: list[ColumnPair], groupings: list[BreakdownPair]
) -> list[MissingValues]:
    """A rise is no alarm where only the groups that always lacked the column have grown."""
    by_name = {pair.name: pair for pair in pairs}

    def only_mix(pair: ColumnPair, groups: BreakdownPair) -> bool:
        old_rows, new_rows = groups.old.counts, groups.new.counts
        rates = groups.old.missing(pair.old.column.name) / old_rows.clip(1)
        expected = rates @ new_rows / new_rows.sum() - pair.old.missing_share
        rise = pair.new.missing_share - pair.old.missing_share
        return groups.by not in (None, pair) and expected >= 0.7 * rise

    return [
        replace(entry, severity="note")
        if not entry.where and any(only_mix(by_name[entry.moves[0].value], g) for g in groupings)
        else entry
        for entry in entries
    ]


def missing_read_differently(pair: ColumnPair) -> bool:
    """Whether a word such as NA is a value in one version and missing in the other, and no more.

    The reader decides that from each file, so it can differ between two alike.
    """
    sides = (pair.old, pair.new)
    words = [_missing_word_share(side) for side in sides]
    old, new = (share + side.missing_share for share, side in zip(words, sides, strict=True))
    z = g_test(min(old, 1), pair.old.digest.n_effective, min(new, 1), pair.new.digest.n_effective)
    traded = (words[1] - words[0]) * (pair.new.missing_share - pair.old.missing_share) < 0
    return traded and bool(words[0]) != bool(words[1]) and z < SURE_Z


def _missing_word_share(side: ColumnVersion) -> float:
    """The share of all rows that hold a word or number which may or may not mean missing."""
    shares = side.shares
    if side.whole:
        highest = zip(side.sketch.values[-1:], side.sketch.shares[-1:], strict=True)
        shares = {f"{value:.0f}": float(share) for value, share in highest}
    found = sum(share for value, share in shares.items() if MISSING_WORD.fullmatch(value))
    return found * (1 - side.missing_share)


def _missing_change(pair: ColumnPair, groupings: list[BreakdownPair]) -> MissingValues | None:
    move = pair.missing
    rise = move.share_after - move.share_before
    n_old, n_new = pair.old.digest.n_effective, pair.new.digest.n_effective
    z = g_test(move.share_before, n_old, move.share_after, n_new)
    from_none = move.share_before <= NONE_SHARE and rise >= ALARM_RISE_FROM_NONE
    steep = rise >= max(ALARM_RISE, min(move.share_before, 1 - move.share_before) / 2)
    broken = z >= SURE_Z and (steep or from_none)
    entry = MissingValues("alarm" if broken else "note", pair.names, (move,))
    if rise > 0 and z >= 2:
        found = [hit for groups in groupings if (hit := _confine(entry, pair, groups, z >= SURE_Z))]
        if found:
            return max(found, key=lambda hit: hit[0])[1]
    notable = z >= SURE_Z and cohens_h(move.share_before, move.share_after) >= MIN_EFFECT
    return entry if broken or notable else None


def _confine(
    entry: MissingValues, pair: ColumnPair, groups: BreakdownPair, sure: bool
) -> tuple[float, MissingValues] | None:
    """The entry with the groups to which the rise is confined, and how well they mark it."""
    if groups.by is None or groups.by is pair:
        return None
    old_rows, new_rows = groups.old.counts, groups.new.counts
    old_missing, new_missing = (
        groups.old.missing(pair.old.column.name),
        groups.new.missing(pair.name),
    )
    overall = old_missing.sum() / old_rows.sum()
    # A group that is new, or was as complete as the rest, is held against all the old rows.
    before = np.where(old_rows > 0, old_missing / np.maximum(old_rows, 1), overall)
    after = new_missing / np.maximum(new_rows, 1)
    n_before = (
        np.where(before <= overall, np.maximum(old_rows, 20), old_rows) * groups.old.efficiency
    )
    hit = after - before >= GROUP_RISE
    hit[-1] = False
    for place in np.flatnonzero(hit):
        n_after = new_rows[place] * groups.new.efficiency
        hit[place] = g_test(before[place], n_before[place], after[place], n_after) >= LIKELY_Z
    excess = (after - before) * new_rows
    rise = new_missing.sum() - overall * new_rows.sum()
    if not hit.any() or excess[hit].sum() < CONFINED_SHARE * rise:
        return None
    if new_rows[hit].sum() > 0.9 * new_rows.sum() or excess[~hit].sum() > excess[hit].sum() / 3:
        return None

    inside, outside = (_missing_within(pair, groups, chosen) for chosen in (hit, ~hit))
    n_inside = (
        old_rows[hit].sum() * groups.old.efficiency,
        new_rows[hit].sum() * groups.new.efficiency,
    )
    z = g_test(inside.share_before, n_inside[0], inside.share_after, n_inside[1])
    rises = [move.share_after - move.share_before for move in (inside, outside)]
    if rises[1] > rises[0] / 3 or (not sure and z < SURE_Z + 1):
        return None
    # A storm can cancel half of one day's flights; only a fault takes half of one airport's.
    singled_out = (
        not groups.by.calendar and inside.share_before <= 0.1 and inside.share_after >= 0.4
    )
    broken = z >= SURE_Z and (inside.share_after >= EMPTIED_SHARE or singled_out)
    confined = replace(
        entry,
        severity="alarm" if broken else entry.severity,
        variables=(*entry.variables, groups.by.name),
        where=groups.where(hit),
        inside=inside,
        outside=outside,
    )
    fit = inside.share_after * min(1, excess[hit].sum() / max(rise, 1)) - 0.002 * hit.sum()
    return float(fit), confined


def _missing_within(pair: ColumnPair, groups: BreakdownPair, chosen: np.ndarray) -> ShareChange:
    counts, shares = [], []
    for split, name in ((groups.old, pair.old.column.name), (groups.new, pair.name)):
        n_missing = float(split.missing(name)[chosen].sum())
        counts.append(float(round(n_missing * split.digest.total / split.counts.sum())))
        shares.append(n_missing / max(1.0, float(split.counts[chosen].sum())))
    return ShareChange(pair.name, counts[0], counts[1], shares[0], shares[1])


def _merge(entries: list[MissingValues]) -> list[MissingValues]:
    """One entry for the columns that went missing in the same rows, or in as many."""
    merged: list[MissingValues] = []
    for entry in sorted(entries, key=lambda entry: entry.severity):
        place = next((i for i, kept in enumerate(merged) if _together(kept, entry)), None)
        if place is None:
            merged.append(entry)
        else:
            kept = merged[place]
            variables = tuple(dict.fromkeys(kept.variables + entry.variables))
            merged[place] = replace(kept, variables=variables, moves=kept.moves + entry.moves)
    return merged


def _together(first: MissingValues, second: MissingValues) -> bool:
    one, other = (entry.inside or entry.moves[0] for entry in (first, second))
    rise = one.share_after - one.share_before
    apart = max(
        abs(one.share_after - other.share_after), abs(one.share_before - other.share_before)
    )
    return first.where == second.where and apart <= 0.2 * abs(rise)


def find_filled_missing(pair: ColumnPair, _: Context) -> Placeholder | None:
    """A value in the cells that used to be missing."""
    move = _largest_rise(pair)
    if move is None or pair.z(move.share_before, move.share_after) < LIKELY_Z:
        return None
    filler = move.share_before <= move.share_after / 3 or move.value == "0" or pair.discrete
    if not (filler and _fills_missing(pair, move)):
        return None
    # 0.1.0 took codes and words for missing that are now kept, so the source may be as it was.
    upgraded = pair.new.digest.lossless and not pair.old.digest.lossless
    kept_now = upgraded and move.value != "0" and _is_placeholder(move.value)
    severity: Severity = (
        "alarm" if move.share_after >= MIN_FILLED_SHARE and not kept_now else "note"
    )
    return Placeholder(severity, pair.names, move, was_missing=True)


def _is_placeholder(value: str) -> bool:
    return bool(PLACEHOLDER_NUMBER.fullmatch(value) or PLACEHOLDER_WORD.fullmatch(value))


def find_placeholder(pair: ColumnPair, _: Context) -> Placeholder | None:
    """A value that has pushed out the real values."""
    move = _largest_rise(pair)
    if move is None or pair.z(move.share_before, move.share_after) < SURE_Z:
        return None
    novel = move.share_before <= move.share_after / 10 and move.share_after >= MIN_POINT_MASS
    stuck = move.share_after >= STUCK_SHARE and move.share_before < 0.7 and not pair.calendar
    stuck &= pair.new.digest.total >= AS_MANY_ROWS * pair.old.digest.total
    if pair.discrete:
        constant = pair.new.column.n_distinct == 1 and move.share_before > 0 and pair.new.n > 50
        word = novel and move.share_after >= 0.1 and PLACEHOLDER_WORD.fullmatch(move.value)
        faulty = (stuck and constant) or bool(word)
    else:
        number = (
            novel and PLACEHOLDER_NUMBER.fullmatch(move.value) and _others_unchanged(pair, move)
        )
        faulty = pair.old.column.n_distinct >= MIN_VARIED and (stuck or bool(number))
    return Placeholder("alarm", pair.names, move, was_missing=False) if faulty else None


def _largest_rise(pair: ColumnPair) -> ShareChange | None:
    if pair.key or (pair.calendar and pair.new.column.storage != "date"):
        return None
    if pair.discrete:
        return max(pair.moves.values(), key=lambda move: move.share_after - move.share_before)
    if not pair.measured:
        return None
    old, new = pair.old.sketch, pair.new.sketch
    shares = dict(zip(old.values.tolist(), old.shares.tolist(), strict=True))
    before = np.array([shares.get(value, 0) for value in new.values.tolist()])
    place = int((new.shares - before).argmax())
    share_before, share_after = float(before[place]), float(new.shares[place])
    if share_after < 2.5 * float(np.median(new.shares)) and len(new.values) > MIN_VARIED:
        return None
    counts = (round(share_before * pair.old.n_present), round(share_after * pair.new.n_present))
    return ShareChange(f"{new.values[place] + 0:.12g}", *counts, share_before, share_after)


def _fills_missing(pair: ColumnPair, move: ShareChange) -> bool:
    """Whether the value gained just the rows that are no longer missing."""
    old, new = pair.old, pair.new
    closed = old.missing_share - new.missing_share
    n_old, n_new = old.digest.n_effective, new.digest.n_effective
    if new.missing_share > closed / 10 or g_test(closed, n_old, 0, n_new) < SURE_Z:
        return False
    gained = move.share_after * (1 - new.missing_share) - move.share_before * (1 - closed)
    return gained > 0 and (
        abs(gained - closed) <= closed / 4 or g_test(closed, n_old, gained, n_new) < 2
    )


def _others_unchanged(pair: ColumnPair, move: ShareChange) -> bool:
    """Whether the other values are as they were, unlike after a shift that made the point mass."""
    old, new = pair.old.sketch, pair.new.sketch
    others = new.values != float(move.value)
    return not others.any() or ks_distance(old, new.keep(others)) <= max(0.15, pair.ks_distance / 2)
