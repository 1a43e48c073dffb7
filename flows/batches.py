"""The steps of one stage as a batch, which a runner does in one go, each step under its cache key.

A key chains the step's name and its arguments' keys, back to the source's content.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from tablesurvey.flows.cache import Cache, Keyed, code_version, key_of
from tablesurvey.flows.executor import (
    STAGES,
    VARIANT_STAGES,
    Caller,
    Finished,
    Stage,
    Step,
    as_skipped,
)
from tablesurvey.tasks.ingest import Reading
from tablesurvey.tasks.outcomes import Skipped, unless_skipped
from tablesurvey.tasks.table import Table


@dataclass(frozen=True)
class Place:
    """What a batch is of."""

    stage: Stage
    variant: str | None = None

    @property
    def name(self) -> str:
        return f"{self.stage} ({self.variant})" if self.variant else self.stage


@dataclass(frozen=True)
class Answer:
    result: Keyed
    is_hit: bool = False  # It came from the cache.
    failure: str | None = None  # of an optional step


@dataclass(frozen=True)
class Call:
    number: int
    step: Step[Any]
    arguments: tuple[Keyed | int, ...]  # each a value, or the number of the call that gives it
    keywords: tuple[str, ...]  # the names of the last arguments

    @property
    def needs(self) -> set[int]:
        return {argument for argument in self.arguments if isinstance(argument, int)}

    def answer(
        self, cache: Cache | None, arguments: Sequence[Keyed], caller: Caller = unless_skipped
    ) -> Answer:
        try:
            return _answer(self, arguments, cache, caller)
        except Exception as error:
            if isinstance(error, Finished) or not self.step.optional:
                raise
            skipped = as_skipped(error)
            return Answer(_keyed("", skipped), failure=skipped.reason)


class Results:
    """What a batch hands on. Prefect looks inside dataclasses, so this is a plain class."""

    def __init__(self) -> None:
        self.values: dict[int, Keyed] = {}  # by the call's number
        self.hits: set[int] = set()  # the batch's own calls that the cache answered
        self.failures: list[str] = []  # of optional steps
        self.finished: Finished | None = None


@dataclass(eq=False)
class Batch:
    place: Place
    calls: list[Call] = field(default_factory=list)
    # Results of earlier batches that later ones get through this one.
    forwards: set[int] = field(default_factory=set)
    is_sealed: bool = False  # It has been started, and can take on no more of them.

    @property
    def needs(self) -> set[int]:
        return {n for call in self.calls for n in call.needs} - {c.number for c in self.calls}

    def run(
        self, given: Iterable[Results], answer: Callable[[Call, list[Keyed]], Answer]
    ) -> Results:
        known = {number: value for earlier in given for number, value in earlier.values.items()}
        results = Results()
        results.values = {number: known[number] for number in self.forwards & known.keys()}
        for call in self.calls:
            arguments = [known[a] if isinstance(a, int) else a for a in call.arguments]
            try:
                found = answer(call, arguments)
            except Finished as finished:
                results.finished = finished
                break
            known[call.number] = results.values[call.number] = found.result
            if found.is_hit:
                results.hits.add(call.number)
            if found.failure:
                results.failures.append(found.failure)
        return results


def place_of(step: Step[Any], sources: Iterable[Place]) -> Place:
    """A step that needs the result of a later stage than its own joins that stage."""
    own = Place(step.stage, step.variant if step.stage in VARIANT_STAGES else None)
    return max([own, *sources], key=lambda place: STAGES.index(place.stage))


def order_batches(batches: Sequence[Batch]) -> list[tuple[Batch, list[Batch]]]:
    """Each batch after those that it needs, with the nearest of them.

    Those forward the results of the others, so that the graph has no edge that a path implies.
    """
    home = {call.number: batch for batch in batches for call in batch.calls}
    sources = {batch: {home[number] for number in batch.needs} for batch in batches}
    ancestors: dict[Batch, set[Batch]] = {}
    reached: dict[Batch, set[Batch]] = {}  # the ancestors whose results a batch can forward
    for batch in TopologicalSorter(sources).static_order():
        ancestors[batch] = sources[batch].union(*(ancestors[s] for s in sources[batch]))
        through = sources[batch].union(*(reached[source] for source in sources[batch]))
        reached[batch] = set() if batch.is_sealed else through
        for ancestor in through:
            ancestor.forwards |= batch.needs

    def nearest(batch: Batch) -> list[Batch]:
        implied = {a for source in sources[batch] for a in reached[source]}
        return [other for other in batches if other in sources[batch] - implied]

    return [(b, nearest(b)) for b in sorted(batches, key=lambda batch: len(ancestors[batch]))]


def _answer(call: Call, arguments: Sequence[Keyed], cache: Cache | None, caller: Caller) -> Answer:
    step = call.step
    # The version is the executing process's, which under Dask is a worker's.
    function = f"{step.function.__module__}.{step.function.__name__}"
    key = key_of(code_version(), function, [argument.key for argument in arguments])
    if cache and step.identify is None and (found := cache.get(key)):
        return Answer(found, is_hit=True)
    values = [argument.value for argument in arguments]
    n_positional = len(values) - len(call.keywords)
    keywords = dict(zip(call.keywords, values[n_positional:], strict=True))
    value = caller(step.function, *values[:n_positional], **keywords)
    if step.identify:
        return Answer(_keyed("" if _is_empty(value) else key_of(step.identify(value)), value))
    result = _keyed(key, value)
    if cache:
        cache.put(key, result)
    return Answer(result)


def _keyed(key: str, value: object) -> Keyed:
    """An empty result is the same whatever led to it, so later steps need not run again."""
    return Keyed(key_of(value) if _is_empty(value) else key, value, _files_named_by(value))


def _is_empty(value: object) -> bool:
    return value is None or isinstance(value, Skipped)


def _files_named_by(value: object) -> list[Path]:
    match value:
        case Reading(table=Table(rows=Path() as file)):
            return [file]
    return []
