"""A run may end at any moment. `pytest -m soak` kills it at twenty moments more."""

import json
import os
import random
import signal
import time

import psutil
import pytest

import tablesurvey


def files_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def assert_whole(command, name):
    """Every version on the disk opens, and is one that the history lists."""
    folder = command.workspace / "datasets" / name
    listed = [row["version"] for row in command.json("list", name)]
    assert sorted(int(path.name[1:]) for path in folder.glob("v*")) == listed
    for survey in folder.glob("v*/*"):
        opened = tablesurvey.open_survey(survey)
        assert len(opened.labels) == opened.to_dict()["table"]["rows"]
        assert (survey / "report.html").read_text().rstrip().endswith("</html>")


def family_of(process):
    return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]


def alive(processes):
    found = []
    for process in processes:
        try:
            found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
        except psutil.NoSuchProcess:
            continue
    return found


@pytest.fixture(scope="module")
def first_version(ui, parcels):
    parcels(30).write_csv(ui.command.folder / "killed.csv")
    ui.command("run", "killed.csv")
    return files_of(ui.command.workspace / "datasets" / "killed" / "v1")


@pytest.mark.parametrize("moment", ["clustering", "rendering", "publishing"])
def test_a_killed_run_is_finished_from_the_cache(ui, first_version, parcels, eventually, moment):
    command, folder = ui.command, ui.command.workspace / "datasets" / "killed"
    results, runs = (command.workspace / "cache" / name for name in ("results", "runs"))
    n_results = len(list(results.iterdir()))
    has_come = {
        "clustering": lambda: len(list(results.iterdir())) > n_results + 5,
        "rendering": lambda: any(runs.glob("*/report-*")),
        "publishing": (folder / ".building").exists,
    }[moment]
    parcels(31 + len(moment) * ord(moment[0])).write_csv(command.folder / "killed.csv")
    process = command.start("run", "killed.csv")
    eventually(lambda: has_come() or process.poll() is not None, every=0.001)
    process.kill()
    process.communicate()
    assert_whole(command, "killed")
    assert files_of(folder / "v1") == first_version
    assert "read" in command.json("run", "killed.csv")["run"]["cached"]
    assert_whole(command, "killed")
    assert not (folder / ".building").exists() and not any(runs.iterdir())


def test_two_runs_at_once_make_two_whole_versions(ui, parcels):
    for seed in (40, 41):
        parcels(seed).write_csv(ui.command.folder / f"racing-{seed}.csv")
    processes = [
        ui.command.start("run", f"racing-{seed}.csv", "--name", "racing", "--json", *mode)
        for seed, mode in ((40, ()), (41, ()), (41, ("--direct",)))
    ]
    versions = [json.loads(process.communicate()[0])["dataset"]["version"] for process in processes]
    assert set(versions) == {1, 2} and versions[1] == versions[2]
    assert_whole(ui.command, "racing")


def test_the_embedded_server_survives_a_kill_keeps_history_and_leaves_no_process(
    command, penguins_csv, eventually, open_ui
):
    building = command.start("run", penguins_csv)
    eventually((command.workspace / "prefect" / "prefect.db").exists, every=0.01)
    family = family_of(building)
    building.kill()
    building.communicate()
    eventually(lambda: not alive(family), seconds=10)

    runs = [command.start("run", penguins_csv) for _ in range(2)]
    for run in runs:
        out, err = run.communicate()
        assert "Report: " in out and "embedded server" in err and "--direct" in err, err

    interrupted = command.start("run", penguins_csv, "--target", "sex")
    assert any("Reading the table" in line for line in interrupted.stderr)
    family = family_of(interrupted)
    os.killpg(interrupted.pid, signal.SIGINT)
    assert "Traceback" not in interrupted.communicate(timeout=10)[1]
    assert interrupted.returncode == 130 and len(family) > 1
    eventually(lambda: not alive(family), seconds=10)

    with open_ui(command) as ui:
        for run in ui.runs("penguins v1")[:2]:
            states = {task["name"]: task["state_type"] for task in ui.of_run("task_runs", run)}
            assert set(states.values()) == {"COMPLETED"} and "report: publish" in states
        assert len(ui.runs("penguins v1")) >= 2


@pytest.mark.soak
def test_twenty_kills_at_any_moment(command, parcels):
    source = command.folder / "soak.csv"
    parcels(0).write_csv(source)
    command("run", source)
    parcels(1).write_csv(source)
    start = time.monotonic()
    command("run", source)
    seconds = time.monotonic() - start
    earlier = files_of(command.workspace / "datasets" / "soak" / "v1")
    for kill in range(20):
        parcels(2 + kill).write_csv(source)
        process = command.start("run", source)
        time.sleep(seconds * (kill + random.Random(kill).random()) / 20)
        process.kill()
        process.communicate()
        assert_whole(command, "soak")
        assert command.json("run", source)["dataset"]["version"] == 3 + kill
    assert files_of(command.workspace / "datasets" / "soak" / "v1") == earlier
