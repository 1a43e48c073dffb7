"""The data cube: rows aggregated into cells, the generalised relation, and the OLAP operations.

A cell keeps the values of one of its rows. Any higher level can therefore be computed from the
cells, without a second scan of the table.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.concepts.classes import LabelledRows, Predicate, rows_meeting
from tablesurvey.tasks.concepts.hierarchies import ConceptHierarchy, Hierarchies
from tablesurvey.tasks.concepts.levels import Level
from tablesurvey.tasks.concepts.results import Axis, GeneralTuple, Pivot, Relation
from tablesurvey.tasks.ingest.time_axis import calendar_part
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.table import Column, Table

# An attribute, and the height of a level in its hierarchy.
Dimension = tuple[ConceptHierarchy, int]

FUNCTIONS = ("sum", "mean", "median", "min", "max", "distinct")
_SYNONYMS = {"avg": "mean", "average": "mean", "minimum": "min", "maximum": "max"}
_SYNONYMS |= dict.fromkeys(("count_distinct", "distinct_count", "nunique"), "distinct")


@dataclass(frozen=True)
class Aggregate:
    name: str
    column: Column
    function: str  # one of FUNCTIONS

    @property
    def additive(self) -> bool:
        """Whether the cells' sums give it at any higher level. Others need the rows again."""
        return self.function in ("sum", "mean")


def read_aggregates(table: Table, names: Sequence[str]) -> tuple[Aggregate, ...]:
    aggregates = []
    for name in dict.fromkeys(names):
        function, colon, column_name = name.partition(":")
        function = _SYNONYMS.get(function.lower(), function.lower())
        if not colon or function not in FUNCTIONS:
            raise InputError(
                f"Write the aggregate {name!r} as sum:COLUMN, or with {', '.join(FUNCTIONS[1:])}."
            )
        column = table.column(column_name)
        if function != "distinct" and column.kind not in ("number", "boolean"):
            raise InputError(f"{name!r} needs numbers, but {column_name!r} is {column.kind}.")
        aggregates.append(Aggregate(name, column, function))
    return tuple(aggregates)


def levels_at(dimensions: Sequence[Dimension]) -> list[Level]:
    return [hierarchy.levels[height] for hierarchy, height in dimensions]


def aggregate_rows(
    rows: LabelledRows, levels: Sequence[Level], aggregates: Sequence[Aggregate]
) -> pl.DataFrame:
    """The base cuboid: `group`, `count`, each aggregate's sum and count, and level columns."""
    columns = [*(level.column for level in levels), *(a.column for a in aggregates)]
    count = pl.col("count")
    sums: dict[str, pl.Expr] = {}
    for i, aggregate in enumerate(aggregates):
        if aggregate.additive:
            values = aggregate.column.as_float()
            sums |= {f"sum{i}": values * count, f"known{i}": values.is_not_null() * count}
    lowest = [level.base_level for level in levels]
    parts = [merge_cells(block.with_columns(**sums), lowest) for block in _blocks(rows, columns)]
    return merge_cells(pl.concat(parts), levels)


def _blocks(rows: LabelledRows, columns: Sequence[Column]) -> Iterator[pl.DataFrame]:
    """The rows that count, with their `group` and `count`."""
    weight = rows.table.weight
    for span, block in rows.table.blocks([*columns, weight] if weight else columns):
        yield block.with_columns(
            group=rows.labels[span], count=weight.as_float() if weight else pl.lit(1.0)
        ).filter(pl.col("group") >= 0, pl.col("count") > 0)


def _measure_rows(
    rows: LabelledRows, levels: Sequence[Level], aggregate: Aggregate
) -> dict[tuple, float]:
    """An aggregate that is not additive, by class and concepts, from each cell's value counts."""
    value, count = pl.col("value"), pl.col("count")
    cell = ["group", *(f"concept{i}" for i in range(len(levels)))]
    cells = pl.col(aggregate.column.key)
    cells = cells if aggregate.function == "distinct" else aggregate.column.as_float()
    parts = []
    for block in _blocks(rows, [*(level.column for level in levels), aggregate.column]):
        concepts = [level.concepts(block[level.column.key]) for level in levels]
        block = block.with_columns(**dict(zip(cell[1:], concepts, strict=True)), value=cells)
        parts.append(block.group_by(*cell, value).agg(count.sum()))
    counted = pl.concat(parts).group_by(*cell, value).agg(count.sum())
    if aggregate.function == "distinct":
        return {row[:-1]: row[-1] for row in counted.group_by(cell).agg(value.count()).rows()}
    beyond_half = count.cum_sum() - count.sum() / 2
    middle = [value.filter(beyond_half >= 0).first(), value.filter(beyond_half > 0).first()]
    measures = {"min": value.min(), "max": value.max(), "median": middle[0] / 2 + middle[1] / 2}
    ascending = counted.drop_nulls("value").sort("value")
    measured = ascending.group_by(cell).agg(measures[aggregate.function])
    return {row[:-1]: row[-1] for row in measured.rows() if math.isfinite(row[-1])}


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
    rows: LabelledRows,
    aggregates: Sequence[Aggregate],
) -> Relation:
    levels, n_classes = levels_at(dimensions), rows.n_classes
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

    def measure(i: int, aggregate: Aggregate) -> list[tuple[float | None, ...]]:
        if aggregate.additive:
            sums = sum_by_class(f"sum{i}"), sum_by_class(f"known{i}")
            return _aggregate_values(*sums, aggregate.function == "mean")
        by_cell = _measure_rows(rows, levels, aggregate)
        return [tuple(by_cell.get((group, *c)) for group in range(n_classes)) for c in concepts]

    concepts = [
        tuple(order[rank] for rank, (_, order) in zip(row, ranked, strict=True))
        for row in found.tolist()
    ]
    counts = sum_by_class("count")
    figures = [measure(i, aggregate) for i, aggregate in enumerate(aggregates)]
    tuples = tuple(
        GeneralTuple(
            concepts[i],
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
        return relation_of(cells, self.dimensions, rows, self.aggregates)

    def pivots(self) -> tuple[Pivot, ...]:
        """Each aggregate by rows and columns. Totals are measured afresh: medians do not add."""
        cells = self.relation()
        sides = (self.down, None), ((), self.across), ((), None)
        margins = [replace(self, down=down, across=across).relation() for down, across in sides]
        rows, columns = ([item.concepts for item in side.tuples] for side in margins[:2])
        found = []
        for i, name in enumerate(cells.aggregates):
            inner, by_row, by_column, whole = (
                {item.concepts: item.aggregates[i][0] for item in relation.tuples}
                for relation in (cells, *margins)
            )
            lines = [(*(inner.get(row + c) for c in columns), by_row[row]) for row in rows]
            lines.append((*by_column.values(), whole.get(())))
            *down, across = (axis.heading for axis in cells.axes)
            found.append(
                Pivot(name, (*down,), across, (*rows,), tuple(c[0] for c in columns), (*lines,))
            )
        return tuple(found)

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
        if height is None:
            # Years and months are periods as they stand, however many there are.
            is_period = hierarchy.column.dtype.is_integer() and calendar_part(hierarchy.name)
            height = 0 if is_period else hierarchy.readable_height(self.table)
        return hierarchy, height

    def _find_dimension(self, name: str) -> tuple[int | None, int | None]:
        """Which dimension the name means, and the height that it names there, if any."""
        meant, height = self.hierarchies.find(name)
        for i, (hierarchy, _) in enumerate(self.dimensions):
            if hierarchy is meant or (hierarchy.name == meant.name and height is None):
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
