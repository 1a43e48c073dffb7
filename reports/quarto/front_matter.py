"""The options of every report.qmd."""

MARKDOWN = "markdown-smart-citations"
_PDF_FORMAT = """\
  typst:
    papersize: a4
    margin: {x: 18mm, y: 20mm}
    filters: [assets/print/print.lua]
"""


def front_matter(pdf: bool = False) -> str:
    """Quarto expands shortcodes here even where they are escaped, so this is fixed text."""
    return f"""\
---
pagetitle: Table survey
engine: markdown
from: {MARKDOWN}
html-table-processing: none
format:
  html:
    minimal: true
    theme: none
    section-divs: false
    header-includes: <link rel="stylesheet" href="assets/report.css">
{_PDF_FORMAT if pdf else ""}---
"""
