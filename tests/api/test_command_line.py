import os
import pty
from pathlib import Path

import polars as pl
import pytest

import tablesurvey
from tablesurvey.terminal import printable, table_text


@pytest.fixture(scope="module")
def stored(tmp_path_factory, command_in, parcels):
    """A workspace with two versions of `parcels`; the second has mass in grams."""
    command = command_in(tmp_path_factory.mktemp("stored"))
    parcels(0).write_csv(command.folder / "june.csv")
    parcels(1).with_columns(pl.col("mass") * 1000).write_csv(command.folder / "july.csv")
    run = ("run", "--direct", "--name", "parcels", "--fail-on-alarm")
    command(*run, "june.csv")
    command(*run, "july.csv", status=3)
    return command


def test_a_run_shows_progress_then_findings_and_the_report(command, penguins_csv):
    result = command("run", penguins_csv, "--direct")
    assert "Finding clusters" in result.stderr and "\x1b" not in result.stderr + result.stdout
    assert "344 rows" in result.stdout
    report = Path(result.stdout.splitlines()[-1].removeprefix("Report: "))
    assert report.is_relative_to(command.workspace) and "Chinstrap" in report.read_text()


def test_a_terminal_gets_a_progress_display(command, penguins_csv):
    reader, writer = pty.openpty()
    command.environment["TERM"] = "xterm"
    process = command.start("run", penguins_csv, "--direct", stderr=writer)
    os.close(writer)
    shown = b""
    with pytest.raises(OSError, match="Input/output"):
        while True:
            shown += os.read(reader, 65536)
    os.close(reader)
    assert "Report: " in process.communicate()[0]
    assert b"Writing rules" in shown and b"\x1b[" in shown


def test_the_command_and_python_give_the_same_survey(command, penguins_csv):
    document = command.json("run", penguins_csv, "--direct", "--target", "sex", "--ignore", "year")
    expected = tablesurvey.survey(penguins_csv, target="sex", ignore=["year"]).to_dict()
    assert document["dataset"] == expected.pop("dataset") | {"version": 1}
    assert {key: document[key] for key in expected} == expected


@pytest.mark.parametrize("mode", [("--direct",), ()])
@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, (), "input.csv"),
        (b"", (), "empty"),
        (b"a,b\n", (), "no rows"),
        (b"PAR1\x00\x01\x02\x03\x00\x00\xff", (), "input.csv"),
        (b"height,b\n1,2\n3,4\n", ("--target", "hieght"), "Did you mean 'height'"),
        (b"a,b\n1,2\n3,4\n", ("--variants", "rnak"), "Did you mean 'rank'"),
    ],
)
def test_bad_input_exits_2_with_one_message(ui, tmp_path, content, options, message, mode):
    if content is not None:
        (tmp_path / "input.csv").write_bytes(content)
    result = ui.command("run", tmp_path / "input.csv", *mode, "--json", *options, status=2)
    (error,) = (line for line in result.stderr.splitlines() if line.startswith("Error"))
    assert message in error and result.stdout == ""
    assert not (ui.command.workspace / "datasets" / "input").exists()


def test_survey_toml_runs_every_dataset_although_one_fails(command, parcels):
    parcels().write_csv(command.folder / "parcels.csv")
    (command.folder / "survey.toml").write_text(
        'variants = ["mine"]\n[recipes.mine]\nbase = "robust"\n'
        '[datasets.gone]\nsource = "gone.csv"\n[datasets.here]\nsource = "parcels.csv"\n'
    )
    (document,) = command.json("run", "--direct", status=2)
    assert (document["dataset"]["name"], document["variants"][0]["name"]) == ("here", "mine")


def test_datasets_and_versions_are_listed_and_opened(stored):
    assert [(row["dataset"], row["version"]) for row in stored.json("list")] == [("parcels", 2)]
    versions = stored.json("list", "parcels")
    assert [(row["rows"], row["alarms"]) for row in versions] == [(600, 0), (600, 1)]
    stored.environment["BROWSER"] = "echo %s"
    opened = stored("open", "parcels@v1").stdout.split()
    assert opened == [versions[0]["report"], Path(versions[0]["report"]).as_uri()]
    assert "Did you mean 'parcels'" in stored("open", "parcel", status=2).stderr


@pytest.mark.parametrize(
    "pair", [("june.csv", "july.csv"), ("parcels@v1", "parcels@v2"), ("parcels@v1", "july.csv")]
)
def test_any_two_files_or_versions_are_compared(stored, pair):
    (change,) = stored.json("compare", *pair, "--fail-on-alarm", status=3)["changes"]
    assert (change["severity"], change["variables"]) == ("alarm", ["mass"])


def test_a_stored_survey_labels_exports_and_contrasts(stored):
    stored("export", "parcels@v1", "rows.parquet")
    exported = pl.read_parquet(stored.folder / "rows.parquet")
    assert exported.drop("cluster", "cluster_name").equals(pl.read_csv(stored.folder / "june.csv"))
    assigned = pl.read_csv(stored("assign", "parcels@v1", "june.csv").stdout.encode())
    assert assigned["cluster"].to_list() == exported["cluster"].to_list()
    assert stored.json("contrast", "parcels", 1, 2)["rule"]["s2"] == 1
    moved = stored("export", "parcels@v1", "x.csv", "--source", "july.csv", status=2)
    assert "no longer holds" in moved.stderr


def test_a_value_cannot_command_the_terminal():
    assert printable("a\x1b[2Jb\x07") == "a\\x1b[2Jb\\x07"


def test_a_table_is_aligned_and_its_cells_are_inert_and_whole():
    rows = [["[bold]:cat:", 5], ["東京\x1b\nb\u2028c", 1200]]
    assert table_text(["[/]", "n"], rows, [False, True]).split("\n") == [
        "[/]              n",
        "────────────  ────",
        "[bold]:cat:      5",
        "東京\\x1b b c  1200",
    ]
    assert table_text(["a", "b"], [["x " * 5000, "end"]]).endswith("x " * 5000 + "  end")
