"""A source's cells before type inference, in memory or on disk, and the limits on their size."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.outcomes import InputError

# Up to this many cells stay in memory: some 700 MB as numbers, and twice that as text.
MAX_CELLS_IN_MEMORY = 70_000_000
MAX_CELLS_IF_STREAMED = 1_000_000  # for a job of one pass, which gains little by holding them
BYTES_PER_CELL = 2  # the fewest that a text file takes
BLOCK_ROWS = 1_000_000
ROW_GROUP_ROWS = 131_072
SPOOL_SUFFIX = ".source"  # of the local copy of a database's or a pipe's rows

Rows = pl.DataFrame | pl.LazyFrame  # lazy if they do not fit in memory

# Far above real use. A source beyond these is refused at once.
MAX_COLUMNS = 20_000  # a spreadsheet holds 16,384
MAX_CELL_BYTES = 10_000_000
MAX_LINE_BYTES = 20_000_000
MAX_DEPTH = 32

_STREAMED = ContextVar("streamed", default=False)
# By itself Polars reads hundreds of megabytes ahead, and it takes these limits in no other way.
_READ_AHEAD = {"POLARS_CSV_CHUNK_SIZE": "1000000", "POLARS_ROW_GROUP_PREFETCH_SIZE": "2"}


class NoRows(InputError):
    """A file without data. It is skipped if the source has other files."""

    def __init__(self, message: str = "It is empty: it has no rows of data.") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class RawTable:
    names: tuple[str, ...]  # unique
    rows: Rows  # a field for each name, called `key(place)`
    notes: tuple[ReadNote, ...] = ()
    separator: str | None = None  # of a text file, which hints at its decimal mark
    typed: bool = False  # the source declares its columns' types, and has nulls of its own
    other_table: bool = False  # `skip_rows` chose another of the file's tables than the default


def key(position: int) -> str:
    return f"c{position}"


def with_keys(rows: Rows) -> Rows:
    return rows.rename({name: key(position) for position, name in enumerate(rows.collect_schema())})


def count_rows(rows: Rows) -> int:
    return rows.height if isinstance(rows, pl.DataFrame) else rows.select(pl.len()).collect().item()


def blocks(rows: Rows, field: str) -> Iterator[pl.Series]:
    """One column, in blocks of bounded length if the rows are not in memory."""
    if isinstance(rows, pl.DataFrame):
        yield rows.get_column(field)
    else:
        size = BLOCK_ROWS // 4 if _STREAMED.get() else BLOCK_ROWS
        for block in rows.select(field).collect_batches(chunk_size=size):
            yield block.to_series()


def new_file(folder: Path) -> Path:
    """Its permissions follow the umask, since a Dask worker that reads it may be another user."""
    path = folder / f".{uuid.uuid4().hex}"
    path.touch(exist_ok=False)
    return path


def run_rows(n_columns: int) -> int | None:
    """How many rows to hold at a time while `streaming`."""
    if not _STREAMED.get():
        return None
    return min(ROW_GROUP_ROWS // 2, max(1024, MAX_CELLS_IF_STREAMED // max(1, n_columns)))


def write_rows(rows: Rows, path: Path, row_group_size: int | None = None) -> None:
    size = row_group_size or run_rows(len(rows.collect_schema())) or ROW_GROUP_ROWS
    rows.lazy().sink_parquet(path, compression="lz4", statistics=False, row_group_size=size)


def scan_rows(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def spill(rows: Rows, folder: Path) -> pl.LazyFrame:
    """Move rows to disk, where one column can be read without the others."""
    path = new_file(folder)
    write_rows(rows, path)
    return scan_rows(path)


@contextmanager
def streaming(on: bool = True) -> Iterator[None]:
    """Keep all but small tables on disk while they are read, so that memory stays flat."""
    token = _STREAMED.set(on)
    added = {name: limit for name, limit in _READ_AHEAD.items() if on and name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        _STREAMED.reset(token)
        for name in added:
            os.environ.pop(name, None)


def fits_memory(n_cells: int) -> bool:
    return n_cells <= (MAX_CELLS_IF_STREAMED if _STREAMED.get() else MAX_CELLS_IN_MEMORY)


def in_memory(rows: Rows) -> pl.DataFrame:
    return rows if isinstance(rows, pl.DataFrame) else rows.collect()


def collect_if_small(rows: Rows) -> Rows:
    n_cells = count_rows(rows) * len(rows.collect_schema())
    return in_memory(rows) if fits_memory(n_cells) else rows


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns, or transpose it if its rows are the variables."
        )


def check_depth(name: str, dtype: pl.DataType) -> None:
    level = [dtype]
    for _ in range(MAX_DEPTH + 1):
        if not (level := [inner for outer in level for inner in _inner_types(outer)]):
            return
    raise too_deep(f"Column {name!r}")


def too_deep(what: str) -> InputError:
    return InputError(f"{what} is nested more than {MAX_DEPTH} levels deep, the limit. Flatten it.")


def too_long(where: str) -> InputError:
    return InputError(
        f"{where} has a cell of more than {MAX_CELL_BYTES:,} bytes, the limit. "
        "Shorten it or leave that column out of the file."
    )


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(
        f"It is {what}, which needs the extra `{extra}`. "
        f"Install tablesurvey again as 'tablesurvey[{extra}]'."
    )


def _inner_types(dtype: pl.DataType) -> list:
    if isinstance(dtype, pl.Struct):
        return [field.dtype for field in dtype.fields]
    return [dtype.inner] if isinstance(dtype, pl.List | pl.Array) else []
