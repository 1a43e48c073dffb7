"""The sample as small integers, so that columns of every kind can be compared at once."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Column

# Enough to know a correlation within 0.01, and to see a fault that touches one row in a thousand.
MAX_ROWS = 10_000


@dataclass(frozen=True)
class Coded:
    """Columns that vary in the sample. Arrays have a line a column and an entry a row."""

    columns: tuple[Column, ...]
    frame: pl.DataFrame
    codes: np.ndarray  # 0 up, in the order of the values if they have one; -1 for missing
    counts: tuple[np.ndarray, ...]  # the rows of each column's codes

    @property
    def n_rows(self) -> int:
        return self.frame.height

    def without(self, names: set[str]) -> "Coded":
        kept = [i for i, column in enumerate(self.columns) if column.name not in names]
        columns, counts = tuple(self.columns[i] for i in kept), tuple(self.counts[i] for i in kept)
        return Coded(columns, self.frame, self.codes[kept], counts)

    def ranks(self, i: int) -> np.ndarray:
        """Mid-ranks scaled to lie between -0.5 and 0.5, with 0 for missing."""
        counts = self.counts[i]
        ranks = (np.cumsum(counts) - counts / 2) / max(1, counts.sum()) - 0.5
        return np.append(ranks, 0).astype(np.float32)[self.codes[i]]

    def quantile_bins(self, i: int, n_bins: int) -> np.ndarray:
        """Bins of about equal size that never split a value; -1 for missing."""
        bins = ((self.ranks(i) + 0.5) * n_bins).astype(np.int16).clip(max=n_bins - 1)
        return np.where(self.codes[i] < 0, -1, bins)


def code_sample(sample: Sample, *, distinct: bool = False) -> Coded:
    """With `distinct`, a repeated row is kept once, since its copies are no further evidence."""
    columns = [column for column in sample.columns if column.kind != "nested"]
    frame = sample.frame.head(MAX_ROWS)[[column.key for column in columns]].rechunk()
    if distinct and columns:
        frame = frame[np.sort(np.unique(frame.hash_rows().to_numpy(), return_index=True)[1])]
    codes = np.array([_codes(cells) for cells in frame], dtype=np.int16)
    codes = codes.reshape(len(columns), frame.height)
    varied = [i for i, line in enumerate(codes) if line.min() < line.max()]
    counts = tuple(np.bincount(codes[i] + 1)[1:] for i in varied)
    return Coded(tuple(columns[i] for i in varied), frame, codes[varied], counts)


def _codes(cells: pl.Series) -> np.ndarray:
    if cells.dtype == pl.String:
        return cells.rank("dense").fill_null(0).to_numpy().astype(np.int16) - 1
    codes = np.full(len(cells), -1, dtype=np.int16)
    present = cells.is_not_null().to_numpy() if cells.has_nulls() else slice(None)
    codes[present] = np.unique(cells.drop_nulls().to_numpy(), return_inverse=True)[1]
    return codes
