"""The one sample that fits, searches and associations share."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.sample_sizes import MIN_SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_ROWS
from tablesurvey.tasks.stats.hashing import (
    MAX_CHANCE_REPEATS,
    duplicate_share_by_chance,
    row_hashes,
)
from tablesurvey.tasks.table import Column, Table

# Not a round number, so that rounding error cannot tip a round value to the next step.
HASH_STEPS = 1e7 * 2**0.5


@dataclass(frozen=True)
class Sample:
    """Rows in random order, so any `head` is a fair sample too.

    A weighted row is drawn as often as its weight says, so no fit needs to know of weights.
    """

    columns: tuple[Column, ...]  # the table's, less the weight
    frame: pl.DataFrame  # a field for each column's `key`
    index: np.ndarray  # each sampled row's position in the table
    complete: bool  # every row is here, as often as it counts
    is_tally: bool = False  # weights count separate observations, so each repeat is evidence

    @property
    def n_rows(self) -> int:
        return self.frame.height

    def head(self, n_rows: int) -> "Sample":
        complete = self.complete and n_rows >= self.n_rows
        frame, index = self.frame.head(n_rows), self.index[:n_rows]
        return replace(self, frame=frame, index=index, complete=complete)

    def take(self, rows: np.ndarray) -> "Sample":
        return replace(self, frame=self.frame[rows], index=self.index[rows], complete=False)

    def as_table(self) -> Table:
        return Table(self.columns, self.n_rows, "", self.frame.lazy())


def draw_sample(table: Table) -> Sample:
    """Take evenly spaced rows along the order of their hashes.

    The choice does not depend on the order of rows or columns, and a row that repeats is drawn
    in proportion, where a threshold on the hash would take all its copies or none.
    """
    columns = tuple(column for column in table.columns if column != table.weight)
    keys = _sorted_keys(table, columns)
    low_bits = np.uint64(2 ** table.n_rows.bit_length() - 1)
    weights = table.weights()
    limit = max(MIN_SAMPLE_ROWS, min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(columns))))
    if weights is None:
        size = min(table.n_rows, limit)
        complete = size == table.n_rows
        picks = ((np.arange(size) + 0.5) * (table.n_rows / size)).astype(np.int64)
    else:
        reach = np.cumsum(weights[(keys & low_bits).view(np.int64)])
        total = float(reach[-1])
        size = min(max(round(total), int(np.count_nonzero(weights))), limit)
        complete = size == total and bool(np.all(weights == np.round(weights)))
        # Just past each middle, which often falls between two rows, so that rounding cannot choose.
        middles = (np.arange(size) + 0.500001) * (total / size)
        picks = np.searchsorted(reach, middles, side="right")
    index = (keys[picks] & low_bits).view(np.int64)[_shuffle(keys[picks] >> np.uint64(32))]
    sample = Sample(columns, take_rows(table, columns, index), index, complete)
    is_counted = weights is not None and not (weights % 1).any()
    return replace(sample, is_tally=is_counted and _is_aggregated(sample))


def _is_aggregated(sample: Sample) -> bool:
    """Whether the table's rows all differ, though they are plain enough to recur."""
    frame = sample.frame.select(c.key for c in sample.columns if c.kind != "nested")
    n_rows = len(np.unique(sample.index))
    if n_rows < 2 or frame.is_empty() or frame.n_unique() < n_rows:
        return False
    counts = (cells.unique_counts().to_numpy() for cells in frame)
    return duplicate_share_by_chance(counts, n_rows) >= MAX_CHANCE_REPEATS


def take_rows(table: Table, columns: Sequence[Column], index: np.ndarray) -> pl.DataFrame:
    """The rows at the given positions, in that order, without holding the whole table."""
    wanted, places = np.unique(index, return_inverse=True)
    rows = table.scan().select(column.key for column in columns or table.columns[:1])
    is_wanted = pl.col("row").is_in(pl.Series(wanted, dtype=pl.get_index_type()).implode())
    return rows.with_row_index("row").filter(is_wanted).drop("row").collect()[places]


def _shuffle(hashes: np.ndarray) -> np.ndarray:
    """A random order that rows keep when others come or go, and that parts a row's copies.

    So a version that differs by a few rows is fitted on nearly the same rows. `hashes` ascend.
    """
    copy_numbers = np.arange(len(hashes)) - np.searchsorted(hashes, hashes)
    return np.argsort(row_hashes(pl.DataFrame([hashes, copy_numbers])), kind="stable")


def _sorted_keys(table: Table, columns: tuple[Column, ...]) -> np.ndarray:
    """The rows' hashes, ascending. Positions ride in the low bits, so one sort does it."""
    # Whether a table comes with its identifiers must change nothing that is fitted.
    telling = [c for c in columns if c.kind not in ("nested", "identifier")]
    hashed = sorted(telling or (c for c in columns if c.kind != "nested"), key=lambda c: c.name)
    numbers = [column.key for column in hashed if column.kind == "number"]
    ends = _ends(table, numbers)

    def hash_block(block: pl.DataFrame) -> np.ndarray:
        # Numbers count as steps along their range, so that a new unit draws the same rows.
        steps = [_steps(block[key], *ends[key]) for key in numbers]
        return row_hashes(block.drop(numbers).hstack(steps))

    keys = np.zeros(table.n_rows, dtype=np.uint64)
    bits = np.uint64(table.n_rows.bit_length())
    for place, hashes in table.map_blocks(hash_block, hashed):
        keys[place] = hashes >> bits << bits | np.arange(place.start, place.stop, dtype=np.uint64)
    keys.sort()
    return keys


def _ends(table: Table, keys: list[str]) -> dict[str, tuple[float, float]]:
    """Each number column's lowest and highest value."""
    ends = table.scan().select(
        pl.struct(low=pl.col(key).min(), high=pl.col(key).max()).alias(key) for key in keys
    )
    found = ends.collect(engine="streaming")
    return {key: (found[key][0]["low"] or 0, found[key][0]["high"] or 0) for key in keys}


def _steps(cells: pl.Series, low: float, high: float) -> pl.Series:
    if not HASH_STEPS / sys.float_info.max < high - low < math.inf:
        return cells
    steps = np.subtract(cells.to_numpy(), float(low))
    steps *= HASH_STEPS / (high - low)
    return pl.Series(cells.name, np.rint(steps, out=steps))
