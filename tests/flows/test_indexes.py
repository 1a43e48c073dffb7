"""What the index pages and `list` are told, and how little they read to know it."""

import json
import re
import shutil
from datetime import date, timedelta

import polars as pl
import pytest
from click.testing import CliRunner

import tablesurvey
from tablesurvey.commands import stored
from tablesurvey.flows import publishing
from tablesurvey.flows.attempts import recording_failure
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store import briefs
from tablesurvey.flows.store.attempts import now
from tablesurvey.flows.store.workspace import Workspace


def run(workspace, rows, name="p", **chosen):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publishing, "render_report", lambda *_: {"report.html": b"<html></html>"})
        return tablesurvey.survey(rows, name=name, variants="auto", workspace=workspace, **chosen)


def pages(workspace):
    return [(workspace / name).read_text() for name in ("index.html", "datasets/p/index.html")]


def listed(workspace, *options):
    return CliRunner().invoke(stored.list_surveys, [*options, "--workspace", str(workspace)]).stdout


@pytest.fixture(scope="module")
def alarmed(tmp_path_factory, parcels):
    workspace = tmp_path_factory.mktemp("alarmed")
    run(workspace, parcels(0))
    run(workspace, parcels(1).with_columns(pl.col("mass") * 1000))
    return workspace


@pytest.fixture
def workspace(alarmed, tmp_path):
    return shutil.copytree(alarmed, tmp_path / "surveys")


def test_accepting_shows_at_once_on_both_pages_and_in_the_list(workspace):
    assert not any("accepted" in text for text in (*pages(workspace), listed(workspace)))
    tablesurvey.accept("p", workspace)
    assert all("1 alarm, accepted" in text for text in (*pages(workspace), listed(workspace)))
    assert all(">Healthy<" in text for text in pages(workspace))


def test_a_repeated_alarm_is_called_so_and_still_shows(workspace, parcels):
    run(workspace, parcels(2).with_columns(pl.col("mass") * 1000))
    assert all("1 alarm, repeated" in text and ">Alarm<" in text for text in pages(workspace))
    rows = json.loads(listed(workspace, "p", "--json"))
    assert [row["standing"] for row in rows] == ["sound", "superseded", "repeated"]


def test_a_run_reads_no_earlier_survey_again(workspace, parcels, monkeypatch):
    read, brief = [], briefs._read_brief
    monkeypatch.setattr(briefs, "_read_brief", lambda *a: read.append(a[1].version) or brief(*a))
    run(workspace, parcels(2))
    assert read == [3]


def test_a_check_that_stores_nothing_draws_nothing_and_gives_the_same_pages(
    workspace, parcels, tmp_path, monkeypatch
):
    parcels(2).write_csv(source := tmp_path / "p.csv")
    run(workspace, source)
    with monkeypatch.context() as patch:
        patch.delattr(briefs, "read_briefs")
        run(workspace, source)
    checked = pages(workspace)
    assert all("unchanged: still v3" in text for text in checked)
    Workspace(workspace).write_index(Workspace(workspace).dataset("p"))
    assert pages(workspace) == checked


def test_a_table_with_only_a_year_has_a_period_too(workspace, parcels):
    run(workspace, parcels(2).with_columns(year=1977 + pl.int_range(pl.len()) % 2))
    assert all("year 1977 to 1978" in text for text in pages(workspace))


def test_the_pages_outlive_their_caches_and_a_deleted_version(workspace):
    before = pages(workspace)
    for name in ("index.json", "status.json"):
        (workspace / "datasets/p" / name).write_text("{")
    Workspace(workspace).write_index()
    assert pages(workspace) == before
    shutil.rmtree(workspace / "datasets/p/v2")
    Workspace(workspace).write_index()
    assert not any("v2/" in text.partition("<script>")[0] for text in pages(workspace))


def test_a_schedule_that_never_succeeded_is_listed_first(workspace):
    tablesurvey.accept("p", workspace)
    failing = recording_failure(Workspace(workspace), "in.csv", Settings(name="Zed <1>"), now())
    with pytest.raises(OSError, match="down"), failing:
        raise OSError("<b>down</b>")
    text = pages(workspace)[0]
    assert text.index("Zed &lt;1&gt;") < text.index("&lt;b&gt;down") < text.index("datasets/p/")


def test_a_private_dashboard_shows_only_what_its_reports_do(workspace, parcels):
    rows = parcels(2).with_columns(
        pl.col("mass").replace(parcels(2)["mass"][0], 6e9),
        year=1977,
        sent=pl.Series([date(1987, 6, 5) + timedelta(days) for days in range(600)]),
    )
    document = run(workspace, rows, private=True).to_dict()
    with (
        pytest.raises(OSError, match="cell"),
        recording_failure(Workspace(workspace), None, Settings(name="p")),
    ):
        raise OSError("a secret cell")
    index, dashboard = pages(workspace)
    for secret in (
        "1987-06",
        "year 1977",
        "secret",
        "1000 times",
        ": mean",
        "deviation",
        "depot is",
    ):
        assert secret not in index + dashboard
    (mass,) = (variable for variable in document["variables"] if variable["name"] == "mass")
    (shown,) = re.findall(r"mass: median</b> <strong>(.*?)<", dashboard)
    assert shown == f"{mass['quantiles']['median']:.3g}"
