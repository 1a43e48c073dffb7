"""Rows that repeat, and columns that do."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.results import Case
from tablesurvey.tasks.profile.coded import Coded
from tablesurvey.tasks.profile.results import Profile
from tablesurvey.tasks.profile.tally import count_rows
from tablesurvey.tasks.table import Column, Table

# Columns with few values repeat rows by chance. Repeats must be this many times as common.
CHANCE_RATIO = 3
# Two columns may agree by luck in fewer rows that are off their commonest value.
MIN_TELLING_ROWS = 5


def duplicate_rows(table: Table, profile: Profile, coded: Coded) -> Iterator[Case]:
    """Rows as stored: a weight above one is no duplicate."""
    if any(column.n_distinct == table.n_rows for column in profile.columns):
        return
    hashes = np.empty(table.n_rows, dtype=np.uint64)
    for place, block in table.blocks(table.columns):
        hashes[place] = block.hash_rows().to_numpy()
    hashes.sort()
    n_repeats = int(np.count_nonzero(hashes[1:] == hashes[:-1]))
    if n_repeats and n_repeats >= min(
        CHANCE_RATIO * (by_chance := _repeats_by_chance(coded, table.n_rows)) + by_chance**0.5,
        table.n_rows,
    ):
        yield Case("duplicate_rows", (), n_repeats, table.n_rows)


def _repeats_by_chance(coded: Coded, n_rows: int) -> float:
    """The repeats expected if the columns were independent."""
    log_collision = 0.0
    for counts in coded.counts:
        n = coded.n_rows
        shares = np.append(counts, n - counts.sum()) / n
        log_collision += np.log((shares @ shares * n - 1).clip(1e-9) / (n - 1))
    n_twins = n_rows * np.exp(log_collision)  # of one row
    return float(n_rows * (n_twins / 2 if n_twins < 1e-6 else 1 + np.expm1(-n_twins) / n_twins))


def duplicate_columns(table: Table, profile: Profile, coded: Coded) -> Iterator[Case]:
    tops = {column.name: column.top for column in profile.columns}
    alike: dict[object, list[Column]] = defaultdict(list)
    for column, codes, counts in zip(coded.columns, coded.codes, coded.counts, strict=True):
        if counts.sum() - counts.max() >= MIN_TELLING_ROWS:
            alike[column.kind, codes.tobytes(), tops[column.name]].append(column)
    pairs = [(first, other) for first, *others in alike.values() for other in others]
    if not pairs:
        return
    differing = count_rows(table, *(pl.col(a.key).ne_missing(pl.col(b.key)) for a, b in pairs))
    copies: dict[str, list[str]] = defaultdict(list)
    for (first, other), n_differing in zip(pairs, differing, strict=True):
        if not n_differing:
            copies[first.name].append(other.name)
    for name, others in copies.items():
        yield Case("duplicate_columns", (name, *others), profile.n_rows, profile.n_rows)
