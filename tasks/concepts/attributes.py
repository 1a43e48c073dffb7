"""The attributes of a question, each with its number of values and relevance at every level."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.concepts.cells import LabelledRows
from tablesurvey.tasks.concepts.hierarchies import Hierarchies, Hierarchy
from tablesurvey.tasks.stats.counts import SHORT, contingency_table
from tablesurvey.tasks.stats.information import RelevanceScores, score_relevance
from tablesurvey.tasks.table import BLOCK_CELLS, Column

# Finer levels are counted but not scored: their relevance is mostly chance.
MAX_SCORED_VALUES = 1_000
# A level with a value of its own for most rows names rows, whatever the column's kind.
NAMING_SHARE = 0.75
MIN_NAMED_ROWS = 5
# Scores are compared to this many decimals, so that the order of summation breaks no tie.
DIGITS = 10


@dataclass(frozen=True)
class Asked:
    hierarchy: Hierarchy  # cut below any column that another attribute or the classes stand for
    pinned: int | None  # the height of the level that the user named
    expressed_by: str | None  # the attribute or column at which the hierarchy was cut


@dataclass(frozen=True)
class LevelCounts:
    n_values: int  # in all classes, not counting missing
    n_planned: int  # in the class on which generalisation is planned
    constant: bool  # missing counts as a value here
    names_rows: bool
    relevance: RelevanceScores | None


@dataclass(frozen=True, eq=False)
class Attribute:
    asked: Asked
    levels: tuple[LevelCounts, ...]

    @property
    def hierarchy(self) -> Hierarchy:
        return self.asked.hierarchy

    @property
    def name(self) -> str:
        return self.hierarchy.name

    def lowest(self, limit: int, *, planned: bool, start: int = 0) -> int | None:
        """The first height from `start` with at most `limit` values, or the one asked for."""
        if self.asked.pinned is not None:
            return self.asked.pinned
        for height, level in enumerate(self.levels[start:], start):
            if not level.names_rows and (level.n_planned if planned else level.n_values) <= limit:
                # Joining all values into one is removal by another name.
                return None if level.constant and height else height
        return None


def ask_for(
    hierarchies: Hierarchies, names: Sequence[str], class_columns: Collection[str]
) -> list[Asked]:
    """The named attributes, or else all but the columns that define the classes."""
    names = names or [name for name in hierarchies.by_name if name not in class_columns]
    found = [hierarchies.find(name) for name in dict.fromkeys(names)]
    owners = {hierarchy.name: hierarchy.name for hierarchy, _ in found}
    asked = []
    for hierarchy, pinned in found:
        top, other = len(hierarchy.levels), None
        for height, level in enumerate(hierarchy.levels if pinned is None else ()):
            name = level.column.name
            taken = (
                name in class_columns or owners.setdefault(name, hierarchy.name) != hierarchy.name
            )
            if taken and name != hierarchy.name:
                top, other = height, owners.get(name, name)
                break
        asked.append(Asked(Hierarchy(hierarchy.levels[:top]), pinned, other))
    return asked


def count_levels(
    rows: LabelledRows, asked: Sequence[Asked], target: int | None, most_values: int
) -> list[Attribute]:
    """Count every level from one pass over each column."""
    columns = {level.column.key: level.column for a in asked for level in a.hierarchy.levels}
    weights = rows.weights()
    n_rows = max(float(np.count_nonzero(weights)), float(weights.sum()))
    scorer = _Scorer(rows.n_classes, target, n_rows, max(most_values, MAX_SCORED_VALUES))
    by_key: dict[str, list[tuple[int, int]]] = {key: [] for key in columns}
    for i, item in enumerate(asked):
        for height, level in enumerate(item.hierarchy.levels):
            by_key[level.column.key].append((i, height))
    counted = {}
    for column, (values, groups, counts) in _value_counts(rows, weights, [*columns.values()]):
        for i, height in by_key[column.key]:
            level = asked[i].hierarchy.levels[height]
            identifier = column.kind == "identifier" and level.name == column.name
            codes = level.numbered(values)
            counted[i, height] = scorer.count(codes, groups, counts, identifier)
    return [
        Attribute(item, tuple(counted[i, height] for height in range(len(item.hierarchy.levels))))
        for i, item in enumerate(asked)
    ]


def _value_counts(
    rows: LabelledRows, weights: np.ndarray, columns: list[Column]
) -> Iterator[tuple[Column, tuple[pl.Series, np.ndarray, np.ndarray]]]:
    """Each column's values with their classes and counts, reading as many at a time as fit."""
    size = max(1, BLOCK_CELLS // rows.table.n_rows)
    for start in range(0, len(columns), size):
        batch = columns[start : start + size]
        frame = rows.table.scan().select(column.key for column in batch).collect()
        frame = frame.with_columns(group=rows.labels, count=weights).filter(pl.col("count") > 0)
        for column in batch:
            cells = frame
            if frame.height > SHORT:
                narrow = pl.DataFrame([frame[column.key], frame["group"], frame["count"]])
                cells = narrow.group_by(column.key, "group", maintain_order=True).agg(
                    pl.col("count").sum()
                )
            groups = cells["group"].to_numpy().astype(np.intp)
            yield column, (cells[column.key], groups, cells["count"].to_numpy())


@dataclass(frozen=True)
class _Scorer:
    n_classes: int
    target: int | None
    n_rows: float
    most_values: int

    def count(
        self, codes: np.ndarray, groups: np.ndarray, counts: np.ndarray, identifier: bool
    ) -> LevelCounts:
        present = np.bincount(codes) > 0
        n_values = n_planned = int(present[1:].sum())
        if self.target is not None:
            n_planned = int(np.count_nonzero(np.bincount(codes[groups == self.target])[1:]))
        names_rows = identifier or n_values >= max(MIN_NAMED_ROWS, NAMING_SHARE * self.n_rows)
        relevance = None
        if self.n_classes > 1 and not names_rows and n_values <= self.most_values:
            relevance = score_relevance(contingency_table(codes, groups, weights=counts))
        return LevelCounts(n_values, n_planned, bool(present.sum() < 2), names_rows, relevance)
