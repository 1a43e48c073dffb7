import math
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tablesurvey.tasks import table as table_module
from tablesurvey.tasks.profile import profile_table, scanning, strings
from tablesurvey.tasks.profile.results import Lengths, Pattern, ValueCount
from tablesurvey.tasks.sample import draw_sample

pytestmark = pytest.mark.filterwarnings("error")


def test_number_statistics_agree_with_numpy_and_polars(profile_of, rng):
    x = rng.lognormal(size=999) - 1
    column = profile_of({"x": [*x, None, None]}).column("x")
    assert (column.n_present, column.n_missing, column.n_distinct) == (999, 2, 999)
    assert (column.minimum, column.maximum) == (x.min(), x.max())
    assert column.mean == pytest.approx(x.mean())
    assert column.numbers.std == pytest.approx(x.std(ddof=1))
    assert column.numbers.skewness == pytest.approx(pl.Series(x).skew())
    assert column.numbers.n_negative == (x < 0).sum()
    quantiles = list(vars(column.numbers.quantiles).values())
    assert quantiles == pytest.approx(np.quantile(x, [0.05, 0.25, 0.5, 0.75, 0.95]))


@pytest.mark.parametrize("scale", [1e300, 1e-300, 5e307])
def test_statistics_survive_extreme_magnitudes(profile_of, scale):
    column = profile_of({"x": [scale, 2 * scale, 3 * scale]}).column("x")
    assert column.mean / scale == pytest.approx(2)
    assert column.numbers.std / scale == pytest.approx(1)


def test_infinities_are_counted_apart(profile_of):
    column = profile_of({"x": [1.0, 3.0, math.inf, -math.inf, math.inf]}).column("x")
    assert (column.n_infinite, column.n_missing, column.n_distinct) == (3, 0, 4)
    assert (column.minimum, column.mean, column.maximum) == (1, 2, 3)


def test_long_integers_keep_every_digit(profile_of):
    column = profile_of({"x": [2**62 + 1, 2**62 + 2, 2**62 + 2]}).column("x")
    assert (column.n_distinct, column.minimum) == (2, 2**62 + 1)
    assert column.top[0] == ValueCount(2**62 + 2, 2)


def test_one_vast_value_does_not_flatten_the_histogram(profile_of, rng):
    x = rng.uniform(size=79)
    histogram = profile_of({"x": [*x, 1e16]}).column("x").histogram
    assert (histogram.edges[0], histogram.edges[-1], histogram.n_above) == (0, 1, 1)
    assert list(histogram.counts) == np.histogram(x, histogram.edges)[0].tolist()


def test_small_integers_get_a_bar_each(profile_of):
    histogram = profile_of({"x": [1, 1, 2, 4]}).column("x").histogram
    assert (histogram.edges, histogram.counts) == ((1, 2, 3, 4, 5), (2, 1, 0, 1))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=40)
    | st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=40)
    | st.lists(st.dates(), min_size=1, max_size=40)
    | st.lists(st.datetimes(), min_size=1, max_size=40)
    | st.lists(st.times(), min_size=1, max_size=40)
)
def test_a_histogram_accounts_for_every_value(profile_of, values):
    column = profile_of({"x": values}).column("x")
    histogram = column.histogram
    assert (column.minimum, column.maximum) == (min(values), max(values))
    assert histogram.n_below + sum(histogram.counts) + histogram.n_above == len(values)
    assert 1 <= len(histogram.counts) == len(histogram.edges) - 1 <= 45
    assert np.isfinite(histogram.edges).all()
    assert sorted(set(histogram.edges)) == list(histogram.edges)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(-5, 5), st.sampled_from(["a", "Bb", None]), st.integers(0, 4)
        ),
        max_size=30,
    )
)
def test_a_weighted_row_counts_as_that_many_rows(profile_of, rows):
    frame = pl.DataFrame([(1, "a", 1), *rows], schema=["x", "label", "w"], orient="row")
    weighted = profile_of(frame, weight="w")
    repeated = profile_of(frame[np.repeat(np.arange(frame.height), frame["w"])])
    assert weighted.n_rows == repeated.n_rows
    assert weighted.columns[:2] == repeated.columns[:2]


def test_fractional_weights_weigh_all_but_their_own_column(profile_of):
    profile = profile_of({"x": [1.0, 5.0, None], "w": [0.3, 0.1, 0.2]}, weight="w")
    x = profile.column("x")
    assert (x.mean, x.n_missing, x.numbers.quantiles.median) == pytest.approx((2, 0.2, 1))
    assert (profile.column("w").n_present, profile.column("w").mean) == pytest.approx((3, 0.2))


def test_dates_have_a_range_a_step_and_gaps(profile_of):
    days = [date(2024, 1, 1) + timedelta(i) for i in range(366) if not 100 <= i < 110]
    column = profile_of({"day": days}).column("day")
    assert (column.minimum, column.maximum) == (date(2024, 1, 1), date(2024, 12, 31))
    assert (column.dates.step_seconds, column.dates.regular) == (86_400, True)
    assert [(gap.after, gap.before) for gap in column.dates.gaps] == [(days[99], days[100])]
    assert column.histogram.counts[:4] == (31, 29, 31, 20)


def test_weekends_and_short_months_are_no_gaps(profile_of):
    days = [date(2024, 1, 1) + timedelta(i) for i in range(366)]
    for kept in ([d for d in days if d.weekday() < 5], [d for d in days if d.day == 1]):
        assert profile_of({"day": kept}).column("day").dates.n_gaps == 0


def test_stray_skips_in_a_year_of_hours_are_all_gaps_but_nights_are_not(profile_of):
    hours = [datetime(2024, 1, 1) + timedelta(hours=i) for i in range(8784)]
    skipping = [hour for i, hour in enumerate(hours) if i % 500 != 499]
    assert profile_of({"at": skipping}).column("at").dates.n_gaps == len(hours) - len(skipping)
    by_day = [hour for hour in hours if hour.hour >= 6 and hour.weekday() < 5]
    assert profile_of({"at": by_day}).column("at").dates.n_gaps == 0


def test_a_clock_time_just_after_midnight_is_no_outlier(profile_of):
    evening = [100 * hour + minute for hour in range(19, 24) for minute in range(60)]
    assert profile_of({"at": [*evening, 17]}).column("at").numbers.outliers == ()
    assert profile_of({"at": [*evening, 77]}).column("at").numbers.outliers


def test_zones_and_times_of_day_keep_their_type(profile_of):
    moment = datetime(2024, 5, 1, 12, tzinfo=UTC)
    profile = profile_of({"at": [moment], "clock": [time(18, 30)]})
    assert [column.minimum for column in profile.columns] == [moment, time(18, 30)]


def test_text_has_top_values_lengths_and_patterns(profile_of):
    codes = [f"AB-{i}" for i in range(10, 24)]
    column = profile_of({"code": [*codes, "AB-12", "Évora (2)", None]}).column("code")
    assert column.top[:2] == (ValueCount("AB-12", 2), ValueCount("AB-10", 1))
    assert column.lengths == Lengths(5, (15 * 5 + 9) / 16, 9)
    assert column.patterns == (Pattern("AA-99", 15), Pattern("Aa (9)", 1))


def test_nested_values_are_counted(profile_of):
    cells = {"tags": [["a"], ["a"], [], None], "part": [{"n": 1}, {"n": 2}, {"n": 2}, {"n": 2}]}
    tags, part = profile_of(cells).columns
    assert (tags.n_missing, tags.n_distinct, tags.lengths.longest) == (1, 2, 1)
    assert part.top[0] == ValueCount('{"n": 2}', 3)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("few_values", [0, 1_000])
def test_a_table_too_large_to_hold_gives_the_same_profile(
    table_of, rng, tmp_path, monkeypatch, weight, few_values
):
    keys = [f"K-{i}" for i in range(500)] + [f"K-{i}" for i in range(10)] + [None] * 5
    cells = {"key": keys, "x": [None] * 200 + rng.normal(size=315).round(1).tolist()}
    cells["w"] = [5] * 10 + rng.integers(0, 4, 505).tolist()
    cells["day"] = pl.Series(rng.integers(0, 40, 515)).cast(date)
    table = table_of(cells, weight)
    monkeypatch.setattr(scanning, "FEW_VALUES", few_values)
    sample = draw_sample(table)
    expected = profile_table(table, sample)
    table.scan().sink_parquet(tmp_path / "rows.parquet")
    for module, name in (
        (table_module, "BLOCK_CELLS"),
        (scanning, "BLOCK_CELLS"),
        (strings, "MAX_GROUPED"),
    ):
        monkeypatch.setattr(module, name, 100)
    assert profile_table(replace(table, rows=tmp_path / "rows.parquet"), sample) == expected
