from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest

from tablesurvey.flows.adapters import find_classes
from tablesurvey.tasks.ingest import ReadOptions, read_table
from tablesurvey.tasks.outcomes import unless_skipped
from tablesurvey.tasks.rules import bin_columns, describe_classes
from tablesurvey.tasks.sample import draw_sample


@pytest.fixture(scope="session")
def classes_of():
    """Describe the classes of a frame's column `y`; gives the table and the description."""

    def describe(frame, *, target="y", weight=None, measure="s2", types=None, private=False):
        table = read_table(pl.DataFrame(frame), ReadOptions(types=types or {}))
        table = replace(table, weight=table.column(weight)) if weight else table
        sample = draw_sample(table)
        classes = find_classes(table, sample, target, private)
        return table, unless_skipped(
            describe_classes, table, sample, bin_columns(sample, private), classes, measure
        )

    return describe


@pytest.fixture(scope="session")
def selected_by():
    """The rows of a table that DuckDB selects with a WHERE clause, as a mask."""
    with duckdb.connect() as connection:
        # A session far from UTC shows any moment that is written without its zone.
        connection.execute("SET TimeZone = 'Pacific/Auckland'")

        def select(table, sql):
            connection.register("typed", table.to_polars().to_arrow())
            rows = connection.execute(f"SELECT coalesce({sql}, false) FROM typed").fetchall()
            return np.array([row[0] for row in rows])

        yield select
