"""Changes in distribution that no fault explains, and those that are only a change of mix."""

import numpy as np

from tablesurvey.tasks.drift.entries import Change
from tablesurvey.tasks.drift.evidence import LIKELY, SURE
from tablesurvey.tasks.drift.groups import BreakdownPair
from tablesurvey.tasks.drift.pairs import MIN_SHIFT, Pair
from tablesurvey.tasks.drift.results import Mix, Move, Shares, Shift, TimeMoved
from tablesurvey.tasks.drift.units import fitted_factor

# A value that comes or goes is worth a note if it is this common, or among so few that each counts.
MIN_NOVEL_SHARE, FEW_LEVELS = 0.005, 20
MAX_MOVES = 12
# A shift is one of mix if no more than this part of it happened within the groups.
WITHIN_SHARE = 0.3
# Groups that both versions have must hold this much of the new rows to speak for them.
MIN_SHARED = 0.3


def has_moved(pair: Pair) -> bool:
    if pair.discrete:
        return bool(notable_moves(pair))
    return pair.ordered and pair.shifted


def notable_moves(pair: Pair) -> tuple[Move, ...]:
    """The values that came or went and, if shares moved by enough in all, those that moved."""
    sure = {m: z for m in pair.moves.values() if (z := pair.z(m.share_before, m.share_after)) >= 2}
    moved = sum(m.share_after - m.share_before for m in sure if m.share_after > m.share_before)
    lost = sum(m.share_before - m.share_after for m in sure if m.share_after < m.share_before)
    shifted = max(moved, lost) >= MIN_SHIFT and max(sure.values()) >= SURE
    few = len(pair.moves) <= FEW_LEVELS

    def came_or_went(move: Move) -> bool:
        low, high = sorted((move.share_before, move.share_after))
        if few:
            return low == 0 and sure[move] >= (LIKELY + SURE) / 2
        return low == 0 and sure[move] >= SURE and high >= MIN_NOVEL_SHARE

    notable = [m for m in sure if (shifted and sure[m] >= LIKELY) or came_or_went(m)]
    return tuple(notable[:MAX_MOVES])


def find_time_moved(pairs: list[Pair]) -> list[TimeMoved]:
    moved = [pair for pair in pairs if pair.calendar and has_moved(pair)]
    drifts = sorted((p.drift for p in moved if p.ordered), key=lambda d: d.storage != "date")
    return [TimeMoved("note", tuple(pair.name for pair in moved), tuple(drifts))] if moved else []


def find_mixes(moved: list[Pair], groupings: list[BreakdownPair]) -> list[Mix]:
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
            found.append(Mix("note", names, None, (), names))
        else:
            by = groups.by.name
            found.append(Mix("note", (by, *names), by, _group_moves(groups), names))
        moved = [pair for pair in moved if pair.name not in found[-1].variables]
        remixed = [g for g in remixed if g.by is None or g.by in moved]
    return found


def explains(groups: BreakdownPair, pair: Pair) -> bool:
    """Whether the column moved overall, but hardly within the groups."""
    if not pair.discrete:
        return pair.measured and _only_mix(groups, pair, None, pair.old.points.deviation)
    # That a value came or went says more than the clusters that came or went with it.
    if groups.by is None and not all(m.n_before and m.n_after for m in notable_moves(pair)):
        return False
    kept = [m for m in pair.moves.values() if np.isfinite(sum(groups.means(pair, m.value))).any()]
    if not kept:
        return False
    share = (kept[0].share_before + kept[0].share_after) / 2
    return _only_mix(groups, pair, kept[0].value, (share * (1 - share)) ** 0.5)


def _only_mix(groups: BreakdownPair, pair: Pair, value: str | None, deviation: float) -> bool:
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


def _group_moves(groups: BreakdownPair) -> tuple[Move, ...]:
    assert groups.by is not None
    if groups.by.discrete:
        return notable_moves(groups.by)
    before, after = (side.counts / side.counts.sum() for side in (groups.old, groups.new))
    totals = (groups.old.digest.total, groups.new.digest.total)
    moves = [
        Move(value, round(old * totals[0]), round(new * totals[1]), old, new)
        for value, old, new in zip(groups.values, before.tolist(), after.tolist(), strict=False)
    ]
    return tuple(sorted(moves, key=lambda m: -abs(m.share_after - m.share_before))[:MAX_MOVES])


def describe_shifts(moved: list[Pair], related: tuple[tuple[str, ...], ...]) -> list[Change]:
    """An entry for each category column, and one for each group of related ordered columns."""
    families = {name: group for group in related for name in group}
    together: dict[tuple[str, ...], list[Pair]] = {}
    for pair in sorted((p for p in moved if not p.discrete), key=lambda pair: -pair.gap):
        together.setdefault(families.get(pair.name, (pair.name,)), []).append(pair)
    shifts = [
        Shift(
            "note",
            tuple(pair.name for pair in pairs),
            tuple(pair.drift for pair in pairs),
            pairs[0].gap,
            fitted_factor(pairs[0].old.points, pairs[0].new.points) if pairs[0].measured else None,
        )
        for pairs in together.values()
    ]
    return [*shifts, *(Shares("note", (p.name,), notable_moves(p)) for p in moved if p.discrete)]
