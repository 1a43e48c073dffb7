"""Quinlan's ID3 decision tree, grown on generalised attributes and then pruned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.concepts.classes import LabelledRows
from tablesurvey.tasks.concepts.cube import Dimension, aggregate_rows, axes_of, levels_at
from tablesurvey.tasks.concepts.hierarchies import RARE
from tablesurvey.tasks.concepts.relevance import DIGITS
from tablesurvey.tasks.concepts.results import Axis, Concept, Relation, TreeNode
from tablesurvey.tasks.rules.results import HANDFUL
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.stats.information import entropy, score_relevance

# A further leaf must gain this share of the root's entropy, like CART's complexity parameter.
LEAF_COST = 0.01
# A branch needs a handful of rows or, in a small table, this share of them; but always two.
MIN_BRANCH_SHARE = 0.05


def tree_of_relation(relation: Relation, prune: bool = True) -> TreeNode:
    counts = np.array([item.counts for item in relation.tuples])
    tuple_index, groups = np.nonzero(counts)
    ranks = np.array([item.ranks for item in relation.tuples], dtype=np.intp)[tuple_index].T
    concepts = [relation.concepts(axis) for axis in range(len(relation.axes))]
    cells = _TrainingSet(
        relation.axes, concepts, ranks, groups, counts[tuple_index, groups], counts.shape[1]
    )
    root = cells.grow(np.arange(len(tuple_index)), len(relation.axes))
    return pruned(root) if prune else root


def tree_of_rows(
    rows: LabelledRows, dimensions: Sequence[Dimension], depth: int | None, prune: bool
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
    root = cells.grow(np.arange(found.height), len(dimensions) if depth is None else depth)
    return pruned(root) if prune else root


def pruned(root: TreeNode) -> TreeNode:
    """Cost-complexity pruning on entropy. A split's smallest branches are pooled in one leaf.

    A leaf costs at least what the Bayesian information criterion charges for a parameter.
    """
    n_rows = sum(root.counts)
    if not root.branches or n_rows <= 1:  # weights that are shares say nothing of chance
        return root
    # Half of log2(n) bits is what a further parameter costs by minimum description length.
    leaf_cost = max(math.log2(n_rows) / 2, LEAF_COST * _bits(root))
    return _prune(root, leaf_cost, min(max(MIN_BRANCH_SHARE * n_rows, 2), HANDFUL))[0]


def _prune(node: TreeNode, leaf_cost: float, min_rows: float) -> tuple[TreeNode, float]:
    """The cheapest subtree, and its cost in bits."""
    as_leaf = TreeNode(node.counts), _bits(node) + leaf_cost
    branches = [
        (concept, *_prune(child, leaf_cost, min_rows))
        for concept, child in _pool_small(node.branches, min_rows)
    ]
    cost = sum(cost for _, _, cost in branches)
    if len(branches) < 2 or cost >= as_leaf[1]:
        return as_leaf
    gain = (_bits(node) - sum(_bits(child) for _, child, _ in branches)) / sum(node.counts)
    kept = tuple((concept, child) for concept, child, _ in branches)
    return replace(node, gain=gain, branches=kept), cost


def _pool_small(
    branches: Sequence[tuple[Concept, TreeNode]], min_rows: float
) -> Sequence[tuple[Concept, TreeNode]]:
    sizes = {concept: sum(child.counts) for concept, child in branches}
    if all(size >= min_rows for size in sizes.values()):
        return branches
    pooled: set[Concept] = {concept for concept in sizes if concept == RARE}
    for concept in sorted(sizes, key=sizes.__getitem__):
        if min(sizes[concept], sum(sizes[each] for each in pooled)) < min_rows:
            pooled.add(concept)
    counts = np.sum([child.counts for concept, child in branches if concept in pooled], axis=0)
    return [*(b for b in branches if b[0] not in pooled), (RARE, TreeNode(tuple(counts.tolist())))]


def _bits(node: TreeNode) -> float:
    """What it takes to encode the classes of its rows."""
    return sum(node.counts) * entropy(np.array(node.counts))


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
