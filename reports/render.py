"""The last step of a survey: its findings as files."""

from contextlib import nullcontext
from pathlib import Path

from tablesurvey.reports.outline import outline
from tablesurvey.reports.page import write_page
from tablesurvey.reports.pdf import write_pdf
from tablesurvey.reports.quarto import Quarto, Standby
from tablesurvey.tasks.findings import Findings


def render(findings: Findings, folder: Path, quarto: Quarto | Standby, pdf: bool = False) -> None:
    """Write report.html, report.qmd, assets/, tables/ and, if asked, report.pdf into `folder`.

    A `Standby` that was started early saves most of Quarto's time. It serves one report.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with Standby(quarto) if isinstance(quarto, Quarto) else nullcontext(quarto) as standby:
        document = outline(findings)
        catalogue = write_page(document, folder, standby)
    if pdf:
        write_pdf(document, catalogue, folder / "report.pdf", standby.quarto)
