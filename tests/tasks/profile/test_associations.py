import numpy as np
import polars as pl
import pytest
from scipy import stats

from tablesurvey.tasks.profile import associate, associations
from tablesurvey.tasks.sample import draw_sample

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def associations_of(table_of):
    return lambda cells: associate(draw_sample(table_of(cells)))


def test_numbers_get_spearmans_rho(associations_of, rng):
    x = rng.normal(size=500).round(1)
    y = np.exp(-x + rng.normal(size=500))
    (pair,) = associations_of({"x": x, "y": y}).pairs
    assert (pair.measure, pair.negative) == ("rank correlation", True)
    assert pair.strength == pytest.approx(-stats.spearmanr(x, y).statistic, abs=1e-3)


def test_categories_get_cramers_v(associations_of, rng):
    a = rng.integers(4, size=5000)
    b = np.where(rng.random(5000) < 0.6, a % 3, rng.integers(3, size=5000))
    (pair,) = associations_of({"a": a.astype(str), "b": b.astype(str)}).pairs
    expected = stats.contingency.association(stats.contingency.crosstab(a, b).count)
    assert (pair.measure, pair.strength) == ("Cramér's V", pytest.approx(expected, abs=2e-3))


def test_a_category_and_a_number_get_the_correlation_ratio_of_ranks(associations_of, rng):
    group = rng.integers(3, size=3000)
    x = group + rng.normal(size=3000)
    (pair,) = associations_of({"group": group.astype(str), "x": x}).pairs
    # Kruskal and Wallis's H is n - 1 times the share of the ranks' variance between groups.
    h = stats.kruskal(*(x[group == g] for g in range(3))).statistic
    assert pair.strength == pytest.approx(np.sqrt(h / 2999), abs=2e-3)


def test_a_u_shape_is_found(associations_of, rng):
    x = rng.uniform(-1, 1, 1000)
    (pair,) = associations_of({"x": x, "y": x**2}).pairs
    assert pair.measure == "correlation ratio"
    assert pair.strength > 0.9


def test_a_pair_is_measured_where_both_are_present(associations_of, rng):
    x = rng.normal(size=1000)
    y = np.where(rng.random(1000) < 0.7, np.nan, x)
    day = pl.Series((x * 500).astype(int)).cast(pl.Date)
    associations = associations_of({"x": x, "y": y, "day": day, "flag": y > 0})
    assert associations.redundant[0].variables == ("x", "y", "day")
    assert associations.redundant[0].strength > 0.99


def test_unrelated_columns_have_no_pairs(associations_of, rng):
    cells = {f"x{i}": rng.normal(size=60) for i in range(30)}
    cells |= {f"c{n}": rng.integers(n, size=60).astype(str) for n in range(2, 30)}
    assert associations_of(cells).pairs == ()


def test_a_key_with_a_few_repeats_takes_no_part(associations_of, rng):
    ticket = np.append(np.arange(900), np.arange(100) % 20)
    fare = rng.normal(size=900)[ticket]
    assert associations_of({"ticket": ticket.astype(str), "fare": fare}).pairs == ()


def test_related_variables_are_grouped_and_adjacent(associations_of, rng):
    factors = rng.normal(size=(2, 800))
    cells = {f"x{i}": factors[i % 2] + 0.5 * rng.normal(size=800) for i in range(5)}
    associations = associations_of(cells | {"noise": rng.normal(size=800)})
    assert [group.variables for group in associations.groups] == [("x0", "x2", "x4"), ("x1", "x3")]
    assert set(associations.variables[:3]) == {"x0", "x2", "x4"}
    assert np.allclose(associations.matrix, associations.matrix.T)


def test_a_very_wide_table_keeps_its_closest_pairs(associations_of, rng, monkeypatch):
    cells = {f"x{i}": rng.normal(size=100) for i in range(30)}
    cells |= {"copy": -cells["x0"], "near": cells["x17"] + rng.normal(size=100) / 2}
    whole = associations_of(cells).pairs
    monkeypatch.setattr(associations, "MAX_PAIRED_COLUMNS", 8)
    monkeypatch.setattr(associations, "BLOCK_COLUMNS", 4)
    assert associations_of(cells).pairs == whole
    assert [pair.variables for pair in whole] == [("x0", "copy"), ("x17", "near")]


def test_a_rise_at_one_end_is_found(associations_of, rng):
    x = rng.uniform(0, 40, 5000)
    y = rng.normal(size=5000) + 1.3 * (x > 36) + 0.4 * (x < 8)
    (pair,) = associations_of({"x": x, "y": y}).pairs
    assert pair.measure == "correlation ratio"
