"""Whole processes with default settings, report written: ours and the peers', in turn."""

import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks import tables
from benchmarks.measuring import (
    TABLESURVEY,
    Measured,
    measure,
    median,
    peers_python,
    print_header,
    print_row,
)

N_RUNS = 5
IN_PYTHON = "import sys, tablesurvey; tablesurvey.survey(sys.argv[1]).to_html('report.html')"
# Polars has run by then, so there is no worker process, as in a notebook.
FROM_A_FRAME = """import sys, polars, tablesurvey
tablesurvey.survey(polars.read_parquet(sys.argv[1])).to_html('report.html')"""
PROFILERS = Path(__file__).with_name("profilers.py")


def run(data: Path) -> None:
    flights, penguins = data / "tables/flights.parquet", data / "tables/penguins.csv"
    with tempfile.TemporaryDirectory() as scratch:
        as_csv, wide = Path(scratch, "flights.csv"), Path(scratch, "wide.csv")
        pl.read_parquet(flights).write_csv(as_csv)
        tables.wide(2000, 300).write_csv(wide)
        measure(*TABLESURVEY, "run", penguins, "--direct")  # Fills the user's cache.
        print_header("Work", "tablesurvey", "Peer", "Peer's time", "Ours over the peer's")
        for source in (flights, as_csv, penguins):
            ways = {
                "`--direct`": partial(measure, *TABLESURVEY, "run", source, "--direct"),
                "Python": partial(measure, sys.executable, "-c", IN_PYTHON, source),
            }
            if source == flights:
                ways["Python, a frame"] = partial(
                    measure, sys.executable, "-c", FROM_A_FRAME, source
                )
            beside(source, "skrub", ways)
        direct = {"2,000 × 300, `--direct`": lambda: measure(*TABLESURVEY, "run", wide, "--direct")}
        beside(wide, "ydata-profiling, minimal", direct, n_runs=1)
        default = {"flow in a new workspace": lambda: measure(*TABLESURVEY, "run", flights)}
        beside(flights, "ydata-profiling", default, n_runs=3)
    print()
    print_header("Start", "Time")
    starts = {"tablesurvey --help": (*TABLESURVEY, "--help")}
    starts["import tablesurvey"] = (sys.executable, "-c", "import tablesurvey")
    for name, command in starts.items():
        print_row(
            (f"`{name}`", f"{median(measure(*command) for _ in range(N_RUNS)).seconds:.2f} s")
        )


def beside(
    source: Path, peer: str, ways: Mapping[str, Callable[[], Measured]], n_runs: int = N_RUNS
) -> None:
    """Each round runs the peer and then each of our ways, so that all see the same machine."""
    rounds = [
        (measure(peers_python(), PROFILERS, peer, source), *(way() for way in ways.values()))
        for _ in range(n_runs)
    ]
    theirs, *ours = map(median, zip(*rounds, strict=True))
    for name, found in zip(ways, ours, strict=True):
        ratio = f"{found.seconds / theirs.seconds:.2f}"
        print_row((f"{source.name}, {name}", found, peer, theirs, ratio))


if __name__ == "__main__":
    run(Path(sys.argv[1]).resolve())
