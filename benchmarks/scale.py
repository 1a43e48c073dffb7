"""flights at 1, 10 and 100 times its rows, with `--direct`."""

import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measuring import TABLESURVEY, measure, median, print_header, print_row


def run(data: Path) -> None:
    flights = pl.scan_parquet(data / "tables/flights.parquet")
    print_header("Rows", "tablesurvey", "Over the time for flights")
    with tempfile.TemporaryDirectory() as scratch:
        source, times = Path(scratch, "flights.parquet"), []
        for n_copies, n_runs in ((1, 3), (10, 3), (100, 1)):
            # Each copy has flight numbers of its own, so that no row repeats.
            copies = (flights.with_columns(pl.col("flight") + 10_000 * i) for i in range(n_copies))
            pl.concat(copies).sink_parquet(source)
            found = median(measure(*TABLESURVEY, "run", source, "--direct") for _ in range(n_runs))
            times.append(found.seconds)
            n_rows = pl.scan_parquet(source).select(pl.len()).collect().item()
            print_row((f"{n_rows:,}", found, f"{found.seconds / times[0]:.1f}×"))


if __name__ == "__main__":
    run(Path(sys.argv[1]).resolve())
