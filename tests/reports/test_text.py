"""How numbers, moments and ranges are written."""

import math
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

from tablesurvey.reports import text
from tablesurvey.reports.words.group_names import name_classes
from tablesurvey.reports.words.ranges import range_names
from tablesurvey.tasks.rules import Classes
from tablesurvey.tasks.table import Column


def test_only_text_that_is_too_long_is_cut():
    assert [text.truncate("ab cde", most) for most in (6, 5, 4)] == ["ab cde", "ab c…", "ab…"]


def test_a_bound_keeps_every_digit():
    bounds = [1999.0, 12345.678, -0.0, 2**60]
    assert [*map(text.exact, bounds)] == ["1999", "12,345.678", "0", "1,152,921,504,606,846,976"]


def test_seconds_read_as_a_date_a_time_or_both():
    seconds = datetime(2021, 3, 4, 5, 6, 7, tzinfo=UTC).timestamp()
    assert text.moment(seconds) == "2021-03-04 05:06:07"
    assert (text.moment(seconds, "date"), text.moment(seconds, "time")) == ("2021-03-04", "05:06")
    assert text.moment(math.inf, "date").startswith("9999-")


@pytest.mark.parametrize(
    ("cuts", "whole", "names"),
    [
        ([20.0, 40.0], False, ("under 20", "20 to under 40", "40 or more")),
        ([20.0, 40.0, 41.0], True, ("under 20", "20 to 39", "40", "41 or more")),
        ([0.0, math.ulp(0), 2.0], False, ("under 0", "0", "over 0 to under 2", "2 or more")),
        ([math.nextafter(5, 6)], False, ("5 or less", "over 5")),
    ],
)
def test_a_concepts_range_is_in_plain_words(cuts, whole, names):
    assert range_names(cuts, whole) == names


def test_the_values_of_classes_stay_as_programs_know_them():
    def values(kind, dtype, *edges):
        column = Column("c0", "y", "y", kind, dtype)
        return name_classes(Classes(np.zeros(1, int), column, edges=edges)).values

    assert values("number", pl.Float64(), 950.0, 25000.0) == (
        "under 950",
        "950 to under 25000",
        "25000 or more",
    )
    assert values("datetime", pl.Date(), date(2020, 1, 1)) == (
        "before 2020-01-01",
        "from 2020-01-01",
    )
