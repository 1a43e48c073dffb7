"""Run steps on a pool of threads: no server and no cache."""

import concurrent.futures
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from tablesurvey.flows.seam import Future, Place, Progress, Step, Submit, as_skipped

# Each step holds a thread while it waits for its arguments, so there must be one for each.
MAX_STEPS = 1024


@contextmanager
def thread_pool(progress: Progress) -> Iterator[Submit]:
    pool = concurrent.futures.ThreadPoolExecutor(MAX_STEPS, thread_name_prefix="step")
    # More steps at once than this would only raise the peak of memory.
    turns = threading.Semaphore((os.cpu_count() or 1) + 1)
    abandoned = threading.Event()

    def run(step: Step[Any], arguments: tuple[object, ...]) -> object:
        values = [_resolve(argument) for argument in arguments]
        try:
            with turns:
                if abandoned.is_set():
                    raise concurrent.futures.CancelledError
                return step.function(*values)
        except Exception as error:
            if not step.optional:
                raise
            return as_skipped(error)
        finally:
            progress.finished(step)

    def submit(step: Step[Any], /, *arguments: object) -> Future[Any]:
        progress.submitted(step)
        return pool.submit(run, step, arguments)

    try:
        # Steps share the cores among themselves; BLAS's own threads would only fight them.
        with threadpool_limits(1, "blas"):
            yield submit
    finally:
        abandoned.set()
        pool.shutdown(wait=False)


def _resolve(argument: object) -> object:
    if isinstance(argument, concurrent.futures.Future):
        return argument.result()
    return argument.value if isinstance(argument, Place) else argument
