"""Rows merged into cells, and cells into the generalised relation.

A cell has the fields of a row: one of its rows' values stands for them all. So any higher level
can be read from the cells as it would be from the rows, and no second scan is needed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.concepts.hierarchies import Hierarchy
from tablesurvey.tasks.concepts.levels import Level
from tablesurvey.tasks.concepts.results import Axis, GeneralTuple, Relation
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import Column, Table

# An attribute, and the height of a level in its hierarchy.
Place = tuple[Hierarchy, int]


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


def levels_at(places: Sequence[Place]) -> list[Level]:
    return [hierarchy.levels[height] for hierarchy, height in places]


def gather(
    rows: LabelledRows, levels: Sequence[Level], aggregates: Sequence[Aggregate]
) -> pl.DataFrame:
    """All rows as cells: `group`, `count`, two sums an aggregate, and the levels' columns."""
    columns = [*(level.column for level in levels), *(a.column for a in aggregates)]
    weight, count = rows.table.weight, pl.col("count")
    sums: dict[str, pl.Expr] = {}
    for i, aggregate in enumerate(aggregates):
        values = aggregate.column.as_float()
        sums |= {f"sum{i}": values * count, f"known{i}": values.is_not_null() * count}
    parts = []
    for place, block in rows.table.blocks([*columns, weight] if weight else columns):
        block = block.with_columns(
            group=rows.labels[place], count=weight.as_float() if weight else pl.lit(1.0)
        ).filter(pl.col("group") >= 0, count > 0)
        parts.append(merge(block.with_columns(**sums), [level.quickest for level in levels]))
    return merge(pl.concat(parts), levels)


def merge(cells: pl.DataFrame, levels: Sequence[Level]) -> pl.DataFrame:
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
    cells: pl.DataFrame, places: Sequence[Place], n_classes: int, aggregates: Sequence[Aggregate]
) -> Relation:
    levels = levels_at(places)
    cells = merge(cells, levels)
    ranked = [level.ranks(cells[level.column.key]) for level in levels]
    ranks = np.array([places for places, _ in ranked], dtype=np.intp)
    found, homes = np.unique(
        ranks.reshape(len(levels), cells.height).T, axis=0, return_inverse=True
    )

    def spread(field: str) -> np.ndarray:
        matrix = np.zeros((len(found), n_classes))
        np.add.at(matrix, (homes, cells["group"].to_numpy()), cells[field].to_numpy())
        return matrix

    counts = spread("count")
    figures = [
        _figures(spread(f"sum{i}"), spread(f"known{i}"), aggregate.mean)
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
    return Relation(axes_of(places), tuples, totals, tuple(a.name for a in aggregates))


def _figures(sums: np.ndarray, known: np.ndarray, mean: bool) -> list[tuple[float | None, ...]]:
    """As [tuple][class]; None where no value is known or the result is not finite."""
    with np.errstate(all="ignore"):
        figures = np.where(known > 0, sums / known if mean else sums, np.nan)
    return [tuple(x if math.isfinite(x) else None for x in row) for row in figures.tolist()]


def axes_of(places: Sequence[Place]) -> tuple[Axis, ...]:
    axes = [hierarchy.axis(height) for hierarchy, height in places]
    headings = [axis.heading for axis in axes]
    return tuple(
        replace(axis, heading=f"{axis.attribute}:{axis.level}")
        if headings.count(axis.heading) > 1
        else axis
        for axis in axes
    )
