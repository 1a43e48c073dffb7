"""Reading changes no value without proof."""

from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tablesurvey.tasks.ingest import Precedent, ReadOptions, conform, fetch, read, read_rows
from tablesurvey.tasks.outcomes import InputError

MEASURES = [f"{10 + 0.37 * step:.2f}" for step in range(40)]


def as_csv(**cells):
    rows = zip(*cells.values(), strict=True)
    return "\n".join(",".join(f'"{cell}"' for cell in row) for row in [list(cells), *rows]) + "\n"


@pytest.mark.parametrize("stored", [False, True])
def test_a_typed_source_keeps_its_values_and_types(reading, tmp_path, stored):
    frame = pl.DataFrame(
        {
            "price": [20, 35, 999, 999],
            "depth": [2.0, 3.0, -999.0, -999.0],
            "flag": [0, 1, 1, 0],
            "order_date": [20240315] * 4,
            "release": ["1.1", "1.10", "2.75", "3.05"],
            "pool": ["NA", "Good ", "", None],
            "score": ["1", "2", "N/A", "4"],
            "answer": ["Yes", "yes", "no", "no"],
            "point": ["(60,25)", "(61,75)"] * 2,
            "host": ["10.100.200.123", "192.168.100.200"] * 2,
        }
    )
    frame.write_parquet(tmp_path / "stored")
    assert_frame_equal(reading(tmp_path / "stored" if stored else frame).table.to_polars(), frame)


def test_stored_text_is_typed_where_nothing_merges_or_is_lost(columns):
    frame = pl.DataFrame({"day": ["2024-03-15", None, "2024-03-16"], "fee": ["1.5", " ", "2"]})
    days = [date(2024, 3, 15), None, date(2024, 3, 16)]
    assert columns(frame) == {"day": days, "fee": [1.5, None, 2]}
    assert columns(frame.with_columns(fee=pl.Series(["1", "NA", "2"])), missing=("NA",))["fee"] == [
        1,
        None,
        2,
    ]


def test_stored_digits_and_bytes_are_not_rounded_or_parsed(columns):
    frame = pl.DataFrame({"n": pl.Series([1, 2, 2**63 + 5], dtype=pl.UInt64), "b": [b"\x12"] * 3})
    assert columns(frame) == {"n": ["1", "2", str(2**63 + 5)], "b": ["12"] * 3}


def test_stored_values_too_fine_for_the_usual_type_stay_apart(reading):
    amounts = [Decimal("12345678901234567.01"), Decimal("12345678901234567.02")]
    frame = pl.DataFrame({"amount": amounts, "at": pl.Series([1, 2]).cast(pl.Datetime("ns"))})
    assert [values.n_unique() for values in reading(frame).table.to_polars()] == [2, 2]


SPELLINGS = [
    ["1", "0", "2", "-999", "999", "007", "20240315", "12E12", "C12"],
    ["1.1", "1.10", "2.5", "1,3", "12.500", "18%", "$ -", "3 kg"],
    ["2024-03-15", "25/03/35", "45366", "1-3-19", "10:15", "37:05:00", "1:234"],
    ["yes", "No", "no", "Y", "N", "EU", "red"],
]
CELLS = st.sampled_from(SPELLINGS).flatmap(
    lambda usual: st.lists(
        st.sampled_from([*usual, "", "NA", " NA", "-"]), min_size=1, max_size=3
    ).flatmap(lambda few: st.lists(st.sampled_from(few), min_size=9, max_size=9))
)


def test_a_second_read_changes_nothing(tmp_path):
    kinds = set()

    @settings(
        max_examples=50, derandomize=True, deadline=None, phases=[Phase.generate], database=None
    )
    @given(CELLS, CELLS)
    def check(a, b):
        (tmp_path / "t.csv").write_text(as_csv(a=a, b=b, c=["x"] * 9))
        frame = pl.DataFrame({"a": a, "b": pl.Series(b, dtype=pl.Categorical)})
        for source, options in (
            (tmp_path / "t.csv", ReadOptions(header_rows=1)),
            (frame, ReadOptions()),
        ):
            try:
                first = read_rows(source, options)
            except InputError as error:
                assert "ambiguous" in str(error)
                continue
            assert_frame_equal(read_rows(first, ReadOptions()), first)
            kinds.update(first.dtypes)
            if source is frame:
                assert [c.n_unique() for c in first] == [c.n_unique() for c in frame]

    check()
    assert kinds >= {pl.Int64(), pl.Float64(), pl.Date(), pl.Boolean(), pl.String()}


def test_a_code_is_proven_by_lying_far_outside_two_columns(columns):
    coded = [*MEASURES, "-200", "-200"]
    balance = [*range(-400, 400, 20), -200, -200]
    assert columns(as_csv(a=coded, balance=balance))["a"][-1] == -200
    table = columns(as_csv(a=coded, b=coded[::-1], balance=balance))
    assert (table["a"][-1], table["b"][0], table["balance"][-1]) == (None, None, -200)


@pytest.mark.parametrize(
    "cells",
    [
        ["1:234", "2:567"],
        ["3.9", "3.10", "3.11"],
        ["1980s", "1990s"],
        ["10:15:00+02:00", "11:15:00+02:00"],
        ["12:40"] * 30 + ["37:05"],
        ["1.1", "1.10", "1.2", "1.9"],
        ["0.12345678901234567891", "0.12345678901234567892"],
        ["2024-03-15 10:00:00.000000001", "2024-03-15 10:00:00.000000002"],
        ["1", "1,3", "2,4", "3"],
        ["1,2"] * 30 + ["1,2,4"],
        ["12E12", "34E10", "5610"],
        [*map(str, range(5300, 5360)), "C5361"],
        ["1-1-31", "2-12-60", "4-2-14"],
        ["3 kg", "5 lb"],
        ["5 May", "6 May"],
        ["12A", "14A"],
        ["5%", "0.5"],
    ],
)
def test_what_typing_would_change_stays_as_written(column, cells):
    assert column(cells)[1] == cells


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["10:15:00Z", "07:00:00Z"], [time(10, 15), time(7)]),
        (["10:10:00", "37:05:00"], [36_600, 133_500]),
        (["20:18:00", "1900-01-01 01:45:00"], [73_080, 92_700]),
        (["45294", "2024-01-07 00:00:00"], [date(2024, 1, 3), date(2024, 1, 7)]),
        (["2024-01-07 10:00", "45294.5"], [datetime(2024, 1, 7, 10), datetime(2024, 1, 3, 12)]),
        (["12.500", "980", "3.900"], [12_500, 980, 3_900]),
        (["1.250", "2", "3.125"], [1.25, 2, 3.125]),
        (["7%", "0.07", "0.25"], [0.07, 0.07, 0.25]),
        (["18%", "18", "25"], [18, 18, 25]),
        (["2.5", "2.50", "3"], [2.5, 2.5, 3]),
        (["3,5", "4", "4,5"], [3.5, 4, 4.5]),
        (["32.74 kg", "8 kg", "NA"], [32.74, 8, None]),
        (["-3°C", "21°C"], [-3, 21]),
        ([" $ 1,200.50 ", " $ -   ", " $ (3.25)"], [1200.5, 0, -3.25]),
        (["1.5", "#SPILL!"], [1.5, None]),
    ],
)
def test_values(column, cells, values):
    assert column(cells)[1] == values


def test_thousands_that_are_only_likely_are_asked_about(column):
    with pytest.raises(InputError, match=r"'12\.345'.*--decimal"):
        column(["12.345", "980"], separator="\t")


def test_marks_for_withheld_figures_leave_a_column_numbers(column):
    kind, values, notes = column([*MEASURES, *["(X)", "N", "***"] * 3])
    assert (kind, values.count(None), notes["unparsed"].count) == ("number", 9, 9)


@pytest.mark.parametrize(
    ("name", "years"),
    [("born", [1935, 1938]), ("x", [1935, 1939, 1941, 1962]), ("x", [1995, 2024, 2035])],
)
def test_two_digit_years_form_one_run_and_births_are_past(column, name, years):
    if date.today().year >= 2035:
        pytest.skip("'35 is no longer in the future")
    cells = [f"25/12/{year % 100}" for year in years]
    assert [day.year for day in column(cells, name, date_order="day")[1]] == years


def test_new_rows_with_units_and_durations_read_like_the_first(reading):
    first = reading(as_csv(mass=["3 kg", "4 kg"], worked=["10:00:00", "30:00:00"]))
    new = pl.DataFrame({"mass": ["5 kg"], "worked": ["01:00:00"]})
    assert conform(new, first.table.columns, first.options).to_polars().row(0) == (5, 3600)


@pytest.fixture
def last_version(tmp_path):
    """Read files as the versions of a dataset, and give the last one's first column."""

    def run(*texts):
        precedent, options = None, ReadOptions(header_rows=1)
        for text in texts:
            (tmp_path / "t.csv").write_text(text)
            fetched = fetch(tmp_path / "t.csv", options, tmp_path, settle=False)
            found = read(fetched, options, tmp_path, precedent=precedent)
            precedent = Precedent.of(found.table.columns, found.options)
        return found.table.columns[0].kind, found.table.to_polars().to_series().to_list()

    return run


@pytest.mark.parametrize(
    ("versions", "kind", "last"),
    [
        ([["31/01/2024"], ["01/02/2024"]], "datetime", date(2024, 2, 1)),
        ([["31/01/2024"], ["01/01/2024"], ["01/02/2024"]], "datetime", date(2024, 2, 1)),
        ([["31/01/2024"], ["02/13/2024", "01/02/2024"]], "datetime", date(2024, 1, 2)),
        ([["0,75"], ["12"], ["1,234"]], "number", 1.234),
        ([["007", "12"], ["14", "12"]], "category", "12"),
        ([["yes", "no", "maybe"], ["yes", "no"]], "category", "no"),
        ([["0", "1", "2"], ["0", "1"]], "number", 1),
        ([["0", "1"], ["0", "0"]], "boolean", False),
        ([["0", "1"], ["0", "2"]], "number", 2),
        ([["NA", "ZA", "BW"], ["NA", "NA"]], "category", "NA"),
        ([MEASURES, ["", ""]], "number", None),
        ([[*MEASURES, "later", "later"], [*MEASURES, *["later"] * 3]], "number", None),
        ([[*MEASURES, *["later"] * 3], [*MEASURES, "later", "later"]], "identifier", "later"),
        ([[*MEASURES, *["later"] * 3], MEASURES], "number", 24.43),
        ([MEASURES, [*MEASURES, *["<0.5"] * 5]], "identifier", "<0.5"),
        ([["12", "14"], ["12", "007"]], "category", "007"),
        ([[*MEASURES, "-999", "-999"], MEASURES, [*MEASURES, "-999"]], "number", None),
        ([[*MEASURES, "-999", "-999"], ["-1200", "800", "-999"]], "number", -999),
    ],
)
def test_a_version_is_read_like_the_last_unless_its_values_forbid(
    last_version, versions, kind, last
):
    found, values = last_version(*(as_csv(x=cells, y=["a"] * len(cells)) for cells in versions))
    assert (found, values[-1]) == (kind, last)


def test_a_code_that_an_older_survey_only_suspected_is_not_carried_on(reading):
    columns = reading(as_csv(a=[2, 3], b=[2, 3], c=[2, 3])).table.columns
    options = ReadOptions(missing=("a=999", "a=0", "b=-200", "c=-200"), decimal="point")
    precedent = Precedent.of(columns, options)
    assert [column.codes for column in precedent.columns.values()] == [(), (-200,), (-200,)]
    assert precedent.decimal is None


@pytest.mark.parametrize("cells", [["2024-01", "2024-01-01"], ["2024-Q1", "2024-01"]])
def test_a_period_never_merges_with_its_start(column, cells):
    assert column([*cells, "2024-02-05"])[1] == [*cells, "2024-02-05"]


def test_expiry_dates_lie_ahead(column):
    cells = [f"25/12/{year}" for year in range(35, 45)]
    assert [day.year for day in column(cells, "ExpiryDate")[1]] == [*range(2035, 2045)]
