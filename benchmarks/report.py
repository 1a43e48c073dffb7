"""The report's length and size, the time to write it, and the time until it is first drawn."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Browser, sync_playwright

import tablesurvey
from benchmarks.measuring import print_header, print_row
from tablesurvey.reports.quarto import Standby, locate
from tablesurvey.reports.render import render
from tablesurvey.tasks.findings import Findings

N_REPEATS = 3
LOADING_SECONDS = 2  # ample for a waiting Quarto, or a new browser window, to load
QUIET_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
# The frame after the one in which the first screen's picture is in place.
FIRST_SCREEN = """
window.firstScreen = new Promise((done) => new MutationObserver(() => {
  if (document.querySelector(".picture .chart[data-drawn]")) {
    requestAnimationFrame(() => setTimeout(() => done(performance.now())));
  }
}).observe(document, { subtree: true, attributeFilter: ["data-drawn"] }));
"""


def run(data: Path) -> None:
    random = np.random.default_rng(0)
    centres = random.normal(size=(4, 300))
    sources = {
        "penguins.csv": data / "tables" / "penguins.csv",
        "flights.parquet": data / "tables" / "flights.parquet",
        "2,000 x 300": pl.DataFrame(centres[np.arange(2000) % 4] + random.normal(size=(2000, 300))),
    }
    print_header(
        "Table",
        "Pixels",
        "Words",
        "Report, MB",
        "Render, s",
        "With Quarto started early, s",
        "First screen, s",
    )
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET_FLAGS
        )
        page = Path(scratch) / "report.html"
        for name, source in sources.items():
            findings = tablesurvey.survey(source).findings
            cold, early = (
                statistics.median(_render(findings, page.parent, wait) for _ in range(N_REPEATS))
                for wait in (0, LOADING_SECONDS)
            )
            drawn = statistics.median(_first_screen(browser, page) for _ in range(N_REPEATS))
            size = page.stat().st_size / 1e6
            print_row(
                [
                    name,
                    *_length(browser, page),
                    *(f"{figure:.2f}" for figure in (size, cold, early, drawn)),
                ]
            )


def _render(findings: Findings, folder: Path, head_start: float) -> float:
    with Standby(locate()) as quarto:
        time.sleep(head_start)
        start = time.perf_counter()
        render(findings, folder, quarto)
        return time.perf_counter() - start


def _length(browser: Browser, path: Path) -> list[str]:
    """The height and the words of the page as it opens, in a window 1,280 pixels wide."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.goto(path.as_uri())
        height = page.evaluate("document.documentElement.scrollHeight")
        return [f"{height:,}", f"{len(page.inner_text('main').split()):,}"]


def _first_screen(browser: Browser, path: Path) -> float:
    """Seconds from the start of navigation, in an open window with nothing cached."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.add_init_script(FIRST_SCREEN)
        time.sleep(LOADING_SECONDS)
        page.goto(path.as_uri())
        return float(page.evaluate("window.firstScreen")) / 1000


if __name__ == "__main__":
    run(Path(sys.argv[1]))
