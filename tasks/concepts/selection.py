"""Choose attributes and levels where the user named none: the most telling relation that fits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.concepts.attributes import DIGITS, Attribute
from tablesurvey.tasks.concepts.cells import LabelledRows
from tablesurvey.tasks.sample import take_rows
from tablesurvey.tasks.sample_sizes import CONCEPT_ROWS
from tablesurvey.tasks.stats.counts import contingency_table, renumber
from tablesurvey.tasks.stats.information import score_relevance

# The height of each attribute that is still in the relation.
Plan = dict[Attribute, int]

# These bound the search, whatever the size of the table.
N_SHORTLISTED = 16
# A tuple of more conditions than this no longer reads as one idea.
MAX_ATTRIBUTES = 4
# A step must add this share of what is known about the classes, or of what is left to know.
MIN_STEP_SHARE = 0.05


@dataclass(frozen=True)
class _Candidate:
    plan: Plan
    tuples: np.ndarray  # a code for each row
    n_tuples: int
    known: float  # the share of the classes' entropy that the tuples remove, beyond chance


def choose_plans(
    rows: LabelledRows, finest: Plan, target: int | None, most_tuples: int
) -> list[Plan]:
    """Plans from the richest down to the empty one, each a generalisation of the one before.

    Each step adds an attribute or drills one down, whichever tells the most for the tuples it
    costs. If everything fits as it is, everything is kept.
    """
    shortlist = sorted(finest, key=lambda a: -_best_known(a, finest[a]))[:N_SHORTLISTED]
    search = _PlanSearch(rows, {a: finest[a] for a in shortlist}, target, most_tuples)
    plans: list[Plan] = []
    candidate: _Candidate | None = search.start()
    while candidate is not None:
        plans.insert(0, candidate.plan)
        candidate = search.best_step(candidate)
    if len(shortlist) == len(finest) and search.fits(finest):
        plans.insert(0, finest)
    return plans


def _best_known(attribute: Attribute, start: int) -> float:
    found = [level.relevance for level in attribute.levels[start:]]
    return max(
        (round(relevance.beyond_chance, DIGITS) for relevance in found if relevance), default=0.0
    )


class _PlanSearch:
    """The shortlisted levels of some rows from every class."""

    def __init__(
        self, rows: LabelledRows, finest: Plan, target: int | None, most_tuples: int
    ) -> None:
        index, self.weights = _thin(rows)
        self.groups, self.n_classes = rows.labels[index].astype(np.intp), rows.n_classes
        self.target, self.most_tuples = target, most_tuples
        levels = {
            (attribute, height): level
            for attribute, start in finest.items()
            for height, level in enumerate(attribute.hierarchy.levels[start:], start)
            if not attribute.levels[height].constant
        }
        columns = tuple({level.column.key: level.column for level in levels.values()}.values())
        frame = take_rows(rows.table, columns, index)
        self.codes = {
            place: renumber(level.numbered(frame[level.column.key]))
            for place, level in levels.items()
        }

    def start(self) -> _Candidate:
        return _Candidate({}, np.zeros(len(self.groups), dtype=np.intp), 1, 0.0)

    def best_step(self, last: _Candidate) -> _Candidate | None:
        """The first step is taken however little it tells, so that there is a relation to show."""
        enough = last.known + MIN_STEP_SHARE * min(last.known, 1 - last.known) + 1e-9
        return max(
            (step for step in self._steps(last) if step.known > enough or not last.plan),
            key=lambda s: (s.known - last.known) / math.log2(2 * s.n_tuples / last.n_tuples) ** 0.5,
            default=None,
        )

    def _steps(self, last: _Candidate) -> Iterator[_Candidate]:
        plan, tuples = last.plan, renumber(last.tuples)
        n_codes = tuples.max() + 1
        for (attribute, height), codes in self.codes.items():
            if height < plan[attribute] if attribute in plan else len(plan) < MAX_ATTRIBUTES:
                joint = codes * n_codes + tuples
                counts = self._count(joint)
                n_tuples = self._n_filled(counts)
                if n_tuples <= self.most_tuples:
                    known = round(score_relevance(counts).beyond_chance, DIGITS)
                    yield _Candidate(plan | {attribute: height}, joint, n_tuples, known)

    def fits(self, plan: Plan) -> bool:
        tuples = self.start().tuples
        for place in plan.items():
            tuples = renumber(self.codes[place] * (tuples.max() + 1) + tuples)
            counts = self._count(tuples)
            if self._n_filled(counts) > self.most_tuples:
                return False
        return True

    def _count(self, tuples: np.ndarray) -> np.ndarray:
        shape = int(tuples.max()) + 1, self.n_classes
        return contingency_table(tuples, self.groups, shape, self.weights)

    def _n_filled(self, counts: np.ndarray) -> int:
        planned = counts.sum(axis=1) if self.target is None else counts[:, self.target]
        return int(np.count_nonzero(planned))


def _thin(rows: LabelledRows) -> tuple[np.ndarray, np.ndarray]:
    """Rows of every class, however rare, and weights that restore the classes' proportions."""
    weights = rows.weights()
    most = max(100, CONCEPT_ROWS // rows.n_classes)
    picks, shares = [], []
    for group in range(rows.n_classes):
        members = np.flatnonzero((rows.labels == group) & (weights > 0))
        size = min(most, len(members))
        picks.append(np.random.default_rng(group).choice(members, size, replace=False))
        shares.append(size / max(1, len(members)))
    index = np.concatenate(picks)
    # Chance is judged by the rows at hand of the rarest class, each as one row at least.
    scale = max(shares) * max(1.0, np.count_nonzero(weights) / weights.sum())
    return index, weights[index] / np.array(shares)[rows.labels[index]] * scale
