"""Columns that go missing together."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.results import Case
from tablesurvey.tasks.profile.results import Profile
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.table import Column, Table

# Two columns go together if they differ in at most this share of the rows that lack either.
MAX_APART_SHARE = 0.15
# A pattern must be this much less likely than one that chance would give somewhere in the table.
ODDS = 100


def missing_together(table: Table, sample: Sample, profile: Profile) -> Iterator[Case]:
    n_missing = {column.name: column.n_missing for column in profile.columns if column.n_present}
    columns = [column for column in sample.columns if n_missing.get(column.name)]
    if len(columns) < 2:
        return
    columns.sort(key=lambda column: n_missing[column.name])
    groups = _group_gaps(table, sample, columns)
    places = {column.key: i for i, column in enumerate(sample.columns)}
    for group in groups:
        group.sort(key=lambda column: places[column.key])
    if not groups:
        return
    gaps = [[pl.col(column.key).is_null() for column in group] for group in groups]
    counts = table.count_rows(*map(pl.all_horizontal, gaps), *map(pl.any_horizontal, gaps))
    for group, n_all, n_any in zip(groups, counts, counts[len(groups) :], strict=False):
        if n_all:
            names = tuple(column.name for column in group)
            yield Case("missing_together", names, n_all, profile.n_rows, figure=n_any)


def _group_gaps(table: Table, sample: Sample, columns: list[Column]) -> list[list[Column]]:
    """Compare gaps as bits over all rows, for those pairs that the sample does not rule out."""
    keys = [column.key for column in columns]
    sampled = _gaps(sample.frame.head(PATTERN_ROWS)[keys]).astype(np.float32)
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
