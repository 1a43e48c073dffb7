"""Excel and OpenDocument workbooks."""

import io
import re
import struct
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from tablesurvey.tasks.ingest import ReadOptions, fetch
from tablesurvey.tasks.outcomes import InputError

TABLE = {"site": ["North", "South", None], "depth": [1.5, None, 4.0], "count": [3, 40, 7]}
FRAME = pl.DataFrame(TABLE)


def saved(book):
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def test_the_first_sheet_with_data_is_read_unless_one_is_named(columns):
    book = workbook(
        Cover=[["Field survey"], ["Made in", 2024]],
        Data=[["Depths"], [], [None, *FRAME.columns], *([None, *row] for row in FRAME.rows())],
        Other=[["a", "b"], [2, 3]],
    )
    assert columns(book, "t.xlsx") == TABLE
    assert columns(book, "t.xlsx", sheet="Other") == {"a": [2], "b": [3]}
    with pytest.raises(InputError, match="Did you mean 'Other'"):
        columns(book, "t.xlsx", sheet="othr")


def test_workbook_cells_keep_their_values(columns):
    row = {
        "tiny": 1.25e-12,
        "third": 1 / 3,
        "grouped": 1.234,
        "text_number": "1,5",
        "zip": "00501",
        "flag": True,
        "day": date(2024, 1, 2),
        "clock": time(3, 4),
        "moment": datetime(2024, 1, 2, 3, 4, 5),
    }
    found = columns(workbook(Data=[list(row), list(row.values())]), "t.xlsx")
    assert {name: values[0] for name, values in found.items()} == row | {"text_number": 1.5}


@pytest.mark.parametrize("name", ["cells.xls", "cells.ods"])
def test_older_and_open_workbooks_keep_their_values(columns, name):
    assert columns(Path(__file__).with_name(name)) == {
        "third": [1 / 3],
        "grouped": [1.234],
        "zip": ["00501"],
        "flag": [True],
        "day": [date(2024, 1, 2)],
        "moment": [datetime(2024, 1, 2, 3, 4, 5)],
    }


def sheet_of(rows):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def test_merged_labels_subtotals_and_errors_in_a_sheet(columns):
    sheet = sheet_of(
        [
            [],
            [None, "region", "item", "sales", "ratio"],
            [None, "north", "soap", 2.5, 0.5],
            [None, None, "salt", 4, "#SPILL!"],
            [None, "north Total", None, 6.5],
            [None, "south", "soap", 3, 0.25],
            [None, None, "salt", 5, "#DIV/0!"],
            [None, None, "rice", 1.5, 0.75],
            [None, "south Total", None, 9.5],
            [None, "Grand Total", None, 16],
        ]
    )
    sheet["E4"].data_type = "e"
    sheet.merge_cells("B3:B4")
    sheet.merge_cells("B6:B8")
    assert columns(saved(sheet.parent), "t.xlsx") == {
        "region": ["north"] * 2 + ["south"] * 3,
        "item": ["soap", "salt", "soap", "salt", "rice"],
        "sales": [2.5, 4, 3, 5, 1.5],
        "ratio": [0.5, None, 0.25, None, 0.75],
    }


@pytest.mark.parametrize("shown", ["[h]:mm:ss", "h:mm"])
def test_durations_in_a_sheet_may_pass_a_day(columns, shown):
    sheet = sheet_of([["worked"], [0.5], [1.25], [2]])
    for (cell,) in sheet["A2:A4"]:
        cell.number_format = shown
    hours = [seconds / 3600 for seconds in columns(saved(sheet.parent), "t.xlsx")["worked"]]
    assert hours == [12, 30, 48]


def test_a_stray_cell_is_refused_with_its_place_but_mere_formatting_is_not(columns):
    sheet = sheet_of([FRAME.columns, *FRAME.rows()])
    sheet["AZ900000"].number_format = "0.0"
    assert columns(saved(sheet.parent), "t.xlsx") == TABLE
    sheet["AZ900000"] = "x"
    with pytest.raises(InputError, match="row 900,000 and column AZ"):
        columns(saved(sheet.parent), "t.xlsx")


def test_two_sheets_are_two_contents(tmp_path):
    (path := tmp_path / "t.xlsx").write_bytes(workbook(A=[["a"], [2]], B=[["a"], [3]]))
    a, b = (fetch(path, ReadOptions(sheet=name), tmp_path, settle=False) for name in "AB")
    assert a.fingerprint != b.fingerprint


def ods_with(rows, path):
    """The example's archive, with a sheet of these rows."""
    with (
        zipfile.ZipFile(Path(__file__).with_name("cells.ods")) as example,
        zipfile.ZipFile(path, "w") as archive,
    ):
        for member in example.namelist():
            content = example.read(member)
            if member == "content.xml":
                whole = r"(?s)<table:table-row.*</table:table-row>"
                content = re.sub(whole, rows, content.decode()).encode()
            archive.writestr(member, content)
    return path


def ods_cell(text, attributes=""):
    opening = f'<table:table-cell office:value-type="string" {attributes}>'
    return f"{opening}<text:p>{text}</text:p></table:table-cell>"


def ods_row(*cells, attributes=""):
    return f"<table:table-row {attributes}>{''.join(cells)}</table:table-row>"


def test_a_label_merged_downwards_in_an_open_workbook_fills_its_rows(columns, tmp_path):
    rows = [
        ods_row(ods_cell("region"), ods_cell("sales")),
        ods_row(ods_cell("North", 'table:number-rows-spanned="2"'), ods_cell(5)),
        ods_row("<table:covered-table-cell/>", ods_cell(7)),
        ods_row(ods_cell("South"), ods_cell(9)),
    ]
    found = columns(ods_with("".join(rows), tmp_path / "merged.ods"))
    assert found == {"region": ["North", "North", "South"], "sales": [5, 7, 9]}


def test_a_stray_cell_in_an_open_workbook_is_refused(reading, tmp_path):
    rows = [
        ods_row(ods_cell("a"), ods_cell("b")),
        ods_row("<table:table-cell/>", attributes='table:number-rows-repeated="999998"'),
        ods_row('<table:table-cell table:number-columns-repeated="701"/>', ods_cell("x")),
    ]
    with pytest.raises(InputError, match="row 1,000,000 and column ZZ"):
        reading(ods_with("".join(rows), tmp_path / "stray.ods"))


def test_a_stray_cell_in_an_older_workbook_is_refused(reading):
    book = Path(__file__).with_name("cells.xls").read_bytes()
    # The record of the last cell: its type (a number), length, row and column.
    number = struct.pack("<HH", 0x203, 14)
    last, far = (number + struct.pack("<HH", *place) for place in [(1, 5), (49_999, 99)])
    with pytest.raises(InputError, match="row 50,000 and column CV"):
        reading(book.replace(last, far), "stray.xls")
