"""The generalisation plan: the level of each attribute, and the reason for every change."""

from collections.abc import Sequence

import polars as pl

from tablesurvey.tasks.concepts.attributes import DIGITS, Attribute
from tablesurvey.tasks.concepts.hierarchies import MOST_LISTED
from tablesurvey.tasks.concepts.results import Fate, LevelRelevance, Reason
from tablesurvey.tasks.concepts.selection import Plan
from tablesurvey.tasks.options.concepts import ConceptOptions
from tablesurvey.tasks.outcomes import InputError


class Planner:
    """Starts from the plan that U, R and T give, which its methods then generalise further."""

    def __init__(
        self, attributes: Sequence[Attribute], options: ConceptOptions, named: bool, analysing: bool
    ) -> None:
        if options.relevance_threshold and not analysing:
            raise InputError(
                "A relevance threshold needs a contrasting class, but the target holds every row."
            )
        self.attributes, self.options, self.analysing = attributes, options, analysing
        self.plan: Plan = {}
        self.reasons: dict[Attribute, tuple[Reason, float | None]] = {}
        self.candidates = {
            a: a.lowest(options.loose_limit(a.name), planned=False) for a in attributes
        }
        for attribute in attributes:
            height, self.reasons[attribute] = self._place(attribute, named)
            if height is not None:
                self.plan[attribute] = height

    def _place(
        self, attribute: Attribute, named: bool
    ) -> tuple[int | None, tuple[Reason, float | None]]:
        options = self.options
        loose, tight = options.loose_limit(attribute.name), options.tight_limit(attribute.name)
        if attribute.levels[0].constant and not named:
            return None, ("constant", None)
        start = self.candidates[attribute] if self.analysing else 0
        if start is None:
            return None, self._too_many(attribute, loose)
        if options.relevance_threshold and self.score(attribute) < options.relevance_threshold:
            return None, ("irrelevant", options.relevance_threshold)
        height = attribute.lowest(tight, planned=True, start=start)
        if height is None:
            return None, self._too_many(attribute, tight)
        if attribute.asked.pinned is not None:
            return height, ("asked", None)
        if height == 0:
            return height, ("few_values", tight)
        return height, ("attribute_threshold", loose if height == start else tight)

    @staticmethod
    def _too_many(attribute: Attribute, limit: int) -> tuple[Reason, float | None]:
        if attribute.levels[0].names_rows and not attribute.hierarchy.column.ordered:
            return "identifier", None
        return "expressed" if attribute.asked.expressed_by else "attribute_threshold", limit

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
            self._raise(attribute, None)

    def generalise_widest(self) -> bool:
        """Move the attribute with the most values up; of equals, the least relevant or the last."""
        free = [a for a in reversed(self.plan) if a.asked.pinned is None]
        if not free:
            return False
        widest = max(free, key=lambda a: (a.levels[self.plan[a]].n_planned, -self.score(a)))
        height = self.plan[widest]
        n_values = widest.levels[height].n_planned
        self._raise(widest, widest.lowest(n_values, planned=True, start=height + 1))
        return True

    def _raise(self, attribute: Attribute, height: int | None) -> None:
        self.reasons[attribute] = "relation_threshold", self.options.relation_threshold
        if height is None:
            del self.plan[attribute]
        else:
            self.plan[attribute] = height

    def fates(self, n_concepts: dict[Attribute, int], cells: pl.DataFrame) -> tuple[Fate, ...]:
        """Those in the relation first, in its order."""
        kept = [self._fate_of_kept(a, n_concepts[a], cells) for a in self.plan]
        removed = [self._fate_of_removed(a) for a in self.attributes if a not in self.plan]
        return (*kept, *removed)

    def _fate_of_kept(self, attribute: Attribute, n_concepts: int, cells: pl.DataFrame) -> Fate:
        height = self.plan[attribute]
        level = attribute.hierarchy.levels[height]
        reason, limit = self.reasons[attribute]
        return Fate(
            attribute.name,
            "generalised" if height else "kept",
            reason,
            self._n_values(attribute) if height else n_concepts,
            attribute.hierarchy.axis(height),
            n_concepts,
            limit,
            missed=tuple(level.missed(cells[level.column.key])[:MOST_LISTED]),
        )

    def _fate_of_removed(self, attribute: Attribute) -> Fate:
        reason, limit = self.reasons[attribute]
        other = attribute.asked.expressed_by if reason == "expressed" else None
        n_values = self._n_values(attribute)
        return Fate(attribute.name, "removed", reason, n_values, limit=limit, other=other)

    def _n_values(self, attribute: Attribute) -> int:
        own = attribute.levels[0]
        return own.n_values if self.analysing else own.n_planned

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
