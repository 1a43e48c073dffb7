"""Patterns in missing cells: columns that go together, and gaps tied to another column's value."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.results import AlertKind, Case
from tablesurvey.tasks.profile.coded import MAX_ROWS, Coded
from tablesurvey.tasks.profile.results import Profile, ValueCount
from tablesurvey.tasks.profile.tally import count_rows, count_values, tidy
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Column, Table

# Two columns go together if they differ in at most this share of the rows that lack either.
MAX_APART_SHARE = 0.15
# A pattern must be this much less likely than one that chance would give somewhere in the table.
ODDS = 100
MAX_VALUES = 4
MIN_VALUE_ROWS = 5
N_PROBED = 32
# The values that go with a gap cover at most this share of rows, and the gap this share of theirs.
MAX_COVERED_SHARE = 0.8
MIN_AFFECTED_SHARE = 0.1
# Each pattern takes a scan of two columns to confirm.
MAX_CONFIRMED = 60


def missing_together(table: Table, sample: Sample, profile: Profile) -> Iterator[Case]:
    n_missing = {column.name: column.n_missing for column in profile.columns if column.n_present}
    columns = [column for column in sample.columns if n_missing.get(column.name)]
    if len(columns) < 2:
        return
    columns.sort(key=lambda column: n_missing[column.name])
    groups = _group_gaps(table, sample, columns)
    for group in groups:
        group.sort(key=sample.columns.index)
    if not groups:
        return
    gaps = [[pl.col(column.key).is_null() for column in group] for group in groups]
    counts = count_rows(table, *map(pl.all_horizontal, gaps), *map(pl.any_horizontal, gaps))
    for group, n_all, n_any in zip(groups, counts, counts[len(groups) :], strict=False):
        if n_all:
            names = tuple(column.name for column in group)
            yield Case("missing_together", names, n_all, profile.n_rows, figure=n_any)


def _group_gaps(table: Table, sample: Sample, columns: list[Column]) -> list[list[Column]]:
    """Compare gaps as bits over all rows, for those pairs that the sample does not rule out."""
    keys = [column.key for column in columns]
    sampled = _gaps(sample.frame.head(MAX_ROWS)[keys]).astype(np.float32)
    both = sampled @ sampled.T
    each = both.diagonal()
    bits = np.hstack([np.packbits(_gaps(block), axis=1) for _, block in table.blocks(columns)])
    n_gaps = np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
    # With nearly every cell missing, it is the present ones that tell.
    n_telling = np.minimum(n_gaps, table.n_rows - n_gaps)
    surprise = n_telling * np.log(table.n_rows / n_telling.clip(1))
    free = (n_telling >= 2) & (surprise >= math.log(ODDS * len(columns) * (len(columns) - 1) / 2))
    groups = []
    for first in np.flatnonzero(free):
        if not free[first]:
            continue
        free[first] = False
        allowed = MAX_APART_SHARE * np.maximum(n_telling, n_telling[first])
        sampled_apart = each + each[first] - 2 * both[first]
        possible = sampled_apart <= 2 * allowed * sampled.shape[1] / table.n_rows + 3
        near = np.flatnonzero(free & possible & (np.abs(n_gaps - n_gaps[first]) <= allowed))
        near = near[np.bitwise_count(bits[near] ^ bits[first]).sum(axis=1) <= allowed[near]]
        if len(near):
            free[near] = False
            groups.append([columns[i] for i in (first, *near)])
    return groups


def _gaps(frame: pl.DataFrame) -> np.ndarray:
    return np.array([cells.is_null().to_numpy() for cells in frame])


def missing_by_value(table: Table, coded: Coded, followers: set[str]) -> Iterator[Case]:
    """Columns that are missing only, or else present only, for a few values of another.

    `followers` go missing with an earlier column, which speaks for them.
    """
    causes = np.flatnonzero([c.max() >= MIN_VALUE_ROWS for c in coded.counts])
    leading = np.array([column.name not in followers for column in coded.columns], dtype=bool)
    gappy = np.flatnonzero((coded.codes < 0).any(axis=1) & leading)
    if not len(causes) or not len(gappy):
        return
    codes = np.ascontiguousarray(coded.codes[causes].T)
    # The rows that share each cell's value. A missing cell explains nothing, so it counts as all.
    sizes = np.array([np.append(coded.counts[i], coded.n_rows)[coded.codes[i]] for i in causes]).T
    least_surprise = math.log(ODDS * len(causes) * len(gappy))
    found = []
    for i in gappy:
        gaps = coded.codes[i] < 0
        options = [
            (*best, missing)
            for missing in (True, False)
            for best in _explain(np.flatnonzero(gaps == missing), codes, sizes, causes != i)
        ]
        if options:
            surprise, cause, missing = max(options, key=lambda option: round(option[0], 6))
            if surprise >= least_surprise:
                found.append((surprise, coded.columns[i], coded.columns[causes[cause]], missing))
    found.sort(key=lambda item: -item[0])
    for _, column, cause_column, missing in found[:MAX_CONFIRMED]:
        yield from _confirm(table, column, cause_column, missing)


def _explain(
    rows: np.ndarray, codes: np.ndarray, sizes: np.ndarray, allowed: np.ndarray
) -> Iterator[tuple[float, int]]:
    """Columns in which these rows hold only a few values, each with the log odds against chance."""
    n = len(codes)
    causes = np.flatnonzero(allowed & (sizes[rows[:N_PROBED]].max(axis=0) <= MAX_COVERED_SHARE * n))
    probed = np.sort(codes[rows[:N_PROBED]][:, causes], axis=0)
    causes = causes[(probed[1:] != probed[:-1]).sum(axis=0) < MAX_VALUES]
    for cause in causes.tolist():
        values, first = np.unique(codes[rows, cause], return_index=True)
        n_covered = int(sizes[rows[first], cause].sum())
        if len(values) <= MAX_VALUES and _explains(len(rows), n_covered, n):
            chance = _log_choose(n_covered, len(rows)) - _log_choose(n, len(rows))
            # Any few values would have done, so the freedom to pick them is taken off.
            yield -chance - len(values) * math.log(len(values) * n / n_covered), cause


def _explains(n_affected: float, n_covered: float, n_rows: float) -> bool:
    return n_covered <= MAX_COVERED_SHARE * n_rows and n_affected >= MIN_AFFECTED_SHARE * n_covered


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _confirm(table: Table, column: Column, cause: Column, missing: bool) -> Iterator[Case]:
    affected = pl.col(column.key).is_null() == missing
    counts = count_values(table, cause, where=affected).sort("n", "value", descending=[True, False])
    found = counts.head(MAX_VALUES + 1).collect()
    if len(found) > MAX_VALUES or found["value"].has_nulls():
        return
    covered = pl.col(cause.key).is_in(pl.lit(found["value"]).implode())
    n_covered, n_rows = count_rows(table, covered, pl.col(cause.key).is_not_null())
    values = tuple(ValueCount(value, tidy(n)) for value, n in found.rows())
    n_affected = sum(value.n_rows for value in values)
    if _explains(n_affected, n_covered, n_rows):
        names = (column.name, cause.name)
        kind: AlertKind = "missing_when" if missing else "present_when"
        yield Case(kind, names, n_affected, n_covered, values=values)
