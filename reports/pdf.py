"""The report as a PDF, typeset by the Typst that comes with Quarto."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from tablesurvey.reports.assets import read_asset
from tablesurvey.reports.cache import cache_folder
from tablesurvey.reports.charts.catalogue import Catalogue, encode
from tablesurvey.reports.charts.templates import Spec
from tablesurvey.reports.document import Document
from tablesurvey.reports.quarto import Quarto, Standby
from tablesurvey.reports.writers.typst import PAGE_WIDTH, PRINT_FOLDER, picture_of, write_typst

TEXT_PIXELS = 174 / 25.4 * 96  # Typst sets an SVG at 96 pixels to the inch.
# The first three have the widths by which the charts are laid out.
CHART_FONT = '"Liberation Sans", Arial, Helvetica, "DejaVu Sans", sans-serif'
DRAW_CHARTS = Path(__file__).parent / "assets" / "print.js"
TURN_SECONDS = 30


def start_typesetter(quarto: Quarto) -> Standby:
    """For one call of `write_pdf`. It loads while the page is written."""
    return Standby(quarto, DRAW_CHARTS)


def write_pdf(document: Document, catalogue: Catalogue, folder: Path, typesetter: Standby) -> None:
    """Write report.pdf from the folder's report.qmd, and keep what that takes among its assets."""
    blocks, figures = write_typst(document)
    assets = typesetter.folder / PRINT_FOLDER
    assets.mkdir(parents=True)
    (assets / "blocks.json").write_bytes(blocks.encode())
    for name in ("print.lua", "print.typ"):
        (assets / name).write_bytes(read_asset(name).encode())

    charts = {picture_of(f): _for_print(catalogue.spec(f.name, width)) for f, width in figures}
    job = {"charts": charts, "scale": TEXT_PIXELS / PAGE_WIDTH}
    (typesetter.folder / "charts.json").write_bytes(encode(job))
    shutil.copyfile(folder / "assets" / "vega.js", typesetter.folder / "vega.js")

    with ExitStack() as turn:
        # Quarto fills a cache when it first runs a script, and two that do so at once both fail.
        with suppress(OSError):  # A wait that has timed out is one too.
            turn.enter_context(FileLock(cache_folder() / "typesetter.lock", TURN_SECONDS))
        typesetter.begin((folder / "report.qmd").read_bytes().decode())
        (folder / "report.pdf").write_bytes(typesetter.result())
    shutil.copytree(assets, folder / PRINT_FOLDER, dirs_exist_ok=True)


def _for_print(spec: Spec) -> Spec:
    return spec | {"config": spec["config"] | {"font": CHART_FONT, "aria": False}}
