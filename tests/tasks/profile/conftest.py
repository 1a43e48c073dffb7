import numpy as np
import polars as pl
import pytest

from tablesurvey.tasks.profile import associate, find_alerts, profile_table
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.table import Column, Table


def kind_of(dtype):
    if dtype == pl.Boolean:
        return "boolean"
    if dtype.is_nested():
        return "nested"
    return "number" if dtype.is_numeric() else "datetime" if dtype.is_temporal() else "category"


@pytest.fixture(scope="session")
def table_of():
    """A table of exactly these cells, which no reader has retyped or cleaned."""

    def build(cells, weight=None, kinds=()):
        frame = pl.DataFrame(cells).fill_nan(None)
        columns = tuple(
            Column(f"c{i}", name, name, dict(kinds).get(name, kind_of(dtype)), dtype)
            for i, (name, dtype) in enumerate(frame.schema.items())
        )
        frame.columns = [column.key for column in columns]
        weights = next((column for column in columns if column.name == weight), None)
        return Table(columns, frame.height, "digest", frame.lazy(), weights)

    return build


@pytest.fixture(scope="session")
def profile_of(table_of):
    def build(cells, **options):
        table = table_of(cells, **options)
        return profile_table(table, draw_sample(table))

    return build


@pytest.fixture(scope="session")
def alerts_of(table_of):
    def build(cells, target=None, **options):
        table = cells if isinstance(cells, Table) else table_of(cells, **options)
        sample = draw_sample(table)
        return find_alerts(table, sample, profile_table(table, sample), associate(sample), target)

    return build


@pytest.fixture
def rng():
    return np.random.default_rng(2)
