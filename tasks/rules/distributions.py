"""Histograms for the report, merged from the finer counts."""

import numpy as np

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.rules.results import GroupHistogram

# Bars for a category's commonest values; the others share one.
MAX_VALUES = 12


def distribution(bins: Bins, table: np.ndarray) -> GroupHistogram:
    """From counts as [bin, part]."""
    column, n_present = bins.column, len(table) - 1
    if not column.ordered:
        values = bins.values[:MAX_VALUES]
        counts = np.add.reduceat(table, [*range(len(values) + 1), n_present])
        return GroupHistogram(column, (), values, counts)
    starts = np.searchsorted(bins.edges, bins.bar_edges) + 1
    counts = np.add.reduceat(table, [0, *starts, n_present])
    if bins.stepped:
        steps = tuple(column.value_at(x) for x in bins.stepped)
        return GroupHistogram(column, (), steps, np.insert(counts, -1, 0, axis=0))
    return GroupHistogram(column, tuple(column.value_at(x) for x in bins.bar_edges), (), counts)
