"""Quantiles, ranks and moments, of sorted values or of weighted value counts."""

import math
import sys

import numpy as np

from tablesurvey.tasks.stats.counts import ValueCounts

# Values summed at a time, so that a long column needs no temporaries of its own length.
CHUNK = 1 << 18


def sorted_quantiles(ordered: np.ndarray, *shares: float) -> list[float]:
    """As `np.quantile`, which would partition the sorted values again."""
    return _interpolate(ordered, *_neighbours(len(ordered), shares))


def weighted_quantiles(counted: ValueCounts, *shares: float) -> list[float]:
    """As if each value were repeated. Under fractional weights there is no interpolation."""
    if not _is_frequency(counted):
        return [*map(float, counted.values[counted.locate(*shares)])]
    rows, fraction = _neighbours(counted.n_rows, shares)
    indices = np.searchsorted(counted.cumulative, rows.astype(counted.counts.dtype), side="right")
    return _interpolate(counted.values, indices.clip(max=len(counted) - 1), fraction)


def _neighbours(n_rows: float, shares: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The rows just below and above each quantile, and how far between them it lies."""
    fraction, row = np.modf(np.multiply(shares, n_rows - 1))
    return np.array([row, row + (fraction > 0)]), fraction


def _interpolate(values: np.ndarray, indices: np.ndarray, fraction: np.ndarray) -> list[float]:
    """Without taking a difference, which could overflow."""
    below, above = values[indices.astype(np.intp)].astype(float)
    return (below * (1 - fraction) + above * fraction).clip(below, above).tolist()


def outer_fences(lower: float, upper: float) -> tuple[float, float]:
    """Tukey's, from the quartiles: values beyond them are far out."""
    reach = 3 * (upper - lower)
    return lower - reach, upper + reach


def mid_ranks(counts: np.ndarray) -> np.ndarray:
    """From the counts of ascending values, each one's mid-rank as a share from 0 to 1."""
    return (np.cumsum(counts) - counts / 2) / (counts.sum() or 1)


def moments(counted: ValueCounts) -> tuple[float, float | None, float | None]:
    """Mean, sample standard deviation and skewness (m3 / m2^1.5), safe at 1e300 and 1e-300."""
    low, high, n = float(counted.values[0]), float(counted.values[-1]), counted.n_rows
    if low == high:
        return low, 0.0 if n > 1 else None, None
    scale = math.ldexp(1, math.frexp(max(-low, high))[1] - 1)  # a power of two loses no digit
    chunks = [counted[start : start + CHUNK] for start in range(0, len(counted), CHUNK)]
    mean = math.fsum((part.values / scale * part.counts).sum() for part in chunks) / n
    m2 = m3 = 0.0
    for part in chunks:
        deviations = part.values / scale - mean
        squares = deviations * deviations * (part.counts / n)
        m2 += float(squares.sum())
        m3 += float((squares * deviations).sum())
    std = math.sqrt(m2 * n / (n - 1) if _is_frequency(counted) else m2) * scale
    skewness = m3 / m2**1.5 if m2**1.5 > 0 else None
    return min(max(mean * scale, low), high), min(std, sys.float_info.max), skewness


def _is_frequency(counted: ValueCounts) -> bool:
    """Whether counts stand for whole rows. Fractional weights have no `n - 1` and no row order."""
    return counted.counts.dtype.kind != "f" or bool(
        np.all(counted.counts == counted.counts.round())
    )
