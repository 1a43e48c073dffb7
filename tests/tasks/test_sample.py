import numpy as np
import polars as pl
import pytest

from tablesurvey.tasks import sample as sampling
from tablesurvey.tasks import table as tables
from tablesurvey.tasks.ingest import narrow, read_table
from tablesurvey.tasks.sample import draw_sample


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 500)
    monkeypatch.setattr(sampling, "MIN_SAMPLE_ROWS", 500)
    monkeypatch.setattr(tables, "BLOCK_CELLS", 1000)
    monkeypatch.setattr(tables, "BLOCK_ROWS", 100)  # so that blocks are hashed side by side


def drawn(frame, name):
    table = read_table(frame)
    sample = draw_sample(table)
    assert sample.frame.equals(table.scan().collect()[sample.index])
    return sample.frame[table.column(name).key]


def test_the_sample_ignores_the_order_of_rows_and_columns_and_their_units(parcels):
    frame = parcels(n_rows=3000)
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1).select(reversed(frame.columns))
    in_inches = frame.with_columns(pl.col("width") / 2.54)
    expected = drawn(frame, "mass").to_list()
    assert len(expected) == 500
    assert drawn(shuffled, "mass").to_list() == drawn(in_inches, "mass").to_list() == expected


def test_rows_that_repeat_are_drawn_in_proportion():
    frame = pl.DataFrame({"kind": ["a"] * 9000 + ["b"] * 900 + ["c"] * 100})
    assert dict(drawn(frame, "kind").value_counts().rows()) == {"a": 450, "b": 45, "c": 5}


def test_a_row_is_drawn_as_often_as_its_weight(tmp_path):
    table = read_table(pl.DataFrame({"x": [1.5, 2.5, 3.5], "n": [4, 0, 7]}))
    sample = draw_sample(narrow(table, (), None, "n", tmp_path))
    assert sample.complete and np.bincount(sample.index).tolist() == [4, 0, 7]
