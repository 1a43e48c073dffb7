"""The data cube. Each operation returns a new cube."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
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
from tablesurvey.reports.summary import to_json_types
from tablesurvey.tasks.concepts.classes import Predicate, predicates_of
from tablesurvey.tasks.concepts.crosstabs import by_axes, by_class
from tablesurvey.tasks.concepts.cube import Cuboid
from tablesurvey.tasks.concepts.results import Pivot, Relation
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.stats.counts import as_count

if TYPE_CHECKING:
    import altair as alt


@dataclass(frozen=True, repr=False, eq=False)
class Cube(Printed):
    """Counts and aggregates by some dimensions. Each operation returns a new cube.

    With rows and columns it prints as a crosstab or, if it has aggregates, as a pivot of each.

    Examples:
        >>> cube = tablesurvey.cube("data/penguins.csv", "body_mass_g:ranges", "species")
    """

    cuboid: Cuboid

    def roll_up(self, attribute: str) -> "Cube":
        """Return the cube with a dimension one level up, or without it if it is at the top.

        Args:
            attribute: The dimension, or `COLUMN:LEVEL` to go to that level.

        Raises:
            InputError: It is not a dimension, or the level lies below the one shown.

        Examples:
            >>> cube.roll_up("species").levels
            [('body_mass_g', 'ranges')]
        """
        return replace(self, cuboid=self.cuboid.roll_up(attribute))

    def drill_down(self, attribute: str) -> "Cube":
        """Return the cube with a dimension one level down, or added if it is not shown.

        Args:
            attribute: The dimension, or `COLUMN:LEVEL` to go to that level.

        Raises:
            InputError: It is unknown or at its lowest level, or the level lies above the one shown.

        Examples:
            >>> cube.drill_down("body_mass_g").levels[0]
            ('body_mass_g', 'fine ranges')
        """
        return replace(self, cuboid=self.cuboid.drill_down(attribute))

    def slice(self, attribute: str, concept: object) -> "Cube":
        """Return the cube of the rows under one concept.

        Args:
            attribute: Any attribute. If it is a dimension and has one value left, it is dropped.
            concept: A concept of any of its levels; None for missing.

        Raises:
            InputError: The attribute or the concept is unknown.

        Examples:
            >>> cube.slice("island", "Dream").total
            124
        """
        return replace(self, cuboid=self.cuboid.slice(Predicate(attribute, (concept,))))

    def dice(self, concepts: Mapping[str, object]) -> "Cube":
        """Return the cube of the rows under some concepts of several attributes.

        Args:
            concepts: For each attribute a concept of any level, or a list of them.

        Raises:
            InputError: An attribute or a concept is unknown; raised when the cube is first read.

        Examples:
            >>> cube.dice({"island": ["Dream", "Torgersen"], "species": "Adelie"}).total
            108
        """
        return replace(self, cuboid=self.cuboid.dice(predicates_of(concepts)))

    def pivot(self) -> "Cube":
        """Return the cube with its columns and the innermost dimension of its rows swapped.

        Examples:
            >>> cube.pivot().levels
            [('species', 'species'), ('body_mass_g', 'ranges')]
        """
        return replace(self, cuboid=self.cuboid.pivot())

    @cached_property
    def _relation(self) -> Relation:
        return self.cuboid.relation()

    @property
    def total(self) -> float:
        """The number of rows in the cube, or the sum of their weights.

        Examples:
            >>> cube.total
            344
        """
        return as_count(self._relation.totals[0])

    @property
    def levels(self) -> list[tuple[str, str]]:
        """Each dimension's attribute and level: those of the rows, then that of the columns.

        Examples:
            >>> cube.levels
            [('body_mass_g', 'ranges'), ('species', 'species')]
        """
        return [(axis.attribute, axis.level) for axis in self._relation.axes]

    def crosstab(self) -> CrosstabView:
        """Return the counts with totals, t and d. The last dimension goes across.

        Raises:
            InputError: The cube has no dimension left.

        Examples:
            >>> cube.crosstab().to_dict()["across"]
            'species'
        """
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

    def _pivots(self) -> tuple[Pivot, ...]:
        """A cell holds one figure, so there is room for more columns than in a crosstab."""
        cuboid = self.cuboid
        if cuboid.across is None or not cuboid.down or not cuboid.aggregates:
            return ()
        fits = 0 < len(self._relation.concepts(-1)) <= tables.MOST_PIVOT_COLUMNS
        return cuboid.pivots() if fits else ()

    def __str__(self) -> str:
        relation, parts = self._relation, []
        if self.cuboid.predicates:
            parts.append("Where " + " and ".join(map(str, self.cuboid.predicates)))
        if pivots := self._pivots():
            parts += [grid_text(tables.pivot_table(pivot)) for pivot in pivots]
        elif self._crossed():
            parts.append(str(self.crosstab()))
        else:
            parts.append(grid_text(tables.counts_table(relation)))
        return paragraphs(*parts)

    def to_polars(self) -> pl.DataFrame:
        """Return a row for each filled cell: its concepts, count and aggregates.

        Examples:
            >>> cube.to_polars().columns
            ['body_mass_g', 'species', 'count']
        """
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
        """Return what `--json` prints.

        Examples:
            >>> list(cube.to_dict())
            ['dimensions', 'where', 'total', 'cells', 'crosstab', 'pivots']
        """
        return {
            "dimensions": [{"attribute": name, "level": level} for name, level in self.levels],
            "where": [str(predicate) for predicate in self.cuboid.predicates],
            "total": self.total,
            "cells": self.to_polars().to_dicts(),
            "crosstab": self.crosstab().to_dict() if self._crossed() else None,
            "pivots": [to_json_types(asdict(pivot)) for pivot in self._pivots()],
        }

    def bar_chart(self) -> "alt.TopLevelMixin":
        """Return an Altair chart with a bar for each cell.

        Examples:
            >>> cube.bar_chart().save("cells.svg")
        """
        legend = tables.class_legend(["all rows"], self._relation.totals)
        return chart_of(figures.bars(self._relation, legend, [0]))

    def pie_chart(self) -> "alt.TopLevelMixin":
        """Return an Altair chart with a pie for each row of the crosstab.

        Examples:
            >>> cube.pie_chart().save("shares.svg")
        """
        return self.crosstab().pie_chart()
