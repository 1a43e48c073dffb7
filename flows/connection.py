"""Find or start the Prefect server for a workspace, and configure Prefect before it is imported."""

import itertools
import os
import subprocess
import sys
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import filelock

from tablesurvey.flows.server import REPORTS_PATH, SHUTDOWN_SECONDS

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}
# A first start builds the database, which on a busy machine can take a minute.
START_SECONDS = 180
ANSWER_SECONDS = 4
STARTING = (
    "Starting Prefect's embedded server, which takes some seconds. Faster: --direct runs "
    "without Prefect, and while `tablesurvey ui` is up, runs use its server."
)


class ServerUnavailable(OSError):
    """Prefect's server or Dask's scheduler cannot be reached or started."""


@dataclass(frozen=True)
class Server:
    api_url: str
    log: Path | None = None  # a workspace's own server has one
    process: subprocess.Popen[str] | None = None  # where this process started it

    @property
    def address(self) -> str:
        return self.api_url.removesuffix("/api")

    @property
    def reports_address(self) -> str:
        return f"{self.address}{REPORTS_PATH}/index.html"

    def wait(self) -> None:
        """Return once the server answers."""
        try:
            seconds = START_SECONDS if self.log else ANSWER_SECONDS
            urllib.request.urlopen(f"{self.api_url}/health", timeout=seconds).close()
        except urllib.error.HTTPError as error:
            if error.code not in (401, 403):  # It is there, and Prefect's client has the key.
                raise self._unreachable(error) from None
        except (OSError, ValueError) as error:
            raise self._unreachable(getattr(error, "reason", error)) from None

    def _unreachable(self, cause: object) -> ServerUnavailable:
        if self.log:
            return ServerUnavailable(
                f"Prefect's server did not start ({cause}); see {self.log}. That folder holds "
                "only the history of runs, and may be deleted. --direct runs without Prefect."
            )
        host = urlsplit(self.api_url).netloc.rpartition("@")[2] or self.api_url
        return ServerUnavailable(
            f"Cannot reach the Prefect server at {host} ({cause}). Start it, correct "
            "PREFECT_API_URL, unset it to use the embedded server, or add --direct."
        )


@contextmanager
def connect(
    workspace: Path, announce: Callable[[str], None], ui_port: int | None = None
) -> Iterator[Server]:
    """The server in PREFECT_API_URL, or else the workspace's. Enter before importing Prefect."""
    if given := os.environ.get("PREFECT_API_URL", "").rstrip("/"):
        _configure(workspace)
        server = Server(given)
        server.wait()
        yield server
    else:
        with workspace_server(workspace, announce, ui_port) as server:
            yield server


@contextmanager
def workspace_server(
    workspace: Path, announce: Callable[[str], None], ui_port: int | None
) -> Iterator[Server]:
    """The workspace's UI server if it is up, or else a new server, which may still be starting.

    One server at a time uses the workspace's database: whoever starts one holds the lock.
    """
    home = _configure(workspace)
    lock = filelock.FileLock(home / "server.lock")
    for attempt in itertools.count():
        with suppress(filelock.Timeout):
            lock.acquire(timeout=0.5 if attempt else 0)
            break
        if address := _read(home / "ui-address"):
            yield _use(Server(f"{address}/api", home / "server.log"))
            return
        if attempt == 0:
            announce("Waiting for another run in this workspace to finish.")
    try:
        if ui_port is None:
            announce(STARTING)
        with _started(workspace, home, ui_port) as server:
            yield _use(server)
    finally:
        lock.release()


def serves_reports(workspace: Path, api_url: str | None) -> bool:
    """Whether that server keeps this workspace's history, so that its UI has the reports."""
    return api_url == f"{_read(workspace / 'prefect' / 'address')}/api"


def _read(file: Path) -> str:
    try:
        return file.read_text()
    except FileNotFoundError:
        return ""


def _configure(workspace: Path) -> Path:
    home = workspace / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    os.environ.update(
        NO_TELEMETRY,
        PREFECT_HOME=str(home),
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
        # One write a second, where the default is one for each change of a task's state.
        PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE="500",
        PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL="1",
        no_proxy=",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1"])),
    )
    return home


def _use(server: Server) -> Server:
    os.environ["PREFECT_API_URL"] = server.api_url
    return server


@contextmanager
def _started(workspace: Path, home: Path, ui_port: int | None) -> Iterator[Server]:
    (home / "ui-address").unlink(missing_ok=True)
    mode = "embedded" if ui_port is None else "ui"
    command = [sys.executable, "-P", "-m", "tablesurvey.flows.server"]
    with (home / "server.log").open("w") as log:
        process = subprocess.Popen(
            [*command, str(workspace), str(ui_port or 0), mode],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,  # It outlasts a Ctrl-C by long enough to record it.
        )
    assert process.stdin and process.stdout
    try:
        address = process.stdout.readline().strip()
        if not address:
            raise ServerUnavailable(f"Cannot listen on port {ui_port}. Choose another with --port.")
        (home / "address").write_text(address)
        if ui_port is not None:
            (home / "ui-address").write_text(address)
        yield Server(f"{address}/api", home / "server.log", process)
    finally:
        (home / "ui-address").unlink(missing_ok=True)
        process.stdin.close()
        process.stdout.close()
        try:
            process.wait(SHUTDOWN_SECONDS)
        finally:
            process.kill()
