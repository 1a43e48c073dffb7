"""Schema hierarchies: chains such as city < state < region, found by functional dependency."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS, TRIAL_ROWS
from tablesurvey.tasks.stats.counts import factorise, simpson_index
from tablesurvey.tasks.stats.dependencies import agreeing_rows, majority_counts
from tablesurvey.tasks.table import Column

MAX_CELLS = 200_000
# Pairs of rows that share a value, on which every possible parent is screened at once. Their
# count fits in a byte.
N_PAIRS = 200
# From this many values, a few may have several parents, as Springfield lies in several states.
MANY_VALUES = 20
MIN_SINGLE_PARENT_SHARE = 0.8
MIN_ERROR_REDUCTION = 0.85
# A parent with nearly as many values is another name for the same thing, and no higher level.
MAX_PARENT_SHARE = 0.9
MAX_CHANCE = 1e-3


def find_parents(sample: Sample) -> dict[str, Column]:
    """For each column that has one, by key: the column with the most values that it determines."""
    columns = [c for c in sample.columns if c.discrete or c.kind == "identifier"]
    if len(columns) < 2:
        return {}
    codes = _distinct_rows(sample, columns)
    counts = [np.bincount(row) for row in codes]
    n_values = np.array([np.count_nonzero(count[1:]) for count in counts])
    # How often two rows agree by chance.
    chance = np.array([simpson_index(count) for count in counts])
    eligible = np.array([column.discrete for column in columns]) & (n_values > 1)
    by_row = np.ascontiguousarray(codes.T)
    parents = {}
    for child, column in enumerate(columns):
        candidates = eligible & (n_values <= MAX_PARENT_SHARE * n_values[child])
        if candidates.any():
            candidates &= _disagreement(codes[child], by_row) <= (1 - chance) / 4
        for parent in sorted(np.flatnonzero(candidates), key=lambda i: -n_values[i]):
            if _determines(codes[child], codes[parent], chance[parent], len(columns)):
                parents[column.key] = columns[parent]
                break
    return parents


def _distinct_rows(sample: Sample, columns: Sequence[Column]) -> np.ndarray:
    """Codes as [column, row]. A row drawn twice for its weight is no further evidence."""
    n_rows = max(TRIAL_ROWS, min(PATTERN_ROWS, MAX_CELLS // len(columns)))
    firsts = pl.Series(sample.index).arg_unique().head(n_rows)
    frame = sample.frame.select(column.key for column in columns)[firsts]
    return np.array([factorise(values) for values in frame], dtype=np.uint16)


def _disagreement(child: np.ndarray, by_row: np.ndarray) -> np.ndarray:
    """For each column, how often it differs between two rows that share the child's value."""
    first, second = agreeing_rows(child.astype(np.int16) - 1)
    if not len(first):
        return np.ones(by_row.shape[1])
    probed = slice(None, None, math.ceil(len(first) / N_PAIRS))
    differs = by_row[first[probed]] != by_row[second[probed]]
    return differs.view(np.uint8).sum(axis=0, dtype=np.uint8) / len(differs)


def _determines(child: np.ndarray, parent: np.ndarray, chance: float, n_tries: int) -> bool:
    """Whether each value that recurs keeps to one parent, more surely than chance allows."""
    known = (child > 0) & (parent > 0)
    if known.sum() < 0.9 * np.count_nonzero(child):
        return False
    pairs = pl.DataFrame({"child": child[known], "parent": parent[known]})
    totals, largest = majority_counts(pairs.group_by("child", "parent").len("n"), "child")
    n_repeats, n_errors = int((totals - 1).sum()), int((totals - largest).sum())
    if chance**n_repeats * n_tries > MAX_CHANCE:
        return False
    if len(totals) < MANY_VALUES:
        return n_errors == 0
    guessing_error = 1 - np.bincount(parent[known]).max() / known.sum()
    return bool(
        (totals == largest)[totals > 1].mean() >= MIN_SINGLE_PARENT_SHARE
        and n_errors / n_repeats <= (1 - MIN_ERROR_REDUCTION) * guessing_error
    )
