import duckdb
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
    def build(cells, target=None, dismiss=(), **options):
        table = cells if isinstance(cells, Table) else table_of(cells, **options)
        sample = draw_sample(table)
        return find_alerts(
            table, sample, profile_table(table, sample), associate(sample), target, dismiss
        )

    return build


@pytest.fixture(scope="session")
def check_rows():
    """Holds each alert's count and examples against DuckDB, and gives how many were about rows."""
    database = duckdb.connect()

    def check(frame, alerts, weight=None):
        database.register("data", frame.with_row_index("place"))
        about_rows = [alert for alert in alerts if alert.n_rows is not None]
        for alert in about_rows:
            rows = database.sql(f"SELECT place FROM data WHERE {alert.sql}").pl()["place"]
            is_weighted = weight and not alert.kind.startswith(("duplicate", "repeated"))
            assert alert.n_rows == pytest.approx(
                frame[rows][weight].sum() if is_weighted else len(rows)
            )
            case, *others = alert.cases
            if not others and not alert.kind.startswith(("duplicate_rows", "repeated")):
                counted = case.n_among - case.n_rows if case.is_broken else case.n_rows
                assert alert.n_rows == pytest.approx(counted)
            assert alert.examples[-1].row in rows
            assert all(each.cells == frame.row(each.row) for each in alert.examples)
        assert len({alert.id for alert in alerts}) == len(alerts)
        return len(about_rows)

    return check


@pytest.fixture
def rng():
    return np.random.default_rng(2)
