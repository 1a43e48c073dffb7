"""Runs against a real Prefect server: the workspace's UI, which `run` finds by itself."""

import os
import shutil
import threading
import time
from pathlib import Path

import pytest

import tablesurvey
from tablesurvey.flows.store.workspace import Workspace


@pytest.fixture(scope="module")
def first(ui, parcels):
    parcels(10).write_csv(ui.command.folder / "cached.csv")
    result = ui.command("run", "cached.csv")
    assert "embedded" not in result.stderr
    return ui.command.json("run", "cached.csv")


def computed(ui, *options):
    return set(ui.command.json("run", "cached.csv", *options)["run"]["computed"])


def test_a_repeated_run_computes_nothing_and_equals_a_direct_one(first, ui):
    assert first["run"]["computed"] == [] and "fit map (rank)" in first["run"]["cached"]
    direct = ui.command.json("run", "cached.csv", "--direct")
    assert direct | {"run": first["run"]} == first


def test_an_unchanged_source_needs_none_of_the_analysis(first, ui):
    without = ui.command.patched("import sys\nsys.modules['tablesurvey.tasks.clusters'] = None")
    assert "stored already" in ui.command("run", "cached.csv", module=without).stdout


def test_a_setting_recomputes_only_what_depends_on_it(first, ui, eventually):
    added = computed(ui, "--variants", "auto,standard,rank,log")
    assert "fit map (log)" in added
    assert {step for step in added if not step.endswith("(log)")} == {
        "compare variants",
        "gather findings",
        "gather outputs",
        "render report",
    }

    def states():
        tasks = ui.of_run("task_runs", ui.runs("cached v1")[1])
        return {task["name"]: task["state_name"] for task in tasks}

    eventually(lambda: states().get("render") == "Completed")
    assert (states()["cluster (rank)"], states()["cluster (log)"]) == ("Cached", "Completed")
    measured = computed(ui, "--measure", "s3")
    assert "describe clusters" in measured
    assert not measured & {"read", "profile table", "find clusters (auto)", "label rows"}


def test_changed_data_is_never_served_stale(ui, parcels):
    source = ui.command.folder / "stale.csv"
    means = []
    for value in ("1.5", "2.5"):
        source.write_text("x,y\n" + f"{value},a\n" * 5)
        os.utime(source, (1e9, 1e9))
        means.append(ui.command.json("run", source)["variables"][0]["mean"])
    assert means == [1.5, 2.5]


def test_an_edited_hierarchy_is_not_taken_for_unchanged(first, ui):
    file = ui.command.folder / "levels.toml"
    for year in (2003, 2004):
        file.write_text(f"as_of = {year}-10-01")
        assert "build hierarchies" in computed(ui, "--hierarchies", file)


def test_changed_code_is_never_served_stale(first, ui, command_in, tmp_path):
    copy = tmp_path / "tablesurvey"
    shutil.copytree(Path(tablesurvey.__file__).parent, copy)
    for layer in ("flows", "reports", "tasks"):
        home = __import__(f"tablesurvey.{layer}", fromlist=["_"]).__path__[0]
        shutil.copytree(home, copy / layer, dirs_exist_ok=True)
    edited = command_in(ui.command.folder, PYTHONPATH=str(tmp_path))
    with (copy / "tasks" / "sample.py").open("a") as file:
        file.write("MAX_ROWS = MIN_ROWS = 300\n")
    assert edited.json("run", "cached.csv")["run"]["cached"] == []


def test_damaged_cache_files_are_computed_again(first, ui):
    cache = ui.command.workspace / "cache"
    Path(first["report"]).unlink()  # While the survey is whole, a run needs nothing of the cache.
    files = sorted(file for file in cache.glob("*/**/*") if file.is_file())
    for i, file in enumerate(files):
        if file.suffix == ".parquet" or i % 4 == 0:
            content = bytearray(file.read_bytes())
            content[len(content) // 2] ^= 0xFF
            file.write_bytes(content)
        elif i % 4 == 1:
            os.truncate(file, file.stat().st_size // 2)
        elif i % 4 == 2:
            file.unlink()
    again = ui.command.json("run", "cached.csv")
    assert "read" in again["run"]["computed"]
    assert again | {"run": first["run"]} == first
    assert computed(ui) == set()


def test_a_failing_variant_fails_its_task_and_not_the_run(first, ui, eventually):
    config = ui.command.folder / "failing.toml"
    config.write_text('variants = ["auto", "mine"]\n[recipes.mine.columns.nope]\nweight = 2\n')
    document = ui.command.json("run", "cached.csv", "--config", config, "--name", "failing")
    assert "nope" in document["variants"][1]["skipped"] and len(document["clusters"]) == 3
    (run,) = ui.runs("failing v1")
    failed = eventually(
        lambda: [t["name"] for t in ui.of_run("task_runs", run) if t["state_name"] == "Failed"]
    )
    assert (run["state_name"], failed) == ("Completed", ["preprocess (mine)"])


def test_a_file_that_is_still_being_written_is_retried_until_whole(ui, parcels):
    lines = parcels(13, 3000).write_csv().splitlines(keepends=True)
    source = ui.command.folder / "growing.csv"
    source.write_text("".join(lines[:100]))
    noticed = threading.Event()

    def write_slowly():
        with source.open("a") as file:
            for line in lines[100:]:
                file.write(line)
                file.flush()
                noticed.wait(0.02)

    writer = threading.Thread(target=write_slowly)
    writer.start()
    process = ui.command.start("run", source, "--variants", "auto")
    assert any("not ready" in line for line in process.stderr)
    noticed.set()
    writer.join()
    assert "3,000 rows" in process.communicate()[0]


def test_bad_input_is_not_retried(ui, eventually):
    (ui.command.folder / "headed.csv").write_text("a,b\n")
    ui.command("run", "headed.csv", status=2)
    (run,) = ui.runs("headed")
    tasks = eventually(
        lambda: [
            task
            for task in ui.of_run("task_runs", run)
            if (task["name"], task["state_name"]) == ("ingest", "Failed")
        ]
    )
    assert [task["run_count"] for task in tasks] == [1]


def test_a_private_run_leaves_no_rows_in_the_workspace(first, ui, parcels):
    def cached():
        return set((ui.command.workspace / "cache").rglob("*"))

    before = cached()
    parcels(14).write_csv(ui.command.folder / "private.csv")
    ui.command("run", "private.csv", "--private", "--variants", "auto", "--where", "mass > 0")
    ui.command("run", "private.csv", "--private", "--variants", "auto")
    again = ui.command.json("run", "private.csv", "--private", "--variants", "auto")
    assert cached() == before and again["run"] == {"computed": [], "cached": []}


def test_pruning_all_through_a_run_does_not_fail_it(first, ui):
    cache = Workspace.at(ui.command.workspace).cache
    process = ui.command.start("run", "cached.csv", "--measure", "s1")
    n_removed = 0
    while process.poll() is None:
        n_removed += cache.prune(0)[0] if any(cache.root.glob("runs/*/.*started")) else 0
        time.sleep(0.05)
    assert process.returncode == 0 and n_removed, process.communicate()[1]


def test_a_run_keeps_the_cache_under_its_cap(first, ui):
    files = ui.command.workspace / "cache" / "files"
    (files / "unused").write_bytes(bytes(30_000_000))
    os.utime(files / "unused", (1e9, 1e9))
    ui.command("run", "cached.csv", "--cache-mb", 30)
    assert not (files / "unused").exists() and computed(ui) == set()


def test_pruning_empties_the_cache_and_keeps_surveys(first, ui):
    assert "Removed 0 " in ui.command("prune", "--older-than", 1).stdout
    ui.command("prune")
    assert not list((ui.command.workspace / "cache" / "results").iterdir())
    stored = tablesurvey.open_survey(Path(first["report"]).parent)
    assert stored.to_dict()["clusters"] == first["clusters"]


def test_an_unreachable_server_is_named_with_what_to_do(command, penguins_csv, closed_port):
    command.environment["PREFECT_API_URL"] = f"http://127.0.0.1:{closed_port}/api"
    message = command("run", penguins_csv, status=1).stderr
    assert f"127.0.0.1:{closed_port}" in message and "--direct" in message
