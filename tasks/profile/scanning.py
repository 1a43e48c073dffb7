"""Read and count all of a column's rows, by their weight and in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.stats.counts import ValueCounts, as_count, count_numbers, count_values
from tablesurvey.tasks.table import BLOCK_CELLS, Column, Table

# Beyond this, a streamed query counts faster than a call on the cells, though it is slow to start.
MAX_EAGER_ROWS = 1_000_000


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
        if self.held is None or self.held.height > MAX_EAGER_ROWS:
            return self.table.value_counts(self.column).collect()
        return count_values(*next(self.blocks()))


def scan_columns(table: Table, columns: Sequence[Column]) -> Iterator[ColumnScan]:
    """Read many short columns in one scan, and leave long ones to be scanned in blocks."""
    size = BLOCK_CELLS // table.n_rows
    if size < 2:
        yield from (ColumnScan(table, column, None) for column in columns)
        return
    for start in range(0, len(columns), size):
        batch = columns[start : start + size]
        keys = {column.key: None for column in (*batch, table.weight) if column}
        held = table.scan().select(*keys).collect()
        yield from (ColumnScan(table, column, held) for column in batch)


def count_column(
    cells: ColumnScan, as_numbers: Callable[[pl.Series], pl.Series] = pl.Series.to_physical
) -> tuple[ValueCounts, float]:
    """The counts of a column's present values, and the number of missing cells."""
    gathered = np.empty(0)
    gathered_weights = np.empty(cells.table.n_rows if cells.table.weight else 0)
    n_present, n_missing = 0, 0.0
    for block, weights in cells.blocks():
        present = block.is_not_null().to_numpy() if block.has_nulls() else slice(None)
        part = as_numbers(block.drop_nulls() if block.has_nulls() else block).to_numpy()
        if not n_present:
            gathered = np.empty(
                cells.table.n_rows, np.int64 if part.dtype.kind == "i" else part.dtype
            )
        place = slice(n_present, n_present + len(part))
        gathered[place], n_present = part, place.stop
        if weights is None:
            n_missing += block.null_count()
        else:
            gathered_weights[place] = weights[present]
            n_missing += np.delete(weights, present).sum()
    weights = gathered_weights[:n_present] if cells.table.weight else None
    return count_numbers(gathered[:n_present], weights), as_count(n_missing)
