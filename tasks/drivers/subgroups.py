"""Subgroups by forward selection: each is the best rule on what the earlier ones leave unexplained.

They are chosen on one part of the sample, and kept only if they hold on the other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import get_args

import numpy as np
import polars as pl

from tablesurvey.tasks.rules.conditions import conjunction
from tablesurvey.tasks.rules.evaluation import Conditions
from tablesurvey.tasks.rules.measures import CORRELATION_ROOT, Direction
from tablesurvey.tasks.rules.results import HANDFUL, MIN_ODDS_RATIO
from tablesurvey.tasks.rules.search import Candidate, SubgroupSearch
from tablesurvey.tasks.rules.search_space import SearchSpace
from tablesurvey.tasks.sample_sizes import SUBGROUP_ROWS
from tablesurvey.tasks.stats.significance import odds_differ, score_test, z_of

MAX_SUBGROUPS = 8
CONFIRMING_SHARE = 1 / 3
# A rule must hold on the confirming rows at this level; later ones at less with each failure. If no
# variable goes with the target by itself, the first is the only sign that anything does.
P_VALUE, P_VALUE_IN_DOUBT = 0.05, 0.01
# The search ends when so many rules have failed to hold.
MAX_FAILURES = 4
N_STARTS = 3
# A rule for more of the rows only negates several causes at once, and hides them.
MAX_SHARE = 2 / 3
# A rule that shares more of their rows (Jaccard) with an earlier one is that one in other words.
MAX_OVERLAP = 0.7
# A subgroup's mean lies this many standard deviations from the base: Cohen's small effect.
MIN_EFFECT = 0.2
# A rule is not worth reading for less than this share of the outcome's variance.
MIN_GAIN = 0.002
# Nor for less of a class's variance than so many average rows have: it mends a few mistakes.
MIN_GAINED_ROWS = 5
# A rule needs this many searched rows, or too few confirming ones would meet it to tell.
MIN_ROWS = 2 * HANDFUL
# About the chi-square that picking the best of many conditions gains by chance, for each one.
OPTIMISM = 5


@dataclass(frozen=True)
class Evidence:
    """The sampled rows that have a target."""

    frame: pl.DataFrame
    outcomes: np.ndarray  # [outcome, row], from 0 to 1
    units: np.ndarray  # rows that are one piece of evidence share a number, given in random order
    are_rates: bool

    @property
    def confirming(self) -> np.ndarray:
        return self.units < CONFIRMING_SHARE * (self.units.max() + 1)


@dataclass(frozen=True)
class Selected:
    conditions: Conditions
    outcome: int
    direction: Direction
    mask: np.ndarray  # over the evidence
    gain: float  # the share of the outcome's variance that it adds to the earlier subgroups


def select_subgroups(
    space: SearchSpace, evidence: Evidence, in_doubt: bool
) -> tuple[list[Selected], int]:
    """The subgroups, and how many rows were searched. Each outcome gets one, then they compete."""
    n_units = int(evidence.units.max()) + 1
    if not space.bins or n_units < 3 * MIN_ROWS:
        return [], 0
    space = replace(space, min_rows=max(space.min_rows, MIN_ROWS * len(evidence.units) / n_units))
    selections = [_Selection(space, evidence, i) for i in range(len(evidence.outcomes))]
    streams = [selection.confirmed(in_doubt) for selection in selections]
    waiting = [next(stream, None) for stream in streams]
    found: list[Selected] = []
    while len(found) < MAX_SUBGROUPS and any(waiting):
        if found and waiting[found[-1].outcome] is found[-1]:
            waiting[found[-1].outcome] = next(streams[found[-1].outcome], None)
        else:
            served = {selected.outcome for selected in found}
            found.append(
                max(filter(None, waiting), key=lambda s: (s.outcome not in served, s.gain))
            )
    return found, max(len(selection.rows) for selection in selections)


class _Selection:
    """The subgroups of one outcome."""

    def __init__(self, space: SearchSpace, evidence: Evidence, outcome: int):
        self.evidence, self.outcome, self.y = evidence, outcome, evidence.outcomes[outcome]
        self.held = np.flatnonzero(evidence.confirming)
        self.rows, self.weights = _thin(np.flatnonzero(~evidence.confirming), self.y)
        self.space, self.weighted = space.take(self.rows), self.y[self.rows] * self.weights
        self.mean, self.deviation = float(self.y.mean()), float(self.y.std())
        self.is_alone = len(evidence.outcomes) == 1
        self.kept: list[np.ndarray] = []  # each confirmed subgroup's mask over the searched rows
        self.min_gain = max(MIN_GAIN, MIN_GAINED_ROWS / len(self.rows) * evidence.are_rates)

    def confirmed(self, in_doubt: bool) -> Iterator[Selected]:
        """A rule that fails stays in the search's model, so that it is not proposed again."""
        if np.count_nonzero(self.y) < HANDFUL:  # too rare a class for any rule to hold
            return
        searched = _LinearModel(self.y[self.rows], self.weights)
        held = _LinearModel(self.y[self.held], np.ones(len(self.held)))
        n_failures = 0
        for proposed in self._proposals(searched):
            searched.add(proposed.mask[self.rows])
            p_value = P_VALUE / (1 + n_failures) if self.kept else P_VALUE
            if in_doubt and not self.kept:
                p_value = P_VALUE_IN_DOUBT / len(self.evidence.outcomes) / MAX_FAILURES
            if self._holds(proposed, held, z_of(p_value)):
                held.add(proposed.mask[self.held])
                self.kept.append(proposed.mask[self.rows])
                yield proposed
            elif (n_failures := n_failures + 1) == MAX_FAILURES:
                return

    def _proposals(self, model: "_LinearModel") -> Iterator[Selected]:
        """The caller adds each to the model."""
        while model.unexplained >= self.min_gain:
            search = SubgroupSearch(
                self.space,
                self.rows,
                model.residuals,
                self.weights,
                n_starts=N_STARTS if self.is_alone else N_STARTS - 1,
            )
            # One of several classes is first told by where it is, not by where it is not.
            best = None if self.kept or self.is_alone else self._best(search, model, ["high"])
            best = best or self._best(search, model, get_args(Direction))
            if not best:
                return
            # A reader wants both ends of the outcome itself, before any correction to them.
            wants_opposite = not self.kept and self.is_alone
            yield best
            opposite: Direction = "low" if best.direction == "high" else "high"
            if wants_opposite and (other := self._best(search, model, [opposite])):
                yield other

    def _best(
        self, search: SubgroupSearch, model: "_LinearModel", directions: Sequence[Direction]
    ) -> Selected | None:
        options = []
        for aim in directions:
            for candidate in search.candidates(aim):
                mask = search.matched(candidate.splits)
                if self._is_distinct(mask) and self._is_productive(search, candidate, aim):
                    gain = model.gain(mask) * candidate.brevity ** (2 * CORRELATION_ROOT)
                    chance = OPTIMISM * len(candidate.splits) * model.unexplained / len(mask)
                    options.append((gain - chance, mask, candidate, aim))
        # Of a rule and its negation, which gain the same, the one with fewer rows says more.
        options.sort(key=lambda option: (-round(option[0], 9), option[1].sum()))
        for _, _, candidate, direction in options:
            conditions = search.conditions(candidate, direction)
            if not conditions:
                continue
            mask = self.evidence.frame.select(conjunction(conditions)).to_series().to_numpy()
            gain = model.gain(mask[self.rows])
            if gain >= self.min_gain and self._is_distinct(mask[self.rows]):
                return Selected(conditions, self.outcome, direction, mask, gain)
        return None

    def _is_distinct(self, searched: np.ndarray) -> bool:
        """From the whole table, and from the earlier subgroups."""
        return self.weights @ searched <= MAX_SHARE * self.weights.sum() and all(
            self.weights @ (searched & other) <= MAX_OVERLAP * (self.weights @ (searched | other))
            for other in self.kept
        )

    def _mean(self, searched: np.ndarray) -> float:
        return float(self.weighted @ searched / (self.weights @ searched))

    def _is_productive(self, search: SubgroupSearch, candidate: Candidate, aim: Direction) -> bool:
        """Whether the rule stands out, and each condition moves the outcome the rule's way."""
        splits, sign = candidate.splits, 1 if aim == "high" else -1
        mean = self._mean(search.matched(splits))
        shorter = combinations(splits, len(splits) - 1) if len(splits) > 1 else ()
        gains = (sign * (mean - self._mean(search.matched(rest))) for rest in shorter)
        return self._stands_out(mean, aim) and all(gain > 0 for gain in gains)

    def _stands_out(self, mean: float, direction: Direction) -> bool:
        if (mean > self.mean) != (direction == "high"):
            return False
        if self.evidence.are_rates:
            return odds_differ(mean, self.mean, MIN_ODDS_RATIO)
        return abs(mean - self.mean) >= MIN_EFFECT * self.deviation

    def _holds(self, proposed: Selected, model: "_LinearModel", z: float) -> bool:
        """Whether it has enough rows, and shows in the held ones both alone and given the rest."""
        mask, units = proposed.mask, self.evidence.units
        if np.count_nonzero(np.bincount(units[mask])) < MIN_ROWS:
            return False
        sign = 1 if proposed.direction == "high" else -1
        inside, y = mask[self.held], self.y[self.held]
        tests = (inside - inside.mean(), y - y.mean()), (model.orthogonal(inside), model.residuals)
        return self._stands_out(float(self.y[mask].mean()), proposed.direction) and all(
            sign * score_test(term, residuals, units[self.held]) >= z for term, residuals in tests
        )


def _thin(rows: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows to search and their weights. A dominant value's rows are thinned first."""
    usual = y[rows] == np.median(y[rows])
    common, rare = rows[usual], rows[~usual]
    n_rare = min(len(rare), max(SUBGROUP_ROWS // 2, SUBGROUP_ROWS * len(rare) // len(rows)))
    parts = [(common, min(len(common), SUBGROUP_ROWS - n_rare)), (rare, n_rare)]
    weights = np.concatenate([np.full(n, len(part) / max(n, 1)) for part, n in parts])
    return np.concatenate([part[:n] for part, n in parts]), weights / weights.min()


class _LinearModel:
    """Weighted least squares on indicators, grown a term at a time by Gram-Schmidt."""

    def __init__(self, y: np.ndarray, weights: np.ndarray):
        self._weights = weights
        self._basis = np.full((1, len(y)), weights.sum() ** -0.5)
        self.residuals = self.orthogonal(y)
        self._total = max(self._squares(self.residuals), 1e-12)

    @property
    def unexplained(self) -> float:
        return self._squares(self.residuals) / self._total

    def orthogonal(self, x: np.ndarray) -> np.ndarray:
        """What the terms so far leave of `x`."""
        return x - self._basis @ (self._weights * x) @ self._basis

    def gain(self, mask: np.ndarray) -> float:
        """The share of the variance that a further term would explain."""
        return float(self._direction(mask) @ (self._weights * self.residuals)) ** 2 / self._total

    def add(self, mask: np.ndarray) -> None:
        self._basis = np.vstack([self._basis, self._direction(mask)])
        self.residuals = self.orthogonal(self.residuals)

    def _direction(self, mask: np.ndarray) -> np.ndarray:
        new = self.orthogonal(mask)
        squares = self._squares(new)
        return new / squares**0.5 if squares > 1e-6 else np.zeros(len(mask))

    def _squares(self, x: np.ndarray) -> float:
        return float(self._weights @ x**2)
