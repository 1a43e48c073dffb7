"""One variable at a time: its strength, and the bins along which the outcome is drawn."""

from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drivers.subgroups import Evidence
from tablesurvey.tasks.rules import Bins
from tablesurvey.tasks.rules.counts import MAX_BARS, in_ranges
from tablesurvey.tasks.stats.association import kelleys_epsilon
from tablesurvey.tasks.stats.binning import roundest
from tablesurvey.tasks.stats.significance import z_of

# The chance that any variable which has nothing to do with the target gets a strength.
P_VALUE = 0.05
# Likewise, that one is taken as proof that the target goes with something.
P_VALUE_OF_PROOF = 0.002
# A curve's bins are tenths of the rows, and finer at both ends, where effects tend to be strongest.
CURVE_SHARES = np.array([0.01, 0.04, *np.arange(1, 10) / 10, 0.96, 0.99])
MIN_BIN_ROWS = 25
# An edge may move by this share of a bin to become round.
EDGE_SLACK = 0.35


def measure_strengths(bins: list[Bins], evidence: Evidence) -> tuple[list[float], bool]:
    """The correlation ratio of the outcomes over each variable's bins, with missing as a bin.

    Several classes' variances are pooled, which gives the root of Goodman and Kruskal's tau.
    Also gives whether any variable is related beyond doubt.
    """
    if not bins:
        return [], False
    _, first, sizes = np.unique(evidence.units, return_index=True, return_counts=True)
    frame = evidence.frame[first] if len(first) < len(evidence.units) else evidence.frame
    outcomes = evidence.outcomes[:, first] if frame is not evidence.frame else evidence.outcomes
    n = float(sizes.sum())
    deviations = outcomes - (outcomes @ sizes / n)[:, None]
    terms = [sizes.astype(float), sizes**2.0, *(deviations * sizes)]
    total = float((deviations**2 @ sizes).sum())
    explained, freedom, n_effective = np.zeros((3, len(bins)))
    for i, b in enumerate(bins if total else ()):
        codes = b.codes(frame).astype(np.intp)
        sums = np.column_stack([np.bincount(codes, term, b.n_bins) for term in terms])
        sums = in_ranges(b, sums, sums[:, 0] * len(sizes) / n)
        rows, squared, *outcome_sums = sums[sums[:, 0] > 0].T
        explained[i], freedom[i] = (np.square(outcome_sums) / rows).sum() / total, len(rows) - 1
        # As many single rows as would let chance explain as much as these uneven units do.
        by_chance = ((squared / rows).sum() - squared.sum() / n) / n
        n_effective[i] = freedom[i] / by_chance if freedom[i] else 0
    strengths, proven = (
        kelleys_epsilon(explained, freedom, n_effective, z_of(p_value / len(bins)))
        for p_value in (P_VALUE, P_VALUE_OF_PROOF)
    )
    return strengths.clip(max=1).tolist(), bool(proven.any())


def curve_bins(bins: Bins, evidence: Evidence) -> Bins:
    """Few enough bins to draw, each with enough rows to average."""
    column = bins.column
    if not column.ordered:
        return replace(bins, values=bins.values[:MAX_BARS])
    if bins.stepped:
        return replace(bins, edges=bins.stepped[1:])
    x = column.floats(evidence.frame)
    x = np.sort(x[np.isfinite(x)])
    least = MIN_BIN_ROWS * len(evidence.units) / (evidence.units.max() + 1)
    places = np.array([0, *CURVE_SHARES, 1]) * len(x)
    edges: list[float] = []
    n_before = 0
    for before, place, after in zip(places, places[1:], places[2:], strict=False) if len(x) else ():
        slack = EDGE_SLACK * min(place - before, after - place)
        low, near, high = (float(x[int(place + step)]) for step in (-slack, 0, slack))
        if x.searchsorted(near) <= n_before and near < x[-1]:  # a point mass ends its own bin
            low = near = high = float(x[x.searchsorted(near, "right")])
        low, high = max(low, bins.limits[0]), min(high, bins.limits[1])
        if low <= near <= high:
            edge = roundest(column.scale, low, high, near)
            n_below = int(x.searchsorted(edge))
            if min(n_below - n_before, len(x) - n_below) >= least:
                edges.append(edge)
                n_before = n_below
    return replace(bins, edges=tuple(edges))
