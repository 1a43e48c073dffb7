import csv

import polars as pl
import pytest

from tablesurvey.reports.spreadsheet import write_csv


def written(frame, folder):
    write_csv(frame, folder / "out.csv")
    with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_names_and_cells_that_start_like_a_formula_become_text(cell, dtype, tmp_path):
    frame = pl.DataFrame({cell: pl.Series([cell], dtype=dtype)})
    assert written(frame, tmp_path) == [[f"'{cell}"], [f"'{cell}"]]


def test_numbers_and_ordinary_text_stay_as_they_are(tmp_path):
    frame = pl.DataFrame({"*": [-1.5, None], "^a$": ["-2e3", 'a=b, "c"\nd']})
    assert written(frame, tmp_path) == [["*", "^a$"], ["-1.5", "-2e3"], ["", 'a=b, "c"\nd']]


def test_nested_values_are_written_as_json(tmp_path):
    frame = pl.DataFrame({"list": [[1, 2], None], "pair": [{"a": "x"}, {"a": None}]})
    assert written(frame, tmp_path)[1:] == [["[1,2]", '{"a":"x"}'], ["", '{"a":null}']]
