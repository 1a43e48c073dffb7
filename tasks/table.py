"""The typed table that every stage scans."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from tablesurvey.tasks.outcomes import unknown
from tablesurvey.tasks.visibility import Public

Kind = Literal["number", "category", "boolean", "datetime", "text", "identifier", "nested"]
Moment = date | datetime | time
Point = int | float | Moment  # a value of an ordered column
Value = bool | str | Point

# About 64 MB of numbers at a time: large enough to amortise a scan, small enough to stay flat.
BLOCK_CELLS = 8_000_000


@dataclass(frozen=True)
class Column:
    """One column. Frames use `key`, since Polars takes names such as `*` for selectors."""

    key: Public[str]
    name: Public[str]
    sql_name: Public[str]  # what DuckDB calls it: `Rate` after `rate` becomes `Rate_1`
    kind: Public[Kind]
    dtype: Public[pl.DataType]

    @property
    def ordered(self) -> bool:
        """Whether the values lie on a line, so that `as_float` applies."""
        return self.kind in ("number", "datetime")

    @property
    def discrete(self) -> bool:
        return self.kind in ("category", "boolean")

    def as_float(self) -> pl.Expr:
        """A number as Float64; a date or moment as seconds since 1970, a time since midnight."""
        values = pl.col(self.key)
        if self.dtype == pl.Time:
            return values.to_physical() / 1e9
        if self.dtype.is_temporal():
            return values.dt.epoch("us") / 1e6
        return values.cast(pl.Float64)

    def floats(self, frame: pl.DataFrame) -> np.ndarray:
        """The frame's cells as by `as_float`, with NaN for missing. A number needs no query."""
        if self.kind == "number":
            return frame[self.key].to_numpy().astype(np.float64, copy=False)
        return frame.select(self.as_float()).to_series().to_numpy()


@dataclass(frozen=True)
class UnparsedValues:
    """Words in a column of numbers or dates, which were read as missing."""

    column: str
    n_cells: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """Typed rows, scanned rather than carried. Every missing cell is null, never NaN."""

    columns: tuple[Column, ...]
    n_rows: int
    digest: str  # of the names, types and values as read; `ignore` and `where` leave it alone
    rows: pl.LazyFrame | Path  # a path is a Parquet snapshot
    weight: Column | None = None  # finite, not negative, never null
    ignored: tuple[str, ...] = ()  # names of the source's columns that the user set aside
    unparsed: tuple[UnparsedValues, ...] = ()

    def scan(self) -> pl.LazyFrame:
        """All rows in the source's order, with a field for each column's `key`."""
        if isinstance(self.rows, Path):
            return pl.scan_parquet(self.rows, glob=False, hive_partitioning=False)
        return self.rows

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise unknown("column", name, (column.name for column in self.columns))

    def blocks(self, columns: Sequence[Column]) -> Iterator[tuple[slice, pl.DataFrame]]:
        """The given columns in runs of rows of bounded size, each with its place in the table."""
        keys = list(dict.fromkeys(column.key for column in columns or self.columns[:1]))
        size = max(1, BLOCK_CELLS // len(keys))
        for start in range(0, self.n_rows, size):
            block = self.scan().select(keys).slice(start, size).collect()
            yield slice(start, start + block.height), block

    def weights(self) -> np.ndarray | None:
        """How many rows each row counts as, or None where each counts once."""
        if self.weight is None:
            return None
        return self.scan().select(self.weight.as_float()).collect().to_series().to_numpy()

    def to_polars(self) -> pl.DataFrame:
        """All rows under the user's column names."""
        frame = self.scan().select(column.key for column in self.columns).collect()
        frame.columns = [column.name for column in self.columns]
        return frame
