import json
import math
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, entropy
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

import tablesurvey
from tablesurvey import InputError

QUICK = settings(derandomize=True, deadline=None, max_examples=30)


def shoppers(n=600, seed=0):
    random = np.random.default_rng(seed)
    plan = random.choice(["basic", "plus", "team"], n)
    age = random.integers(18, 80, n)
    left = random.random(n) < np.where(plan == "basic", 0.9, 0.1) * np.where(age < 50, 1, 0.4)
    return pl.DataFrame(
        {
            "customer": [f"C{i:05}" for i in random.permutation(n)],
            "plan": plan,
            "age": age,
            "colour": random.choice(["red", "green", "blue", "grey"], n),
            "spent": random.gamma(2, 40, n).round(2),
            "outcome": np.where(left, "left", "stayed"),
        }
    )


def decisions(answer):
    return {a["attribute"]: (a["action"], a["reason"]) for a in answer.attributes().to_dicts()}


@pytest.mark.parametrize("seed", range(5))
def test_relevance_agrees_with_scipy_and_scikit_learn(seed):
    random = np.random.default_rng(seed)
    x, y = random.integers(0, 2 + seed, 300), random.integers(0, 3, 300)
    frame = pl.DataFrame({"x": [f"v{i}" for i in x], "y": [f"c{i}" for i in y]})
    found = tablesurvey.compare_classes(frame, "y").relevance().row(0, named=True)
    counts = np.histogram2d(x, y, (2 + seed, 3))[0]
    gain = mutual_info_score(x, y) / math.log(2)
    assert found["information_gain"] == pytest.approx(gain)
    assert found["gain_ratio"] == pytest.approx(gain / entropy(counts.sum(axis=1), base=2))
    assert found["uncertainty"] == pytest.approx(gain / entropy(counts.sum(axis=0), base=2))
    assert found["chi_square"] == pytest.approx(chi2_contingency(counts, correction=False)[0])
    grown = DecisionTreeClassifier().fit(x[:, None], y).tree_
    assert found["gini"] == pytest.approx(grown.compute_feature_importances(normalize=False)[0])


def test_with_no_attributes_named_the_telling_ones_are_chosen():
    answer = tablesurvey.compare_classes(shoppers(3000), "outcome")
    kept = {name for name, (action, _) in decisions(answer).items() if action != "removed"}
    assert kept == {"plan", "age"}
    best = answer.to_polars().filter(pl.col("class") == "left").row(0, named=True)
    assert (best["plan"], best["strong"]) == ("basic", True)


@pytest.mark.parametrize("n", [8, 12, 600])
@pytest.mark.parametrize("as_number", [False, True])
def test_an_identifier_does_not_win_the_ranking(n, as_number):
    frame = shoppers(n).with_columns(outcome=pl.col("plan") == "basic")
    if as_number:
        frame = frame.with_columns(pl.col("customer").str.slice(1).cast(int) * 7)
    relevance = tablesurvey.compare_classes(frame, "outcome", ignore=["age", "spent"]).relevance()
    assert relevance["attribute"][0] == "plan"
    assert "customer" not in relevance["level"].to_list()


def test_a_rare_class_is_described_however_large_the_rest():
    frame = shoppers(60_000).with_columns(rare=(pl.col("age") == 79) & (pl.col("plan") == "team"))
    answer = tablesurvey.characterise(frame, {"rare": True}).to_polars()
    assert answer["plan"].unique().to_list() == ["team"]
    assert answer["count"].sum() == frame["rare"].sum()


def test_the_attribute_threshold_generalises_or_removes():
    answer = tablesurvey.characterise(
        shoppers(), attributes=["customer", "plan", "age", "colour"], attribute_threshold=3
    )
    assert decisions(answer) == {
        "plan": ("kept", "few_values"),
        "age": ("generalised", "attribute_threshold"),
        "customer": ("removed", "identifier"),
        "colour": ("removed", "attribute_threshold"),
    }
    assert answer.to_polars()["age"].n_unique() <= 3


def test_one_attribute_may_have_a_threshold_of_its_own():
    answer = tablesurvey.characterise(
        shoppers(), attributes="age", attribute_thresholds={"age": 70}, relation_threshold=70
    )
    assert answer.to_polars().height == shoppers()["age"].n_unique()


def test_the_relation_threshold_takes_the_attribute_with_the_most_values_first():
    answer = tablesurvey.characterise(
        shoppers(), attributes=["plan", "colour"], relation_threshold=5
    )
    assert decisions(answer)["colour"] == ("removed", "relation_threshold")
    assert answer.to_polars()["plan"].sort().to_list() == ["basic", "plus", "team"]


def test_a_level_that_was_asked_for_is_kept_whatever_the_thresholds():
    answer = tablesurvey.characterise(shoppers(), attributes="age:age", relation_threshold=2)
    assert answer.to_polars().height == shoppers()["age"].n_unique()


def test_u_sets_the_level_at_which_relevance_is_ranked():
    def n_values(u):
        answer = tablesurvey.compare_classes(
            shoppers(), "outcome", analytical_thresholds={"age": u}
        )
        return answer.relevance().filter("candidate", attribute="age")["values"].item()

    assert (n_values(2), n_values(100)) == (2, shoppers()["age"].n_unique())


def test_levels_are_planned_on_the_target_and_shared_by_every_contrast():
    answer = tablesurvey.compare_classes(
        shoppers(),
        {"plan": "basic"},
        versus=[{"plan": "plus"}, {"plan": "team"}],
        attributes=["age", "outcome"],
    ).to_polars()
    ranges = answer.group_by("class").agg(pl.col("age").unique().sort())["age"].to_list()
    assert len(ranges) == 3 and ranges[0] == ranges[1] == ranges[2]


def test_a_row_of_two_classes_counts_in_the_first_and_the_name_says_so():
    frame = shoppers()
    answer = tablesurvey.compare_classes(frame, {"plan": "basic"}, versus={"outcome": "left"})
    assert answer.to_dict()["classes"] == {
        "basic": frame.filter(plan="basic").height,
        "left less basic": frame.filter(pl.col("plan") != "basic", outcome="left").height,
    }


def test_labels_such_as_a_surveys_clusters_serve_as_classes():
    frame = shoppers()
    labels = pl.Series("cluster", [{"basic": 1, "plus": 2}.get(plan) for plan in frame["plan"]])
    assert list(tablesurvey.compare_classes(frame, labels).to_dict()["classes"]) == ["1", "2"]
    second = tablesurvey.characterise(frame, labels == 2).to_polars()
    assert (second["plan"].unique().item(), second["count"].sum()) == ("plus", (labels == 2).sum())


def test_aggregates_are_weighted_and_skip_missing_values():
    frame = pl.DataFrame({"k": list("aaab"), "x": [1.5, 4.0, None, None], "w": [2, 1, 5, 1]})
    answer = tablesurvey.characterise(
        frame, attributes="k", weight="w", aggregates=["sum:x", "mean:x"]
    )
    found = answer.to_polars().select("k", "count", "sum:x", "mean:x").rows()
    assert found == [("a", 8, 7.0, 7 / 3), ("b", 1, None, None)]


def test_a_large_class_is_not_strong_in_a_tuple_merely_by_being_large():
    frame = pl.DataFrame({"y": ["many", "rare"] * 2, "x": list("aabb"), "n": [900, 50, 50, 200]})
    frame = pl.concat([frame, pl.DataFrame({"y": ["many", "rare"], "x": "c", "n": [800, 200]})])
    strong = tablesurvey.compare_classes(frame, "y", weight="n").to_polars().filter("strong")
    assert strong.select("class", "x").rows() == [("many", "a"), ("rare", "b")]


def test_a_column_called_count_keeps_its_name():
    frame = pl.DataFrame({"count": list("aab"), "t": list("xxy")})
    assert tablesurvey.characterise(frame).to_polars().select("count", "count_").rows() == [
        ("a", 2),
        ("b", 1),
    ]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ({"plan": "basik"}, {}, "Did you mean 'basic'"),
        ({"plam": "basic"}, {}, "Did you mean 'plan'"),
        ("plan", {"attributes": "age:rnges"}, "Did you mean 'ranges'"),
        ("customer", {}, "from 2 to 200 classes"),
        ("plan", {"aggregates": "mode:age"}, "sum:COLUMN, or with mean, median"),
        ("plan", {"aggregates": "sum:colour"}, "needs numbers"),
        ("plan", {"attribute_threshold": 0}, "from 1 up"),
        ("plan", {"attribute_thresholds": {"agee": 3}}, "Did you mean 'age'"),
        ("plan", {"pdf": True}, "Unknown setting"),
        ({"plan": ["basic", "plus", "team"]}, {}, "holds every row"),
        ({"plan": "basic"}, {"versus": {"plan": "basic"}}, "has no rows"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(target, options, message):
    with pytest.raises(InputError, match=message):
        tablesurvey.compare_classes(shoppers(), target, **options)


@st.composite
def tables(draw):
    n = draw(st.integers(2, 40))
    kinds = {
        "number": (st.floats(), pl.Float64),
        "whole": (st.integers(-(2**63), 2**63 - 1) | st.integers(0, 9), pl.Int64),
        "word": (st.text("ab<\"'", min_size=1, max_size=3), pl.String),
        "day": (st.dates(date(1900, 1, 1), date(2100, 1, 1)), pl.Date),
        "flag": (st.booleans(), pl.Boolean),
    }
    columns = [
        pl.Series(name, draw(st.lists(st.none() | cells, min_size=n, max_size=n)), dtype)
        for name, (cells, dtype) in kinds.items()
    ]
    classes = [
        "one",
        "two",
        *draw(st.lists(st.sampled_from(["one", "six"]), min_size=n, max_size=n)),
    ]
    weights = draw(st.lists(st.sampled_from([0.25, 1.0, 3.0, 1000.0]), min_size=n, max_size=n))
    return pl.DataFrame(columns).with_columns(y=pl.Series(classes[:n]), w=pl.Series(weights))


@QUICK
@given(tables(), st.integers(1, 9), st.integers(1, 30), st.booleans())
@pytest.mark.filterwarnings("error")
def test_generalising_keeps_the_total_and_the_weights_sum_to_one(frame, t, most, named):
    answer = tablesurvey.compare_classes(
        frame,
        "y",
        attributes=frame.columns[:5] if named else (),
        weight="w",
        attribute_threshold=t,
        relation_threshold=most,
    )
    relation = answer.to_polars()
    assert relation["count"].sum() == pytest.approx(frame["w"].sum())
    assert relation.group_by("class").agg(pl.sum("t"))["t"].to_numpy() == pytest.approx(1)
    concepts = [pl.lit(0), *relation.columns[1:-4]]
    by_tuple = relation.group_by(concepts).agg(pl.sum("d"))["d"].to_numpy()
    assert by_tuple == pytest.approx(1) and len(by_tuple) <= most
    json.dumps(answer.to_dict(), allow_nan=False)
    assert str(answer).startswith("Comparison")


@QUICK
@given(tables(), st.sampled_from(["number", "whole", "word", "day", "flag"]))
def test_rolling_up_keeps_the_total_and_never_adds_cells(frame, name):
    cube = tablesurvey.cube(frame, f"{name}:{name}", "y", weight="w")
    n_cells = frame.height
    while len(cube.levels) == 2:
        cells = cube.to_polars()
        assert cells["count"].sum() == pytest.approx(frame["w"].sum())
        assert cells.height <= n_cells
        cube, n_cells = cube.roll_up(name), cells.height
    assert cube.total == pytest.approx(frame["w"].sum())


def test_a_printed_tree_words_its_ranges():
    frame = pl.DataFrame(
        {"size": [n // 2 + 0.5 for n in range(200)], "kind": ["small"] * 100 + ["large"] * 100}
    )
    lines = str(tablesurvey.decision_tree(frame, "kind", attributes="size:ranges")).splitlines()
    assert (lines[0], lines[-1]) == ("size under 20: small (40)", "size 80 or more: large (40)")


def test_the_tree_is_pruned_to_what_the_rows_support():
    random = np.random.default_rng(0)
    shade, *others = random.choice(list("abcdef"), (3, 600))
    shade[:3] = "g", "h", "i"
    kind = np.where(np.isin(shade, ["a", "b"]) ^ (random.random(600) < 0.1), "dark", "light")
    frame = pl.DataFrame({"shade": shade, "x": others[0], "z": others[1], "kind": kind})
    settings = {"attribute_threshold": 12}
    branches = tablesurvey.decision_tree(frame, "kind", **settings).to_dict()["branches"]
    sizes = [sum(branch["counts"].values()) for branch in branches]
    assert not any("branches" in branch for branch in branches)
    assert (sum(sizes), branches[-1]["value"]) == (600, "(other)")
    assert min(sizes) >= 10
    whole = tablesurvey.decision_tree(frame, "kind", prune=False, **settings)
    assert len(str(whole).splitlines()) > 100
