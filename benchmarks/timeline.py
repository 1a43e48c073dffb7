"""Breaks in simulated series, the time line's cost on flights, and the memory of a large roll-up.

Usage: python -m benchmarks.timeline DATA [simulation|cost|roll-up] [TABLES] [SEED]
"""

import itertools
import resource
import subprocess
import sys
import tempfile
import time
from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl

import tablesurvey
from tablesurvey.tasks import ingest, profile, rules, timeline
from tablesurvey.tasks.profile.key import find_key
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.timeline.results import Break

# The step of each design, its periods, and the lengths of its seasons in periods.
DESIGNS = (("1mo", 120, (12,)), ("1w", 208, (52.18,)), ("1d", 200, (7,)), ("1d", 730, (7, 365.25)))
AUTOCORRELATIONS = (0.0, 0.3, 0.5, 0.7)
N_COLUMNS, MARGIN, STEP_SIZE, TOLERANCE = 3, 30, 2.0, 3
LOG_ROWS, LOG_ENTITIES = 30_000_000, 2_000_000


def simulate(
    rng: np.random.Generator, design: tuple[str, int, tuple[float, ...]], phi: float, at: int | None
) -> pl.DataFrame:
    """Columns with a trend, seasons and AR(1) noise of deviation 1. The first may have a step."""
    every, n, seasons = design
    t = np.arange(n)
    noise = rng.normal(size=(n, N_COLUMNS))
    for i in range(1, n):
        noise[i] = phi * noise[i - 1] + np.sqrt(1 - phi**2) * noise[i]
    values = 100 + noise + np.outer(t / n, rng.uniform(-8, 8, N_COLUMNS))
    for length in seasons:
        turns = t[:, None] / length + rng.uniform(size=N_COLUMNS)
        values += rng.uniform(0, 3, N_COLUMNS) * np.sin(2 * np.pi * turns)
    if at is not None:
        values[at:, 0] += rng.choice([-STEP_SIZE, STEP_SIZE])
    dates = pl.date_range(date(2001, 1, 1), date(2012, 1, 1), every, eager=True).head(n)
    return pl.DataFrame(values, schema=["a", "b", "c"]).with_columns(date=dates)


def breaks_of(frame: pl.DataFrame) -> list[datetime]:
    table = ingest.read_table(frame)
    sample = draw_sample(table)
    described = profile.profile_table(table, sample), rules.bin_columns(sample, False)
    found = timeline.trace_time(table, sample, *described)
    assert isinstance(found, timeline.Timeline)
    return [finding.at for finding in found.findings if isinstance(finding, Break)]


def simulation(n_tables: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    print(
        "| Step | Periods | Autocorrelation | False breaks | Found at the margin | Found anywhere |"
    )
    print("|---|---|---|---|---|---|")
    rates = []
    for design, phi in itertools.product(DESIGNS, AUTOCORRELATIONS):
        n, outcomes = design[1], []
        for _ in range(n_tables):
            outcome = [bool(breaks_of(simulate(rng, design, phi, None)))]
            for at in (rng.choice([MARGIN, n - MARGIN]), rng.integers(MARGIN, n - MARGIN + 1)):
                frame = simulate(rng, design, phi, int(at))
                near = frame["date"][int(at) - TOLERANCE : int(at) + TOLERANCE + 1].to_list()
                outcome.append(any(found.date() in near for found in breaks_of(frame)))
            outcomes.append(outcome)
        rates.append(np.mean(outcomes, axis=0))
        print(f"| {design[0]} | {n} | {phi} |", " | ".join(f"{x:.0%}" for x in rates[-1]), "|")
    print("| All | | |", " | ".join(f"{x:.1%}" for x in np.mean(rates, axis=0)), "|")


def cost(data: Path) -> None:
    """In CPU time, the least of three runs, against a survey without its report."""
    path = data / "tables" / "flights.parquet"
    table = ingest.read_table(path)
    sample = draw_sample(table)
    described = profile.profile_table(table, sample), rules.bin_columns(sample, False)
    ids = tablesurvey.survey(path).labels.fill_null(-1).to_numpy()

    def trace() -> None:
        found = timeline.trace_time(table, sample, *described)
        assert isinstance(found, timeline.Timeline)
        timeline.add_cluster_shares(found, table, sample, None, ids, False)

    jobs = {
        "survey": lambda: tablesurvey.survey(path),
        "time": trace,
        "key": lambda: find_key(table, sample, described[0].columns),
    }
    for name, job in jobs.items():
        spent = []
        for _ in range(3):
            start = time.process_time()
            job()
            spent.append(time.process_time() - start)
        print(f"{name}: {min(spent):.2f} s of CPU")


def roll_up() -> None:
    import duckdb

    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.parquet"
        duckdb.sql("SET enable_progress_bar = false")
        duckdb.sql(
            f"SELECT 'C' || hash(i) % {LOG_ENTITIES} AS customer_id,"
            " DATE '2020-01-01' + (hash(i, 1) % 1000)::INTEGER AS date,"
            " (1 + hash(i, 2) % 5)::BIGINT AS items, hash(i, 3) % 10000 / 100 AS amount,"
            f" 'shop ' || hash(i, 4) % 8 AS shop FROM range({LOG_ROWS}) rows(i)"
        ).write_parquet(str(log))
        program = (
            "import sys, tablesurvey;"
            "print(tablesurvey.survey(sys.argv[1], per='customer_id').to_dict()['table']['rows'])"
        )
        subprocess.run([sys.executable, "-c", program, log], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"entities of {LOG_ROWS:,} rows, surveyed in {peak:.2f} GiB")


def main(data: str, part: str = "", n_tables: str = "100", seed: str = "1") -> None:
    if part in ("", "simulation"):
        simulation(int(n_tables), int(seed))
    if part in ("", "cost"):
        cost(Path(data))
    if part in ("", "roll-up"):
        roll_up()


if __name__ == "__main__":
    main(*sys.argv[1:])
