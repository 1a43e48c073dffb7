"""The classes of the target, described as the clusters are, and set against them."""

from collections.abc import Collection
from typing import Any

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Box,
    Cell,
    DataTable,
    Details,
    Number,
    Paragraph,
    Section,
    Swatch,
    count_cell,
)
from tablesurvey.reports.palette import class_palette
from tablesurvey.reports.sections import groups
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import code, link, say
from tablesurvey.tasks.drivers import Drivers
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import MIN_GROUP, CrossTable, Description, GroupDescription

MOST_KEYED = 12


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
    colours = class_colours(findings)
    blocks: list[Block] = [Paragraph(opening), _summary(classes, colours)]
    evidence: list[Block] = [groups.colour_key("coloured", "class")]
    evidence += [
        Box("class", [_card(group, classes, colours[group.group])], {"class": group.group})
        for group in classes.groups
    ]
    if classes.relevance:
        table = groups.relevance_table(classes, findings.extent.columns, "class-relevance")
        evidence.append(Section("What tells the classes apart", "class-relevance", [table]))
    blocks.append(Details("The classes one by one", evidence))
    if shown and isinstance(findings.cross, CrossTable):
        blocks.append(_cross(findings.cross, shown, findings.private))
    return Section("Classes", "classes", blocks)


def class_colours(findings: Findings) -> dict[int, str]:
    """By a class's place. Of two, the one whose rate is reported has the stronger colour."""
    if isinstance(findings.classes, Skipped):
        return {}
    places = [group.group for group in findings.classes.groups]
    if isinstance(findings.drivers, Drivers) and len(places) == 2:
        reported = findings.drivers.outcomes[0].group
        places.sort(key=lambda place: place == reported)
    ordered = findings.classes.target is not None and findings.classes.target.ordered
    return dict(zip(places, class_palette(len(places), ordered), strict=True))


def class_key(findings: Findings, places: Collection[int | None] | None = None) -> Box:
    """The colours of some classes, or of all."""
    listed = [each for each in for_page(findings) if places is None or each["place"] in places]
    swatches: list[Cell] = [Swatch(each["colour"], each["title"]) for each in listed[:MOST_KEYED]]
    return Box("class-key", [DataTable(swatches, [])])


def for_page(findings: Findings) -> list[dict[str, Any]]:
    colours = class_colours(findings)
    shown = () if isinstance(findings.classes, Skipped) else findings.classes.groups
    return [
        {"place": g.group, "title": g.name, "colour": colours[g.group], "share": g.share}
        for g in shown
    ]


def _summary(classes: Description, colours: dict[int, str]) -> DataTable:
    rows: list[list[Cell]] = [
        [Swatch(colours[g.group], link(g.name, f"class-{g.group}")), *groups.summary_cells(g)]
        for g in classes.groups
    ]
    header = ["Class", "Rows", "Share", *groups.RULE_HEADER]
    return DataTable(header, rows, say(groups.RULE_NOTE), "classes")


def _card(group: GroupDescription, classes: Description, colour: str) -> Section:
    anchor = f"class-{group.group}"
    blocks = [
        *groups.card(group, classes, colour, anchor, f"class-{group.name}"),
        *groups.evidence(group),
    ]
    return Section(
        f"{classes.target.name}: {group.name}" if classes.target else group.name, anchor, blocks
    )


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
        f"Rows of each {shown.noun} by class, with their share of the {shown.noun}. The "
        f"{shown.noun}s explain {text.percent(cross.uncertainty)} of which class a row is in."
    )
    table = DataTable([shown.noun.title(), *cross.class_names], rows, note, "clusters-by-class")
    return Section(f"{shown.noun.title()}s against classes", "cross", [table])
