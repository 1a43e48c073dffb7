"""Schedules, a work pool and Dask, each with real processes."""

import json
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

import tablesurvey

ROOT = Path(__file__).parents[2]


def finished(ui, run):
    run = ui.api(f"flow_runs/{run['id']}")
    return run if run["state_type"] in ("COMPLETED", "FAILED", "CRASHED") else None


def test_prefect_yaml_deploys_and_a_worker_makes_versions(ui, client, parcels, eventually):
    text = (ROOT / "prefect.yaml").read_text()
    assert 'cron: "0 2 * * *"' in text
    (client.folder / "prefect.yaml").write_text(text.replace('cron: "0 2 * * *"', "interval: 15"))
    source = client.folder / "data" / "penguins.csv"
    source.parent.mkdir()
    parcels(20).write_csv(source)
    (source.parent / "survey.toml").write_text(
        '[datasets.lost]\nsource = "lost.csv"\n[datasets.kept]\nsource = "penguins.csv"\n'
    )
    worker = ("worker", "start", "--pool", "local", "--type", "process", "--limit", 1)
    with client.serving(
        *worker, "--install-policy", "never", module="prefect", stdout=subprocess.DEVNULL
    ):
        eventually(lambda: ui.api("work_pools/filter", {}))
        client("--no-prompt", "deploy", "--all", module="prefect")
        deployments = {entry["name"]: entry for entry in ui.api("deployments/filter", {})}
        assert eventually(lambda: ui.runs("penguins v1"))[0]["auto_scheduled"]
        parcels(21).with_columns(pl.col("mass") * 1000).write_csv(source.with_suffix(".new"))
        source.with_suffix(".new").replace(source)
        assert eventually(lambda: ui.runs("penguins v2: 1 alarm"))[0]["state_name"] == "Alarm"
        ui.api(f"deployments/{deployments['recurring-survey']['id']}/pause_deployment", {})
        second = tablesurvey.open_survey("penguins@v2", client.workspace).to_dict()
        assert [change["variables"] for change in second["changes"]] == [["mass"]]

        form = deployments["recurring-survey"]["parameter_openapi_schema"]
        fields = form["properties"] | form["definitions"]["Settings"]["properties"]
        assert all(field["description"] for field in fields.values())
        compare_form = deployments["compare-variants"]["parameter_openapi_schema"]
        assert "variants" not in compare_form["definitions"]["Settings"]["properties"]
        assert not [
            entry for entry in ui.api("deployments/filter", {}) if "Args:" in entry["description"]
        ]
        started = [
            ui.api(f"deployments/{deployments[name]['id']}/create_flow_run", {})
            for name in ("compare-variants", "many-datasets")
        ]
        compared, many = (eventually(lambda run=run: finished(ui, run)) for run in started)
    assert compared["state_type"] == "COMPLETED"
    assert many["state"]["message"] == "1 of 2 datasets failed: lost"
    assert [row["dataset"] for row in client.json("list")] == ["kept", "penguins"]
    assert len(tablesurvey.open_survey("penguins", client.workspace).to_dict()["variants"]) == 7


def test_namesakes_are_both_served(ui, client, parcels, eventually):
    sources = [client.folder / region / "sales.csv" for region in ("eu", "us")]
    for source in sources:
        source.parent.mkdir()
        parcels(24, 30).write_csv(source)

    def served():
        found = ui.api("deployments/filter", {"deployments": {"name": {"like_": "sales"}}})
        return sorted(deployment["parameters"]["source"] for deployment in found)

    yearly = ("--cron", "0 0 29 2 *")
    with (
        client.serving("schedule", sources[0], *yearly) as eu,
        client.serving("schedule", sources[1], *yearly) as us,
    ):
        names = {process.stdout.readline().split()[1] for process in (eu, us)}
        assert len(names) == 2 and "sales." in names
        eventually(lambda: served() == list(map(str, sources)))
    with client.serving("schedule", sources[1], *yearly) as again:
        assert again.stdout.readline().split()[1] in names
    assert served() == list(map(str, sources))
    assert "cron" in client("schedule", sources[0], "--cron", "at six", status=2).stderr


@pytest.fixture(scope="module")
def dask(tmp_path_factory, command_in, eventually):
    """A scheduler with no workers, as its address and the arguments that start a worker."""
    command = command_in(tmp_path_factory.mktemp("dask"))
    contact = command.folder / "scheduler.json"
    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", contact)
    loopback += ("--dashboard-address", "127.0.0.1:0")
    with command.serving("scheduler", *loopback, "--port", 0, module="dask"):
        written = eventually(lambda: contact.exists() and contact.read_text())
        yield json.loads(written)["address"], ("worker", *loopback, "--nthreads", 1)


def test_a_scheduler_without_workers_ends_the_run(client, dask, penguins_csv):
    hurried = client.patched(
        "from tablesurvey.flows import task_runners\ntask_runners.WORKER_SECONDS = 1"
    )
    said = client("run", penguins_csv, "--dask", dask[0], module=hurried, status=1).stderr
    assert "no workers. Waiting" in said and f"dask worker {dask[0]}" in said


def test_a_password_in_the_address_works_on_dask(client, dask, postgres_url):
    address, worker = dask
    query = "SELECT i * i AS x FROM generate_series(1, 40) i"
    with client.serving(*worker, module="dask"):
        options = ("--query", query, "--variants", "auto", "--dask", address)
        assert "40 rows" in client("run", postgres_url, *options).stdout


def test_dask_workers_give_the_same_survey(ui, client, dask, penguins_csv, eventually):
    shutil.copy(penguins_csv, client.folder / "birds.csv")
    address, worker = dask
    with client.serving(*worker, "--nworkers", 2, module="dask"):
        log = client.folder / "worker.log"
        eventually(lambda: log.read_text().count("Registered to") == 2)
        spread = client.json("run", "birds.csv", "--dask", address)
        (client.folder / "failing.toml").write_text("[recipes.rank.columns.nope]\nweight = 2\n")
        failing = client.json("run", "birds.csv", "--dask", address, "--config", "failing.toml")
    assert "nope" in failing["variants"][2]["skipped"]
    assert "Skipped preprocess (rank)" in log.read_text()
    local = client.json("run", "birds.csv", "--direct")
    assert spread | {"run": local["run"]} == local
    assert client.json("run", "birds.csv")["run"]["computed"] == []


def test_an_unreachable_scheduler_is_named(ui, penguins_csv, closed_port):
    address = f"tcp://127.0.0.1:{closed_port}"
    assert address in ui.command("run", penguins_csv, "--dask", address, status=1).stderr
