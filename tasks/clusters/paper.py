"""Vesanto and Hollmén's base clusters and pruned tree, as the clusters of a survey."""

from dataclasses import replace

import numpy as np

from tablesurvey.tasks.clusters.agglomeration import join_groups
from tablesurvey.tasks.clusters.embedding import Embedding
from tablesurvey.tasks.clusters.results import ClusterTree, Node, Verdict
from tablesurvey.tasks.clusters.search import Partition, grade, undivided
from tablesurvey.tasks.clusters.tree import level_of
from tablesurvey.tasks.som.base_clusters import build_base_tree
from tablesurvey.tasks.som.bmu import find_winners
from tablesurvey.tasks.som.results import BaseTree
from tablesurvey.tasks.som.training import FittedMap
from tablesurvey.tasks.stats.counts import renumber
from tablesurvey.tasks.stats.dip_test import BAR


def pruned_hierarchy(tree: BaseTree, n_clusters: int | None = None) -> ClusterTree:
    """Levels are the top split or the number asked for, the splits below, and the base clusters."""
    parents = {child: i for i, node in enumerate(tree.nodes) for child in node.children}
    nodes: list[Node] = []
    for i, node in enumerate(tree.nodes):
        leaves = sorted(leaf for child in node.children for leaf in nodes[child].leaves) or [i]
        nodes.append(
            Node(i, tuple(leaves), parents.get(i), node.height / (tree.nodes[-1].height or 1))
        )

    def kept_below(i: int) -> list[int]:
        children = tree.nodes[i].children
        return [k for c in children for k in ([c] if tree.nodes[c].kept else kept_below(c))] or [i]

    top = [node.index for node in level_of(nodes, n_clusters)] if n_clusters else [*tree.top]
    cuts = (top, [k for i in top for k in kept_below(i)], range(tree.n_bases))
    levels = {
        len(cut): tuple(nodes[i] for i in sorted(cut, key=lambda i: -tree.nodes[i].n_rows))
        for cut in cuts
    }
    return ClusterTree(tuple(nodes), tuple(levels.values()), 0)


def weigh_borders(
    embedding: Embedding, labels: np.ndarray, n_clusters: int
) -> tuple[np.ndarray, Verdict]:
    """The dip around each cluster, and the verdict. The paper's method itself has neither."""
    separation = np.zeros(n_clusters)
    joined = join_groups(embedding, renumber(labels), BAR)
    if not joined.has_dip:
        return separation, "none"
    alone = np.bincount(joined.groups)[joined.groups] == 1
    separation[np.unique(labels)] = (
        joined.separation(np.arange(joined.n_groups))[joined.groups] * alone
    )
    return separation, grade(separation, labels)


def base_clusters(
    matrix: np.ndarray, fitted: FittedMap, embedding: Embedding, rows: np.ndarray
) -> Partition:
    """A resample's base clusters and top split, for other encoded `rows`, with no verdict."""
    tree = build_base_tree(matrix, fitted)
    bases = tree.unit_bases[find_winners(rows, fitted.prototypes)].astype(np.intp)
    clusters = renumber(pruned_hierarchy(tree).groups(np.unique(bases)).astype(np.intp))
    whole = undivided(embedding)
    return replace(whole, borders=replace(whole.borders, labels=renumber(bases)), clusters=clusters)
