"""Attribute relevance analysis: each attribute's distinct values and relevance at every level."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.concepts.classes import LabelledRows
from tablesurvey.tasks.concepts.hierarchies import ConceptHierarchy, Hierarchies
from tablesurvey.tasks.stats.counts import SHORT, contingency_table
from tablesurvey.tasks.stats.information import RelevanceScores, score_relevance
from tablesurvey.tasks.table import BLOCK_CELLS, Column

# Finer levels are counted but not scored: their relevance is mostly chance.
MAX_SCORED_VALUES = 1_000
# A level with this many distinct values per row is a key, whatever the column's kind.
KEY_SHARE = 0.75
MIN_KEY_VALUES = 5
# Scores are compared to this many decimals, so that the order of summation breaks no tie.
DIGITS = 10


@dataclass(frozen=True)
class RequestedAttribute:
    hierarchy: ConceptHierarchy  # ends below any column that is another attribute or the class
    fixed_height: int | None  # the height of the level that the user named
    expressed_by: str | None  # the attribute or column at which the hierarchy was cut


@dataclass(frozen=True)
class LevelCounts:
    n_values: int  # in all classes, not counting missing
    n_target_values: int  # in the target class, or in all if there is none
    constant: bool  # missing counts as a value here
    is_key: bool
    relevance: RelevanceScores | None


@dataclass(frozen=True, eq=False)
class Attribute:
    requested: RequestedAttribute
    levels: tuple[LevelCounts, ...]

    @property
    def hierarchy(self) -> ConceptHierarchy:
        return self.requested.hierarchy

    @property
    def name(self) -> str:
        return self.hierarchy.name

    def lowest(self, limit: int, *, in_target: bool, start: int = 0) -> int | None:
        """The first height from `start` with at most `limit` values, or the user's fixed one."""
        if self.requested.fixed_height is not None:
            return self.requested.fixed_height
        for height, level in enumerate(self.levels[start:], start):
            if (
                not level.is_key
                and (level.n_target_values if in_target else level.n_values) <= limit
            ):
                # Generalising to a single concept is the same as removing the attribute.
                return None if level.constant and height else height
        return None


def request_attributes(
    hierarchies: Hierarchies, names: Sequence[str], class_columns: Collection[str]
) -> list[RequestedAttribute]:
    """The named attributes, or else all but the columns that define the classes."""
    names = names or [name for name in hierarchies.by_name if name not in class_columns]
    found = [hierarchies.find(name) for name in dict.fromkeys(names)]
    owners = {hierarchy.name: hierarchy.name for hierarchy, _ in found}
    requested = []
    for hierarchy, fixed_height in found:
        top, other = len(hierarchy.levels), None
        for height, level in enumerate(hierarchy.levels if fixed_height is None else ()):
            name = level.column.name
            taken = (
                name in class_columns or owners.setdefault(name, hierarchy.name) != hierarchy.name
            )
            if taken and name != hierarchy.name:
                top, other = height, owners.get(name, name)
                break
        requested.append(
            RequestedAttribute(ConceptHierarchy(hierarchy.levels[:top]), fixed_height, other)
        )
    return requested


def count_levels(
    rows: LabelledRows,
    requested: Sequence[RequestedAttribute],
    target: int | None,
    most_values: int,
) -> list[Attribute]:
    """Count every level from one pass over each column."""
    columns = {level.column.key: level.column for a in requested for level in a.hierarchy.levels}
    weights = rows.weights()
    n_rows = max(float(np.count_nonzero(weights)), float(weights.sum()))
    scorer = _LevelScorer(rows.n_classes, target, n_rows, max(most_values, MAX_SCORED_VALUES))
    by_key: dict[str, list[tuple[int, int]]] = {key: [] for key in columns}
    for i, item in enumerate(requested):
        for height, level in enumerate(item.hierarchy.levels):
            by_key[level.column.key].append((i, height))
    counted = {}
    for column, (values, groups, counts) in _value_counts(rows, weights, [*columns.values()]):
        for i, height in by_key[column.key]:
            level = requested[i].hierarchy.levels[height]
            identifier = column.kind == "identifier" and level.name == column.name
            codes = level.integer_codes(values)
            counted[i, height] = scorer.count(codes, groups, counts, identifier)
    return [
        Attribute(item, tuple(counted[i, height] for height in range(len(item.hierarchy.levels))))
        for i, item in enumerate(requested)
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
class _LevelScorer:
    n_classes: int
    target: int | None
    n_rows: float
    most_values: int

    def count(
        self, codes: np.ndarray, groups: np.ndarray, counts: np.ndarray, identifier: bool
    ) -> LevelCounts:
        present = np.bincount(codes) > 0
        n_values = n_target_values = int(present[1:].sum())
        if self.target is not None:
            n_target_values = int(np.count_nonzero(np.bincount(codes[groups == self.target])[1:]))
        is_key = identifier or n_values >= max(MIN_KEY_VALUES, KEY_SHARE * self.n_rows)
        relevance = None
        if self.n_classes > 1 and not is_key and n_values <= self.most_values:
            relevance = score_relevance(contingency_table(codes, groups, weights=counts))
        return LevelCounts(n_values, n_target_values, bool(present.sum() < 2), is_key, relevance)
