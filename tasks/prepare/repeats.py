"""Tell rows that are separate evidence from rows that only repeat another."""

import numpy as np
import polars as pl

from tablesurvey.tasks.prepare.numbers import FEW_VALUES
from tablesurvey.tasks.stats.counts import simpson_index
from tablesurvey.tasks.stats.hashing import row_hashes

# Equal rows are repeats if fewer than this share of the distinct rows would have a twin by chance.
CHANCE_SHARE = 0.02
# Rows that repeat more often than this share of the others do, such as all zeros, stay a heap.
USUAL_QUANTILE = 0.9


def find_evidence(frame: pl.DataFrame) -> np.ndarray:
    """The positions of the rows that count when a pattern is tested against chance.

    A weight, or a table loaded ten times, turns every row into a heap with a gap around it. So
    the usual number of repeats counts as one row. Rows of a few discrete values coincide of
    their own accord, and all count.
    """
    _, kinds, counts = np.unique(row_hashes(frame), return_inverse=True, return_counts=True)
    usual = np.quantile(counts, USUAL_QUANTILE, method="lower")
    if usual == 1 or len(counts) * _coincidence(frame) > CHANCE_SHARE:
        return np.arange(frame.height)
    order = np.argsort(kinds, kind="stable")
    turns = np.arange(frame.height) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(order[turns % usual == 0])


def _coincidence(frame: pl.DataFrame) -> float:
    """The chance that two rows agree in all measurements, if those were independent."""
    chance = 1.0
    for series in frame:
        if series.dtype.is_numeric() and series.n_unique() > FEW_VALUES:
            chance *= simpson_index(series.unique_counts().to_numpy())
    return chance
