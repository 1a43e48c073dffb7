"""Run a survey's steps on a pool of threads: no server and no cache."""

import concurrent.futures
import itertools
import os
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from tablesurvey.flows.attempts import recorded
from tablesurvey.flows.collector import seldom_collecting
from tablesurvey.flows.executor import Future, Progress, Step, Submit, Unkeyed, as_skipped
from tablesurvey.flows.ingesting import Scratch, read_source
from tablesurvey.flows.precedent import recalling
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.entry import Published
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.reports.quarto import Quarto, Standby
from tablesurvey.tasks.outcomes import unless_skipped

# No more steps than this can run side by side, and each thread keeps memory of its own.
MAX_THREADS = 4

Pending = concurrent.futures.Future[Any]


def survey_directly(
    source: object,
    workspace: Workspace,
    settings: Settings,
    quarto: Quarto | Standby,
    progress: Progress,
) -> Published:
    """Survey a source and store it as a version, as the survey flow does."""

    def run() -> Published:
        with workspace.cache.run_folder() as passing, thread_pool(progress) as submit:
            scratch, recall = Scratch(passing), recalling(workspace, settings.name)
            later = ["tablesurvey.flows.publishing"]
            ingested = read_source(submit, source, settings, scratch, recall, later)
            from tablesurvey.flows.publishing import claim_version, survey_version

            with claim_version(workspace, ingested, settings, progress.note) as version:
                return survey_version(submit, ingested, version, settings, scratch, quarto)

    return recorded(run, workspace, source, settings)


@contextmanager
def thread_pool(progress: Progress) -> Iterator[Submit]:
    """Of the steps whose arguments are ready, the one that was submitted first runs first."""
    pool = concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS))
    ready: queue.PriorityQueue[tuple[int, Callable[[], None]]] = queue.PriorityQueue()
    order = itertools.count()
    lock = threading.Lock()
    abandoned = False

    def submit(step: Step[Any], /, *arguments: object, **keywords: object) -> Future[Any]:
        progress.submitted(step)
        turn, result = next(order), Pending()

        def enqueue() -> None:
            with lock:
                if not abandoned:
                    ready.put((turn, partial(_run, step, arguments, keywords, result, progress)))
                    pool.submit(lambda: ready.get()[1]())

        given = (*arguments, *keywords.values())
        _after([a for a in given if isinstance(a, concurrent.futures.Future)], enqueue)
        return result

    try:
        # Steps share the cores among themselves; BLAS's own threads would only fight them.
        with threadpool_limits(1, "blas"), seldom_collecting():
            yield submit
    finally:
        with lock:
            abandoned = True
            pool.shutdown(wait=False, cancel_futures=True)


def _after(futures: list[Pending], action: Callable[[], None]) -> None:
    if futures:
        futures[0].add_done_callback(lambda _: _after(futures[1:], action))
    else:
        action()


def _run(
    step: Step[Any],
    arguments: tuple[object, ...],
    keywords: dict[str, object],
    result: Pending,
    progress: Progress,
) -> None:
    try:
        named = {name: _resolve(argument) for name, argument in keywords.items()}
        value = unless_skipped(step.function, *map(_resolve, arguments), **named)
    except BaseException as error:  # A panic in Polars is no Exception, and must not hang the run.
        if not step.optional:
            result.set_exception(error)
            return
        value = as_skipped(error)
    try:
        progress.finished(step)
    finally:
        result.set_result(value)


def _resolve(argument: object) -> object:
    if isinstance(argument, concurrent.futures.Future):
        return argument.result()
    return argument.value if isinstance(argument, Unkeyed) else argument
