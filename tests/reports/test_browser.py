"""Whole reports in Chromium. `visit` fails a test on any console error or request."""

from datetime import date, timedelta
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from pypdf import PdfReader

import tablesurvey
from tablesurvey.reports.render import render

NAMES = [
    "a.b",
    "a[0]",
    "a\\b",
    'it\'s "x"',
    "a:b",
    "sum(x)",
    "two\nlines",
    "__proto__",
    "</script><b>x</b>",
    "{{< env HOME >}}",
    "**bold** `x` $y$",
    "温度 " + "very_long_" * 12,
]
VALUES = ["<img src=x onerror=alert(1)>", "{{< meta title >}}", "constructor"]
DATASET = "<i>{{< env HOME >}}</i> *mine*"


def blobs(n_rows, n_columns, n_groups):
    random = np.random.default_rng(0)
    groups = np.arange(n_rows) % n_groups
    centres = random.normal(scale=6, size=(n_groups, n_columns))
    return centres[groups] + random.normal(size=(n_rows, n_columns)), groups


@pytest.fixture(scope="module")
def report_of(quarto, tmp_path_factory):
    def write(source, pdf=False, **settings):
        folder = tmp_path_factory.mktemp("report")
        render(tablesurvey.survey(source, **settings).findings, folder, quarto, pdf)
        return folder / "report.html"

    return write


@pytest.fixture(scope="module")
def penguins(browser, report_of, penguins_csv):
    return report_of(penguins_csv, target="island")


@pytest.fixture(scope="module")
def hostile(browser, report_of):
    numbers, groups = blobs(300, len(NAMES), 3)
    frame = pl.DataFrame(dict(zip(NAMES, numbers.T, strict=True))).with_columns(
        kind=pl.Series([VALUES[group] for group in groups]),
        day=pl.Series([date(2024, 1, 1) + timedelta(days=i // 2) for i in range(300)]),
    )
    return report_of(frame, pdf=True, name=DATASET, target="kind")


def lit_share(page, name):
    """The share of a chart's marks that are not dimmed."""
    chart = page.locator(f'[data-chart="{name}"]')
    chart.scroll_into_view_if_needed()
    expect(chart).to_have_attribute("data-drawn", "")
    return chart.evaluate(
        """(chart) => { const marks = [...chart.querySelectorAll(".role-mark > [opacity]")];
            return marks.filter((m) => m.getAttribute("opacity") > 0.2).length / marks.length; }"""
    )


def projection_labels(page):
    chart = page.locator('[data-chart="projection"]')
    chart.scroll_into_view_if_needed()
    return chart.locator(".mark-text.role-mark text")


def test_the_first_screen_has_linked_findings_beside_a_picture(penguins, visit):
    page = visit(penguins, width=1440, height=900)
    findings = page.locator(".findings li")
    assert 5 <= findings.count() <= 8
    expect(findings.last).to_be_in_viewport(ratio=1)
    expect(page.locator(".picture svg")).to_be_in_viewport(ratio=1)
    assert all(finding.locator("a").count() for finding in findings.all())
    findings.filter(has_text="is more common").locator("a").first.click()
    expect(page.locator("#subgroups")).to_be_in_viewport()
    expect(page.get_by_role("navigation", name="Contents")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("name", ["penguins", "hostile"])
def test_every_chart_draws_marks_and_every_link_has_one_target(name, request, visit, draw_all):
    page = visit(request.getfixturevalue(name), height=2000)
    marks = draw_all(page)
    assert {"subgroups", "scree", "map", "u-matrix", "tree", "plane-1", "associations"} <= set(
        marks
    )
    assert [name for name, n_marks in marks.items() if not n_marks] == []
    ids = page.evaluate("[...document.querySelectorAll('main [id]')].map((e) => e.id)")
    links = page.evaluate("[...document.querySelectorAll('a')].map((a) => a.hash.slice(1))")
    assert len(ids) == len(set(ids))
    assert set(links) <= set(ids)
    assert "" not in page.locator("figcaption").all_text_contents()


def test_names_and_values_show_as_typed(hostile, visit):
    page = visit(hostile)
    assert page.locator("h1").text_content() == DATASET
    assert page.locator(".variable h3").all_text_contents() == [*NAMES, "kind", "day"]
    assert page.locator("main :is(img, b, i)").count() == 0
    printed = "".join(p.extract_text() for p in PdfReader(hostile.with_suffix(".pdf")).pages)
    for words in [DATASET, *NAMES[:-1], *VALUES]:
        assert "".join(words.split()) in "".join(printed.split())


def test_choosing_a_cluster_or_a_class_lights_it_in_every_view(penguins, visit):
    page = visit(penguins)
    page.get_by_text("Trees, base clusters").click()
    views = ["projection", "map", "tree"]
    assert [lit_share(page, name) for name in views] == [1] * 3
    histogram = page.locator(".variable", has_text="bill_length_mm").first
    histogram.scroll_into_view_if_needed()
    colours = (
        "(card) => new Set([...card.querySelectorAll('.role-mark > path')]"
        ".map((mark) => mark.getAttribute('fill'))).size"
    )
    expect(histogram.locator(".chart")).to_have_attribute("data-drawn", "")
    assert histogram.evaluate(colours) > 2

    page.locator(".picker [data-node]").first.focus()
    page.keyboard.press("Enter")
    expect(histogram.locator(".chart")).to_have_attribute("data-drawn", "")
    assert histogram.evaluate(colours) == 2  # the cluster's, and grey for all rows
    assert all(0 < lit_share(page, name) < 1 for name in views)
    expect(page.locator(".cluster.chosen")).to_have_count(1)

    page.keyboard.press("Escape")
    assert lit_share(page, "map") == 1

    page.locator(".picker [data-class]").first.click()
    histogram.scroll_into_view_if_needed()
    expect(histogram.locator(".chart")).to_have_attribute("data-drawn", "")
    assert histogram.evaluate(colours) == 2
    assert 0 < lit_share(page, "subgroups") < 1
    expect(page.locator(".class.chosen")).to_have_count(1)


def test_a_click_on_the_map_chooses_and_its_tooltip_gives_original_units(penguins, visit):
    page = visit(penguins)
    assert lit_share(page, "map") == 1
    unit = page.locator('[data-chart="map"] .role-mark > path').first
    unit.hover()
    expect(page.get_by_role("tooltip")).to_contain_text(" row")
    expect(page.get_by_role("tooltip")).to_contain_text("_mm: ")
    unit.click()
    expect(page.locator('.picker [aria-pressed="true"]')).to_have_count(1)


def test_the_level_control_changes_cards_and_labels(penguins, visit):
    page = visit(penguins)
    control = page.locator(".picker select")
    labels = control.locator("option").all_text_contents()
    assert len(labels) > 1
    for label in labels:
        control.select_option(label=label)
        n_clusters = int(label.split()[0])
        expect(page.locator("[data-level]:visible .cluster")).to_have_count(n_clusters)
        expect(page.locator(".picker [data-node]")).to_have_count(n_clusters)
        expect(projection_labels(page)).to_have_count(n_clusters)


def test_variables_can_be_searched_and_sorted(penguins, visit):
    page = visit(penguins)
    shown = page.locator(".variable:visible h3")
    page.get_by_label("Search variables").fill("BILL")
    expect(shown).to_have_text(["bill_length_mm", "bill_depth_mm"])
    page.locator('[data-name="variables"] a', has_text="year").click()
    expect(shown).to_have_count(8)
    page.get_by_label("Sort by").select_option(label="Missing values")
    expect(shown.first).to_have_text("sex")
    page.get_by_label("Sort by").select_option(label="Relevance")
    expect(shown.first).to_have_text("species")


def test_the_button_copies_a_rules_sql(penguins, visit):
    page = visit(penguins, permissions=["clipboard-read", "clipboard-write"])
    box = page.locator(".cluster:visible .copyable").first
    box.get_by_role("button", name="Copy SQL").click()
    expect(box.get_by_role("button")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.endswith(f"WHERE {box.locator('code').text_content()};")


def test_a_table_can_be_saved_from_the_page(penguins, visit):
    page = visit(penguins)
    with page.expect_download() as download:
        page.get_by_label("Save as CSV: variables").click()
    assert (
        download.value.path().read_bytes()
        == (penguins.parent / "tables/variables.csv").read_bytes()
    )


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_every_table_and_chart_can_be_saved(penguins, visit):
    page = visit(penguins)
    assert page.locator(".sheet:has(tbody tr):not(:has(.save))").count() == 0
    assert page.get_by_label("Save as PNG").count() == page.locator(".chart").count()
    _, rows = saved(page, page.locator("#first-rows + .sheet .save"))
    assert pl.read_csv(rows, null_values="(missing)").row(0)[:4] == (
        "Adelie",
        "Torgersen",
        39.1,
        18.7,
    )
    name, drawing = saved(page, page.get_by_label("Save as SVG: Distribution of species"))
    assert name == "species.svg"
    assert "152 (44%)" in "".join(ElementTree.fromstring(drawing).itertext())
    _, picture = saved(page, page.get_by_label("Save as PNG: Distribution of species"))
    assert picture.startswith(b"\x89PNG") and len(picture) > 5_000


def test_a_link_opens_what_is_folded_over_its_target(penguins, visit):
    page = visit(penguins)
    page.get_by_role("link", name="See why").click()
    expect(page.locator("#preprocessing")).to_be_in_viewport()


def test_on_a_phone_text_keeps_its_size_and_focus_stays_below_the_bar(penguins, visit):
    page = visit(penguins, width=390, height=700)
    page.evaluate("document.querySelectorAll('details').forEach((d) => { d.open = true; })")
    for name in ("associations", "concept-tree-indented"):
        chart = page.locator(f'[data-chart="{name}"]')
        chart.scroll_into_view_if_needed()
        expect(chart).to_have_attribute("data-drawn", "")
        drawing = chart.locator("svg")
        assert drawing.bounding_box()["width"] == float(drawing.get_attribute("width"))
    assert not any("…" in label for label in chart.locator("text").all_text_contents())
    assert drawing.bounding_box()["width"] <= chart.bounding_box()["width"]
    page.locator("summary").last.focus()
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
        focused, bar = (page.locator(each).bounding_box() for each in (":focus", ".sidebar"))
        assert focused["y"] >= bar["height"] or focused["height"] > 300


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_axe_finds_nothing_serious(penguins, visit, draw_all, scheme, width):
    page = visit(penguins, width=width, height=2000, color_scheme=scheme)
    draw_all(page)
    violations = Axe().run(page).response["violations"]
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    assert [(v["id"], v["nodes"][0]["html"][:200]) for v in serious] == []


def test_the_theme_follows_the_system_and_its_button(penguins, visit):
    page = visit(penguins, color_scheme="dark")
    label = projection_labels(page).first
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 30)")
    expect(label).to_have_attribute("fill", "#14181e")
    page.get_by_role("button", name="Light", exact=True).click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(label).to_have_attribute("fill", "#ffffff")


def test_long_names_fit_a_phone(hostile, visit, draw_all):
    page = visit(hostile, width=360, height=3000)
    marks = draw_all(page)
    assert "projection" in marks and all(marks.values())
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_wide_table_draws_only_the_charts_in_view(browser, report_of, visit):
    page = visit(report_of(pl.DataFrame(blobs(200, 300, 3)[0]), variants=["auto"]))
    assert page.locator(".chart").count() > 300
    assert page.locator(".chart[data-drawn]").count() < 10
    page.get_by_label("Search variables").fill("column_299")
    page.locator(".variable:visible").scroll_into_view_if_needed()
    expect(page.locator(".variable:visible .role-mark > path").first).to_be_attached()


def test_links_stay_inside_a_notebooks_frame(visit, tmp_path, penguins_csv):
    notebook = tmp_path / "notebook.html"
    shown = tablesurvey.survey(penguins_csv, variants=["auto"]).show()._repr_html_()
    notebook.write_text(f'<meta charset="utf-8">{shown}', encoding="utf-8")
    frame = visit(notebook).frame_locator("iframe")
    expect(frame.locator(".picture svg")).to_be_visible()
    frame.get_by_role("link", name="Variables", exact=True).click()
    expect(frame.locator("#variables")).to_be_in_viewport()
