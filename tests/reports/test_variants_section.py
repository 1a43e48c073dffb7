import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.document import DataTable, Figure, Paragraph, plain, walk
from tablesurvey.reports.outline import outline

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
    assert [plain(row[0]) for row in table.rows][2:] == ["Group A", "Group B"]
    assert len({row[0].colour for row in table.rows}) == 4
