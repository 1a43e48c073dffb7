"""Attribute-oriented induction: from classes of rows to their prime relation."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from tablesurvey.tasks.concepts.classes import LabelledRows
from tablesurvey.tasks.concepts.cube import (
    Dimension,
    aggregate_rows,
    levels_at,
    merge_cells,
    read_aggregates,
    relation_of,
)
from tablesurvey.tasks.concepts.decision_tree import tree_of_relation
from tablesurvey.tasks.concepts.hierarchies import ConceptHierarchy, Hierarchies
from tablesurvey.tasks.concepts.levels import Level
from tablesurvey.tasks.concepts.planning import Plan, Planner, select_forward
from tablesurvey.tasks.concepts.relevance import Attribute, count_levels, request_attributes
from tablesurvey.tasks.concepts.results import Concepts, Induction, Relation
from tablesurvey.tasks.options.concepts import ConceptOptions
from tablesurvey.tasks.outcomes import Skipped, unknown
from tablesurvey.tasks.rules import Groups
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import FIT_ROWS
from tablesurvey.tasks.table import Table

# The attributes kept where the user names none and forward selection does not apply.
MAX_UNNAMED = 12

# Up to here, planning on all rows costs little more than planning on the sample.
MAX_EXACT_CELLS = 1_000_000
# A longer crosstab is a listing rather than a summary; the cube gives those.
MAX_CROSSTAB_ROWS = 60


@dataclass(frozen=True)
class MiningTask:
    attributes: Sequence[str] = ()  # none: choose among all
    class_columns: Sequence[str] = ()  # those that define the classes, and so explain nothing
    target: int | None = None  # the class on which levels are planned; None for all together
    comparing: bool = True  # a class comparison, in which U applies even without R


def induce(
    rows: LabelledRows,
    hierarchies: Hierarchies,
    task: MiningTask,
    options: ConceptOptions,
    sampled: LabelledRows | None = None,
) -> Induction:
    """The prime relation of all classes at the same levels. A sample may do for the planning."""
    aggregates = read_aggregates(rows.table, options.aggregates)
    planner = plan_attributes(sampled or rows, hierarchies, task, options)
    choosing = not task.attributes and options.relevance_threshold is None
    if choosing and rows.n_classes > 1 and planner.plan:
        plans = select_forward(
            sampled or rows, planner.plan, task.target, options.relation_threshold
        )
        cells = aggregate_rows(rows, _levels_from(plans[0]), aggregates)
        # The search saw a sample, so all rows may hold more tuples than it counted.
        planner.adopt(next(plan for plan in plans if _fits(cells, plan, task, options)))
    else:
        if not task.attributes:
            planner.keep_first(MAX_UNNAMED)
        cells = aggregate_rows(rows, _levels_from(planner.plan), aggregates)
        while not _fits(cells, planner.plan, task, options) and planner.generalise_further():
            cells = merge_cells(cells, _levels_from(planner.plan))
    relation = relation_of(cells, dimensions_of(planner.plan), rows, aggregates)
    shown = None if planner.uses_relevance else task.target
    decisions = planner.decisions(_n_concepts(relation, planner.plan, shown), cells)
    return Induction(relation, decisions, planner.relevance())


def plan_attributes(
    rows: LabelledRows, hierarchies: Hierarchies, task: MiningTask, options: ConceptOptions
) -> Planner:
    """Apply U, R and T to every attribute."""
    options.check_thresholds()
    for name in (*options.attribute_thresholds, *options.analytical_thresholds):
        if name not in hierarchies.by_name:
            raise unknown("attribute", name, hierarchies.by_name)
    requested = request_attributes(hierarchies, task.attributes, task.class_columns)
    most_values = max((options.analytical_limit(a.hierarchy.name) for a in requested), default=0)
    attributes = count_levels(rows, requested, task.target, most_values)
    uses_relevance = task.comparing or options.relevance_threshold is not None
    return Planner(
        attributes, options, bool(task.attributes), uses_relevance and rows.n_classes > 1
    )


def dimensions_of(plan: Plan) -> list[Dimension]:
    return [(attribute.hierarchy, height) for attribute, height in plan.items()]


def _levels_from(plan: Plan) -> list[Level]:
    return [level for a, height in plan.items() for level in a.hierarchy.lowest_levels(height)]


def _fits(cells: pl.DataFrame, plan: Plan, task: MiningTask, options: ConceptOptions) -> bool:
    if task.target is not None:
        cells = cells.filter(pl.col("group") == task.target)
    levels = levels_at(dimensions_of(plan))
    codes = {str(i): level.codes(cells[level.column.key]) for i, level in enumerate(levels)}
    return not plan or pl.DataFrame(codes).n_unique() <= options.relation_threshold


def _n_concepts(relation: Relation, plan: Plan, target: int | None) -> dict[Attribute, int]:
    tuples = relation.tuples if target is None else relation.of_class(target)
    return {
        attribute: len({item.concepts[i] for item in tuples} - {None})
        for i, attribute in enumerate(plan)
    }


def describe_concepts(
    table: Table,
    sample: Sample,
    hierarchies: Hierarchies,
    groups: Groups,
    options: ConceptOptions,
    set_aside: Collection[str] = (),
) -> Concepts | Skipped:
    """The survey's step: compare the target's classes, or else the clusters."""
    rows = LabelledRows(table, groups.labels, len(groups.names))
    sampled = _sampled(rows, sample)
    if rows.n_classes < 2 or not (sampled or rows).weights().any():
        return Skipped("A comparison needs two groups of rows or more.")
    task = MiningTask(
        class_columns=[groups.target.name, *sorted(set_aside)] if groups.target else []
    )
    induction = induce(rows, hierarchies, task, options, sampled)
    if not induction.relation.axes:
        return Skipped("No variable tells the groups apart at a level with few enough values.")
    crosstabs = [
        crosstab
        for hierarchy, heights in _main_attributes(induction, hierarchies)
        for crosstab in _crosstabs(rows, hierarchy, heights)
    ]
    tree = tree_of_relation(induction.relation)
    return Concepts(
        groups.names, induction, tuple(crosstabs), tree, sampled is not None, hierarchies.absent
    )


def _sampled(rows: LabelledRows, sample: Sample) -> LabelledRows | None:
    table = rows.table
    if table.n_rows * len(table.columns) <= MAX_EXACT_CELLS or table.n_rows <= sample.n_rows:
        return None
    head = sample.head(FIT_ROWS)
    return LabelledRows(head.as_table(), rows.labels[head.index], rows.n_classes)


def _main_attributes(
    induction: Induction, hierarchies: Hierarchies
) -> list[tuple[ConceptHierarchy, list[int]]]:
    """The relation's most relevant attribute; if that has one level, also the next with more."""
    in_relation = {axis.attribute for axis in induction.relation.axes}
    heights: dict[str, list[int]] = {}
    for found in induction.relevance:
        name = found.axis.attribute
        if name in in_relation and found.information_gain and found.n_values <= MAX_CROSSTAB_ROWS:
            height = hierarchies.by_name[name].height(found.axis.level)
            heights.setdefault(name, []).append(height)
    names = [*list(heights)[:1], *[name for name in heights if len(heights[name]) > 1][:1]]
    return [(hierarchies.by_name[name], heights[name]) for name in dict.fromkeys(names)]


def _crosstabs(
    rows: LabelledRows, hierarchy: ConceptHierarchy, heights: list[int]
) -> list[Relation]:
    cells = aggregate_rows(rows, hierarchy.lowest_levels(heights[0]), ())
    return [relation_of(cells, [(hierarchy, h)], rows, ()) for h in reversed(heights)]
