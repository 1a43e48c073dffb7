"""A survey in a notebook: a compact summary of its document, or the report in a frame."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tablesurvey.reports.document import (
    Block,
    Bullets,
    Cell,
    DataTable,
    Paragraph,
    Swatch,
    count_cell,
    share_cell,
)
from tablesurvey.reports.text import code, names, say, strong
from tablesurvey.reports.writers.html import HtmlWriter

MOST_CLUSTERS = 8
# Colours and type are the notebook's own, so that its dark theme holds.
STYLE = """<style>
.tablesurvey {max-width: 60em}
.tablesurvey :is(th, td) {text-align: left !important}
.tablesurvey .n {text-align: right !important}
.tablesurvey .swatch {display: inline-block; width: .8em; height: .8em; margin-right: .4em}
</style>"""


def summary_html(document: Mapping[str, Any]) -> str:
    """The findings and the clusters. It needs neither Quarto nor a script."""
    blocks: list[Block] = [
        Paragraph(strong(f"Survey of {document['dataset']['name']}")),
        Bullets([say(finding) for finding in document["findings"]]),
    ]
    rows: list[list[Cell]] = [
        [
            Swatch(cluster["colour"], f"{cluster['id']}: {cluster['name']}"),
            count_cell(cluster["rows"]),
            share_cell(cluster["share"]),
        ]
        for cluster in document["clusters"]
    ]
    if rows:
        blocks.append(DataTable(["Group", "Rows", "Share"], rows, most_rows=MOST_CLUSTERS))
    frames = names([".variables", ".alerts", ".clusters", ".subgroups", ".changes"])
    blocks.append(
        Paragraph(say(code(".show()"), " gives the full report. ", frames, " are frames."))
    )
    # Without the last two classes, a notebook would typeset what lies between dollar signs.
    start = '<div class="tablesurvey tex2jax_ignore mathjax_ignore">'
    return f"{start}{STYLE}{HtmlWriter(frozenset()).blocks(blocks, 3)}</div>"


@dataclass(frozen=True, repr=False)
class FramedReport:
    """The report's page, as a notebook shows it."""

    page: str

    def __repr__(self) -> str:
        return "<The report, for a notebook. Elsewhere, use to_html(path).>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="Survey report" srcdoc="{html.escape(self.page)}" '
            'allow="clipboard-write" style="width: 100%; height: 80vh; border: 0"></iframe>'
        )
