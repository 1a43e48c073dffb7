from datetime import date

import numpy as np
import polars as pl
import pytest

from tablesurvey.tasks.stats.forecast import forecast
from tablesurvey.tasks.stats.periods import finest_step, season_length, split_periods


@pytest.mark.parametrize("n_steps", [6, 12, 40])
@pytest.mark.parametrize("shape", ["level", "trend", "walk"])
def test_the_range_holds_nearly_every_next_value_and_no_wild_one(shape, n_steps):
    noise = np.random.default_rng(0).normal(size=(n_steps + 1, 2000))
    steps = np.arange(n_steps + 1)[:, None]
    series = {"level": noise, "trend": noise + 5 * steps, "walk": noise.cumsum(axis=0)}[shape]
    found = forecast(series[:-1])
    assert np.mean((found.low <= series[-1]) & (series[-1] <= found.high)) > 0.97
    assert np.mean(series[-1] + 15 > found.high) > 0.97


def test_a_season_is_followed_across_a_missing_step():
    series = np.tile([10.0, 10, 10, 50], 4)[:-1, None]
    series[5] = np.nan
    assert forecast(series, 1, [4, 7]).centre.tolist() == [50]


def test_two_values_predict_nothing():
    assert np.isnan(forecast(np.array([[1.0], [np.nan], [2.0]])).low).all()


def test_periods_come_in_the_order_of_time():
    def split(values, step=None):
        return [(value, rows.tolist()) for value, rows in split_periods(pl.Series(values), step)]

    days = [date(2024, 4, 2), None, date(2024, 3, 31), date(2024, 1, 1)]
    assert split(days, "quarter") == [(date(2024, 1, 1), [2, 3]), (date(2024, 4, 1), [0])]
    assert split(["Feb-2018", "Dec-2017", "Jan-2018"]) == [
        *(("Dec-2017", [1]), ("Jan-2018", [2]), ("Feb-2018", [0]))
    ]
    assert split(["wet", "dry", "wet"]) == [("wet", [0, 2]), ("dry", [1])]
    assert (finest_step(365 * 86_400, 36), season_length(28 * 86_400)) == ("month", 12)
