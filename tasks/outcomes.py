"""The ways in which a step ends without its usual result."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from inspect import signature
from typing import Any, TypeVar, get_args, get_type_hints

from tablesurvey.tasks.visibility import Public

T = TypeVar("T")


class InputError(ValueError):
    """The user's data or settings cannot be used. Trying again will not help."""


class SourceUnavailable(OSError):
    """The source cannot be read just now: a server is down, or a file is still being written."""


@dataclass(frozen=True)
class Skipped:
    """A step had nothing to do. The reason is a sentence for the report."""

    reason: Public[str]


def unless_skipped(function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> T | Skipped:
    """Call the function, or pass on the first argument that is `Skipped`.

    A parameter whose annotation includes `Skipped` receives it like any other value.
    """
    if any(isinstance(value, Skipped) for value in (*arguments, *keywords.values())):
        hints = get_type_hints(function)
        for name, value in signature(function).bind(*arguments, **keywords).arguments.items():
            if isinstance(value, Skipped) and Skipped not in get_args(hints[name]):
                return value
    return function(*arguments, **keywords)


def unknown(what: str, given: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest as a hint."""
    names = list(known)
    by_lower = {name.lower(): name for name in reversed(names)}
    nearest = get_close_matches(given.lower(), by_lower, n=1, cutoff=0.5)
    if nearest:
        return InputError(f"Unknown {what} {given!r}. Did you mean {by_lower[nearest[0]]!r}?")
    listed = ", ".join(map(repr, names[:12])) + (", …" if len(names) > 12 else "")
    return InputError(f"Unknown {what} {given!r}." + (f" Choose from {listed}." if names else ""))
