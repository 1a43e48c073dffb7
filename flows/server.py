"""A workspace's Prefect server, as a process: `python -m tablesurvey.flows.server`.

It is Prefect's own application, with two additions: it serves the workspace's reports, so that
links in the UI work, and it ends with the process that started it, however that one ends.
"""

import gc
import os
import socket
import sys
import threading
import time
from pathlib import Path

REPORTS_PATH = "/reports"
# Labels, models and digests hold the data itself, and stay on the disk.
SERVED_SUFFIXES = (".html", ".pdf")
SHUTDOWN_SECONDS = 5
# No other name may be pointed at this server. Automations call it by the last, in process.
HOSTS = ["127.0.0.1", "localhost", "prefect-in-memory"]


def serve(workspace: Path, port: int, with_ui: bool) -> None:
    """Print the address at once, then start: early requests wait in the socket's queue."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        return  # The parent reads no address, and says that the port is taken.
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(address, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # The server asks for no password, so pages from other sites must not be able to call it.
    os.environ["PREFECT_SERVER_CORS_ALLOWED_ORIGINS"] = address
    os.environ["PREFECT_API_URL"] = f"{address}/api"

    started, stopping = threading.Event(), threading.Event()
    threading.Thread(target=_follow_parent, args=(started, stopping), daemon=True).start()
    unfinished = _mark_new_database(Path(os.environ["PREFECT_HOME"]))
    gc.disable()  # Start-up makes millions of lasting objects; collecting among them is wasted.

    import uvicorn
    from prefect.server.api.server import create_app
    from starlette.exceptions import HTTPException
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.responses import Response
    from starlette.routing import Mount
    from starlette.staticfiles import StaticFiles
    from starlette.types import Scope

    class Reports(StaticFiles):
        async def get_response(self, path: str, scope: Scope) -> Response:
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
                unfinished.unlink(missing_ok=True)
                started.set()
            return stopping.is_set() or await super().on_tick(counter)

    Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2)).run([listener])
    os._exit(0)  # Everything is stored; tearing the interpreter down would take a second more.


def _mark_new_database(home: Path) -> Path:
    """A database whose first build was cut short cannot be opened, so it is built again."""
    unfinished = home / "unfinished"
    if unfinished.exists() or not (home / "prefect.db").exists():
        unfinished.touch()
        for file in (*home.glob("prefect.db*"), *home.glob("memo_store.toml")):
            file.unlink()
    return unfinished


def _follow_parent(started: threading.Event, stopping: threading.Event) -> None:
    """The parent holds our standard input open for as long as it wants a server."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    stopping.set()
    if started.is_set():
        time.sleep(SHUTDOWN_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), int(sys.argv[2]), with_ui=sys.argv[3] == "ui")
