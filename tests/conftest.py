"""Fixtures that run the real command, and real servers on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Command:
    """`tablesurvey` as a user runs it, in a folder of its own."""

    def __init__(self, folder, **environment):
        self.folder = folder
        self.workspace = folder / "surveys"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
        if Path("~/.prefect/profiles.toml").expanduser().exists():  # It may name a real server.
            inherited["PREFECT_PROFILES_PATH"] = str(folder / "no-profiles.toml")
        self.environment = inherited | environment

    def start(self, *arguments, module="tablesurvey", **details):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            text=True,
            start_new_session=True,
            **pipes | details,
        )

    def __call__(self, *arguments, status=0, module="tablesurvey"):
        process = self.start(*arguments, module=module)
        try:
            out, err = process.communicate(timeout=300)
        finally:
            process.kill()
        assert process.returncode == status, out + err
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def patched(self, code):
        """The name of a module that runs this code, and then the command."""
        (self.folder / "patched.py").write_text(f"{code}\nfrom tablesurvey.cli import main\nmain()")
        return "patched"

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    @contextmanager
    def serving(self, *arguments, module="tablesurvey", **details):
        """A process that stays up, stopped as Ctrl-C stops it."""
        with (self.folder / f"{arguments[0]}.log").open("a") as log:
            process = self.start(*arguments, module=module, **{"stderr": log} | details)
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.communicate(timeout=20)
            finally:
                process.kill()


class Ui:
    """A workspace with `tablesurvey ui` up."""

    def __init__(self, command, address):
        self.command, self.address = command, address

    def api(self, path, body=None, n_retries=20):
        request = urllib.request.Request(
            f"{self.address}/api/{path}",
            None if body is None else json.dumps(body).encode(),
            {"Content-Type": "application/json"},
        )
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            # The server asks to be called again while SQLite is busy, as Prefect's client does.
            if error.code != 503 or not n_retries:
                raise
        time.sleep(0.5)
        return self.api(path, body, n_retries - 1)

    def of_run(self, what, run):
        return self.api(f"{what}/filter", {"flow_runs": {"id": {"any_": [run["id"]]}}})

    def create_block(self, kind, name, data):
        schemas = self.api("block_schemas/filter", {})
        schema = next(schema for schema in schemas if schema["block_type"]["slug"] == kind)
        ids = {"block_schema_id": schema["id"], "block_type_id": schema["block_type_id"]}
        return self.api("block_documents/", {"name": name, "data": data, **ids})["id"]

    def runs(self, name):
        """Finished flow runs with that name, oldest first."""
        final = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}
        wanted = {"name": {"any_": [name]}, "state": final}
        return self.api("flow_runs/filter", {"flow_runs": wanted, "sort": "START_TIME_ASC"})


@pytest.fixture(scope="session")
def open_ui():
    @contextmanager
    def opened(command):
        with command.serving("ui", "--port", 0) as process:
            yield Ui(command, process.stdout.readline().split()[-1])

    return opened


@pytest.fixture(scope="session")
def ui(tmp_path_factory, open_ui):
    with open_ui(Command(tmp_path_factory.mktemp("ui"))) as running:
        with urllib.request.urlopen(f"{running.address}/reports/index.html") as page:
            running.index_when_empty = page.read().decode()
        yield running


@pytest.fixture(scope="module")
def browser():
    """Lives for one module only, since Playwright keeps an event loop running in this thread."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        stop = pytest.fail if os.environ.get("TABLESURVEY_TEST_EVERYTHING") else pytest.skip
        stop("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_FLAGS)


@pytest.fixture
def client(ui, tmp_path):
    """Commands that reach the server through PREFECT_API_URL."""
    return Command(
        tmp_path,
        PREFECT_API_URL=f"{ui.address}/api",
        PREFECT_HOME=str(tmp_path / "prefect"),
        DO_NOT_TRACK="1",
        PREFECT_WORKER_QUERY_SECONDS="1",
        PREFECT_RUNNER_POLL_FREQUENCY="1",
    )


@pytest.fixture
def postgres_url():
    url = os.environ.get("TABLESURVEY_TEST_POSTGRES")
    if not url:
        stop = pytest.fail if os.environ.get("TABLESURVEY_TEST_EVERYTHING") else pytest.skip
        stop("No PostgreSQL server: TABLESURVEY_TEST_POSTGRES is not set.")
    return url


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)


@pytest.fixture(scope="session")
def command_in():
    return Command


@pytest.fixture(scope="session")
def penguins_csv():
    return ROOT / "data" / "penguins.csv"


@pytest.fixture(scope="session")
def parcels():
    """Makes a table of three well-parted kinds of parcel, in turn."""

    def make(seed=0, n_rows=600):
        random = np.random.default_rng(seed)
        kind = np.arange(n_rows) % 3
        centres = np.array([[20, 30, 10], [60, 35, 40], [30, 80, 45]])[kind]
        values = (centres + random.normal(0, 3, centres.shape)).round(2)
        frame = pl.DataFrame(values, schema=["length", "width", "mass"])
        return frame.with_columns(depot=pl.Series(random.choice(["north", "south"], n_rows)))

    return make


@pytest.fixture(scope="session")
def eventually():
    def wait(condition, seconds=120, every=0.25):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "The wait ran out."
            time.sleep(every)
        return found

    return wait


@pytest.fixture
def closed_port():
    """A loopback port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
