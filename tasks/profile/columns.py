"""Profile every column of a table, with exact statistics for numbers."""

from dataclasses import replace

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.dates import profile_dates
from tablesurvey.tasks.profile.histogram import number_histogram
from tablesurvey.tasks.profile.key import find_key, find_repeated_id
from tablesurvey.tasks.profile.point_masses import find_outliers, find_point_masses
from tablesurvey.tasks.profile.results import (
    N_TOP,
    ColumnProfile,
    NumberSummary,
    Profile,
    Quantiles,
    ValueCount,
)
from tablesurvey.tasks.profile.scanning import ColumnScan, count_column, scan_columns
from tablesurvey.tasks.profile.strings import profile_strings
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.stats.periods import are_clock_times
from tablesurvey.tasks.stats.quantiles import moments, weighted_quantiles
from tablesurvey.tasks.table import Table

QUANTILE_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)


def profile_table(table: Table, sample: Sample) -> Profile:
    """Statistics over all rows. The sample only suggests which patterns of text to count."""
    n_rows = table.count_rows(pl.lit(True))[0] if table.weight else table.n_rows
    columns = tuple(_profile_column(cells, sample) for cells in scan_columns(table, table.columns))
    return Profile(
        n_rows, columns, find_key(table, sample, columns), find_repeated_id(table, columns)
    )


def _profile_column(cells: ColumnScan, sample: Sample) -> ColumnProfile:
    if cells.column == cells.table.weight:
        return profile_numbers(replace(cells, table=replace(cells.table, weight=None)))
    sampled = sample.frame[cells.column.key]
    if cells.column.kind == "number":
        return profile_numbers(cells, sampled)
    if cells.column.kind == "datetime":
        return profile_dates(cells, sampled)
    return profile_strings(cells, sampled)


def profile_numbers(cells: ColumnScan, sampled: pl.Series | None = None) -> ColumnProfile:
    column = cells.column
    whole, n_missing = count_column(cells, sampled)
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
            point_masses=find_point_masses(counted),
            # On a clock, 0017 lies next to 2359.
            outliers=() if are_clock_times(counted.values) else find_outliers(counted),
        ),
    )
