"""Passwords and private values reach nothing that Prefect stores."""

import re

import polars as pl
import psycopg

from tablesurvey.tasks.urls import split_password


def test_artifacts_show_text_as_typed_and_no_private_value(ui, client, parcels):
    rows = parcels(14).with_columns(
        mass=pl.when(pl.int_range(600) == 7).then(987_654.0).otherwise("mass"),
        kind=pl.Series(["![x](y)", "a|b", "c"] * 200),
    )
    rows.write_csv(client.folder / "secrets.csv")
    shown, logged = {}, {}
    for name, options in {"open": (), "closed": ("--private",)}.items():
        client("run", "secrets.csv", "--variants", "auto", "--name", name, *options)
        (run,) = ui.runs(f"{name} v1")
        shown[name] = " ".join(artifact["data"] for artifact in ui.of_run("artifacts", run))
        logs = ui.api("logs/filter", {"logs": {"flow_run_id": {"any_": [run["id"]]}}})
        logged[name] = " ".join(line["message"] for line in logs)
    assert "987654" in shown["open"] and "![" not in shown["open"] and "&#33;" in shown["open"]
    assert not re.search("987,?654", shown["closed"] + logged["closed"])
    assert "600 rows" in logged["closed"]


def test_a_database_password_is_stored_nowhere(ui, client, postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as database:
        database.execute("DROP TABLE IF EXISTS ledger")
        database.execute("CREATE TABLE ledger AS SELECT i * i AS x FROM generate_series(1, 50) i")
    address, password = split_password(postgres_url)
    ui.create_block("secret", "ledger", {"value": password})
    survey = ("--table", "ledger", "--variants", "auto")
    results = [
        client("run", postgres_url, *survey),
        client("run", address, *survey, "--password-secret", "ledger"),
    ]
    assert all("50 rows" in r.stdout and password not in r.stdout + r.stderr for r in results)
    files = [*client.folder.rglob("*"), *(ui.command.workspace / "prefect").glob("*")]
    assert not [f for f in files if f.is_file() and password.encode() in f.read_bytes()]
    missing = client("run", address, *survey, "--password-secret", "absent", status=2)
    assert "no Secret block" in missing.stderr


def test_one_database_never_gets_the_password_of_another(command):
    (command.folder / "survey.toml").write_text(
        '[datasets.a]\nsource = "postgresql://me:hush@127.0.0.1/a"\n'
        '[datasets.b]\nsource = "postgresql://me@127.0.0.1/b"\n'
    )
    message = command("run", status=2).stderr
    assert "password_secret" in message and "hush" not in message
