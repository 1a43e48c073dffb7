"""The classes of the target, described as the clusters are, and set against them."""

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    ACCENT,
    Block,
    Box,
    Cell,
    DataTable,
    Number,
    Paragraph,
    Section,
    count_cell,
)
from tablesurvey.reports.sections import groups
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import code, link, say
from tablesurvey.reports.words.headlines import class_title
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import MIN_GROUP, CrossTable, Description, GroupDescription

MOST_WRITTEN_CARDS = 6


def section(
    findings: Findings, classes: Description, shown: ShownClusters | None
) -> Section | Skipped:
    if not classes.groups:
        return Skipped("No class can be shown.")
    opening = say(
        "The target ",
        code(findings.heading.target or ""),
        f" divides the rows into {text.count(len(classes.groups), 'class', 'classes')}. "
        "It was kept out of the search for clusters.",
    )
    if (unclassed := 1 - sum(group.share for group in classes.groups)) > 1e-9:
        why = "their target is missing, or too rare a value to be described"
        opening = say(opening, f" {text.percent(unclassed)} of the rows are in no class: {why}.")
    blocks: list[Block] = [
        Paragraph(opening),
        _summary(classes),
        groups.colour_key("blue", "class"),
    ]
    blocks += [
        Box("class", [_card(group, classes)], bulk=place >= MOST_WRITTEN_CARDS)
        for place, group in enumerate(classes.groups)
    ]
    if classes.relevance:
        table = groups.relevance_table(classes, findings.extent.columns, "class-relevance")
        blocks.append(Section("What tells the classes apart", "class-relevance", [table]))
    if shown and isinstance(findings.cross, CrossTable):
        blocks.append(_cross(findings.cross, shown, findings.private))
    return Section("Classes", "classes", blocks)


def _summary(classes: Description) -> DataTable:
    rows = [[link(g.name, f"class-{g.group}"), *groups.summary_cells(g)] for g in classes.groups]
    header = ["Class", "Rows", "Share", *groups.RULE_HEADER]
    return DataTable(header, rows, say(groups.RULE_NOTE), "classes")


def _card(group: GroupDescription, classes: Description) -> Section:
    anchor = f"class-{group.group}"
    blocks = [*groups.card(group, classes, ACCENT, anchor), *groups.evidence(group)]
    return Section(class_title(classes, group), anchor, blocks)


def _cross(cross: CrossTable, shown: ShownClusters, private: bool) -> Section:
    none = f"under {MIN_GROUP}" if private else count_cell(0)
    rows: list[list[Cell]] = []
    for node, counts in zip(cross.nodes, cross.counts.tolist(), strict=True):
        total = sum(counts)
        cells = [
            Number(n, text.count_and_share(n, n / total), n / total) if n else none for n in counts
        ]
        rows.append([shown.mention(node), *cells])
    note = say(
        f"Rows of each {shown.noun} by class, with their share of the {shown.noun}. Knowing the "
        f"{shown.noun} removes {text.percent(cross.uncertainty)} of the doubt about the class."
    )
    table = DataTable([shown.noun.title(), *cross.class_names], rows, note, "clusters-by-class")
    return Section(f"{shown.noun.title()}s against classes", "cross", [table])
