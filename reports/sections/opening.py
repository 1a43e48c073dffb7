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
from tablesurvey.reports.sections.maps import cluster_nodes, projection
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import join
from tablesurvey.reports.words.headlines import headlines
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import MIN_GROUP

PICTURE_HEIGHT = 290
MOST_LISTED = 6
PRIVATE = (
    f"private: no rows or extreme values are shown. Counts under {MIN_GROUP} are left out, "
    "and shares are of the rows shown"
)


def blocks(findings: Findings, shown: ShownClusters | None) -> list[Block]:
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
            projection(view, cluster_nodes(view, shown), "groups", PICTURE_HEIGHT)
        ]
        if shown:
            picture += [_legend(shown, level) for level in range(len(shown.hierarchy.levels))]
        screen.append(Box("picture", picture))
    return [Paragraph(join(about, " · "), "note"), Box("first-screen", screen)]


def _legend(shown: ShownClusters, level: int) -> Box:
    rows: list[list[Cell]] = [
        [shown.mention(group.group, level), count_cell(group.n_rows), share_cell(group.share)]
        for group in shown.described(level)
    ]
    table = DataTable([shown.noun.title(), "Rows", "Share"], rows, most_rows=MOST_LISTED)
    return shown.level_box(level, [table] if rows else [])
