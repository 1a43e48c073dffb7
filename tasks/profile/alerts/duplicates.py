"""Rows that repeat, and columns that do."""

import math
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from tablesurvey.tasks.profile.alerts.results import Case
from tablesurvey.tasks.profile.coded_sample import CodedSample
from tablesurvey.tasks.profile.results import Profile
from tablesurvey.tasks.stats.hashing import count_duplicates
from tablesurvey.tasks.table import Column, Table

# Columns with few values repeat rows by chance. Repeats must be this many times as common.
CHANCE_RATIO = 3
# Two columns may agree by luck in fewer rows that are off their commonest value.
MIN_OFF_MODE_ROWS = 5
# Different things are often alike in a column or two.
MIN_RECORD_COLUMNS = 3


def duplicate_rows(table: Table, profile: Profile, coded: CodedSample) -> Iterator[Case]:
    """Rows that repeat in every column, or in all but their IDs. A weight above one is neither."""
    unique = [column for column in profile.columns if column.n_distinct == table.n_rows]
    ids = tuple(column.name for column in unique if column.kind == "identifier")
    others = [column for column in table.columns if column.name not in ids]
    if len(ids) < len(unique) or len(others) < (MIN_RECORD_COLUMNS if ids else 1):
        return
    if table.roll_up:  # Entities with one row each are often alike, and are no copies.
        return
    if (key := profile.key) and not key.n_repeats and set(ids).isdisjoint(key.variables):
        return
    n_repeats = count_duplicates(table.hash_rows(others))
    by_chance = table.n_rows * coded.without({*ids}).duplicate_share_by_chance(table.n_rows)
    if n_repeats > CHANCE_RATIO * by_chance + math.sqrt(by_chance):
        yield Case("duplicate_records" if ids else "duplicate_rows", ids, n_repeats, table.n_rows)


def repeated_key(table: Table, profile: Profile) -> Iterator[Case]:
    if (key := profile.key) and key.n_repeats:
        yield Case("repeated_keys", key.variables, key.n_repeats, table.n_rows)


def duplicate_columns(table: Table, profile: Profile, coded: CodedSample) -> Iterator[Case]:
    tops = {column.name: column.top for column in profile.columns}
    alike: dict[object, list[Column]] = defaultdict(list)
    for column, codes, counts in zip(coded.columns, coded.codes, coded.counts, strict=True):
        if counts.sum() - counts.max() >= MIN_OFF_MODE_ROWS:
            alike[column.kind, codes.tobytes(), tops[column.name]].append(column)
    pairs = [(first, other) for first, *others in alike.values() for other in others]
    if not pairs:
        return
    differing = table.count_rows(*(pl.col(a.key).ne_missing(pl.col(b.key)) for a, b in pairs))
    copies: dict[str, list[str]] = defaultdict(list)
    for (first, other), n_differing in zip(pairs, differing, strict=True):
        if not n_differing:
            copies[first.name].append(other.name)
    for name, others in copies.items():
        yield Case("duplicate_columns", (name, *others), profile.n_rows, profile.n_rows)
