"""Target and contrasting classes, defined by a column, by labels, or by concepts of any level."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from itertools import groupby, islice

import numpy as np
import polars as pl

from tablesurvey.tasks.concepts.hierarchies import Hierarchies
from tablesurvey.tasks.concepts.levels import Age, Level, Period, as_text, normalise_values
from tablesurvey.tasks.concepts.results import (
    MISSING,
    speaks_for_itself,
)
from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.table import PLAIN_SPELLING, Table

# Looking for the nearest name among more than this takes longer than the question itself.
MAX_HINTS = 5_000

# More classes than this are a listing of values, which the cube gives.
MAX_CLASSES = 200
REST = "the rest"
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class LabelledRows:
    """The task-relevant rows of a table, in classes."""

    table: Table
    labels: np.ndarray  # a class for each row of the table, or -1 to leave it out
    n_classes: int

    def weights(self) -> np.ndarray:
        """What each row counts as, which is 0 outside the classes."""
        weights = self.table.weights()
        return (self.labels >= 0) * (1.0 if weights is None else weights)


@dataclass(frozen=True)
class Predicate:
    attribute: str  # as `Hierarchies.find` takes it
    concepts: tuple[object, ...]  # any one of them; None for missing
    operator: str = "="  # or != for none of them, or one of ORDERS with a single bound

    def __str__(self) -> str:
        names = (MISSING if concept is None else str(concept) for concept in self.concepts)
        return f"{self.attribute} {self.operator} {' or '.join(names)}"


def predicates_of(given: Mapping[str, object]) -> tuple[Predicate, ...]:
    """From a concept, or a collection of them, for each attribute."""
    return tuple(
        Predicate(name, tuple(value) if isinstance(value, list | tuple | set | range) else (value,))
        for name, value in given.items()
    )


def rows_meeting(
    table: Table, hierarchies: Hierarchies, predicates: Sequence[Predicate]
) -> np.ndarray:
    """For each row, whether it meets all the conditions."""
    meeting = np.ones(table.n_rows, dtype=bool)
    for predicate in predicates:
        hierarchy, height = hierarchies.find(predicate.attribute)
        levels = hierarchy.levels if height is None else hierarchy.levels[height : height + 1]
        if predicate.operator in ORDERS:
            meeting &= _rows_beyond(table, levels[0], predicate)
        elif predicate.operator == "!=":  # as in SQL, a missing value is not unequal either
            meeting &= ~_rows_under(
                table, levels, replace(predicate, concepts=(*predicate.concepts, None))
            )
        else:
            meeting &= _rows_under(table, levels, predicate)
    return meeting


def _rows_beyond(table: Table, level: Level, predicate: Predicate) -> np.ndarray:
    """Compare numbers, dates or times, or a level that is a number, such as an age or a year."""
    column, written = level.column, str(predicate.concepts[0])
    counts = isinstance(level, Age) or (
        isinstance(level, Period) and level.unit in ("year", "hour")
    )
    if not counts and not (type(level) is Level and (column.ordered or column.dtype.is_numeric())):
        raise InputError(
            f"Cannot test {predicate}: {predicate.attribute!r} holds no numbers or dates. "
            "List its values with `in`."
        )
    values = level.codes(table.scan().select(column.key).collect().to_series())
    bound: object
    try:
        if values.dtype.is_numeric():
            bound = int(written) if written.lstrip("-").isdigit() else float(written)
        elif values.dtype == pl.Time:
            bound = time.fromisoformat(written)
        else:
            moment, values = datetime.fromisoformat(written), values.cast(pl.Datetime("us"))
            bound = (moment.astimezone(UTC) if moment.tzinfo else moment).replace(tzinfo=None)
    except ValueError:
        example = "13:30" if values.dtype == pl.Time else "2024-01-31"
        needed = "a number" if values.dtype.is_numeric() else f"a value such as {example}"
        raise InputError(f"Cannot test {predicate}: write {needed}.") from None
    return ORDERS[predicate.operator](values, bound).fill_null(False).to_numpy()


def _scanned(table: Table, values: pl.Expr) -> pl.Series:
    return table.scan().select(values).collect(engine="streaming").to_series()


def _rows_under(table: Table, levels: Sequence[Level], predicate: Predicate) -> np.ndarray:
    """A name that occurs in several columns of a chain means the lowest: New York, the city."""
    under = np.zeros(table.n_rows, dtype=bool)
    wanted = [concept for concept in predicate.concepts if concept is not None]
    known: list[str] = []
    for column, of_column in groupby(levels, key=lambda level: level.column):
        if not wanted:
            break
        values = pl.col(column.key)
        distinct = _scanned(table, values.unique().drop_nulls())
        names, found = normalise_values(wanted, column), set()
        for level in of_column:
            concepts = level.concepts(distinct)
            # A level above a boolean may have a concept "yes", so match the raw text too.
            matching = concepts.is_in([*names, *map(str, wanted)])
            chosen = values.is_in(distinct.filter(matching).implode()).fill_null(False)
            under |= _scanned(table, chosen).to_numpy()
            found |= {*concepts.filter(matching), *level.declared}
            known += [*level.declared, *concepts.unique().sort().head(MAX_HINTS)]
        wanted = [c for c, name in zip(wanted, names, strict=True) if not {name, str(c)} & found]
    for concept in wanted:
        if concept != MISSING:
            hints = islice(dict.fromkeys(known), MAX_HINTS)
            raise unknown(f"value of {predicate.attribute!r}:", str(concept), hints)
    if wanted or None in predicate.concepts:
        under |= _scanned(table, pl.col(levels[0].column.key).is_null()).to_numpy()
    return under


@dataclass(frozen=True)
class NamedClass:
    name: str
    predicates: tuple[Predicate, ...]  # with none, every row


@dataclass(frozen=True)
class ClassPartition:
    rows: LabelledRows
    names: tuple[str, ...]
    columns: tuple[str, ...]  # those that define the classes
    heading: str | None = None  # what the names are values of, if they are

    @property
    def targeted(self) -> bool:
        """Whether the first class is the target, and the others are its contrast."""
        return self.heading is None


def class_of(predicates: tuple[Predicate, ...]) -> NamedClass:
    concepts = [str(concept) for predicate in predicates for concept in predicate.concepts]
    if len(concepts) == 1 and predicates[0].operator == "=" and speaks_for_itself(concepts[0]):
        return NamedClass(concepts[0], predicates)
    return NamedClass(" and ".join(map(str, predicates)) or "all rows", predicates)


def partition_by_predicates(
    table: Table, hierarchies: Hierarchies, target: NamedClass, versus: Sequence[NamedClass]
) -> ClassPartition:
    """The target first, then the contrasting classes or else the rest, if there is any.

    A row that several classes claim goes to the first, and the others' names say so.
    """
    labels = np.full(table.n_rows, -1, dtype=np.int16)
    counted = LabelledRows(table, np.zeros_like(labels), 1).weights() > 0
    names: list[str] = []
    for named in (target, *versus):
        meeting = rows_meeting(table, hierarchies, named.predicates) & counted
        earlier = [names[group] for group in np.unique(labels[meeting & (labels >= 0)])]
        meeting &= labels < 0
        if not meeting.any():
            cause = f"are all in {earlier[0]!r}" if earlier else "do not exist"
            raise InputError(f"The class {named.name!r} has no rows: such rows {cause}.")
        labels[meeting] = len(names)
        names.append(f"{named.name} less {' and '.join(earlier)}" if earlier else named.name)
    if not versus and (counted & (labels < 0)).any():
        labels[labels < 0] = len(names)
        names.append(REST)
    if len(set(names)) < len(names):
        names = [f"{name} ({i})" for i, name in enumerate(names, 1)]
    used = [hierarchies.find(c.attribute) for named in (target, *versus) for c in named.predicates]
    columns = tuple(hierarchy.levels[height or 0].column.name for hierarchy, height in used)
    return ClassPartition(LabelledRows(table, labels, len(names)), tuple(names), columns)


def partition_by_attribute(table: Table, hierarchies: Hierarchies, name: str) -> ClassPartition:
    """A class for each concept. A number or a date rises to a level with few enough of them."""
    hierarchy, height = hierarchies.find(name)
    level = hierarchy.levels[hierarchy.readable_height(table) if height is None else height]
    values = table.scan().select(level.column.key).collect().to_series()
    names = [MISSING if concept is None else concept for concept in level.in_order(values)]
    concepts = level.concepts(values).fill_null(MISSING)
    found = _classes(
        table, concepts, list(dict.fromkeys(names)), level.heading, (level.column.name,)
    )
    if level.column.kind != "boolean":
        return found
    spelt = dict(zip(PLAIN_SPELLING, level.column.spelling, strict=True))
    return replace(found, names=tuple(spelt.get(name, name) for name in found.names))


def partition_by_labels(table: Table, labels: pl.Series) -> ClassPartition:
    """A class for each label, such as a survey's clusters. Rows without one are left out.

    Where the labels are booleans, the rows marked True are the target.
    """
    if len(labels) != table.n_rows:
        raise InputError(f"There are {len(labels):,} labels for {table.n_rows:,} rows.")
    if labels.dtype == pl.Boolean:
        rows = LabelledRows(table, labels.not_().cast(pl.Int16).fill_null(-1).to_numpy(), 2)
        if not all(rows.weights()[rows.labels == group].any() for group in (0, 1)):
            raise InputError("The class needs some rows marked True, and some marked False.")
        return ClassPartition(rows, ("the marked rows", REST), ())
    names = as_text(labels.unique().drop_nulls().sort()).to_list()
    return _classes(table, as_text(labels), names, labels.name or "class", ())


def _classes(
    table: Table, concepts: pl.Series, names: list[str], heading: str, columns: tuple[str, ...]
) -> ClassPartition:
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(
            f"A comparison needs from 2 to {MAX_CLASSES} classes, but there are {len(names):,}. "
            "Name another column, a higher level of it, or the classes themselves."
        )
    labels = concepts.cast(pl.Enum(names)).to_physical().cast(pl.Int16).fill_null(-1).to_numpy()
    rows = LabelledRows(table, labels, len(names))
    if not rows.weights().any():
        raise InputError("The classes have no rows: every weight in them is 0.")
    return ClassPartition(rows, tuple(names), columns, heading)
