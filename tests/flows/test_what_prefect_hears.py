"""Alarms reach a notification; passwords and private values reach nothing that Prefect stores."""

import http.server
import json
import re
import threading
from pathlib import Path

import polars as pl
import psycopg
import pytest

from tablesurvey.tasks.urls import split_password

SCHEDULING = Path(__file__).parents[2] / "docs" / "scheduling.md"


def create_block(ui, kind, name, data):
    schemas = ui.api("block_schemas/filter", {})
    schema = next(schema for schema in schemas if schema["block_type"]["slug"] == kind)
    ids = {"block_schema_id": schema["id"], "block_type_id": schema["block_type_id"]}
    return ui.api("block_documents/", {"name": name, "data": data, **ids})["id"]


@pytest.fixture
def inbox():
    """A webhook on loopback, and the messages that it gets."""
    messages = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", messages
        server.shutdown()


def test_the_documented_automation_notifies_of_an_alarm(ui, client, inbox, parcels, eventually):
    address, messages = inbox
    body = {"subject": "{{subject}}", "body": "{{body}}"}
    hook = {"name": "inbox", "url": address, "json_data": body, "allow_private_urls": True}
    (automation,) = re.findall(r"```yaml\n(.*?)```", SCHEDULING.read_text(), re.S)
    block = create_block(ui, "custom-webhook", "inbox", hook)
    (client.folder / "alarms.yaml").write_text(automation.replace("BLOCK_ID", block))
    client("automation", "create", "--from-file", "alarms.yaml", module="prefect")

    for rows in (parcels(11), *[parcels(12).with_columns(pl.col("mass") * 1000)] * 2):
        rows.write_csv(client.folder / "alarming.csv")
        client("run", "alarming.csv", "--variants", "auto")
    (message,) = eventually(lambda: [m for m in messages if "alarming" in m["subject"]])
    assert message["subject"] == "alarming v2 looks broken" and "mass" in message["body"]
    (run,) = ui.runs("alarming v2: 1 alarm")
    keys = [artifact["key"] for artifact in ui.of_run("artifacts", run)]
    assert "alarming-changes" in keys
    for created in ui.api("automations/filter", {}):
        client("--no-prompt", "automation", "delete", "--id", created["id"], module="prefect")


def test_artifacts_show_text_as_typed_and_no_private_value(ui, client, parcels):
    rows = parcels(14).with_columns(
        mass=pl.when(pl.int_range(600) == 7).then(987_654.0).otherwise("mass"),
        kind=pl.Series(["![x](y)", "a|b", "c"] * 200),
    )
    rows.write_csv(client.folder / "secrets.csv")
    shown = {}
    for name, options in {"open": (), "closed": ("--private",)}.items():
        client("run", "secrets.csv", "--variants", "auto", "--name", name, *options)
        (run,) = ui.runs(f"{name} v1")
        shown[name] = " ".join(artifact["data"] for artifact in ui.of_run("artifacts", run))
    assert "987654" in shown["open"] and "![" not in shown["open"] and "&#33;" in shown["open"]
    assert not re.search("987,?654", shown["closed"])


def test_a_database_password_is_stored_nowhere(ui, client, postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as database:
        database.execute("DROP TABLE IF EXISTS ledger")
        database.execute("CREATE TABLE ledger AS SELECT i * i AS x FROM generate_series(1, 50) i")
    address, password = split_password(postgres_url)
    create_block(ui, "secret", "ledger", {"value": password})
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
