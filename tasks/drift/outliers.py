"""Faults in some of a column's values: a placeholder, another unit, or values out of all range."""

import re
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drift.conversions import KNOWN, Conversion
from tablesurvey.tasks.drift.entries import Severity
from tablesurvey.tasks.drift.evidence import LIKELY, SURE
from tablesurvey.tasks.drift.groups import BreakdownPair
from tablesurvey.tasks.drift.pairs import Pair
from tablesurvey.tasks.drift.points import Points, gap
from tablesurvey.tasks.drift.results import Move, OutOfRange, Placeholder, UnitChange, Where
from tablesurvey.tasks.drift.units import best_conversion
from tablesurvey.tasks.stats.significance import g_test, standard_error

# Less than this cannot be told from one of the slices in which a distribution is kept.
MIN_HEAP_SHARE = 0.025
MIN_FILLED_SHARE = 0.01
MIN_VARIED = 10  # distinct values, below which a heap on one of them is ordinary
STUCK_SHARE = 0.95
STAND_IN = re.compile(r"0|-1|-?99+(\.9+)?")
STAND_IN_WORD = re.compile(r"(?i)\W*(unknown|unk|missing|none|null|nan|n/?a|not \w+|-1|0)?\W*")
# So many times the old range beyond it, values are not of the old kind at all.
WILD_RANGES = 10
SECONDS_A_DECADE = 315_576_000
MIN_GROUP_ROWS = 20
MIN_PART_GAP = 0.01


def find_placeholder(pair: Pair, as_many_rows: bool) -> Placeholder | None:
    """A value that fills what were gaps, or that has pushed out the real values."""
    if pair.key or (pair.calendar and pair.new.column.storage != "date"):
        return None
    move = _largest_rise(pair)
    if move is None or pair.z(move.share_before, move.share_after) < LIKELY:
        return None
    sure = pair.z(move.share_before, move.share_after) >= SURE
    novel = move.share_before <= move.share_after / 10 and move.share_after >= MIN_HEAP_SHARE
    stuck = move.share_after >= STUCK_SHARE and not pair.calendar
    filler = move.share_before <= move.share_after / 3 or move.value == "0" or pair.discrete
    if filler and _fills_gaps(pair, move):
        severity: Severity = "alarm" if move.share_after >= MIN_FILLED_SHARE else "note"
        return Placeholder(severity, pair.names, move, was_missing=True)
    if pair.discrete:
        # With fewer rows than before, a lone value is more likely an extract than a fault.
        taken_over = stuck and as_many_rows and 0 < move.share_before < 0.7 and pair.new.n > 50
        faulty = (taken_over and pair.new.column.n_distinct == 1) or (
            novel and move.share_after >= 0.1 and bool(STAND_IN_WORD.fullmatch(move.value))
        )
    else:
        varied = pair.old.column.n_distinct >= MIN_VARIED
        stands_in = novel and bool(STAND_IN.fullmatch(move.value)) and _apart(pair, move)
        faulty = varied and (stands_in or (stuck and move.share_before < 0.7 and as_many_rows))
    return Placeholder("alarm", pair.names, move, False) if faulty and sure else None


def _largest_rise(pair: Pair) -> Move | None:
    if pair.discrete:
        return max(pair.moves.values(), key=lambda move: move.share_after - move.share_before)
    if not pair.measured:
        return None
    old, new = pair.old.points, pair.new.points
    shares = dict(zip(old.values.tolist(), old.shares.tolist(), strict=True))
    before = np.array([shares.get(value, 0) for value in new.values.tolist()])
    place = int((new.shares - before).argmax())
    share_before, share_after = float(before[place]), float(new.shares[place])
    if share_after < 2.5 * float(np.median(new.shares)) and len(new.values) > MIN_VARIED:
        return None
    counts = (round(share_before * pair.old.n_present), round(share_after * pair.new.n_present))
    return Move(f"{new.values[place] + 0:.12g}", *counts, share_before, share_after)


def _fills_gaps(pair: Pair, move: Move) -> bool:
    """Whether the value gained just the rows that are no longer missing."""
    old, new = pair.old, pair.new
    closed = old.missing_share - new.missing_share
    n_old, n_new = old.digest.n_effective, new.digest.n_effective
    if new.missing_share > closed / 10 or g_test(closed, n_old, 0, n_new) < SURE:
        return False
    gained = move.share_after * (1 - new.missing_share) - move.share_before * (1 - closed)
    return gained > 0 and (
        abs(gained - closed) <= closed / 4 or g_test(closed, n_old, gained, n_new) < 2
    )


def _apart(pair: Pair, move: Move) -> bool:
    """Whether the other values are as they were, which they are not if a shift made the heap."""
    old, new = pair.old.points, pair.new.points
    others = new.values != float(move.value)
    return not others.any() or gap(old, new.keep(others)) <= max(0.15, pair.gap / 2)


def find_partial_unit(pair: Pair, groupings: list[BreakdownPair]) -> UnitChange | None:
    """A conversion in the rows of one group, or in those whose values lie apart from the old."""
    if not pair.measured or pair.old.column.n_distinct < MIN_VARIED or pair.gap < MIN_PART_GAP:
        return None
    apart = _converted_apart(pair)
    among = [apart[0]] if apart else _conceivable(pair)
    # With nothing apart, a converted group large enough to judge shifts the column for sure.
    searched = groupings if apart or pair.gap >= standard_error(pair.old.n, pair.new.n) else []
    found = [hit for groups in searched if (hit := _converted_group(pair, groups, among))]
    where: Where | None = None
    if found:
        _, conversion, where = min(found, key=lambda hit: hit[0])
        share = sum(where.counts) / pair.new.digest.total
    elif apart:
        conversion, share = apart
    else:
        return None
    return UnitChange(
        "alarm",
        (*pair.names, where.name) if where else pair.names,
        conversion.factor,
        conversion.offset,
        conversion.units,
        exact=True,
        drifts=(pair.drift,),
        share=share,
        where=where,
    )


def _conceivable(pair: Pair) -> list[Conversion]:
    """The conversions that one group's mean can prove. Any mean meets some mild one by chance."""
    old, new = pair.old.points, pair.new.points
    common = [conversion for conversion in KNOWN if not conversion.rare]
    if new.shares[new.decimals > old.decimals.max()].sum() >= MIN_HEAP_SHARE:
        return common
    return [c for c in common if c.stark and not c.offset and old.values[0] >= 0]


def _converted_apart(pair: Pair) -> tuple[Conversion, float] | None:
    old, new = pair.old.points, pair.new.points
    low, high = old.values[0], old.values[-1]
    floor = max(low - old.range / 4, low / 2) if low > 0 else low - old.range / 4
    for far in (new.values > high + old.range / 4, new.values < floor):
        if far.sum() < 3 or far.all():
            continue
        part = new.keep(far)
        # A slice is a median of rows, but a few slices cannot show a shape.
        part = replace(part, n=min(part.n, 8 * len(part.values)))
        conversion = best_conversion(old, part, [c for c in KNOWN if c.stark and not c.rare])
        if conversion and _same_shape(old, part.undo(conversion.factor, conversion.offset)):
            return conversion, float(new.shares[far].sum())
    return None


def _same_shape(old: Points, undone: Points) -> bool:
    """A new group of rows can lie where converted ones would, but is seldom as wide as well."""
    return gap(old, undone) <= 0.35 and 0.6 < undone.width / old.width < 1.6


def _converted_group(
    pair: Pair, groups: BreakdownPair, among: list[Conversion]
) -> tuple[float, Conversion, Where] | None:
    """The one group whose mean was converted while the others' stayed, and how badly it fits."""
    if groups.by is None or groups.by is pair or not among:
        return None
    before, after = groups.means(pair)
    errors = groups.errors(pair) * pair.old.points.deviation
    judged = np.isfinite(before + after) & (groups.errors(pair) <= (2 / MIN_GROUP_ROWS) ** 0.5)
    judged[-1] = False
    with np.errstate(all="ignore"):
        moved = judged & (np.abs(after - before) > SURE * errors + 0.1 * np.abs(before))
        if moved.sum() != 1 or judged.sum() < 2:
            return None
        place = int(moved.argmax())
        old, new, error = before[place], after[place], errors[place]
        misses = [abs((new - c.offset) / c.factor - old) for c in among]
    miss, conversion = min(zip(misses, among, strict=True), key=lambda found: found[0])
    # One group's mean alone is thin evidence, so a mild factor must be met closely.
    allowed = LIKELY * error + 0.15 * abs(old) if conversion.stark else 0.025 * abs(old)
    if miss > min(allowed, abs(new - old) / 2) or abs(old) < 2 * SURE * error:
        return None
    return float(miss / abs(old)), conversion, groups.where(moved)


def find_out_of_range(pair: Pair) -> OutOfRange | None:
    """Values far beyond any old one. Dates may move on, but not decades back."""
    if not pair.ordered or pair.key or pair.old.column.n_distinct < MIN_VARIED:
        return None
    old, new = pair.old.points, pair.new.points
    reach = WILD_RANGES * old.range
    if pair.new.column.storage == "date":
        back = max(old.range, 2 * SECONDS_A_DECADE)
        far = (new.values < old.values[0] - back) | (new.values > old.values[-1] + reach + 5 * back)
    elif pair.measured:
        far = (new.values < old.values[0] - reach) | (new.values > old.values[-1] + reach)
        # A number that rises steadily, like a total or a clock, may be far ahead but not behind.
        if far.all() and 0 < old.values[-1] < new.values[0] < 1.5 * old.values[-1]:
            return None
        if old.values[0] > 0:
            far |= new.values < -old.median
    else:
        return None
    share = round(float(new.shares[far].sum()), 9)
    if g_test(old.resolution / 10, old.n, share, new.n) < SURE or not share:
        return None
    n_rows = round(share * pair.new.n_present)
    return OutOfRange("alarm", pair.names, pair.drift, n_rows, share, new.keep(far).median)
