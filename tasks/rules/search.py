"""The search for the best conjunction: grow it a condition at a time, then refit each in turn."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Generic, TypeVar

import numpy as np

from tablesurvey.tasks.rules.bounds import BinnedCondition, refine_bounds
from tablesurvey.tasks.rules.conditions import Condition
from tablesurvey.tasks.rules.measures import Aim, CorrelationScore, Direction, GroupScore, Score
from tablesurvey.tasks.rules.search_space import SearchSpace, rank_by_separation
from tablesurvey.tasks.rules.splits import WIDTH, BestSplits, best_runs, best_sets

Goal = TypeVar("Goal", Aim, Direction)

# A longer rule is no longer read at a glance.
MAX_CONDITIONS = 3
# The share of its score that a rule must gain to earn one more condition.
CONDITION_COST = 0.004
# A wider table is searched on the variables that do best alone or beside the best one.
MAX_VARIABLES = 36
# Refitting bounds on the values themselves can lift a rule past the best if it is this close.
CLOSE = 0.96
# A climb ends when no move gains this share, and nothing is retried once a rule scores this.
MIN_STEP = 0.0005
GOOD_ENOUGH = 0.985


@dataclass(frozen=True)
class Effort:
    n_starts: int
    n_rows: int  # searched of the group; the contrast gets twice as many, or more if need be


@dataclass(frozen=True)
class Split:
    """A condition while it is searched: the bins of one variable in which it holds."""

    variable: int
    chosen: bytes  # a flag for each bin
    brevity: float = field(compare=False)


@dataclass(frozen=True)
class Candidate:
    splits: tuple[Split, ...]
    score: float  # less what its length costs

    @property
    def brevity(self) -> float:
        return _brevity(self.splits)


class LocalSearch(ABC, Generic[Goal]):
    """The climb, for any score that two histograms of each variable give."""

    _space: SearchSpace
    _rows: np.ndarray  # those searched, as places in the sample

    def __init__(self, n_starts: int):
        self._n_starts = n_starts
        self._climbed: dict[Goal, list[Candidate]] = {}
        self._masks: dict[Split, np.ndarray] = {}
        self._scans: dict[tuple[frozenset[Split], Goal], BestSplits] = {}

    @abstractmethod
    def _histograms(self, others: tuple[Split, ...], aim: Goal) -> np.ndarray:
        """Of the rows that meet `others`, as [group or contrast, variable, bin]."""

    @abstractmethod
    def _score(self, aim: Goal) -> Score: ...

    def _starts(self, aim: Goal) -> list[Candidate]:
        return self._ranked((), aim, self._n_starts)

    def best(self, aim: Goal) -> tuple[Condition, ...]:
        """The best conditions found, the most selective first; none if no row can be told apart."""
        optima = self._local_optima(aim)
        close = [
            optimum
            for optimum in optima[: self._n_starts]
            if optimum.score >= CLOSE * optima[0].score
        ]
        refined = [self._refine(candidate, aim) for candidate in close]
        return max(refined, key=lambda found: found[0], default=(0, ()))[1]

    def _local_optima(self, aim: Goal) -> list[Candidate]:
        """Where the climbs from the best single conditions end, the highest first."""
        if aim in self._climbed:
            return self._climbed[aim]
        optima = {}
        for start in dict.fromkeys(start.splits for start in self._starts(aim)):
            optimum = self._climb(start, aim)
            optima[frozenset(optimum.splits)] = optimum
            if optimum.score >= GOOD_ENOUGH and len(optimum.splits) < MAX_CONDITIONS:
                break
        self._climbed[aim] = sorted(optima.values(), key=lambda optimum: -optimum.score)
        return self._climbed[aim]

    def _climb(self, start: tuple[Split, ...], aim: Goal) -> Candidate:
        """Add a condition or replace one, on any variable, for as long as that helps."""
        best = Candidate(start, self._penalised_score(start, aim))
        while True:
            splits = best.splits
            may_grow = len(splits) < MAX_CONDITIONS and best.score < 1 - 2 * CONDITION_COST
            kept = [splits] if may_grow else []
            if len(splits) > 1 and best.score < GOOD_ENOUGH:
                kept += [splits[:i] + splits[i + 1 :] for i in range(len(splits))]
            moves = (found for others in kept for found in self._ranked(others, aim, 1))
            better = next(
                (move for move in moves if move.score > best.score * (1 + MIN_STEP)), None
            )
            if better is None:
                return self._prune(best, aim)
            best = better

    def _prune(self, candidate: Candidate, aim: Goal) -> Candidate:
        """Drop a condition that the later ones have made all but needless."""
        for split in candidate.splits:
            others = tuple(other for other in candidate.splits if other != split)
            if others and (score := self._penalised_score(others, aim)) >= candidate.score:
                candidate = Candidate(others, score)
        return candidate

    def _ranked(self, others: tuple[Split, ...], aim: Goal, most: int) -> list[Candidate]:
        """`others` with each further variable's best condition, the best first."""
        key = frozenset(others), aim
        if key not in self._scans:
            self._scans[key] = self._scan(others, aim)
        choices, brevity = self._scans[key], _brevity(others) * (1 - CONDITION_COST) ** bool(others)
        return [
            Candidate(
                (*others, Split(v, choices.chosen[v].tobytes(), float(choices.brevity[v]))),
                float(choices.scores[v]) * brevity,
            )
            for v in np.argsort(-choices.scores, kind="stable")[:most].tolist()
            if choices.scores[v] > 0
        ]

    def _scan(self, others: tuple[Split, ...], aim: Goal) -> BestSplits:
        a, b = self._histograms(others, aim).astype(np.float32)
        n_variables, n_ordered, score = len(a), self._space.n_ordered, self._score(aim)
        choices = BestSplits(np.zeros(n_variables), np.ones(n_variables), np.zeros(a.shape, bool))
        for choose, part in ((best_runs, slice(n_ordered)), (best_sets, slice(n_ordered, None))):
            if len(a[part]):
                found = choose(a[part], b[part], score)
                choices.scores[part], choices.brevity[part] = found.scores, found.brevity
                choices.chosen[part] = found.chosen
        choices.scores[[split.variable for split in others]] = 0
        return choices

    def _penalised_score(self, splits: tuple[Split, ...], aim: Goal) -> float:
        return self._score(aim).of(self.matched(splits)) * _brevity(splits)

    def matched(self, splits: Sequence[Split]) -> np.ndarray:
        """For each searched row, whether it meets them all."""
        for split in splits:
            if split not in self._masks:
                chosen = np.frombuffer(split.chosen, dtype=bool)
                self._masks[split] = chosen.take(self._space.codes[:, split.variable])
        return np.logical_and.reduce([self._masks[split] for split in splits])

    def _refine(self, candidate: Candidate, aim: Goal) -> tuple[float, tuple[Condition, ...]]:
        space = self._space
        binned = [
            BinnedCondition(
                space.bins[split.variable],
                np.frombuffer(split.chosen, dtype=bool),
                self.matched([split]),
                space.values[split.variable][self._rows]
                if split.variable < space.n_ordered
                else None,
            )
            for split in candidate.splits
        ]
        score, conditions = refine_bounds(binned, self._score(aim))
        return score * _brevity(candidate.splits), conditions


class Search(LocalSearch[Aim]):
    """Rules that tell some rows of the sample from others. Both must have rows."""

    def __init__(self, space: SearchSpace, inside: np.ndarray, against: np.ndarray, effort: Effort):
        super().__init__(effort.n_starts)
        members, others = np.flatnonzero(inside), np.flatnonzero(against)
        n_inside = min(len(members), effort.n_rows)
        # Thinning the contrast must leave enough rows to see a small group's intruders.
        n_against = max(2 * effort.n_rows, len(others) * effort.n_rows // (4 * len(members)))
        n_against = min(len(others), n_against)
        self._weight = len(others) / n_against * n_inside / len(members)
        self._rows = np.concatenate([members[:n_inside], others[:n_against]])
        self._n_inside = n_inside
        space = space.take(self._rows)
        if len(space.bins) > MAX_VARIABLES:
            space = space.narrow(self._shortlist(space, effort.n_rows // 4))
        self._use(space)

    def refitted(self, measure: Aim, aim: Aim) -> tuple[Condition, ...]:
        """The best rule by `measure` refitted for another aim; none if it meets that already."""
        for optimum in self._local_optima(measure)[:1]:
            if self._penalised_score(optimum.splits, aim) < self._penalised_score(
                optimum.splits, "s2"
            ):
                return self._refine(self._climb(optimum.splits, aim), aim)[1]
        return ()

    def singles(self, aim: Aim, most: int) -> list[tuple[Condition, ...]]:
        """The best rules of one condition, each on another variable."""
        refined = [self._refine(start, aim)[1] for start in self._ranked((), aim, most)]
        return [conditions for conditions in refined if conditions]

    def _use(self, space: SearchSpace) -> None:
        self._space = space
        n_variables = len(space.bins)
        # Each cell's place in the histograms as [group or contrast, variable, bin].
        self._cells = space.codes + np.arange(n_variables, dtype=np.int32) * WIDTH
        self._cells[self._n_inside :] += n_variables * WIDTH
        self._masks, self._scans = {}, {}

    def _shortlist(self, space: SearchSpace, n_rows: int) -> list[int]:
        def ranking(rows: np.ndarray) -> list[int]:
            inside = rows < self._n_inside
            return rank_by_separation(space, rows[inside][:n_rows], rows[~inside][: 2 * n_rows])

        alone = ranking(np.arange(len(self._rows)))
        self._use(space.narrow(alone[: MAX_VARIABLES // 2]))
        best = self._ranked((), "s2", 1)
        beside = ranking(np.flatnonzero(self.matched(best[0].splits))) if best else alone
        return list(dict.fromkeys(alone[: MAX_VARIABLES // 2] + beside))[:MAX_VARIABLES]

    def _starts(self, aim: Aim) -> list[Candidate]:
        # A loose first condition leaves the others more to work with.
        loose = (
            self._ranked((), "characterising", self._n_starts // 2) if self._n_starts > 1 else []
        )
        return super()._starts(aim) + loose

    def _histograms(self, others: tuple[Split, ...], aim: Aim) -> np.ndarray:
        cells = self._cells.compress(self.matched(others), axis=0) if others else self._cells
        counts = np.bincount(cells.ravel(), minlength=2 * cells.shape[1] * WIDTH)
        return counts.reshape(2, -1, WIDTH)

    def _score(self, aim: Aim) -> Score:
        return GroupScore(
            aim,
            self._n_inside,
            len(self._rows) - self._n_inside,
            self._weight,
            self._space.min_rows,
        )


class SubgroupSearch(LocalSearch[Direction]):
    """Rules for rows in which a number is high or low, such as what a model leaves unexplained."""

    def __init__(
        self,
        space: SearchSpace,
        rows: np.ndarray,
        numbers: np.ndarray,
        weights: np.ndarray,
        *,
        n_starts: int,
    ):
        """`space` holds only the `rows`. Each has a weight and a number, and the numbers vary."""
        super().__init__(n_starts)
        self._space, self._rows = space, rows
        high = (numbers - numbers.min()) / np.ptp(numbers)
        self._shares = np.array([high, 1 - high]) * weights
        self._scores = {
            "high": CorrelationScore(self._shares, space.min_rows),
            "low": CorrelationScore(self._shares[::-1], space.min_rows),
        }
        self._cells = space.codes + np.arange(len(space.bins)) * WIDTH
        self._counted: dict[frozenset[Split], np.ndarray] = {}

    def candidates(self, aim: Direction) -> list[Candidate]:
        """Where the climbs end, and every shorter rule within those; then where they start."""
        parts = (
            Candidate(splits, self._penalised_score(splits, aim))
            for optimum in self._local_optima(aim)
            for length in range(len(optimum.splits), 0, -1)
            for splits in combinations(optimum.splits, length)
        )
        return list({frozenset(c.splits): c for c in (*parts, *self._starts(aim))}.values())

    def conditions(self, candidate: Candidate, aim: Direction) -> tuple[Condition, ...]:
        return self._refine(candidate, aim)[1]

    def _histograms(self, others: tuple[Split, ...], aim: Direction) -> np.ndarray:
        if (key := frozenset(others)) not in self._counted:
            rows = np.flatnonzero(self.matched(others)) if others else slice(None)
            cells, n_variables = self._cells[rows].ravel(), len(self._space.bins)
            sums = [
                np.bincount(cells, side[rows].repeat(n_variables), n_variables * WIDTH)
                for side in self._shares
            ]
            self._counted[key] = np.reshape(sums, (2, n_variables, WIDTH))
        return self._counted[key] if aim == "high" else self._counted[key][::-1]

    def _score(self, aim: Direction) -> Score:
        return self._scores[aim]


def _brevity(splits: Sequence[Split]) -> float:
    """The first condition is free: a poor rule says more than none."""
    return math.prod(p.brevity for p in splits) * (1 - CONDITION_COST) ** max(len(splits) - 1, 0)
