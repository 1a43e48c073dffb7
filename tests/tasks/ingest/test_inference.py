"""Type inference: numbers, dates, locales, missing values and kinds."""

from datetime import UTC, date, datetime, time, timedelta

import polars as pl
import pytest

from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import UnparsedValues

MEASURES = [f"{10 + 0.37 * step:.2f}" for step in range(40)]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1 234,5", "1\u202f000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200", "-$5.50", "($7.25)", "$-1"], [1200, -5.5, -7.25, -1]),
        (["12,50 €", "1.200 €"], [12.5, 1200]),
        (["USD 12.5", "USD 3"], [12.5, 3]),
        (["12.5%", "7 %"], [12.5, 7]),
        (["−3", "+4", "5-", "１２"], [-3, 4, -5, 12]),
        (["1e3", ".5", "2.", "-Inf"], [1000, 0.5, 2, float("-inf")]),
        (["9007199254740993", "1", "2"], [9007199254740993, 1, 2]),
        (["1.5", "NA", " ", "#DIV/0!", "-", "None", "?", "2"], [1.5, *[None] * 6, 2]),
    ],
)
def test_formats_of_numbers(column, cells, numbers):
    assert column(cells)[:2] == ("number", numbers)


def test_a_type_is_decided_on_all_values(columns):
    table = columns("a,b\n" + "7,7\n" * 30_000 + "0.5,007\n")
    assert (table["a"][-1], table["b"][0], table["b"][-1]) == (0.5, "7", "007")


def test_an_ambiguous_mark_is_refused_until_something_settles_it(column, columns):
    with pytest.raises(InputError, match=r"'x' is ambiguous: in '1.234'.*--decimal"):
        column(["1.234", "512"], separator=";")
    assert column(["1.234", "512"], separator=";", decimal="comma")[1] == [1234, 512]
    assert columns("a;b\n1.234;0,5\n")["a"] == [1234]
    assert columns("a;b\n1.234;0.5\n")["a"] == [1.234]
    assert columns('a,b\n1.234,"1,234"\n') == {"a": [1.234], "b": [1234]}


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2024-03-15",
            "2024/3/15",
            "15/03/2024",
            "3/15/2024",
            "15.03.2024",
            "15.03.24",
            "3/15/24",
        ),
        *("15 Mar 2024", "15-MAR-24", "March 15, 2024", "Friday, 15th of March 2024", "15MAR2024"),
        *(
            "15. März 2024",
            "15 de marzo de 2024",
            "2024年3月15日",
            "2024-03-15 00:00:00",
            "2024-Mar-15",
        ),
    ],
)
def test_formats_of_a_date(column, cell):
    assert column([cell])[:2] == ("datetime", [date(2024, 3, 15)])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("2024-03-15T14:05:06.25", datetime(2024, 3, 15, 14, 5, 6, 250_000)),
        ("3/15/2024 2:05 PM", datetime(2024, 3, 15, 14, 5)),
        ("3/15/2024 12:05:00 am", datetime(2024, 3, 15, 0, 5)),
        ("20240315T140506Z", datetime(2024, 3, 15, 14, 5, 6, tzinfo=UTC)),
        ("2024-03-15 14:05:06+05:30", datetime(2024, 3, 15, 8, 35, 6, tzinfo=UTC)),
        ("2024-03-15 14:05:06-03", datetime(2024, 3, 15, 17, 5, 6, tzinfo=UTC)),
        ("2024-03-15 14:05 +10", datetime(2024, 3, 15, 4, 5, tzinfo=UTC)),
        ("2024-03-15 14:05 EST", datetime(2024, 3, 15, 19, 5, tzinfo=UTC)),
        ("Fri Mar 15 14:05:06 +0100 2024", datetime(2024, 3, 15, 13, 5, 6, tzinfo=UTC)),
        ("15/Mar/2024:14:05:06 -0700", datetime(2024, 3, 15, 21, 5, 6, tzinfo=UTC)),
        ("2024-03", date(2024, 3, 1)),
        ("Mar-24", date(2024, 3, 1)),
        ("March 2024", date(2024, 3, 1)),
        ("18:30", time(18, 30)),
        ("18.00.00", time(18)),
        ("6:30 pm", time(18, 30)),
    ],
)
def test_formats_of_timestamps_months_and_times(column, cell, value):
    assert column([cell])[:2] == ("datetime", [value])


def test_a_day_that_does_not_exist_is_reported_as_unparsed(column):
    _, values, notes = column(["29/02/2024"] * 30 + ["29/02/2023"])
    assert values[-2:] == [date(2024, 2, 29), None]
    assert notes["unparsed"].examples == ("29/02/2023",)


def test_one_late_date_settles_the_order_of_all(column):
    assert column(["01/02/2024"] * 500 + ["13/02/2024"])[1][0] == date(2024, 2, 1)
    assert column(["01/02/2024"] * 500 + ["02/13/2024"])[1][0] == date(2024, 1, 2)


def test_ambiguous_dates_are_refused_until_something_settles_them(column, columns):
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r"'x' is ambiguous: in '01/02/2024'.*--date-order"):
        column(cells)
    assert column(cells, date_order="month")[1] == [date(2024, 1, 2), date(2024, 3, 4)]
    assert columns("a,b\n01/02/2024,25/02/2024\n")["a"] == [date(2024, 2, 1)]
    monthly = [f"{month}/1/{year}" for year in (2023, 2024) for month in range(1, 13)]
    assert column(monthly)[1][1] == date(2023, 2, 1)


@pytest.mark.parametrize(
    "cells", [["13/01/2024", "01/13/2024", "01/02/2024"], ["24-01-15", "24-01-02", "24-01-29"]]
)
def test_dates_that_leave_real_doubt_are_refused(column, cells):
    with pytest.raises(InputError, match=r"'x' is ambiguous.*--date-order"):
        column(cells)


def test_numbers_are_dates_only_under_a_name_that_says_so(column):
    assert column(["20240315"], "order_date")[1] == [date(2024, 3, 15)]
    assert column(["45366"], "Date")[1] == [date(2024, 3, 15)]
    assert column(["1710460800"], "timestamp")[1] == [datetime(2024, 3, 15, tzinfo=UTC)]
    assert column(range(45366, 45666, 10), "delivered")[2]["maybe_dates"].count == 30
    assert column(["45366"], "salary")[1] == [45366]
    assert column(["45366"], "sales_to_date")[1] == [45366]


@pytest.mark.parametrize(
    "cells",
    [
        ["00501", "10001"],
        ["73000000000000000000001", "73000000000000000000002"],
        ["+4915112345678", "+4915112345679"],
        ["1.2.10", "1.3.11"],
        ["10.0.0.1", "192.168.1.20"],
        ["1-5", "6-10"],
        ["may", "jun"],
        ["$5", "€5"],
        ["None", "unknown", "Na", "Null"],
        ["1", "2", "3"] * 40 + ["4+"] * 3,
        ["F", "F"],
        ["t", "f"],
        ["NA", "ZA", "BW"],
    ],
)
def test_categories_stay_as_written(column, cells):
    assert column(cells)[:2] == ("category", cells)


@pytest.mark.parametrize(
    "cells", [["TRUE", "false"], ["Yes", "NO"], ["Y", "N"], ["1", "0"], ["ja", "nein"]]
)
def test_booleans(column, cells):
    assert column([*cells, "null"])[:2] == ("boolean", [True, False, None])


def test_na_is_missing_among_ordinary_words(column):
    assert column(["M", "F", "NA"])[1] == ["M", "F", None]
    assert column(["M", "F", "NA"], not_missing=("x=NA",))[1] == ["M", "F", "NA"]
    assert column(["ZA", "BW", "NA"], missing=("NA",))[1] == ["ZA", "BW", None]


def test_a_few_words_among_numbers_are_missing_and_reported(reading):
    table = reading("x,y\n" + "".join(f"{cell},a\n" for cell in [*MEASURES, "about 12", "1"])).table
    assert table.columns[0].kind == "number"
    assert table.unparsed == (UnparsedValues("x", 1, ("about 12",)),)


def test_many_words_keep_a_column_as_text_and_say_so(column):
    _, values, notes = column([*MEASURES, *["<0.5"] * 10])
    assert (values[-1], notes["mixed"].count) == ("<0.5", 10)


@pytest.mark.parametrize(
    ("others", "code", "is_missing"),
    [
        (MEASURES, "-999", True),
        (MEASURES, "9999", False),
        (["2", "700", "1479"], "-200", False),
        (["-43", "-2", "5", "1301"], "-999", True),
        (["1", "2", "3", "4", "5"], "99", False),
        (["-3980", "12", "3865"], "-999", False),
        (["-850", "12", "865"], "-999", False),
        (["0", "0", "0", "2174", "41310"], "99999", False),
        (["99", "149", "199", "249"], "999", False),
        (["18", "45", "90"], "99", False),
    ],
)
def test_a_sentinel_is_missing_only_on_proof(column, others, code, is_missing):
    assert column([*others, *[code] * 5])[1][-1] == (None if is_missing else int(code))


def test_sentinels_are_counted_and_can_be_overruled(column):
    cells = [*MEASURES, "-999", "-999.0", "-9999", "-9999"]
    assert column(cells)[1][-4:] == [None] * 4
    assert column(cells, not_missing=("-999",))[1][-4:] == [-999, -999, None, None]
    assert column([*MEASURES, "-999"])[1][-1] == -999
    assert column(["3", "4", "-1"], missing=("x=-1",))[2]["missing_code"].count == 1


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("PassengerId", range(100, 700, 7), "identifier"),
        ("Order", range(1, 60), "identifier"),
        ("year", range(1960, 2020), "number"),
        ("price", range(100, 700, 7), "number"),
        ("paid", range(100, 700, 7), "number"),
        ("education-num", [1, 9, 13] * 20, "number"),
        ("Postal Code", [42420, 90036, 33311] * 20, "category"),
        ("email", [f"user{n}@example.org" for n in range(60)], "identifier"),
        ("review", [f"it was fine on day {n}" for n in range(60)], "text"),
        (
            "country",
            [f"Land {'abcdefghij'[n % 10]}{'klmnopqrst'[n // 10]}" for n in range(100)] * 12,
            "category",
        ),
    ],
)
def test_kinds(reading, name, values, kind):
    assert reading(pl.DataFrame({name: list(values)})).table.columns[0].kind == kind


@pytest.mark.parametrize(
    ("cells", "given", "expected"),
    [
        (["007", "12"], "number", [7, 12]),
        (["1", "0"], "number", [1, 0]),
        (["1.10", "1.1"], "category", ["1.10", "1.1"]),
        (["yes", "no"], "category", ["yes", "no"]),
        (["15032024"], "%d%m%Y", [date(2024, 3, 15)]),
    ],
)
def test_a_given_type_wins(column, cells, given, expected):
    assert column(cells, types={"x": given})[1] == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"types": {"x": "numbr"}}, "Did you mean 'number'"),
        ({"types": {"othr": "number"}}, "Did you mean 'other'"),
        ({"missing": ("othr=1",)}, "Did you mean 'other'"),
        ({"date_order": "days"}, "Did you mean 'day'"),
        ({"encoding": "utf-9"}, "Unknown encoding"),
        ({"types": {"x": "number"}}, "holds 'red'"),
        ({"types": {"x": "boolean"}}, "holds 'red'"),
        ({"types": {"x": "datetime"}}, "holds 'red'"),
        ({"types": {"x": "%Y"}}, "holds 'red'"),
        ({"sheet": "Data"}, "no sheets"),
        ({"table": "sales"}, "no tables"),
    ],
)
def test_a_setting_that_cannot_hold_is_an_error(column, settings, message):
    with pytest.raises(InputError, match=message):
        column(["red"], **settings)


def test_a_quarter_is_its_first_day(column):
    kind, values, _ = column(["1974Q1", "1974-Q2", "Q3 1974", "1974 q4"])
    assert (kind, values) == ("datetime", [date(1974, month, 1) for month in (1, 4, 7, 10)])


def test_na_among_codes_is_missing_where_other_words_lack_the_same_rows(columns):
    known = "city,state\nAustin,TX\nReno,NV\nBoise,ID\n"
    assert columns(known + "NA,NA\n" * 3)["state"][-1] is None
    assert columns(known + "NA,TX\nWindhoek,NA\n" * 3)["state"][-1] == "NA"


@pytest.mark.parametrize(
    ("late", "value"), [("007", "007"), ("2.5", 2.5), ("+7", 7), ("-12", -12), ("NA", None)]
)
def test_a_late_cell_among_whole_numbers_is_read_for_what_it_is(column, late, value):
    assert column(["5", "120", "33"] * 50 + [late])[1][-1] == value


def test_a_short_table_s_running_number_needs_a_name_to_be_an_identifier(column):
    cells = [str(n) for n in range(1, 13)]
    assert (column(cells, "Obs")[0], column(cells, "dose")[0]) == ("identifier", "number")


@pytest.mark.parametrize(
    "layout",
    ["%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M:%S", "%b %d, %Y at %H:%M:%S.%f", "%a %b %d %X %Y"],
)
def test_many_timestamps_are_read_by_day_and_clock(column, monkeypatch, layout):
    monkeypatch.setattr("tablesurvey.tasks.ingest.inference.date_parsing.MANY_TEXTS", 5)
    moments = [datetime(2021, 1, 1) + n * timedelta(hours=211, seconds=77) for n in range(60)]
    cells = [moment.strftime(layout) for moment in moments]
    kind, values, _ = column([*cells, "NA", "2021-03-14", "2021-02-30 10:00"])
    assert (kind, values) == ("datetime", [*moments, None, datetime(2021, 3, 14), None])
