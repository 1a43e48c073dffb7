"""A run may end at any moment. `pytest -m soak` kills it at twenty moments more."""

import json
import logging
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
    listed = sorted({row["version"] for row in command.json("list", name)})  # One may return.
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


@pytest.mark.parametrize(
    "moment", ["clustering", pytest.param("rendering", marks=pytest.mark.soak), "publishing"]
)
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


STUCK = """
import pathlib, threading
from tablesurvey.tasks import profile

def profile_table(*_):
    pathlib.Path("stuck").touch()
    threading.Event().wait()

profile.profile_table = profile_table
"""


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_run_that_is_ended_shows_as_crashed(ui, command, parcels, eventually, ending, status):
    parcels(42, 60).write_csv(command.folder / f"{ending.name}.csv")
    arguments = ("run", f"{ending.name}.csv", "--workspace", ui.command.workspace)
    process = command.start(*arguments, module=command.patched(STUCK))
    eventually((command.folder / "stuck").exists)
    time.sleep(1.5)  # The server has looked at the run by now, and must have left it alone.
    assert not ui.runs(f"{ending.name} v1")
    process.send_signal(ending)
    process.communicate(timeout=10)
    assert process.returncode == status
    (run,) = eventually(lambda: ui.runs(f"{ending.name} v1"), seconds=20)
    assert run["state_name"] == "Crashed"
    eventually(
        lambda: not {t["state_type"] for t in ui.of_run("task_runs", run)} & {"RUNNING", "PENDING"},
        seconds=20,
    )


def test_on_another_server_the_next_run_reports_a_killed_one(ui, client, parcels, eventually):
    parcels(43, 60).write_csv(client.folder / "elsewhere.csv")
    process = client.start("run", "elsewhere.csv", module=client.patched(STUCK))
    eventually((client.folder / "stuck").exists)
    process.kill()
    process.communicate()
    client("run", "absent.csv", status=2)
    assert [run["state_name"] for run in ui.runs("elsewhere v1")] == ["Crashed"]


def test_a_full_disk_ends_the_run_though_another_step_is_stuck(ui, client, penguins_csv):
    full = """
import polars, time
from tablesurvey.flows import task_runners, wiring

def prepare(sample, recipe, left_out):
    while recipe.base == "auto" and not pathlib.Path("stuck").exists():
        time.sleep(0.05)
    raise polars.exceptions.ComputeError("IO error: No space left on device (os error 28)")

wiring.prepare = prepare
task_runners.FINISH_SECONDS = 0.1
"""
    failing = client.patched(STUCK + full)
    said = client("run", penguins_csv, "--name", "full", module=failing, status=1).stderr
    (run,) = ui.runs("full v1")
    of_run = {"flow_run_id": {"any_": [run["id"]]}, "level": {"ge_": logging.ERROR}}
    (error,) = ui.api("logs/filter", {"logs": of_run})
    assert "No space left" in said and "No space left" in error["message"]


INTERRUPTED_FLOW = """
import os, signal, sys, time
from tablesurvey.flows.surveys import survey_datasets
from tablesurvey.flows import ingesting, wiring

signal.signal(signal.SIGINT, signal.default_int_handler)
original, first = ingesting.draw_sample, iter([True])

def draw_sample(*arguments, **keywords):
    print("sampling", file=sys.stderr)
    if next(first, False):
        os.kill(os.getpid(), signal.SIGINT)
    time.sleep(2)
    return original(*arguments, **keywords)

ingesting.draw_sample = draw_sample
wiring.prepare = lambda *_: print("preparing")
try:
    survey_datasets("survey.toml")
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_in_python_starts_no_further_step_or_dataset(client, penguins_csv):
    datasets = (f'[datasets.{name}]\nsource = "{penguins_csv}"\n' for name in "abc")
    (client.folder / "survey.toml").write_text("".join(datasets))
    (client.folder / "script.py").write_text(INTERRUPTED_FLOW)
    out, log = client.start(module="script").communicate(timeout=120)
    assert out == "interrupted\n" and 1 <= log.count("sampling") <= 2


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
        (whole, *_), (repeat,) = ui.runs("penguins v1"), ui.runs("penguins v1: unchanged")
        for run, last in ((whole, "render"), (repeat, "ingest")):
            states = {task["name"]: task["state_type"] for task in ui.of_run("task_runs", run)}
            assert set(states.values()) == {"COMPLETED"} and last in states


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
