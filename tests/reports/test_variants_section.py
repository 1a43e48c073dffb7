import re

import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.document import DataTable, Figure, Paragraph, plain, walk
from tablesurvey.reports.outline import outline
from tablesurvey.reports.render import render

RECIPES = {
    "by_x": {"base": "standard", "leave_out": ["y"]},
    "by_y": {"base": "standard", "leave_out": ["x"]},
    "broken": {"leave_out": ["no such column"]},
}


def section(findings):
    return next(b for b in outline(findings).blocks if getattr(b, "anchor", "") == "variants")


def survey_corners(*variants):
    """Four groups at the corners of a square, with 70% of the rows on its left side."""
    random = np.random.default_rng(0)
    corners = random.random((900, 2)) < [0.3, 0.4]
    frame = pl.from_numpy(random.normal(12 * corners), ["x", "y"])
    return tablesurvey.survey(frame, variants=variants, recipes=RECIPES)


@pytest.fixture(scope="module")
def survey():
    return survey_corners("standard", "range", "by_x", "broken")


@pytest.fixture(scope="module")
def parts(survey):
    blocks = walk([section(survey.findings)])
    return {block.name: block for block in blocks if isinstance(block, Figure | DataTable)}


def test_matched_clusters_keep_the_colour_of_the_leader(survey, parts):
    expected = {str(cluster["id"]): cluster["colour"] for cluster in survey.to_dict()["clusters"]}
    for name in ("variant-1-projection", "variant-2-projection", "variant-2-map"):
        labels = parts[name].chart.data["labels"]
        assert {row["label"]: row["colour"] for row in labels} == expected


def test_ribbons_fill_the_bars_at_both_ends(parts):
    data = parts["variant-3-flows"].chart.data

    def height(rows, x):
        return sum(row["bottom"] - row["top"] for row in rows if row["x"] == x)

    assert [sum(bar["x"] == x for bar in data["bars"]) for x in (0, 1)] == [4, 2]
    for x in (0, 1):
        assert height(data["ribbons"], x) == pytest.approx(height(data["bars"], x), abs=0.005)


def test_each_variant_has_its_verdict_and_rules(parts):
    overview = [[plain(cell) for cell in row[:2]] for row in parts["variants"].rows]
    assert overview == [
        ["standard", "4 clear clusters"],
        ["range", "4 clear clusters"],
        ["by_x", "2 clear clusters"],
    ]
    rules = [row for row in parts["variant-rules"].rows if plain(row[1]) == "by_x"]
    assert [(plain(row[3])[:4], plain(row[4])) for row in rules] == [("x is", "100%")] * 2


def test_a_variant_that_raises_is_reported_with_its_reason(survey):
    blocks = section(survey.findings).blocks
    (warning,) = [b for b in blocks if isinstance(b, Paragraph) and b.tone == "warning"]
    assert str(warning.text).startswith("broken gave no result.")
    assert "no such column" in str(warning.text)


def test_groups_that_the_leader_lacks_get_letters_and_colours_of_their_own():
    blocks = walk([section(survey_corners("by_x", "by_y").findings)])
    (table,) = [b for b in blocks if isinstance(b, DataTable) and b.name == "variant-groups"]
    assert [plain(row[0]) for row in table.rows][2:] == ["A · Low y", "B · High y"]
    assert len({row[0].colour for row in table.rows}) == 4


def test_the_advice_comes_first_and_its_figures_are_those_of_the_table(survey, parts):
    blocks = list(walk(section(survey.findings).blocks))
    opening = str(blocks[0].text)
    assert opening.startswith("Use the variant standard. It finds 4 clear clusters.")
    table = next(block for block in blocks if isinstance(block, DataTable))
    assert [plain(cell) for cell in table.header] == ["", "standard", "range", "by_x"]
    rows = {plain(row[0]): [plain(cell) for cell in row[1:]] for row in table.rows}
    assert rows["What it does"][2] == "As standard, but for your changes to y"
    assert rows["What divides them"][2] == "x"
    for place, label in enumerate(["Steadiness", "Rule fit", "Agrees with standard"], 3):
        assert rows[label] == [plain(row[place]) for row in parts["variants"].rows]
    assert re.findall(r"\d\.\d\d", opening) == [rows["Steadiness"][0], rows["Rule fit"][0]]
    recommended = [entry.get("recommended") for entry in survey.to_dict()["variants"]]
    assert recommended == [True, False, False, None]


def test_a_private_survey_names_no_group_by_a_rare_value():
    random = np.random.default_rng(0)
    frame = pl.from_numpy(random.normal(12 * (random.random((300, 2)) < 0.5)), ["x", "y"])
    frame = frame.with_columns(who=pl.Series(["Rarename"] * 3 + ["Usual", "Other", "Third"] * 99))
    found = tablesurvey.survey(frame, variants="by_x,by_y", recipes=RECIPES, private=True)
    shown = repr(section(found.findings))
    assert "High y" in shown
    assert "Rarename" not in shown + repr(found.findings.variants)


def test_seven_variants_fit_a_laptop_window(penguins_csv, quarto, visit, draw_all, tmp_path):
    names = ["auto", "standard", "range", "robust", "log", "logistic", "rank"]
    render(tablesurvey.survey(penguins_csv, variants=names).findings, tmp_path, quarto, False)
    page = visit(tmp_path / "report.html", width=1280)
    table = page.locator(".variant-table table").first
    assert table.is_visible()
    assert table.locator("th").all_inner_texts() == names
    marks = draw_all(page)
    assert all(marks[f"variant-{place}-projection"] for place in range(1, 8))
    too_wide = """(parts) => parts.filter((part) => part.scrollWidth > part.clientWidth + 1
        || part.getBoundingClientRect().right > innerWidth).map((part) => part.outerHTML)"""
    parts = page.locator('html, .variant-table :is(.scrolls, th, td), [data-chart^="variant-"]')
    assert parts.evaluate_all(too_wide) == []
    assert not re.search("preprocessing|recipe", page.inner_text("body"), re.IGNORECASE)
