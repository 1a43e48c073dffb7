"""Columns whose value fixes another's, as a postcode fixes a town."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from typing import cast

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.results import AlertKind, Case
from tablesurvey.tasks.profile.coded_sample import CodedSample
from tablesurvey.tasks.profile.results import ColumnProfile, Profile
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.stats.dependencies import (
    MAX_EXCEPTION_SHARE,
    find_dependencies,
    majority_counts,
    transitive_reduction,
)
from tablesurvey.tasks.table import Column, Table

# Confirming a pair takes a scan, and a hash table with an entry for each determining value.
MAX_CONFIRMED = 200
MAX_SCANNED_ROWS = 400_000_000
MAX_DISTINCT = 2_000_000
# A whole number that uses this share of its range, as a day or an age does, is no measurement.
MIN_USED_SHARE = 0.5


def dependencies(
    table: Table, profile: Profile, coded: CodedSample, known: Collection[set[str]]
) -> Iterator[Case]:
    """Pairs that lie within one of the `known` sets of names are explained already."""
    exact: dict[tuple[AlertKind, str, float], list[str]] = defaultdict(list)
    for key, others in _candidates(table, profile, coded, known).items():
        # One scan serves them all, as columns that the key nearly fixes add few groups to its own.
        joint = table.joint_counts(key.key, *(other.key for other in others))
        together = joint.cast({"n": pl.Float64}).collect()
        is_measurement = _is_measurement(profile.column(key.name))
        for other in others:
            counts = _count_pairs(together, key, other)
            n_among, n_held = (as_count(rows.sum()) for rows in majority_counts(counts, "key"))
            if counts["key"].n_unique() == len(counts):
                mutual = counts["other"].n_unique() == len(counts)
                if mutual or not is_measurement:
                    kind: AlertKind = "one_to_one" if mutual else "determines"
                    exact[kind, key.name, n_among].append(other.name)
            elif (
                not is_measurement
                and n_among - n_held <= MAX_EXCEPTION_SHARE * _exceptions_by_chance(counts)
            ):
                yield Case("determines", (key.name, other.name), n_held, n_among)
    for (kind, name, n), fixed in exact.items():
        yield Case(kind, (name, *fixed), n, n)


def _candidates(
    table: Table, profile: Profile, coded: CodedSample, known: Collection[set[str]]
) -> dict[Column, list[Column]]:
    """What each column fixes in the sample, as far as the table's size allows confirming it."""
    n_distinct = {column.name: column.n_distinct for column in profile.columns}
    found = find_dependencies(coded.codes, coded.counts)
    measured = [_is_measurement(profile.column(column.name)) for column in coded.columns]
    fixes = set(map(tuple, found.tolist()))
    kept = [not measured[i] or (j, i) in fixes for i, j in found.tolist()]
    direct = transitive_reduction(found[np.array(kept, dtype=bool)])
    pairs = [(coded.columns[i], coded.columns[j]) for i, j in direct]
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


def _is_measurement(column: ColumnProfile) -> bool:
    """A measurement repeats with the thing measured, so it fixes that thing's columns by chance.

    Numbers that name or count, such as days and ages, are whole and leave few values unused.
    """
    if column.kind != "number" or not column.top:
        return False
    span = cast(float, column.maximum) - cast(float, column.minimum)
    is_whole = all(cast(float, item.value) % 1 == 0 for item in column.top)
    return not is_whole or column.n_distinct < MIN_USED_SHARE * span


def _count_pairs(together: pl.DataFrame, key: Column, other: Column) -> pl.DataFrame:
    pairs = together.select("n", key=key.key, other=other.key).drop_nulls()
    return pairs.group_by("key", "other").sum()


def _exceptions_by_chance(counts: pl.DataFrame) -> float:
    """Rows off the commonest value, less those that a key cannot miss: the first of each."""
    by_value = counts.group_by("other").agg(pl.col("n").sum())["n"].to_numpy()
    return float(
        (by_value.sum() - by_value.max()) * (1 - counts["key"].n_unique() / by_value.sum())
    )
