"""Histograms with round edges, over the bulk of the values."""

import math
import sys

import numpy as np

from tablesurvey.tasks.profile.results import Histogram
from tablesurvey.tasks.stats.binning import DAY, Scale, round_edges
from tablesurvey.tasks.stats.counts import ValueCounts, as_count

MAX_BARS = 40
MIN_BARS = 8
# Bars reach this many widths of the middle 90% beyond it: 6.6 standard deviations, if normal.
REACH = 1.5


def number_histogram(counted: ValueCounts) -> Histogram:
    largest = math.nextafter(sys.float_info.max, 0)  # the last edge must lie above it
    low, high = (min(float(x), largest) for x in _bulk(counted))
    n_bars = _n_bars(counted)
    width = high / n_bars - low / n_bars  # divided first, since the range itself may overflow
    scale: Scale = "integer" if counted.values.dtype.kind == "i" else "real"
    if scale == "integer" and high - low < MAX_BARS:
        width = 1
    elif low == high:
        width = abs(low) / 10 if low else 1
    return _count(counted, round_edges(scale, low, high, width), unit=1)


def date_histogram(counted: ValueCounts, scale: Scale, unit: float) -> Histogram:
    """Bars of whole hours, days, months and so on. The counted values are in `unit` seconds."""
    low, high = (float(x) * unit for x in _bulk(counted))
    width = max((high - low) / _n_bars(counted), 1)
    if width > 7 * DAY:  # months read better than fortnights
        width = max(width, 28 * DAY)
    return _count(counted, round_edges(scale, low, high, width), unit)


def _n_bars(counted: ValueCounts) -> int:
    return min(MAX_BARS, max(MIN_BARS, round(2 * math.sqrt(counted.n_rows))))


def _bulk(counted: ValueCounts) -> np.ndarray:
    """The least and greatest values that are not far outside the middle of the rows."""
    first, last = counted.locate(0.05, 0.95)
    if first == last:  # one value holds nearly all rows, so the others set the scale
        trimmed = len(counted) // 20
        first, last = min(first, trimmed), max(last, len(counted) - 1 - trimmed)
    low, high = float(counted.values[first]), float(counted.values[last])
    margin = REACH * (high - low)
    if counted.values.dtype.kind == "i":
        margin = max(margin, MIN_BARS)
    start, stop = _places(counted, np.array([low - margin, high + margin]))
    return counted.values[[min(start, first), max(stop - 1, last)]]


def _places(counted: ValueCounts, bounds: np.ndarray) -> np.ndarray:
    """How many values lie below each bound, without a float copy of an integer column."""
    if counted.values.dtype.kind == "i":
        bounds = np.ceil(bounds).clip(-(2.0**63), np.nextafter(2.0**63, 0)).astype(np.int64)
    return np.searchsorted(counted.values, bounds)


def _count(counted: ValueCounts, edges: np.ndarray, unit: float) -> Histogram:
    places = _places(counted, edges * round(1 / unit) if unit < 1 else edges / unit)
    below = np.where(places > 0, counted.cumulative[places - 1], 0)
    return Histogram(
        edges=tuple(edges.tolist()),
        counts=tuple(np.diff(below).tolist()),
        n_below=as_count(below[0]),
        n_above=as_count(counted.cumulative[-1] - below[-1]),
    )
