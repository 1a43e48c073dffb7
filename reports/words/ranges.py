"""The names of ranges, each of which runs from one cut to just below the next."""

import math
from collections.abc import Sequence
from itertools import pairwise

from tablesurvey.tasks.concepts.ranges import successor


def range_names(cuts: Sequence[float], whole: bool) -> tuple[str, ...]:
    """Such as `<20`, `20 to <40` and `≥40`; for whole numbers `20 to 39`."""
    return tuple(_name(a, b, whole) for a, b in pairwise([-math.inf, *cuts, math.inf]))


def _name(low: float, high: float, whole: bool) -> str:
    if high == successor(low, whole) and math.isfinite(low):
        return _figure(low)
    if low == -math.inf:
        return f"≤{_figure(_before(high))}" if _just_above(high) else f"<{_figure(high)}"
    start = f">{_figure(_before(low))}" if _just_above(low) else _figure(low)
    if high == math.inf:
        return start if _just_above(low) else f"≥{start}"
    if whole or _just_above(high):
        return f"{start} to {_figure(high - 1 if whole else _before(high))}"
    return f"{start} to <{_figure(high)}"


def _before(cut: float) -> float:
    return math.nextafter(cut, -math.inf)


def _just_above(cut: float) -> bool:
    """Whether the cut is the first float after a rounder number, as that after a spike is."""
    return cut == math.ulp(0) or len(repr(_before(cut))) < len(repr(cut)) - 2


def _figure(x: float) -> str:
    if x == math.floor(x) and abs(x) < 1e15:
        return f"{x:,.0f}" if abs(x) >= 10_000 else str(int(x))
    return repr(x)
