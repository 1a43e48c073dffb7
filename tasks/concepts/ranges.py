"""Ranges with round bounds for a number, by the 3-4-5 rule."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

import numpy as np

from tablesurvey.tasks.concepts.levels import Level, RangeNamer, Ranges
from tablesurvey.tasks.stats.binning import natural_partition, natural_split
from tablesurvey.tasks.stats.counts import ValueCounts, count_sorted

# A value that a third of the rows share, such as no discount, is a concept of its own.
POINT_MASS_SHARE = 1 / 3


def range_levels(values: Level, numbers: np.ndarray, name_ranges: RangeNamer) -> list[Ranges]:
    """Nested ranges, fine to coarse, for a sample of the column with NaN for missing.

    Above the rule's two levels stand two more, so that a low threshold need not remove the
    attribute. A level that would merge no values is left out.
    """
    ordered = np.sort(numbers[np.isfinite(numbers)])
    counts = count_sorted(ordered)
    n_values = len(counts)
    if n_values < 3:
        return []
    whole = bool(np.all(ordered == np.floor(ordered)) and np.abs(ordered).max() < 2**53)
    fine, top = _all_cuts(ordered, counts, whole)
    broad = _nearest(top, ordered, (1 / 3, 2 / 3))
    halves = _nearest(broad, ordered, (1 / 2,))
    by_name = {"fine ranges": fine, "ranges": top, "broad ranges": broad, "two ranges": halves}
    levels = []
    for name, cuts in by_name.items():
        n_filled = len({0, *np.searchsorted(ordered, cuts).tolist(), len(ordered)}) - 1
        if 1 < n_filled < n_values:
            closed = _close_ends(cuts, float(ordered[0]), float(ordered[-1]), whole)
            levels.append(Ranges(name, values.column, False, values, closed, name_ranges, whole))
            n_values = n_filled
    return levels


def _close_ends(cuts: list[float], least: float, most: float, whole: bool) -> tuple[float, ...]:
    """Bound an outer range that holds a single value, so that it is named by that value."""
    before = [least] if cuts[0] == successor(least, whole) else []
    after = [successor(most, whole)] if whole and cuts[-1] == most else []
    return (*before, *cuts, *after)


def _all_cuts(
    ordered: np.ndarray, counts: ValueCounts, whole: bool
) -> tuple[list[float], list[float]]:
    """The cuts inside the data, at the rule's second level and at its first."""
    commonest = int(counts.counts.argmax())
    mode = float(counts.values[commonest])
    is_point_mass = counts.counts[commonest] >= max(2, POINT_MASS_SHARE * len(ordered))
    rest = ordered[ordered != mode] if is_point_mass else ordered
    low, high = rest[int(0.05 * (len(rest) - 1))], rest[math.ceil(0.95 * (len(rest) - 1))]
    if low == high:
        low, high = rest[0], rest[-1]
    bounds = natural_partition(*(Decimal(str(x)) for x in (ordered[0], low, high, ordered[-1])))
    inner = [cut for a, b in pairwise(bounds) for cut in natural_split(a, b) if a < cut < b]
    around = [mode, successor(mode, whole)] if is_point_mass else []
    least, most = float(ordered[0]), float(ordered[-1])

    def inside(cuts: list[Decimal]) -> list[float]:
        exact = {float(math.ceil(cut) if whole else cut) for cut in cuts}
        return sorted(cut for cut in exact.union(around) if least < cut <= most)

    return inside(bounds[1:-1] + inner), inside(bounds[1:-1])


def _nearest(cuts: list[float], ordered: np.ndarray, shares: Sequence[float]) -> list[float]:
    """For each share, the cut nearest to that quantile. No cut is chosen twice."""
    below = dict(zip(cuts, np.searchsorted(ordered, cuts) / len(ordered), strict=True))
    chosen = []
    for share in shares[: len(cuts)]:
        chosen.append(min(below, key=lambda cut: abs(below[cut] - share)))
        del below[chosen[-1]]
    return sorted(chosen)


def successor(x: float, whole: bool) -> float:
    return x + 1 if whole else math.nextafter(x, math.inf)
