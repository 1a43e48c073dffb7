"""Profile every column of a table."""

from dataclasses import replace

import polars as pl

from tablesurvey.tasks.profile.dates import profile_dates
from tablesurvey.tasks.profile.labels import profile_labels
from tablesurvey.tasks.profile.numbers import profile_numbers
from tablesurvey.tasks.profile.results import ColumnProfile, Profile
from tablesurvey.tasks.profile.scanning import ColumnScan, scan_columns
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table


def profile_table(table: Table, sample: Sample) -> Profile:
    """Statistics over all rows. The sample only suggests which patterns of text to count."""
    n_rows = table.count_rows(pl.lit(True))[0] if table.weight else table.n_rows
    columns = (_profile_column(cells, sample) for cells in scan_columns(table, table.columns))
    return Profile(n_rows, tuple(columns))


def _profile_column(cells: ColumnScan, sample: Sample) -> ColumnProfile:
    if cells.column == cells.table.weight:
        return profile_numbers(replace(cells, table=replace(cells.table, weight=None)))
    if cells.column.kind == "number":
        return profile_numbers(cells)
    if cells.column.kind == "datetime":
        return profile_dates(cells)
    return profile_labels(cells, sample.frame[cells.column.key])
