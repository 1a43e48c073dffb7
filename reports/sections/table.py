"""The table at a glance, and how it was read."""

from tablesurvey.reports.document import (
    Block,
    Bullets,
    Cell,
    Code,
    DataTable,
    Paragraph,
    Section,
    count_cell,
    share_cell,
    value_cell,
    variable_anchor,
)
from tablesurvey.reports.sections.distributions import sparkline
from tablesurvey.reports.text import code, join, link, say
from tablesurvey.reports.words import variables as words
from tablesurvey.reports.words.key import key_text, repeated_id_text, roll_up_text
from tablesurvey.reports.words.reading import narrowing_texts, note_text, overrule_text, source_text
from tablesurvey.tasks.findings import Findings

MOST_ROW_COLUMNS = 40
MOST_LISTED_COLUMNS = 25


def glance(findings: Findings) -> Section:
    extent = findings.extent
    rows: list[list[Cell]] = [
        [
            link(code(column.name), variable_anchor(column)),
            words.kind_name(profile),
            share_cell(profile.missing_share, bar=True),
            count_cell(profile.n_distinct),
            sparkline(profile),
            words.gist(column, profile),
        ]
        for column, profile in zip(extent.columns, findings.profile.columns, strict=True)
    ]
    header = ["Variable", "Kind", "Missing", "Distinct", "Shape", "Values"]
    blocks = _what_a_row_is(findings)
    blocks.append(DataTable(header, rows, name="variables", most_rows=MOST_LISTED_COLUMNS))
    if extent.first_rows:
        names = [column.name for column in extent.columns[:MOST_ROW_COLUMNS]]
        cells = [
            list(map(value_cell, row[: len(names)], extent.columns)) for row in extent.first_rows
        ]
        cut = len(names) < len(extent.columns)
        note = say(f"Of the first {len(names)} columns." if cut else "")
        blocks.append(Section("First rows", "first-rows", [DataTable(names, cells, note)]))
    return Section("The table", "table", blocks)


def _what_a_row_is(findings: Findings) -> list[Block]:
    key, rolled = key_text(findings), findings.extent.roll_up
    opening = say("There is ", key, ".") if key else say("No columns were found to name a row.")
    blocks: list[Block] = [Paragraph(join([opening, repeated_id_text(findings)]))]
    if rolled:
        blocks += [
            Paragraph(roll_up_text(rolled, bool(findings.heading.where))),
            Code(rolled.sql, "query", "query"),
        ]
    return blocks


def reading(findings: Findings) -> Section:
    extent, heading = findings.extent, findings.heading
    blocks: list[Block] = []
    if findings.notes:
        rows = [[note_text(note), overrule_text(note)] for note in findings.notes]
        blocks.append(DataTable(["Decision", "To overrule it"], rows, name="reading", most_rows=60))
    else:
        blocks.append(Paragraph(say("Every row and cell was read as it stands.")))
    n_kept = (extent.roll_up or extent).n_rows
    n_read = n_kept + extent.n_filtered_out
    choices = list(narrowing_texts(extent.ignored, heading.where, n_read, n_kept))
    if heading.weight:
        choices.append(say("Each row counts as often as ", code(heading.weight), " says."))
    if extent.weight_factor != 1:
        choices.append(say("The weights are shares, so they were scaled to average 1."))
    blocks += [Bullets(choices)] if choices else []
    note = say(
        "Each column's kind was decided on all its values. The setting ",
        code("types"),
        " overrules it.",
    )
    query = say(
        "The SQL in this report is for DuckDB, on the table as it was read. “Copy SQL” puts this "
        "in front, to make a query that runs as it stands:"
    )
    listing = Code(f"{source_text(findings)}\nSELECT * FROM data;", "query", "query")
    blocks += [Paragraph(note, "note"), Paragraph(query), listing]
    return Section("How the file was read", "reading", blocks)
