"""How the world moved: time, the mix of rows, and the columns that neither explains."""

import numpy as np

from tablesurvey.tasks.drift.changes import Change
from tablesurvey.tasks.drift.pairs import LARGE, MIN_VARIED, SLIGHT, BreakdownPair, ColumnPair
from tablesurvey.tasks.drift.results import CategoryShift, MixShift, ShareChange, Shift, TimeMoved


def find_shifts(
    sound: list[ColumnPair], groupings: list[BreakdownPair], related: tuple[tuple[str, ...], ...]
) -> list[Change]:
    """The notes on the columns that have no fault."""
    moved = [pair for pair in sound if not pair.key and pair.moved]
    dates = [pair for pair in moved if pair.calendar]
    moved = sorted((pair for pair in moved if not pair.calendar), key=lambda pair: -pair.size)
    found: list[Change] = [*_find_mixes(moved, groupings)]
    moved = [pair for pair in moved if all(pair.name not in mix.variables for mix in found)]

    families = {name: group for group in related for name in group}
    together: dict[object, list[ColumnPair]] = {}
    for pair in moved:
        if pair.discrete:
            moves = pair.notable_moves[:MIN_VARIED]
            found.append(CategoryShift("note", (pair.name,), moves, size=pair.size))
        else:
            # An amount has a total to tell, so it is no other column's footnote.
            family = pair.name if pair.like_for_like else families.get(pair.name, pair.name)
            rose = pair.new.sketch.mean > pair.old.sketch.mean
            together.setdefault((family, rose), []).append(pair)
    for pairs in together.values():
        names, drifts = tuple(p.name for p in pairs), tuple(p.drift for p in pairs)
        found.append(Shift("note", names, drifts, size=pairs[0].size))
    if dates:
        moments = sorted((p.drift for p in dates if p.ordered), key=lambda d: d.storage != "date")
        found.append(TimeMoved("note", tuple(pair.name for pair in dates), tuple(moments)))
    return found


def _find_mixes(moved: list[ColumnPair], groupings: list[BreakdownPair]) -> list[MixShift]:
    """The groupings whose changed shares account for shifts, each shift under its best one."""
    remixed = [groups for groups in groupings if groups.by is None or groups.by in moved]
    found = []
    while moved and remixed:
        explained = [[p for p in moved if p is not g.by and _explains(g, p)] for g in remixed]
        # A column is a plainer cause than clusters, which also explain that column's own shift.
        scores = [
            (len(pairs) + bool(pairs and groups.by), groups.by is not None)
            for groups, pairs in zip(remixed, explained, strict=True)
        ]
        best = scores.index(max(scores))
        if not (pairs := explained[best]):
            break
        groups, names = remixed.pop(best), tuple(pair.name for pair in pairs)
        if groups.by is None:
            found.append(MixShift("note", names, None, (), names, size=pairs[0].size))
        else:
            by, size = groups.by.name, max(groups.by.size, pairs[0].size)
            found.append(MixShift("note", (by, *names), by, _moves(groups), names, size=size))
        moved = [pair for pair in moved if pair.name not in found[-1].variables]
        remixed = [groups for groups in remixed if groups.by is None or groups.by in moved]
    return found


def _explains(groups: BreakdownPair, pair: ColumnPair) -> bool:
    """Whether the column moved overall, but hardly within the groups."""
    if not pair.discrete:
        return pair.measured and _only_mix(groups, pair, None, pair.old.sketch.deviation)
    # That a value came or went says more than the clusters that came or went with it.
    if groups.by is None and not all(m.n_before and m.n_after for m in pair.notable_moves):
        return False
    kept = [m for m in pair.notable_moves if np.isfinite(sum(groups.means(pair, m.value))).any()]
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
    if new_rows[shared].sum() < max(1, LARGE * new_rows.sum()):
        return False
    weights = new_rows[shared] / new_rows[shared].sum()
    with np.errstate(all="ignore"):
        overall = np.nan_to_num(after) @ new_rows / new_rows.sum()
        overall -= np.nan_to_num(before) @ old_rows / old_rows.sum()
        within = weights @ (after - before)[shared]
    return bool(abs(overall) >= 2 * SLIGHT * deviation and abs(within) <= LARGE * abs(overall))


def _moves(groups: BreakdownPair) -> tuple[ShareChange, ...]:
    assert groups.by is not None
    if groups.by.discrete:
        return groups.by.notable_moves[:MIN_VARIED]
    before, after = (side.counts[:-1] / side.counts.sum() for side in (groups.old, groups.new))
    totals = (groups.old.digest.total, groups.new.digest.total)
    moves = [
        ShareChange(value, round(old * totals[0]), round(new * totals[1]), old, new)
        for value, old, new in zip(groups.values, before.tolist(), after.tolist(), strict=True)
        if abs(new - old) >= SLIGHT
    ]
    return tuple(sorted(moves, key=lambda m: -abs(m.share_after - m.share_before))[:MIN_VARIED])
