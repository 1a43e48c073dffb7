"""A source's cells before they are typed."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.outcomes import InputError

# Up to this many cells stay in memory: some 700 MB of numbers, and as much for half as many texts.
MAX_HELD_CELLS = 70_000_000
MAX_HELD_BYTES = 150_000_000  # of a text file, which takes about five times that as cells
BLOCK_ROWS = 1_000_000
SPOOL_SUFFIX = ".source"  # of the file that keeps what a database or a pipe gave

Rows = pl.DataFrame | pl.LazyFrame  # lazy where they are too many to hold


class NoRows(InputError):
    """A file without data, which among several files is no fault."""

    def __init__(self, message: str = "It is empty: it has no rows of data.") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Raw:
    names: tuple[str, ...]  # unique
    rows: Rows  # a field for each name, called `key(place)`
    notes: tuple[ReadNote, ...] = ()
    separator: str | None = None  # of a text file, which hints at its decimal mark


def key(place: int) -> str:
    return f"c{place}"


def with_keys(rows: Rows) -> Rows:
    return rows.rename({name: key(place) for place, name in enumerate(rows.collect_schema())})


def count_rows(rows: Rows) -> int:
    return rows.height if isinstance(rows, pl.DataFrame) else rows.select(pl.len()).collect().item()


def blocks(rows: Rows, field: str) -> Iterator[pl.Series]:
    """One column, in runs of bounded length where the rows are not held."""
    if isinstance(rows, pl.DataFrame):
        yield rows.get_column(field)
    else:
        for block in rows.select(field).collect_batches(chunk_size=BLOCK_ROWS):
            yield block.to_series()


def new_file(folder: Path) -> Path:
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".", delete=False) as file:
        return Path(file.name)


def write_rows(rows: Rows, path: Path) -> None:
    rows.lazy().sink_parquet(path, compression="lz4", statistics=False, row_group_size=131_072)


def scan_rows(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def spill(rows: Rows, folder: Path) -> pl.LazyFrame:
    """Move rows to disk, where one column can be read without the others."""
    path = new_file(folder)
    write_rows(rows, path)
    return scan_rows(path)


def fits_memory(n_cells: int) -> bool:
    return n_cells <= MAX_HELD_CELLS


def hold(rows: Rows) -> Rows:
    """In memory if they fit."""
    if isinstance(rows, pl.LazyFrame) and fits_memory(
        count_rows(rows) * len(rows.collect_schema())
    ):
        return rows.collect()
    return rows
