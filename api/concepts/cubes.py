"""The data cube. Each operation returns a new cube."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from tablesurvey.concepts.showing import (
    Printed,
    chart_of,
    count_column,
    frame_of,
    grid_text,
    paragraphs,
)
from tablesurvey.concepts.views import CrosstabView
from tablesurvey.reports.sections import concept_figures as figures
from tablesurvey.reports.sections import concept_tables as tables
from tablesurvey.tasks.concepts.classes import Predicate, predicates_of
from tablesurvey.tasks.concepts.crosstabs import by_axes, by_class
from tablesurvey.tasks.concepts.cube import Cuboid
from tablesurvey.tasks.concepts.results import Relation
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.stats.counts import as_count

if TYPE_CHECKING:
    import altair as alt


@dataclass(frozen=True, repr=False, eq=False)
class Cube(Printed):
    """Counts and aggregates by some dimensions, each an attribute at a level of its hierarchy."""

    cuboid: Cuboid

    def roll_up(self, attribute: str) -> "Cube":
        """Go one level up, or to the level in `COLUMN:LEVEL`. From the top, the dimension goes."""
        return replace(self, cuboid=self.cuboid.roll_up(attribute))

    def drill_down(self, attribute: str) -> "Cube":
        """Go one level down, or to the level in `COLUMN:LEVEL`, or add a dimension."""
        return replace(self, cuboid=self.cuboid.drill_down(attribute))

    def slice(self, attribute: str, concept: object) -> "Cube":
        """Keep the rows under one concept, of any level."""
        return replace(self, cuboid=self.cuboid.slice(Predicate(attribute, (concept,))))

    def dice(self, concepts: Mapping[str, object]) -> "Cube":
        """Keep the rows that lie under one of the given concepts of each attribute."""
        return replace(self, cuboid=self.cuboid.dice(predicates_of(concepts)))

    def pivot(self) -> "Cube":
        """Swap the columns with the innermost dimension of the rows."""
        return replace(self, cuboid=self.cuboid.pivot())

    @cached_property
    def _relation(self) -> Relation:
        return self.cuboid.relation()

    @property
    def total(self) -> float:
        return as_count(self._relation.totals[0])

    @property
    def levels(self) -> list[tuple[str, str]]:
        """Each dimension's attribute and level: those of the rows, then that of the columns."""
        return [(axis.attribute, axis.level) for axis in self._relation.axes]

    def crosstab(self) -> CrosstabView:
        """The counts with totals, t and d. The last dimension goes across."""
        last = len(self._relation.axes) - 1
        if last < 0:
            raise InputError("A crosstab needs a dimension, and this cube has none left.")
        if last == 0:
            return CrosstabView(by_class(self._relation, 0, ["all rows"]))
        return CrosstabView(by_axes(self._relation, range(last), last, None))

    def _crossed(self) -> bool:
        """Whether the cells are laid out as a crosstab, rather than listed."""
        if self.cuboid.across is None or not self.cuboid.down:
            return False
        return 0 < len(self._relation.concepts(-1)) <= tables.MOST_COLUMNS

    def __str__(self) -> str:
        relation, parts = self._relation, []
        if self.cuboid.predicates:
            parts.append("Where " + " and ".join(map(str, self.cuboid.predicates)))
        laid_out = self._crossed()
        if laid_out:
            parts.append(str(self.crosstab()))
        if relation.aggregates or not laid_out:
            parts.append(grid_text(tables.counts_grid(relation)))
        return paragraphs(*parts)

    def to_polars(self) -> pl.DataFrame:
        """A row for each filled cell: its concepts, count and aggregates."""
        relation = self._relation
        return frame_of(
            [
                *(
                    (axis.heading, [item.concepts[i] for item in relation.tuples], pl.String)
                    for i, axis in enumerate(relation.axes)
                ),
                count_column([item.count for item in relation.tuples]),
                *(
                    (name, [item.aggregates[i][0] for item in relation.tuples], pl.Float64)
                    for i, name in enumerate(relation.aggregates)
                ),
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "dimensions": [{"attribute": name, "level": level} for name, level in self.levels],
            "where": [str(predicate) for predicate in self.cuboid.predicates],
            "total": self.total,
            "cells": self.to_polars().to_dicts(),
            "crosstab": self.crosstab().to_dict() if self._crossed() else None,
        }

    def bar_chart(self) -> "alt.TopLevelMixin":
        legend = tables.class_legend(["all rows"], self._relation.totals)
        return chart_of(figures.bars(self._relation, legend, [0]))

    def pie_chart(self) -> "alt.TopLevelMixin":
        return self.crosstab().pie_chart()
