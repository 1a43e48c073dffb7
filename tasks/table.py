"""The typed table that every stage scans."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import numpy as np
import polars as pl

from tablesurvey.tasks.outcomes import unknown
from tablesurvey.tasks.stats.binning import FIRST_SECOND, LAST_SECOND, Scale
from tablesurvey.tasks.stats.counts import as_count, commonest_first
from tablesurvey.tasks.stats.hashing import row_hashes
from tablesurvey.tasks.visibility import Public, Withheld

T = TypeVar("T")
Kind = Literal["number", "category", "boolean", "datetime", "text", "identifier", "nested"]
Moment = date | datetime | time
Point = int | float | Moment  # a value of an ordered column
Value = bool | str | Point

# About 64 MB of numbers at a time: large enough to amortise a scan, small enough to stay flat.
BLOCK_CELLS = 8_000_000
# They are handed out by a snapshot's row groups, whose arrays need no copy and fit the cache.
BLOCK_ROWS = 131_072
# Other steps run too, and more threads would mostly wait for the interpreter.
BLOCKS_AT_ONCE = 2
EPOCH = datetime(1970, 1, 1)
PLAIN_SPELLING = ("false", "true")
_TRUE = ("true", "yes", "y", "t", "1", "wahr", "ja", "vrai", "oui", "sí", "si", "verdadero", "sim")
_FALSE = ("false", "no", "n", "f", "0", "falsch", "nein", "faux", "non", "falso", "não", "nee")
TRUTH_WORDS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)


@dataclass(frozen=True)
class Column:
    """One column. Frames use `key`, since Polars takes names such as `*` for selectors."""

    key: Public[str]
    name: Public[str]
    sql_name: Public[str]  # what DuckDB calls it: `Rate` after `rate` becomes `Rate_1`
    kind: Public[Kind]
    dtype: Public[pl.DataType]
    # Numbers such as 999 that the user declared real, and that no stage may take for missing.
    kept_codes: Annotated[tuple[float, ...], Withheld(())] = ()
    # How the source writes a boolean's false and true, such as No and Yes.
    spelling: Public[tuple[str, str]] = field(default=PLAIN_SPELLING, compare=False)
    factor: Public[float] = field(default=1, compare=False)  # of a weight: it scales `as_float`

    @property
    def ordered(self) -> bool:
        """Whether the values lie on a line, so that `as_float` applies."""
        return self.kind in ("number", "datetime")

    @property
    def holds_dates(self) -> bool:
        """Days or moments, as against times of day."""
        return self.dtype in (pl.Date, pl.Datetime)

    @property
    def discrete(self) -> bool:
        return self.kind in ("category", "boolean")

    @property
    def scale(self) -> Scale:
        """Of an ordered column."""
        if self.kind == "number":
            return "integer" if self.dtype.is_integer() else "real"
        return "date" if self.dtype == pl.Date else "moment"

    def value_at(self, x: float) -> Point:
        """The value, of the column's own type, that `as_float` turns into `x`."""
        if self.kind == "number":
            is_whole = self.dtype.is_integer() and x == int(x)
            return int(Decimal(repr(float(x)))) if is_whole else float(x)
        moment = EPOCH + timedelta(seconds=min(max(x, FIRST_SECOND), LAST_SECOND))
        if self.dtype == pl.Time:
            return moment.time()
        if self.dtype == pl.Date:
            return moment.date()
        return moment.replace(tzinfo=UTC) if getattr(self.dtype, "time_zone", None) else moment

    def as_float(self) -> pl.Expr:
        """A number as Float64; a date or moment as seconds since 1970, a time since midnight."""
        values = pl.col(self.key)
        if self.dtype == pl.Time:
            return values.to_physical() / 1e9
        if self.dtype.is_temporal():
            return values.dt.epoch("us") / 1e6
        return (
            values.cast(pl.Float64) * self.factor if self.factor != 1 else values.cast(pl.Float64)
        )

    def numbers(self, frame: pl.DataFrame) -> pl.Series:
        """The frame's cells as by `as_float`, but a number keeps its type and needs no query."""
        return (
            frame[self.key]
            if self.dtype.is_numeric()
            else frame.select(self.as_float()).to_series()
        )

    def floats(self, frame: pl.DataFrame) -> np.ndarray:
        """The same as floats, with NaN for missing."""
        return self.numbers(frame).to_numpy().astype(np.float64, copy=False)


@dataclass(frozen=True)
class UnparsedValues:
    """Words in a column of numbers or dates, which were read as missing."""

    column: str
    n_cells: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Feature:
    """A column of a roll-up."""

    name: Public[str]
    function: Public[
        Literal["entity", "count", "first", "last", "recency", "sum", "mean", "commonest"]
    ]
    source: Public[str]  # the column of the log that it sums up


@dataclass(frozen=True)
class RollUp:
    """How a log became a table with one row for each entity."""

    features: Public[tuple[Feature, ...]]  # the entity first
    weight: Public[str | None]  # of the log's rows
    sql: Public[str]
    n_rows: Public[int]  # of the log, after the row filter
    n_unnamed: Public[int]  # those of them that name no entity
    latest: Annotated[str | None, Withheld()] = None  # the ISO date that recency counts from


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
    roll_up: RollUp | None = None
    run_rows: int | None = None  # to read at a time, where memory matters more than speed

    def scan(self) -> pl.LazyFrame:
        """All rows in the source's order, with a field for each column's `key`."""
        if isinstance(self.rows, Path):
            return pl.scan_parquet(self.rows, glob=False, hive_partitioning=False)
        return self.rows

    def loaded(self) -> "Table":
        """The same rows in memory, which need no file."""
        return replace(self, rows=self.scan().collect().lazy())

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise unknown("column", name, (column.name for column in self.columns))

    def blocks(self, columns: Sequence[Column]) -> Iterator[tuple[slice, pl.DataFrame]]:
        """The given columns in runs of rows of bounded size, each with its place in the table."""
        keys = list(dict.fromkeys(column.key for column in columns or self.columns[:1]))
        size = max(1, BLOCK_CELLS // len(keys))
        size = self.run_rows or size // BLOCK_ROWS * BLOCK_ROWS or size
        for first in range(0, self.n_rows, size):
            read = self.scan().select(keys).slice(first, size).collect()
            for start in range(0, read.height, BLOCK_ROWS):
                block = read.slice(start, BLOCK_ROWS)
                yield slice(first + start, first + start + block.height), block

    def map_blocks(
        self, function: Callable[[pl.DataFrame], T], columns: Sequence[Column]
    ) -> Iterator[tuple[slice, T]]:
        """The function of each of `blocks`, in order. A few are worked on side by side."""
        if self.n_rows <= BLOCK_ROWS:
            yield from ((place, function(block)) for place, block in self.blocks(columns))
            return
        with ThreadPoolExecutor(BLOCKS_AT_ONCE) as pool:
            waiting: deque[tuple[slice, Future[T]]] = deque()
            for place, block in self.blocks(columns):
                waiting.append((place, pool.submit(function, block)))
                if len(waiting) > BLOCKS_AT_ONCE:
                    place, result = waiting.popleft()
                    yield place, result.result()
            yield from ((place, result.result()) for place, result in waiting)

    def weights(self) -> np.ndarray | None:
        """How many rows each row counts as, or None where each counts once."""
        if self.weight is None:
            return None
        return self.scan().select(self.weight.as_float()).collect().to_series().to_numpy()

    def counted_rows(self) -> pl.LazyFrame:
        """All rows but those of weight zero, which count for nothing."""
        return self.scan().filter(self.weight.as_float() > 0) if self.weight else self.scan()

    def count_rows(self, *conditions: pl.Expr) -> list[float]:
        """The summed weight of the rows that meet each condition, in one scan."""
        weighted = (c * self.weight.as_float() if self.weight else c for c in conditions)
        sums = self.scan().select(c.sum().alias(str(i)) for i, c in enumerate(weighted))
        return [as_count(total) for total in sums.collect().row(0)]

    def joint_counts(self, *keys: str | pl.Expr, where: pl.Expr | None = None) -> pl.LazyFrame:
        """Each combination of the keys, nulls included, and its summed weight `n`, in no order."""
        rows = self.counted_rows() if where is None else self.counted_rows().filter(where)
        return rows.group_by(keys).agg(n=self.weight.as_float().sum() if self.weight else pl.len())

    def value_counts(self, column: Column, where: pl.Expr | None = None) -> pl.LazyFrame:
        """As `count_values`, over all rows."""
        return commonest_first(self.joint_counts(pl.col(column.key).alias("value"), where=where))

    def hash_rows(
        self,
        columns: Sequence[Column],
        hash_block: Callable[[pl.DataFrame], np.ndarray] = row_hashes,
    ) -> np.ndarray:
        hashes = np.empty(self.n_rows, dtype=np.uint64)
        for place, found in self.map_blocks(hash_block, columns):
            hashes[place] = found
        return hashes

    def to_polars(self) -> pl.DataFrame:
        """All rows under the user's column names."""
        frame = self.scan().select(column.key for column in self.columns).collect()
        frame.columns = [column.name for column in self.columns]
        return frame


def as_position(point: Point) -> float:
    """The inverse of `Column.value_at`."""
    if isinstance(point, time):
        point = datetime.combine(EPOCH, point)
    elif not isinstance(point, date):
        return float(point)
    elif not isinstance(point, datetime):
        point = datetime.combine(point, time())
    return (point.replace(tzinfo=None) - EPOCH).total_seconds()


def affirms(value: object) -> bool:
    """Whether a value is a way to write true, such as 1 or Yes."""
    return value == 1 or TRUTH_WORDS.get(str(value).lower(), False)
