"""A column's distinct values in order, with the rows of each. Every statistic derives from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.cells import ColumnScan, tidy

MAX_PLACES = 100_000  # counters that fit the processor's cache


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


def tally_cells(
    cells: ColumnScan, as_numbers: Callable[[pl.Series], pl.Series] = pl.Series.to_physical
) -> tuple[Tally, float]:
    """Tally a column's present cells, and count the missing ones."""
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
    values = gathered[:n_present]
    by_place = _tally_by_place(values) if weights is None else None
    return by_place or _tally(values, weights), tidy(n_missing)


def _tally_by_place(values: np.ndarray) -> Tally | None:
    """Whole numbers in a narrow range are counted without a sort. Shifts `values` in place."""
    if values.dtype.kind != "i" or not len(values):
        return None
    low = int(values.min())
    if int(values.max()) - low > min(len(values), MAX_PLACES):
        return None
    values -= low
    counts = np.bincount(values)
    places = np.flatnonzero(counts)
    return Tally(places + low, counts[places].astype(np.uint32))


def _tally(values: np.ndarray, weights: np.ndarray | None) -> Tally:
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
