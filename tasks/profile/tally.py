"""A column's distinct values in order, with the rows of each. Every statistic derives from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tablesurvey.tasks.table import Column, Table


@dataclass(frozen=True)
class Tally:
    values: np.ndarray  # ascending
    counts: np.ndarray  # above zero

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> "Tally":
        return Tally(self.values[part], self.counts[part])

    @cached_property
    def reach(self) -> np.ndarray:
        """The rows up to and including each value."""
        return np.cumsum(self.counts, dtype=self.counts.dtype)

    @cached_property
    def n_rows(self) -> float:
        return tidy(self.counts.sum())

    def locate(self, *shares: float) -> np.ndarray:
        """The place of the first value by which each share of the rows is reached."""
        wanted = np.multiply(shares, self.n_rows)
        if self.counts.dtype.kind != "f":
            wanted = np.ceil(wanted).astype(self.counts.dtype)
        return np.searchsorted(self.reach, wanted).clip(max=len(self) - 1)

    def commonest(self, n: int) -> np.ndarray:
        """The places of the `n` commonest values; the smaller value wins a tie."""
        if len(self) <= n:
            places = np.arange(len(self))
        else:
            least = np.partition(self.counts, -n)[-n]
            above = np.flatnonzero(self.counts > least)
            places = np.append(above, np.flatnonzero(self.counts == least)[: n - len(above)])
        return places[np.argsort(-self.counts[places].astype(float), kind="stable")]


def tally_column(table: Table, column: Column, values: pl.Expr) -> tuple[Tally, float]:
    """Tally a numeric expression over a column's present cells, and count the missing ones."""
    gathered = weights = np.empty(0)
    n_present, n_missing = 0, 0.0
    for _, block in table.blocks([column, table.weight] if table.weight else [column]):
        if table.weight is None:
            n_missing += block[column.key].null_count()
            part = block.select(values).to_series().filter(block[column.key].is_not_null())
        else:
            block = block.filter(table.weight.as_float() > 0)
            n_missing += block.filter(pl.col(column.key).is_null())[table.weight.key].sum()
            block = block.drop_nulls(column.key)
            part = block.select(values).to_series()
        if not n_present:
            gathered = np.empty(table.n_rows, dtype=part.head(0).to_numpy().dtype)
            weights = np.empty(table.n_rows if table.weight else 0)
        place = slice(n_present, n_present + len(part))
        gathered[place] = part.to_numpy()
        if table.weight:
            weights[place] = block[table.weight.key].to_numpy()
        n_present = place.stop
    tally = tally_values(gathered[:n_present], weights[:n_present] if table.weight else None)
    return tally, tidy(n_missing)


def tally_values(values: np.ndarray, weights: np.ndarray | None = None) -> Tally:
    """Sorts `values` in place, where `np.unique` would hold several copies of a long column."""
    if weights is not None:
        weights = weights[np.argsort(values)]
    values.sort()
    first = np.ones(len(values) + 1, dtype=bool)
    np.not_equal(values[1:], values[:-1], out=first[1:-1])
    starts = np.flatnonzero(first).astype(np.uint32)  # Polars has no more rows than that
    counts = np.diff(starts) if weights is None else np.add.reduceat(weights, starts[:-1])
    del starts
    return Tally(values[first[:-1]], counts)


def tidy(n_rows: float | np.number) -> float:
    """A count as a plain number, an int if it is whole."""
    return int(n_rows) if n_rows == int(n_rows) else float(n_rows)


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
