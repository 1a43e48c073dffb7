"""A concept hierarchy for every column: the user's where there is one, else an automatic one."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import polars as pl

from tablesurvey.tasks.concepts.chains import find_parents
from tablesurvey.tasks.concepts.hierarchy_file import GivenHierarchies, GivenLevel, cuts_of
from tablesurvey.tasks.concepts.levels import (
    Age,
    Level,
    Period,
    RangeNamer,
    Ranges,
    SetGrouping,
    TimeUnit,
    as_text,
    normalise_values,
    primitive_level,
)
from tablesurvey.tasks.concepts.ranges import range_levels
from tablesurvey.tasks.concepts.results import Axis, Concept
from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.counts import count_values
from tablesurvey.tasks.table import Column, Table

# With one more concept for the rest, these are the default U, the default T and half of T.
N_COMMONEST = (11, 7, 3)
RARE = "(other)"
# A number with no more values than a year has months is read as it is.
MAX_READABLE_VALUES = 12
MAX_LISTED = 50


@dataclass(frozen=True)
class ConceptHierarchy:
    """Levels from a column's own values upward. Up a chain, they read other columns."""

    levels: tuple[Level, ...]
    # Other ways up from the same values: hours and weekdays do not roll up to months.
    branches: tuple["ConceptHierarchy", ...] = ()

    @property
    def column(self) -> Column:
        return self.levels[0].column

    @property
    def name(self) -> str:
        return self.column.name

    def axis(self, height: int) -> Axis:
        return Axis(self.name, self.levels[height].name, self.levels[height].heading)

    def lowest_levels(self, height: int) -> list[Level]:
        """The levels to aggregate by, so that the cells can be rolled up from this height.

        That is one level for each column up a chain, since a city's name may recur in two states.
        """
        by_column = {level.column.key: level for level in reversed(self.levels[height:])}
        return list(by_column.values())

    def readable_height(self, table: Table) -> int:
        """Where a crosstab starts: at the values, unless they are many numbers or dates."""
        if not self.column.ordered:
            return 0
        values = table.scan().select(pl.col(self.column.key).drop_nulls().unique()).collect()
        for height, level in enumerate(self.levels):
            if (
                level.column != self.column
                or level.codes(values[:, 0]).n_unique() <= MAX_READABLE_VALUES
            ):
                return height
        return len(self.levels) - 1

    def height(self, level: str) -> int:
        return self.locate(level)[1]

    def locate(self, level: str) -> tuple["ConceptHierarchy", int]:
        """This hierarchy or the branch that has the level, and its height there."""
        places = self.places()
        if level not in places:
            raise unknown(f"level of {self.name!r}:", level, places)
        return places[level]

    def places(self) -> dict[str, tuple["ConceptHierarchy", int]]:
        found: dict[str, tuple[ConceptHierarchy, int]] = {}
        for branch in (self, *self.branches):
            for height, level in enumerate(branch.levels):
                found.setdefault(level.name, (branch, height))
        return found


@dataclass(frozen=True)
class Hierarchies:
    by_name: dict[str, ConceptHierarchy]  # in the table's order, less the weight and nested columns
    absent: tuple[str, ...]  # columns that the user's file names and the table lacks

    def find(self, name: str) -> tuple[ConceptHierarchy, int | None]:
        """The attribute that a user means, and the level's height if the name holds one.

        The name is a column's, or COLUMN:LEVEL, or that of a level in the user's file or of the
        one column of dates.
        """
        if name in self.by_name:
            return self.by_name[name], None
        for hierarchy in sorted(self.by_name.values(), key=lambda h: -len(h.name)):
            if name.startswith(hierarchy.name + ":"):
                return hierarchy.locate(name[len(hierarchy.name) + 1 :])
        given = [
            (hierarchy, height)
            for hierarchy in self.by_name.values()
            for height, level in enumerate(hierarchy.levels)
            if level.named and level.column == hierarchy.column
        ]
        found = [(h, height) for h, height in given if h.levels[height].name == name]
        dated = (h.places() for h in self.by_name.values() if h.column.kind == "datetime")
        found = found or [places[name] for places in dated if name in places]
        if len(found) > 1:
            example = f"{found[0][0].name}:{name}"
            raise InputError(f"Several columns have a level {name!r}. Write {example!r}, say.")
        if not found:
            raise unknown("attribute", name, (h.levels[height].name for h, height in given))
        return found[0]


@dataclass(frozen=True)
class LevelSummary:
    axis: Axis
    n_values: int
    concepts: tuple[Concept, ...]  # the first of them
    cuts: tuple[float, ...]  # between ranges
    missed: tuple[str, ...]


def summarise_levels(table: Table, hierarchy: ConceptHierarchy) -> Iterator[LevelSummary]:
    for branch, height in (
        *((hierarchy, height) for height in range(len(hierarchy.levels))),
        *((b, height) for b in hierarchy.branches for height in range(1, len(b.levels))),
    ):
        level = branch.levels[height]
        distinct = pl.col(level.column.key).drop_nulls().unique()
        values = table.scan().select(distinct).collect().to_series()
        concepts = level.in_order(values)
        cuts = level.cuts if isinstance(level, Ranges) else ()
        first, missed = concepts[:MAX_LISTED], level.missed(values)[:MAX_LISTED]
        yield LevelSummary(branch.axis(height), len(concepts), (*first,), cuts, (*missed,))


def build_hierarchies(
    table: Table, sample: Sample, given: GivenHierarchies, name_ranges: RangeNamer
) -> Hierarchies:
    columns = {column.name: column for column in sample.columns if column.kind != "nested"}
    parents = _parents(columns, sample, given)
    built: dict[str, ConceptHierarchy] = {}

    def build(column: Column) -> ConceptHierarchy:
        if column.name not in built:
            if column.name in given.levels:
                above = _given_levels(column, given.levels[column.name], given.as_of, name_ranges)
            elif column.name in parents:
                above = list(build(parents[column.name]).levels)
            else:
                above = _automatic_levels(column, sample.frame[column.key], name_ranges)
            built[column.name] = ConceptHierarchy(
                (primitive_level(column), *above), _cycles(column)
            )
        return built[column.name]

    known = {*table.ignored, *(column.name for column in table.columns)}
    absent = tuple(name for name in given.columns if name not in known)
    return Hierarchies({name: build(column) for name, column in columns.items()}, absent)


def _parents(
    columns: dict[str, Column], sample: Sample, given: GivenHierarchies
) -> dict[str, Column]:
    """The next column up from each. None is inferred for a column that the file names."""
    in_file = set(given.columns)
    found = find_parents(sample)
    parents = {
        name: found[column.key]
        for name, column in columns.items()
        if column.key in found and name not in in_file
    }
    for child, first in given.parents.items():
        parent: str | None = first
        while parent is not None and parent not in columns:
            parent = given.parents.get(parent)
        if parent is not None:
            parents[child] = columns[parent]
    return parents


def _automatic_levels(column: Column, values: pl.Series, name_ranges: RangeNamer) -> list[Level]:
    if column.kind == "number":
        return [
            *range_levels(primitive_level(column), values.to_numpy().astype(float), name_ranges)
        ]
    if column.kind == "datetime":
        return _periods(column, values.drop_nulls())
    if column.kind == "category":
        return _commonest_levels(column, values)
    return []


def _periods(column: Column, values: pl.Series) -> list[Level]:
    """The calendar's levels. Hours and decades are offered only where there are several."""
    units: list[TimeUnit] = ["month", "quarter", "year"]
    if column.dtype == pl.Time:
        units = ["hour", "part of day"]
    elif column.dtype == pl.Datetime:
        units.insert(0, "day")
    if column.dtype != pl.Time and (values.dt.year() // 10).n_unique() > 1:
        units.append("decade")
    return [Period(unit, column, False, unit) for unit in units]


def _cycles(column: Column) -> tuple[ConceptHierarchy, ...]:
    branches: list[list[TimeUnit]] = [["weekday"]] if column.holds_dates else []
    if column.dtype == pl.Datetime:
        branches.insert(0, ["hour", "part of day"])
    return tuple(
        ConceptHierarchy((primitive_level(column), *(Period(u, column, False, u) for u in units)))
        for units in branches
    )


def _commonest_levels(column: Column, values: pl.Series) -> list[Level]:
    """The commonest values beside one concept for the rest, while the rest is the minority."""
    counts = count_values(values.drop_nulls())
    sizes, n_known = counts["n"].to_numpy(), len(values) - values.null_count()
    if not min(N_COMMONEST) + 1 < len(sizes) < n_known:
        return []
    names = as_text(counts["value"].head(max(N_COMMONEST))).to_list()
    levels: list[Level] = []
    for n_kept in N_COMMONEST:
        if len(sizes) > n_kept + 1 and 2 * sizes[:n_kept].sum() >= n_known:
            parents = {name: name for name in names[:n_kept]}
            name = f"commonest {n_kept}"
            levels.append(SetGrouping(name, column, False, primitive_level(column), parents, RARE))
    return levels


def _given_levels(
    column: Column, given: tuple[GivenLevel, ...], as_of: date | None, name_ranges: RangeNamer
) -> list[Level]:
    levels = [primitive_level(column)]
    for level in given:
        below = levels[-1]
        if level.values:
            levels.append(_given_grouping(level, below))
        elif level.ranges:
            numbers = below.of if isinstance(below, Ranges) else below
            levels.append(_given_ranges(level, numbers, name_ranges))
        elif as_of and column.holds_dates:
            levels.append(Age(level.name, column, True, as_of))
        else:
            raise _wrong_kind(level, column, "dates")
    return levels[1:]


def _given_grouping(level: GivenLevel, below: Level) -> SetGrouping:
    parents: dict[str, str] = {}
    for parent, members in level.values.items():
        for member in normalise_values(members, below.column):
            if parents.setdefault(member, parent) != parent:
                raise InputError(
                    f"Level {level.name!r} of the hierarchy file puts {member!r} under both "
                    f"{parents[member]!r} and {parent!r}. Keep one."
                )
    return SetGrouping(level.name, below.column, True, below, parents, level.others)


def _given_ranges(level: GivenLevel, numbers: Level, name_ranges: RangeNamer) -> Ranges:
    if not (isinstance(numbers, Age) or numbers.column.dtype.is_numeric()):
        raise _wrong_kind(level, numbers.column, "numbers")
    given = {bounds: name for name, bounds in level.ranges.items()}
    cuts = tuple(cuts_of(level))
    return Ranges(level.name, numbers.column, True, numbers, cuts, name_ranges, given=given)


def _wrong_kind(level: GivenLevel, column: Column, needed: str) -> InputError:
    return InputError(
        f"Level {level.name!r} of the hierarchy file needs {needed}, but {column.name!r} was read "
        f"as {column.kind}. Change the level, or set the column's kind with `types`."
    )
