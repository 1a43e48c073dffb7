"""The weighted table `counts[variable][bin, group]` that descriptions are functions of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.stats.counts import contingency_table, membership
from tablesurvey.tasks.table import Table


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
