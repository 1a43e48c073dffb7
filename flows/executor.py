"""What the wiring asks of a runner: `submit(step, *arguments)` gives a future."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

from tablesurvey.tasks.outcomes import InputError, Skipped

T_co = TypeVar("T_co", covariant=True)
# Calls a step's function with its arguments, as `unless_skipped` does, here or in another process.
Caller = Callable[..., Any]

Stage = Literal[
    "ingest",
    "profile",
    "preprocess",
    "train map",
    "cluster",
    "rules",
    "relevance",
    "compare",
    "render",
]
# In their order. Under Prefect each is a task, which shows this description.
PURPOSES: dict[Stage, str] = {
    "ingest": "Fetch the source, read it as a typed table, and draw the sample.",
    "profile": "Measure each column, and find associations, alerts and trends.",
    "preprocess": "Turn the columns into a matrix, as this variant does.",
    "train map": "Fit a self-organising map, and repeat the whole method on resamples.",
    "cluster": "Find the clusters on the map, and how stable they are.",
    "rules": "Label every row, and describe each cluster by a rule.",
    "relevance": "Rank the columns, and describe the target's classes or the clusters by them.",
    "compare": "Compare the variants with each other, and the table with its baseline.",
    "render": "Write the report, and store it as a version of the dataset.",
}
STAGES = tuple(PURPOSES)
# These are gone through once for each variant.
VARIANT_STAGES = ("preprocess", "train map", "cluster")


@dataclass(frozen=True)
class Step(Generic[T_co]):
    stage: Stage
    function: Callable[..., T_co]
    variant: str | None = None
    # A failure reaches later steps as `Skipped`, where it would otherwise end the run.
    optional: bool = False
    # Given for a step that touches the world outside, and so always runs. Later cache keys
    # chain on what this picks from its result.
    identify: Callable[[Any], object] | None = None
    # It scans no table, so another process may do it.
    portable: bool = False

    @property
    def name(self) -> str:
        name = self.function.__name__.replace("_", " ")
        return f"{name} ({self.variant})" if self.variant else name


@dataclass(frozen=True)
class Unkeyed:
    """An argument that says where or how a step works, and so stays out of its cache key."""

    value: object


class Finished(Exception):
    """Raised by a step that finds the run's result, its argument, so that no other need run."""


class Future(Protocol[T_co]):
    def result(self) -> T_co: ...


class Submit(Protocol):
    def __call__(self, step: Step[T_co], /, *arguments: object, **keywords: object) -> Future[T_co]:
        """Start a step once those of its arguments that are futures have results.

        Where one of them is `Skipped`, so is the step: see `unless_skipped`.
        """


class Progress:
    """Hears how a run goes. This one says nothing; any method may be called from any thread."""

    def submitted(self, step: Step[Any]) -> None:
        pass

    def finished(self, step: Step[Any]) -> None:
        pass

    def note(self, message: str) -> None:
        pass


def as_skipped(error: object) -> Skipped:
    """What stands for the result of an optional step that failed."""
    detail = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Skipped(f"It failed. {detail}")
