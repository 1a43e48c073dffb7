"""The threads that do a run's steps, each as soon as its arguments are ready."""

import concurrent.futures
import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from threadpoolctl import threadpool_limits

from tablesurvey.flows.executor import Caller, Future, Progress, Step, Unkeyed, as_skipped
from tablesurvey.flows.tuning import expect_large_arrays, seldom_collecting
from tablesurvey.flows.worker import Worker
from tablesurvey.tasks.outcomes import unless_skipped

# No more steps than this can run side by side, and each thread keeps memory of its own.
MAX_THREADS = 4

Pending = concurrent.futures.Future[Any]


@dataclass(frozen=True, eq=False)
class _Job:
    turn: int
    step: Step[Any]
    work: Callable[[Caller], object]
    result: Pending = field(default_factory=Pending)


class Pool:
    """A `Submit`. Of the steps that are ready, the one that was submitted first runs first.

    With a worker process, one thread hands it the portable steps for as long as any is to come.
    The others take those only for want of work, and the last first, so that a chain stays put.
    """

    def __init__(self, progress: Progress, worker: Worker | None) -> None:
        self._progress, self._worker = progress, worker
        self._turns = itertools.count()
        self._ready: list[_Job] = []
        self._portable: set[_Job] = set()  # that have not begun, ready or not
        self._changed = threading.Condition()
        self._is_closed = False

    def __call__(self, step: Step[Any], /, *arguments: object, **keywords: object) -> Future[Any]:
        def work(call: Caller) -> object:
            try:
                named = {name: _resolve(argument) for name, argument in keywords.items()}
                return call(step.function, *map(_resolve, arguments), **named)
            except BaseException as error:  # A panic in Polars is no Exception.
                if not step.optional:
                    raise
                return as_skipped(error)

        given = (*arguments, *keywords.values())
        return self.put(step, work, [a for a in given if isinstance(a, concurrent.futures.Future)])

    def put(
        self, step: Step[Any], work: Callable[[Caller], object], after: Sequence[Pending]
    ) -> Pending:
        """Do the work once those have ended. It is told how to call the step's function."""
        self._progress.submitted(step)
        job = _Job(next(self._turns), step, work)
        if step.portable and self._worker:
            with self._changed:
                self._portable.add(job)
        self._queue(job, after)
        return job.result

    def open(self) -> None:
        workers = [self._worker] + [None] * (min(os.cpu_count() or 1, MAX_THREADS) - 1)
        for worker in workers:
            threading.Thread(target=self._run, args=(worker,)).start()

    def close(self) -> None:
        """Steps that have not begun are dropped, and none is waited for."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _queue(self, job: _Job, after: Sequence[Pending]) -> None:
        if after:
            after[0].add_done_callback(lambda _: self._queue(job, after[1:]))
            return
        with self._changed:
            self._ready.append(job)
            self._changed.notify_all()

    def _run(self, worker: Worker | None) -> None:
        while job := self._take(for_worker=worker is not None):
            try:
                value = job.work(worker.call if worker and job.step.portable else unless_skipped)
                with suppress(OSError):  # Nobody may be reading the progress any more.
                    self._progress.finished(job.step)
            except BaseException as error:
                job.result.set_exception(error)
            else:
                job.result.set_result(value)

    def _take(self, for_worker: bool) -> _Job | None:
        with self._changed:
            while not self._is_closed:
                ready = sorted(self._ready, key=lambda job: job.turn)
                portable = [job for job in ready if job in self._portable]
                others = [job for job in ready if job not in self._portable]
                for job in portable if for_worker and self._portable else others or portable[::-1]:
                    self._ready.remove(job)
                    self._portable.discard(job)
                    self._changed.notify_all()
                    return job
                self._changed.wait()
        return None


@contextmanager
def step_pool(progress: Progress, worker: Worker | None = None) -> Iterator[Pool]:
    expect_large_arrays()
    pool = Pool(progress, worker)
    try:
        # Steps share the cores among themselves; BLAS's own threads would only fight them.
        with threadpool_limits(1, "blas"), seldom_collecting():
            pool.open()
            yield pool
    finally:
        pool.close()


def _resolve(argument: object) -> object:
    if isinstance(argument, concurrent.futures.Future):
        return argument.result()
    return argument.value if isinstance(argument, Unkeyed) else argument
