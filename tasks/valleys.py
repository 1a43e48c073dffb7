"""The test behind every cluster: do rows thin out on the way from one place to another?"""

from dataclasses import dataclass

import numpy as np

# The way between the two places is cut into this many bins, with as many again on either side.
BINS = 24
# Rows are counted in windows of these many bins: narrow for a slit, wide for a shallow saddle.
WINDOWS = (3, 5, 9)
# Among very many rows the slightest dip is significant, so only depth beyond this is evidence.
SLIGHT_DEPTH = 0.1

_EDGES = np.arange(-BINS, 2 * BINS + 1) / BINS
_APART = np.abs(np.subtract.outer(np.arange(3 * BINS), np.arange(3 * BINS)))
_WINDOW_SUMS = np.hstack([width // 2 >= _APART for width in WINDOWS]).astype(np.float64)


@dataclass(frozen=True)
class Valley:
    strength: float  # standard errors by which it is deeper than `SLIGHT_DEPTH`
    depth: float  # 1 − rows in the valley / rows at the lower of the two peaks


FLAT = Valley(-np.inf, 0.0)


def find_valley(values: np.ndarray, low: float, high: float, step: float = 0.0) -> Valley:
    """The strongest valley in the density of `values` between `low` and `high`.

    Each value is first spread evenly over `step`, which fills any gap that is no wider.
    """
    if not high - low > step / 2:
        return FLAT
    bins = np.clip((values - low) * (BINS / (high - low)) + (BINS + 1), 0, 3 * BINS + 1)
    counts = np.bincount(bins.astype(np.intp), minlength=3 * BINS + 2)[1:-1]
    return _strongest(_spread(counts, step / (high - low))[None])


def find_column_valley(ordered: np.ndarray, step: float) -> Valley:
    """The strongest valley anywhere in sorted values, even one that sets few of them apart."""
    shares = [
        (0.25, 0.75),
        (0.1, 0.5),
        (0.5, 0.9),
        (0.02, 0.5),
        (0.5, 0.98),
        (0.002, 0.5),
        (0.5, 0.998),
    ]
    ends = ordered[(np.array(shares) * len(ordered)).astype(np.intp)]
    counts = [
        _spread(np.diff(ordered.searchsorted(low + _EDGES * (high - low))), step / (high - low))
        for low, high in ends
        if high - low > step / 2
    ]
    return _strongest(np.array(counts)) if counts else FLAT


def _spread(counts: np.ndarray, step_share: float) -> np.ndarray:
    width = step_share * BINS
    if width <= 1:
        return counts
    return counts @ np.clip(width / 2 + 0.5 - _APART, 0, 1) / width


def _strongest(counts: np.ndarray) -> Valley:
    sums = (counts @ _WINDOW_SUMS).reshape(-1, 3 * BINS)
    between = slice(BINS, 2 * BINS)
    left = np.maximum.accumulate(sums, axis=1)[:, between]
    right = np.maximum.accumulate(sums[:, ::-1], axis=1)[:, ::-1][:, between]
    peaks, floors = np.minimum(left, right), sums[:, between]
    kept = 1 - SLIGHT_DEPTH
    strengths = (kept * peaks - floors) / np.sqrt(kept**2 * peaks + floors + 1)
    best = strengths.argmax()
    depth = 1 - floors.flat[best] / peaks.flat[best] if peaks.flat[best] else 0.0
    return Valley(float(strengths.flat[best]), float(depth))
