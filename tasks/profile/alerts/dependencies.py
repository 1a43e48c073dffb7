"""Columns whose value fixes another's, as a postcode fixes a town."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.results import AlertKind, Case
from tablesurvey.tasks.profile.cells import counted_rows, n_rows, tidy
from tablesurvey.tasks.profile.coded import CodedSample
from tablesurvey.tasks.profile.results import Profile
from tablesurvey.tasks.table import Column, Table

# Exceptions allowed, as a share of those that unrelated columns would show.
MAX_EXCEPTION_SHARE = 0.02
# Unrelated columns must be expected to show this many exceptions, for their absence to count.
MIN_EXPECTED = 15
# Confirming a pair takes a scan, and a hash table with an entry for each determining value.
MAX_CONFIRMED = 200
MAX_SCANNED_ROWS = 400_000_000
MAX_DISTINCT = 2_000_000
# A first look at a few pairs of rows drops columns with this share of the exceptions due to chance.
N_PROBED = 100
MAX_PROBED_SHARE = 0.15


def dependencies(
    table: Table, profile: Profile, coded: CodedSample, known: Collection[set[str]]
) -> Iterator[Case]:
    """Pairs that lie within one of the `known` sets of names are explained already."""
    exact: dict[tuple[AlertKind, str, float], list[str]] = defaultdict(list)
    for key, others in _candidates(table, profile, coded, known).items():
        # One scan serves them all, as columns that the key nearly fixes add few groups to its own.
        groups = counted_rows(table).group_by(key.key, *(other.key for other in others))
        together = groups.agg(n=n_rows(table).cast(pl.Float64)).collect()
        for other in others:
            counts = _count_pairs(together, key, other)
            n_held, n_among = _rows_held(counts), tidy(counts["n"].sort().sum())
            if counts["key"].n_unique() == len(counts):
                mutual = counts["other"].n_unique() == len(counts)
                exact["one_to_one" if mutual else "determines", key.name, n_among].append(
                    other.name
                )
            elif n_among - n_held <= MAX_EXCEPTION_SHARE * _exceptions_by_chance(counts):
                yield Case("determines", (key.name, other.name), n_held, n_among)
    for (kind, name, n), fixed in exact.items():
        yield Case(kind, (name, *fixed), n, n)


def _candidates(
    table: Table, profile: Profile, coded: CodedSample, known: Collection[set[str]]
) -> dict[Column, list[Column]]:
    """What each column fixes in the sample, as far as the table's size allows confirming it."""
    n_distinct = {column.name: column.n_distinct for column in profile.columns}
    pairs = [(coded.columns[i], coded.columns[j]) for i, j in _direct_pairs(_search(coded))]
    unexplained = (
        (key, other)
        for key, other in pairs
        if n_distinct[key.name] <= MAX_DISTINCT
        and not any({key.name, other.name} <= names for names in known)
    )
    budget = min(MAX_CONFIRMED, max(4, MAX_SCANNED_ROWS // table.n_rows))
    candidates: dict[Column, list[Column]] = defaultdict(list)
    for key, other in islice(unexplained, budget):
        candidates[key].append(other)
    return candidates


def _search(coded: CodedSample) -> np.ndarray:
    """`[i, j]` is true where sampled rows that agree in column i agree in column j too."""
    n_columns = len(coded.columns)
    fixes = np.zeros((n_columns, n_columns), dtype=bool)
    by_row = np.ascontiguousarray(coded.codes.T)
    least_expected = MIN_EXPECTED + math.log(max(1, n_columns))
    unlike = np.array([1 - (c / c.sum()) @ (c / c.sum()) for c in coded.counts])
    for i, counts in enumerate(coded.counts):
        # A column that seldom repeats determines the others only as any key does.
        if len(counts) < 2 or len(counts) > 0.9 * counts.sum():
            continue
        first, second = _agreeing_rows(coded.codes[i])
        possible = unlike * len(first) >= least_expected
        possible[i] = False
        if len(counts) <= N_PROBED:  # what it determines must vary between its values
            one_of_each = by_row[np.unique(coded.codes[i], return_index=True)[1][-len(counts) :]]
            possible &= (one_of_each != one_of_each[0]).any(axis=0) | (one_of_each[0] < 0)
        probed = slice(None, None, max(1, len(first) // N_PROBED))
        a, b = by_row[first[probed]], by_row[second[probed]]
        both = (a | b) >= 0
        n_unlike = ((a != b) & both).sum(axis=0, dtype=np.int16)
        possible &= n_unlike <= 1 + MAX_PROBED_SHARE * unlike * both.sum(axis=0, dtype=np.int16)
        others = np.flatnonzero(possible)
        a, b = coded.codes[others].take(first, axis=1), coded.codes[others].take(second, axis=1)
        both = (a | b) >= 0
        n_exceptions = np.count_nonzero((a != b) & both, axis=1)
        roughly = unlike[others] * np.count_nonzero(both, axis=1)
        # One odd row spoils two neighbouring pairs.
        close = (n_exceptions <= 2 * MAX_EXCEPTION_SHARE * roughly) & (roughly >= least_expected)
        for k in np.flatnonzero(close):
            shares = np.bincount(a[k][both[k]]) / both[k].sum()
            expected = (1 - shares @ shares) * both[k].sum()
            allowed = 2 * MAX_EXCEPTION_SHARE * expected
            fixes[i, others[k]] = expected >= least_expected and n_exceptions[k] <= allowed
    return fixes


def _agreeing_rows(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row with the next row that has the same value."""
    order = np.argsort(codes, kind="stable")
    ordered = codes[order]
    same = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] >= 0))
    return order[same], order[same + 1]


def _direct_pairs(fixes: np.ndarray) -> list[tuple[int, int]]:
    """Leave out what follows from the rest: with a → b and b → c, there is no need of a → c."""
    mutual = fixes & fixes.T
    earlier = np.tril(mutual)
    twins = [(int(earlier[j].argmax()), int(j)) for j in np.flatnonzero(earlier.any(axis=1))]
    kept = np.flatnonzero(~earlier.any(axis=1) & (fixes.any(axis=0) | fixes.any(axis=1)))
    steps = fixes[np.ix_(kept, kept)].astype(np.float32)
    direct = np.argwhere((steps > 0) & (steps @ steps == 0))
    return twins + [(int(kept[i]), int(kept[j])) for i, j in direct]


def _count_pairs(together: pl.DataFrame, key: Column, other: Column) -> pl.DataFrame:
    pairs = together.select("n", key=key.key, other=other.key).drop_nulls()
    return pairs.group_by("key", "other").sum()


def _rows_held(counts: pl.DataFrame) -> float:
    """The rows that have their key's commonest partner."""
    return tidy(counts.group_by("key").agg(pl.col("n").max())["n"].sort().sum())


def _exceptions_by_chance(counts: pl.DataFrame) -> float:
    """Rows off the commonest value, less those that a key cannot miss: the first of each."""
    by_value = counts.group_by("other").agg(pl.col("n").sum())["n"].to_numpy()
    return float(
        (by_value.sum() - by_value.max()) * (1 - counts["key"].n_unique() / by_value.sum())
    )
