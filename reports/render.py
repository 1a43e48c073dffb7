"""The last step of a survey: its findings as one HTML file, its sources and perhaps a PDF."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path

from tablesurvey.reports.assets import report_script, report_styles
from tablesurvey.reports.cache import cache_folder
from tablesurvey.reports.charts.catalogue import SURVEY_VARIABLE, Catalogue, assignment, gather
from tablesurvey.reports.charts.theme import THEMES
from tablesurvey.reports.document import Document
from tablesurvey.reports.outline import outline
from tablesurvey.reports.pdf import start_typesetter, write_pdf
from tablesurvey.reports.quarto import Quarto, Standby
from tablesurvey.reports.spreadsheet import write_tables
from tablesurvey.reports.writers.html import escape
from tablesurvey.reports.writers.markdown import hollow, write_qmd
from tablesurvey.tasks.files import write_file
from tablesurvey.tasks.findings import Findings

# Vega compiles its expressions, hence eval. Nothing may be fetched from anywhere.
HEAD = """\
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'; script-src 'unsafe-inline' 'unsafe-eval'">
<link rel="icon" href="data:,">
"""
SLOT = re.compile(
    r'<div data-part="(?P<part>\d+)"></div>'
    r'|<script src="assets/(?P<script>\w+\.js)"></script>'
    r'|<link rel="stylesheet" href="assets/(?P<styles>\w+\.css)">'
    r"|<title>[^<]*</title>"
)
MOST_CSV_BYTES = 500_000  # of a larger table, the page saves only the rows that it shows


def render(findings: Findings, folder: Path, quarto: Quarto | Standby, pdf: bool = False) -> None:
    """Write report.html, report.qmd, assets/, tables/ and, if asked, report.pdf into `folder`.

    A `Standby` that was started early saves most of Quarto's time. It serves one report.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with (
        Standby(quarto) if isinstance(quarto, Quarto) else nullcontext(quarto) as standby,
        start_typesetter(standby.quarto) if pdf else nullcontext() as typesetter,
    ):
        document = outline(findings)
        catalogue = write_page(document, folder, standby, pdf)
        if typesetter:
            write_pdf(document, catalogue, folder, typesetter)


def write_page(document: Document, folder: Path, quarto: Standby, pdf: bool = False) -> Catalogue:
    """Write report.html, report.qmd, assets/ and tables/. Charts are built while Quarto runs."""
    source, parts = write_qmd(document, pdf)
    _write(folder / "report.qmd", source)
    prose, held = hollow(source, parts)
    quarto.begin(prose)

    catalogue = gather(document.figures)
    write_tables(document, folder / "tables")
    survey = vars(catalogue) | {
        "themes": THEMES,
        "clusters": document.clusters,
        "classes": document.classes,
        "source": document.source_sql,
        "tables": _small_tables(folder / "tables"),
    }
    assets = {
        "report.css": report_styles(),
        "report.js": report_script(),
        "vega.js": vega_bundle(),
        "charts.js": assignment(SURVEY_VARIABLE, survey),
        "parts.js": assignment("tablesurveyParts", parts),
    }
    (folder / "assets").mkdir(exist_ok=True)
    for name, content in assets.items():
        _write(folder / "assets" / name, content)

    _write(folder / "report.html", _fill(quarto.result().decode(), document.title, held, assets))
    return catalogue


def _fill(page: str, title: str, parts: Sequence[str], assets: Mapping[str, str]) -> str:
    """Put into Quarto's page all that it refers to, in one pass that rereads none of it."""

    def content(slot: re.Match[str]) -> str:
        if slot["part"]:
            return parts[int(slot["part"])]
        if slot["script"]:
            in_place = slot["script"] == "parts.js"
            return "" if in_place else f"<script>{assets[slot['script']]}</script>"
        if slot["styles"]:
            return f"<style>{assets[slot['styles']]}</style>"
        return f"{HEAD}<title>{escape(title)}: table survey</title>"

    return SLOT.sub(content, page)


def _small_tables(folder: Path) -> dict[str, str]:
    small = (p for p in sorted(folder.glob("*.csv")) if p.stat().st_size <= MOST_CSV_BYTES)
    return {path.stem: path.read_bytes().decode() for path in small}


def vega_bundle() -> str:
    """Vega and Vega-Lite as one script. Bundling takes over a second, so it is kept."""
    path = cache_folder() / f"vega-embed-{version('vl-convert-python')}.js"
    if not path.exists():
        import vl_convert

        bundle = re.sub(
            r"<(?=/script|!--)",
            r"\\x3c",
            vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;"),
        )
        write_file(path, bundle.encode())
    return path.read_text(encoding="utf-8")


def _write(path: Path, text: str) -> None:
    path.write_bytes(text.encode())
