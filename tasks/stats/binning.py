"""Bins: round edges, the 3-4-5 rule, bins of equal frequency, and each value's bin."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Literal, cast

import numpy as np
import polars as pl

from tablesurvey.tasks.stats.hashing import find_hashes
from tablesurvey.tasks.stats.quantiles import mid_ranks

# What is round depends on the scale. Dates and moments are seconds since 1970.
Scale = Literal["real", "integer", "date", "moment"]

DAY = 86_400
# Python's and SQL's dates run from year 1 to 9999.
FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_799
_SECONDS = {"Y": 365.25 * DAY, "M": 30.44 * DAY, "D": DAY, "h": 3600, "m": 60, "s": 1, "us": 1e-6}
_MULTIPLES = {
    "Y": (1000, 100, 50, 10, 5, 2, 1),
    "M": (6, 3, 1),
    "D": (14, 7, 2, 1),
    "h": (12, 6, 2, 1),
    "m": (30, 10, 5, 1),
    "s": (30, 10, 5, 1),
    "us": (100_000, 1000, 1),
}
# Calendar steps from coarse to fine: NumPy's unit, how many of it, and its rough length in seconds.
_STEPS = [(unit, n, n * _SECONDS[unit]) for unit, counts in _MULTIPLES.items() for n in counts]
_EXACT = Context(prec=40)
_TEN = Decimal(10)
# Comparing values with each of so many edges beats a binary search, while the cache holds them.
FEW_EDGES, CACHED_COMPARISONS = 128, 500_000


def bin_codes(values: np.ndarray, edges: Sequence[float]) -> np.ndarray:
    """Bin `i` holds `edges[i - 1] <= x < edges[i]`. The caller deals with NaN."""
    if not 0 < len(edges) <= FEW_EDGES:
        return np.searchsorted(edges, values, "right").astype(np.int16)
    codes = np.empty(len(values), dtype=np.int16)
    lines, size = np.array(edges)[:, None], CACHED_COMPARISONS // len(edges)
    for start in range(0, len(values), size):
        reached = values[start : start + size] >= lines
        codes[start : start + size] = reached.view(np.uint8).sum(axis=0, dtype=np.uint8)
    return codes


def map_numbers(function: Callable[[np.ndarray], np.ndarray], cells: pl.Series) -> np.ndarray:
    """Apply an element-wise function to the cells as floats, with NaN for missing.

    Whole numbers that recur are looked up in a table of its results.
    """
    if cells.dtype == pl.Int64 and cells.count():
        low, high = cast(int, cells.min()), cast(int, cells.max())
        if high - low < len(cells) // 4 and max(-low, high) < 2**53:
            results = function(np.append(np.arange(low, high + 1), np.nan))
            filled = cells.fill_null(high + 1) if cells.has_nulls() else cells
            return results.take(filled.to_numpy() - low, axis=-1)
    return function(cells.to_numpy().astype(np.float64, copy=False))


def category_codes(cells: pl.Series, values: Sequence[object]) -> np.ndarray:
    """Each cell's index in `values`; their number for any other value, and one more for none."""
    if not values:
        codes = np.zeros(len(cells), dtype=np.int16)
    elif cells.dtype == pl.String:
        listed = pl.Series([str(value) for value in values])
        codes = find_hashes(cells.hash().to_numpy(), listed.hash().to_numpy())
    else:
        listed = cells.replace_strict(values, range(len(values)), default=len(values))
        codes = listed.to_numpy().astype(np.int16)
    if cells.has_nulls():
        codes[cells.is_null().to_numpy()] = len(values) + 1
    return codes


def equal_frequency_bins(counts: np.ndarray, n_bins: int) -> np.ndarray:
    """From the counts of ascending values, each one's bin. No value is split between two."""
    return (mid_ranks(counts) * n_bins).astype(np.intp)


def round_edges(scale: Scale, low: float, high: float, width: float) -> np.ndarray:
    """Round, even edges at least `width` apart, from at or below `low` to above `high`."""
    if scale in ("date", "moment"):
        steps = _calendar_steps(scale)
        unit, n, _ = next((step for step in reversed(steps) if step[2] >= width), steps[0])
        return _calendar_ticks(unit, n, low, high)
    # A narrower bin would be lost in the rounding of its edges.
    width = max(width, max(abs(low), abs(high)) * 1e-14, 1 if scale == "integer" else 1e-320)
    power = math.floor(math.log10(width))
    digit = next((d for d in (1, 2, 5) if float(f"{d}e{power}") >= width), 10)
    step = float(f"{digit}e{power}")
    multiples = range(math.floor(low / step) - 1, math.floor(high / step) + 3)
    # Parsing gives the float that a reader means by 0.3, which 3 * 0.1 is not.
    edges = np.array([float(f"{k * digit}e{power}") for k in multiples])
    edges = edges.clip(-sys.float_info.max, sys.float_info.max)
    first, last = np.searchsorted(edges, [low, high], side="right")
    return edges[first - 1 : last + 1]


def roundest(scale: Scale, low: float, high: float, near: float) -> float:
    """The roundest value from `low` to `high`, both included; of several, the nearest to `near`.

    `near` lies in that span, and serves if nothing rounder does.
    """
    on_calendar = scale in ("date", "moment")
    for pair in _round_moments(scale, near) if on_calendar else _round_numbers(low, high, near):
        if inside := [x for x in pair if low <= x <= high]:
            return min(inside, key=lambda x: abs(x - near)) + 0.0
    return near


def round_significant(x: float, n_digits: int) -> float:
    return float(f"{x:.{n_digits}g}")


def _round_moments(scale: Scale, near: float) -> Iterator[tuple[float, ...]]:
    for unit, n, _ in _calendar_steps(scale):
        if unit != "D" or n == 1:  # a multiple of seven days since 1970 is round to nobody
            yield tuple(_calendar_ticks(unit, n, near, near).tolist())


def _calendar_steps(scale: Scale) -> list[tuple[str, int, float]]:
    return [step for step in _STEPS if scale != "date" or step[2] >= DAY]


def _calendar_ticks(unit: str, n: int, low: float, high: float) -> np.ndarray:
    """Seconds since 1970 of each `n`-th calendar unit, from at or before `low` to after `high`."""
    span = (np.clip([low, high], FIRST_SECOND, LAST_SECOND) * 1e6).round().astype(np.int64)
    first, last = span.astype("M8[us]").astype(f"M8[{unit}]").astype(np.int64)
    first -= (first + (1970 if unit == "Y" else 0)) % n
    ticks = np.arange(first, last + n + 1, n).astype(f"M8[{unit}]")
    return ticks.astype("M8[us]").astype(np.int64) / 1e6


def _round_numbers(low: float, high: float, near: float) -> Iterator[tuple[float, ...]]:
    """The multiples on either side of `near` of 100, 50, 10, 5, 1 and so on."""
    yield (0.0,)
    exact = Decimal(repr(float(near)))
    top = Decimal(max(abs(low), abs(high))).adjusted()
    for exponent in range(top, min(top, exact.adjusted()) - 17, -1):
        for step in (Decimal(5).scaleb(exponent), Decimal(1).scaleb(exponent)):
            steps = _EXACT.divide(exact, step)
            yield tuple(
                float(_EXACT.multiply(steps.to_integral_value(way), step))
                for way in (ROUND_FLOOR, ROUND_CEILING)
            )


def natural_partition(least: Decimal, low: Decimal, high: Decimal, most: Decimal) -> list[Decimal]:
    """The 3-4-5 rule's first level, from the minimum, 5th and 95th percentile and maximum."""
    bounds = natural_split(low, high)
    step = bounds[1] - bounds[0]
    start, end = _outer(-least, -bounds[0], step), _outer(most, bounds[-1], step)
    return [-start, *(bound for bound in bounds if -start < bound < end), end]


def _outer(extreme: Decimal, bound: Decimal, step: Decimal) -> Decimal:
    """Round a maximum up at its leading digit, unless that dwarfs the ranges beside it."""
    digit = min(_digit(extreme), _digit(max(step, extreme - bound)))
    return math.ceil(extreme / digit) * digit


def natural_split(low: Decimal, high: Decimal) -> list[Decimal]:
    """Round the ends outward and cut what lies between into 3, 4 or 5 parts.

    The digit is that of the width. That of the larger end, which the textbook takes, is the same
    for most data, but would put the years 1990 to 2020 into the ranges 1000 to 3000.
    """
    digit = _digit(high - low)
    if math.ceil(high / digit) - math.floor(low / digit) > 10:
        digit *= _TEN
    start = math.floor(low / digit)
    k = math.ceil(high / digit) - start
    if k == 7:
        return [(start + offset) * digit for offset in (0, 2, 5, 7)]
    n_parts = 3 if k in (3, 6, 9) else 4 if k in (2, 4, 8) else 5
    return [(start + Decimal(k * part) / n_parts) * digit for part in range(n_parts + 1)]


def _digit(x: Decimal) -> Decimal:
    return _TEN ** x.adjusted() if x else Decimal(1)
