"""The first screen: the findings, beside one picture of the groups."""

from tablesurvey.reports.document import (
    Block,
    Box,
    Bullets,
    Cell,
    DataTable,
    Paragraph,
    count_cell,
    share_cell,
)
from tablesurvey.reports.sections.naming import ShownClusters
from tablesurvey.reports.sections.overview import cluster_knots, projection
from tablesurvey.reports.text import join
from tablesurvey.reports.words.headlines import headlines
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped

PICTURE_HEIGHT = 290
MOST_LISTED = 6
PRIVATE = (
    "private: no rows or extreme values are shown. Counts under 10 are left out, "
    "and shares are of the rows shown"
)


def blocks(findings: Findings, named: ShownClusters | Skipped) -> list[Block]:
    version = findings.heading.version
    about = [
        "Table survey",
        f"version {version}" if version else "",
        PRIVATE if findings.private else "",
    ]
    screen: list[Block] = [Box("findings", [Bullets(headlines(findings))])]
    view = findings.view
    if not isinstance(view, Skipped) and len(view.projection.by_leaf.x):
        picture: list[Block] = [
            projection(view, cluster_knots(view, named), "groups", PICTURE_HEIGHT)
        ]
        if not isinstance(named, Skipped):
            picture += [_legend(named, level) for level in range(len(named.hierarchy.levels))]
        screen.append(Box("picture", picture))
    return [Paragraph(join(about, " · "), "note"), Box("first-screen", screen)]


def _legend(named: ShownClusters, level: int) -> Box:
    rows: list[list[Cell]] = [
        [named.mention(group.group, level), count_cell(group.n_rows), share_cell(group.share)]
        for group in named.described(level)
    ]
    grid = DataTable([named.noun.title(), "Rows", "Share"], rows, most_rows=MOST_LISTED)
    recommended = level == named.hierarchy.recommended
    role = "level" if recommended else "other-level"
    return Box(role, [grid] if rows else [], {"level": level}, bulk=not recommended)
