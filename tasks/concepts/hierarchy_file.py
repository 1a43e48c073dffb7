"""Concept hierarchies as a user writes them, in TOML."""

import math
import tomllib
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from pathlib import Path

import msgspec

from tablesurvey.tasks.outcomes import InputError

Member = str | int | float | bool


class GivenLevel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One step up from the level before it: by `values`, by `ranges` or to an `age`."""

    name: str
    values: dict[str, tuple[Member, ...]] = {}  # each concept, and those that it covers
    others: str | None = None
    ranges: dict[str, tuple[float, float]] = {}  # from the first bound to just below the second
    age: bool = False


class _File(msgspec.Struct, forbid_unknown_fields=True):
    as_of: date | None = None
    chains: tuple[tuple[str, ...], ...] = ()
    levels: dict[str, tuple[GivenLevel, ...]] = {}


@dataclass(frozen=True)
class GivenHierarchies:
    """A hierarchy file, checked as far as it can be without a table."""

    levels: dict[str, tuple[GivenLevel, ...]] = field(default_factory=dict)  # by column
    parents: dict[str, str] = field(default_factory=dict)  # the next column up a chain
    as_of: date | None = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.levels, *self.parents, *self.parents.values()]))


def read_hierarchies(path: str | Path | None) -> GivenHierarchies:
    if path is None:
        return GivenHierarchies()
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
        given = msgspec.convert(tomllib.loads(text), _File)
        for column, levels in given.levels.items():
            _check_levels(column, levels, given.as_of)
        return GivenHierarchies(given.levels, _parents(given), given.as_of)
    except OSError as error:
        raise InputError(f"Cannot read the hierarchy file {path}: {error.strerror}.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"The hierarchy file {path} is not valid: {error}.") from error


def _parents(given: _File) -> dict[str, str]:
    parents: dict[str, str] = {}
    for chain in given.chains:
        if len(chain) < 2:
            raise ValueError("a chain needs two columns or more, from the lowest to the highest")
        for child, parent in pairwise(chain):
            if parents.setdefault(child, parent) != parent:
                raise ValueError(f"{child!r} lies below both {parents[child]!r} and {parent!r}")
            if child in given.levels:
                raise ValueError(f"{child!r} has levels, so it can only be the top of a chain")
            above: str | None = parent
            while above is not None:
                if above == child:
                    raise ValueError(f"the chains lead from {child!r} back to itself")
                above = parents.get(above)
    return parents


def _check_levels(column: str, levels: tuple[GivenLevel, ...], as_of: date | None) -> None:
    names = [column, *(level.name for level in levels)]
    for below, level in zip((None, *levels)[:-1], levels, strict=True):
        subject = f"level {level.name!r} of {column!r}"
        if not level.name or names.count(level.name) > 1:
            raise ValueError(f"{subject} needs a name of its own")
        if sum(map(bool, (level.values, level.ranges, level.age))) != 1:
            raise ValueError(f"{subject} needs exactly one of values, ranges and age")
        if level.others is not None and not level.values:
            raise ValueError(f"{subject} has others, which goes with values only")
        if level.age and below is not None:
            raise ValueError(f"{subject} is an age, which must be the first level")
        if level.age and as_of is None:
            raise ValueError(f"{subject} is an age, so the file must start with as_of = YYYY-MM-DD")
        if level.ranges:
            _check_ranges(subject, level, below)


def _check_ranges(subject: str, level: GivenLevel, below: GivenLevel | None) -> None:
    for name, (low, high) in level.ranges.items():
        if not low < high:
            raise ValueError(f"range {name!r} in {subject} must go from a lower bound to a higher")
    ordered = sorted(level.ranges, key=level.ranges.__getitem__)
    for first, second in pairwise(ordered):
        if level.ranges[first][1] > level.ranges[second][0]:
            raise ValueError(f"ranges {first!r} and {second!r} overlap in {subject}")
    if below is not None and below.values:
        raise ValueError(f"{subject} has ranges, but the level below it holds no numbers")
    if below is not None and below.ranges and not set(cuts_of(level)) <= set(cuts_of(below)):
        raise ValueError(f"{subject} may only use bounds that the ranges below it have")


def cuts_of(level: GivenLevel) -> list[float]:
    return sorted({x for bounds in level.ranges.values() for x in bounds if math.isfinite(x)})
