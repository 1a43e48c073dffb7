"""Rows of the table itself: the typical ones of a cluster, and the unusual ones."""

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Cell,
    DataTable,
    Number,
    Paragraph,
    Section,
    count_cell,
    plain,
    value_cell,
)
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import code, say
from tablesurvey.tasks.clusters.results import OddValue
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.rules import GroupDescription

MOST_TYPICAL_COLUMNS = 8


def typical(shown: ShownClusters, group: GroupDescription) -> list[Block]:
    typical = [row for row in shown.labels.typical if row.node == group.group]
    if not typical:
        return []
    present = [name for name, _ in typical[0].values]
    telling = [trait.column.name for trait in group.traits if trait.column.name in present]
    chosen = list(dict.fromkeys(telling + present))[:MOST_TYPICAL_COLUMNS]
    names = [name for name in present if name in chosen]
    rows = [
        [f"Row {row.row + 1:,}", *(value_cell(dict(row.values)[name]) for name in names)]
        for row in typical
    ]
    return [DataTable(["Typical rows", *names], rows)]


def unusual(findings: Findings, shown: ShownClusters) -> list[Block]:
    labels = shown.labels
    if not labels.n_unusual:
        return []
    sentence = (
        f"{text.count(labels.n_unusual, 'row lies', 'rows lie')} far from every {shown.noun}. "
        "Such rows may be errors, or rare cases worth a look."
    )
    blocks: list[Block] = [Paragraph(say(sentence))]
    rows: list[list[Cell]] = [
        [
            count_cell(row.row + 1),
            shown.mention(shown.linked[row.leaf]["cluster"]),
            Number(row.distance, text.number(row.distance)),
            text.join(map(_odd_value, row.values), "; "),
        ]
        for row in labels.unusual
    ]
    if rows:
        header = ["Row", f"Nearest {shown.noun}", "Distance", "What makes it unusual"]
        note = say(
            "The farthest come first; ordinary rows lie within a distance of 1. "
            "Rows are numbered from 1, below the header."
        )
        blocks.append(DataTable(header, rows, note, "unusual-rows", most_rows=10))
    return [Section("Unusual rows", "unusual", blocks)]


def _odd_value(odd: OddValue) -> text.Text:
    usual = text.number(odd.usual) if isinstance(odd.usual, float) else text.value(odd.usual)
    return say(
        code(odd.name),
        f" is {'missing' if odd.value is None else plain(value_cell(odd.value))} (usually {usual})",
    )
