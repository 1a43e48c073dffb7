"""flights at 1, 10 and 100 times its rows, with `--direct`, beside DuckDB's SUMMARIZE."""

import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measuring import TABLESURVEY, measure, median, print_header, print_row

SUMMARIZE = """import sys, duckdb
duckdb.read_parquet(sys.argv[1]).query("source", "SUMMARIZE source").fetchall()"""


def run(data: Path) -> None:
    flights = pl.scan_parquet(data / "tables/flights.parquet")
    print_header("Rows", "tablesurvey", "Over the time for flights", "SUMMARIZE", "Over that")
    with tempfile.TemporaryDirectory() as scratch:
        source, times = Path(scratch, "flights.parquet"), []
        for n_copies, n_runs in ((1, 3), (10, 3), (100, 1)):
            # Each copy has flight numbers of its own, so that no row repeats.
            copies = (flights.with_columns(pl.col("flight") + 10_000 * i) for i in range(n_copies))
            pl.concat(copies).sink_parquet(source)
            found = median(measure(*TABLESURVEY, "run", source, "--direct") for _ in range(n_runs))
            peer = median(measure(sys.executable, "-c", SUMMARIZE, source) for _ in range(n_runs))
            times.append(found.seconds)
            n_rows = pl.scan_parquet(source).select(pl.len()).collect().item()
            growth, ratio = (f"{found.seconds / other:.1f}×" for other in (times[0], peer.seconds))
            print_row((f"{n_rows:,}", found, growth, peer, ratio))


if __name__ == "__main__":
    run(Path(sys.argv[1]).resolve())
