"""Which alerts are likely errors, how they are named, and the rows that they lead to."""

from datetime import UTC, datetime, time, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest

from tablesurvey.reports.words.alert_advice import headlines
from tablesurvey.tasks.profile.alerts import selection

N = 1000
ROW = np.arange(N)


@pytest.fixture
def cells(rng):
    return {"a": rng.normal(50, 10, N).round(2), "b": rng.uniform(5, 40, N).round(2)}


def leads(alerts):
    return [lead for lead, _ in headlines(alerts)]


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.uniform(0, 1.6, N).clip(max=1).round(2),
        lambda rng: np.where(ROW < 400, 28, rng.integers(1, 60, N)),
        lambda rng: np.where(ROW < 700, 21, 18 + ROW % 12 / 4),
    ],
    ids=["a whole share", "a standard age", "a legal limit"],
)
def test_a_natural_value_is_no_cap_or_heap(alerts_of, cells, rng, make):
    assert alerts_of(cells | {"x": make(rng)}) == ()


def test_heavy_tails_are_seldom_likely_errors(alerts_of, rng):
    tails = {f"x{i}": rng.pareto(1 + i % 3, 300) + 1 for i in range(100)}
    tails |= {f"y{i}": rng.lognormal(0, 1 + i % 2, 300) for i in range(100)}
    assert sum(case.is_suspect for alert in alerts_of(tails) for case in alert.cases) <= 2


def test_zeros_that_another_column_bears_out_are_real(alerts_of, rng):
    limit, cards = rng.lognormal(6, 1, N).round() + 200, rng.integers(1, 6, N)
    assert "heap" in [alert.kind for alert in alerts_of({"limit": limit * (ROW > 9)})]
    both = {"limit": limit * (ROW > 9), "cards": cards * (ROW > 9)}
    assert "heap" not in [alert.kind for alert in alerts_of(both)]


def test_a_measurement_determines_nothing(alerts_of, cells):
    assert alerts_of(cells | {"rate": cells["a"][ROW % 40], "even": ROW % 2 == 0}) == ()


def test_only_a_likely_error_is_to_check_first(alerts_of, cells):
    total = cells["a"] + cells["b"]
    assert leads(alerts_of(cells | {"x": total})) == ["Always true"]
    assert leads(alerts_of(cells | {"x": total + (ROW < 5)})) == ["Check first"]
    gappy = cells | {"x": np.where(ROW < 900, np.nan, ROW)}
    assert "Check first" not in leads(alerts_of(gappy, target="x"))


def test_one_case_or_a_whole_list_can_be_dismissed(alerts_of, cells, rng):
    cells |= {name: np.where(rng.random(N) < 0.3, np.nan, rng.random(N)) for name in ("x 1", "y")}
    assert [alert.id for alert in alerts_of(cells)] == ["missing"]
    assert [alert.id for alert in alerts_of(cells, dismiss=("missing:x_1",))] == ["missing:y"]
    assert alerts_of(cells, dismiss=("missing",)) == ()


@pytest.mark.parametrize("seed", range(3))
def test_copies_are_listed_whatever_their_cells(alerts_of, check_rows, seed):
    """No few columns tell the rows apart, so the list has to spell values of every type."""
    rng, start = np.random.default_rng(seed), datetime(2020, 1, 1, tzinfo=UTC)
    choices = [
        ["it's", 'a "b"', "", "); DROP", None],
        [0.1, 1 / 3, 1e300, float("inf"), None],
        [2**62, 2**62 + 1, -1, None],
        [start + timedelta(microseconds=i) for i in range(4)],
        [time(1, 2, 3), time(4, 5), None],
        [True, False, None],
    ] * 2
    columns = {
        f"x{i}": [c[k] for k in rng.integers(len(c), size=300)] for i, c in enumerate(choices)
    }
    frame = pl.DataFrame(columns)
    frame = pl.concat([frame, frame.head(40)])
    alerts = alerts_of(frame)
    assert {a.kind: a.n_rows for a in alerts}["duplicate_rows"] == frame.is_duplicated().sum()
    assert check_rows(frame, alerts)


def test_records_with_a_second_id_are_selected_by_it(alerts_of, check_rows, cells):
    frame = pl.DataFrame(cells | {"c": ROW % 7})
    frame = pl.concat([frame, frame.head(30)]).with_columns(id=pl.int_range(N + 30))
    (alert,) = [a for a in alerts_of(frame, kinds={"id": "identifier"}) if a.severity == "high"]
    assert (alert.id, alert.n_rows) == ("duplicate_records:id", 30)
    assert [example.row for example in alert.examples] == [0, N, 1, N + 1]
    assert check_rows(frame, [alert])


def test_a_repeated_key_of_two_columns_selects_both_rows(alerts_of, check_rows, cells):
    place = np.where(ROW == 7, 500, ROW)
    frame = pl.DataFrame({"shop": (place // 50).astype(str), "year": 1970 + place % 50} | cells)
    (alert,) = alerts_of(frame)
    assert (alert.kind, alert.n_rows) == ("repeated_keys", 2)
    assert check_rows(frame, [alert])


def test_copies_too_many_to_list_still_have_sql(alerts_of, cells, monkeypatch):
    monkeypatch.setattr(selection, "MAX_LISTED", 10)
    frame = pl.concat([pl.DataFrame(cells), pl.DataFrame(cells).head(50)])
    (alert,) = alerts_of(frame)
    assert len(duckdb.sql(f"SELECT * FROM frame WHERE {alert.sql}")) == alert.n_rows == 100


def test_the_exceptions_of_a_ratio_include_a_division_by_zero(alerts_of, check_rows, cells):
    ratio = (100 * cells["a"] / cells["b"]).round(1) + 9 * (ROW < 3)
    frame = pl.DataFrame(cells | {"b": cells["b"] * (ROW != 7), "x": ratio})
    alerts = alerts_of(frame)
    assert {alert.kind: alert.n_rows for alert in alerts}["identity"] == 4
    assert check_rows(frame, alerts)
