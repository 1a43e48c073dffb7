"""Run steps as Prefect tasks, each cached under a key that chains back to the source's content."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, cast

from prefect import Task, allow_failure
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext
from prefect.futures import PrefectFuture, PrefectWrappedFuture
from prefect.serializers import Serializer
from prefect.task_runners import TaskRunner

from tablesurvey.flows.cache import Cache, Keyed, code_version, key_of
from tablesurvey.flows.executor import Future, Progress, Step, Unkeyed, as_skipped
from tablesurvey.tasks.ingest import Reading
from tablesurvey.tasks.outcomes import Skipped, unless_skipped
from tablesurvey.tasks.table import Table

POLL_SECONDS = 0.2


class _Wrapped(NamedTuple):
    value: Any


class _MayFail(_Wrapped, allow_failure):  # type: ignore[misc]
    """Prefect's `allow_failure` as a named tuple, since Dask makes other tuples plain ones."""


class _CacheSerializer(Serializer):
    """Prefect keeps a small record, and the cache the value, compressed and with a checksum."""

    type: str = "tablesurvey"
    root: str = ""

    def dumps(self, obj: Keyed) -> bytes:
        return Cache(Path(self.root)).store(obj)

    def loads(self, blob: bytes) -> Keyed:
        return Cache(Path(self.root)).load(blob)


@dataclass(frozen=True)
class _Submitted:
    step: Step[Any]
    future: PrefectFuture[Keyed]
    runner: TaskRunner[Any]
    submitter: "TaskSubmitter"
    done: threading.Event = field(default_factory=threading.Event)

    @property
    def is_done(self) -> bool:
        """Asks the runner's own future, since callbacks may run after a later task has ended."""
        return cast(PrefectWrappedFuture[Keyed, Any], self.future).wrapped_future.done()

    def result(self) -> Any:
        self.submitter.wait(self)
        return self.future.result().value


@dataclass
class TaskSubmitter:
    """`Submit`, on a Prefect task runner."""

    runner: TaskRunner[Any]
    cache: Cache | None
    progress: Progress
    check: Callable[[], None]  # called before each step and during a wait; it may raise
    submitted: list[_Submitted] = field(default_factory=list)

    def __call__(self, step: Step[Any], /, *arguments: object, **keywords: object) -> Future[Any]:
        self.check()  # Submitting all steps can take longer than the first ones do.
        passed = [self._pass(argument) for argument in (*arguments, *keywords.values())]
        self.progress.submitted(step)
        task = _as_task(step, tuple(keywords), self.cache)
        future = self.runner.submit(task, {"arguments": passed})
        entry = _Submitted(step, future, self.runner, self)
        future.add_done_callback(lambda _: self._finished(entry))
        self.submitted.append(entry)
        return entry

    def wait(self, entry: _Submitted) -> None:
        """The first failure ends the wait, even where other steps are stuck or slow."""
        while not entry.done.wait(POLL_SECONDS):
            self._raise_failure()
            self.check()
        entry.future.wait()
        if not entry.future.state.is_completed():
            self._raise_failure()

    def cacheable(self, hit: bool) -> list[str]:
        """The names of the steps that were found in the cache, or of those that were not."""
        steps = [entry for entry in self.submitted if entry.step.identify is None]
        for entry in steps:
            self.wait(entry)
        return [e.step.name for e in steps if (e.future.state.name == "Cached") == hit]

    def _finished(self, entry: _Submitted) -> None:
        entry.done.set()
        self.progress.finished(entry.step)

    def _raise_failure(self) -> None:
        """A task that a failure has left "NotReady" is passed over, so the cause is raised."""
        for entry in self.submitted:
            if entry.is_done and not entry.step.optional:
                entry.future.wait()
                state = entry.future.state
                if not state.is_completed() and state.name != "NotReady":
                    entry.future.result()

    def _pass(self, argument: object) -> object:
        if isinstance(argument, _Submitted):
            if argument.runner is not self.runner:  # One runner cannot wait for another's future.
                return argument.future.result()
            return _MayFail(argument.future) if argument.step.optional else argument.future
        if isinstance(argument, Unkeyed):
            return Keyed("", argument.value, [])
        return _keyed(key_of(argument), argument, [])


def _as_task(step: Step[Any], names: tuple[str, ...], cache: Cache | None) -> Task[Any, Keyed]:
    """The task takes one list of arguments, whose last are the keywords with these names."""
    function = f"{step.function.__module__}.{step.function.__name__}"

    def key(arguments: Sequence[object]) -> str:
        # The version is the executing process's, which under Dask is a worker's.
        return key_of(code_version(), function, [_received(a).key for a in arguments])

    def cache_key(_: TaskRunContext, parameters: dict[str, Any]) -> str:
        assert cache
        found = key(parameters["arguments"])
        cache.mark_used(cache.results / found)
        return found

    def run(arguments: list[object]) -> Keyed:
        values = [_received(argument).value for argument in arguments]
        n_positional = len(values) - len(names)
        keywords = dict(zip(names, values[n_positional:], strict=True))
        value = unless_skipped(step.function, *values[:n_positional], **keywords)
        if step.identify is None:
            return _keyed(key(arguments), value, _files_named_by(value))
        return _keyed(key_of(value and step.identify(value)), value, [])

    caching: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}
    if cache and step.identify is None:
        caching = {
            "cache_key_fn": cache_key,
            "persist_result": True,
            "result_storage": cache.results,
            "result_serializer": _CacheSerializer(root=str(cache.root)),
        }
    return Task(
        run,
        name=step.function.__name__,
        description=step.function.__doc__,
        task_run_name=f"{step.stage}: {step.name}".replace("{", "{{").replace("}", "}}"),
        **caching,
    )


def _keyed(key: str, value: object, files: list[Path]) -> Keyed:
    """An empty result is the same whatever led to it, so later steps need not run again."""
    is_empty = value is None or isinstance(value, Skipped)
    return Keyed(key_of(value) if is_empty else key, value, files)


def _received(argument: object) -> Keyed:
    """An optional step that failed arrives as its exception."""
    return argument if isinstance(argument, Keyed) else _keyed("", as_skipped(argument), [])


def _files_named_by(value: object) -> list[Path]:
    match value:
        case Reading(table=Table(rows=Path() as file)):
            return [file]
    return []
