"""The user's own Prefect, proxy and database, beside ours."""

import os
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tablesurvey.flows import connection
from tablesurvey.flows.server import NO_TELEMETRY

QUICK = ("--variants", "auto")


def write_certificate(file):
    """A self-signed certificate for localhost, with its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    file.write_bytes(secret + certificate.public_bytes(pem))


def test_a_profile_names_a_server_with_tls_and_a_password_behind_a_proxy(
    command_in, tmp_path, parcels, closed_port
):
    certificate, home = tmp_path / "localhost.pem", tmp_path / "home"
    write_certificate(certificate)
    home.mkdir()
    server = command_in(
        tmp_path,
        **NO_TELEMETRY,
        PREFECT_HOME=str(tmp_path / "server"),
        PREFECT_SERVER_API_AUTH_STRING="ann:hush",
        PREFECT_SERVER_UI_ENABLED="false",
    )
    user = command_in(
        tmp_path,
        PREFECT_HOME=str(home),
        PREFECT_PROFILES_PATH=str(home / "profiles.toml"),
        HTTPS_PROXY=f"http://127.0.0.1:{closed_port}",
        NO_PROXY="localhost",
    )
    user.environment.pop("no_proxy", None)
    parcels(50, 60).write_csv(tmp_path / "team.csv")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"https://localhost:{listener.getsockname()[1]}/api"
        application = ("--factory", "prefect.server.api.server:create_app")
        listening = ("--fd", listener.fileno(), "--ssl-certfile", certificate)
        details = {"pass_fds": [listener.fileno()], "stdout": subprocess.DEVNULL}
        with server.serving(*application, *listening, module="uvicorn", **details):
            api = httpx.Client(auth=("ann", "hush"), verify=False, trust_env=False, timeout=180)
            api.get(f"{url}/health")  # It waits in the socket's queue while the server starts.
            (home / "profiles.toml").write_text(
                f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{url}"\n'
                f"PREFECT_API_SSL_CERT_FILE = '{certificate}'\n"
                'PREFECT_API_AUTH_STRING = "ann:hush"\n'
            )
            assert "Using the Prefect server at localhost" in user("run", "team.csv", *QUICK).stderr
            with closing(api):
                (run,) = api.post(f"{url}/flow_runs/filter").json()
            user.environment["PREFECT_API_AUTH_STRING"] = "ann:wrong"
            refused = user("run", "team.csv", status=1).stderr
    assert (run["name"], run["state_name"]) == ("team v1", "Completed")
    assert "refused the credentials" in refused and "wrong" not in refused
    assert not (user.workspace / "prefect" / "prefect.db").exists()


def test_the_embedded_server_leaves_the_users_database_alone_and_may_be_slow_to_stop(
    command, parcels, closed_port
):
    theirs = command.folder / "theirs.db"
    url = f"sqlite+aiosqlite:///{theirs}"
    (command.folder / ".env").write_text(f"PREFECT_API_DATABASE_CONNECTION_URL={url}\n")
    (command.folder / "prefect.toml").write_text(f'server.database.connection_url = "{url}"\n')
    command.environment["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = url
    command.environment["PREFECT_HOME"] = str(command.folder / "home")
    # An empty address in the environment overrules the profile's.
    (profiles := command.folder / "profiles.toml").write_text(
        f'active = "a"\n[profiles.a]\nPREFECT_API_URL = "http://127.0.0.1:{closed_port}/api"\n'
    )
    command.environment |= {"PREFECT_PROFILES_PATH": str(profiles), "PREFECT_API_URL": ""}
    command.environment["HTTP_PROXY"] = f"http://127.0.0.1:{closed_port}"
    parcels(51, 60).write_csv(command.folder / "own.csv")
    impatient = command.patched(
        "from tablesurvey.flows import connection\nconnection.SHUTDOWN_SECONDS = 0"
    )
    command("run", "own.csv", *QUICK, "--workspace", "why?", module=impatient)
    assert not theirs.exists()
    with closing(sqlite3.connect(command.folder / "why?" / "prefect" / "prefect.db")) as history:
        runs = history.execute("SELECT name, state_name FROM flow_run").fetchall()
    assert runs == [("own v1", "Completed")]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("pyproject.toml", '[project]\ndependencies = ["prefect"]\n[tool.ruff]', False),
        ("pyproject.toml", '[tool.prefect.api]\nurl = "x"', True),
        ("pyproject.toml", '[tool]\nx = 1\nprefect.api.url = "x"', True),
        (".env", "PGUSER=me", False),
        (".env", "prefect_api_url=x", True),
        ("prefect.toml", 'api.url = "x"', True),
    ],
)
def test_only_a_file_that_may_name_a_server_delays_the_embedded_one(
    tmp_path, monkeypatch, name, text, expected
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(text)
    assert connection._may_hold_settings(name) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [({"NO_PROXY": "db.corp, .lan"}, "db.corp,.lan,127.0.0.1"), ({"no_proxy": "*"}, "*")],
)
def test_the_users_hosts_still_bypass_the_proxy(monkeypatch, given, expected):
    from tablesurvey.flows.connection import _bypass_proxy

    monkeypatch.setattr(os, "environ", dict(given))
    _bypass_proxy()
    assert os.environ == {"no_proxy": expected, "NO_PROXY": expected}


def relay(listener, target):
    """Pass one connection on to the target."""

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(65_536):
                sink.sendall(data)

    with listener.accept()[0] as near, socket.create_connection(target) as far:
        threading.Thread(target=copy, args=(far, near), daemon=True).start()
        copy(near, far)


def test_a_database_that_comes_back_is_read_by_a_retry(ui, client, postgres_url, eventually):
    real = urlsplit(postgres_url)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = postgres_url.replace(f":{real.port}/", f":{port.getsockname()[1]}/")
        query = "SELECT i * i AS x FROM generate_series(1, 30) i"
        process = client.start("run", url, "--query", query, "--name", "returning", *QUICK)
        assert any("not ready" in line for line in process.stderr)
        port.listen()
        target = (real.hostname, real.port)
        threading.Thread(target=relay, args=(port, target), daemon=True).start()
        assert "30 rows" in process.communicate(timeout=120)[0]
    (run,) = ui.runs("returning v1")
    assert eventually(
        lambda: [
            task
            for task in ui.of_run("task_runs", run)
            if task["name"] == "ingest" and task["state_name"] == "Completed"
            if task["run_count"] > 1
        ]
    )
