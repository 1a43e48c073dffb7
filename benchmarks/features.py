"""Each reader, feature and awkward shape as a whole process, at two sizes ten times apart."""

import gzip
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import duckdb
import openpyxl
import polars as pl

from benchmarks import tables
from benchmarks.measuring import TABLESURVEY, Measured, measure, print_header, print_row

N_ROWS = (100_000, 1_000_000)
SEVEN = "auto,standard,range,robust,log,logistic,rank"
READ = "import sys, tablesurvey; tablesurvey.read_table(sys.argv[1])"

Work = Iterator[tuple[str, tuple[object, ...]]]


def run(data: Path) -> None:
    """The tables are generated, so `data` is not read."""
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        folders = Path(small), Path(large)
        print_header("Work", *(f"{n:,} rows" for n in N_ROWS), "Growth")
        for name, one, ten in _measured(folders, readers, features, shapes):
            times = (f"{found.seconds:.2f} s" for found in (one, ten))
            print_row((name, *times, f"{ten.seconds / one.seconds:.1f}×"))
        print()
        print_header("Streamed", *(f"{n:,} rows" for n in N_ROWS), "Growth of memory")
        for name, one, ten in _measured(folders, streamed, interval=0.01):
            print_row((name, one, ten, f"{ten.mebibytes / one.mebibytes:.1f}×"))


def _measured(
    folders: tuple[Path, Path], *works: Callable[[int, Path], Work], interval: float = 0.1
) -> Iterator[tuple[str, Measured, Measured]]:
    for work in works:
        for (name, first), (_, second) in zip(*map(work, N_ROWS, folders), strict=True):
            yield name, measure(*first, interval=interval), measure(*second, interval=interval)


def readers(n_rows: int, folder: Path) -> Work:
    frame = tables.orders(n_rows)
    writers: dict[str, Callable[[Path], object]] = {
        "csv": frame.write_csv,
        "csv.gz": lambda path: path.write_bytes(gzip.compress(frame.write_csv().encode(), 1)),
        "parquet": frame.write_parquet,
        "arrow": frame.write_ipc,
        "json": frame.write_json,
        "jsonl": frame.write_ndjson,
        "duckdb": lambda path: write_duckdb(frame, path),
        "sqlite": lambda path: write_sqlite(frame, path),
        "xlsx": lambda path: write_excel(frame.head(n_rows // 10), path),
    }
    for suffix, write in writers.items():
        write(source := folder / f"orders.{suffix}")
        note = ", a tenth of the rows" if suffix == "xlsx" else ""
        yield f"`read_table`, .{suffix}{note}", (sys.executable, "-c", READ, source)


def features(n_rows: int, folder: Path) -> Work:
    source, later = folder / "orders.parquet", folder / "later.parquet"
    tables.orders(n_rows, seed=1).write_parquet(later)
    survey = (*TABLESURVEY, "run", "--direct")
    kept = ("--workspace", folder / "surveys")
    yield "survey, with a time column", (*survey, source, *kept)
    yield "no time column", (*survey, source, "--ignore", "placed")
    yield "`--target`", (*survey, source, "--target", "returned")
    tables.purchases(n_rows).write_parquet(log := folder / "purchases.parquet")
    yield "`--per`, ten rows each", (*survey, log, "--per", "customer_id")
    yield "seven variants", (*survey, source, "--variants", SEVEN)
    yield "`--pdf`", (*survey, source, "--pdf")
    yield "`--private`", (*survey, source, "--private")
    yield "second version", (*survey, later, "--name", "orders", *kept)
    yield "`compare`, two files", (*TABLESURVEY, "compare", source, later)
    yield "`compare`, two versions", (*TABLESURVEY, "compare", "orders@v1", "orders@v2", *kept)
    yield "`compare --by`, 12 months", (*TABLESURVEY, "compare", source, "--by", "placed:month")
    yield "`describe`", (*TABLESURVEY, "describe", source, "--target", "channel")


def streamed(n_rows: int, folder: Path) -> Work:
    """With the files of `readers` and the surveys of `features`."""
    stored = ("orders@v1", "--workspace", folder / "surveys")
    for suffix in ("parquet", "csv"):
        source, output = folder / f"orders.{suffix}", f"labelled.{suffix}"
        yield f"`export`, .{suffix}", (*TABLESURVEY, "export", *stored, output)
        yield f"`assign`, .{suffix}", (*TABLESURVEY, "assign", *stored, source, "-o", output)
        sides = ("--rows", "placed", "--columns", "region")
        yield f"`cube`, .{suffix}", (*TABLESURVEY, "cube", source, *sides)
    yield "`rows --cluster`", (*TABLESURVEY, "rows", *stored, "--cluster", 1, "rows.csv")
    yield "`rows --unusual`", (*TABLESURVEY, "rows", *stored, "--unusual", "rows.csv")


def shapes(n_rows: int, folder: Path) -> Work:
    made: dict[str, tuple[Callable[[int], pl.DataFrame], tuple[str, ...]]] = {
        "a distinct string in every row": (tables.distinct_strings, ()),
        "100 classes": (tables.many_classes, ("--target", "zone")),
        "80% missing": (tables.mostly_missing, ()),
        "only categories": (tables.categories, ()),
        "2,000 rows of 200 and 2,000 columns": (lambda n: tables.wide(2000, n // 500), ()),
    }
    for name, (make, options) in made.items():
        make(n_rows).write_parquet(source := folder / "shape.parquet")
        yield name, (*TABLESURVEY, "run", "--direct", source, *options)


def write_duckdb(frame: pl.DataFrame, path: Path) -> None:
    with duckdb.connect(path) as database:
        database.from_arrow(frame.to_arrow()).create("orders")


def write_sqlite(frame: pl.DataFrame, path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        frame.cast({"placed": pl.String}).to_pandas().to_sql("orders", database, index=False)


def write_excel(frame: pl.DataFrame, path: Path) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (frame.columns, *frame.iter_rows()):
        sheet.append(row)
    book.save(path)


if __name__ == "__main__":
    run(Path(sys.argv[1]))
