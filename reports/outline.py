"""The parts of the report, in reading order."""

from tablesurvey.reports.document import Document, Paragraph, Section
from tablesurvey.reports.sections import (
    changes,
    classes,
    clusters,
    concepts,
    maps,
    method,
    opening,
    relations,
    table,
    variables,
    variants,
)
from tablesurvey.reports.shown_clusters import shown_clusters
from tablesurvey.reports.text import say
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped, unless_skipped


def outline(findings: Findings) -> Document:
    """A part whose result was skipped is left out, or gives the reason."""
    found = shown_clusters(findings)
    shown = None if isinstance(found, Skipped) else found
    of_classes = unless_skipped(classes.section, findings, findings.classes, shown)
    parts = [
        changes.section(findings),
        table.glance(findings),
        table.alerts(findings),
        None if findings.heading.target is None else _or_reason("Classes", of_classes),
        _or_reason("Clusters", unless_skipped(clusters.section, findings, found)),
        unless_skipped(maps.section, findings.view, shown),
        variables.section(findings, shown),
        relations.section(findings),
        _or_reason(
            "Concepts", unless_skipped(concepts.section, findings, findings.concepts, shown)
        ),
        unless_skipped(variants.section, findings.variants, shown),
        table.reading(findings),
        method.section(findings),
    ]
    sections = [part for part in parts if isinstance(part, Section)]
    blocks = [*opening.blocks(findings, shown), *sections]
    return Document(findings.heading.name, blocks, shown.for_page() if shown else None)


def _or_reason(title: str, part: Section | Skipped) -> Section:
    if isinstance(part, Skipped):
        return Section(title, title.lower(), [Paragraph(say(part.reason))])
    return part
