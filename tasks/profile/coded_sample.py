"""The sample as small integers, so that columns of every kind can be compared at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.stats.binning import equal_frequency_bins
from tablesurvey.tasks.stats.counts import dense_ranks
from tablesurvey.tasks.stats.hashing import duplicate_share_by_chance, find_duplicates, row_hashes
from tablesurvey.tasks.stats.quantiles import mid_ranks
from tablesurvey.tasks.table import Column


@dataclass(frozen=True)
class CodedSample:
    """Columns that vary in the sample. Arrays have a line a column and an entry a row."""

    columns: tuple[Column, ...]
    frame: pl.DataFrame
    codes: np.ndarray  # 0 up, in the order of the values if they have one; -1 for missing

    @cached_property
    def counts(self) -> list[np.ndarray]:
        """The rows of each column's codes."""
        return [np.bincount(line + 1)[1:] for line in self.codes]

    @property
    def n_rows(self) -> int:
        return self.frame.height

    def without(self, names: set[str]) -> "CodedSample":
        return self.take(np.flatnonzero([column.name not in names for column in self.columns]))

    def take(self, kept: np.ndarray) -> "CodedSample":
        return CodedSample(tuple(self.columns[i] for i in kept), self.frame, self.codes[kept])

    def without_repeats(self) -> "CodedSample":
        rows = np.flatnonzero(~find_duplicates(row_hashes(self.frame)))
        return CodedSample(self.columns, self.frame[rows], self.codes[:, rows].copy())

    def duplicate_share_by_chance(self, n_rows: int) -> float:
        with_missing = (np.append(counts, self.n_rows - counts.sum()) for counts in self.counts)
        return duplicate_share_by_chance(with_missing, n_rows)

    def ranks(self, i: int) -> np.ndarray:
        """Mid-ranks scaled to lie between -0.5 and 0.5, with 0 for missing."""
        return np.append(mid_ranks(self.counts[i]) - 0.5, 0).astype(np.float32)[self.codes[i]]

    def quantile_bins(self, i: int, n_bins: int) -> np.ndarray:
        """Bins of about equal size that never split a value; -1 for missing."""
        return np.append(equal_frequency_bins(self.counts[i], n_bins), -1).astype(np.int16)[
            self.codes[i]
        ]


def code_sample(sample: Sample) -> CodedSample:
    columns = [column for column in sample.columns if column.kind != "nested"]
    frame = sample.frame.head(PATTERN_ROWS)
    codes = np.array([dense_ranks(frame[column.key]) for column in columns], dtype=np.int16) - 1
    codes = codes.reshape(len(columns), frame.height)
    varied = np.flatnonzero(codes.min(axis=1) < codes.max(axis=1))
    return CodedSample(tuple(columns[i] for i in varied), frame, codes[varied])
