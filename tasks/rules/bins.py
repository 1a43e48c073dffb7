"""Each column cut into bins: a category is its own bin, numbers are cut at quantiles."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.binning import (
    bin_codes,
    category_codes,
    map_numbers,
    round_edges,
    roundest,
)
from tablesurvey.tasks.stats.counts import count_sorted, count_values
from tablesurvey.tasks.table import Column, Value

# A private survey shows nothing that fewer rows share, nor the values of this many rows at
# either end of a column.
MIN_GROUP = 10
N_QUANTILES = 64
# Ever finer cuts towards both ends, where small groups tend to lie.
_TAIL = 2.0 ** -np.arange(7, 12)
QUANTILES = np.concatenate([_TAIL, np.arange(1, N_QUANTILES) / N_QUANTILES, 1 - _TAIL])
# Rarer categories share one bin, so that a table of counts stays small.
MAX_VALUES = 5_000
# About as many bars as a small histogram can show.
N_BARS = 16


@dataclass(frozen=True)
class Bins:
    """The bins of one column. The last is for missing values.

    An ordered column's bin `i` holds `edges[i - 1] <= x < edges[i]`, in the units of
    `Column.as_float`; the outer two are unbounded. Any other column has a bin for each of
    `values` and then one for all other values, which is every value of a text or an identifier.
    """

    column: Column
    edges: tuple[float, ...] = ()
    values: tuple[Value, ...] = ()  # the most frequent first
    bar_edges: tuple[float, ...] = ()  # those of `edges` that a histogram shows
    stepped: tuple[float, ...] = ()  # of a column with few values: the one value in each bar
    limits: tuple[float, float] = (-math.inf, math.inf)  # no value outside may be shown
    min_rows: int = 1  # nothing that fewer rows share may be shown

    @property
    def n_bins(self) -> int:
        return len(self.edges) + len(self.values) + 2

    def codes(self, frame: pl.DataFrame) -> np.ndarray:
        """The bin of each row of a frame that has the column's `key`."""
        cells = frame[self.column.key]
        if not self.column.ordered:
            return category_codes(cells, self.values)
        return map_numbers(self._number_codes, self.column.numbers(frame))

    def _number_codes(self, values: np.ndarray) -> np.ndarray:
        codes = bin_codes(values, self.edges)
        codes[np.isnan(values)] = self.n_bins - 1
        return codes


def bin_columns(sample: Sample, private: bool = False) -> tuple[Bins, ...]:
    """Bins for every column of the sample, in order.

    Private bins have no edge among a column's most extreme rows and none for a rare value, so
    neither has anything that is built from them.
    """
    return tuple(bin_column(sample, column, private) for column in sample.columns)


def bin_column(sample: Sample, column: Column, private: bool = False) -> Bins:
    min_rows = MIN_GROUP if private else 1
    frame = sample.frame[[column.key]]
    if private:
        # A heavy row is drawn many times, but it is still one person's row.
        frame = frame.filter(pl.Series(sample.index).is_first_distinct())
    if column.ordered:
        return _cut(column, column.floats(frame), min_rows)
    if not column.discrete:
        return Bins(column, min_rows=min_rows)
    common = count_values(frame[column.key].drop_nulls()).filter(pl.col("n") >= min_rows)
    return Bins(column, values=tuple(common["value"].head(MAX_VALUES)), min_rows=min_rows)


def _cut(column: Column, values: np.ndarray, min_rows: int) -> Bins:
    values = np.sort(values[np.isfinite(values)])
    limits = (-math.inf, math.inf) if min_rows == 1 else _inner_limits(column, values, min_rows)
    values = values[(values >= limits[0]) & (values <= limits[1])]
    if not len(values):
        return Bins(column, limits=limits, min_rows=min_rows)
    distinct = count_sorted(values).values
    stepped = distinct if len(distinct) <= N_BARS and min_rows == 1 else distinct[:0]
    if len(stepped):
        bars = distinct[1:]
    else:
        # A few far rows would squeeze all the others into one bar.
        low, high = values[len(values) // 200], values[-1 - len(values) // 200]
        if low == high:
            low, high = values[0], values[-1]
        bars = round_edges(column.scale, low, high, high / N_BARS - low / N_BARS)
        bars = bars[(bars > low) & (bars <= high)]
    cuts = (
        distinct if len(distinct) <= N_QUANTILES else values[(QUANTILES * len(values)).astype(int)]
    )
    edges = np.union1d(cuts[cuts > values[0]], bars)
    return Bins(
        column,
        edges=tuple(edges.tolist()),
        bar_edges=tuple(bars.tolist()),
        stepped=tuple(stepped.tolist()),
        limits=limits,
        min_rows=min_rows,
    )


def _inner_limits(column: Column, values: np.ndarray, min_rows: int) -> tuple[float, float]:
    """The span of sorted values less the most extreme rows. It is empty if none are left.

    Its ends move a few rows further in to become round, or each would be some row's own value.
    """
    if len(values) <= 2 * min_rows:
        return math.inf, -math.inf
    further = min(2 * min_rows, (len(values) - 1) // 2)
    low, above, below, high = values[[min_rows, further, -1 - further, -1 - min_rows]].tolist()
    return roundest(column.scale, low, above, low), roundest(column.scale, below, high, high)
