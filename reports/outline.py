"""The parts of the report, in reading order, after a first screen of findings."""

from collections.abc import Iterator

from tablesurvey.reports.document import (
    Block,
    Box,
    Bullets,
    Cell,
    DataTable,
    Document,
    Paragraph,
    Section,
    count_cell,
    fold,
    share_cell,
)
from tablesurvey.reports.sections import (
    alerts,
    changes,
    classes,
    clusters,
    concepts,
    drivers,
    maps,
    method,
    relations,
    table,
    timeline,
    variables,
    variants,
)
from tablesurvey.reports.shown_clusters import ShownClusters, shown_clusters
from tablesurvey.reports.text import join, say
from tablesurvey.reports.words.headlines import headlines
from tablesurvey.reports.words.reading import source_text
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped, unless_skipped
from tablesurvey.tasks.rules import MIN_GROUP

PICTURE_HEIGHT = 290
MOST_LISTED = 8
PRIVATE = (
    f"private: no rows or extreme values are shown. Counts under {MIN_GROUP} are left out, "
    "and shares are of the rows shown"
)


def outline(findings: Findings) -> Document:
    """A part whose result was skipped is left out, or gives the reason."""
    found = shown_clusters(findings)
    shown = None if isinstance(found, Skipped) else found
    of_classes = unless_skipped(classes.section, findings, findings.classes, shown)
    of_drivers = unless_skipped(drivers.section, findings, findings.drivers)
    is_comparison = findings.heading.compares_variants
    parts = [
        None if findings.heading.target is None else _or_reason("Drivers", of_drivers),
        changes.section(findings),
        unless_skipped(variants.section, findings.variants, shown) if is_comparison else None,
        table.glance(findings),
        alerts.section(findings),
        unless_skipped(timeline.section, findings.timeline, shown),
        None if findings.heading.target is None else _or_reason("Classes", of_classes),
        _or_reason("Clusters", unless_skipped(clusters.section, findings, found)),
        unless_skipped(maps.section, findings.view, shown),
        variables.section(findings, shown),
        relations.section(findings),
    ]
    sections = [part for part in parts if isinstance(part, Section)]
    sections += _appendix(findings, shown)
    blocks = [*_first_screen(findings, shown), *sections]
    return Document(
        findings.heading.name,
        blocks,
        shown.for_page() if shown else None,
        classes.for_page(findings),
        source_text(findings),
    )


def _appendix(findings: Findings, shown: ShownClusters | None) -> Iterator[Section]:
    """The parts that few readers need, each folded under a line that says what it holds."""
    general = unless_skipped(concepts.section, findings, findings.concepts, shown)
    if isinstance(general, Section):
        general = fold(general, "The groups in general terms: tables, rules and a decision tree")
    yield _or_reason("Concepts", general)
    if not (isinstance(findings.variants, Skipped) or findings.heading.compares_variants):
        yield variants.section(findings.variants, shown, unfolded=False)
    yield fold(table.reading(findings), "Each decision about the file, and how to overrule it")
    yield fold(method.section(findings), "The steps, the rows that each used, and the settings")


def _or_reason(title: str, part: Section | Skipped) -> Section:
    if isinstance(part, Skipped):
        return Section(title, title.lower(), [Paragraph(say(part.reason))])
    return part


def _first_screen(findings: Findings, shown: ShownClusters | None) -> list[Block]:
    version = findings.heading.version
    about = [
        "Table survey",
        f"version {version}" if version else "",
        PRIVATE if findings.private else "",
    ]
    lines = changes.beside_alarms(headlines(findings), findings.changes)
    screen: list[Block] = [Box("findings", [Bullets(lines)])]
    view = findings.view
    if not isinstance(findings.drivers, Skipped) and findings.drivers.subgroups:
        screen.append(Box("picture", [drivers.picture(findings, findings.drivers)]))
    elif not isinstance(view, Skipped) and len(view.projection.by_leaf.x):
        picture: list[Block] = [
            maps.projection(view, maps.cluster_nodes(view, shown), "groups", PICTURE_HEIGHT)
        ]
        if shown:
            picture += [_legend(shown, level) for level in range(len(shown.hierarchy.levels))]
        screen.append(Box("picture", picture))
    alarms = changes.alarms_first(findings.changes)
    return [Paragraph(join(about, " · "), "note"), *alarms, Box("first-screen", screen)]


def _legend(shown: ShownClusters, level: int) -> Box:
    rows: list[list[Cell]] = [
        [shown.mention(group.group, level), count_cell(group.n_rows), share_cell(group.share)]
        for group in shown.described(level)
    ]
    legend = DataTable([shown.noun_at(level).title(), "Rows", "Share"], rows, most_rows=MOST_LISTED)
    return shown.level_box(level, [legend] if rows else [])
