"""Recipes give the matrices that their formulas say, and `auto` chooses for the right reasons."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import minmax_scale, robust_scale

from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.prepare import RECIPES, ColumnRecipe, Recipe, prepare
from tablesurvey.tasks.sample import draw_sample

AMOUNTS = np.array([3.5, 1, 8, 2, 40, 5, 13, 21, 1, 6, 9, 4.25])
SPREAD = AMOUNTS.std(ddof=1)
Z = (AMOUNTS - AMOUNTS.mean()) / SPREAD


def prepared(columns, recipe=RECIPES["auto"], leave_out=()):
    """The result, and its matrix in the order of the table's rows."""
    sample = draw_sample(read_table(pl.DataFrame(columns)))
    result = prepare(sample, recipe, leave_out)
    return result, result.matrix[np.argsort(sample.index)]


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        ("standard", Z),
        ("range", minmax_scale(AMOUNTS)),
        ("robust", robust_scale(AMOUNTS)),
        ("log", np.log(1 + (AMOUNTS - 1) / SPREAD)),
        ("logistic", 1 / (1 + np.exp(-Z))),
        ("rank", np.unique(AMOUNTS, return_inverse=True)[1] / 10),
    ],
)
def test_named_recipes_follow_their_formulas(base, expected):
    assert prepared({"x": AMOUNTS}, RECIPES[base])[1][:, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("base", RECIPES)
@pytest.mark.parametrize("unit", [1e-3, 1e300])
def test_no_recipe_depends_on_the_unit_and_each_decodes_to_it(base, unit):
    result, matrix = prepared({"x": AMOUNTS * unit}, RECIPES[base])
    assert matrix == pytest.approx(prepared({"x": AMOUNTS}, RECIPES[base])[1], abs=1e-5)
    assert result.encoder.codes[0].decode(matrix[:, 0]) == pytest.approx(AMOUNTS * unit, rel=1e-4)


@pytest.mark.parametrize("values", ["ab", "aaaaaaaaab", "abc", "abcdefghijkl"])
def test_a_category_weighs_no_more_than_one_number(values):
    matrix = prepared({"kind": list(values) * 20}, RECIPES["standard"])[1]
    assert 0.3 < matrix.var(axis=0).sum() <= 1 + 1e-4


def test_missing_and_infinite_values_are_gaps():
    columns = {"x": [None, np.inf, *AMOUNTS], "kind": [*"abc" * 4, "a", None]}
    gaps = np.isnan(prepared(columns, RECIPES["standard"])[1])
    assert np.argwhere(gaps).tolist() == [[0, 3], [1, 3], [13, 0], [13, 1], [13, 2]]


def test_auto_gives_each_column_its_reason():
    rng, n = np.random.default_rng(0), 3000
    hidden, route = rng.normal(size=n), rng.integers(0, 300, n)
    height = hidden + rng.normal(size=n)
    columns = {
        "plain": height,
        "inches": height / 2.54,
        "skewed": np.exp(hidden + rng.normal(size=n)),
        "outliers": np.where(np.arange(n) < 9, 1e5, hidden + rng.normal(size=n)),
        "few_values": np.digitize(hidden + rng.normal(size=n), [-2, -1, 1, 2]) * 2.5,
        "category": np.array(list("abc"))[np.digitize(hidden, [-1, 1])],
        "unrelated": rng.normal(size=n),
        "label": route,
        "miles": rng.normal(size=300)[route] + 0.3 * hidden,
        "constant": np.ones(n),
        "mostly_missing": np.where(np.arange(n) < 100, hidden, np.nan),
        "many_categories": [f"town {i % 90}" for i in range(n)],
        "kind": [date(2020, 1, 1) + timedelta(i) for i in range(n)],
        "asked": hidden,
    }
    choices = {c.name: c for c in prepared(columns, leave_out=("asked",))[0].choices}
    named_for_reasons = [name for name in columns if name not in ("inches", "miles")]
    assert [choices[name].reason for name in named_for_reasons] == named_for_reasons
    assert choices["plain"].copies == ("inches",)
    assert choices["plain"].weight ** 2 + choices["inches"].weight ** 2 <= 1 + 1e-9


def test_auto_keeps_a_column_for_its_own_dip():
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(size=500) + 8 * rng.integers(0, 2, 500), "y": rng.normal(size=500)}
    assert [choice.weight for choice in prepared(columns)[0].choices] == [1, 0]


def test_a_users_recipe_clips_imputes_transforms_and_weighs():
    own = {
        "x": ColumnRecipe(transform="range", weight=3, clip=(2, 12), impute=7),
        "z": ColumnRecipe(impute="mode"),
    }
    columns = {"x": [None, *AMOUNTS], "y": [0.5, *AMOUNTS], "z": [None, *"aab" * 4]}
    matrix = prepared(columns, Recipe("standard", own, ("y",)))[1]
    assert matrix[:, 0] == pytest.approx(3 * (np.clip([7, *AMOUNTS], 2, 12) - 2) / 10)
    assert (matrix[:, 1] > 0).tolist() == [value == "a" for value in "a" + "aab" * 4]


def test_a_date_enters_when_a_recipe_names_it():
    days = [date(2020, 1, 1) + timedelta(i) for i in range(11)]
    matrix = prepared({"day": days}, Recipe("range", {"day": ColumnRecipe(weight=1)}))[1]
    assert matrix[:, 0] == pytest.approx(np.linspace(0, 1, 11))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"amout": ColumnRecipe()}, "Did you mean 'amount'"),
        ({"amount": ColumnRecipe(weight=-1)}, "from 0 to 1000"),
        ({"amount": ColumnRecipe(clip=(5, 1))}, "lower bound first"),
        ({"amount": ColumnRecipe(impute="middle")}, "Cannot impute 'amount'"),
        ({"kind": ColumnRecipe(transform="log")}, "'kind' is a category"),
    ],
)
def test_a_bad_recipe_names_its_fault(columns, message):
    with pytest.raises(InputError, match=message):
        prepared({"amount": AMOUNTS, "kind": list("abc") * 4}, Recipe(columns=columns))


@pytest.mark.parametrize(
    ("columns", "reason"), [({"x": [1.5, 2.5]}, "at least 10 rows"), ({"x": [1.5] * 50}, "varies")]
)
def test_a_table_too_small_or_plain_gets_the_reason(columns, reason):
    result = prepare(draw_sample(read_table(pl.DataFrame(columns))), RECIPES["auto"])
    assert isinstance(result, Skipped) and reason in result.reason


def test_whole_coordinates_that_coincide_in_dense_groups_are_no_labels():
    rng = np.random.default_rng(0)
    dense = rng.normal([0, -5000], 300, (4000, 2))
    sparse = rng.normal([50_000, 20_000], [9000, 30_000], (1000, 2))
    result = prepared(np.vstack([dense, sparse]).astype(int))[0]
    assert all(choice.weight > 0 for choice in result.choices)
