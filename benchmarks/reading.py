"""Whether each file reads as its folder's expected.json says, and how fast the readers are.

python -m benchmarks.reading DATA_FOLDER [--check-only]
"""

import gzip
import json
import math
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import tables
from benchmarks.measuring import print_header, print_row
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import InputError

REPEATS = 3
DATE_LAYOUTS = ("%Y-%m-%d %H:%M:%S", "%d/%m/%Y", "%d.%m.%Y %H:%M:%S", "%m/%d/%y %I:%M %p")


def run(data: Path) -> None:
    check_folders(data)
    print()
    time_readers(pl.read_parquet(data / "tables" / "flights.parquet"))
    print()
    time_shapes()


def check_folders(data: Path) -> None:
    print_header("Folder", "Files", "Read as expected", "Differences")
    for folder in (data / "tables", data / "awkward", data / "misread"):
        expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
        found = {name: list(differences(folder / name, entry)) for name, entry in expected.items()}
        faults = [f"{name}: {fault}" for name in found for fault in found[name]]
        n_right = sum(not faults for faults in found.values())
        print_row([folder.name, len(found), n_right, "; ".join(faults) or "none"])


def differences(path: Path, expected: dict) -> Iterator[str]:
    try:
        table = read_table(path)
    except InputError as error:
        if not any(word.lower() in str(error).lower() for word in expected.get("refused", ())):
            yield f"refused: {error}"
        return
    except pl.exceptions.PolarsError as error:
        yield f"crashed: {str(error).splitlines()[0]}"
        return
    if (table.n_rows, len(table.columns)) != (expected.get("rows"), expected.get("columns")):
        yield f"{table.n_rows} rows and {len(table.columns)} columns"
    rows, named = table.scan().collect(), table.to_polars()
    again = read_table(named).to_polars()
    if again.schema != named.schema or not again.equals(named):
        yield "a second read differs"
    for name, facts in expected.get("variables", {}).items():
        if name not in named.columns:
            yield f"no column {name}"
            continue
        column = table.column(name)
        values = rows[column.key].drop_nulls()
        for fact, wanted in facts.items():
            if not _holds(fact, wanted, column.kind, values, table.n_rows):
                yield f"{fact} of {name}"


def _holds(fact: str, wanted: object, kind: str, values: pl.Series, n_rows: int) -> bool:
    match fact, wanted:
        case "kind", list(kinds):
            return kind in kinds
        case "missing", _:
            return n_rows - len(values) == wanted
        case "distinct", _:
            return values.n_unique() == wanted
        case "has_value", _:
            return wanted in values.to_list()
        case _, str(prefix):
            return str(getattr(values, fact)()).startswith(prefix)
        case _, int(number) | float(number):
            return kind == "number" and math.isclose(getattr(values, fact)(), number, rel_tol=1e-8)
    raise ValueError(f"Unknown fact {fact!r}")


def time_readers(flights: pl.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as name:
        paths = _write_formats(flights, Path(name))
        plain = _best_seconds(lambda: pl.read_csv(paths["CSV"], try_parse_dates=True))
        found = {"`polars.read_csv`, parsing dates": plain}
        for label, path in paths.items():
            found[label] = _best_seconds(lambda path=path: read_table(path))
    print_header("flights, read and typed", "Seconds", "Times `polars.read_csv`", "Times CSV")
    for label, seconds in found.items():
        print_row([label, f"{seconds:.2f}", *(f"{seconds / x:.1f}" for x in (plain, found["CSV"]))])


def time_shapes() -> None:
    print_header("Read and typed", "Seconds", "Seconds of CPU")
    with tempfile.TemporaryDirectory() as name:
        for label, path in _write_shapes(Path(name)):
            start, start_cpu = time.perf_counter(), time.process_time()
            read_table(path)
            seconds, cpu = time.perf_counter() - start, time.process_time() - start_cpu
            print_row([label, f"{seconds:.1f}", f"{cpu:.1f}"])


def _write_shapes(folder: Path) -> Iterator[tuple[str, Path]]:
    (parts := folder / "parts").mkdir()
    for number, part in enumerate(tables.orders(100_000).iter_slices(20)):
        part.write_csv(parts / f"{number}.csv")
    yield "5,000 CSV files of 20 rows", parts
    seconds = np.random.default_rng(0).integers(1_200_000_000, 1_700_000_000, (200_000, 30))
    moments = pl.DataFrame(seconds * 1_000_000).cast(pl.Datetime("us"))
    for layout in DATE_LAYOUTS:
        moments.select(pl.all().dt.strftime(layout)).write_csv(path := folder / "shape.csv")
        yield f"200,000 rows of 30 dates as `{layout}`", path
    tables.wide(20, 10_000).write_csv(path)
    yield "20 rows of 10,000 columns", path


def _write_formats(flights: pl.DataFrame, folder: Path) -> dict[str, Path]:
    suffixes = {"CSV": "csv", "CSV, gzip": "csv.gz", "Parquet": "parquet", "Arrow": "arrow"}
    suffixes |= {"JSON Lines": "jsonl", "JSON": "json", "SQLite": "sqlite"}
    paths = {label: folder / f"flights.{suffix}" for label, suffix in suffixes.items()}
    flights.write_csv(paths["CSV"])
    paths["CSV, gzip"].write_bytes(gzip.compress(paths["CSV"].read_bytes(), compresslevel=1))
    flights.write_parquet(paths["Parquet"])
    flights.write_ipc(paths["Arrow"])
    flights.write_ndjson(paths["JSON Lines"])
    flights.write_json(paths["JSON"])
    with closing(sqlite3.connect(paths["SQLite"])) as connection, connection:
        connection.execute(f"CREATE TABLE flights ({', '.join(flights.columns)})")
        rows = flights.with_columns(pl.col(pl.Datetime).cast(pl.String)).iter_rows()
        connection.executemany(
            f"INSERT INTO flights VALUES ({', '.join('?' * flights.width)})", rows
        )
    return paths


def _best_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


if __name__ == "__main__":
    (check_folders if "--check-only" in sys.argv else run)(Path(sys.argv[1]))
