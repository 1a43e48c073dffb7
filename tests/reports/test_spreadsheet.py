import csv
import io
from datetime import UTC, date, datetime, time
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from tablesurvey.reports.spreadsheet import write_csv, write_xlsx
from tablesurvey.tasks.outcomes import InputError


def written(frame, folder):
    with (folder / "out.csv").open("wb") as file:
        write_csv(frame, file)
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


def test_phone_numbers_stay_and_the_guarded_cells_are_counted(tmp_path):
    phones = ["+44 20 7946", "+1 (555) 010-99.12", "+49 30/1234", "-"]
    frame = pl.DataFrame({"=a": [*phones, "+1+cmd|' /C calc'!A0", "+1\n=A1"]})
    assert [row[0] for row in written(frame, tmp_path)[1:5]] == phones
    assert write_csv(frame, io.BytesIO()) == 3


def test_a_workbook_holds_values_exactly_and_text_as_text():
    texts = ["=1+1", "{=A1}", "007", "http://example.org", "<r><t>x</t></r>", " +44 20"]
    kept = {
        "n": 7,
        "x": 0.25,
        "yes": True,
        "at": datetime(2024, 3, 1, 12),
        "t": time(9),
        "no": None,
    }
    altered = {
        "id": (2**53 + 1, "9007199254740993"),
        "price": (Decimal("0.12345678901234567"), "0.12345678901234567"),
        "born": (date(1850, 1, 2), "1850-01-02"),
        "utc": (datetime(2024, 3, 1, tzinfo=UTC), "2024-03-01 00:00:00.000000+00:00"),
        "list": ([1], "[1]"),
    }
    row = {text: text for text in texts} | kept
    write_xlsx(pl.DataFrame([row | {k: v[0] for k, v in altered.items()}]), file := io.BytesIO())
    names, cells = openpyxl.load_workbook(file).active.rows
    found = {name.value: cell.value for name, cell in zip(names, cells, strict=True)}
    assert found == row | {name: pair[1] for name, pair in altered.items()}
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in (*names, *cells))


@pytest.mark.parametrize("values", [["x" * 32_768], range(1_048_576)])
def test_what_a_sheet_would_cut_short_is_refused(values):
    with pytest.raises(InputError, match="parquet instead"):
        write_xlsx(pl.DataFrame({"a": values}), io.BytesIO())
