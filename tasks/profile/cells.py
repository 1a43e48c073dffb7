"""Read and count all of a table's rows, by their weight and in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np
import polars as pl

from tablesurvey.tasks.table import BLOCK_CELLS, Column, Table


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
                weights = block[weight.key].to_numpy().astype(float)
                yield cells.filter(weights > 0), weights[weights > 0]

    def count(self) -> pl.DataFrame:
        """Each distinct `value`, null included, and its rows `n`; the commonest first."""
        if self.held is None:
            counts = count_values(self.table, self.column).collect()
        else:
            ((cells, weights),) = self.blocks()
            if weights is None:  # some twenty times cheaper to start than a query
                counts = cells.alias("value").value_counts(name="n")
            else:
                counts = pl.DataFrame({"value": cells, "n": weights}).group_by("value").sum()
        return counts.sort("n", "value", descending=[True, False])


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


def tidy(n_rows: SupportsFloat) -> float:
    """A count from NumPy or Polars as a plain number, an int if it is whole."""
    count = float(n_rows)
    return int(count) if count.is_integer() else count


def counted_rows(table: Table) -> pl.LazyFrame:
    """All rows but those of weight zero, which count for nothing."""
    return table.scan().filter(table.weight.as_float() > 0) if table.weight else table.scan()


def n_rows(table: Table, where: pl.Expr | None = None) -> pl.Expr:
    """An aggregate that counts rows by their weight, all or those that meet a condition."""
    if table.weight is None:
        return pl.len() if where is None else where.sum()
    return (table.weight.as_float() * (1 if where is None else where)).sum()


def count_rows(table: Table, *conditions: pl.Expr) -> list[float]:
    """The rows that meet each condition, in one scan."""
    sums = [n_rows(table, condition).alias(str(i)) for i, condition in enumerate(conditions)]
    return [tidy(total) for total in table.scan().select(sums).collect().row(0)]


def count_values(table: Table, column: Column, where: pl.Expr | None = None) -> pl.LazyFrame:
    """Each distinct `value` of a column, null included, and its rows `n`, in no order."""
    rows = counted_rows(table) if where is None else counted_rows(table).filter(where)
    return rows.group_by(value=pl.col(column.key)).agg(n=n_rows(table))
