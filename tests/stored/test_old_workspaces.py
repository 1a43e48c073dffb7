"""Workspaces that releases wrote open whole. v1 is the even rows of the penguins, v2 the odd."""

import json
import tarfile
from pathlib import Path

import polars as pl
import pytest

import tablesurvey
from tablesurvey.flows.store.dataset import FORMAT
from tablesurvey.flows.store.workspace import Workspace


@pytest.fixture(params=range(1, FORMAT + 1))
def workspace(request, command):
    with tarfile.open(Path(__file__).with_name(f"format-{request.param}.tar.xz")) as archive:
        archive.extractall(command.workspace, filter="data")
    return command.workspace


def test_a_stored_survey_gives_all_that_it_did(workspace, penguins_csv, tmp_path):
    rows = tablesurvey.read_table(penguins_csv)[::2]
    (folder,) = workspace.glob("datasets/penguins/v1/*")
    survey = tablesurvey.open_survey("penguins@v1", workspace, source=rows)
    assert survey.to_dict() == json.loads((folder / "survey.json").read_bytes())
    assert survey.labels.equals(pl.read_parquet(folder / "labels.parquet").to_series())
    assert survey.assign(rows).to_list() == survey.labels.to_list()
    assert survey.labelled().select("species", "cluster").n_unique() == 3
    assert survey.charts["projection"].to_dict()["datasets"]
    assert survey.to_html(tmp_path / "r.html").read_bytes() == (folder / "report.html").read_bytes()


def test_its_frames_have_nulls_for_what_it_lacks(workspace, penguins_csv):
    rows = tablesurvey.read_table(penguins_csv)[::2]
    survey = tablesurvey.open_survey("penguins@v1", workspace, source=rows)
    mass = survey.variables.row(by_predicate=pl.col("name") == "body_mass_g", named=True)
    assert (mass["max"], mass["median"]) == (rows["body_mass_g"].max(), None)
    assert survey.clusters["rows"].sum() == survey.labels.count()
    assert survey.alerts["id"].count() == survey.subgroups.height == 0
    assert survey.rows(cluster=1).height == (survey.labels == 1).sum()
    assert "172 rows" in survey._repr_html_()
    assert tablesurvey.open_survey("penguins@v2", workspace).changes["severity"][0] == "alarm"


def test_its_history_goes_on(workspace, command, penguins_csv):
    assert [row["alarms"] for row in command.json("list", "penguins")] == [0, 1]
    (change,) = command.json("compare", "penguins@v2", "penguins@v1")["changes"][:1]
    assert change["variables"] == ["body_mass_g"]
    old = tablesurvey.open_survey("penguins@v1", workspace).to_dict()
    chosen = {"name": "penguins", "target": "sex", "workspace": workspace}
    known = tablesurvey.survey(tablesurvey.read_table(penguins_csv)[::2], **chosen).to_dict()
    assert known["dataset"]["version"] == 1
    new = tablesurvey.survey(penguins_csv, baseline="v1", **chosen).to_dict()
    assert new["dataset"] == {"name": "penguins", "version": 3, "baseline": "v1"}
    for key in ("id", "name", "colour"):
        assert [c[key] for c in new["clusters"]] == [c[key] for c in old["clusters"]]


def test_it_gets_a_dashboard(workspace, penguins_csv):
    Workspace(workspace).write_index()
    page = (workspace / "datasets/penguins/index.html").read_text()
    mean = tablesurvey.read_table(penguins_csv)[::2]["body_mass_g"].mean()
    assert f"<title>v1: {mean:.0f}; year 2007 to 2009</title>" in page and 'class="alarmed"' in page
    assert "Last checked" in page and ">Alarm<" in (workspace / "index.html").read_text()


def test_its_versions_count_as_history(workspace, penguins_csv):
    rows = tablesurvey.read_table(penguins_csv)
    chosen = {"name": "penguins", "variants": "auto", "workspace": workspace}
    for part in (rows[1::2], rows.sample(172, seed=0)):
        tablesurvey.survey(part, **chosen)
    # Only with v1 are there three sound versions. v2 has an alarm.
    change = tablesurvey.compare(tablesurvey.open_survey("penguins", workspace), rows[::5])[0]
    assert (change["severity"], change["kind"]) == ("alarm", "row_count")


@pytest.fixture
def guessed(tmp_path, monkeypatch):
    """Surveys by 0.1.0 of files that are now read otherwise, beside those files and later ones.

    Each file has 300 rows, in two groups that `flag` tells apart, with NA, -999 and dates as
    digits. `p0.parquet` is dataset p. `c0.csv` is c, and adds weights in kg and a Total that does
    not add up. `s0.csv` is s, and adds a comment line among the rows, which was kept as a row.
    """
    with tarfile.open(Path(__file__).with_name("read-by-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("source", ["p0.parquet", "c0.csv"])
def test_a_source_that_is_now_read_otherwise_keeps_its_labels(guessed, source):
    survey = tablesurvey.open_survey(source[0], guessed)
    rows = survey.labelled()
    assert (rows.height, rows.select("flag", "cluster").n_unique()) == (300, 2)
    assert survey.contrast(1, 2)["rule"]["d"] == 1
    assert survey.assign(source).head(300).equals(survey.labels)


def test_a_frame_that_is_now_read_otherwise_keeps_its_labels(guessed):
    rows = pl.read_parquet("p0.parquet")
    assert tablesurvey.open_survey("p", guessed, source=rows).labelled().height == 300
    with pytest.raises(tablesurvey.InputError, match="no longer holds"):
        tablesurvey.open_survey("p", guessed, source=rows.reverse()).labelled()


def test_labels_never_slip_onto_other_rows(guessed):
    """Without the comment and with the Total, the rows are as many as before."""
    with pytest.raises(tablesurvey.InputError, match="now read as other rows"):
        tablesurvey.open_survey("s", guessed).labelled()


@pytest.mark.parametrize("source", ["p1.parquet", "c1.csv"])
def test_the_upgrade_alone_raises_no_alarm(guessed, source):
    old = tablesurvey.open_survey(source[0], guessed)
    changes = tablesurvey.survey(source, previous=old, variants="auto").to_dict()["changes"]
    assert {change["severity"] for change in changes} == {"note"}
