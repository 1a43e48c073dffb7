"""The one wording of ranges: "under 20", "20 to under 40", "40 or more"."""

import math
from collections.abc import Sequence
from itertools import pairwise

from tablesurvey.reports.text import exact


def range_text(
    low: str | None,
    high: str | None,
    *,
    includes_low: bool = True,
    includes_high: bool = False,
    temporal: bool = False,
) -> str:
    """The range between two written bounds, of which one may be absent."""
    under, over, less, more = (
        ("before", "after", "earlier", "later") if temporal else ("under", "over", "less", "more")
    )
    if low is None:
        return f"{high} or {less}" if includes_high else f"{under} {high}"
    if high is None:
        return f"{low} or {more}" if includes_low else f"{over} {low}"
    if low == high and includes_high:
        return low
    start = low if includes_low else f"{over} {low}"
    return f"{start} to {high}" if includes_high else f"{start} to {under} {high}"


def bin_labels(edges: Sequence[str], *, temporal: bool = False) -> tuple[str, ...]:
    """The ranges between written edges, and the two beyond them. Each includes its lower edge."""
    return tuple(range_text(*ends, temporal=temporal) for ends in pairwise([None, *edges, None]))


def range_names(cuts: Sequence[float], whole: bool) -> tuple[str, ...]:
    """As `bin_labels`, for a concept hierarchy. Between whole numbers it is `20 to 39`."""
    return tuple(_concept(a, b, whole) for a, b in pairwise([-math.inf, *cuts, math.inf]))


def _concept(low: float, high: float, whole: bool) -> str:
    if math.isfinite(low) and high == math.nextafter(low, math.inf):
        return exact(low)
    includes_low, includes_high = not _follows_round(low), _follows_round(high)
    if whole and math.isfinite(low) and math.isfinite(high):
        high, includes_high = high - 1, True
    elif includes_high:
        high = _previous(high)
    ends = (low if includes_low else _previous(low), high)
    start, end = (exact(x) if math.isfinite(x) else None for x in ends)
    return range_text(start, end, includes_low=includes_low, includes_high=includes_high)


def _previous(cut: float) -> float:
    return math.nextafter(cut, -math.inf)


def _follows_round(cut: float) -> bool:
    """Whether the cut is the first float after a rounder number, as that after a point mass is."""
    return cut == math.ulp(0) or len(repr(_previous(cut))) < len(repr(cut)) - 2
