"""Run the wiring on Prefect: a task for each stage, and for each variant's stages.

A task on Dask does its own steps, one after another. Here, the steps after the reading share the
direct runner's threads, so none waits for more than its arguments, and a task collects their
results: it ends, or fails, when its stage does.
"""

import concurrent.futures
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, cast

from prefect import Task, allow_failure, get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, PrefectWrappedFuture
from prefect.states import Cancelled, Completed, State
from prefect.task_runners import TaskRunner

from tablesurvey.flows.batches import Answer, Batch, Call, Place, Results, order_batches, place_of
from tablesurvey.flows.cache import Cache, Keyed, key_of
from tablesurvey.flows.executor import PURPOSES, Caller, Future, Progress, Step, Unkeyed
from tablesurvey.flows.pool import Pending, Pool
from tablesurvey.flows.run_logs import quieten
from tablesurvey.tasks.outcomes import SourceUnavailable

POLL_SECONDS = 0.2
# Long enough for a file to be copied into place or a database to restart.
RETRY_SECONDS = [2.0, 8.0, 30.0]

# Tasks on this process's threads have it. It cannot be sent to a Dask worker.
_SUBMITTER: ContextVar["TaskSubmitter | None"] = ContextVar("submitter", default=None)

quieten()


class _Wrapped(NamedTuple):
    value: Any


class _MayFail(_Wrapped, allow_failure):  # type: ignore[misc]
    """Prefect's `allow_failure` as a named tuple, since Dask makes other tuples plain ones."""


class _PartlyFailed(Exception):
    """Fails the task of an optional step, and takes its results to the next, which still runs."""

    def __str__(self) -> str:
        return str(self.args[0].failures[0])


@dataclass(frozen=True)
class _Started:
    batch: Batch
    future: PrefectFuture[Results]
    runner: TaskRunner[Any]
    done: threading.Event = field(default_factory=threading.Event)

    @property
    def is_done(self) -> bool:
        """Asks the runner's own future, since callbacks may run after a later task has ended."""
        return cast(PrefectWrappedFuture[Results, Any], self.future).wrapped_future.done()

    def results(self) -> Results:
        """Raises the error of a task that failed."""
        try:
            return self.future.result()
        except _PartlyFailed as failure:
            return _received(failure)


@dataclass(frozen=True)
class _Promised:
    number: int
    batch: Batch
    submitter: "TaskSubmitter"

    def result(self) -> Any:
        results = self.submitter.wait(self.batch)
        if self.number not in results.values and results.finished:
            raise results.finished
        return results.values[self.number].value


@dataclass
class TaskSubmitter:
    """`Submit`, on a Prefect task runner. Steps gather until one's result is asked for."""

    runner: TaskRunner[Any]
    cache: Cache | None
    progress: Progress
    check: Callable[[], None]  # called before each task and during a wait; it may raise
    pool: Pool | None = None  # for the steps that are submitted from now on
    closed: bool = False
    _pooled: dict[int, "concurrent.futures.Future[Answer]"] = field(default_factory=dict)
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)
    _gathered: dict[Place, Batch] = field(default_factory=dict)
    _started: dict[Batch, _Started] = field(default_factory=dict)

    def __call__(self, step: Step[Any], /, *arguments: object, **keywords: object) -> Future[Any]:
        given = (*arguments, *keywords.values())
        call = Call(next(self._numbers), step, tuple(map(self._pass, given)), tuple(keywords))
        place = place_of(step, (a.batch.place for a in given if isinstance(a, _Promised)))
        batch = self._gathered.setdefault(place, Batch(place))
        batch.calls.append(call)
        self.progress.submitted(step)
        if self.pool:
            self._pooled[call.number] = self._put_in(self.pool, call, given)
        return _Promised(call.number, batch, self)

    def wait(self, batch: Batch) -> Results:
        """The first failure ends the wait, even where other tasks are stuck or slow."""
        if batch not in self._started:
            self._start_gathered()
        started = self._started[batch]
        while not started.done.wait(POLL_SECONDS):
            self._raise_failure()
            self.check()
        started.future.wait()
        if not started.future.state.is_completed():
            self._raise_failure()
        return started.results()

    def cacheable(self, hit: bool) -> list[str]:
        """The names of the steps that were found in the cache, or of those that were not."""
        self._start_gathered()
        hits = {number for batch in self._started for number in self.wait(batch).hits}
        calls = sorted((c for batch in self._started for c in batch.calls), key=lambda c: c.number)
        return [c.step.name for c in calls if c.step.identify is None and (c.number in hits) == hit]

    def close(self) -> None:
        """The tasks that are under way in this process start no further step."""
        self.closed = True

    def collect(self, call: Call, arguments: list[Keyed]) -> Answer:
        """On a task's thread. A step that the pool has dropped would never end."""
        pooled = self._pooled.get(call.number)
        while not self.closed:
            if pooled is None:
                return call.answer(self.cache, arguments)
            if concurrent.futures.wait([pooled], POLL_SECONDS).done:
                return pooled.result()
        raise CancelledError

    def _put_in(self, pool: Pool, call: Call, given: tuple[object, ...]) -> Pending:
        def source(argument: object, passed: Keyed | int) -> Keyed | Pending:
            if not isinstance(argument, _Promised):
                return cast(Keyed, passed)
            number = argument.number
            return self._pooled.get(number) or self.wait(argument.batch).values[number]

        def work(caller: Caller) -> Answer:
            if self.closed:
                raise CancelledError
            arguments = [s if isinstance(s, Keyed) else s.result().result for s in sources]
            return call.answer(self.cache, arguments, caller)

        sources = list(map(source, given, call.arguments))
        return pool.put(call.step, work, [s for s in sources if not isinstance(s, Keyed)])

    def _start_gathered(self) -> None:
        new, self._gathered = list(self._gathered.values()), {}
        token = _SUBMITTER.set(self)
        try:
            for batch, nearest in order_batches([*self._started, *new]):
                if batch not in self._started:
                    self.check()
                    self._start(batch, [self._started[source] for source in nearest])
        finally:
            _SUBMITTER.reset(token)

    def _start(self, batch: Batch, sources: list[_Started]) -> None:
        def as_input(source: _Started) -> object:
            if source.runner is not self.runner:  # One runner cannot wait for another's future.
                return self.wait(source.batch)
            may_fail = any(call.step.optional for call in source.batch.calls)
            return _MayFail(source.future) if may_fail else source.future

        after, batch.is_sealed = list(map(as_input, sources)), True
        future = self.runner.submit(_as_task(batch, self.cache), {"after": after})
        started = self._started[batch] = _Started(batch, future, self.runner)
        future.add_done_callback(lambda _: self._finished(started))

    def _finished(self, started: _Started) -> None:
        started.done.set()
        for call in started.batch.calls:
            self.progress.finished(call.step)

    def _raise_failure(self) -> None:
        """A task that a failure has left "NotReady" is passed over, so the cause is raised."""
        for started in self._started.values():
            if started.is_done:
                started.future.wait()
                if started.future.state.name != "NotReady":
                    started.results()

    def _pass(self, argument: object) -> Keyed | int:
        if isinstance(argument, _Promised):
            return argument.number
        if isinstance(argument, Unkeyed):
            return Keyed("", argument.value)
        return Keyed(key_of(argument), argument)


def _as_task(batch: Batch, cache: Cache | None) -> Task[Any, Any]:
    """A file that changed under the reader must be fetched again, so a retry does all its steps."""

    def run(after: list[object]) -> Results | State:
        try:
            results = batch.run(map(_received, after), partial(_answer, cache))
        except CancelledError:
            return Cancelled(message="The run has ended.")
        if results.failures:
            get_run_logger().warning(f"Skipped {batch.place.name}. {results.failures[0]}")
            raise _PartlyFailed(results)
        cacheable = {call.number for call in batch.calls if call.step.identify is None}
        if results.finished or (cacheable and cacheable <= results.hits):
            return Completed(name="Cached", data=results)
        return results

    retrying: dict[str, Any] = {
        "retries": len(RETRY_SECONDS),
        "retry_delay_seconds": RETRY_SECONDS,
        "retry_condition_fn": _is_passing,
    }
    return Task(
        run,
        name=batch.place.stage,
        description=PURPOSES[batch.place.stage],
        task_run_name=batch.place.name.replace("{", "{{").replace("}", "}}"),
        cache_policy=NO_CACHE,  # Each step has a key of its own.
        persist_result=False,
        **retrying if batch.place.stage == "ingest" else {},
    )


def _received(given: object) -> Results:
    """A task that was allowed to fail arrives as its exception."""
    if isinstance(given, _PartlyFailed):
        return cast(Results, given.args[0])
    if isinstance(given, BaseException):
        raise given
    return cast(Results, given)


def _answer(cache: Cache | None, call: Call, arguments: list[Keyed]) -> Answer:
    submitter = _SUBMITTER.get()
    return submitter.collect(call, arguments) if submitter else call.answer(cache, arguments)


def _is_passing(_task: Any, _run: Any, state: State) -> bool:
    """Bad input is not tried again."""
    if not isinstance(state.data, SourceUnavailable):
        return False
    submitter = _SUBMITTER.get()
    say = submitter.progress.note if submitter else get_run_logger().info
    say(f"The source is not ready: {state.data}")
    return True
