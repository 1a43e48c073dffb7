"""Prefect's task runners, here or on Dask, made to stop promptly and never to wait in silence."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from prefect.context import FlowRunContext
from prefect.task_runners import TaskRunner

from tablesurvey.flows.connection import ANSWER_SECONDS, ServerUnavailable
from tablesurvey.tasks.outcomes import InputError

if TYPE_CHECKING:
    from prefect_dask import DaskTaskRunner

# After a failure, steps that are under way get this long to end before their files are removed.
FINISH_SECONDS = 5
# Long enough for a worker to start, or to be restarted.
WORKER_SECONDS = 30


@contextmanager
def local_runner() -> Iterator[TaskRunner[Any]]:
    """A copy of the flow's runner, which Prefect would not let go until every step had ended."""
    context = FlowRunContext.get()
    assert context
    runner = context.task_runner.duplicate().__enter__()
    # Leaving a runner cancels the steps that have not begun, and then waits for the others.
    leaving = threading.Thread(target=runner.__exit__, args=(None, None, None), daemon=True)
    seconds: float = FINISH_SECONDS
    try:
        yield runner
    except BaseException as error:
        if not isinstance(error, Exception):
            seconds = 0
        raise
    finally:
        leaving.start()
        leaving.join(seconds)


@contextmanager
def dask_runner(address: str) -> Iterator["DaskTaskRunner"]:
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError("The dask setting needs tablesurvey's `dask` extra installed.") from None
    with DaskTaskRunner(address=address, client_kwargs={"timeout": ANSWER_SECONDS}) as runner:
        try:
            runner.client.scheduler_info()
        except (OSError, ValueError):
            raise ServerUnavailable(
                f"Cannot reach the Dask scheduler at {address}. "
                "Start it, or remove the dask setting."
            ) from None
        yield runner


class WorkerWatch:
    """Dask keeps a task for ever while it has no worker, at the start of a run or later."""

    def __init__(self, runner: "DaskTaskRunner", announce: Callable[[str], None]) -> None:
        self._runner = runner
        self._announce = announce
        self._deadline: float | None = None

    def check(self) -> None:
        if self._runner.client.nthreads():
            self._deadline = None
            return
        problem = f"The Dask scheduler at {self._runner.address} has no workers."
        if self._deadline is None:
            self._deadline = time.monotonic() + WORKER_SECONDS
            self._announce(f"{problem} Waiting {WORKER_SECONDS} s for one.")
        elif time.monotonic() > self._deadline:
            raise ServerUnavailable(
                f"{problem} Start one with `dask worker {self._runner.address}`, "
                "or remove the dask setting."
            )
