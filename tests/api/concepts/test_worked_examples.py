"""The worked examples of the slides on concept description, through the public interface."""

import json
import math
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

import tablesurvey
from tablesurvey.commands.concepts import cube, describe, mine, tree
from tablesurvey.tasks.rules import Rule

UNIVERSITY = Path(__file__).parents[3] / "data" / "big_university"

STUDENTS = pl.DataFrame(
    [
        ("graduate", "M", "Science", "Canada", "20-25", "Very_good", 16),
        ("graduate", "F", "Science", "Foreign", "25-30", "Excellent", 22),
        ("graduate", "M", "Engineering", "Foreign", "25-30", "Excellent", 18),
        ("graduate", "F", "Science", "Foreign", "25-30", "Excellent", 25),
        ("graduate", "M", "Science", "Canada", "20-25", "Excellent", 21),
        ("graduate", "F", "Engineering", "Canada", "20-25", "Excellent", 18),
        ("undergraduate", "M", "Science", "Foreign", "<20", "Very_good", 18),
        ("undergraduate", "F", "Business", "Canada", "<20", "Fair", 20),
        ("undergraduate", "M", "Business", "Canada", "<20", "Fair", 22),
        ("undergraduate", "F", "Science", "Canada", "20-25", "Fair", 24),
        ("undergraduate", "M", "Engineering", "Foreign", "20-25", "Very_good", 22),
        ("undergraduate", "F", "Engineering", "Canada", "<20", "Excellent", 24),
    ],
    ["status", "gender", "major", "birth_country", "age_range", "gpa", "count"],
    orient="row",
)
SALES = pl.DataFrame(
    {
        "location": ["Europe", "Europe", "North_America", "North_America"],
        "item": ["TV", "computer", "TV", "computer"],
        "count": [80, 240, 120, 560],
    }
)
# Quinlan's fourteen days.
TENNIS = pl.DataFrame(
    [
        day.split()
        for day in (
            "sunny hot high weak no",
            "sunny hot high strong no",
            "overcast hot high weak yes",
            "rain mild high weak yes",
            "rain cool normal weak yes",
            "rain cool normal strong no",
            "overcast cool normal strong yes",
            "sunny mild high weak no",
            "sunny cool normal weak yes",
            "rain mild normal weak yes",
            "sunny mild normal strong yes",
            "overcast mild high strong yes",
            "overcast hot normal weak yes",
            "rain mild high strong no",
        )
    ],
    ["outlook", "temperature", "humidity", "wind", "play"],
    orient="row",
)
AS_WORDS = {"types": {"play": "category"}}

# The slides' gain, then gain, gain ratio, Gini reduction, chi-square and uncertainty in full.
RELEVANCE = {
    "gender": (0.0003, 0.000250, 0.000251, 0.000173, 0.0866, 0.000250),
    "birth_country": (0.0407, 0.040806, 0.041577, 0.028001, 14.0231, 0.040853),
    "major": (0.2115, 0.211552, 0.145093, 0.113639, 56.9106, 0.211796),
    "gpa": (0.4490, 0.449046, 0.302344, 0.251771, 126.0875, 0.449565),
    "age_range": (0.5971, 0.597163, 0.382250, 0.298804, 149.6414, 0.597853),
}
W0 = {
    ("Science", "20-25", "Very_good"): (16, 0.1333),
    ("Science", "25-30", "Excellent"): (47, 0.3917),
    ("Science", "20-25", "Excellent"): (21, 0.1750),
    ("Engineering", "20-25", "Excellent"): (18, 0.1500),
    ("Engineering", "25-30", "Excellent"): (18, 0.1500),
}


def run(command, *arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def saved(frame, folder):
    frame.write_csv(folder / "table.csv")
    return folder / "table.csv"


def entropy(counts):
    return -sum(n / sum(counts) * math.log2(n / sum(counts)) for n in counts if n)


def weights_of(answer):
    found = {tuple(t["values"].values()): (t["count"], t["t"]) for t in answer["tuples"]}
    return {key: (count, round(t, 4)) for key, (count, t) in found.items()}


@pytest.mark.parametrize("attribute", RELEVANCE)
def test_the_five_measures_of_each_student_attribute(attribute):
    relevance = tablesurvey.compare_classes(STUDENTS, "status", weight="count").relevance()
    found = relevance.row(by_predicate=pl.col("attribute") == attribute, named=True)
    on_slide, gain, ratio, gini, chi_square, uncertainty = RELEVANCE[attribute]
    assert found["information_gain"] == pytest.approx(on_slide, abs=1.5e-4)
    measures = [found[name] for name in ("information_gain", "gain_ratio", "gini", "uncertainty")]
    assert measures == pytest.approx([gain, ratio, gini, uncertainty], abs=1e-6)
    assert found["chi_square"] == pytest.approx(chi_square, abs=1e-4)


def test_the_gain_of_major_follows_from_its_crosstab():
    answer = tablesurvey.compare_classes(STUDENTS, "status", weight="count", attributes="major")
    crosstab = answer.crosstab().to_dict()
    graduates, undergraduates, totals = crosstab["count"]
    assert crosstab["columns"] == ["Business", "Engineering", "Science"]
    assert (graduates, undergraduates) == ([0, 36, 84, 120], [42, 46, 42, 130])
    entropies = [entropy(pair) for pair in zip(graduates, undergraduates, strict=True)]
    assert entropies == pytest.approx([0, 0.9892, 0.9183, 0.9988], abs=5e-5)
    found = answer.relevance().row(0, named=True)
    assert entropies[-1] - found["information_gain"] == pytest.approx(0.7873, abs=5e-5)
    assert totals[-1] == 250


def test_an_attribute_that_is_the_class_removes_all_entropy_and_impurity():
    answer = tablesurvey.compare_classes(STUDENTS, "status", weight="count", attributes="status")
    found = answer.relevance().row(0, named=True)
    assert (found["information_gain"], found["gini"]) == pytest.approx((0.9988, 0.4992), abs=5e-5)


def test_a_relevance_threshold_of_a_tenth_leaves_w0(tmp_path):
    options = ["--target", "status=graduate", "--weight", "count", "--relevance-threshold", 0.1]
    answer = json.loads(run(describe, saved(STUDENTS, tmp_path), *options, "--json"))
    assert weights_of(answer) == W0
    dropped = {a["attribute"] for a in answer["attributes"] if a["reason"] == "irrelevant"}
    assert dropped == {"gender", "birth_country"}


def test_t_weights_of_male_graduates_by_birth_country():
    graduates = pl.DataFrame(
        {"gender": list("MMFF"), "born": ["Canada", "foreign"] * 2, "count": [16, 14, 10, 22]}
    )
    crosstab = tablesurvey.cube(graduates, "gender", "born", weight="count").crosstab().to_dict()
    assert crosstab["count"] == [[10, 22, 32], [16, 14, 30], [26, 36, 62]]
    male = tablesurvey.characterise(graduates, {"gender": "M"}, weight="count")
    (rule,) = male.rules("characteristic")
    assert rule.notation.splitlines() == [
        "∀X, [gender = M](X) ⇒",
        '    (born(X) = "Canada") [t: 53.33%]',
        '  ∨ (born(X) = "foreign") [t: 46.67%]',
    ]
    assert "53% have born = Canada; 47% have born = foreign" in rule.sentence


def test_the_students_own_male_graduates_are_37_and_18_of_55():
    target = {"status": "graduate", "gender": "M"}
    answer = tablesurvey.characterise(STUDENTS, target, attributes="birth_country", weight="count")
    assert answer.to_polars().select("count", "t").rows() == [(37, 37 / 55), (18, 18 / 55)]


def test_the_d_weight_of_a_shared_tuple_is_thirty_per_cent():
    shared = pl.DataFrame({"status": ["graduate", "undergraduate"], "count": [90, 210]})
    shared = shared.with_columns(born=pl.lit("Canada"), age=pl.lit("25-30"), gpa=pl.lit("Good"))
    answer = tablesurvey.compare_classes(
        shared, "status", attributes=["born", "age", "gpa"], weight="count"
    )
    assert answer.to_polars()["d"].to_list() == [0.3, 0.7]
    assert answer.rules("discriminant")[0].notation == (
        '∀X, graduate(X) ⇐ (born(X) = "Canada" ∧ age(X) = "25-30" ∧ gpa(X) = "Good") [d: 30%]'
    )


@pytest.mark.parametrize(
    ("command", "options"),
    [(cube, ["--rows", "location", "--columns", "item"]), (describe, ["--target", "location"])],
)
def test_the_sales_crosstab_has_totals_and_both_weights(tmp_path, command, options):
    answer = run(command, saved(SALES, tmp_path), *options, "--weight", "count", "--json")
    crosstab = json.loads(answer)["crosstab"]
    assert crosstab["count"] == [[80, 240, 320], [120, 560, 680], [200, 800, 1000]]
    t = [[round(x, 4) for x in row] for row in crosstab["t"]]
    assert t == [[0.25, 0.75, 1], [0.1765, 0.8235, 1], [0.2, 0.8, 1]]
    assert crosstab["d"] == [[0.4, 0.3, 0.32], [0.6, 0.7, 0.68], [1, 1, 1]]


def test_europe_has_the_description_rule_of_the_slides():
    rule = tablesurvey.compare_classes(SALES, "location", weight="count").rules("description")[0]
    assert rule.notation.splitlines() == [
        "∀X, Europe(X) ⇔",
        '    (item(X) = "computer") [t: 75%, d: 30%]',
        '  ∨ (item(X) = "TV") [t: 25%, d: 40%]',
    ]


def test_the_three_significance_measures_of_tv_for_europe():
    cells = tablesurvey.compare_classes(SALES, "location", weight="count").to_dict()["crosstab"]
    (a, c, _), (b, d, _), _ = cells["count"]
    assert (a, b, c, d) == (80, 120, 240, 560)
    measures = Rule((), a, b, c, d)
    assert (measures.s1, measures.s2, measures.s3) == pytest.approx((0.64, 0.1, 0.1818), abs=5e-5)
    assert cells["t"][0][0] * cells["d"][0][0] == pytest.approx(measures.s2)


def test_the_gains_of_the_tennis_attributes():
    relevance = tablesurvey.compare_classes(TENNIS, "play").relevance()
    assert relevance["attribute"].to_list() == ["outlook", "humidity", "wind", "temperature"]
    gains = relevance["information_gain"]
    assert gains.to_list() == pytest.approx([0.2467, 0.1518, 0.0481, 0.0292], abs=5e-5)
    assert gains[0] / relevance["uncertainty"][0] == pytest.approx(0.9403, abs=5e-5)


def test_id3_grows_quinlans_tree(tmp_path):
    printed = run(tree, saved(TENNIS, tmp_path), "--target", "play", "--types", "play=category")
    assert printed.splitlines() == [
        "outlook = overcast: yes (4)",
        "outlook = rain",
        "│   wind = strong: no (2)",
        "│   wind = weak: yes (3)",
        "outlook = sunny",
        "│   humidity = high: no (3)",
        "│   humidity = normal: yes (2)",
    ]
    root = tablesurvey.decision_tree(TENNIS, "play", **AS_WORDS).to_dict()
    assert root["counts"] == {"no": 5, "yes": 9}
    gains = [branch["gain"] for branch in root["branches"][1:]]
    assert gains == pytest.approx([0.9710, 0.9710], abs=5e-5)
    assert tablesurvey.compare_classes(TENNIS, "play", **AS_WORDS).tree().to_dict() == root


def expected_tuples(status):
    rows = STUDENTS.filter(status=status).drop("status")
    return sorted(rows.group_by(pl.exclude("count")).sum().rows())


def found_tuples(answer, name):
    tuples = [t for t in answer["tuples"] if t["class"] == name]
    return sorted((*t["values"].values(), t["count"]) for t in tuples)


def test_the_characteristics_query_runs_as_written():
    answer = json.loads(run(mine, UNIVERSITY / "characteristics.dmql", "--json"))
    assert found_tuples(answer, "Science_Students") == expected_tuples("graduate")
    assert {a["attribute"]: (a["action"], a["level"]) for a in answer["attributes"]} == {
        "name": ("removed", None),
        "gender": ("kept", "gender"),
        "major": ("generalised", "faculty"),
        "birth_place": ("generalised", "birth_country"),
        "birth_date": ("generalised", "age_range"),
        "residence": ("removed", None),
        "phone#": ("removed", None),
        "gpa": ("generalised", "grade"),
    }


def test_the_comparison_query_runs_as_written():
    answer = tablesurvey.mine(UNIVERSITY / "comparison.dmql")
    assert found_tuples(answer.to_dict(), "graduate_students") == expected_tuples("graduate")
    undergraduates = found_tuples(answer.to_dict(), "undergraduate_students")
    assert undergraduates == expected_tuples("undergraduate")
    gains = answer.relevance().filter("candidate")["information_gain"].to_list()
    assert gains == pytest.approx([0.5971, 0.4490, 0.2115, 0.0407, 0.0003], abs=1.5e-4)


def test_analytical_characterisation_of_the_generated_students_gives_w0():
    answer = tablesurvey.mine(UNIVERSITY / "characteristics.dmql", relevance_threshold=0.1)
    assert weights_of(answer.to_dict()) == W0


def test_the_3_4_5_rule_cuts_the_textbooks_profits():
    middle = [-159 + 1997 * i / 900 for i in range(901)]
    tails = [-351, -250, *[-159] * 48, *[1838] * 47, 2500, 3500, 4700]
    profits = pl.DataFrame({"profit": middle + tails})
    levels = {
        lv["level"]: lv for lv in tablesurvey.concept_hierarchies(profits).to_dict()["profit"]
    }
    assert levels["ranges"]["cuts"] == [0, 1000, 2000]
    # From -400 to 5000, the four ranges are split into 4, 5, 5 and 3.
    assert levels["fine ranges"]["cuts"] == [
        *range(-300, 0, 100),
        *range(0, 2000, 200),
        *range(2000, 5000, 1000),
    ]
