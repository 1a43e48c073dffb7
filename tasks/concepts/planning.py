"""The generalisation plan: the level of each attribute, and the reason for every change.

Thresholds are named as by Han and Kamber: T (attribute), U (analytical) and R (relevance).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.concepts.classes import LabelledRows
from tablesurvey.tasks.concepts.hierarchies import MAX_LISTED
from tablesurvey.tasks.concepts.relevance import DIGITS, Attribute
from tablesurvey.tasks.concepts.results import AttributeDecision, LevelRelevance, Reason
from tablesurvey.tasks.options.concepts import ConceptOptions
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.sample import take_rows
from tablesurvey.tasks.sample_sizes import CONCEPT_ROWS
from tablesurvey.tasks.stats.counts import contingency_table, renumber
from tablesurvey.tasks.stats.information import score_relevance

# The height of each attribute that is still in the relation.
Plan = dict[Attribute, int]

# The attributes that forward selection tries, however wide the table.
N_SHORTLISTED = 16
# A tuple of more conditions than this no longer reads as one idea.
MAX_ATTRIBUTES = 4
# A step must add this share of the relevance so far, or of what is left to 1 if that is less.
MIN_STEP_SHARE = 0.05


@dataclass(frozen=True)
class _Candidate:
    plan: Plan
    tuples: np.ndarray  # a code for each row
    n_tuples: int
    relevance: float  # the share of the classes' entropy that the tuples remove, beyond chance


def select_forward(
    rows: LabelledRows, finest: Plan, target: int | None, most_tuples: int
) -> list[Plan]:
    """Plans from the richest down to the empty one, each a generalisation of the one before.

    Each step adds an attribute or drills one down, whichever gains the most relevance for its
    new tuples. If everything fits as it is, everything is kept.
    """
    shortlist = sorted(finest, key=lambda a: -_best_relevance(a, finest[a]))[:N_SHORTLISTED]
    search = _ForwardSelection(rows, {a: finest[a] for a in shortlist}, target, most_tuples)
    plans: list[Plan] = []
    candidate: _Candidate | None = search.start()
    while candidate is not None:
        plans.insert(0, candidate.plan)
        candidate = search.best_step(candidate)
    if len(shortlist) == len(finest) and search.fits(finest):
        plans.insert(0, finest)
    return plans


def _best_relevance(attribute: Attribute, start: int) -> float:
    found = [level.relevance for level in attribute.levels[start:]]
    return max(
        (round(relevance.beyond_chance, DIGITS) for relevance in found if relevance), default=0.0
    )


class _ForwardSelection:
    """Greedy search over the shortlisted attributes' levels, on a stratified sample."""

    def __init__(
        self, rows: LabelledRows, finest: Plan, target: int | None, most_tuples: int
    ) -> None:
        index, self.weights = _stratified_sample(rows)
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
            level_key: renumber(level.integer_codes(frame[level.column.key]))
            for level_key, level in levels.items()
        }

    def start(self) -> _Candidate:
        return _Candidate({}, np.zeros(len(self.groups), dtype=np.intp), 1, 0.0)

    def best_step(self, last: _Candidate) -> _Candidate | None:
        """The first step is taken however little it gains, so that there is a relation to show."""
        enough = last.relevance + MIN_STEP_SHARE * min(last.relevance, 1 - last.relevance) + 1e-9
        return max(
            (step for step in self._steps(last) if step.relevance > enough or not last.plan),
            key=lambda s: (
                (s.relevance - last.relevance) / math.log2(2 * s.n_tuples / last.n_tuples) ** 0.5
            ),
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
                    relevance = round(score_relevance(counts).beyond_chance, DIGITS)
                    yield _Candidate(plan | {attribute: height}, joint, n_tuples, relevance)

    def fits(self, plan: Plan) -> bool:
        tuples = self.start().tuples
        for level_key in plan.items():
            tuples = renumber(self.codes[level_key] * (tuples.max() + 1) + tuples)
            counts = self._count(tuples)
            if self._n_filled(counts) > self.most_tuples:
                return False
        return True

    def _count(self, tuples: np.ndarray) -> np.ndarray:
        shape = int(tuples.max()) + 1, self.n_classes
        return contingency_table(tuples, self.groups, shape, self.weights)

    def _n_filled(self, counts: np.ndarray) -> int:
        in_target = counts.sum(axis=1) if self.target is None else counts[:, self.target]
        return int(np.count_nonzero(in_target))


def _stratified_sample(rows: LabelledRows) -> tuple[np.ndarray, np.ndarray]:
    """Rows of every class, however rare, and weights that restore the classes' proportions."""
    weights = rows.weights()
    most = max(100, CONCEPT_ROWS // rows.n_classes)
    drawn, shares = [], []
    for group in range(rows.n_classes):
        members = np.flatnonzero((rows.labels == group) & (weights > 0))
        size = min(most, len(members))
        drawn.append(np.random.default_rng(group).choice(members, size, replace=False))
        shares.append(size / max(1, len(members)))
    index = np.concatenate(drawn)
    # The correction for chance reads weights as row counts. Scale them so that the most fully
    # sampled class keeps its sample size, and the mean row weighs at least 1.
    scale = max(shares) * max(1.0, np.count_nonzero(weights) / weights.sum())
    return index, weights[index] / np.array(shares)[rows.labels[index]] * scale


class Planner:
    """Starts from the plan that U, R and T give, which its methods then generalise further."""

    def __init__(
        self,
        attributes: Sequence[Attribute],
        options: ConceptOptions,
        named: bool,
        uses_relevance: bool,
    ) -> None:
        if options.relevance_threshold and not uses_relevance:
            raise InputError(
                "A relevance threshold needs a contrasting class, but the target holds every row."
            )
        self.attributes, self.options, self.uses_relevance = attributes, options, uses_relevance
        self.plan: Plan = {}
        self.reasons: dict[Attribute, tuple[Reason, float | None]] = {}
        self.candidates = {
            a: a.lowest(options.analytical_limit(a.name), in_target=False) for a in attributes
        }
        for attribute in attributes:
            height, self.reasons[attribute] = self._initial_height(attribute, named)
            if height is not None:
                self.plan[attribute] = height

    def _initial_height(
        self, attribute: Attribute, named: bool
    ) -> tuple[int | None, tuple[Reason, float | None]]:
        options = self.options
        analytical_limit, attribute_limit = (
            options.analytical_limit(attribute.name),
            options.attribute_limit(attribute.name),
        )
        if attribute.levels[0].constant and not named:
            return None, ("constant", None)
        start = self.candidates[attribute] if self.uses_relevance else 0
        if start is None:
            return None, self._too_many(attribute, analytical_limit)
        if options.relevance_threshold and self.score(attribute) < options.relevance_threshold:
            return None, ("irrelevant", options.relevance_threshold)
        height = attribute.lowest(attribute_limit, in_target=True, start=start)
        if height is None:
            return None, self._too_many(attribute, attribute_limit)
        if attribute.requested.fixed_height is not None:
            return height, ("asked", None)
        if height == 0:
            return height, ("few_values", attribute_limit)
        return height, (
            "attribute_threshold",
            analytical_limit if height == start else attribute_limit,
        )

    @staticmethod
    def _too_many(attribute: Attribute, limit: int) -> tuple[Reason, float | None]:
        if attribute.levels[0].is_key and not attribute.hierarchy.column.ordered:
            return "identifier", None
        return "expressed" if attribute.requested.expressed_by else "attribute_threshold", limit

    def score(self, attribute: Attribute) -> float:
        """The chosen measure at the level within U; below zero where there is no such level."""
        height = self.candidates[attribute]
        found = None if height is None else attribute.levels[height].relevance
        return (
            -1.0 if found is None else round(getattr(found, self.options.relevance_measure), DIGITS)
        )

    def adopt(self, chosen: Plan) -> None:
        for attribute, height in self.plan.items():
            if attribute not in chosen:
                self.reasons[attribute] = "redundant", self.options.relation_threshold
            elif chosen[attribute] > height:
                self.reasons[attribute] = "relation_threshold", self.options.relation_threshold
        self.plan = chosen

    def keep_first(self, n_attributes: int) -> None:
        for attribute in sorted(self.plan, key=lambda a: -self.score(a))[n_attributes:]:
            self._generalise(attribute, None)

    def generalise_further(self) -> bool:
        """Move the attribute with the most values up; of equals, the least relevant or the last."""
        free = [a for a in reversed(self.plan) if a.requested.fixed_height is None]
        if not free:
            return False
        widest = max(free, key=lambda a: (a.levels[self.plan[a]].n_target_values, -self.score(a)))
        height = self.plan[widest]
        n_values = widest.levels[height].n_target_values
        self._generalise(widest, widest.lowest(n_values, in_target=True, start=height + 1))
        return True

    def _generalise(self, attribute: Attribute, height: int | None) -> None:
        self.reasons[attribute] = "relation_threshold", self.options.relation_threshold
        if height is None:
            del self.plan[attribute]
        else:
            self.plan[attribute] = height

    def decisions(
        self, n_concepts: dict[Attribute, int], cells: pl.DataFrame
    ) -> tuple[AttributeDecision, ...]:
        """Those in the relation first, in its order."""
        kept = [self._fate_of_kept(a, n_concepts[a], cells) for a in self.plan]
        removed = [self._fate_of_removed(a) for a in self.attributes if a not in self.plan]
        return (*kept, *removed)

    def _fate_of_kept(
        self, attribute: Attribute, n_concepts: int, cells: pl.DataFrame
    ) -> AttributeDecision:
        height = self.plan[attribute]
        level = attribute.hierarchy.levels[height]
        reason, limit = self.reasons[attribute]
        return AttributeDecision(
            attribute.name,
            "generalised" if height else "kept",
            reason,
            self._n_values(attribute) if height else n_concepts,
            attribute.hierarchy.axis(height),
            n_concepts,
            limit,
            missed=tuple(level.missed(cells[level.column.key])[:MAX_LISTED]),
        )

    def _fate_of_removed(self, attribute: Attribute) -> AttributeDecision:
        reason, limit = self.reasons[attribute]
        other = attribute.requested.expressed_by if reason == "expressed" else None
        n_values = self._n_values(attribute)
        return AttributeDecision(
            attribute.name, "removed", reason, n_values, limit=limit, other=other
        )

    def _n_values(self, attribute: Attribute) -> int:
        own = attribute.levels[0]
        return own.n_values if self.uses_relevance else own.n_target_values

    def relevance(self) -> tuple[LevelRelevance, ...]:
        return tuple(
            LevelRelevance(
                attribute.hierarchy.axis(height),
                level.n_values,
                height == self.candidates[attribute],
                level.relevance.information_gain,
                level.relevance.gain_ratio,
                level.relevance.gini,
                level.relevance.chi_square,
                level.relevance.uncertainty,
            )
            for attribute in sorted(self.attributes, key=lambda a: -self.score(a))
            for height, level in enumerate(attribute.levels)
            if level.relevance
        )
