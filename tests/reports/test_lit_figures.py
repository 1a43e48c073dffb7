"""What the page shows of a lit group, against DuckDB's counts, in Chromium and in Firefox."""

import os
import re
import shutil
from pathlib import Path
from runpy import run_path

import duckdb
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.render import render

open_firefox = run_path(str(Path(__file__).with_name("firefox.py")))["open_firefox"]

DRAWN = """const drawn = async (chart) => {
    chart.scrollIntoView();
    while (!("drawn" in chart.dataset)) await new Promise((next) => setTimeout(next, 10));
};"""
# For each variable's card: whose figures it says it has, its bars' labels, and the coloured bars.
READ_CARDS = f"""async (choice) => {{ {DRAWN}
    document.querySelector(choice).click();
    const cards = {{}};
    for (const chart of document.querySelectorAll(".variable .chart")) {{
        if (!chart.checkVisibility()) continue;
        await drawn(chart);
        const card = chart.closest(".variable");
        const texts = [...chart.querySelectorAll(".mark-text.role-mark")].map(
            (layer) => [...layer.children].map((text) => text.textContent));
        const bars = [...chart.querySelectorAll(".mark-rect.role-mark")][1].children;
        cards[card.querySelector("h3").textContent] = {{
            whose: card.querySelector(".whose").textContent,
            texts,
            tips: [...bars].map((bar) => bar.__data__.tooltip),
        }};
    }}
    return cards;
}}"""
DIMMED = f"""async ([choice, names]) => {{ {DRAWN}
    document.querySelector(choice).click();
    document.querySelector("#planes").closest("details").open = true;
    const found = [];
    for (const name of names) {{
        const chart = document.querySelector(`[data-chart="${{name}}"]`);
        await drawn(chart);
        const units = [...chart.querySelector(".role-mark").children];
        found.push(units.map((unit) => unit.getAttribute("opacity") < 0.2));
    }}
    return found;
}}"""


@pytest.fixture(scope="module")
def surveyed(quarto, tmp_path_factory, penguins_csv):
    """The report, and the rows with their clusters."""
    folder = tmp_path_factory.mktemp("lit")
    survey = tablesurvey.survey(penguins_csv, target="island", variants=["auto"])
    render(survey.findings, folder, quarto)
    rows = pl.read_csv(penguins_csv, null_values="NA").with_columns(cluster=survey.labels)
    rows.write_parquet(folder / "rows.parquet")
    return folder / "report.html", duckdb.connect().read_parquet(str(folder / "rows.parquet"))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = next(filter(None, map(shutil.which, ["firefox-esr", "firefox"])), None)
    if program is None:
        stop = pytest.fail if os.environ.get("TABLESURVEY_TEST_EVERYTHING") else pytest.skip
        stop("needs firefox on PATH")
    with open_firefox(program, tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture(params=["chromium", "firefox"])
def page(request, surveyed):
    if request.param == "chromium":
        yield request.getfixturevalue("visit")(surveyed[0], height=2000)
        return
    tab = request.getfixturevalue("firefox")
    tab.goto(surveyed[0].as_uri())
    yield tab
    assert not tab.errors


def condition(name, label):
    """The SQL for a bar's label."""
    if label == "(missing)":
        return f"{name} IS NULL"
    forms = {
        r"(.+) to under (.+)": r"x >= \1 AND x < \2",
        r"under (.+)": r"x < \1",
        r"(.+) or more": r"x >= \1",
        r"(.+)": r"x = '\1'",
    }
    found = next(m.expand(sql) for form, sql in forms.items() if (m := re.fullmatch(form, label)))
    return re.sub(r"\bx\b", name, found)


def assert_counted(cards, group):
    def count(where):
        return len(group.filter(where))

    for name, card in cards.items():
        has_figures = len(card["texts"]) == 2
        total = count("TRUE" if has_figures else f"{name} IS NOT NULL")
        assert f": {total} rows" in card["whose"]
        tips = [
            re.match(r"(.+): (\d+) rows? \((.+)% of the group", t).groups() for t in card["tips"]
        ]
        assert sum(int(n) for _, n, _ in tips) == total
        figures = [
            (label, *re.fullmatch(r"(\d+) \((.+)%\)", figure).groups())
            for label, figure in (zip(*card["texts"], strict=True) if has_figures else ())
        ]
        for label, n, percent in tips + figures:
            assert int(n) == count(condition(name, label)), (name, label)
            assert float(percent) == pytest.approx(100 * int(n) / total, abs=0.5)


def test_every_figure_of_a_lit_cluster_is_duckdbs_count(page, surveyed):
    choices = page.evaluate(
        "() => [...document.querySelectorAll('.picker [data-node]')]"
        ".map((choice) => [choice.dataset.node, choice.title])"
    )
    assert len(choices) == 3
    for node, title in choices:
        cards = page.evaluate(READ_CARDS, f'.picker [data-node="{node}"]')
        assert len(cards) == 8
        assert all(card["whose"].startswith(title) for card in cards.values())
        assert_counted(cards, surveyed[1].filter(f"cluster = {title.split()[0]}"))


def test_a_lit_class_has_its_own_figures_or_says_that_it_has_none(page, surveyed):
    cards = page.evaluate(READ_CARDS, '.picker [title="Dream"]')
    assert cards.pop("island")["whose"] == "All rows"
    assert_counted(cards, surveyed[1].filter("island = 'Dream'"))


@pytest.mark.parametrize("choice", [".picker [data-node]", '.picker [title="Dream"]'])
def test_the_u_matrix_and_the_planes_are_lit_like_the_map(page, choice):
    lattice, *others = page.evaluate(DIMMED, [choice, ["map", "u-matrix", "plane-1"]])
    assert 0 < sum(lattice) < len(lattice)
    assert others == [lattice, lattice]


def test_copied_sql_runs_on_the_file_and_selects_the_rules_rows(page, surveyed):
    copied = page.evaluate(
        """async () => {
            const texts = [];
            navigator.clipboard.writeText = async (text) => texts.push(text);
            for (const copy of document.querySelectorAll(".level .copyable button")) copy.click();
            document.querySelector('[data-form="expression"] button').click();
            return texts;
        }"""
    )
    sizes = surveyed[1].aggregate("cluster, count(*)").order("cluster").fetchall()
    *rules, labelled = map(duckdb.connect().sql, copied)
    assert [len(rule) for rule in rules] == [n for _, n in sizes]
    assert labelled.aggregate("cluster, count(*)").order("cluster").fetchall() == sizes
