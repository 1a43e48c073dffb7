"""Attribute-oriented induction, with the relevance analysis that goes before it."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from tablesurvey.tasks.concepts.attributes import Attribute, ask_for, count_levels
from tablesurvey.tasks.concepts.cells import (
    LabelledRows,
    Place,
    gather,
    levels_at,
    merge,
    read_aggregates,
    relation_of,
)
from tablesurvey.tasks.concepts.hierarchies import Hierarchies
from tablesurvey.tasks.concepts.levels import Level
from tablesurvey.tasks.concepts.planning import Planner
from tablesurvey.tasks.concepts.results import Induction, Relation
from tablesurvey.tasks.concepts.selection import Plan, choose_plans
from tablesurvey.tasks.options.concepts import ConceptOptions
from tablesurvey.tasks.outcomes import unknown

# Where no attributes are named and there is nothing to choose them by, the first ones serve.
MAX_UNNAMED = 12


@dataclass(frozen=True)
class Question:
    attributes: Sequence[str] = ()  # none: choose among all
    class_columns: Sequence[str] = ()  # those that define the classes, and so explain nothing
    target: int | None = None  # the class on which levels are planned; None for all together
    comparing: bool = True  # the other classes are shown too, so U binds even without R


def induce(
    rows: LabelledRows,
    hierarchies: Hierarchies,
    question: Question,
    options: ConceptOptions,
    sampled: LabelledRows | None = None,
) -> Induction:
    """The prime relation of all classes at the same levels. A sample may do for the planning."""
    aggregates = read_aggregates(rows.table, options.aggregates)
    planner = plan_attributes(sampled or rows, hierarchies, question, options)
    choosing = not question.attributes and options.relevance_threshold is None
    if choosing and rows.n_classes > 1 and planner.plan:
        plans = choose_plans(
            sampled or rows, planner.plan, question.target, options.relation_threshold
        )
        cells = gather(rows, _levels_from(plans[0]), aggregates)
        # Rare tuples may have escaped the search.
        planner.adopt(next(plan for plan in plans if _fits(cells, plan, question, options)))
    else:
        if not question.attributes:
            planner.keep_first(MAX_UNNAMED)
        cells = gather(rows, _levels_from(planner.plan), aggregates)
        while not _fits(cells, planner.plan, question, options) and planner.generalise_widest():
            cells = merge(cells, _levels_from(planner.plan))
    relation = relation_of(cells, places_of(planner.plan), rows.n_classes, aggregates)
    shown = None if planner.analysing else question.target
    fates = planner.fates(_n_concepts(relation, planner.plan, shown), cells)
    return Induction(relation, fates, planner.relevance())


def plan_attributes(
    rows: LabelledRows, hierarchies: Hierarchies, question: Question, options: ConceptOptions
) -> Planner:
    """Apply U, R and T to every attribute."""
    options.check_thresholds()
    for name in (*options.attribute_thresholds, *options.analytical_thresholds):
        if name not in hierarchies.by_name:
            raise unknown("attribute", name, hierarchies.by_name)
    asked = ask_for(hierarchies, question.attributes, question.class_columns)
    most_values = max((options.loose_limit(a.hierarchy.name) for a in asked), default=0)
    attributes = count_levels(rows, asked, question.target, most_values)
    analysing = question.comparing or options.relevance_threshold is not None
    return Planner(attributes, options, bool(question.attributes), analysing and rows.n_classes > 1)


def places_of(plan: Plan) -> list[Place]:
    return [(attribute.hierarchy, height) for attribute, height in plan.items()]


def _levels_from(plan: Plan) -> list[Level]:
    return [level for a, height in plan.items() for level in a.hierarchy.lowest_levels(height)]


def _fits(cells: pl.DataFrame, plan: Plan, question: Question, options: ConceptOptions) -> bool:
    if question.target is not None:
        cells = cells.filter(pl.col("group") == question.target)
    levels = levels_at(places_of(plan))
    codes = {str(i): level.codes(cells[level.column.key]) for i, level in enumerate(levels)}
    return not plan or pl.DataFrame(codes).n_unique() <= options.relation_threshold


def _n_concepts(relation: Relation, plan: Plan, target: int | None) -> dict[Attribute, int]:
    tuples = relation.tuples if target is None else relation.of_class(target)
    return {
        attribute: len({item.concepts[i] for item in tuples} - {None})
        for i, attribute in enumerate(plan)
    }
