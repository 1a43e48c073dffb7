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
# A value picked from many costs up to this much, since some of them always fit by chance.
MAX_VALUE_COST = 0.01
# "Not between" is harder to read. It is tried only where each side holds this much more of the
# group than of its contrast.
OUTSIDE_COST = 0.02
MIN_SIDE_SHARE = 0.1

_BINS = np.arange(WIDTH)
_SHARES = np.arange(N_ENDS) / N_ENDS
_BOUNDED = np.append(1, np.full(N_ENDS, 1 - DETAIL_COST)).astype(np.float32)
_RUN_BREVITY = np.outer(_BOUNDED, _BOUNDED)
_OUTSIDE_BREVITY = np.outer(_BOUNDED < 1, _BOUNDED < 1) * np.float32(1 - OUTSIDE_COST)


@dataclass(frozen=True)
class BestSplits:
    scores: np.ndarray  # [variable], after `brevity`
    brevity: np.ndarray  # [variable], at most 1: the less, the more there is to read
    chosen: np.ndarray  # [variable, bin], true where the condition holds


def best_runs(a: np.ndarray, b: np.ndarray, score: Score) -> BestSplits:
    """The best run of bins or all outside one, with or without missing values, or those alone."""
    sums = np.zeros((2, len(a), WIDTH), dtype=np.float32)  # of the bins before each bin
    sums[0, :, 1:], sums[1, :, 1:] = a[:, :MISSING].cumsum(1), b[:, :MISSING].cumsum(1)
    missing = np.stack([a[:, MISSING], b[:, MISSING]])
    has_missing, is_two_sided = missing[0] > 0, _is_two_sided(sums)
    choices = _runs(sums, None, score, negated=False)
    if len(incomplete := np.flatnonzero(has_missing)):
        only_missing = np.tile(_BINS == MISSING, (len(incomplete), 1))
        _keep_better(
            choices,
            incomplete,
            BestSplits(score(*missing[:, incomplete]), np.ones(len(incomplete)), only_missing),
        )
        _keep_better(
            choices,
            incomplete,
            _runs(sums[:, incomplete], missing[:, incomplete], score, negated=False),
        )
    if len(two_sided := np.flatnonzero(is_two_sided)):
        _keep_better(choices, two_sided, _runs(sums[:, two_sided], None, score, negated=True))
    if len(both := np.flatnonzero(has_missing & is_two_sided)):
        _keep_better(choices, both, _runs(sums[:, both], missing[:, both], score, negated=True))
    return choices


def _is_two_sided(sums: np.ndarray) -> np.ndarray:
    """Whether the group lies on both sides of its contrast, as night does around day."""
    mine, theirs = sums / np.maximum(sums[:, :, -1:], 1)
    lead = mine - theirs
    return (np.minimum(np.maximum.accumulate(lead, axis=1), -lead) > MIN_SIDE_SHARE).any(axis=1)


def _runs(sums: np.ndarray, missing: np.ndarray | None, score: Score, negated: bool) -> BestSplits:
    starts, stops = _ends(sums[int(negated)])
    each = np.arange(sums.shape[1])
    before, until = sums[:, each[:, None], starts], sums[:, each[:, None], stops]
    brevity = _OUTSIDE_BREVITY if negated else _RUN_BREVITY
    if negated:
        before, until = -before, sums[:, :, -1:] - until
    if missing is not None:
        until += missing[:, :, None]
        brevity = brevity * (1 - DETAIL_COST)
        brevity[0, 0] = 0  # every value or none is no condition
    scores = score(*(until[:, :, None, :] - before[:, :, :, None])) * brevity
    if negated or missing is not None:
        scores *= starts[:, :, None] < stops[:, None, :]
    start, stop = np.divmod(scores.reshape(len(each), -1).argmax(1), N_ENDS + 1)
    chosen = ((starts[each, start, None] <= _BINS) & (stops[each, stop, None] > _BINS)) != negated
    chosen[:, MISSING] = missing is not None
    return BestSplits(scores[each, start, stop], brevity[start, stop], chosen)


def _ends(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bins at which a run may start and before which it may stop; the first is no bound.

    A best run starts and stops at rows of the side that it should hold, so that side's quantiles
    give even a small group fine steps. Lifting each variable above the last lets one search serve
    them all.
    """
    each, totals = np.arange(len(sums))[:, None], sums[:, -1:]
    lift = each * (float(totals.max()) + 1)
    flat, skipped = (sums + lift).ravel(), np.floor(totals * _SHARES)
    starts, stops = np.zeros((2, len(sums), N_ENDS + 1), dtype=np.intp)
    starts[:, 1:] = flat.searchsorted(lift + skipped, "right") - 1 - each * WIDTH
    stops[:, 1:] = flat.searchsorted(lift + totals - skipped, "left") - each * WIDTH
    stops[:, 0] = MISSING
    return starts, stops


def best_sets(a: np.ndarray, b: np.ndarray, score: Score) -> BestSplits:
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


def _sets(a: np.ndarray, b: np.ndarray, score: Score, merit: np.ndarray) -> BestSplits:
    """The best head of each variable's bins in order of merit, where empty bins come last."""
    each = np.arange(len(a))
    used = a + b > 0
    n_used = used.sum(axis=1, keepdims=True)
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
    cost = (DETAIL_COST * n_used / 4).clip(DETAIL_COST, MAX_VALUE_COST)
    brevity = (1 - cost * n_listed) * ((n_listed <= MAX_LISTED) & (n_taken < n_used))
    scores = score(a.cumsum(1), b.cumsum(1)) * brevity
    best = scores.argmax(1)
    chosen = np.zeros((len(a), WIDTH), dtype=bool)
    chosen[each[:, None], order] = n_taken <= best[:, None] + 1
    _admit_unseen(chosen, used)
    return BestSplits(scores[each, best], brevity[each, best], chosen)


def _admit_unseen(chosen: np.ndarray, used: np.ndarray) -> None:
    """Where a set is better listed by what it lacks, it also holds the values not seen here."""
    held, lacked = (side[:, :MISSING] & used[:, :MISSING] for side in (chosen, ~chosen))
    by_lack = held[:, OTHER] | ~lacked[:, OTHER] & (lacked.sum(1) < held.sum(1))
    chosen[:, :MISSING] |= ~used[:, :MISSING] & by_lack[:, None]


def _keep_better(choices: BestSplits, variables: np.ndarray, rival: BestSplits) -> None:
    wins = rival.scores > choices.scores[variables]
    choices.scores[variables[wins]] = rival.scores[wins]
    choices.brevity[variables[wins]] = rival.brevity[wins]
    choices.chosen[variables[wins]] = rival.chosen[wins]
