"""Columns that are missing more often or less, and the rows to which that is confined."""

import re
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drift.evidence import LIKELY, SURE
from tablesurvey.tasks.drift.groups import BreakdownPair
from tablesurvey.tasks.drift.pairs import Pair, Side
from tablesurvey.tasks.drift.results import Gaps, Move
from tablesurvey.tasks.stats.significance import cohens_h, g_test

GAP_WORD = re.compile(r"(?i)n/?a|none|999+")
MIN_EFFECT = 0.15
# A rise of ten points is an alarm, or more where many were missing already. So is one of two
# points in a column that had next to no gaps.
ALARM_RISE, ALARM_RISE_FROM_NONE, NONE_SHARE = 0.1, 0.02, 0.001
# A group is hit if a quarter more of its rows lack the column, and emptied if nearly all do.
GROUP_RISE, EMPTIED_SHARE = 0.25, 0.9
# The groups that are hit must hold this much of the whole rise.
CONFINED_SHARE = 0.75


def reads_gaps_otherwise(pair: Pair) -> bool:
    """Whether a word such as NA is a value in one version and a gap in the other, and no more.

    The reader decides that from each file, so it can differ between two alike.
    """
    sides = (pair.old, pair.new)
    words = [_gap_word_share(side) for side in sides]
    old, new = (share + side.missing_share for share, side in zip(words, sides, strict=True))
    z = g_test(min(old, 1), pair.old.digest.n_effective, min(new, 1), pair.new.digest.n_effective)
    traded = (words[1] - words[0]) * (pair.new.missing_share - pair.old.missing_share) < 0
    return traded and bool(words[0]) != bool(words[1]) and z < SURE


def _gap_word_share(side: Side) -> float:
    """The share of all rows that hold a word or number which may or may not mean missing."""
    shares = side.shares
    if side.whole:
        points = zip(side.points.values[-1:], side.points.shares[-1:], strict=True)
        shares = {f"{value:.0f}": float(share) for value, share in points}
    found = sum(share for value, share in shares.items() if GAP_WORD.fullmatch(value))
    return found * (1 - side.missing_share)


def find_gaps(pair: Pair, groupings: list[BreakdownPair]) -> Gaps | None:
    move = pair.missing
    rise = move.share_after - move.share_before
    n_old, n_new = pair.old.digest.n_effective, pair.new.digest.n_effective
    z = g_test(move.share_before, n_old, move.share_after, n_new)
    from_none = move.share_before <= NONE_SHARE and rise >= ALARM_RISE_FROM_NONE
    steep = rise >= max(ALARM_RISE, min(move.share_before, 1 - move.share_before) / 2)
    broken = z >= SURE and (steep or from_none)
    entry = Gaps("alarm" if broken else "note", pair.names, (move,))
    if rise > 0 and z >= 2:
        found = [hit for groups in groupings if (hit := _confine(entry, pair, groups, z >= SURE))]
        if found:
            return max(found, key=lambda hit: hit[0])[1]
    notable = z >= SURE and cohens_h(move.share_before, move.share_after) >= MIN_EFFECT
    return entry if broken or notable else None


def _confine(
    entry: Gaps, pair: Pair, groups: BreakdownPair, sure: bool
) -> tuple[float, Gaps] | None:
    """The entry with the groups in which the gaps rose, and how well those mark the gaps."""
    if groups.by is None or groups.by is pair:
        return None
    old_rows, new_rows = groups.old.counts, groups.new.counts
    old_gaps, new_gaps = groups.old.missing(pair.old.column.name), groups.new.missing(pair.name)
    overall = old_gaps.sum() / old_rows.sum()
    # A group that is new, or was as complete as the rest, is held against all the old rows.
    before = np.where(old_rows > 0, old_gaps / np.maximum(old_rows, 1), overall)
    after = new_gaps / np.maximum(new_rows, 1)
    n_before = np.where(before <= overall, np.maximum(old_rows, 20), old_rows) * groups.old.worth
    hit = after - before >= GROUP_RISE
    hit[-1] = False
    for place in np.flatnonzero(hit):
        n_after = new_rows[place] * groups.new.worth
        hit[place] = g_test(before[place], n_before[place], after[place], n_after) >= LIKELY
    excess = (after - before) * new_rows
    rise = new_gaps.sum() - overall * new_rows.sum()
    if not hit.any() or excess[hit].sum() < CONFINED_SHARE * rise:
        return None
    if new_rows[hit].sum() > 0.9 * new_rows.sum() or excess[~hit].sum() > excess[hit].sum() / 3:
        return None

    inside, outside = (_gaps_within(pair, groups, chosen) for chosen in (hit, ~hit))
    n_inside = (old_rows[hit].sum() * groups.old.worth, new_rows[hit].sum() * groups.new.worth)
    z = g_test(inside.share_before, n_inside[0], inside.share_after, n_inside[1])
    rises = [move.share_after - move.share_before for move in (inside, outside)]
    if rises[1] > rises[0] / 3 or (not sure and z < SURE + 1):
        return None
    # A storm can cancel half of one day's flights; only a fault takes half of one airport's.
    singled_out = (
        not groups.by.calendar and inside.share_before <= 0.1 and inside.share_after >= 0.4
    )
    broken = z >= SURE and (inside.share_after >= EMPTIED_SHARE or singled_out)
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


def _gaps_within(pair: Pair, groups: BreakdownPair, chosen: np.ndarray) -> Move:
    counts, shares = [], []
    for split, name in ((groups.old, pair.old.column.name), (groups.new, pair.name)):
        n_gaps = float(split.missing(name)[chosen].sum())
        counts.append(float(round(n_gaps * split.digest.total / split.counts.sum())))
        shares.append(n_gaps / max(1.0, float(split.counts[chosen].sum())))
    return Move(pair.name, counts[0], counts[1], shares[0], shares[1])


def merge_gaps(entries: list[Gaps]) -> list[Gaps]:
    """One entry for the columns that went missing in the same rows, or in as many."""
    merged: list[Gaps] = []
    for entry in sorted(entries, key=lambda entry: entry.severity):
        place = next((i for i, kept in enumerate(merged) if _together(kept, entry)), None)
        if place is None:
            merged.append(entry)
        else:
            kept = merged[place]
            variables = tuple(dict.fromkeys(kept.variables + entry.variables))
            merged[place] = replace(kept, variables=variables, moves=kept.moves + entry.moves)
    return merged


def _together(first: Gaps, second: Gaps) -> bool:
    one, other = (entry.inside or entry.moves[0] for entry in (first, second))
    rise = one.share_after - one.share_before
    apart = max(
        abs(one.share_after - other.share_after), abs(one.share_before - other.share_before)
    )
    return first.where == second.where and apart <= 0.2 * abs(rise)
