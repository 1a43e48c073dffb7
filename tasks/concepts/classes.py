"""The classes that a user names, as rows to describe."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.concepts.cells import LabelledRows
from tablesurvey.tasks.concepts.conditions import Condition, rows_meeting
from tablesurvey.tasks.concepts.hierarchies import Hierarchies
from tablesurvey.tasks.concepts.levels import as_text
from tablesurvey.tasks.concepts.results import MISSING, speaks_for_itself
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import Table

# More classes than this are a listing of values, which the cube gives.
MAX_CLASSES = 200
REST = "the rest"


@dataclass(frozen=True)
class NamedClass:
    name: str
    conditions: tuple[Condition, ...]  # with none, every row


@dataclass(frozen=True)
class Split:
    rows: LabelledRows
    names: tuple[str, ...]
    columns: tuple[str, ...]  # those that define the classes
    heading: str | None = None  # what the names are values of, if they are

    @property
    def targeted(self) -> bool:
        """Whether the first class is the target, and the others are its contrast."""
        return self.heading is None


def named_after(conditions: tuple[Condition, ...]) -> NamedClass:
    concepts = [str(concept) for condition in conditions for concept in condition.concepts]
    if len(concepts) == 1 and speaks_for_itself(concepts[0]):
        return NamedClass(concepts[0], conditions)
    return NamedClass(" and ".join(map(str, conditions)) or "all rows", conditions)


def split_by_conditions(
    table: Table, hierarchies: Hierarchies, target: NamedClass, versus: Sequence[NamedClass]
) -> Split:
    """The target first, then the contrasting classes or else the rest, if there is any.

    A row that several classes claim goes to the first, and the others' names say so.
    """
    labels = np.full(table.n_rows, -1, dtype=np.int16)
    counted = LabelledRows(table, np.zeros_like(labels), 1).weights() > 0
    names: list[str] = []
    for named in (target, *versus):
        meeting = rows_meeting(table, hierarchies, named.conditions) & counted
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
        names = [f"{name} ({place})" for place, name in enumerate(names, 1)]
    used = [hierarchies.find(c.attribute) for named in (target, *versus) for c in named.conditions]
    columns = tuple(hierarchy.levels[height or 0].column.name for hierarchy, height in used)
    return Split(LabelledRows(table, labels, len(names)), tuple(names), columns)


def split_by_attribute(table: Table, hierarchies: Hierarchies, name: str) -> Split:
    """A class for each concept. A number or a date rises to a level with few enough of them."""
    hierarchy, height = hierarchies.find(name)
    level = hierarchy.levels[hierarchy.readable_height(table) if height is None else height]
    values = table.scan().select(level.column.key).collect().to_series()
    names = [MISSING if concept is None else concept for concept in level.in_order(values)]
    concepts = level.concepts(values).fill_null(MISSING)
    return _classes(
        table, concepts, list(dict.fromkeys(names)), level.heading, (level.column.name,)
    )


def split_by_labels(table: Table, labels: pl.Series) -> Split:
    """A class for each label, such as a survey's clusters. Rows without one are left out.

    Where the labels are booleans, the rows marked True are the target.
    """
    if len(labels) != table.n_rows:
        raise InputError(f"There are {len(labels):,} labels for {table.n_rows:,} rows.")
    if labels.dtype == pl.Boolean:
        rows = LabelledRows(table, labels.not_().cast(pl.Int16).fill_null(-1).to_numpy(), 2)
        if not all(rows.weights()[rows.labels == group].any() for group in (0, 1)):
            raise InputError("The class needs some rows marked True, and some marked False.")
        return Split(rows, ("the marked rows", REST), ())
    names = as_text(labels.unique().drop_nulls().sort()).to_list()
    return _classes(table, as_text(labels), names, labels.name or "class", ())


def _classes(
    table: Table, concepts: pl.Series, names: list[str], heading: str, columns: tuple[str, ...]
) -> Split:
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(
            f"A comparison needs from 2 to {MAX_CLASSES} classes, but there are {len(names):,}. "
            "Name another column, a higher level of it, or the classes themselves."
        )
    labels = concepts.cast(pl.Enum(names)).to_physical().cast(pl.Int16).fill_null(-1).to_numpy()
    rows = LabelledRows(table, labels, len(names))
    if not rows.weights().any():
        raise InputError("The classes have no rows: every weight in them is 0.")
    return Split(rows, tuple(names), columns, heading)
