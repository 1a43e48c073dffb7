"""The test behind every cluster: does the density dip on the way from one point to another?

It is a likelihood-ratio scan of a histogram, and not Hartigan's dip statistic.
"""

from dataclasses import dataclass

import numpy as np

# The way between the two places is cut into this many bins, with as many again on either side.
BINS = 24
# A dip is a window of so many bins: narrow for a slit, wide for a shallow saddle. Chance has
# more tries at the narrow ones, so they lose some standard errors.
PENALTIES = {3: 0.8, 5: 0.4, 9: 0.0, 15: 0.0}
PEAK_BINS = 11
# A dip this strong is real. `python -m benchmarks.clusters` shows how seldom chance reaches it.
BAR = 2.0
# Among very many rows the slightest dip is significant, so only depth beyond this is evidence.
SLIGHT_DEPTH = 0.1
# Two places that differ mostly by one discrete step have no dip, only that step.
STEP_SHARE = 0.65
# Pairs of quantiles between which a lone column is searched, down to a small group at either end.
STRETCHES = np.array(
    [(0.25, 0.75)] + [s for p in (0.1, 0.02, 0.004, 0.0005) for s in ((p, 0.5), (0.5, 1 - p))]
)

_EDGES = np.arange(-BINS, 2 * BINS + 1) / BINS
_APART = np.abs(np.subtract.outer(np.arange(3 * BINS), np.arange(3 * BINS)))
_WIDTHS = np.repeat(list(PENALTIES), BINS)
_STARTS = np.tile(np.arange(BINS, 2 * BINS), len(PENALTIES)) - _WIDTHS // 2
_STOPS = _STARTS + _WIDTHS
_PENALTIES = np.repeat(list(PENALTIES.values()), BINS)


@dataclass(frozen=True, order=True)
class Dip:
    strength: float  # standard errors by which it is more than slight
    depth: float  # 1 − the density in the dip / the density at the lower of the two peaks


NO_DIP = Dip(-np.inf, 0.0)


def find_dip(
    values: np.ndarray, low: float, high: float, step: float, slight: float = SLIGHT_DEPTH
) -> Dip:
    """The strongest dip in the density of `values` between `low` and `high`.

    Each value is first spread evenly over `step`, which fills any empty stretch no wider.
    """
    if not step < STEP_SHARE * (high - low):
        return NO_DIP
    bins = ((values - low) * (BINS / (high - low)) + (BINS + 1)).clip(0, 3 * BINS + 1)
    counts = np.bincount(bins.astype(np.intp), minlength=3 * BINS + 2)[1:-1]
    return _strongest(_spread(counts, step / (high - low))[None], slight)


def find_any_dip(ordered: np.ndarray, step: float) -> Dip:
    """The strongest dip anywhere in sorted values, even one that sets few of them apart."""
    counts = [
        _spread(np.diff(ordered.searchsorted(low + _EDGES * (high - low))), step / (high - low))
        for low, high in ordered[(STRETCHES * len(ordered)).astype(np.intp)].tolist()
        if step < STEP_SHARE * (high - low)
    ]
    return _strongest(np.array(counts), SLIGHT_DEPTH) if counts else NO_DIP


def _spread(counts: np.ndarray, step_share: float) -> np.ndarray:
    if step_share * BINS < 0.2:
        return counts
    # Steps near the size of a bin fall unevenly into bins; three bins smooth that out.
    width = max(step_share * BINS, 3)
    return counts @ (width / 2 + 0.5 - _APART).clip(0, 1) / width


def _strongest(counts: np.ndarray, slight: float) -> Dip:
    """Compare each window with the lower of the peaks beside it, by a likelihood ratio."""
    totals = np.zeros((3 * BINS + 1, len(counts)))
    counts.T.cumsum(axis=0, out=totals[1:])
    floors = (totals[_STOPS] - totals[_STARTS]).T + 1e-9
    sums = totals[PEAK_BINS:] - totals[:-PEAK_BINS]
    left = np.maximum.accumulate(sums)[_STARTS - PEAK_BINS]
    right = np.maximum.accumulate(sums[::-1])[::-1][_STOPS]
    peaks = np.minimum(left, right).T + 1e-9
    odds = _WIDTHS * ((1 - slight) / PEAK_BINS)
    level = (floors + peaks) / (1 + odds)
    deviance = floors * np.log(floors / (level * odds)) + peaks * np.log(peaks / level)
    strengths = np.copysign(np.sqrt(2 * np.abs(deviance)), peaks - level) - _PENALTIES
    best = strengths.argmax()
    ratio = floors.flat[best] / peaks.flat[best] * PEAK_BINS / _WIDTHS[best % len(_WIDTHS)]
    return Dip(float(strengths.flat[best]), max(0.0, 1 - float(ratio)))
