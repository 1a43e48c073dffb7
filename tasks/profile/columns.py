"""Profile every column of a table, exactly and in bounded memory."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from tablesurvey.tasks.profile.dates import profile_dates
from tablesurvey.tasks.profile.labels import profile_labels
from tablesurvey.tasks.profile.numbers import profile_numbers
from tablesurvey.tasks.profile.results import ColumnProfile, Profile
from tablesurvey.tasks.profile.tally import count_rows
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import BLOCK_CELLS, Column, Table

# Planning a query costs time for each column of its frame, used or not.
MAX_BATCH_COLUMNS = 64


def profile_table(table: Table, sample: Sample) -> Profile:
    """Statistics over all rows. The sample only suggests which patterns of text to count."""
    profiles = [
        _profile_column(batch, column, sample)
        for batch in batches(table, table.columns)
        for column in batch.columns
    ]
    return Profile(
        count_rows(table, pl.lit(True))[0] if table.weight else table.n_rows, tuple(profiles)
    )


def batches(table: Table, columns: tuple[Column, ...]) -> Iterator[Table]:
    """Narrow tables that share out the columns, each read once and held if it is small enough."""
    size = min(MAX_BATCH_COLUMNS, BLOCK_CELLS // table.n_rows)
    if size < 2:
        yield replace(table, columns=columns)
        return
    for start in range(0, len(columns), size):
        batch = columns[start : start + size]
        keys = {column.key: None for column in (*batch, table.weight) if column}
        yield replace(table, columns=batch, rows=table.scan().select(*keys).collect().lazy())


def _profile_column(table: Table, column: Column, sample: Sample) -> ColumnProfile:
    if column == table.weight:
        return profile_numbers(replace(table, weight=None), column)
    if column.kind == "number":
        return profile_numbers(table, column)
    if column.kind == "datetime":
        return profile_dates(table, column)
    return profile_labels(table, column, sample.frame[column.key])
