"""Planted effects are found, chance gives nothing, and every figure is DuckDB's or SciPy's."""

from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy import stats

from tablesurvey.flows.adapters import find_classes
from tablesurvey.tasks.drivers import Exclusions, find_drivers
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.privacy.drivers import screen_drivers
from tablesurvey.tasks.privacy.policy import make_policy
from tablesurvey.tasks.rules import bin_columns
from tablesurvey.tasks.sample import draw_sample

pytestmark = pytest.mark.filterwarnings("error")

N = 3000
RANDOM = np.random.default_rng(0)
A, B, C, NOISE, CHANCE = RANDOM.random((5, N)).round(3)
PLAN = RANDOM.choice(["basic", "plus", "pro"], N)
COLUMNS = {"a": A, "b": B, "c": C, "plan": PLAN, "noise": NOISE}
CAUSES = [A > 0.9, (B < 0.3) & (PLAN == "pro"), C < 0.08]
LEFT = np.where(np.any(CAUSES, axis=0), 0.8, 0.05) > CHANCE
AMOUNT = 10 + 5 * (A > 0.7) - 4 * (B < 0.2) + RANDOM.normal(size=N)


def drivers_of(cells, weight=None, private=False):
    table = read_table(pl.DataFrame(cells, nan_to_null=True))
    table = replace(table, weight=table.column(weight)) if weight else table
    sample = draw_sample(table)
    bins, classes = bin_columns(sample, private), find_classes(table, sample, "y", private)
    found = find_drivers(table, sample, bins, classes, Exclusions())
    return screen_drivers(found, make_policy(table, sample, bins)) if private else found


def rows_of(cells, subgroup):
    frame = pl.DataFrame(cells, nan_to_null=True)  # noqa: F841  DuckDB finds it by name.
    return duckdb.sql(f"SELECT coalesce({subgroup.sql}, false) FROM frame").pl()[:, 0].to_numpy()


def best_overlap(cells, drivers, rows):
    masks = (rows_of(cells, subgroup) for subgroup in drivers.subgroups)
    return max((mask & rows).sum() / (mask | rows).sum() for mask in masks)


def test_three_separate_causes_are_all_found():
    drivers = drivers_of(COLUMNS | {"y": LEFT})
    assert all(best_overlap(COLUMNS, drivers, cause) > 0.9 for cause in CAUSES)
    assert "noise" not in {c.column.name for s in drivers.subgroups for c in s.conditions}


def test_a_rates_figures_are_those_of_its_sql():
    drivers = drivers_of(COLUMNS | {"y": LEFT})
    assert drivers.outcomes[0].base.value == pytest.approx(LEFT.mean())
    for subgroup in drivers.subgroups:
        inside, found = LEFT[rows_of(COLUMNS, subgroup)], subgroup.estimate
        interval = stats.binomtest(inside.sum(), len(inside)).proportion_ci(method="wilson")
        assert (subgroup.n_rows, found.value) == (len(inside), pytest.approx(inside.mean()))
        assert (found.low, found.high) == pytest.approx(tuple(interval), abs=1e-6)
        assert subgroup.lift == pytest.approx(inside.mean() / LEFT.mean())
        assert subgroup.outcome_share == pytest.approx(inside.sum() / LEFT.sum())


def test_a_number_stays_a_number_and_its_missing_rows_are_not_averaged():
    y = np.where(CHANCE < 0.1, np.nan, AMOUNT)
    drivers = drivers_of(COLUMNS | {"y": y})
    assert {subgroup.direction for subgroup in drivers.subgroups} == {"high", "low"}
    for subgroup in drivers.subgroups:
        rows, found = rows_of(COLUMNS, subgroup), subgroup.estimate
        inside = y[rows & ~np.isnan(y)]
        assert (subgroup.n_rows, found.n_rows) == (rows.sum(), len(inside))
        assert found.value == pytest.approx(inside.mean())
        interval = stats.ttest_1samp(inside, 0).confidence_interval()
        assert (found.low, found.high) == pytest.approx(tuple(interval))


@pytest.mark.parametrize(
    "y",
    [np.where(NOISE > 0.995, 1e9, AMOUNT), AMOUNT * 1e300, AMOUNT + 1e9, np.exp(AMOUNT)],
    ids=["outliers", "huge", "offset", "skew"],
)
def test_skew_and_outliers_do_not_decide(y):
    drivers = drivers_of(COLUMNS | {"y": y})
    assert best_overlap(COLUMNS, drivers, A > 0.7) > 0.75
    assert drivers.variables[0].column.name == "a"


def test_several_classes_each_get_a_subgroup():
    y = np.select([A > 0.7, B > 0.6], ["x", "y"], "z")
    drivers = drivers_of(COLUMNS | {"y": y})
    highs = [s for s in drivers.subgroups if s.direction == "high"]
    assert {drivers.outcomes[s.outcome].value for s in highs} == {"x", "y", "z"}
    for subgroup in drivers.subgroups:
        inside = y[rows_of(COLUMNS, subgroup)] == drivers.outcomes[subgroup.outcome].value
        assert subgroup.estimate.value == pytest.approx(inside.mean())


@pytest.mark.parametrize("kind", ["rare", "skewed", "weighted", "repeated"])
def test_a_target_that_goes_with_nothing_has_no_subgroup(kind):
    n_found = 0
    for seed in range(1, 7):
        random, n = np.random.default_rng(seed), 600
        y = random.lognormal(0, 3, n) if kind == "skewed" else random.random(n) < 0.05
        cells = pl.DataFrame({name: x[:n] for name, x in COLUMNS.items()} | {"y": y})
        if kind == "weighted":
            cells = cells.with_columns(w=random.lognormal(2, 1, n).round())
        cells = pl.concat([cells] * (5 if kind == "repeated" else 1))
        n_found += bool(drivers_of(cells, "w" if kind == "weighted" else None).subgroups)
    assert n_found == 0


def test_strength_sees_a_curve_and_gains_nothing_from_many_values():
    code = np.char.add("code ", RANDOM.integers(500, size=N).astype(str))
    signal = 8 * (A - 0.5) ** 2
    y = signal + RANDOM.normal(size=N)
    strengths = {
        driver.column.name: driver.strength
        for driver in drivers_of(COLUMNS | {"code": code, "y": y}).variables
    }
    assert strengths["a"] == pytest.approx(signal.std() / y.std(), abs=0.03)
    assert strengths["code"] == strengths["noise"] == 0


def test_a_curve_counts_all_rows_and_has_missing_as_a_value():
    income = np.where(LEFT & (NOISE < 0.5), np.nan, B)
    drivers = drivers_of({"income": income, "y": LEFT | (NOISE > 0.9)})
    curve, y = drivers.variables[0].curve, LEFT | (NOISE > 0.9)
    bins = np.where(np.isnan(income), len(curve.edges) + 1, np.digitize(income, curve.edges))
    expected = np.bincount(bins, y) / np.bincount(bins)
    assert [point.value for point in curve.points[0]] == pytest.approx(expected)


def test_weights_count_in_every_figure():
    weights = RANDOM.random(N) * 3
    drivers = drivers_of(COLUMNS | {"y": AMOUNT, "w": weights}, "w")
    assert best_overlap(COLUMNS, drivers, A > 0.7) > 0.75
    for subgroup in drivers.subgroups:
        rows = rows_of(COLUMNS, subgroup)
        assert subgroup.n_rows == pytest.approx(weights[rows].sum())
        expected = np.average(AMOUNT[rows], weights=weights[rows])
        assert subgroup.estimate.value == pytest.approx(expected)


def test_a_tally_gives_what_its_rows_would():
    rows = pl.DataFrame({"plan": PLAN, "early": B < 0.3, "y": LEFT})
    tally = rows.group_by(pl.all(), maintain_order=True).len("w")
    whole, counted = (d.subgroups[0] for d in (drivers_of(rows), drivers_of(tally, "w")))
    assert (rows_of(rows, counted) == CAUSES[1]).all()
    assert replace(counted.estimate, n_records=0) == replace(whole.estimate, n_records=0)


def test_one_far_row_sets_no_private_mean():
    drivers = drivers_of(COLUMNS | {"y": np.append(1e9, AMOUNT[1:])}, private=True)
    assert drivers.outcomes[0].base.value == pytest.approx(AMOUNT.mean(), abs=0.05)
    assert drivers.subgroups
    assert all(s.estimate.high < 20 and s.median is None for s in drivers.subgroups)


def test_a_private_curve_gives_no_small_count_away():
    def counts(private):
        drivers = drivers_of(COLUMNS | {"y": (CHANCE < 0.03) | (A > 0.9)}, private=private)
        points = [p for d in drivers.variables if d.curve for p in d.curve.points[0] if p]
        return {round(p.n_rows * share) for p in points for share in (p.value, 1 - p.value)}

    assert counts(private=False) & set(range(1, 10))
    assert min(counts(private=True) - {0}) >= 10


@pytest.mark.parametrize("n_rows", (21, 25, 40))
def test_the_curve_of_a_few_rows_stays_within_them(n_rows):
    (driver,) = drivers_of({"a": A[:n_rows], "y": 9 * A[:n_rows] + NOISE[:n_rows]}).variables
    assert driver.column.name == "a" and driver.strength > 0.5
