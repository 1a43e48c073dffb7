"""One ordered list of rules that gives every row exactly one cluster.

A classification tree is grown on the shared bins, best split first, and read off as a list. Each
leaf needs only the conditions that hold on its path, since earlier lines take all other rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.rules.bounds import ROUNDING_LOSS, bound_spans, value_condition
from tablesurvey.tasks.rules.conditions import Condition, Missing, Range, conjunction
from tablesurvey.tasks.rules.results import DecisionList, Line, Relevance
from tablesurvey.tasks.rules.search import MAX_VARIABLES
from tablesurvey.tasks.rules.search_space import SearchSpace, build_space, longest_value
from tablesurvey.tasks.rules.splits import MAX_LISTED, MISSING, OTHER, WIDTH
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.stats.binning import roundest
from tablesurvey.tasks.stats.counts import contingency_table, share
from tablesurvey.tasks.table import Table

# The tree has a leaf for each cluster, and up to this many more, before it is pruned.
SPARE_LEAVES = 24
# The share of the rows that a line must put right to be worth reading.
LINE_COST = 0.003
# Clusters restate a column that alone places this share of the rows, and this much of each.
RESTATED_SHARE, RESTATED_OF_EACH = 0.97, 0.9
# Only the few columns that remove most of the clusters' entropy can do that.
N_TRIED, MIN_UNCERTAINTY = 3, 0.6


@dataclass(frozen=True)
class _Test:
    condition: Condition
    holds: np.ndarray = field(compare=False)  # for each searched row


@dataclass(frozen=True)
class _Leaf:
    tests: tuple[_Test, ...]  # those that hold on its path
    group: int
    rows: np.ndarray = field(compare=False)
    gain: float = 0  # of its best split
    split: _Test | None = None


def fit_decision_lists(
    table: Table,
    sample: Sample,
    bins: Sequence[Bins],
    relevance: Sequence[Relevance],
    groups: np.ndarray,
) -> tuple[DecisionList | None, DecisionList | None]:
    """The list over all the `bins`, and one over a single column if the groups only restate it.

    `groups` has each row's place from 0, or -1. Such a row counts against the agreement.
    """
    by_name = {b.column.name: b for b in bins}
    ranked = [(r.uncertainty, by_name[r.variable]) for r in relevance if r.variable in by_name]
    head = sample.head(PATTERN_ROWS)
    labels = groups[head.index].astype(np.intp)
    if labels.max() < 0:
        return None, None
    n_groups = len(np.unique(labels[labels >= 0]))

    def fit(used: Sequence[Bins], n_spare: int) -> list[_Leaf]:
        space = build_space(head, used)
        leaves = _grow(space, head.frame, labels, n_groups + n_spare)
        return _prune(leaves, labels, space.min_rows)

    whole = _evaluate(table, fit([b for _, b in ranked[:MAX_VARIABLES]], SPARE_LEAVES), groups)
    # Of columns that say the same, the category with the shortest values reads best.
    ranked.sort(key=lambda r: (-round(r[0], 2), r[1].column.ordered, longest_value(r[1])))
    for uncertainty, one in ranked[:N_TRIED]:
        if uncertainty >= MIN_UNCERTAINTY:
            leaves, known = fit([one], 1), labels >= 0
            right = _predict(leaves, len(labels))[known] == labels[known]
            of_each = np.bincount(labels[known], right - RESTATED_OF_EACH)
            if len(leaves) > 1 and right.mean() >= RESTATED_SHARE and of_each.min() >= 0:
                return whole, _evaluate(table, leaves, groups)
    return whole, None


def _grow(
    space: SearchSpace, frame: pl.DataFrame, labels: np.ndarray, n_leaves: int
) -> list[_Leaf]:
    """The tree's leaves, with the side on which a condition holds before the other."""

    def leaf(tests: tuple[_Test, ...], rows: np.ndarray) -> _Leaf:
        found = _Leaf(tests, int(np.bincount(labels[rows]).argmax()), rows)
        if best := _best_split(space, rows, np.unique(labels[rows], return_inverse=True)[1]):
            holds = frame.select(best[1].expression()).to_series().to_numpy()
            if space.min_rows <= np.count_nonzero(holds[rows]) <= len(rows) - space.min_rows:
                return replace(found, gain=best[0], split=_Test(best[1], holds))
        return found

    leaves = [leaf((), np.flatnonzero(labels >= 0))]
    while len(leaves) < n_leaves:
        place = int(np.argmax([each.gain for each in leaves]))
        tests, rows, split = leaves[place].tests, leaves[place].rows, leaves[place].split
        if split is None:
            break
        holds = split.holds[rows]
        leaves[place : place + 1] = leaf((*tests, split), rows[holds]), leaf(tests, rows[~holds])
    return leaves


def _impurity(counts: np.ndarray) -> np.ndarray:
    """Gini's, times the rows, from counts whose last axis is the group."""
    n_rows = counts.sum(axis=-1)
    return n_rows - np.einsum("...g,...g->...", counts, counts) / np.maximum(n_rows, 1)


def _gains(taken: np.ndarray, total: np.ndarray, min_rows: float) -> np.ndarray:
    n_taken = taken.sum(axis=-1)
    allowed = (n_taken >= min_rows) & (n_taken <= total.sum() - min_rows)
    return ((_impurity(total) - _impurity(taken) - _impurity(total - taken)) * allowed).round(6)


def _best_split(
    space: SearchSpace, rows: np.ndarray, labels: np.ndarray
) -> tuple[float, Condition] | None:
    """The fall in impurity, and a condition that holds on the purer side where either can."""
    n_groups, n_variables = int(labels.max()) + 1, len(space.bins)
    if n_groups < 2 or not n_variables:
        return None
    cells = space.codes[rows] + np.arange(n_variables) * WIDTH
    shape = n_variables * WIDTH, n_groups
    counts = contingency_table(cells.ravel(), np.repeat(labels, n_variables), shape)
    counts = counts.reshape(n_variables, WIDTH, n_groups)
    total = counts[0].sum(axis=0)
    found: dict[int, tuple[float, Condition]] = {}
    if space.n_ordered:
        below = counts[: space.n_ordered, :MISSING].cumsum(axis=1)
        sides = np.stack([below, below + counts[: space.n_ordered, MISSING:]], axis=1)
        v = int(_gains(sides, total, space.min_rows).max(axis=(1, 2)).argmax())
        found[v] = _best_bound(space.bins[v], space.values[v][rows], labels, space.min_rows)
    # No set of a category's values gains more than parting them all would.
    limits = _impurity(total) - _impurity(counts[space.n_ordered :]).sum(axis=1) + 1e-5
    for limit, v in sorted(zip(limits, range(space.n_ordered, n_variables), strict=True))[::-1]:
        if all(gain <= limit for gain, _ in found.values()):
            found[v] = _best_values(space.bins[v], counts[v], total, space.min_rows)
    best = found[max(found, key=lambda v: (found[v][0], v >= space.n_ordered, -v))]
    return best if best[0] > 0 else None


def _best_values(
    bins: Bins, counts: np.ndarray, total: np.ndarray, min_rows: float
) -> tuple[float, Condition]:
    """Values are taken in order of one group's share of them, for each group in turn."""
    used = np.flatnonzero(counts.any(axis=1))
    shares = counts[used] / counts[used].sum(axis=1, keepdims=True)
    orders = used[np.argsort(-shares.T, axis=1, kind="stable")]
    taken = counts[orders].cumsum(axis=1)
    n_taken = np.arange(1, len(used) + 1)
    # Values without a bin of their own cannot be listed, so their side cannot be either.
    took_other = (orders == OTHER).cumsum(axis=1) > 0
    may_list = ~took_other & (n_taken <= MAX_LISTED)
    may_list_rest = (took_other | (OTHER not in used)) & (len(used) - n_taken <= MAX_LISTED)
    gains = _gains(taken, total, min_rows) * (may_list | may_list_rest)
    order, last = np.unravel_index(gains.argmax(), gains.shape)
    chosen, inside = np.isin(np.arange(WIDTH), orders[order, : last + 1]), taken[order, last]
    if _impurity(inside) > _impurity(total - inside):
        chosen[used] = ~chosen[used]
    n_chosen = int(chosen.sum())
    is_listed = not chosen[OTHER] and n_chosen <= min(MAX_LISTED, len(used) - n_chosen + 1)
    if not is_listed and (chosen[OTHER] or OTHER not in used):
        # It is told by what it lacks, so it also holds the values that are not seen here.
        chosen[:MISSING] |= ~counts[:MISSING].any(axis=1)
    return float(gains[order, last]), value_condition(bins, chosen)


def _best_bound(
    bins: Bins, x: np.ndarray, labels: np.ndarray, min_rows: float
) -> tuple[float, Condition]:
    """On the values themselves, the roundest bound that is about as good as the best."""
    column, total, present = bins.column, np.bincount(labels), ~np.isnan(x)
    points, codes = np.unique(x[present], return_inverse=True)
    below = contingency_table(codes, labels[present], (len(points), len(total))).cumsum(axis=0)
    missing = np.bincount(labels[~present], minlength=len(total))
    by_missing = float(_gains(missing, total, min_rows))
    firsts, lasts = bound_spans(bins, points, closed_above=False)
    sides = np.stack([below[:-1], below[:-1] + missing])
    gains = _gains(sides, total, min_rows) * (firsts <= lasts)
    if by_missing >= gains.max(initial=0):
        return by_missing, Missing(column, bool(_impurity(missing) > _impurity(total - missing)))
    missing_below, cut = map(int, np.unravel_index(gains.argmax(), gains.shape))
    gains, lower = gains[missing_below], sides[missing_below, cut]
    upper = bool(_impurity(lower) <= _impurity(total - lower))
    closed_above = upper and column.kind == "number"
    firsts, lasts = bound_spans(bins, points, closed_above)
    # Rounding may cost a share of what is left to gain: nothing if the split is perfect.
    loss = 4 * ROUNDING_LOSS * min(gains[cut], _impurity(lower), _impurity(total - lower))
    worse = np.flatnonzero(gains < gains[cut] - loss)
    first = firsts[worse[worse < cut].max(initial=-1) + 1]
    last = lasts[worse[worse > cut].min(initial=len(gains)) - 1]
    if first > last:
        return by_missing, Missing(column)
    near = float(np.clip(firsts[cut] if closed_above else lasts[cut], first, last))
    bound = column.value_at(roundest(column.scale, float(first), float(last), near))
    low, high = (None, bound) if upper else (bound, None)
    or_missing = bool(missing.any()) and bool(missing_below) == upper
    return float(gains[cut]), Range(column, low, high, or_missing=or_missing)


def _holds(leaf: _Leaf, n_rows: int) -> np.ndarray:
    return np.logical_and.reduce([np.ones(n_rows, bool), *(test.holds for test in leaf.tests)])


def _predict(leaves: Sequence[_Leaf], n_rows: int) -> np.ndarray:
    return np.select([_holds(leaf, n_rows) for leaf in leaves], [leaf.group for leaf in leaves])


def _prune(leaves: list[_Leaf], labels: np.ndarray, min_rows: float) -> list[_Leaf]:
    """Drop the conditions that put no row right, then the lines that put too few right.

    A small group keeps a line however little it adds.
    """
    n_rows = len(labels)

    def choices(lines: list[_Leaf]) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """From the last line up: the rows that reach it, and what it gains over those below."""
        taken = np.logical_or.accumulate([_holds(line, n_rows) for line in lines])
        is_right = labels == lines[-1].group
        for place in range(len(lines) - 2, -1, -1):
            reach = ~taken[place - 1] if place else np.ones(n_rows, bool)
            is_own = labels == lines[place].group
            yield place, reach & is_own, reach * (is_own.astype(np.int8) - is_right)
            if place not in dropped:
                is_right = np.where(_holds(lines[place], n_rows), is_own, is_right)

    dropped: set[int] = set()
    for place, _, gains in choices(leaves):
        for test in leaves[place].tests:
            line = leaves[place]
            shorter = replace(line, tests=tuple(t for t in line.tests if t is not test))
            if shorter.tests and gains[_holds(shorter, n_rows) & ~test.holds].sum() >= 0:
                leaves[place] = shorter
    for place, own, gains in choices(leaves):
        holds, group = _holds(leaves[place], n_rows), leaves[place].group
        cost = min(LINE_COST * n_rows, np.count_nonzero(labels == group) / 10)
        if gains[holds].sum() <= cost or np.count_nonzero(own & holds) < min_rows:
            dropped.add(place)
    return [leaf for place, leaf in enumerate(leaves) if place not in dropped]


def _evaluate(table: Table, leaves: Sequence[_Leaf], groups: np.ndarray) -> DecisionList:
    """Count, over all rows, those that each line takes and puts in their own group."""
    rules = [tuple(test.condition for test in leaf.tests) for leaf in leaves]
    tests = [conjunction(conditions).alias(str(i)) for i, conditions in enumerate(rules)]
    weights, n_right = table.weights(), np.zeros(len(leaves))
    for place, block in table.blocks([c.column for conditions in rules for c in conditions]):
        is_left, holds = np.ones(block.height, dtype=bool), block.with_columns(tests)
        for i, leaf in enumerate(leaves):
            taken = is_left & holds[str(i)].to_numpy()
            is_left ^= taken
            taken &= groups[place] == leaf.group
            n_right[i] += np.count_nonzero(taken) if weights is None else weights[place] @ taken
    n_rows = table.n_rows if weights is None else float(weights.sum())
    found = tuple(map(Line, rules, (leaf.group for leaf in leaves), n_right.tolist()))
    return DecisionList(found, min(1.0, share(float(n_right.sum()), n_rows)))
