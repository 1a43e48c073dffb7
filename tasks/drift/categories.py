"""Category columns: values that were recoded, and values that came, went or changed in share."""

import math

import numpy as np

from tablesurvey.tasks.drift.names import alike, differ_in_digits, normalise
from tablesurvey.tasks.drift.pairs import (
    LIKELY_Z,
    MIN_SHIFT,
    SURE_Z,
    BreakdownPair,
    ColumnPair,
    Context,
)
from tablesurvey.tasks.drift.results import CategoryShift, Recoded, ShareChange

# Values come and go among the rare ones. A recode must be common, unless its spelling betrays it.
MIN_SHARE, MIN_SHARE_IF_ALIKE = 0.02, 0.002
# The share that one value lost and the other gained may differ so much, as the world moves too.
MAX_RATIO = 1.35
# Values that lost and gained rows are compared each with each, so only the largest are.
MAX_CANDIDATES = 60
# If more values than this were all replaced and none stands out, they name other things.
MAX_ANONYMOUS = 12
# Spelling aside, a recode is believed only if other values gained and lost at most this in all.
MAX_SWING = 0.2
# A value that comes or goes is worth a note if it is this common, or among so few that each counts.
MIN_NOVEL_SHARE, FEW_LEVELS = 0.005, 20
MAX_MOVES = 12


def has_moved(pair: ColumnPair) -> bool:
    """Whether a column of any kind changed by more than chance, and enough to matter."""
    if pair.discrete:
        return bool(notable_moves(pair))
    return pair.ordered and pair.shifted


def notable_moves(pair: ColumnPair) -> tuple[ShareChange, ...]:
    """The values that came or went and, if shares moved by enough in all, those that moved."""
    sure = {m: z for m in pair.moves.values() if (z := pair.z(m.share_before, m.share_after)) >= 2}
    moved = sum(m.share_after - m.share_before for m in sure if m.share_after > m.share_before)
    lost = sum(m.share_before - m.share_after for m in sure if m.share_after < m.share_before)
    shifted = max(moved, lost) >= MIN_SHIFT and max(sure.values()) >= SURE_Z
    few = len(pair.moves) <= FEW_LEVELS

    def came_or_went(move: ShareChange) -> bool:
        low, high = sorted((move.share_before, move.share_after))
        if few:
            return low == 0 and sure[move] >= (LIKELY_Z + SURE_Z) / 2
        return low == 0 and sure[move] >= SURE_Z and high >= MIN_NOVEL_SHARE

    notable = [m for m in sure if (shifted and sure[m] >= LIKELY_Z) or came_or_went(m)]
    return tuple(notable[:MAX_MOVES])


def find_category_shifts(moved: list[ColumnPair]) -> list[CategoryShift]:
    return [CategoryShift("note", (p.name,), notable_moves(p)) for p in moved if p.discrete]


def find_recoding(pair: ColumnPair, context: Context) -> Recoded | None:
    """Pairs of values of which one took the other's rows."""
    if not pair.discrete or pair.old.column.storage == "boolean":
        return None
    found = _respelled(pair)
    if not pair.calendar and not pair.key and pair.old.column.n_distinct > 1:
        used = {move.value for moves in found for move in moves}
        found += _replaced(pair, [m for m in pair.moves.values() if m.value not in used], context)
    return Recoded("alarm", pair.names, tuple(found)) if found else None


def _change(move: ShareChange) -> float:
    return abs(move.share_after - move.share_before)


def _is_new(pair: ColumnPair, move: ShareChange) -> bool:
    return (
        move.share_before <= max(move.share_after / 20, pair.old.unlisted_share) < move.share_after
    )


def _is_gone(pair: ColumnPair, move: ShareChange) -> bool:
    return (
        move.share_after <= max(move.share_before / 20, pair.new.unlisted_share) < move.share_before
    )


def _respelled(pair: ColumnPair) -> list[tuple[ShareChange, ShareChange]]:
    """New values that are old ones but for case, spacing or accents, in all rows or in some."""
    spellings: dict[str, ShareChange] = {}
    for value in pair.old.shares:
        spellings.setdefault(normalise(value), pair.moves[value])
    found = [
        (spellings[normalise(move.value)], move)
        for move in pair.moves.values()
        if _is_new(pair, move) and normalise(move.value) in spellings
    ]
    found = [(lost, gained) for lost, gained in found if lost is not gained]
    gained_before = sum(gained.share_before for _, gained in found)
    gained_after = sum(gained.share_after for _, gained in found)
    replaced = all(_is_gone(pair, lost) for lost, _ in found)
    # A dirty column has stray spellings in every version, each a new one.
    stray = sum(s for v, s in pair.old.shares.items() if spellings[normalise(v)].value != v)
    z = pair.z(min(gained_before + stray * (not replaced), gained_after), gained_after)
    return found if z >= (2 if replaced else SURE_Z) and gained_after >= MIN_SHARE_IF_ALIKE else []


def _replaced(
    pair: ColumnPair, moves: list[ShareChange], context: Context
) -> list[tuple[ShareChange, ShareChange]]:
    """Pairs whose shares moved by as much in opposite directions, the most convincing first."""
    sure = [m for m in moves if pair.z(m.share_before, m.share_after) >= 2]
    losers = [m for m in sure if m.share_after < m.share_before][:MAX_CANDIDATES]
    gainers = [m for m in sure if m.share_after > m.share_before][:MAX_CANDIDATES]
    gone = [move.share_before for move in losers if _is_gone(pair, move)]
    anonymous = len(gone) > MAX_ANONYMOUS and max(gone) < 4 * float(np.median(gone))
    quiet = sum(pair.z(m.share_before, m.share_after) >= SURE_Z for m in moves) <= 2
    groups = next((groups for groups in context.groupings if groups.by is pair), None)
    profiles = _profiles(groups, context.pairs) if groups and gainers and losers else {}
    fresh = [move for move in gainers if _is_new(pair, move)]
    candidates = []
    for lost in losers:
        for gained in gainers if _is_gone(pair, lost) else fresh:
            miss = _mismatch(pair, lost, gained)
            spelled = miss is not None and alike(lost.value, gained.value)
            if miss is None or not _plausible(pair, lost, gained, spelled, anonymous, quiet):
                continue
            unlike = _dissimilarity(profiles, lost.value, gained.value)
            if unlike < 1 or not _is_new(pair, gained):
                candidates.append((not spelled, miss + 10 * unlike, lost, gained))
    found, used = [], set()
    for *_, lost, gained in sorted(candidates, key=lambda candidate: candidate[:2]):
        if lost.value not in used and gained.value not in used:
            used |= {lost.value, gained.value}
            found.append((lost, gained))
    return _standing_out(pair, found, moves)


def _standing_out(
    pair: ColumnPair, found: list[tuple[ShareChange, ShareChange]], moves: list[ShareChange]
) -> list[tuple[ShareChange, ShareChange]]:
    """Where values come and go or shares swing anyway, some pair up by chance: drop those."""
    paired = {move for both in found for move in both}
    rest = [move for move in moves if move not in paired]
    churn = max((_change(m) for m in rest if _is_new(pair, m) or _is_gone(pair, m)), default=0)
    swing = sum(_change(m) for m in rest if pair.z(m.share_before, m.share_after) >= LIKELY_Z)
    kept = [
        (lost, gained)
        for lost, gained in found
        if _change(lost) >= 2 * churn and (swing <= MAX_SWING or alike(lost.value, gained.value))
    ]
    return found if len(kept) == len(found) else _standing_out(pair, kept, moves)


def _mismatch(pair: ColumnPair, lost: ShareChange, gained: ShareChange) -> float | None:
    """How far the loss is from the gain, or None if too far for them to be the same rows."""
    ratio = abs(math.log(_change(lost) / _change(gained)))
    z = pair.z(lost.share_before + gained.share_before, lost.share_after + gained.share_after)
    return min(z, 10 * ratio) if ratio <= math.log(MAX_RATIO) or z < LIKELY_Z else None


def _plausible(
    pair: ColumnPair,
    lost: ShareChange,
    gained: ShareChange,
    spelled: bool,
    anonymous: bool,
    quiet: bool,
) -> bool:
    gone, new = _is_gone(pair, lost), _is_new(pair, gained)
    z_lost, z_gained = (pair.z(m.share_before, m.share_after) for m in (lost, gained))
    if spelled:
        sure = (
            math.hypot(z_lost, z_gained) >= SURE_Z
            if gone and new
            else min(z_lost, z_gained) >= SURE_Z
        )
        return sure and _change(gained) >= MIN_SHARE_IF_ALIKE
    numbered = differ_in_digits(lost.value, gained.value) and not lost.value.isdigit()
    if anonymous or numbered or not gone or lost.share_before < MIN_SHARE:
        return False
    if new:
        few = pair.old.column.n_distinct <= MAX_ANONYMOUS
        return min(z_lost, z_gained) >= (LIKELY_Z if few else SURE_Z + 1)
    # Had the rows simply gone, every other value would have gained alike.
    others = 1 - lost.share_before - gained.share_before
    alone = gained.share_before / max(1 - lost.share_before, 1e-9)
    return quiet and others > 0.1 and min(z_lost, pair.z(alone, gained.share_after)) >= SURE_Z


def _profiles(groups: BreakdownPair, others: list[ColumnPair]) -> dict[str, np.ndarray]:
    """For each value, [old, new, squared error of each][number column], in standard deviations."""
    numbers = [pair for pair in others if pair.measured and not pair.shifted]
    numbers = [pair for pair in numbers if pair.old.sketch.deviation]
    if not numbers:
        return {}
    means = np.array([groups.means(pair) for pair in numbers])
    means /= np.array([pair.old.sketch.deviation for pair in numbers])[:, None, None]
    errors = [
        1 / np.maximum(side.counts * side.efficiency, 1e-9) for side in (groups.old, groups.new)
    ]
    return {
        value: np.array([*means[:, :, i].T, *(np.full(len(numbers), e[i]) for e in errors)])
        for i, value in enumerate(groups.values)
    }


def _dissimilarity(profiles: dict[str, np.ndarray], lost: str, gained: str) -> float:
    """How the rows of two values differ in other columns. From 1 on, they are other things."""
    if lost not in profiles or gained not in profiles:
        return 0.0
    before, after = profiles[lost], profiles[gained]
    distances = np.abs(after[1] - before[0]) / (0.3 + LIKELY_Z * np.sqrt(before[2] + after[3]))
    known = distances[np.isfinite(distances)]
    return float(np.quantile(known, 0.75)) if len(known) else 0.0
