"""The classes or clusters compared in general terms: relation, rules, crosstabs and tree."""

from collections.abc import Sequence
from dataclasses import replace

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    GREY,
    Block,
    Box,
    Bullets,
    Code,
    DataTable,
    Details,
    Paragraph,
    Section,
    share_cell,
)
from tablesurvey.reports.sections import classes
from tablesurvey.reports.sections import concept_figures as figures
from tablesurvey.reports.sections import concept_tables as tables
from tablesurvey.reports.sections.concept_tables import Legend
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import agreeing, code, say
from tablesurvey.reports.words import concepts as words
from tablesurvey.tasks.concepts import Concepts
from tablesurvey.tasks.concepts.crosstabs import by_class, with_class_columns
from tablesurvey.tasks.concepts.results import Axis, Concept, Relation, TreeNode
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import MIN_GROUP
from tablesurvey.tasks.table import PLAIN_SPELLING, Column

# Sentences and formulas are for the largest groups; the tables hold them all.
MOST_SPOKEN_GROUPS = 8
LONGEST_LABEL = 16


def section(findings: Findings, concepts: Concepts, shown: ShownClusters | None) -> Section:
    concepts = _as_spelt(concepts, findings.extent.columns)
    induction, legend = concepts.induction, _legend(findings, concepts, shown)
    blocks = [
        *_relation(induction.relation, legend),
        _rules(induction.relation, legend),
        *_crosstabs(concepts, legend),
        Section(
            "Decision tree",
            "concept-decisions",
            [
                Box("when-wide", [figures.tree(concepts.tree, legend)]),
                Box("when-narrow", [figures.indented_tree(concepts.tree, legend)]),
            ],
        ),
        _attributes(concepts, findings),
    ]
    if findings.private:
        hidden = f"A count under {MIN_GROUP} reads 0 here, and the weights leave it out."
        blocks.insert(1, Paragraph(say(hidden), "note"))
    return Section("Concepts", "concepts", blocks)


def _as_spelt(concepts: Concepts, columns: Sequence[Column]) -> Concepts:
    """With the concepts true and false in the words that the file has for them."""
    flags = {c.name: dict(zip(PLAIN_SPELLING, c.spelling, strict=True)) for c in columns}

    def spelt(axis: Axis | None, concept: Concept) -> Concept:
        return concept and flags.get(axis.level if axis else "", {}).get(concept, concept)

    def relation(found: Relation) -> Relation:
        tuples = (
            replace(t, concepts=tuple(map(spelt, found.axes, t.concepts))) for t in found.tuples
        )
        return replace(found, tuples=tuple(tuples))

    def tree(node: TreeNode) -> TreeNode:
        branches = ((spelt(node.split, value), tree(child)) for value, child in node.branches)
        return replace(node, branches=tuple(branches))

    return replace(
        concepts,
        induction=replace(concepts.induction, relation=relation(concepts.induction.relation)),
        crosstabs=tuple(map(relation, concepts.crosstabs)),
        tree=tree(concepts.tree),
    )


def _legend(findings: Findings, concepts: Concepts, shown: ShownClusters | None) -> Legend:
    if shown is None or not isinstance(findings.classes, Skipped):
        titles = words.class_titles(findings.heading.target, concepts.names)
        labels = titles if max(map(len, titles)) <= LONGEST_LABEL else concepts.names
        colours = {each["title"]: each["colour"] for each in classes.for_page(findings)}
        return Legend("class", titles, labels, [colours.get(name, GREY) for name in concepts.names])
    # A private survey has no identity for a small cluster, and no concepts either.
    nodes = [cluster.node for cluster in shown.identities.clusters]
    return Legend(
        shown.noun,
        [shown.title(node) for node in nodes],
        [f"{shown.noun} {shown.label(node)}" for node in nodes],
        [shown.colour(node) for node in nodes],
    )


def _spoken(relation: Relation) -> list[int]:
    groups = [group for group in range(len(relation.totals)) if relation.of_class(group)]
    return sorted(sorted(groups, key=lambda group: -relation.totals[group])[:MOST_SPOKEN_GROUPS])


def _relation(relation: Relation, legend: Legend) -> list[Block]:
    plural = "classes" if legend.noun == "class" else f"{legend.noun}s"
    opening = say(
        f"To compare the {plural} in general terms, only ",
        text.names(axis.heading for axis in relation.axes),
        f" {agreeing(relation.axes, 'is', 'are')} kept, and rows that agree there "
        "are merged. "
        f"That leaves {text.count(len(relation.tuples), 'tuple')}, "
        f"or combinations of values, for {text.count(sum(relation.totals), 'row')}.",
    )
    best = [
        sentence
        for group in _spoken(relation)
        for sentence in words.standing_out(relation, group, legend.titles[group])[:1]
    ]
    groups = range(len(relation.totals))
    in_full = replace(tables.class_by_class(relation, legend, groups), name="concept-tuples")
    return [
        Paragraph(opening),
        Bullets(best) if best else Paragraph(say(f"No tuple clearly marks one {legend.noun}.")),
        replace(tables.side_by_side(relation, legend), name="concept-relation"),
        in_full if relation.aggregates else Details(f"The tuples of each {legend.noun}", [in_full]),
        figures.bars(relation, legend, groups),
    ]


def _rules(relation: Relation, legend: Legend) -> Section:
    sentences, formulas = [], []
    for group in _spoken(relation):
        title = legend.titles[group]
        strongest = [item for item in relation.of_class(group) if relation.strong(item, group)]
        sentences.append(words.characteristic_text(relation, group, title))
        notations = [
            words.characteristic_notation(relation, group, title),
            "\n".join(words.discriminant_notation(relation, t, group, title) for t in strongest),
            words.description_notation(relation, group, title),
        ]
        formulas.append(Code("\n\n".join(filter(None, notations)), "rules"))
    key = say(
        "⇒ is a characteristic rule, whose condition is necessary; ⇐ a discriminant rule, "
        "whose condition is sufficient as far as d goes; ⇔ a description rule, which is both."
    )
    details = Details("The rules in logical notation", [Paragraph(key, "note"), *formulas])
    return Section(f"What each {legend.noun} holds", "concept-rules", [Bullets(sentences), details])


def _crosstabs(concepts: Concepts, legend: Legend) -> list[Block]:
    """Levels from the top down. The first is open, with its pies, and the others are folded."""
    blocks: list[Block] = []
    for place, relation in enumerate(concepts.crosstabs, 1):
        axis = relation.axes[0]
        level = "" if axis.level == axis.attribute else f": {axis.level}"
        table = replace(_crosstab(relation, legend), name=f"concept-crosstab-{place}")
        if blocks:
            blocks.append(Details(f"By {axis.attribute}{level}", [table]))
        else:
            titles = legend.labels if legend.noun == "class" else legend.titles
            pies = figures.pies(by_class(relation, 0, titles))
            blocks += [Paragraph(say("By ", code(axis.attribute), level)), table, pies]
    return [Section("Crosstabs, level by level", "concept-crosstabs", blocks)] if blocks else []


def _crosstab(relation: Relation, legend: Legend) -> DataTable:
    """The shorter side goes across. With two long sides, only each row's largest class fits."""
    n_classes, n_concepts = len(relation.totals), len(relation.tuples)
    if n_classes <= tables.MOST_WIDE_COLUMNS or n_concepts > tables.MOST_WIDE_COLUMNS:
        if n_classes > tables.MOST_COLUMNS:
            return tables.side_by_side(relation, legend)
        crosstab = with_class_columns(relation, legend.noun, legend.labels)
        return tables.crosstab_table(crosstab, share_cell, t_across=False)
    crosstab = replace(by_class(relation, 0, legend.titles), down=(legend.noun.title(),))
    return tables.crosstab_table(crosstab, share_cell)


def _attributes(concepts: Concepts, findings: Findings) -> Section:
    # The induction counts values among the rows that it compares, and missing as one of them.
    # The report gives one count for a column throughout.
    n_distinct = {column.name: column.n_distinct for column in findings.profile.columns}
    decisions = [
        replace(each, n_values=n_distinct.get(each.attribute, each.n_values))
        for each in concepts.induction.decisions
    ]
    levels = [
        replace(each, n_values=n_distinct.get(each.axis.level, each.n_values))
        for each in concepts.induction.relevance
    ]
    kept = [decision for decision in decisions if decision.action != "removed"]
    removed = [decision for decision in decisions if decision.action == "removed"]
    blocks: list[Block] = [tables.decisions_table(kept)]
    if concepts.absent:
        absent = say(
            "The hierarchy file names ", text.names(concepts.absent), ", not in this table."
        )
        blocks.append(Paragraph(absent, "warning"))
    if removed:
        table = replace(tables.decisions_table(removed), name="concept-removed", most_rows=100)
        blocks.append(Details(f"{text.count(len(removed), 'attribute')} removed", [table]))
    relevance = replace(tables.relevance_table(levels), name="concept-relevance")
    blocks.append(Details("The relevance of each attribute at each level", [relevance]))
    if concepts.sampled:
        sampled = "Levels were chosen, and relevance measured, on a sample. Counts cover all rows."
        blocks.append(Paragraph(say(sampled), "note"))
    return Section("What happened to each attribute", "concept-attributes", blocks)
