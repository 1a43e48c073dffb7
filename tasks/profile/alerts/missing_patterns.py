"""Columns that go missing together, or only for a few values or a range of another column."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.results import AlertKind, Case
from tablesurvey.tasks.profile.coded_sample import CodedSample
from tablesurvey.tasks.profile.results import Profile, ValueCount
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.stats.significance import log_choose, log_hypergeometric
from tablesurvey.tasks.table import Column, Table, Value

# Two columns go together if they differ in at most this share of the rows that lack either.
MAX_APART_SHARE = 0.15
# A pattern must be this much less likely than one that chance would give somewhere in the table.
ODDS = 100

MAX_VALUES = 4
MIN_AFFECTED_ROWS = 5
# The values account for this share of the affected rows, cover at most this share of all rows,
# and have this share of their own rows affected.
MIN_EXPLAINED_SHARE = 0.9
MAX_COVERED_SHARE = 0.8
MIN_AFFECTED_SHARE = 0.1
# Values whose every row lacks the column need account for only this share of its missing cells.
MIN_CERTAIN_SHARE = 0.5
# If those rows are this few, the cells were likely lost, as a total of nothing is left blank.
MAX_LOST_SHARE = 0.05
# A range is drawn around the affected rows, so it says little unless it is mostly affected.
MIN_RANGE_AFFECTED_SHARE = 0.6
# A value is among them if it is affected at least this often, against the most affected value.
MIN_RELATIVE_RATE = 0.25
# Other rows are affected at most this often, against the rows with those values.
MAX_OUTSIDE_RATE = 0.05
N_PROBED = 32
# Each pattern takes two scans of two columns to confirm.
MAX_CONFIRMED = 60


def missing_together(table: Table, sample: Sample, profile: Profile) -> Iterator[Case]:
    n_missing = {column.name: column.n_missing for column in profile.columns if column.n_present}
    columns = [column for column in sample.columns if n_missing.get(column.name)]
    if len(columns) < 2:
        return
    columns.sort(key=lambda column: n_missing[column.name])
    groups = _group_columns(table, sample, columns)
    places = {column.key: i for i, column in enumerate(sample.columns)}
    for group in groups:
        group.sort(key=lambda column: places[column.key])
    if not groups:
        return
    nulls = [[pl.col(column.key).is_null() for column in group] for group in groups]
    counts = table.count_rows(*map(pl.all_horizontal, nulls), *map(pl.any_horizontal, nulls))
    for group, n_all, n_any in zip(
        groups, counts[: len(groups)], counts[len(groups) :], strict=True
    ):
        if n_all:
            names = tuple(column.name for column in group)
            yield Case("missing_together", names, n_all, profile.n_rows, figure=n_any)


def _group_columns(table: Table, sample: Sample, columns: list[Column]) -> list[list[Column]]:
    """Compare null masks as bits over all rows, for the pairs that the sample does not rule out."""
    keys = [column.key for column in columns]
    sampled = _null_masks(sample.frame.head(PATTERN_ROWS)[keys]).astype(np.float32)
    each = sampled.sum(axis=1)
    bits = np.hstack(
        [np.packbits(_null_masks(block), axis=1) for _, block in table.blocks(columns)]
    )
    n_missing = np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
    # With nearly every cell missing, it is the present ones that tell.
    n_minority = np.minimum(n_missing, table.n_rows - n_missing)
    surprise = n_minority * np.log(table.n_rows / n_minority.clip(1))
    free = (n_minority >= 2) & (surprise >= math.log(ODDS * len(columns) * (len(columns) - 1) / 2))
    groups = []
    for first in np.flatnonzero(free):
        if not free[first]:
            continue
        free[first] = False
        allowed = MAX_APART_SHARE * np.maximum(n_minority, n_minority[first])
        sampled_apart = each + each[first] - 2 * (sampled @ sampled[first])
        possible = sampled_apart <= 2 * allowed * sampled.shape[1] / table.n_rows + 3
        near = np.flatnonzero(free & possible & (np.abs(n_missing - n_missing[first]) <= allowed))
        near = near[np.bitwise_count(bits[near] ^ bits[first]).sum(axis=1) <= allowed[near]]
        if len(near):
            free[near] = False
            groups.append([columns[i] for i in (first, *near)])
    return groups


def _null_masks(frame: pl.DataFrame) -> np.ndarray:
    return np.array([cells.is_null().to_numpy() for cells in frame])


@dataclass(frozen=True)
class _Missingness:
    """The sampled rows in which a column is missing, or else those in which it is present."""

    column: int
    missing: bool
    rows: np.ndarray


@dataclass(frozen=True)
class _Explanation:
    pattern: _Missingness
    cause: int
    codes: np.ndarray | None  # the cause's values; None for the range that the pattern spans
    surprise: float  # the log odds against chance


def missing_by_value(table: Table, coded: CodedSample, represented: set[str]) -> Iterator[Case]:
    """`represented` go missing with an earlier column, which speaks for them."""
    leading = np.array([column.name not in represented for column in coded.columns], dtype=bool)
    incomplete = np.flatnonzero((coded.codes < 0).any(axis=1) & leading).tolist()
    if not incomplete:
        return
    # Each cell's code above the number of rows that share it, so that one sort carries both.
    # A missing cell explains nothing, so it counts as shared by all rows.
    sizes = [
        np.append(n, coded.n_rows)[line] for n, line in zip(coded.counts, coded.codes, strict=True)
    ]
    cells = (coded.codes.astype(np.int32) << 16 | np.array(sizes, np.int32)).T.copy()
    ordered = np.flatnonzero([column.ordered for column in coded.columns])
    ranks = np.array(
        [np.where(coded.codes[i] < 0, np.nan, coded.ranks(i)) for i in ordered.tolist()]
    )
    ranks = ranks.reshape(len(ordered), coded.n_rows).T.copy()
    found = []
    for column in incomplete:
        explanations: list[_Explanation] = []
        for pattern in _missingness(coded, column):
            probed = pattern.rows[:N_PROBED]
            for cause in np.flatnonzero(_concentrated(cells[probed], coded.n_rows)).tolist():
                explanations += _by_values(coded, pattern, cause)
            for cause in ordered[np.ptp(ranks[probed], axis=0) <= MAX_COVERED_SHARE].tolist():
                explanations += _by_range(coded, pattern, cause)
        explanations = [explanation for explanation in explanations if explanation.cause != column]
        best = max(
            explanations, key=lambda explanation: round(explanation.surprise, 6), default=None
        )
        if best and best.surprise >= math.log(ODDS * len(coded.columns) * len(incomplete)):
            found.append(best)
    for explanation in sorted(found, key=lambda explanation: -explanation.surprise)[:MAX_CONFIRMED]:
        yield from _confirm(table, coded, explanation)


def _missingness(coded: CodedSample, column: int) -> Iterator[_Missingness]:
    for missing in (True, False):
        rows = np.flatnonzero((coded.codes[column] < 0) == missing)
        if MIN_AFFECTED_ROWS <= len(rows) <= MAX_COVERED_SHARE * coded.n_rows:
            yield _Missingness(column, missing, rows)


def _concentrated(cells: np.ndarray, n_rows: int) -> np.ndarray:
    """For each cause, whether these rows mostly hold a few values that leave other rows out."""
    cells = np.sort(cells, axis=0)
    span = max(1, len(cells) // 10)
    recurs = cells[span:] == cells[:-span]
    starts = recurs.copy()
    starts[1:] &= cells[1:-span] != cells[: -span - 1]
    n_values = starts.sum(axis=0, dtype=np.int32)
    n_held = recurs.sum(axis=0, dtype=np.int32) + span * n_values
    n_covered = ((cells[:-span] & 0xFFFF) * starts).sum(axis=0, dtype=np.int32)
    few = (n_values <= MAX_VALUES) & (
        n_held >= MIN_EXPLAINED_SHARE * MIN_CERTAIN_SHARE * len(cells)
    )
    return few & (n_covered <= MAX_COVERED_SHARE * n_rows)


def _by_values(coded: CodedSample, pattern: _Missingness, cause: int) -> Iterator[_Explanation]:
    sizes = coded.counts[cause]
    affected = np.bincount(coded.codes[cause][pattern.rows] + 1, minlength=len(sizes) + 1)[1:]
    rates = affected / (sizes + 1)
    certain = (affected == sizes) & (sizes >= MIN_AFFECTED_ROWS) & pattern.missing
    for codes in map(np.flatnonzero, (rates > MIN_RELATIVE_RATE * rates.max(), certain)):
        n_inside, n_covered = int(affected[codes].sum()), int(sizes[codes].sum())
        if len(codes) <= MAX_VALUES and _explains(
            n_inside, len(pattern.rows), n_covered, sizes.sum()
        ):
            surprise = -log_hypergeometric(n_inside, len(pattern.rows), n_covered, coded.n_rows)
            # Any few values would have done, so the freedom to pick them is taken off.
            yield _Explanation(pattern, cause, codes, surprise - log_choose(len(sizes), len(codes)))


def _by_range(coded: CodedSample, pattern: _Missingness, cause: int) -> Iterator[_Explanation]:
    sizes, codes, n = coded.counts[cause], coded.codes[cause][pattern.rows], len(pattern.rows)
    if codes.min() < 0 or codes.max() - codes.min() < MAX_VALUES:
        return
    n_covered = int(sizes[codes.min() : codes.max() + 1].sum())
    if n >= MIN_RANGE_AFFECTED_SHARE * n_covered and _explains(n, n, n_covered, sizes.sum()):
        surprise = -log_hypergeometric(n, n, n_covered, int(sizes.sum()))
        yield _Explanation(pattern, cause, None, surprise - log_choose(len(sizes), 2))


def _explains(n_inside: float, n_affected: float, n_covered: float, n_rows: float) -> bool:
    explained = MIN_CERTAIN_SHARE if n_inside == n_covered else MIN_EXPLAINED_SHARE
    least = max(explained * n_affected, MIN_AFFECTED_SHARE * n_covered)
    if not n_inside or n_inside < least or n_covered > MAX_COVERED_SHARE * n_rows:
        return False
    return (n_affected - n_inside) / (n_rows - n_covered) <= MAX_OUTSIDE_RATE * n_inside / n_covered


def _confirm(table: Table, coded: CodedSample, explanation: _Explanation) -> Iterator[Case]:
    column, cause = coded.columns[explanation.pattern.column], coded.columns[explanation.cause]
    affected, cells = pl.col(column.key).is_null() == explanation.pattern.missing, pl.col(cause.key)
    values: tuple[ValueCount, ...] = ()
    bounds: tuple[Value, ...] = ()
    if explanation.codes is None:
        ends = table.counted_rows().filter(affected).select(low=cells.min(), high=cells.max())
        bounds = ends.collect().row(0)
        covered = cells.is_between(pl.lit(bounds[0]), pl.lit(bounds[1]))
    else:
        chosen = coded.frame[cause.key].filter(
            np.isin(coded.codes[explanation.cause], explanation.codes)
        )
        covered = cells.is_in(pl.lit(chosen.unique()).implode())
        counts = table.value_counts(cause, where=affected & covered).collect()
        values = tuple(ValueCount(value, as_count(n)) for value, n in counts.rows())
    outside = affected & ~covered.fill_null(False)
    n_inside, n_outside, n_covered, n_rows = table.count_rows(
        affected & covered, outside, covered, cells.is_not_null()
    )
    if _explains(n_inside, n_inside + n_outside, n_covered, n_rows):
        kind: AlertKind = "missing_when" if explanation.pattern.missing else "present_when"
        names = (column.name, cause.name)
        is_lost = kind == "missing_when" and n_inside == n_covered <= MAX_LOST_SHARE * n_rows
        is_suspect = is_lost and cause.kind == "number" and not bounds
        yield Case(
            kind, names, n_inside, n_covered, n_outside, values, bounds, is_suspect=is_suspect
        )
