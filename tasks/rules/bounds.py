"""From bins to conditions: each bound is refitted on the values themselves, then rounded."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.rules.conditions import Condition, Missing, OneOf, Range
from tablesurvey.tasks.rules.measures import Score
from tablesurvey.tasks.rules.splits import MISSING, OTHER
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.binning import roundest

# A rounder bound may cost this share of score * (1 - score): nothing if the rule is perfect.
ROUNDING_LOSS = 0.005


@dataclass(frozen=True)
class BinnedCondition:
    bins: Bins
    chosen: np.ndarray  # for each bin of the search, whether the condition holds there
    mask: np.ndarray  # likewise for each searched row
    values: np.ndarray | None  # of the searched rows, if the column is ordered


def refine_bounds(
    found: Sequence[BinnedCondition], score: Score
) -> tuple[float, tuple[Condition, ...]]:
    """The conditions, the best on its own first, and the score of them all."""
    everything = np.ones_like(found[0].mask)
    masks = [binned.mask for binned in found]
    conditions: list[Condition | None] = []
    for i, binned in enumerate(found):
        if binned.values is None:
            conditions.append(value_condition(binned.bins, binned.chosen))
        else:
            others = np.logical_and.reduce([everything, *masks[:i], *masks[i + 1 :]])
            condition, masks[i] = _range(binned, binned.values, others, score)
            conditions.append(condition)
    total = score.of(np.logical_and.reduce(masks))
    if not total:
        return 0.0, ()
    ranked = sorted(zip(conditions, masks, strict=True), key=lambda pair: -score.of(pair[1]))
    return total, tuple(condition for condition, _ in ranked if condition)


def share_out_edges(
    rules: Sequence[tuple[Condition, ...]], members: Sequence[np.ndarray], sample: Sample
) -> list[tuple[Condition, ...]]:
    """Where one group's rule ends at a number and another's starts there, only one keeps it.

    Bounds are fitted on part of the rows, in which such a number may not occur. It goes to the
    side that has more of the sample's rows with it. `members` are masks over the sample.
    """
    ranges = [
        (group, c)
        for group, rule in enumerate(rules)
        for c in rule
        if isinstance(c, Range) and c.includes_high and not c.negated and c.low != c.high
    ]
    opened: dict[tuple[int, Condition], Condition] = {}
    for (i, lower), (j, upper) in permutations(ranges, 2):
        if lower.column == upper.column and lower.high is not None and lower.high == upper.low:
            at_edge = lower.column.floats(sample.frame) == lower.high
            n_lower, n_upper = (np.count_nonzero(members[k] & at_edge) for k in (i, j))
            group, loser = (j, upper) if n_lower >= n_upper else (i, lower)
            # Both groups may have many rows there, which their other conditions tell apart.
            if min(n_lower, n_upper) <= ROUNDING_LOSS * np.count_nonzero(members[group]):
                opened[group, loser] = replace(loser, without=lower.high)
    return [tuple(opened.get((i, c), c) for c in rule) for i, rule in enumerate(rules)]


def value_condition(bins: Bins, chosen: np.ndarray) -> Condition:
    """The condition that holds in the chosen bins of a column that has no order."""
    column, negated, or_missing = bins.column, chosen[OTHER], chosen[MISSING]
    pairs = zip(bins.values[:OTHER], chosen, strict=False)
    listed = sorted(value for value, holds in pairs if holds != negated)
    if not listed:
        return Missing(column, bool(negated))
    return OneOf(column, tuple(listed), bool(negated), bool(or_missing))


def _range(
    binned: BinnedCondition, x: np.ndarray, others: np.ndarray, score: Score
) -> tuple[Condition | None, np.ndarray]:
    """The condition and its mask. There is none if it no longer leaves any row out."""
    bins, column, or_missing = binned.bins, binned.bins.column, bool(binned.chosen[MISSING])
    chosen = binned.chosen[: len(bins.edges) + 1]
    if not chosen.any():
        return Missing(column), binned.mask
    negated = bool(chosen[0] and chosen[-1] and not chosen.all())
    run, edges = np.flatnonzero(chosen != negated), (None, *bins.edges, None)
    low, high = edges[run[0]], edges[run[-1] + 1]
    present = ~np.isnan(x)
    extra = ~present & or_missing

    def refit(bound: float, free: np.ndarray, upper: bool) -> float | None:
        kept = extra | (present & ~free & negated)
        found = _refit(bins, x, others & free, others & kept, score, upper, negated)
        return bound if negated and found is None else found

    below = present if high is None else x < high
    if low is not None:
        low = refit(low, below, upper=False)
    above = present if low is None else x >= low
    if high is not None:
        high = refit(high, above, upper=True)
        below = present if high is None else x <= high if column.kind == "number" else x < high
    within = above & below
    mask = present & (within != negated) | extra
    if low is None and high is None:
        return (None if mask.all() else Missing(column, negated=True)), mask
    steps = [s for s in bins.stepped if (low is None or s >= low) and (high is None or s <= high)]
    if len(steps) == 1 and column.kind == "number" and np.all(x[within] == steps[0]):
        low = high = steps[0]
    elif low is None and column.kind == "number" and not negated and np.all(x[within] == high):
        low = high  # "is 0", where nothing is less
    first, last = (None if end is None else column.value_at(end) for end in (low, high))
    return Range(column, first, last, negated, or_missing), mask


def _refit(
    bins: Bins,
    x: np.ndarray,
    free: np.ndarray,
    kept: np.ndarray,
    score: Score,
    upper: bool,
    negated: bool,
) -> float | None:
    """The roundest bound on the `free` rows that is about as good as the best; None for no bound.

    The `kept` rows meet the rule wherever the bound lies.
    """
    points, scores = score.cuts(x, free, kept, below=upper != negated)
    firsts, lasts = bound_spans(bins, points, closed_above=upper and bins.column.kind == "number")
    inner = np.where(firsts <= lasts, scores[1:-1], 0)
    best = inner.max(initial=0)
    good_enough = best - ROUNDING_LOSS * best * (1 - best)
    if not best or (not negated and scores[-1 if upper else 0] >= good_enough):
        return None
    cut = int(inner.argmax())
    worse = np.flatnonzero(inner < good_enough)
    first, last = (
        worse[worse < cut].max(initial=-1) + 1,
        worse[worse > cut].min(initial=len(inner)) - 1,
    )
    near = firsts[cut] if upper and bins.column.kind == "number" else lasts[cut]
    return roundest(bins.column.scale, float(firsts[first]), float(lasts[last]), float(near))


def bound_spans(
    bins: Bins, points: np.ndarray, closed_above: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest bound that makes each cut between two neighbouring points."""
    points = points.clip(-sys.float_info.max, sys.float_info.max)
    firsts, lasts = points[:-1], points[1:]
    if closed_above:
        lasts = np.nextafter(lasts, -math.inf)
    else:
        firsts = np.nextafter(firsts, lasts)
    return np.maximum(firsts, bins.limits[0]), np.minimum(lasts, bins.limits[1])
