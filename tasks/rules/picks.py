"""Each variable's best set of bins, found for all variables at once from their histograms.

Histograms are arrays [variable, bin] of one width: `a` counts the group and `b` its contrast.
"""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.rules.measures import Score

# Room for every range of a number, or for the 126 commonest values of a category.
WIDTH = 128
OTHER, MISSING = WIDTH - 2, WIDTH - 1
# A run of bins starts and ends at one of this many quantiles of the group's own rows.
N_ENDS = 24
# A longer list of values is no longer read, and tends to fit noise.
MAX_LISTED = 10
# The share of its score that a rule must gain to earn one more bound, value or "or missing".
DETAIL_COST = 0.001

_BINS = np.arange(WIDTH)
_SHARES = np.arange(N_ENDS) / N_ENDS
_BOUNDED = np.append(1, np.full(N_ENDS, 1 - DETAIL_COST)).astype(np.float32)
_RUN_BREVITY = np.outer(_BOUNDED, _BOUNDED)


@dataclass(frozen=True)
class Choices:
    scores: np.ndarray  # [variable], after `brevity`
    brevity: np.ndarray  # [variable], at most 1: the less, the more there is to read
    chosen: np.ndarray  # [variable, bin], true where the condition holds


def best_runs(a: np.ndarray, b: np.ndarray, score: Score) -> Choices:
    """The best run of adjacent bins, with or without missing values, or those alone."""
    choices = _runs(a, b, score, or_missing=False)
    if len(gappy := np.flatnonzero(a[:, MISSING])):
        a, b = a[gappy], b[gappy]
        alone = score(a[:, MISSING], b[:, MISSING])
        only_missing = Choices(alone, np.ones(len(a)), np.tile(_BINS == MISSING, (len(a), 1)))
        for rival in (only_missing, _runs(a, b, score, or_missing=True)):
            _keep_better(choices, gappy, rival)
    return choices


def _runs(a: np.ndarray, b: np.ndarray, score: Score, or_missing: bool) -> Choices:
    sums = np.zeros((2, len(a), WIDTH), dtype=np.float32)  # of the bins before each bin
    sums[0, :, 1:], sums[1, :, 1:] = a[:, :MISSING].cumsum(1), b[:, :MISSING].cumsum(1)
    starts, stops = _ends(sums[0])
    each = np.arange(len(a))
    before, until = sums[:, each[:, None], starts], sums[:, each[:, None], stops]
    if or_missing:
        until += np.stack([a[:, MISSING], b[:, MISSING]])[:, :, None]
    scores = score(*(until[:, :, None, :] - before[:, :, :, None])) * _RUN_BREVITY
    if or_missing:
        scores *= (starts[:, :, None] < stops[:, None, :]) * (1 - DETAIL_COST)
        scores[:, 0, 0] = 0  # every value or none is no condition
    start, stop = np.divmod(scores.reshape(len(a), -1).argmax(1), N_ENDS + 1)
    chosen = (starts[each, start, None] <= _BINS) & (stops[each, stop, None] > _BINS)
    chosen[:, MISSING] = or_missing
    brevity = _RUN_BREVITY[start, stop] * (1 - DETAIL_COST * or_missing)
    return Choices(scores[each, start, stop], brevity, chosen)


def _ends(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bins at which a run may start and before which it may stop; the first is no bound.

    A best run starts and stops at rows of the group, so the group's quantiles give even a small
    group fine steps. Lifting each variable above the last lets one search serve them all.
    """
    each, totals = np.arange(len(sums))[:, None], sums[:, -1:]
    lift = each * (float(totals.max()) + 1)
    flat, skipped = (sums + lift).ravel(), np.floor(totals * _SHARES)
    starts, stops = np.zeros((2, len(sums), N_ENDS + 1), dtype=np.intp)
    starts[:, 1:] = flat.searchsorted(lift + skipped, "right") - 1 - each * WIDTH
    stops[:, 1:] = flat.searchsorted(lift + totals - skipped, "left") - each * WIDTH
    stops[:, 0] = MISSING
    return starts, stops


def best_sets(a: np.ndarray, b: np.ndarray, score: Score) -> Choices:
    """The best set of values that a short list can name, by what it holds or what it lacks.

    With no limit on the list, the best set takes values in order of purity. With one, a few
    large values may beat many small pure ones, so they are also taken by their own scores.
    """
    rows = a + b
    choices = _sets(a, b, score, np.where(a > 0, a / np.maximum(rows, 1), -1.0 * (rows == 0)))
    if len(many := np.flatnonzero(np.count_nonzero(rows, axis=1) > MAX_LISTED)):
        a, b = a[many], b[many]
        merit = np.where(rows[many] > 0, score(a, b), -1)
        merit[:, OTHER] = np.minimum(merit[:, OTHER], 0)
        _keep_better(choices, many, _sets(a, b, score, merit))
    return choices


def _sets(a: np.ndarray, b: np.ndarray, score: Score, merit: np.ndarray) -> Choices:
    """The best head of each variable's bins in order of merit, where empty bins come last."""
    each = np.arange(len(a))
    n_used = np.count_nonzero(a + b, axis=1)[:, None]
    order = np.argsort(-merit, axis=1, kind="stable")[:, : max(1, n_used.max())]
    a, b = a[each[:, None], order], b[each[:, None], order]
    n_taken = np.arange(1, order.shape[1] + 1)
    # Values without a bin of their own cannot be listed, so their side cannot be either.
    is_other = (order == OTHER) & (a + b > 0)
    took_other = is_other.cumsum(1) > 0
    left_other = is_other.any(1, keepdims=True) & ~took_other
    n_listed = np.minimum(
        np.where(took_other, WIDTH, n_taken), np.where(left_other, WIDTH, n_used - n_taken)
    )
    brevity = (1 - DETAIL_COST * n_listed) * ((n_listed <= MAX_LISTED) & (n_taken < n_used))
    scores = score(a.cumsum(1), b.cumsum(1)) * brevity
    best = scores.argmax(1)
    chosen = np.zeros((len(a), WIDTH), dtype=bool)
    chosen[each[:, None], order] = n_taken <= best[:, None] + 1
    # A list of what is left out admits every other value, seen here or not.
    by_exclusion = n_listed[each, best] + 1 < np.where(took_other[each, best], WIDTH, best + 1)
    by_exclusion |= best + 1 > MAX_LISTED
    unseen = np.ones_like(chosen)
    unseen[each[:, None], order] = a + b == 0
    chosen[:, :MISSING] |= unseen[:, :MISSING] & by_exclusion[:, None]
    return Choices(scores[each, best], brevity[each, best], chosen)


def _keep_better(choices: Choices, variables: np.ndarray, rival: Choices) -> None:
    wins = rival.scores > choices.scores[variables]
    choices.scores[variables[wins]] = rival.scores[wins]
    choices.brevity[variables[wins]] = rival.brevity[wins]
    choices.chosen[variables[wins]] = rival.chosen[wins]
