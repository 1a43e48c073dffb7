"""The data cube: rows aggregated into cells, the generalised relation, and the OLAP operations.

A cell keeps the values of one of its rows. Any higher level can therefore be computed from the
cells, without a second scan of the table.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.concepts.classes import LabelledRows, Predicate, rows_meeting
from tablesurvey.tasks.concepts.hierarchies import ConceptHierarchy, Hierarchies
from tablesurvey.tasks.concepts.levels import Level
from tablesurvey.tasks.concepts.results import Axis, GeneralTuple, Relation
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.table import Column, Table

# An attribute, and the height of a level in its hierarchy.
Dimension = tuple[ConceptHierarchy, int]


@dataclass(frozen=True)
class Aggregate:
    name: str
    column: Column
    mean: bool


def read_aggregates(table: Table, names: Sequence[str]) -> tuple[Aggregate, ...]:
    aggregates = []
    for name in dict.fromkeys(names):
        function, colon, column_name = name.partition(":")
        if not colon or function not in ("sum", "mean"):
            raise InputError(f"Write the aggregate {name!r} as sum:COLUMN or mean:COLUMN.")
        column = table.column(column_name)
        if column.kind not in ("number", "boolean"):
            raise InputError(f"{name!r} needs numbers, but {column_name!r} is {column.kind}.")
        aggregates.append(Aggregate(name, column, function == "mean"))
    return tuple(aggregates)


def levels_at(dimensions: Sequence[Dimension]) -> list[Level]:
    return [hierarchy.levels[height] for hierarchy, height in dimensions]


def aggregate_rows(
    rows: LabelledRows, levels: Sequence[Level], aggregates: Sequence[Aggregate]
) -> pl.DataFrame:
    """The base cuboid: `group`, `count`, each aggregate's sum and count, and level columns."""
    columns = [*(level.column for level in levels), *(a.column for a in aggregates)]
    weight, count = rows.table.weight, pl.col("count")
    sums: dict[str, pl.Expr] = {}
    for i, aggregate in enumerate(aggregates):
        values = aggregate.column.as_float()
        sums |= {f"sum{i}": values * count, f"known{i}": values.is_not_null() * count}
    parts = []
    for span, block in rows.table.blocks([*columns, weight] if weight else columns):
        block = block.with_columns(
            group=rows.labels[span], count=weight.as_float() if weight else pl.lit(1.0)
        ).filter(pl.col("group") >= 0, count > 0)
        parts.append(
            merge_cells(block.with_columns(**sums), [level.base_level for level in levels])
        )
    return merge_cells(pl.concat(parts), levels)


def merge_cells(cells: pl.DataFrame, levels: Sequence[Level]) -> pl.DataFrame:
    """One cell for each class and combination of concepts."""
    codes = {f"code{i}": level.codes(cells[level.column.key]) for i, level in enumerate(levels)}
    keys = list(dict.fromkeys(level.column.key for level in levels))
    merged = (
        cells.with_columns(**codes)
        .group_by("group", *codes, maintain_order=True)
        .agg(*(pl.col(key).first() for key in keys), pl.col(r"^(count|sum\d+|known\d+)$").sum())
    )
    return merged.drop(*codes)


def relation_of(
    cells: pl.DataFrame,
    dimensions: Sequence[Dimension],
    n_classes: int,
    aggregates: Sequence[Aggregate],
) -> Relation:
    levels = levels_at(dimensions)
    cells = merge_cells(cells, levels)
    ranked = [level.ranks(cells[level.column.key]) for level in levels]
    ranks = np.array([ranks for ranks, _ in ranked], dtype=np.intp)
    found, tuple_index = np.unique(
        ranks.reshape(len(levels), cells.height).T, axis=0, return_inverse=True
    )

    def sum_by_class(field: str) -> np.ndarray:
        groups, weights = cells["group"].to_numpy(), cells[field].to_numpy()
        shape = len(found), n_classes
        return contingency_table(tuple_index, groups, shape, weights).astype(float)

    counts = sum_by_class("count")
    figures = [
        _aggregate_values(sum_by_class(f"sum{i}"), sum_by_class(f"known{i}"), aggregate.mean)
        for i, aggregate in enumerate(aggregates)
    ]
    tuples = tuple(
        GeneralTuple(
            tuple(order[rank] for rank, (_, order) in zip(row, ranked, strict=True)),
            tuple(row),
            tuple(counts[i].tolist()),
            tuple(figure[i] for figure in figures),
        )
        for i, row in enumerate(found.tolist())
    )
    totals = tuple(counts.sum(axis=0).tolist())
    return Relation(axes_of(dimensions), tuples, totals, tuple(a.name for a in aggregates))


def _aggregate_values(
    sums: np.ndarray, known: np.ndarray, mean: bool
) -> list[tuple[float | None, ...]]:
    """As [tuple][class]; None where no value is known or the result is not finite."""
    with np.errstate(all="ignore"):
        figures = np.where(known > 0, sums / known if mean else sums, np.nan)
    return [tuple(x if math.isfinite(x) else None for x in row) for row in figures.tolist()]


def axes_of(dimensions: Sequence[Dimension]) -> tuple[Axis, ...]:
    axes = [hierarchy.axis(height) for hierarchy, height in dimensions]
    headings = [axis.heading for axis in axes]
    return tuple(
        replace(axis, heading=f"{axis.attribute}:{axis.level}")
        if headings.count(axis.heading) > 1
        else axis
        for axis in axes
    )


@dataclass(frozen=True)
class Cuboid:
    """One choice of dimensions and levels. Each is counted from the rows, so it can drill down."""

    table: Table
    hierarchies: Hierarchies
    aggregates: tuple[Aggregate, ...]
    down: tuple[Dimension, ...] = ()
    across: Dimension | None = None
    predicates: tuple[Predicate, ...] = ()

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        return self.down if self.across is None else (*self.down, self.across)

    def relation(self) -> Relation:
        meeting = rows_meeting(self.table, self.hierarchies, self.predicates)
        rows = LabelledRows(self.table, meeting.astype(np.int8) - 1, 1)
        cells = aggregate_rows(rows, levels_at(self.dimensions), self.aggregates)
        return relation_of(cells, self.dimensions, 1, self.aggregates)

    def arrange(self, down: Sequence[str], across: str | None) -> "Cuboid":
        return replace(
            self,
            down=tuple(map(self._initial_dimension, down)),
            across=None if across is None else self._initial_dimension(across),
        )

    def roll_up(self, name: str) -> "Cuboid":
        """One level up, or to the level that the name holds. Above the top, drop the dimension."""
        shown, height = self._find_dimension(name)
        if shown is None:
            headings = (
                ", ".join(repr(level.heading) for level in levels_at(self.dimensions)) or "none"
            )
            raise InputError(f"Cannot roll up {name!r}: the cube's dimensions are {headings}.")
        hierarchy, now = self.dimensions[shown]
        if height is None or height == now:
            height = now + 1
        elif height < now:
            raise InputError(f"{name!r} lies below the level shown. Drill down to it.")
        return self._with_dimension(
            shown, (hierarchy, height) if height < len(hierarchy.levels) else None
        )

    def drill_down(self, name: str) -> "Cuboid":
        """One level down, or to the level that the name holds. A new dimension is added."""
        shown, height = self._find_dimension(name)
        if shown is None:
            return replace(self, down=(*self.down, self._initial_dimension(name)))
        hierarchy, now = self.dimensions[shown]
        if height is not None and height > now:
            raise InputError(f"{name!r} lies above the level shown. Roll up to it.")
        if now > 0:
            return self._with_dimension(
                shown, (hierarchy, now - 1 if height in (None, now) else height)
            )
        below = [
            lower
            for lower in self.hierarchies.by_name.values()
            if lower.name != hierarchy.name and lower.levels[1:2] == hierarchy.levels[:1]
        ]
        if not below:
            raise InputError(f"Cannot drill down: {hierarchy.name!r} is at its lowest level.")
        return self._with_dimension(
            shown, (min(below, key=lambda lower: not lower.column.discrete), 0)
        )

    def dice(self, predicates: Sequence[Predicate]) -> "Cuboid":
        return replace(self, predicates=(*self.predicates, *predicates))

    def slice(self, predicate: Predicate) -> "Cuboid":
        """Dice, and drop the dimension if it is left with one concept."""
        diced = self.dice([predicate])
        shown, _ = self._find_dimension(predicate.attribute)
        if shown is not None and len(diced.relation().concepts(shown)) == 1:
            return diced._with_dimension(shown, None)
        return diced

    def pivot(self) -> "Cuboid":
        """Swap the columns with the innermost dimension of the rows."""
        across = () if self.across is None else (self.across,)
        inner = self.down[-1] if self.down else None
        return replace(self, down=(*self.down[:-1], *across), across=inner)

    def _initial_dimension(self, name: str) -> Dimension:
        hierarchy, height = self.hierarchies.find(name)
        return hierarchy, hierarchy.readable_height(self.table) if height is None else height

    def _find_dimension(self, name: str) -> tuple[int | None, int | None]:
        """Which dimension the name means, and the height that it names there, if any."""
        meant, height = self.hierarchies.find(name)
        for i, (hierarchy, _) in enumerate(self.dimensions):
            if hierarchy.name == meant.name:
                return i, height
        for i, (hierarchy, now) in enumerate(self.dimensions):
            if hierarchy.levels[now].column == meant.column and height is None:
                return i, None
        return None, None

    def _with_dimension(self, shown: int, dimension: Dimension | None) -> "Cuboid":
        if shown == len(self.down):
            return replace(self, across=dimension)
        kept = () if dimension is None else (dimension,)
        return replace(self, down=(*self.down[:shown], *kept, *self.down[shown + 1 :]))
