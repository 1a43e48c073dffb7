"""Number columns: shifts, values out of range, and signs that the world changed instead."""

from collections.abc import Collection

import numpy as np

from tablesurvey.tasks.drift.conversions import fitted_factor
from tablesurvey.tasks.drift.pairs import (
    CHANCE_KS,
    MIN_SHIFT,
    MIN_VARIED,
    SURE_Z,
    ColumnPair,
    Context,
)
from tablesurvey.tasks.drift.results import OutOfRange, Shift, UnitChange
from tablesurvey.tasks.stats.significance import g_test, standard_error

# Values are out of range if they lie this many old ranges beyond the old ones.
FAR_RANGES = 10
MANY_MOVED_SHARE = 0.25
# No real quantity changes so many times over between two versions.
IMPLAUSIBLE_FACTOR = 30


def find_far_numbers(pair: ColumnPair, context: Context) -> OutOfRange | None:
    if not pair.measured:
        return None
    old, new = pair.old.sketch, pair.new.sketch
    reach = FAR_RANGES * old.range
    far = (new.values < old.values[0] - reach) | (new.values > old.values[-1] + reach)
    # A number that rises steadily, like a total or a clock, may be far ahead but not behind.
    if far.all() and 0 < old.values[-1] < new.values[0] < 1.5 * old.values[-1]:
        return None
    if old.values[0] > 0:
        far |= new.values < -old.median
    found = out_of_range(pair, far)
    if found and many_moved(context.pairs, [pair.name]):
        return found if abs(found.typical or 0) >= IMPLAUSIBLE_FACTOR * old.magnitude else None
    return found


def out_of_range(pair: ColumnPair, far: np.ndarray) -> OutOfRange | None:
    """An entry for the new sketch's values that the mask picks, if chance cannot explain them."""
    old, new = pair.old.sketch, pair.new.sketch
    share = round(float(new.shares[far].sum()), 9)
    varied = pair.old.column.n_distinct >= MIN_VARIED
    if not (share and varied) or g_test(old.resolution / 10, old.n, share, new.n) < SURE_Z:
        return None
    n_rows = round(share * pair.new.n_present)
    return OutOfRange("alarm", pair.names, pair.drift, n_rows, share, new.keep(far).median)


def is_new_group(fault: OutOfRange | UnitChange, pair: ColumnPair, context: Context) -> bool:
    """Whether as many values are beyond the old range in most number columns: new kinds of rows."""
    others = [other for other in context.pairs if other.measured and other is not pair]
    beyond = [
        1 - float(other.new.sketch.share_up_to(other.old.sketch.values[[0, -1]]) @ [-1, 1])
        for other in others
    ]
    n_alike = sum(abs(share - fault.share) <= fault.share / 2 for share in beyond)
    return fault.share < 0.9 and n_alike >= max(1, len(others) / 2)


def many_moved(pairs: list[ColumnPair], apart_from: Collection[str]) -> bool:
    """Whether so many other number columns moved that the world, not one column, has changed."""
    others = [pair for pair in pairs if pair.measured and pair.name not in apart_from]
    n_moved = sum(
        pair.ks_distance
        >= max(MIN_SHIFT, CHANCE_KS * standard_error(pair.old.sketch.n, pair.new.sketch.n))
        for pair in others
    )
    return n_moved >= max(1, MANY_MOVED_SHARE * len(others))


def find_shifts(moved: list[ColumnPair], related: tuple[tuple[str, ...], ...]) -> list[Shift]:
    """An entry for each group of related ordered columns, the largest shift first."""
    families = {name: group for group in related for name in group}
    together: dict[tuple[str, ...], list[ColumnPair]] = {}
    for pair in sorted((p for p in moved if not p.discrete), key=lambda pair: -pair.ks_distance):
        together.setdefault(families.get(pair.name, (pair.name,)), []).append(pair)
    return [
        Shift(
            "note",
            tuple(pair.name for pair in pairs),
            tuple(pair.drift for pair in pairs),
            pairs[0].ks_distance,
            fitted_factor(pairs[0].old.sketch, pairs[0].new.sketch) if pairs[0].measured else None,
        )
        for pairs in together.values()
    ]
