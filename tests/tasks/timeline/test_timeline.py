"""Planted breaks, cycles and faults are found where they were put, and calm series have none."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import tablesurvey
from tablesurvey.reports.time_summary import time_entry
from tablesurvey.tasks import ingest, profile, rules
from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.timeline import trace_time
from tablesurvey.tasks.timeline.changepoints import Calendar, Regression

START = date(2021, 1, 4)  # a Monday


def trace(frame, *, weight=None, private=False, time=None):
    table = ingest.narrow(ingest.read_table(frame), (), None, weight, None)
    sample = draw_sample(table)
    described = profile.profile_table(table, sample), rules.bin_columns(sample, private)
    return trace_time(table, sample, *described, time)


def told(frame, **options):
    return time_entry(trace(frame, **options))


def days(numbers):
    return pl.Series("date", [START + timedelta(int(day)) for day in numbers])


def noise(rng, n, phi=0.5):
    return lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.normal(size=n + 50))[50:]


def log_of(rates, seed=0):
    rng = np.random.default_rng(seed)
    numbers = np.repeat(np.arange(len(rates)), rng.poisson(rates))
    return pl.DataFrame([days(numbers)]).with_columns(amount=rng.normal(50, 5, len(numbers)))


def test_few_calm_series_get_a_break_and_most_steps_are_dated():
    rng, t = np.random.default_rng(5), np.arange(730)
    calendar = Calendar(t / 365.25, 365.25, (t % 7,))
    calm = 100 + t / 100 + 2 * np.sin(t * 2 * np.pi / 365.25) + (t % 7 > 4)
    n_false = n_found = 0
    for _ in range(60):
        n_false += bool(Regression(calm + noise(rng, 730), calendar, 1).steps())
        steps = Regression(calm + noise(rng, 730) + 2 * (t >= 700), calendar, 1).steps()
        n_found += any(abs(place - 700) <= 3 for place, _ in steps)
    # Three and 48 are expected at the limits of 5% and 80%.
    assert n_false <= 5
    assert n_found >= 44


def test_growth_is_one_trend_and_no_staircase():
    sales = 100 * np.exp(np.arange(300) / 100 + noise(np.random.default_rng(0), 300) / 20)
    found = told(pl.DataFrame([days(range(300))]).with_columns(sales=sales))
    assert found["breaks"] == []
    (move,) = found["trends"][0]["moves"]
    assert (move["before"], move["after"]) == pytest.approx((sales[:49].mean(), sales[-49:].mean()))


def test_a_break_has_its_date_its_columns_and_their_plain_means():
    rng, later = np.random.default_rng(1), np.arange(200) >= 120
    a, b, c = 50 + rng.normal(size=(3, 200)) + np.outer([9, -4, 0], later)
    (found,) = told(pl.DataFrame([days(range(200))]).with_columns(a=a, b=b, c=c))["breaks"]
    assert (found["at"], set(found["variables"])) == ("2021-05-04", {"a", "b"})
    before, after = a[92:120].mean(), a[120:148].mean()
    assert f"mean a rose {after / before - 1:.0%}, from {before:.3g}" in found["text"]


def test_a_shift_that_is_soon_undone_is_a_spell():
    level = (
        50 + np.random.default_rng(2).normal(size=200) + 9 * np.isin(np.arange(200), range(80, 88))
    )
    found = told(pl.DataFrame([days(range(200))]).with_columns(level=level))
    assert found["breaks"] == []
    assert [(s["at"], s["to"]) for s in found["spells"]] == [("2021-03-25", "2021-04-01")]


def test_weights_count_as_rows():
    log = log_of(np.where(np.arange(150) < 90, 60, 20)).select("date")
    whole, counted = told(log), told(log.group_by("date").len("n"), weight="n")
    assert whole["breaks"][0]["at"] == "2021-04-04"
    assert whole["breaks"][0]["row_count"]
    assert counted["breaks"][0]["text"] == whole["breaks"][0]["text"]


def test_partly_covered_ends_are_left_out():
    log = log_of(np.full(7 * 60 + 1, 3.0)).filter(pl.col("date") > START + timedelta(4))
    found = trace(log)
    assert (found.step, found.findings) == ("week", ())
    assert found.starts[0] == datetime(2021, 1, 11)
    assert found.n_partial == 2


def test_cycles_name_their_peaks():
    hours = pl.datetime_range(datetime(2021, 1, 1), datetime(2023, 12, 31), "1h", eager=True)
    hour, weekday, month = (
        p.to_numpy() for p in (hours.dt.hour(), hours.dt.weekday(), hours.dt.month())
    )
    plain = noise(np.random.default_rng(3), len(hours), 0.9)
    load = 3 * (hour == 17) + 2 * (weekday == 6) + 2 * np.cos((month - 7) * np.pi / 6) + plain[::-1]
    found = told(pl.DataFrame({"at": hours, "load": load, "plain": plain}))
    texts = {cycle["period"]: cycle["text"] for cycle in found["cycles"]}
    assert all(cycle["variables"] == ["load"] for cycle in found["cycles"])
    assert "highest at 17:00" in texts["day"]
    assert "highest on Saturdays" in texts["week"]
    assert "highest in July" in texts["year"]


def test_gaps_and_stretches_are_found_and_weekends_are_neither():
    rng = np.random.default_rng(4)
    day = np.arange(280)
    frame = pl.DataFrame([days(day)]).with_columns(
        stuck=np.where((day >= 140) & (day < 152), 7.5, rng.normal(size=280)),
        empty=pl.Series(
            np.where((day >= 210) & (day < 222), np.nan, rng.normal(size=280))
        ).fill_nan(None),
        rain=rng.exponential(size=280) * (rng.random(280) < 0.2),
    )
    found = told(frame.filter((day % 7 < 5) & ~np.isin(day, range(70, 80))))
    assert found["gaps"] == [{"from": "2021-03-15", "to": "2021-03-24", "periods": 10}]
    assert sorted((s["kind"], *s["variables"], s["from"], s["to"]) for s in found["stretches"]) == [
        ("empty", "empty", "2021-08-02", "2021-08-13"),
        ("stuck", "stuck", "2021-05-24", "2021-06-04"),
    ]
    assert found["breaks"] == []


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"Yr Sold": "%Y", "Mo Sold": "%m"}, ("Yr Sold", "month", "2015-01-01")),
        ({"year": "%Y", "month": "%b"}, ("year", "month", "2015-01-01")),
        ({"year": "%Y", "quarter": "Q%q"}, ("year", "quarter", "2015-01-01")),
        ({"year": "%Y"}, ("year", "year", "2015-01-01")),
    ],
)
def test_parts_of_a_date_make_the_time(parts, expected):
    months = pl.date_range(date(2015, 1, 1), date(2020, 12, 1), "1mo", eager=True)
    frame = pl.DataFrame({name: months.dt.strftime(form) for name, form in parts.items()})
    found = told(frame.with_columns(x=np.random.default_rng(0).normal(size=72)))
    assert (found["column"], found["step"], found["from"]) == expected


def test_births_and_building_years_date_nothing_unless_they_are_chosen():
    frame = pl.DataFrame(
        {"birth_date": days(range(100)), "Year Built": range(1900, 2000), "x": 1.5}
    )
    assert isinstance(trace(frame), Skipped)
    assert told(frame, time="Year Built")["step"] == "year"
    with pytest.raises(InputError, match="'x' cannot be the time"):
        trace(frame, time="x")


def test_a_placeholder_date_does_not_stretch_the_time():
    log = log_of(np.full(60, 20.0))
    found = trace(pl.concat([log, log.head(2).with_columns(date=date(1900, 1, 1))]))
    assert (found.step, len(found.starts), found.n_undated) == ("day", 60, 2)


def test_a_private_time_line_hides_small_periods_and_far_values():
    log = log_of(np.where(np.isin(np.arange(100), [0, 40, 41, 99]), 0, 40))
    few = pl.DataFrame([days([0, 40, 40, 99])]).with_columns(amount=777.0)
    far = pl.DataFrame([days([60])]).with_columns(amount=1e6)
    found = trace(pl.concat([log, few, far]), private=True)
    rows, amounts = (dict(zip(found.starts, s.values, strict=True)) for s in found.series)
    assert (found.starts[0], found.starts[-1]) == (datetime(2021, 1, 5), datetime(2021, 4, 12))
    assert rows[datetime(2021, 2, 13)] is amounts[datetime(2021, 2, 13)] is None
    assert max(filter(None, amounts.values())) < 60
    assert time_entry(found)["gaps"] == []  # whose edge would show the day with two rows


def test_a_survey_tells_of_the_break_first_and_charts_the_clusters():
    log = log_of(np.where(np.arange(120) < 60, 30, 10))
    is_late = pl.col("date") >= START + timedelta(60)
    survey = tablesurvey.survey(log.with_columns(pl.col("amount") + 100 * is_late), variants="auto")
    assert "Over time: On 5 March 2021" in str(survey)
    shares = survey.findings.timeline.clusters.shares
    assert (shares[0], shares[-1]) == ((1, 0), (0, 1))
    for name in ("time-rows", "time-1", "time-clusters"):
        survey.charts[name].to_dict(validate=True)
