"""A view of the data cube, and the operations that lead from one view to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.concepts.cells import (
    Aggregate,
    LabelledRows,
    Place,
    gather,
    levels_at,
    relation_of,
)
from tablesurvey.tasks.concepts.conditions import Condition, rows_meeting
from tablesurvey.tasks.concepts.hierarchies import Hierarchies
from tablesurvey.tasks.concepts.results import Relation
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import Table


@dataclass(frozen=True)
class View:
    """Every view is counted from the rows, so drilling down loses nothing."""

    table: Table
    hierarchies: Hierarchies
    aggregates: tuple[Aggregate, ...]
    down: tuple[Place, ...] = ()
    across: Place | None = None
    conditions: tuple[Condition, ...] = ()

    @property
    def places(self) -> tuple[Place, ...]:
        return self.down if self.across is None else (*self.down, self.across)

    def relation(self) -> Relation:
        meeting = rows_meeting(self.table, self.hierarchies, self.conditions)
        rows = LabelledRows(self.table, meeting.astype(np.int8) - 1, 1)
        cells = gather(rows, levels_at(self.places), self.aggregates)
        return relation_of(cells, self.places, 1, self.aggregates)

    def arrange(self, down: Sequence[str], across: str | None) -> "View":
        return replace(
            self,
            down=tuple(map(self._start, down)),
            across=None if across is None else self._start(across),
        )

    def roll_up(self, name: str) -> "View":
        """One level up, or to the level that the name holds. From the top, the dimension goes."""
        shown, height = self._shown(name)
        if shown is None:
            headings = ", ".join(repr(level.heading) for level in levels_at(self.places)) or "none"
            raise InputError(f"Cannot roll up {name!r}: the cube's dimensions are {headings}.")
        hierarchy, now = self.places[shown]
        if height is None or height == now:
            height = now + 1
        elif height < now:
            raise InputError(f"{name!r} lies below the level shown. Drill down to it.")
        return self._put(shown, (hierarchy, height) if height < len(hierarchy.levels) else None)

    def drill_down(self, name: str) -> "View":
        """One level down, or to the level that the name holds. A new dimension is added."""
        shown, height = self._shown(name)
        if shown is None:
            return replace(self, down=(*self.down, self._start(name)))
        hierarchy, now = self.places[shown]
        if height is not None and height > now:
            raise InputError(f"{name!r} lies above the level shown. Roll up to it.")
        if now > 0:
            return self._put(shown, (hierarchy, now - 1 if height in (None, now) else height))
        below = [
            lower
            for lower in self.hierarchies.by_name.values()
            if lower.name != hierarchy.name and lower.levels[1:2] == hierarchy.levels[:1]
        ]
        if not below:
            raise InputError(f"Cannot drill down: {hierarchy.name!r} is at its lowest level.")
        return self._put(shown, (min(below, key=lambda lower: not lower.column.discrete), 0))

    def dice(self, conditions: Sequence[Condition]) -> "View":
        return replace(self, conditions=(*self.conditions, *conditions))

    def slice(self, condition: Condition) -> "View":
        """A dimension that is left with one concept goes."""
        diced = self.dice([condition])
        shown, _ = self._shown(condition.attribute)
        if shown is not None and len(diced.relation().concepts(shown)) == 1:
            return diced._put(shown, None)
        return diced

    def pivot(self) -> "View":
        """Swap the columns with the innermost dimension of the rows."""
        across = () if self.across is None else (self.across,)
        inner = self.down[-1] if self.down else None
        return replace(self, down=(*self.down[:-1], *across), across=inner)

    def _start(self, name: str) -> Place:
        hierarchy, height = self.hierarchies.find(name)
        return hierarchy, hierarchy.readable_height(self.table) if height is None else height

    def _shown(self, name: str) -> tuple[int | None, int | None]:
        """Which dimension the name means, and the height that it names there, if any."""
        meant, height = self.hierarchies.find(name)
        for place, (hierarchy, _) in enumerate(self.places):
            if hierarchy.name == meant.name:
                return place, height
        for place, (hierarchy, now) in enumerate(self.places):
            if hierarchy.levels[now].column == meant.column and height is None:
                return place, None
        return None, None

    def _put(self, shown: int, place: Place | None) -> "View":
        if shown == len(self.down):
            return replace(self, across=place)
        kept = () if place is None else (place,)
        return replace(self, down=(*self.down[:shown], *kept, *self.down[shown + 1 :]))
