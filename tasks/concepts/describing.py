"""The survey's step: compare the target's classes, or else the clusters."""

from tablesurvey.tasks.concepts.cells import LabelledRows, gather, relation_of
from tablesurvey.tasks.concepts.hierarchies import Hierarchies, Hierarchy
from tablesurvey.tasks.concepts.induction import Question, induce
from tablesurvey.tasks.concepts.results import Concepts, Induction, Relation
from tablesurvey.tasks.concepts.tree import tree_of_relation
from tablesurvey.tasks.options.concepts import ConceptOptions
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import Groups
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import FIT_ROWS
from tablesurvey.tasks.table import Table

# Up to here, planning on all rows costs little more than planning on the sample.
MAX_EXACT_CELLS = 1_000_000
# A longer crosstab is a listing rather than a summary; the cube gives those.
MAX_CROSSTAB_ROWS = 60


def describe_concepts(
    table: Table,
    sample: Sample,
    hierarchies: Hierarchies,
    groups: Groups,
    options: ConceptOptions,
) -> Concepts | Skipped:
    rows = LabelledRows(table, groups.labels, len(groups.names))
    sampled = _sampled(rows, sample)
    if rows.n_classes < 2 or not (sampled or rows).weights().any():
        return Skipped("A comparison needs two groups of rows or more.")
    question = Question(class_columns=[groups.target.name] if groups.target else [])
    induction = induce(rows, hierarchies, question, options, sampled)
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
) -> list[tuple[Hierarchy, list[int]]]:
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


def _crosstabs(rows: LabelledRows, hierarchy: Hierarchy, heights: list[int]) -> list[Relation]:
    cells = gather(rows, hierarchy.lowest_levels(heights[0]), ())
    return [relation_of(cells, [(hierarchy, h)], rows.n_classes, ()) for h in reversed(heights)]
