"""Quinlan's ID3 decision tree, grown on generalised tuples."""

import numpy as np

from tablesurvey.tasks.concepts.attributes import cross_count
from tablesurvey.tasks.concepts.results import Relation, TreeNode
from tablesurvey.tasks.rules import measure_relevance


def grow_tree(relation: Relation, depth: int | None = None) -> TreeNode:
    """Split on the highest gain until a node is pure, no attribute is left or `depth` is reached."""
    counts = np.array([item.counts for item in relation.tuples])
    concepts = [
        list(dict.fromkeys(item.concepts[i] for item in relation.tuples))
        for i in range(len(relation.axes))
    ]
    places = [{concept: code for code, concept in enumerate(found)} for found in concepts]
    homes, groups = np.nonzero(counts)
    codes = np.array(
        [[place[item.concepts[i]] for item in relation.tuples] for i, place in enumerate(places)],
        dtype=np.intp,
    ).reshape(len(places), len(counts))[:, homes]
    weights, n_classes = counts[homes, groups], len(relation.totals)

    def grow(cells: np.ndarray, n_splits_left: int) -> TreeNode:
        here = np.bincount(groups[cells], weights[cells], n_classes)
        varying = np.flatnonzero(np.ptp(codes[:, cells], axis=1))
        if np.count_nonzero(here) < 2 or not len(varying) or n_splits_left == 0:
            return TreeNode(tuple(here.tolist()))
        tables = [
            cross_count(codes[i, cells], groups[cells], weights[cells], n_classes) for i in varying
        ]
        gains = [measure_relevance("", table).information_gain for table in tables]
        # Rounding lets the first of equal gains win, whatever the order of summation.
        best = int(np.argmax(np.round(gains, 12)))
        axis = varying[best]
        branches = tuple(
            (concepts[axis][code], grow(cells[codes[axis, cells] == code], n_splits_left - 1))
            for code in np.unique(codes[axis, cells])
        )
        return TreeNode(tuple(here.tolist()), relation.axes[axis], gains[best], branches)

    return grow(np.arange(len(homes)), len(places) if depth is None else depth)
