"""Find or start the Prefect server for a workspace, and configure Prefect before it is imported."""

import itertools
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import filelock

from tablesurvey.flows.cache import key_of
from tablesurvey.flows.server import NO_TELEMETRY, PASSWORD, REPORTS_PATH, RUNNING, SHUTDOWN_SECONDS
from tablesurvey.tasks.files import write_file

LOOPBACK = "127.0.0.1"
UI_PORT = 4200
USER_HOME = "~/.prefect"
# Where Prefect looks for settings, besides the environment, and what a file that has any holds.
SETTINGS_FILES = {
    ".env": rb"(?i)prefect_",
    "pyproject.toml": rb"tool\W+prefect|(?m:^\W*tool\W*$)",
    "prefect.toml": rb"",
    f"{USER_HOME}/profiles.toml": rb"",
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

    @property
    def host(self) -> str:
        """The address with no credentials in it."""
        return urlsplit(self.api_url).netloc.rpartition("@")[2] or self.api_url

    def wait(self) -> None:
        """Return once the server answers Prefect's client, with its credentials and TLS."""
        from prefect import get_client
        from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

        timeout = {"timeout": START_SECONDS if self.log else ANSWER_SECONDS}
        try:
            with (
                temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
                get_client(timeout, sync_client=True) as client,
            ):
                if error := client.api_healthcheck():
                    raise error
            if not self.log:
                with get_client(sync_client=True) as client:
                    client.read_flows(limit=1)  # The health check asks for no credentials.
        except Exception as error:
            raise self.failure(error) from None

    def failure(self, error: Exception) -> ServerUnavailable:
        """What to tell the user of an error that Prefect's client raised."""
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP status {status}" if status else str(error) or type(error).__name__
        if self.log:
            return ServerUnavailable(
                f"Prefect's server failed ({cause}); see {self.log}, and check that its disk is "
                "not full. That folder holds only the history of runs, and may be deleted. "
                "--direct runs without Prefect."
            )
        if status in (401, 403):
            return ServerUnavailable(
                f"The Prefect server at {self.host} refused the credentials ({cause}). Set "
                "PREFECT_API_AUTH_STRING or PREFECT_API_KEY, in the environment or in your "
                "Prefect profile, or add --direct."
            )
        return ServerUnavailable(
            f"Cannot reach the Prefect server at {self.host} ({cause}). Start it, correct "
            "PREFECT_API_URL (`prefect config view` says where it is set), unset it to use the "
            "embedded server, or add --direct."
        )


@contextmanager
def connect(
    workspace: Path, announce: Callable[[str], None], ui_port: int | None = None
) -> Iterator[Server]:
    """The server in Prefect's settings, or else the workspace's. Enter before importing Prefect."""
    os.environ.update(NO_TELEMETRY)
    if url := _configured_url():
        server = Server(url.rstrip("/"))
        if "PREFECT_API_URL" not in os.environ:
            announce(f"Using the Prefect server at {server.host}, which Prefect's settings name.")
        if server.host.startswith(LOOPBACK):
            _bypass_proxy()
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
    home = workspace / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    _bypass_proxy()
    lock = filelock.FileLock(home / "server.lock")
    for attempt in itertools.count():
        with suppress(filelock.Timeout):
            lock.acquire(timeout=0.5 if attempt else 0)
            break
        if address := _read(home / "ui-address"):
            yield _use(Server(f"{address}/api", home / "server.log"), home)
            return
        if attempt == 0:
            announce("Waiting for another run in this workspace to finish.")
    try:
        if ui_port is None:
            announce(STARTING)
        with _started(workspace, home, ui_port) as server:
            yield _use(server, home)
    finally:
        lock.release()


def serves_reports(workspace: Path, api_url: str | None) -> bool:
    """Whether that server keeps this workspace's history, so that its UI has the reports."""
    by_number = (api_url or "").lower().rstrip("/").replace("//localhost:", f"//{LOOPBACK}:")
    return by_number == f"{_read(workspace / 'prefect' / 'address')}/api"


def ui_address(workspace: Path, api_url: str | None) -> str | None:
    """Where runs on that server are seen. An embedded server's are, once the UI is started."""
    if api_url is None or not serves_reports(workspace, api_url):
        return None
    if _read(workspace / "prefect" / "ui-address"):
        return api_url.rstrip("/").removesuffix("/api")
    return f"http://{LOOPBACK}:{UI_PORT}"


def running_folder(workspace: Path, api_url: str | None) -> Path:
    """Where the workspace's runs on that server register."""
    name = RUNNING if serves_reports(workspace, api_url) else f"{RUNNING}-{key_of(api_url)[:10]}"
    return workspace / "prefect" / name


def _read(file: Path) -> str:
    try:
        return file.read_text()
    except FileNotFoundError:
        return ""


def _configured_url() -> str | None:
    """Prefect takes a second to import. Where it has no settings, the server starts meanwhile."""
    prefixes = ("PREFECT_API", "PREFECT_HOME", "PREFECT_PROFILE")
    in_environment = any(name.upper().startswith(prefixes) for name in os.environ)
    if not in_environment and not any(map(_may_hold_settings, SETTINGS_FILES)):
        return None
    try:
        from prefect.settings import get_current_settings
    except ValueError as error:
        raise ServerUnavailable(
            f"Prefect cannot read its settings. Correct them, or add --direct. {error}"
        ) from None
    return get_current_settings().api.url


def _may_hold_settings(name: str) -> bool:
    file = Path(name).expanduser()
    if not file.is_file():
        return file.exists()  # A pipe is Prefect's to read.
    try:
        return bool(re.search(SETTINGS_FILES[name], file.read_bytes()))
    except OSError:
        return True


def _bypass_proxy() -> None:
    """Programs differ in which spelling they prefer, so each gets all of the user's hosts."""
    names = ("no_proxy", "NO_PROXY")
    given = [host.strip() for name in names for host in os.environ.get(name, "").split(",")]
    hosts = "*" if "*" in given else ",".join(dict.fromkeys(filter(None, [*given, LOOPBACK])))
    os.environ.update(dict.fromkeys(names, hosts))


def _use(server: Server, home: Path) -> Server:
    """Point Prefect's client at the workspace's server, here and in child processes."""
    os.environ.update(NO_TELEMETRY, PREFECT_API_URL=server.api_url)
    if password := os.environ.get(PASSWORD):
        os.environ["PREFECT_API_AUTH_STRING"] = password
    if "prefect" in sys.modules:
        from prefect.context import refresh_global_settings_context

        refresh_global_settings_context()
    elif not Path(USER_HOME).expanduser().exists():
        os.environ.setdefault("PREFECT_HOME", str(home))  # Prefect would make the user one.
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
        write_file(home / "address", address.encode())
        if ui_port is not None:
            write_file(home / "ui-address", address.encode())
        yield Server(f"{address}/api", home / "server.log", process)
    finally:
        (home / "ui-address").unlink(missing_ok=True)
        process.stdin.close()
        process.stdout.close()
        try:
            with suppress(subprocess.TimeoutExpired):  # SQLite is safe against a kill.
                process.wait(SHUTDOWN_SECONDS)
        finally:
            process.kill()
