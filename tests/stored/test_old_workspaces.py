"""Workspaces that releases wrote open whole. v1 is the even rows of the penguins, v2 the odd."""

import json
import tarfile
from pathlib import Path

import polars as pl
import pytest

import tablesurvey
from tablesurvey.flows.store.dataset import FORMAT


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
