"""The report as a PDF, typeset by the Typst that comes with Quarto."""

import shutil
from pathlib import Path

from tablesurvey.reports.assets import read_asset
from tablesurvey.reports.charts.catalogue import Catalogue
from tablesurvey.reports.document import Document
from tablesurvey.reports.quarto import Quarto, Standby
from tablesurvey.reports.writers.typst import PAGE_WIDTH, PRINT_FOLDER, write_typst

TEXT_INCHES = 174 / 25.4
DOTS_PER_INCH = 260


def write_pdf(document: Document, catalogue: Catalogue, folder: Path, quarto: Quarto) -> None:
    """Write report.pdf from the folder's report.qmd, and keep what that takes among its assets.

    Charts go in as pictures, which keep their fonts where SVG would take Typst's.
    """
    import vl_convert

    blocks, figures = write_typst(document)
    assets = folder / PRINT_FOLDER
    assets.mkdir(exist_ok=True)
    # vl-convert takes a pixel for a point, so this fits PAGE_WIDTH pixels across the text.
    scale = TEXT_INCHES * 72 / PAGE_WIDTH
    with Standby(quarto, to="typst") as typst:
        (assets / "blocks.json").write_bytes(blocks.encode())
        for name in ("print.lua", "print.typ"):
            (assets / name).write_bytes(read_asset(name).encode())
        for figure, width in figures:
            spec = catalogue.spec(figure.name, width)
            picture = vl_convert.vegalite_to_png(spec, scale=scale, ppi=DOTS_PER_INCH)
            (assets / f"{figure.name}.png").write_bytes(picture)
        shutil.copytree(assets, typst.folder / PRINT_FOLDER)
        typst.begin((folder / "report.qmd").read_bytes().decode())
        (folder / "report.pdf").write_bytes(typst.result())
