"""Exact statistics of a number column."""

import numpy as np

from tablesurvey.tasks.profile.histogram import number_histogram
from tablesurvey.tasks.profile.point_masses import find_heaps, find_outliers
from tablesurvey.tasks.profile.results import (
    N_TOP,
    ColumnProfile,
    NumberSummary,
    Quantiles,
    ValueCount,
)
from tablesurvey.tasks.profile.scanning import ColumnScan, count_column
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.stats.quantiles import moments, weighted_quantiles

QUANTILE_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)


def profile_numbers(cells: ColumnScan) -> ColumnProfile:
    column = cells.column
    whole, n_missing = count_column(cells)
    first = int(len(whole) > 0 and whole.values[0] == -np.inf)
    last = len(whole) - int(len(whole) > 0 and whole.values[-1] == np.inf)
    n_infinite = as_count(whole[:first].n_rows + whole[last:].n_rows)
    counts = (column.name, column.kind, whole.n_rows, n_missing, len(whole), n_infinite)
    counted = whole[first:last]
    if not len(counted):
        return ColumnProfile(*counts)
    mean, std, skewness = moments(counted)
    zero = slice(*(np.searchsorted(counted.values, 0, side) for side in ("left", "right")))
    return ColumnProfile(
        *counts,
        minimum=counted.values[0].item(),
        maximum=counted.values[-1].item(),
        mean=mean,
        top=tuple(
            ValueCount(counted.values[i].item() + 0, as_count(counted.counts[i]))
            for i in counted.commonest(N_TOP)
        ),
        histogram=number_histogram(counted),
        numbers=NumberSummary(
            std=std,
            skewness=skewness,
            quantiles=Quantiles(*weighted_quantiles(counted, *QUANTILE_SHARES)),
            n_zero=counted[zero].n_rows,
            n_negative=counted[: zero.start].n_rows,
            point_masses=find_heaps(counted),
            outliers=find_outliers(counted),
        ),
    )
