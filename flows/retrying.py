"""Reading the source under Prefect's retries: passing faults are tried again, bad input is not."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from tablesurvey.flows.orchestration import TaskSubmitter
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.wiring import Ingested, Recall, Scratch, read_source
from tablesurvey.tasks.outcomes import SourceUnavailable

# Long enough for a file to be copied into place or a database to restart.
RETRY_SECONDS = [2.0, 8.0, 30.0]

# Dask sends a task's parent to the worker, parameters and all, and a runner cannot be sent.
_ATTEMPT: ContextVar[Callable[[], None]] = ContextVar("attempt")


def read_with_retries(
    submit: TaskSubmitter, source: str, settings: Settings, scratch: Scratch, recall: Recall
) -> Ingested:
    """A file that changed under the reader must be fetched again, so one task holds both steps."""
    results: list[Ingested] = []

    def attempt() -> None:
        submit.submitted.clear()
        try:
            results.append(read_source(submit, source, settings, scratch, recall))
        except SourceUnavailable as error:
            submit.progress.note(f"The source is not ready: {error}")
            raise

    _ATTEMPT.set(attempt)
    Task(
        _attempt,
        name="read_source",
        task_run_name="read: source",
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=_is_passing,
        cache_policy=NO_CACHE,
        persist_result=False,
    )()
    return results[-1]


def _attempt() -> None:
    """Fetch and read the source."""
    _ATTEMPT.get()()


def _is_passing(_task: Any, _run: Any, state: State) -> bool:
    return isinstance(state.data, SourceUnavailable)
