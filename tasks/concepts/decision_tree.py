"""Quinlan's ID3 decision tree, grown on generalised attributes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.concepts.classes import LabelledRows
from tablesurvey.tasks.concepts.cube import Dimension, aggregate_rows, axes_of, levels_at
from tablesurvey.tasks.concepts.relevance import DIGITS
from tablesurvey.tasks.concepts.results import Axis, Concept, Relation, TreeNode
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.stats.information import score_relevance


def tree_of_relation(relation: Relation) -> TreeNode:
    counts = np.array([item.counts for item in relation.tuples])
    tuple_index, groups = np.nonzero(counts)
    ranks = np.array([item.ranks for item in relation.tuples], dtype=np.intp)[tuple_index].T
    concepts = [relation.concepts(axis) for axis in range(len(relation.axes))]
    cells = _TrainingSet(
        relation.axes, concepts, ranks, groups, counts[tuple_index, groups], counts.shape[1]
    )
    return cells.grow(np.arange(len(tuple_index)), len(relation.axes))


def tree_of_rows(
    rows: LabelledRows, dimensions: Sequence[Dimension], depth: int | None
) -> TreeNode:
    """For attributes that together have too many tuples to be worth making a relation of."""
    levels = levels_at(dimensions)
    found = aggregate_rows(rows, levels, ())
    ranked = [level.ranks(found[level.column.key]) for level in levels]
    cells = _TrainingSet(
        axes_of(dimensions),
        [concepts for _, concepts in ranked],
        np.array([ranks for ranks, _ in ranked], dtype=np.intp).reshape(-1, found.height),
        found["group"].to_numpy(),
        found["count"].to_numpy(),
        rows.n_classes,
    )
    return cells.grow(np.arange(found.height), len(dimensions) if depth is None else depth)


@dataclass(frozen=True)
class _TrainingSet:
    axes: Sequence[Axis]
    concepts: Sequence[Sequence[Concept]]  # [axis][rank]
    ranks: np.ndarray  # [axis, cell]
    groups: np.ndarray
    weights: np.ndarray
    n_classes: int

    def grow(self, here: np.ndarray, depth: int) -> TreeNode:
        """Split on the highest gain until a node is pure, or attributes or `depth` run out."""
        ranks, groups, weights = self.ranks[:, here], self.groups[here], self.weights[here]
        counts = tuple(np.bincount(groups, weights, self.n_classes).tolist())
        varying = np.flatnonzero(np.ptp(ranks, axis=1))
        if np.count_nonzero(counts) < 2 or not len(varying) or depth < 1:
            return TreeNode(counts)
        tables = (contingency_table(ranks[axis], groups, weights=weights) for axis in varying)
        gains = [score_relevance(table).information_gain for table in tables]
        best = int(np.argmax(np.round(gains, DIGITS)))
        axis = varying[best]
        branches = tuple(
            (self.concepts[axis][rank], self.grow(here[ranks[axis] == rank], depth - 1))
            for rank in np.unique(ranks[axis])
        )
        return TreeNode(counts, self.axes[axis], gains[best], branches)
