"""What a survey with a target says, in the report and in the JSON."""

import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.document import Code, Section, walk
from tablesurvey.reports.outline import outline

N = 900
RANDOM = np.random.default_rng(0)
MINUTES, AGE, CHANCE = (RANDOM.random((3, N)) * 100).round(1)
LEFT = np.where(MINUTES > 80, 85, 10) > CHANCE


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    path = tmp_path_factory.mktemp("drivers") / "customers.csv"
    pl.DataFrame(
        {
            "minutes": MINUTES,
            "charge": (MINUTES * 0.17).round(2),
            "age": AGE,
            "closed": np.where(LEFT, "by phone", "open"),
            "Churn": np.where(LEFT, "Yes", "No"),
        }
    ).write_csv(path)
    return path


@pytest.fixture(scope="module")
def survey(customers):
    return tablesurvey.survey(customers, target="Churn", variants=["auto"])


def test_the_report_opens_on_the_drivers_in_the_tables_own_words(survey):
    findings = survey.to_dict()["findings"]
    assert findings[1] == (
        f"Churn is Yes in {LEFT.mean():.0%} of 900 rows. It goes most with minutes. "
        "closed gives it away and was set aside."
    )
    assert findings[2].startswith("Churn = Yes is more common where minutes is ")
    sections = [block for block in outline(survey.findings).blocks if isinstance(block, Section)]
    assert sections[0].anchor == "drivers"
    assert {(c["value"], c["name"]) for c in survey.to_dict()["classes"]} == {
        (True, "Yes"),
        (False, "No"),
    }
    assert survey.contrast("Yes", "No", classes=True) == survey.contrast(True, False, classes=True)


def test_the_trees_classes_keep_their_spelling(customers):
    counts = tablesurvey.decision_tree(customers, "Churn").to_dict()["counts"]
    assert counts == {"Yes": LEFT.sum(), "No": N - LEFT.sum()}


def test_leaks_and_copies_are_in_no_rule(survey):
    document = survey.to_dict()
    drivers = document["drivers"]
    assert drivers["base"] == pytest.approx(LEFT.mean())
    assert drivers["leaks"] == ["closed"]
    assert [(v["variable"], v["copies"]) for v in drivers["variables"]] == [
        ("minutes", ["charge"]),
        ("age", []),
    ]
    rules = [*drivers["subgroups"], *(each["rule"] for each in document["classes"])]
    used = {condition["variable"] for rule in rules for condition in rule["conditions"]}
    used |= {axis.attribute for axis in survey.findings.concepts.induction.relation.axes}
    assert {"minutes"} <= used <= {"minutes", "age"}


def test_leaks_can_be_kept(customers):
    kept = tablesurvey.survey(customers, target="Churn", keep_leaks=True, variants=["auto"])
    drivers = kept.to_dict()["drivers"]
    assert (drivers["leaks"], drivers["variables"][0]["variable"]) == ([], "closed")


def test_each_variable_has_an_effect_curve_and_a_card_split_by_class(survey):
    figures = {figure.name: figure for figure in outline(survey.findings).figures}
    assert {"subgroups", "effect-c0", "effect-c2"} <= set(figures)
    data = figures["variable-c0"].chart.data
    lit = [part["place"] for part in data["parts"] if part["lit"]]
    by_part = np.sum([bar["counts"] for bar in data["bars"]], axis=0)
    assert by_part[lit].tolist() == [N - LEFT.sum(), LEFT.sum(), 0]
    assert survey.charts["effect-c0"].to_dict()["datasets"]["points"]


def test_a_target_that_goes_with_nothing_is_given_no_rule():
    frame = pl.DataFrame({"minutes": MINUTES, "age": AGE, "odd": CHANCE < 30})
    survey = tablesurvey.survey(frame, target="odd", variants=["auto"])
    document = survey.to_dict()
    assert document["findings"][1].endswith("no single variable. No subgroup stands out.")
    assert [each["rule"]["weak"] for each in document["classes"]] == [True, True]
    parts = [b for b in outline(survey.findings).blocks if isinstance(b, Section)]
    shown = walk(part for part in parts if part.anchor in ("drivers", "classes"))
    assert not any(isinstance(block, Code) for block in shown)
