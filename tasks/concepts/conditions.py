"""Classes of rows, named by concepts at any level: `status in "graduate"` covers MSc and PhD."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
import polars as pl

from tablesurvey.tasks.concepts.hierarchies import Hierarchies
from tablesurvey.tasks.concepts.levels import Level, spell
from tablesurvey.tasks.concepts.results import MISSING
from tablesurvey.tasks.outcomes import unknown
from tablesurvey.tasks.table import Table

# Looking for the nearest name among more than this takes longer than the question itself.
MOST_HINTS = 5_000


@dataclass(frozen=True)
class Condition:
    attribute: str  # as `Hierarchies.find` takes it
    concepts: tuple[object, ...]  # any one of them; None for missing

    def __str__(self) -> str:
        names = (MISSING if concept is None else str(concept) for concept in self.concepts)
        return f"{self.attribute} = {' or '.join(names)}"


def conditions_of(given: Mapping[str, object]) -> tuple[Condition, ...]:
    """From a concept, or a collection of them, for each attribute."""
    return tuple(
        Condition(name, tuple(value) if isinstance(value, list | tuple | set | range) else (value,))
        for name, value in given.items()
    )


def rows_meeting(
    table: Table, hierarchies: Hierarchies, conditions: Sequence[Condition]
) -> np.ndarray:
    """For each row, whether it meets all the conditions."""
    meeting = np.ones(table.n_rows, dtype=bool)
    for condition in conditions:
        hierarchy, height = hierarchies.find(condition.attribute)
        levels = hierarchy.levels if height is None else hierarchy.levels[height : height + 1]
        meeting &= _rows_under(table, levels, condition)
    return meeting


def _rows_under(table: Table, levels: Sequence[Level], condition: Condition) -> np.ndarray:
    """Up a chain, the lowest column that knows a name has it: New York is the city."""
    under = np.zeros(table.n_rows, dtype=bool)
    wanted = [concept for concept in condition.concepts if concept is not None]
    known: list[str] = []
    for column, of_column in groupby(levels, key=lambda level: level.column):
        if not wanted:
            break
        values = table.scan().select(column.key).collect().to_series()
        distinct = values.unique().drop_nulls()
        names, found = spell(wanted, column), set()
        for level in of_column:
            concepts = level.concepts(distinct)
            # A level above a boolean has concepts of its own, which are not to be respelled.
            matching = concepts.is_in([*names, *map(str, wanted)])
            under |= values.is_in(distinct.filter(matching).implode()).fill_null(False).to_numpy()
            found |= {*concepts.filter(matching), *level.declared}
            known += [*level.declared, *concepts.unique().sort().head(MOST_HINTS)]
        wanted = [c for c, name in zip(wanted, names, strict=True) if not {name, str(c)} & found]
    for concept in wanted:
        if concept != MISSING:
            hints = islice(dict.fromkeys(known), MOST_HINTS)
            raise unknown(f"value of {condition.attribute!r}:", str(concept), hints)
    if wanted or None in condition.concepts:
        missing = table.scan().select(pl.col(levels[0].column.key).is_null())
        under |= missing.collect().to_series().to_numpy()
    return under
