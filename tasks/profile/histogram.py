"""Histograms with round edges, over the bulk of the values."""

import math
import sys

import numpy as np

from tablesurvey.tasks.profile.cells import tidy
from tablesurvey.tasks.profile.results import Histogram
from tablesurvey.tasks.profile.tally import Tally

MAX_BARS = 40
MIN_BARS = 8
# Bars reach this many widths of the middle 90% beyond it: 6.6 standard deviations, if normal.
REACH = 1.5
DAY = 86_400
CLOCK_STEPS = (1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 21_600, 43_200, DAY, 2 * DAY)
WEEK = 7 * DAY
MONTH = 365.25 / 12 * DAY


def number_histogram(tally: Tally) -> Histogram:
    largest = math.nextafter(sys.float_info.max, 0)  # the last edge must lie above it
    low, high = (min(float(x), largest) for x in _bulk(tally))
    n_bars = _n_bars(tally)
    width = high / n_bars - low / n_bars  # divided first, since the range itself may overflow
    # A narrower bar would be lost in the rounding of its edges.
    width = max(width, max(abs(low), abs(high)) * 1e-14, 1e-320)
    if tally.values.dtype.kind == "i":
        width = max(width, 1) if high - low >= MAX_BARS else max(1, abs(high) * 1e-14)
    elif low == high:
        width = abs(low) / 10 + 1e-320 if low else 1
    digit, power = _round_step(width)
    step = float(f"{digit}e{power}")
    multiples = range(math.floor(low / step) - 1, math.floor(high / step) + 3)
    # Parsing gives the float that a reader means by 0.3, which 3 * 0.1 is not.
    edges = np.array([float(f"{k * digit}e{power}") for k in multiples])
    edges = edges.clip(-sys.float_info.max, sys.float_info.max)
    first, last = np.searchsorted(edges, [low, high], side="right")
    return _count(tally, edges[first - 1 : last + 1], unit=1)


def date_histogram(tally: Tally, unit: float) -> Histogram:
    """Bars of whole hours, days, months and so on. One of the tally's values is `unit` seconds."""
    low, high = (float(x) * unit for x in _bulk(tally))
    width = max((high - low) / _n_bars(tally), unit)
    if width <= WEEK:
        step = next(step for step in (*CLOCK_STEPS, WEEK) if step >= width)
        return _count(tally, np.arange(low // step, high // step + 2) * step, unit)
    digit, power = _round_step(max(1, width / MONTH / 12))
    step = next(step for step in (1, 3, 6, 12 * digit * 10**power) if step * MONTH >= width * 0.99)
    first, last = np.floor([low, high]).astype("datetime64[s]").astype("datetime64[M]").astype(int)
    months = (np.arange(first // step, last // step + 2) * step).astype("datetime64[M]")
    return _count(tally, months.astype("datetime64[s]").astype(float), unit)


def _n_bars(tally: Tally) -> int:
    return min(MAX_BARS, max(MIN_BARS, round(2 * math.sqrt(tally.n_rows))))


def _round_step(width: float) -> tuple[int, int]:
    """The least of 1, 2 and 5 times a power of ten that is at least `width`."""
    power = math.floor(math.log10(width))
    return next(((d, power) for d in (1, 2, 5) if float(f"{d}e{power}") >= width), (1, power + 1))


def _bulk(tally: Tally) -> np.ndarray:
    """The least and greatest values that are not far outside the middle of the rows."""
    first, last = tally.locate(0.05, 0.95)
    if first == last:  # one value holds nearly all rows, so the others set the scale
        trimmed = len(tally) // 20
        first, last = min(first, trimmed), max(last, len(tally) - 1 - trimmed)
    low, high = float(tally.values[first]), float(tally.values[last])
    margin = REACH * (high - low)
    if tally.values.dtype.kind == "i":
        margin = max(margin, MIN_BARS)
    start, stop = _places(tally, np.array([low - margin, high + margin]))
    return tally.values[[min(start, first), max(stop - 1, last)]]


def _places(tally: Tally, bounds: np.ndarray) -> np.ndarray:
    """How many values lie below each bound, without a float copy of an integer column."""
    if tally.values.dtype.kind == "i":
        bounds = np.ceil(bounds).clip(-(2.0**63), np.nextafter(2.0**63, 0)).astype(np.int64)
    return np.searchsorted(tally.values, bounds)


def _count(tally: Tally, edges: np.ndarray, unit: float) -> Histogram:
    places = _places(tally, edges * round(1 / unit) if unit < 1 else edges / unit)
    below = np.where(places > 0, tally.reach[places - 1], 0)
    return Histogram(
        edges=tuple(edges.tolist()),
        counts=tuple(np.diff(below).tolist()),
        n_below=tidy(below[0]),
        n_above=tidy(tally.reach[-1] - below[-1]),
    )
