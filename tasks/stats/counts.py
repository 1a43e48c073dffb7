"""Weighted counts: of one column's values, of two columns' pairs, and of labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, SupportsFloat, TypeVar, cast

import numpy as np
import polars as pl

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

# Whole numbers within this range are counted without a sort: the counters fit the CPU's cache.
MAX_COUNTERS = 100_000
# Up to this many values, a call to Polars costs more than doing its work in Python.
SHORT = 3_000


@dataclass(frozen=True)
class ValueCounts:
    """Distinct numbers in order, with the summed weight of each."""

    values: np.ndarray
    counts: np.ndarray  # above zero

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> "ValueCounts":
        return ValueCounts(self.values[part], self.counts[part])

    @cached_property
    def cumulative(self) -> np.ndarray:
        """The rows up to and including each value."""
        return np.cumsum(self.counts, dtype=self.counts.dtype)

    @cached_property
    def n_rows(self) -> float:
        return as_count(self.counts.sum())

    def locate(self, *shares: float) -> np.ndarray:
        """The index of the first value by which each share of the rows is reached."""
        wanted = np.multiply(shares, self.n_rows)
        if self.counts.dtype.kind != "f":
            wanted = np.ceil(wanted).astype(self.counts.dtype)
        return np.searchsorted(self.cumulative, wanted).clip(max=len(self) - 1)

    def commonest(self, n: int) -> np.ndarray:
        """The indices of the `n` commonest values; the smaller value wins a tie."""
        if len(self) <= n:
            indices = np.arange(len(self))
        else:
            least = np.partition(self.counts, -n)[-n]
            above = np.flatnonzero(self.counts > least)
            indices = np.append(above, np.flatnonzero(self.counts == least)[: n - len(above)])
        return indices[np.argsort(-self.counts[indices].astype(float), kind="stable")]


def count_numbers(values: np.ndarray, weights: np.ndarray | None = None) -> ValueCounts:
    """Overwrites `values`, where `np.unique` would hold several copies of a long column."""
    if weights is not None:
        weights = weights[np.argsort(values)]
    elif values.dtype.kind == "i" and len(values):
        low = int(values.min())
        if int(values.max()) - low <= min(len(values), MAX_COUNTERS):
            values -= low
            counts = np.bincount(values)
            present = np.flatnonzero(counts)
            return ValueCounts(present + low, counts[present].astype(np.uint32))
    values.sort()
    return count_sorted(values, weights)


def count_sorted(ordered: np.ndarray, weights: np.ndarray | None = None) -> ValueCounts:
    first = np.ones(len(ordered) + 1, dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:-1])
    starts = np.flatnonzero(first).astype(np.uint32)  # Polars has no more rows than that
    counts = (
        np.diff(starts)
        if weights is None
        else np.add.reduceat(weights, starts[:-1], dtype=weights.dtype)
    )
    del starts
    return ValueCounts(ordered[first[:-1]], counts)


def count_values(cells: pl.Series, weights: np.ndarray | None = None) -> pl.DataFrame:
    """Each distinct `value`, null included, and its summed weight `n`; the commonest first."""
    if weights is None:  # some twenty times cheaper to start than a query
        return commonest_first(cells.alias("value").value_counts(name="n"))
    return commonest_first(pl.DataFrame({"value": cells, "n": weights}).group_by("value").sum())


def commonest_first(counts: Frame) -> Frame:
    """Sort by `n`, and break ties by `value` so that a rerun gives the same order."""
    return counts.sort("n", "value", descending=[True, False])


def contingency_table(
    first: np.ndarray,
    second: np.ndarray,
    shape: tuple[int, int] | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Summed weights by two codes from 0 up. A row with -1 in either is left out."""
    n_first, n_second = shape or (int(first.max()) + 1, int(second.max()) + 1)
    cells = np.multiply(first, n_second + 1, dtype=np.intp)
    cells += second
    cells += n_second + 2
    counts = np.bincount(cells, weights, (n_first + 1) * (n_second + 1))
    return counts.reshape(n_first + 1, n_second + 1)[1:, 1:].copy()


def factorise(values: pl.Series) -> np.ndarray:
    """A small code for each distinct value, in no order, with 0 for missing."""
    if len(values) <= SHORT and not values.dtype.is_numeric():
        return factorise_list(values.to_list())
    return dense_ranks(values)


def dense_ranks(values: pl.Series) -> np.ndarray:
    """Each value's place among the distinct ones, from 1 in ascending order, with 0 for missing."""
    if values.dtype.is_float():
        numbers = values.to_numpy()
        return (np.unique(numbers, return_inverse=True)[1] + 1) * ~np.isnan(numbers)
    if values.dtype == pl.Int64 and values.count():
        low, high = cast(int, values.min()), cast(int, values.max())
        if high - low <= min(len(values), MAX_COUNTERS):
            return renumber(np.append((values - low).fill_null(-1).to_numpy() + 1, 0))[:-1]
    if values.dtype == pl.String and 4 * len(distinct := values.drop_nulls().unique()) < len(
        values
    ):
        places = values.cast(pl.Enum(distinct.sort())).to_physical().cast(pl.Int64)
        return places.fill_null(-1).to_numpy() + 1
    return values.rank("dense").fill_null(0).to_numpy().astype(np.intp)


def factorise_list(items: list[Any]) -> np.ndarray:
    codes = {item: i for i, item in enumerate(dict.fromkeys([None, *items]))}
    return np.fromiter(map(codes.__getitem__, items), np.intp, len(items))


def renumber(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 with none empty."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def rows_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each label from 0 up."""
    order = np.argsort(labels.astype(np.int16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels))[:-1])


def membership(groups: Sequence[Sequence[int]], n_parts: int) -> np.ndarray:
    """Flags as [part, group], from the parts that each group unites."""
    members = np.zeros((n_parts, len(groups)), dtype=bool)
    for i, parts in enumerate(groups):
        members[list(parts), i] = True
    return members


def simpson_index(counts: np.ndarray) -> float:
    """The chance that two rows drawn with replacement have the same value."""
    shares = counts / counts.sum()
    return float(shares @ shares)


def as_count(n_rows: SupportsFloat) -> float:
    """A count from NumPy or Polars as a plain number, an int if it is whole."""
    count = float(n_rows)
    return int(count) if count.is_integer() else count


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
