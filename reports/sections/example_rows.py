"""Rows of the table itself: those of an alert, a cluster's typical ones, and the unusual ones."""

from collections.abc import Iterable, Sequence

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Cell,
    DataTable,
    Details,
    Number,
    Paragraph,
    Section,
    count_cell,
)
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import Text, code, say
from tablesurvey.reports.words.alert_advice import rows_command
from tablesurvey.tasks.clusters.results import OddValue, UnusualRow
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.rules import GroupDescription
from tablesurvey.tasks.table import Column

MOST_COLUMNS = 40
MOST_TYPICAL_COLUMNS = 12
MOST_UNUSUAL = 10
MOST_IDS = 2


def whole_rows(
    findings: Findings,
    rows: Iterable[tuple[int, Sequence[object]]],
    telling: Iterable[str] = (),
    title: str = "Row",
    most: int = MOST_COLUMNS,
) -> DataTable:
    """Rows by their positions and cells. Their IDs come first, then the `telling` columns."""
    columns = findings.extent.columns
    places = {column.name: place for place, column in enumerate(columns)}
    ids = [column.name for column in columns if column.kind == "identifier"][:MOST_IDS]
    names = list(dict.fromkeys([*ids, *telling, *places]))[:most]
    cells = [
        [count_cell(position + 1), *(_cell(row[places[n]], columns[places[n]]) for n in names)]
        for position, row in rows
    ]
    note = f"{len(names):,} of the {len(places):,} columns." if len(names) < len(places) else ""
    return DataTable([title, *names], cells, say(note))


def _cell(cell: object, column: Column) -> str | Number:
    if isinstance(cell, bool):
        return column.spelling[cell]
    if isinstance(cell, int | float):
        return Number(cell, _exact(cell))
    return "(missing)" if cell is None else text.truncate(_exact(cell), text.LONGEST_VALUE)


def _exact(cell: object) -> str:
    """With every digit, so that the row can be found again."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return repr(text.without_noise(cell) if isinstance(cell, float) else cell).removesuffix(
            ".0"
        )
    return "" if cell is None else text.exact(cell)


def typical(findings: Findings, shown: ShownClusters, group: GroupDescription) -> list[Block]:
    rows = [(row.row, row.cells) for row in shown.labels.typical if row.node == group.group]
    telling = (trait.column.name for trait in group.traits)
    table = whole_rows(findings, rows, telling, "Typical rows", MOST_TYPICAL_COLUMNS)
    return [table] if rows else []


def unusual(findings: Findings, shown: ShownClusters) -> list[Block]:
    n_unusual, rows = shown.labels.n_unusual, shown.labels.unusual
    if not n_unusual:
        return []
    sentence = (
        f"{text.count(n_unusual, 'row lies', 'rows lie')} far from every {shown.noun}. "
        "Such rows may be errors, or rare cases worth a look."
    )
    blocks: list[Block] = [Paragraph(say(sentence))]
    if rows:
        whole = whole_rows(findings, ((row.row, row.cells) for row in rows[:MOST_UNUSUAL]))
        blocks += [_unusual_table(findings, shown), Details("Show rows", [whole])]
    return [Section("Unusual rows", "unusual", blocks)]


def _unusual_table(findings: Findings, shown: ShownClusters) -> DataTable:
    rows = shown.labels.unusual
    first, nearest = rows[:MOST_UNUSUAL], f"Nearest {shown.noun}"
    cells: list[list[Cell]] = [
        [
            count_cell(row.row + 1),
            shown.mention(shown.linked[row.leaf]["cluster"], brief=True),
            _why(row),
        ]
        for row in first
    ]
    names = [column.name for column in findings.extent.columns]
    exported = DataTable(
        ["Row", nearest, "Distance", "What makes it unusual", *names],
        [
            [
                str(row.row + 1),
                shown.mention(shown.linked[row.leaf]["cluster"]),
                Number(row.distance, ""),
                _why(row),
                *map(_exact, row.cells),
            ]
            for row in rows
        ],
    )
    kept = "All" if len(rows) == shown.labels.n_unusual else f"The farthest {len(rows):,}"
    note = text.join(
        [
            "Each way of being unusual is shown before any recurs." if rows[len(first) :] else "",
            "Rows are numbered from 1, below the header.",
            say(f"{kept} are in ", code("tables/unusual-rows.csv"), "."),
            say(rows_command(findings.heading, "--unusual"), " writes all."),
        ]
    )
    return DataTable(
        ["Row", nearest, "What makes it unusual"], cells, note, "unusual-rows", exported=exported
    )


def _why(row: UnusualRow) -> Text:
    return text.join(map(_odd_value, row.values), "; ")


def _odd_value(odd: OddValue) -> Text:
    usual = text.number(odd.usual) if isinstance(odd.usual, float) else text.value(odd.usual)
    cell = text.truncate(text.value(odd.value), text.LONGEST_VALUE)
    return say(code(odd.name), f" is {cell} (usually {usual})")
