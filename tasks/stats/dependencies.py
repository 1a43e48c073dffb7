"""Functional dependencies: columns whose value fixes another's, as a postcode fixes a town.

Columns are integer codes from 0 up, with -1 for missing.
"""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from tablesurvey.tasks.stats.counts import simpson_index

# Exceptions allowed, as a share of those that unrelated columns would show.
MAX_EXCEPTION_SHARE = 0.02
# Unrelated columns must be expected to show this many exceptions, for their absence to count.
MIN_EXPECTED = 15
# A first look at a few pairs of rows drops columns with this share of the exceptions due to chance.
N_PROBED = 100
MAX_PROBED_SHARE = 0.15


def majority_counts(joint: pl.DataFrame, key: str) -> tuple[np.ndarray, np.ndarray]:
    """For each value of `key`: its rows, and those that have its commonest partner.

    `joint` has the count `n` of each pair. The differences add up to the dependency's g3 error.
    """
    by_key = joint.group_by(key).agg(total=pl.col("n").sum(), most=pl.col("n").max())
    by_key = by_key.sort("most", "total")  # so that fractional weights always add up alike
    return by_key["total"].to_numpy(), by_key["most"].to_numpy()


def agreeing_rows(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row with the next row that has the same value."""
    order = np.argsort(codes, kind="stable")
    ordered = codes[order]
    same = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] >= 0))
    return order[same], order[same + 1]


def find_dependencies(codes: np.ndarray, value_counts: Sequence[np.ndarray]) -> np.ndarray:
    """A line `i, j` wherever rows that agree in column i agree in column j too."""
    n_columns = len(codes)
    found = []
    by_row = np.ascontiguousarray(codes.T)
    least_expected = MIN_EXPECTED + math.log(max(1, n_columns))
    unlike = np.array([1 - simpson_index(c) for c in value_counts])
    for i, counts in enumerate(value_counts):
        # A column that seldom repeats determines the others only as any key does.
        if len(counts) < 2 or len(counts) > 0.9 * counts.sum():
            continue
        first, second = agreeing_rows(codes[i])
        possible = unlike * len(first) >= least_expected
        possible[i] = False
        if len(counts) <= N_PROBED:  # what it determines must vary between its values
            one_of_each = by_row[np.unique(codes[i], return_index=True)[1][-len(counts) :]]
            possible &= (one_of_each != one_of_each[0]).any(axis=0) | (one_of_each[0] < 0)
        probed = slice(None, None, max(1, len(first) // N_PROBED))
        a, b = by_row[first[probed]], by_row[second[probed]]
        both = (a | b) >= 0
        n_unlike = ((a != b) & both).sum(axis=0, dtype=np.int16)
        possible &= n_unlike <= 1 + MAX_PROBED_SHARE * unlike * both.sum(axis=0, dtype=np.int16)
        others = np.flatnonzero(possible)
        a, b = codes[others].take(first, axis=1), codes[others].take(second, axis=1)
        both = (a | b) >= 0
        n_exceptions = np.count_nonzero((a != b) & both, axis=1)
        roughly = unlike[others] * np.count_nonzero(both, axis=1)
        # One odd row spoils two neighbouring pairs.
        close = (n_exceptions <= 2 * MAX_EXCEPTION_SHARE * roughly) & (roughly >= least_expected)
        for k in np.flatnonzero(close):
            expected = (1 - simpson_index(np.bincount(a[k][both[k]]))) * both[k].sum()
            allowed = 2 * MAX_EXCEPTION_SHARE * expected
            if expected >= least_expected and n_exceptions[k] <= allowed:
                found.append((i, others[k]))
    return np.array(found, dtype=np.intp).reshape(-1, 2)


def transitive_reduction(dependencies: np.ndarray) -> list[tuple[int, int]]:
    """Leave out what follows from the rest: with a → b and b → c, there is no need of a → c."""
    columns = np.unique(dependencies)
    fixes = np.zeros((len(columns), len(columns)), dtype=bool)
    fixes[*np.searchsorted(columns, dependencies).T] = True
    mutual = fixes & fixes.T
    earlier = np.tril(mutual)
    twins = [(int(earlier[j].argmax()), int(j)) for j in np.flatnonzero(earlier.any(axis=1))]
    kept = np.flatnonzero(~earlier.any(axis=1))
    steps = fixes[np.ix_(kept, kept)].astype(np.float32)
    direct = np.argwhere((steps > 0) & (steps @ steps == 0))
    return [(int(columns[i]), int(columns[j])) for i, j in (*twins, *kept[direct])]
