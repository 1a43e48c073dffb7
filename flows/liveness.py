"""Mark the runs of killed processes as crashed, which Prefect would show as running for ever.

A run leaves a file named after its id, and holds a lock beside it. The system frees the lock
however the process ends, so a file whose lock is free belongs to a run that is dead.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

import filelock

from tablesurvey.tasks.files import write_file

# The server stores its tasks' states in batches, so the last ones take this long to show.
RECORDING_SECONDS = 1.5


@contextmanager
def registered(folder: Path, flow_run_id: UUID) -> Iterator[None]:
    """An interrupted run stays registered, since its process may end before Prefect hears."""
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{flow_run_id}.run"
    interrupted = False
    try:
        with filelock.FileLock(file.with_suffix(".lock")):
            write_file(file, b"")
            try:
                yield
            except BaseException as error:
                interrupted = not isinstance(error, Exception)
                raise
            finally:
                if not interrupted:
                    file.unlink(missing_ok=True)
    finally:
        if not interrupted:
            _remove_lock(file)


def crash_dead_runs(folder: Path) -> None:
    """Report them to the server that Prefect's client is set to."""
    for file in folder.glob("*.run"):
        with suppress(filelock.Timeout):
            with filelock.FileLock(file.with_suffix(".lock"), timeout=0):
                if file.exists():
                    _crash(UUID(file.stem))
                    file.unlink()
            _remove_lock(file)


def _remove_lock(file: Path) -> None:
    with suppress(OSError):  # Windows refuses while another process is trying the lock.
        file.with_suffix(".lock").unlink()


def _crash(flow_run_id: UUID) -> None:
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
    from prefect.states import Crashed

    message = "Its process was killed or interrupted."
    of_run = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run_id]))
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=of_run):
            if run.state and run.state.is_running():
                client.set_flow_run_state(run.id, Crashed(message=message), force=True)
        time.sleep(RECORDING_SECONDS)
        for task in client.read_task_runs(flow_run_filter=of_run):
            if task.state and not task.state.is_final():
                client.set_task_run_state(task.id, Crashed(message=message), force=True)
