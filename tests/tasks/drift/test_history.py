"""Alarms are judged by the dataset's own past, and causes are named only on evidence."""

from dataclasses import replace
from functools import reduce

import duckdb
import numpy as np
import polars as pl
import pytest

from tablesurvey.tasks.drift import Record, standings
from tablesurvey.tasks.drift.digest import Metric
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import InputError

col = pl.col


@pytest.fixture(scope="module")
def after(version):
    """The last of several versions, each compared with those before it."""
    return lambda *tables, **how: reduce(lambda done, t: version(t, done, **how), tables, None)


@pytest.fixture(scope="module")
def months(orders):
    return [orders(period, 600, period) for period in range(6)]


def alarms(done):
    return [(alarm.kind, *alarm.variables) for alarm in done.changes.alarms]


def test_a_row_count_is_an_alarm_only_when_history_rules_it_out(after, months):
    assert alarms(after(*months[:4], months[4][:250])) == [("row_count",)]
    assert alarms(after(*months[:2], months[2][:250])) == []


def test_a_steady_trend_in_rows_is_expected_and_its_end_is_not(after, orders):
    tables = [orders(period, 100 * 2**period, period) for period in range(6)]
    assert alarms(after(*tables)) == []
    assert alarms(after(*tables[:5], tables[5][:800])) == [("row_count",)]


def test_a_weekly_cycle_is_expected_on_its_day_alone(after, version):
    def day(number, n_rows):
        return pl.DataFrame({"x": np.random.default_rng(number).normal(size=n_rows)})

    before = after(*(day(n, 150 if n % 7 == 6 else 400) for n in range(20)))
    assert alarms(version(day(20, 150), before)) == []
    sunday = version(day(20, 150), before)
    assert alarms(version(day(21, 150), sunday)) == [("row_count",)]


def test_gaps_that_come_and_go_are_no_alarm(after, months):
    def with_gaps(shares):
        row = pl.int_range(pl.len()) % 100
        return [
            rows.with_columns(pl.when(row >= share).then("miles"))
            for rows, share in zip(months, shares, strict=False)
        ]

    assert alarms(after(*with_gaps([30, 35, 12, 2, 40]))) == []
    assert alarms(after(*with_gaps([3, 3, 2, 2, 40]))) == [("missing_values", "miles")]


@pytest.mark.parametrize("factor", [1.6, 1.61, 0.62])
def test_growth_by_a_units_factor_is_no_change_of_unit(compare, factor):
    def sales(seed, scale):
        random = np.random.default_rng(seed)
        amounts = (random.lognormal(4, 0.5, 3000) * scale).round(2)
        return pl.DataFrame({"sales": amounts, "age": random.integers(18, 80, 3000)})

    (entry,) = compare(sales(0, 1), sales(1, factor))
    assert (entry.severity, entry.kind) == ("note", "distribution_shift")


def test_a_rescaling_without_proof_is_an_alarm_that_names_no_cause(after):
    def weights(seed, scale=1):
        random = np.random.default_rng(seed)
        return pl.DataFrame({"w": random.gamma(9, 8, 500) * scale, "h": random.normal(size=500)})

    assert alarms(after(*map(weights, range(4)), weights(4, 2.2))) == [("distribution_shift", "w")]


def test_flags_for_one_year_and_the_next_are_not_swapped(compare, orders):
    old, new = (orders(n).with_columns(y0=pl.lit(1 - n), y1=pl.lit(n)) for n in (0, 1))
    assert "swapped_columns" not in [entry.kind for entry in compare(old, new)]


@pytest.mark.parametrize("name", ["month", "Monat", "fiscal_mth"])
def test_a_month_that_moves_on_is_no_change_in_any_word_that_dates_rows(compare, orders, name):
    old, new = (orders(n).with_columns(pl.lit(3 + 3 * n).alias(name)) for n in (0, 1))
    said = [entry for entry in compare(old, new) if name in entry.variables]
    assert [entry.kind for entry in said if entry.kind != "time_moved"] == []


def test_parties_of_like_rows_were_not_loaded_twice(compare, orders):
    new = orders(1).drop("order_id", "customer")
    parties = pl.concat([new, *(new[[n, n + 1] * 40] for n in range(0, 1000, 200))])
    entries = compare(orders(0).drop("order_id", "customer"), parties)
    (entry,) = (e for e in entries if e.severity == "alarm" or e.kind == "duplicate_rows")
    assert (entry.severity, entry.kind, entry.proven) == ("note", "duplicate_rows", False)


def test_a_repair_raises_nothing_and_a_repeat_becomes_the_normal(after, version, months):
    broken = [rows.with_columns(col("grams") * 1000) for rows in months]
    once = after(*months[:3], broken[3])
    repaired = version(months[4], once)
    assert (alarms(repaired), repaired.changes.baseline) == ([], "v3")
    twice = version(broken[4], once)
    assert (alarms(twice), twice.changes.repeated) == ([("unit_change", "grams")], True)
    assert alarms(version(broken[5], twice)) == []


def test_standings_follow_the_alarms_that_come_after():
    def record(*marks, rows=100, accepted=False):
        return Record(
            "", (Metric("rows", None, rows),), None, tuple((m, "x") for m in marks), accepted
        )

    records = [record(), record("a"), record(), record("a"), record("a"), record(rows=3)]
    assert standings([*records, record("b", accepted=True), record("c")]) == [
        *("sound", "repaired", "sound", "superseded", "repeated", "repaired", "accepted", "open")
    ]


@pytest.fixture(scope="module")
def invoices():
    def make(seed):
        random = np.random.default_rng(seed)
        net, tax = random.gamma(2, 40, (2, 400)).round(2)
        town, units = random.integers(12, size=400), random.integers(1, 30, 400)
        return pl.DataFrame(
            {
                "invoice_id": np.arange(400) + 1000 * seed,
                "net": net,
                "the tax": tax,
                "gross": (net + tax).round(2),
                "units": units,
                "cost": (units * tax).round(2),
                "town": [f"O'Town {n}" for n in town],
                "county": [f"county {'abc'[n % 3]}" for n in town],
            }
        )

    return make


FIRST_40 = pl.int_range(pl.len()) < 40
BREAKS = {
    "identity": {"gross": pl.when(FIRST_40).then(col("gross") + 1).otherwise("gross")},
    "product": {"cost": pl.when(FIRST_40).then(col("cost") + 3).otherwise("cost")},
    "key": {
        "invoice_id": pl.when(FIRST_40).then(col("invoice_id") // 2 * 2).otherwise("invoice_id")
    },
    "dependency": {"county": pl.when(FIRST_40).then(pl.lit("county z")).otherwise("county")},
    "complete": {"town": pl.when(~FIRST_40 | (col("units") < 0)).then("town")},
}


@pytest.fixture(scope="module")
def learned(after, invoices):
    return after(*map(invoices, range(3)), learn=True)


@pytest.mark.parametrize("rule", BREAKS)
def test_a_broken_rule_comes_with_sql_for_just_its_rows(version, learned, invoices, rule, tmp_path):
    rows = invoices(3).with_columns(**BREAKS[rule])
    (alarm,) = version(rows, learned).changes.alarms
    assert (alarm.kind, alarm.n_rows, alarm.n_versions) == ("broken_rule", 40, 3)
    assert alarm.rule == rule.replace("product", "identity")
    rows.with_row_index("row").write_parquet(path := tmp_path / "rows.parquet")
    chosen = duckdb.read_parquet(str(path)).filter(alarm.sql).select("row").fetchall()
    assert sorted(chosen) == [(n,) for n in range(40)]


@pytest.mark.parametrize("rule", BREAKS)
def test_the_rows_of_a_broken_rule_are_weighted(after, invoices, rule):
    def weighted(rows):
        table = read_table(rows.with_columns(w=2 + pl.int_range(pl.len()) % 2))
        return replace(table, weight=table.column("w"))

    tables = map(weighted, [*map(invoices, range(3)), invoices(3).with_columns(**BREAKS[rule])])
    alarms = after(*tables, learn=True, checks=["invoice_id <> 3041"]).changes.alarms
    assert [alarm.n_rows for alarm in alarms] == [3, 20 * 2 + 20 * 3]


@pytest.mark.parametrize(("n_repeated", "severity"), [(8, "note"), (80, "alarm")])
def test_a_key_of_several_columns_may_have_a_few_exceptions(after, n_repeated, severity):
    def stock(seed, n_repeated=0):
        place = np.arange(2000)
        place[:n_repeated] = place[:n_repeated] // 2 * 2
        shops, items = [f"shop {n // 40}" for n in place], [f"item {n % 40}" for n in place]
        level = np.random.default_rng(seed).normal(size=2000)
        return pl.DataFrame({"shop": shops, "item": items, "level": level})

    entries = after(*map(stock, range(4)), stock(4, n_repeated), learn=True).changes.entries
    assert [e.severity for e in entries if e.kind == "broken_rule"] == [severity]


def test_rules_that_hold_raise_nothing(version, learned, invoices):
    assert version(invoices(3), learned).changes.entries == ()


def test_one_version_is_enough_to_learn_a_plain_identity(after, invoices):
    shuffled = invoices(0).with_columns(col("net").shuffle(seed=0))
    (alarm,) = after(invoices(0), shuffled, learn=True).changes.alarms
    assert (alarm.kind, set(alarm.variables)) == ("broken_rule", {"net", "the tax", "gross"})


def test_a_users_check_is_tried_from_the_first_version_on(version, invoices):
    rows, checks = invoices(0), ["units < 25", "net > 0"]
    first = version(rows, checks=checks)
    (alarm,) = first.changes.entries
    assert (alarm.variables, alarm.n_rows) == (("units",), (rows["units"] >= 25).sum())
    assert alarms(version(rows.drop("units"), first, checks=checks)) == [
        ("removed_column", "units")
    ]
    with pytest.raises(InputError, match="The check 'nett > 0' cannot be used"):
        version(rows, checks=["nett > 0"])


def test_a_move_that_entities_share_is_seen_behind_their_differences(compare):
    random = np.random.default_rng(0)
    size = random.lognormal(5, 2, 40).repeat(12)

    def year(scale):
        return pl.DataFrame(
            {
                "city": [f"city {n}" for n in range(40) for _ in range(12)],
                "month": [*range(1, 13)] * 40,
                "sales": (size * scale * random.uniform(0.9, 1.1, 480)).round(1),
                "rate": random.normal(6 - scale, 0.2, 480).round(2),
            }
        )

    old, new = year(1), year(0.7)
    sales, rate = (entry.drifts[0] for entry in compare(old, new))
    assert (sales.name, rate.name) == ("sales", "rate")
    assert (sales.entities.name, sales.entities.n_fell, sales.entities.n_shared) == ("city", 40, 40)
    assert sales.after.total == pytest.approx(new["sales"].sum())
