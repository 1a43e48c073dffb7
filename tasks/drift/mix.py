"""Mix shifts: a column moved only because groups of rows changed in share."""

import numpy as np

from tablesurvey.tasks.drift.categories import MAX_MOVES, notable_moves
from tablesurvey.tasks.drift.pairs import BreakdownPair, ColumnPair
from tablesurvey.tasks.drift.results import MixShift, ShareChange

# A shift is one of mix if no more than this part of it happened within the groups.
WITHIN_SHARE = 0.3
# Groups that both versions have must hold this much of the new rows to speak for them.
MIN_SHARED = 0.3


def find_mixes(moved: list[ColumnPair], groupings: list[BreakdownPair]) -> list[MixShift]:
    """The groupings whose changed shares account for shifts, each shift under its best one."""
    remixed = [g for g in groupings if g.by is None or (g.by in moved and not g.by.calendar)]
    found = []
    while moved and remixed:
        explained = [[p for p in moved if p is not g.by and explains(g, p)] for g in remixed]
        # A column is a plainer cause than clusters, which also explain that column's own shift.
        scores = [
            len(ps) + 1.5 * bool(ps and g.by) for g, ps in zip(remixed, explained, strict=True)
        ]
        best = int(np.argmax(scores))
        if not explained[best]:
            break
        groups = remixed.pop(best)
        names = tuple(pair.name for pair in explained[best])
        if groups.by is None:
            found.append(MixShift("note", names, None, (), names))
        else:
            by = groups.by.name
            found.append(MixShift("note", (by, *names), by, _group_moves(groups), names))
        moved = [pair for pair in moved if pair.name not in found[-1].variables]
        remixed = [g for g in remixed if g.by is None or g.by in moved]
    return found


def explains(groups: BreakdownPair, pair: ColumnPair) -> bool:
    """Whether the column moved overall, but hardly within the groups."""
    if not pair.discrete:
        return pair.measured and _only_mix(groups, pair, None, pair.old.sketch.deviation)
    # That a value came or went says more than the clusters that came or went with it.
    if groups.by is None and not all(m.n_before and m.n_after for m in notable_moves(pair)):
        return False
    kept = [m for m in pair.moves.values() if np.isfinite(sum(groups.means(pair, m.value))).any()]
    if not kept:
        return False
    share = (kept[0].share_before + kept[0].share_after) / 2
    return _only_mix(groups, pair, kept[0].value, (share * (1 - share)) ** 0.5)


def _only_mix(groups: BreakdownPair, pair: ColumnPair, value: str | None, deviation: float) -> bool:
    before, after = groups.means(pair, value)
    old_rows = (groups.old.counts - groups.old.missing(pair.old.column.name)) * np.isfinite(before)
    new_rows = (groups.new.counts - groups.new.missing(pair.name)) * np.isfinite(after)
    shared = (old_rows > 0) & (new_rows > 0)
    # The rest is other rows in each version: for clusters, those that fit none.
    shared[-1] = False
    if new_rows[shared].sum() < max(1, MIN_SHARED * new_rows.sum()):
        return False
    weights = new_rows[shared] / new_rows[shared].sum()
    with np.errstate(all="ignore"):
        overall = np.nan_to_num(after) @ new_rows / new_rows.sum()
        overall -= np.nan_to_num(before) @ old_rows / old_rows.sum()
        within = weights @ (after - before)[shared]
    error = deviation * np.sqrt(np.square(weights) @ np.square(groups.errors(pair)[shared]))
    allowed = min(abs(overall) / 2, max(WITHIN_SHARE * abs(overall), 2 * error))
    return bool(abs(overall) >= 0.05 * deviation and abs(within) <= allowed)


def _group_moves(groups: BreakdownPair) -> tuple[ShareChange, ...]:
    assert groups.by is not None
    if groups.by.discrete:
        return notable_moves(groups.by)
    before, after = (side.counts / side.counts.sum() for side in (groups.old, groups.new))
    totals = (groups.old.digest.total, groups.new.digest.total)
    moves = [
        ShareChange(value, round(old * totals[0]), round(new * totals[1]), old, new)
        for value, old, new in zip(
            groups.values, before[:-1].tolist(), after[:-1].tolist(), strict=True
        )
    ]
    return tuple(sorted(moves, key=lambda m: -abs(m.share_after - m.share_before))[:MAX_MOVES])
