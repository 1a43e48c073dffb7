"""The parts of the report, in reading order."""

from tablesurvey.reports.document import Document
from tablesurvey.reports.sections import (
    changes,
    classes,
    clusters,
    concepts,
    method,
    opening,
    overview,
    relations,
    table,
    variables,
    variants,
)
from tablesurvey.reports.sections.naming import shown_clusters
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped


def outline(findings: Findings) -> Document:
    named = shown_clusters(findings)
    sections = [
        changes.section(findings),
        table.glance(findings),
        table.alerts(findings),
        classes.section(findings, named),
        clusters.section(findings, named),
        overview.section(findings, named),
        variables.section(findings, named),
        relations.section(findings),
        concepts.section(findings),
        variants.section(findings),
        table.reading(findings),
        method.section(findings),
    ]
    return Document(
        findings.heading.name,
        [*opening.blocks(findings, named), *filter(None, sections)],
        None if isinstance(named, Skipped) else named.for_page(),
    )
