"""What a private survey may show, declared on each field of the findings.

Mark a field `Public` only if it can hold no cell and no small group's size, or if `privacy/`
screens it first. One far row sets a mean, a sum, a deviation or a span, so those are `Withheld`.
"""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, TypeVar, get_type_hints

T = TypeVar("T")

Public = Annotated[T, "public"]
WITHHELD = "(withheld)"


@dataclass(frozen=True, eq=False)
class Withheld:
    """In `Annotated`, marks a field that a private survey replaces."""

    stand_in: object = None


@cache
def visibility(kind: type) -> tuple[frozenset[str], dict[str, object]]:
    """A dataclass's public fields, and the stand-in for each withheld one."""
    public, stand_ins = set(), {}
    for name, hint in get_type_hints(kind, include_extras=True).items():
        for mark in getattr(hint, "__metadata__", ()):
            if isinstance(mark, Withheld):
                stand_ins[name] = mark.stand_in
            elif mark == "public":
                public.add(name)
    return frozenset(public), stand_ins
