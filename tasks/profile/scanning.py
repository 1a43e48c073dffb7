"""Read and count all of a column's rows, by their weight and in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.stats.counts import ValueCounts, as_count, count_numbers, count_values
from tablesurvey.tasks.table import BLOCK_CELLS, Column, Table

# Longer columns are streamed, which is slower to start but touches no fresh memory.
MAX_HELD_ROWS = 1_000_000
# With no more values than this, the counts of a block are far shorter than its cells.
FEW_VALUES = 10_000


@dataclass(frozen=True)
class ColumnScan:
    """One column of a table."""

    table: Table
    column: Column
    held: pl.DataFrame | None  # has the column and the weight, unless the table is too long

    def blocks(self) -> Iterator[tuple[pl.Series, np.ndarray | None]]:
        """Runs of cells with their weights, less those of weight zero."""
        weight = self.table.weight
        scanned = self.table.blocks([self.column, weight] if weight else [self.column])
        for block in (block for _, block in scanned) if self.held is None else [self.held]:
            cells = block[self.column.key]
            if weight is None:
                yield cells, None
            else:
                weights = block[weight.key].to_numpy().astype(float) * weight.factor
                yield cells.filter(weights > 0), weights[weights > 0]

    def count(self) -> pl.DataFrame:
        """Each distinct `value`, null included, and its rows `n`; the commonest first."""
        if self.held is None:
            return self.table.value_counts(self.column).collect()
        return count_values(*next(self.blocks()))


def scan_columns(table: Table, columns: Sequence[Column]) -> Iterator[ColumnScan]:
    """Read many short columns in one scan, and leave long ones to be scanned in blocks."""
    size = BLOCK_CELLS // table.n_rows
    if size < 2 or table.n_rows > MAX_HELD_ROWS:
        yield from (ColumnScan(table, column, None) for column in columns)
        return
    for start in range(0, len(columns), size):
        batch = columns[start : start + size]
        keys = {column.key: None for column in (*batch, table.weight) if column}
        held = table.scan().select(*keys).collect()
        yield from (ColumnScan(table, column, held) for column in batch)


def estimate_distinct(sampled: pl.Series) -> float:
    """Chao's estimate for the whole column, from the values sampled once and twice."""
    counts = sampled.hash().unique_counts().to_numpy()
    return len(counts) + float(np.sum(counts == 1) ** 2 / (2 * np.sum(counts == 2) + 2))


def count_column(
    cells: ColumnScan,
    sampled: pl.Series | None = None,
    as_numbers: Callable[[pl.Series], pl.Series] = pl.Series.to_physical,
) -> tuple[ValueCounts, float]:
    """The counts of a column's present values, and the number of missing cells.

    The values are gathered and sorted, or only each block's counts if the `sampled` cells recur.
    """
    recurs = cells.held is None and sampled is not None and estimate_distinct(sampled) <= FEW_VALUES
    is_weighted, n_rows = cells.table.weight is not None, cells.table.n_rows
    gathered = np.empty(0)
    counts = np.empty(n_rows if is_weighted or recurs else 0, float if is_weighted else np.uint32)
    n_present, n_missing = 0, 0.0
    for block, weights in cells.blocks():
        part = as_numbers(block.drop_nulls() if block.has_nulls() else block).to_numpy()
        dtype = np.int64 if part.dtype.kind == "i" else part.dtype
        if weights is None:
            n_missing += block.null_count()
        else:
            missing = block.is_null().to_numpy()
            n_missing, weights = n_missing + weights[missing].sum(), weights[~missing]
        if recurs:
            counted = count_numbers(part.astype(dtype), weights)
            part, weights = counted.values, counted.counts
        if not n_present:
            gathered = np.empty(n_rows, dtype)
        place = slice(n_present, n_present + len(part))
        gathered[place], n_present = part, place.stop
        if weights is not None:
            counts[place] = weights
    counted = count_numbers(gathered[:n_present], counts[:n_present] if len(counts) else None)
    return counted, as_count(n_missing)
