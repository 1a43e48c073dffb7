"""A workspace's Prefect server, as a process: `python -m tablesurvey.flows.server`.

It is Prefect's own application, with three additions: it serves the workspace's reports, so that
links in the UI work, it marks killed runs as crashed, and it ends with the process that started
it, however that one ends.
"""

import gc
import os
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

from tablesurvey.flows.liveness import crash_dead_runs
from tablesurvey.flows.server_database import DATABASE, prepare_database

REPORTS_PATH = "/reports"
# Labels, models and digests hold the data itself, and stay on the disk.
SERVED_SUFFIXES = (".html", ".pdf")
NO_SURVEYS = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Datasets</title>
<body style="font-family: system-ui, sans-serif; margin: 2rem"><h1>No surveys yet</h1>
<p>Make one with <code>tablesurvey run FILE</code>, and reload this page.</p>
<p><a href="/runs">Runs in the Prefect UI</a></p></body></html>"""
SHUTDOWN_SECONDS = 5
# No other name may be pointed at this server. Automations call it by the last, in process.
HOSTS = ["127.0.0.1", "localhost", "prefect-in-memory"]
# The folder, in the server's home, in which its runs register.
RUNNING = "running"
LIVENESS_SECONDS = 1
PASSWORD = "PREFECT_SERVER_API_AUTH_STRING"
# Of the user's settings, only those that protect a server apply to this one.
INHERITED = (PASSWORD, "PREFECT_SERVER_ENCRYPTION_KEY")
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


def serve(workspace: Path, port: int, with_ui: bool) -> None:
    """Print the address at once, then start: early requests wait in the socket's queue."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        return  # The parent reads no address, and says that the port is taken.
    # Connections inherit it. Without it, each answer's body waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(address, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    home = workspace / "prefect"
    _configure(home, address, with_ui)

    started, orphaned, stopping = threading.Event(), threading.Event(), threading.Event()
    threading.Thread(target=_follow_parent, args=(started, orphaned), daemon=True).start()
    watcher = threading.Thread(target=_watch_runs, args=(home, orphaned, stopping), daemon=True)
    gc.disable()  # Start-up makes millions of lasting objects; collecting among them is wasted.
    prepare_database(home)

    import uvicorn
    from prefect.server.api.server import create_app
    from starlette.exceptions import HTTPException
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.responses import HTMLResponse, Response
    from starlette.routing import Mount
    from starlette.staticfiles import StaticFiles
    from starlette.types import Scope

    class Reports(StaticFiles):
        async def get_response(self, path: str, scope: Scope) -> Response:
            if path in (".", "index.html") and not (workspace / "index.html").exists():
                return HTMLResponse(NO_SURVEYS)
            if path == ".":
                path = "index.html"
            if not path.endswith(SERVED_SUFFIXES):
                raise HTTPException(404)
            return await super().get_response(path, scope)

    app = create_app(ephemeral=not with_ui)
    app.router.routes.insert(0, Mount(REPORTS_PATH, Reports(directory=workspace)))
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=HOSTS)
    gc.freeze()
    gc.enable()

    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            if not started.is_set():
                started.set()
                watcher.start()
            return stopping.is_set() or await super().on_tick(counter)

    Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2)).run([listener])
    os._exit(0)  # Everything is stored; tearing the interpreter down would take a second more.


def _configure(home: Path, address: str, with_ui: bool) -> None:
    """The user's Prefect settings describe another server: its database, its broker, its keys.

    They are in the environment, in the profiles of PREFECT_HOME, and in the working folder's .env,
    prefect.toml and pyproject.toml. This server sees none of them.
    """
    os.chdir(home)
    for name in list(os.environ):
        if name.upper().startswith("PREFECT_") and name not in INHERITED:
            del os.environ[name]
    if password := os.environ.get(PASSWORD):
        os.environ["PREFECT_API_AUTH_STRING"] = password
    os.environ.update(
        NO_TELEMETRY,
        PREFECT_HOME=str(home),
        PREFECT_API_URL=f"{address}/api",
        # Relative, since a ? or % in the workspace's path would be read as part of the URL.
        PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{DATABASE}",
        PREFECT_SERVER_DATABASE_MIGRATE_ON_START="false",
        # Only the UI lists the kinds of block. A block that is saved registers its own.
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START=str(with_ui),
        PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION=str(with_ui),
        # The server asks for no password, so pages from other sites must not be able to call it.
        PREFECT_SERVER_CORS_ALLOWED_ORIGINS=address,
        PREFECT_SERVER_UI_ENABLED=str(with_ui),
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
        # One write a second, where the default is one for each change of a task's state.
        PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE="500",
        PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL="1",
    )


def _watch_runs(home: Path, orphaned: threading.Event, stopping: threading.Event) -> None:
    """The last look comes after the parent has gone, since that may have been a run."""
    while not stopping.is_set():
        is_last = orphaned.wait(LIVENESS_SECONDS)
        try:
            crash_dead_runs(home / RUNNING)
        except Exception:  # The run stays registered, and the next look tries again.
            with suppress(OSError):
                traceback.print_exc(limit=0)
        if is_last:
            stopping.set()


def _follow_parent(started: threading.Event, orphaned: threading.Event) -> None:
    """The parent holds our standard input open for as long as it wants a server."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    orphaned.set()
    if started.is_set():
        time.sleep(SHUTDOWN_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), int(sys.argv[2]), with_ui=sys.argv[3] == "ui")
