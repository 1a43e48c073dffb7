"""The index pages and a report's alarms in Chromium, through the life of one feed."""

import shutil
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import tablesurvey
from tablesurvey.flows import publishing
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.reports.index.facts import Attempt

PHONE = 360
DASHBOARD = "datasets/parcels/index.html"


@pytest.fixture(scope="module")
def stages(browser, tmp_path_factory, parcels):
    """A copy of the workspace after each run. Only the reports that are opened are rendered."""
    home = tmp_path_factory.mktemp("feed")
    source, copies = home / "parcels.csv", {}

    def month(n):
        days = pl.Series([date(2024, n, 1 + row % 28) for row in range(600)])
        return parcels(n).with_columns(sent=days)

    def run(stage, rows=None):
        if rows is not None:
            rows.write_csv(source)
        try:
            tablesurvey.survey(source, variants="auto", workspace=home / "surveys")
        finally:
            copies[stage] = shutil.copytree(home / "surveys", home / stage)

    def unrendered(stage, rows):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(publishing, "render_report", lambda *_: {"report.html": b"<html></html>"})
            run(stage, rows)

    unrendered("first", month(1))
    unrendered("second", month(2))
    unrendered("healthy", month(3))
    half = pl.when(pl.int_range(pl.len()) % 2 == 0).then("width")
    run("broken", month(4).with_columns(pl.col("mass") * 1000, half))
    unrendered("unchanged", None)
    run("repaired", month(5))
    source.unlink()
    with pytest.raises(tablesurvey.InputError):
        run("failed")
    return copies


def states(page):
    return page.locator(".state .tag:visible").all_inner_texts()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("name", ["index.html", DASHBOARD])
@pytest.mark.parametrize(
    ("stage", "state", "sentences"),
    [
        ("healthy", "Healthy", ["a new version, v3", "no alarm", "2024-03-01 to 2024-03-28"]),
        ("broken", "Alarm", ["a new version, v4", "2 alarms", "mass is 1000 times"]),
        ("unchanged", "Alarm", ["unchanged: still v4", "2 alarms", "mass is 1000 times"]),
        ("repaired", "Healthy", ["a new version, v5", "The alarms of v4 were repaired"]),
        ("failed", "Failing", ["That run failed: File not found"]),
    ],
)
def test_both_pages_tell_how_the_last_run_ended(stages, visit, name, stage, state, sentences):
    page = visit(stages[stage] / name, width=PHONE)
    assert states(page) == [state] and fits(page)
    for sentence in ["Last checked", *sentences]:
        expect(page.locator(".feed")).to_contain_text(sentence)


def test_the_dashboard_draws_each_series_with_its_range_and_alarms(stages, visit, parcels):
    page = visit(stages["failed"] / DASHBOARD)

    def tips(title, kind="a"):
        figure = page.locator("figure", has=page.get_by_text(title, exact=True))
        return figure.locator(f"{kind} title").all_text_contents()

    assert tips("mass: mean")[0].startswith(f"v1: {parcels(1)['mass'].mean():.3g}")
    assert tips("length: standard deviation")[4].startswith(f"v5: {parcels(5)['length'].std():.3g}")
    titles = page.locator("figcaption b").all_inner_texts()
    assert sum(" · " in title for title in titles) == 3  # the clusters
    for title in titles:
        assert ["predicted" in tip for tip in tips(title)] == [False] * 3 + [True] * 2, title
    assert {title: tip[:2] for title in titles for tip in tips(title, ".alarmed")} == dict.fromkeys(
        ["Missing cells", "Missing: width", "mass: mean", "mass: standard deviation"], "v4"
    )
    row = page.locator('[data-survey^="v4/"]')
    for sentence in ("2024-04-01 to 2024-04-28", "2 alarms, repaired", "Time moved on"):
        expect(row).to_contain_text(sentence)


def test_the_dashboard_is_accessible(stages, visit):
    page = visit(stages["broken"] / DASHBOARD)
    assert [found["id"] for found in Axe().run(page).response["violations"]] == []


def test_a_page_that_no_run_has_rewritten_turns_stale(stages, browser, tmp_path):
    workspace = Workspace(shutil.copytree(stages["healthy"], tmp_path / "surveys"))
    at = datetime.now(UTC)
    attempt = Attempt("unchanged", at, at, 3)
    workspace.record(workspace.dataset("parcels"), attempt, due=at + timedelta(days=1))
    with browser.new_page() as page:
        for hours, state in ((25, "Healthy"), (48, "Stale")):
            page.clock.set_fixed_time(at + timedelta(hours=hours))
            for name in ("index.html", DASHBOARD):
                page.goto((workspace.root / name).as_uri())
                assert states(page) == [state]
        expect(page.get_by_text("A run was due at")).to_be_visible()
        expect(page.locator("time")).to_contain_text("2 days ago")


@pytest.mark.parametrize("width", [1280, PHONE])
def test_a_report_opens_with_its_alarms_and_their_pictures(stages, visit, width):
    page = visit(next(stages["broken"].glob("datasets/*/v4/*/report.html")), width=width)
    expect(page.locator(".alarms > .warning")).to_contain_text("2 alarms since v3")
    expect(page.locator(".alarm .chart svg").first).to_be_in_viewport()
    assert page.locator(".alarm").count() == page.locator(".alarm figure").count() == 2
    banner, findings = (page.locator(part).bounding_box() for part in (".alarms", ".findings"))
    assert banner["y"] < findings["y"] and fits(page)


def test_reports_versions_and_the_index_lead_to_each_other(stages, browser, visit, tmp_path):
    with browser.new_page() as page:
        page.goto((stages["repaired"] / "index.html").as_uri())
        for link, address in (
            ("parcels", "parcels/index.html"),
            ("The latest report, v5", "v5/*/report.html"),
            ("Previous version", "v4/*/report.html"),
            ("Next version", "v5/*/report.html"),
            ("Dashboard", "parcels/index.html"),
            ("v4", "v4/*/report.html"),
            ("All datasets", "repaired/index.html"),
        ):
            page.get_by_role("link", name=link, exact=True).click()
            page.wait_for_url(f"**/{address}")
    # Sent on its own, the report is whole, and has no link that leads nowhere.
    alone = tablesurvey.open_survey("parcels", stages["repaired"]).to_html(tmp_path / "sent.html")
    page = visit(alone)
    assert page.locator(".chart svg").count() and not page.locator('a[href*="index.html"]').count()


def test_the_scripts_are_stored_once(stages):
    first, second = (stages["broken"].parent / "surveys").glob("datasets/*/v*/*/assets/vega.js")
    assert first.samefile(second) and first.stat().st_size > 100_000
