"""Time a class comparison and a cube on flights against the same counts in hand-written DuckDB.

Run as `python -m benchmarks.concepts DATA_FOLDER`.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

import tablesurvey
from benchmarks.measuring import print_header, print_row
from tablesurvey.concepts import ClassDescription, Cube

N_REPEATS = 7
ATTRIBUTES = ("carrier", "dest", "month", "hour", "distance", "dep_delay", "arr_delay")


def level_sql(flights: Path) -> dict[tuple[str, str], str]:
    """An expression for each attribute and level. DuckDB is given the cuts that we had to find."""
    expressions = {}
    for name, levels in tablesurvey.concept_hierarchies(flights, ATTRIBUTES).to_dict().items():
        for level in levels:
            sql = name
            if level["cuts"]:
                cases = " ".join(f"when {name} < {x} then {i}" for i, x in enumerate(level["cuts"]))
                sql = f"case {cases} when {name} is not null then -1 end"
            elif level["level"] != name:
                kept = ", ".join(f"'{concept}'" for concept in level["concepts"])
                sql = f"case when {name} in ({kept}) then {name} else '(other)' end"
            expressions[name, level["level"]] = sql
    return expressions


def by_hand(flights: Path, queries: list[str]) -> list[tuple[object, ...]]:
    """Read the table, run the queries and return the last one's rows."""
    with duckdb.connect() as database:
        database.execute("create table flights as from read_parquet(?)", [str(flights)])
        return [database.execute(query).fetchall() for query in queries][-1]


def counts_sql(expressions: list[str]) -> str:
    return f"select origin, {', '.join(expressions)}, count(*) from flights group by all"


def best_times(*jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that a busy moment slows them alike."""
    times = [float("inf")] * len(jobs)
    for _ in range(N_REPEATS):
        for i, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            times[i] = min(times[i], time.perf_counter() - start)
    return times


def run(data: Path) -> None:
    flights = data / "tables" / "flights.parquet"
    sql = level_sql(flights)

    def compare() -> ClassDescription:
        return tablesurvey.compare_classes(flights, "origin", attributes=ATTRIBUTES)

    def cube() -> Cube:
        return tablesurvey.cube(flights, ["carrier", "distance:ranges"], "origin")

    kept = compare().attributes().drop_nulls("level").select("attribute", "level").rows()
    # The counts behind each level's relevance, then the prime relation.
    comparing = [*(counts_sql([one]) for one in sql.values()), counts_sql([sql[k] for k in kept])]
    cubing = [counts_sql(["carrier", sql["distance", "ranges"]])]
    print_header(
        "On flights, with the read", "Queries", "DuckDB by hand, s", "tablesurvey, s", "Ratio"
    )
    for name, ours, queries in (
        (
            f"Three airports compared on {len(ATTRIBUTES)} attributes",
            lambda: compare().to_polars(),
            comparing,
        ),
        ("A cube of three dimensions", lambda: cube().to_polars(), cubing),
    ):
        if sorted(ours()["count"]) != sorted(row[-1] for row in by_hand(flights, queries)):
            raise SystemExit(f"{name}: the counts differ from DuckDB's.")
        theirs, mine = best_times(partial(by_hand, flights, queries), ours)
        print_row([name, len(queries), f"{theirs:.2f}", f"{mine:.2f}", f"{mine / theirs:.2f}"])


if __name__ == "__main__":
    run(Path(sys.argv[1]))
