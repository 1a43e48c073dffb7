"""A document as a PDF, through Quarto's Typst."""

from pathlib import Path

from tablesurvey.reports.charts.catalogue import Catalogue
from tablesurvey.reports.document import Document
from tablesurvey.reports.quarto import Quarto, Standby
from tablesurvey.reports.writers.typst import PAGE_WIDTH, write_typst

TEXT_INCHES = 174 / 25.4
DOTS_PER_INCH = 260


def write_pdf(document: Document, catalogue: Catalogue, path: Path, quarto: Quarto) -> None:
    """Charts go in as pictures, which keep their fonts where SVG would take Typst's."""
    import vl_convert

    source, figures = write_typst(document)
    # vl-convert takes a pixel for a point, so this fits PAGE_WIDTH pixels across the text.
    scale = TEXT_INCHES * 72 / PAGE_WIDTH
    with Standby(quarto, to="typst") as typst:
        for figure, width in figures:
            spec = catalogue.spec(figure.name, width)
            picture = vl_convert.vegalite_to_png(spec, scale=scale, ppi=DOTS_PER_INCH)
            (typst.folder / f"{figure.name}.png").write_bytes(picture)
        typst.begin(source)
        path.write_bytes(typst.result())
