"""A damaged survey is named, stops nothing else, and is repaired by a rerun."""

import json
import shutil

import pytest
from click.testing import CliRunner

import tablesurvey
from tablesurvey.commands import stored
from tablesurvey.flows import publishing

FILES = "entry.json survey.json source.json digest.json clusters.json model.npz labels.parquet"


def run(workspace, rows, name="parcels"):
    """Rendering is slow, and no part of what is tested here."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publishing, "render_report", lambda *_: {"report.html": b"<html></html>"})
        found = tablesurvey.survey(rows, name=name, variants="auto", workspace=workspace)
    return found.to_dict()["dataset"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory, parcels):
    workspace = tmp_path_factory.mktemp("whole")
    for seed, name in ((0, "parcels"), (1, "parcels"), (0, "other")):
        run(workspace, parcels(seed), name)
    return workspace


@pytest.fixture
def workspace(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "surveys")


def listed(workspace):
    result = CliRunner().invoke(stored.list_surveys, ["--json", "--workspace", str(workspace)])
    return {row["dataset"]: row["version"] for row in json.loads(result.stdout)}, result.stderr


@pytest.mark.parametrize("name", [*FILES.split(), "columns.parquet", "checksums.json"])
def test_a_file_cut_short_is_named_by_list_and_by_opening(workspace, name):
    (file,) = workspace.glob(f"datasets/parcels/v2/*/{name}")
    file.write_bytes(file.read_bytes()[:20])
    versions, notes = listed(workspace)
    assert versions == {"other": 1, "parcels": 1} and f"{file.parent} is damaged: {name}" in notes
    with pytest.raises(tablesurvey.InputError, match=f"damaged: {name}"):
        tablesurvey.open_survey("parcels", workspace)


@pytest.mark.parametrize("name", ["v2/*/report.html", "v2/*/entry.json", "history.json"])
def test_a_rerun_repairs_the_same_version(workspace, parcels, name):
    (file,) = workspace.glob(f"datasets/parcels/{name}")
    file.unlink()
    assert "damaged" in listed(workspace)[1]
    assert run(workspace, parcels(1)) == {"name": "parcels", "version": 2, "baseline": "v1"}
    assert file.exists() and listed(workspace) == ({"other": 1, "parcels": 2}, "")


def test_open_never_prints_the_path_of_a_report_that_is_gone(workspace):
    next(workspace.glob("datasets/other/v1/*/report.html")).unlink()
    result = CliRunner().invoke(stored.open_report, ["other", "--workspace", str(workspace)])
    assert not result.stdout and "report.html is missing" in str(result.exception)


def test_a_new_version_is_compared_with_the_last_whole_one(workspace, parcels, caplog):
    (file,) = workspace.glob("datasets/parcels/v2/*/digest.json")
    file.write_bytes(file.read_bytes().replace(b"600", b"900"))
    assert run(workspace, parcels(2)) == {"name": "parcels", "version": 3, "baseline": "v1"}
    assert f"{file.parent} is damaged" in caplog.text
