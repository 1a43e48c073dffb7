from datetime import date, timedelta
from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine
from sklearn.tree import DecisionTreeClassifier

from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.rules import Rule

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def group_of(classes_of):
    def describe(columns, inside, **options):
        _, description = classes_of({**columns, "y": np.where(inside, "in", "out")}, **options)
        return next(group for group in description.groups if group.value == "in")

    return describe


def test_the_measures_of_a_confusion_matrix():
    rule = Rule((), n_covered=80, n_intruding=120, n_missed=240, n_excluded=560)
    assert (rule.t, rule.d, rule.s1, rule.s2, rule.s3) == pytest.approx(
        (0.25, 0.4, 0.64, 0.1, 2 / 11)
    )


def test_a_planted_rule_comes_back_with_round_bounds(group_of, rng):
    n = 20_000
    x, kind = rng.uniform(0, 1000, n), rng.choice(list("abcde"), n)
    day = np.datetime64("2020-01-01") + rng.integers(1000, size=n)
    inside = (
        (x > 250) & (x < 700) & np.isin(kind, ["b", "d"]) & (day >= np.datetime64("2021-03-01"))
    )
    noise = {f"noise{k}": rng.normal(size=n) for k in range(5)}
    rule = group_of({"x": x, "kind": kind, "day": day, **noise}, inside).rule
    assert {c.sql for c in rule.conditions} == {
        "x BETWEEN 250 AND 700",
        "kind IN ('b', 'd')",
        "day >= DATE '2021-03-01'",
    }


def test_a_small_group_is_found_among_many_rows_and_columns(group_of, rng):
    columns = {f"v{k}": rng.normal(size=30_000) for k in range(60)}
    inside = (columns["v57"] > 2) & (columns["v31"] < -1.2)
    rule = group_of(columns, inside).rule
    assert {c.column.name for c in rule.conditions} == {"v57", "v31"}
    assert rule.s2 > 0.97


def test_missing_values_join_the_side_that_they_belong_to(group_of):
    x = [None if k % 5 == 0 else float(k % 100) + 0.5 for k in range(300)]
    inside = [value is None or value > 80 for value in x]
    assert group_of({"x": x}, inside).rule.sql == "(x > 80 OR x IS NULL)"


def test_the_shorter_of_two_lists_is_written(group_of):
    kind = list("abcdef") * 20
    assert group_of({"kind": kind}, [k != "c" for k in kind]).rule.sql == "kind <> 'c'"


def test_a_span_of_dates_ends_before_a_round_day(group_of):
    day = [date(2020, 1, 1) + timedelta(k) for k in range(400)]
    assert (
        group_of({"day": day}, [d.month < 7 and d.year == 2020 for d in day]).rule.sql
        == "day < DATE '2020-07-01'"
    )


@pytest.mark.parametrize("measure", ["s1", "s2", "s3"])
def test_one_variable_reaches_the_best_of_all_intervals(measure, group_of, rng):
    x = rng.integers(20, size=400)
    inside = rng.random(400) < 0.8 * np.exp(-(((x - 8) / 4) ** 2))
    scores = []
    for low, high in combinations_with_replacement(range(20), 2):
        met = (x >= low) & (x <= high)
        cells = [(m & i).sum() for m in (met, ~met) for i in (inside, ~inside)]
        scores.append(getattr(Rule((), *cells), measure))
    rule = group_of({"x": x}, inside, measure=measure).rule
    assert getattr(rule, measure) == pytest.approx(max(scores), rel=0.004)


def test_rules_beat_the_best_node_of_a_tree_of_the_same_depth(group_of):
    matrix, labels = load_wine(return_X_y=True)
    for inside in (labels == value for value in range(3)):
        nodes = (
            DecisionTreeClassifier(max_depth=3, random_state=0)
            .fit(matrix, inside)
            .decision_path(matrix)
            .toarray()
        )
        best_node = (nodes[inside].sum(0) ** 2 / nodes.sum(0)).max() / inside.sum()
        assert group_of({f"v{k}": v for k, v in enumerate(matrix.T)}, inside).rule.s2 >= best_node


def test_overlapping_groups_get_a_wide_rule_and_a_sure_one(group_of, rng):
    inside = rng.random(4000) < 0.4
    group = group_of({"x": rng.normal(size=4000) + 1.8 * inside}, inside)
    assert group.characterising.t > 0.93 > group.rule.t
    assert group.differentiating.d > 0.93 > group.rule.d


def test_a_perfect_rule_needs_no_others(group_of):
    group = group_of({"x": np.arange(100) / 2, "z": np.arange(100) % 7}, np.arange(100) >= 60)
    assert (group.rule.sql, group.characterising, group.differentiating) == ("x >= 30", None, None)
    assert not group.rule.fits_poorly


@pytest.mark.parametrize("share", [0.2, 0.8])
def test_noise_is_called_a_poor_fit(share, group_of, rng):
    assert group_of({"x": rng.normal(size=2000)}, rng.random(2000) < share).rule.fits_poorly


def test_rare_values_are_not_learnt_by_heart(group_of, rng):
    ticket = [f"ticket {k}" for k in rng.integers(200, size=400)]
    x = rng.normal(size=400)
    group = group_of({"ticket": ticket, "x": x}, x + rng.normal(size=400) > 0)
    assert [c.column.name for c in group.rule.conditions] == ["x"]


def test_the_order_of_rows_and_columns_changes_nothing(classes_of, rng):
    x = rng.normal(size=300)
    frame = pl.DataFrame(
        {"a": x, "copy": x, "b": rng.normal(size=300), "y": x + rng.normal(size=300) > 0}
    )
    first, second = (classes_of(f)[1] for f in (frame, frame.reverse()[:, ::-1]))
    assert [g.rule.sql for g in first.groups] == [g.rule.sql for g in second.groups]


def test_a_weight_counts_as_repeated_rows(classes_of, rng):
    frame = pl.DataFrame(
        {"x": rng.normal(size=80), "y": rng.choice(["p", "q"], 80), "w": rng.integers(1, 5, 80)}
    )
    repeated = frame[np.repeat(np.arange(80), frame["w"])].drop("w")
    weighted, plain = classes_of(frame, weight="w")[1], classes_of(repeated)[1]
    assert [g.rule for g in weighted.groups] == [g.rule for g in plain.groups]
    assert weighted.relevance == plain.relevance


@pytest.mark.parametrize("others", [{}, {"same": [1.5] * 4, "none": [None] * 4}])
def test_with_nothing_to_go_on_the_rule_takes_every_row(others, classes_of):
    _, description = classes_of({"y": ["p", "p", "p", "q"], **others})
    assert [(g.rule.sql, g.rule.t, g.rule.d) for g in description.groups] == [
        ("TRUE", 1, 0.75),
        ("TRUE", 1, 0.25),
    ]


def test_one_class_is_skipped(classes_of):
    assert isinstance(classes_of({"y": ["p"], "x": [1.5]})[1], Skipped)


def test_an_unknown_measure_is_bad_input(classes_of):
    with pytest.raises(InputError, match="Unknown measure 's4'"):
        classes_of({"y": ["p", "q"]}, measure="s4")
