"""The weighted table `counts[variable][bin, group]`, and the relevance and histograms from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.rules.results import GroupHistogram, Relevance
from tablesurvey.tasks.stats.binning import equal_frequency_bins
from tablesurvey.tasks.stats.counts import contingency_table, membership
from tablesurvey.tasks.stats.information import score_relevance
from tablesurvey.tasks.table import Table

# Bars for a category's commonest values; the others share one.
MAX_BARS = 12


@dataclass(frozen=True)
class Counts:
    bins: tuple[Bins, ...]
    tables: tuple[np.ndarray, ...]  # for each of `bins`, summed weights as [bin, group]
    sizes: np.ndarray  # summed weights of each group

    def merged(self, groups: Sequence[Sequence[int]]) -> "Counts":
        """The counts of coarser groups, each given as the groups it unites."""
        members = membership(groups, len(self.sizes)).astype(float)
        return Counts(
            self.bins, tuple(table @ members for table in self.tables), self.sizes @ members
        )


def count(
    rows: Table | pl.DataFrame, bins: Sequence[Bins], labels: np.ndarray, n_groups: int
) -> Counts:
    """Count a table's rows by their weights, or a frame's (such as the sample's) once each.

    `labels` holds each row's group from 0. A row labelled -1 is not counted.
    """
    weights = rows.weights() if isinstance(rows, Table) else None
    tables = [np.zeros((b.n_bins, n_groups)) for b in bins]
    sizes = np.zeros(n_groups)
    for place, block in _blocks(rows, bins):
        weight = None if weights is None else weights[place]
        sizes += np.bincount(labels[place] + 1, weight, n_groups + 1)[1:]
        for b, table in zip(bins, tables, strict=True):
            table += contingency_table(b.codes(block), labels[place], (b.n_bins, n_groups), weight)
    return Counts(tuple(bins), tuple(tables), sizes)


def _blocks(
    rows: Table | pl.DataFrame, bins: Sequence[Bins]
) -> Iterator[tuple[slice, pl.DataFrame]]:
    if isinstance(rows, Table):
        return rows.blocks([b.column for b in bins])
    return iter([(slice(None), rows)])


def rank_variables(counts: Counts) -> tuple[Relevance, ...]:
    """Every variable's relevance, the most telling first.

    The order discounts chance, which favours variables with many values. A text or an identifier
    has two bins, present and missing, so it cannot win by naming each row.
    """
    found = [
        Relevance(bins.column.name, *score_relevance(in_ranges(bins, table, table.sum(axis=1))))
        for bins, table in zip(counts.bins, counts.tables, strict=True)
    ]
    return tuple(
        sorted(found, key=lambda r: (not r.information_gain, -r.beyond_chance, r.variable))
    )


def in_ranges(bins: Bins, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Merge a number's bins into ranges of like size, as many as Rice's rule gives the `rows`."""
    rows = rows[:-1]
    n_ranges = max(2, round(2 * rows.sum() ** (1 / 3)))
    if not bins.column.ordered or bins.stepped or np.count_nonzero(rows) <= n_ranges:
        return table
    ranges = equal_frequency_bins(rows, n_ranges)
    starts = np.flatnonzero(np.diff(ranges, prepend=-1))
    return np.add.reduceat(table, np.append(starts, len(rows)))


def histogram(bins: Bins, table: np.ndarray) -> GroupHistogram:
    """From counts as [bin, part]."""
    column, n_present = bins.column, len(table) - 1
    if not column.ordered:
        values = bins.values[:MAX_BARS]
        counts = np.add.reduceat(table, [*range(len(values) + 1), n_present])
        return GroupHistogram(column, (), values, counts)
    starts = np.searchsorted(bins.edges, bins.bar_edges) + 1
    counts = np.add.reduceat(table, [0, *starts, n_present])
    if bins.stepped:
        steps = tuple(column.value_at(x) for x in bins.stepped)
        return GroupHistogram(column, (), steps, np.insert(counts, -1, 0, axis=0))
    return GroupHistogram(column, tuple(column.value_at(x) for x in bins.bar_edges), (), counts)
