"""The descriptions of clusters, of classes and of any two sets of rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.clusters.results import Clustering, ClusterTree, Labels, Node, Nodes
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.rules.bins import Bins, bin_columns
from tablesurvey.tasks.rules.counts import Counts
from tablesurvey.tasks.rules.distributions import distribution
from tablesurvey.tasks.rules.engine import GroupSpec, describe
from tablesurvey.tasks.rules.groups import Groups
from tablesurvey.tasks.rules.relevance import rank_variables
from tablesurvey.tasks.rules.results import CrossTable, Description, GroupDescription, Measure
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.stats.information import score_relevance
from tablesurvey.tasks.table import Table


def describe_clusters(
    table: Table,
    sample: Sample,
    bins: Sequence[Bins],
    clustering: Clustering,
    labels: Labels,
    measure: Measure = "s2",
    target: str | None = None,
) -> Description:
    """Every node of every level, the recommended ones first and as yet without names.

    The target may be among a cluster's traits, but is in no rule: that should say what the
    cluster is, not what it predicts.
    """
    hierarchy = clustering.hierarchy
    requests: dict[int, GroupSpec] = {}
    for level in (hierarchy.clusters, *hierarchy.levels):
        for node in level:
            requests.setdefault(node.index, _request(hierarchy, level, node))
    groups, counts = describe(
        table, sample, bins, labels.leaves, [*requests.values()], measure, target
    )
    return _description(groups, counts, [node.leaves for node in hierarchy.clusters], measure)


def _request(hierarchy: ClusterTree, level: Nodes, node: Node) -> GroupSpec:
    rest = (*(leaf for leaf in range(hierarchy.n_leaves) if leaf not in node.leaves), -1)
    request = GroupSpec(node.index, node.leaves, rest, is_main=level == hierarchy.clusters)
    if node.parent is None or hierarchy.nodes[node.parent].parent is None:
        return request
    near = set(hierarchy.nodes[node.parent].leaves) - set(node.leaves)
    siblings = tuple(other.index for other in level if near.issuperset(other.leaves))
    return replace(
        request, parent=node.parent, siblings=siblings, sibling_parts=tuple(sorted(near))
    )


def describe_classes(
    table: Table,
    sample: Sample,
    bins: Sequence[Bins],
    classes: Groups,
    measure: Measure = "s2",
) -> Description:
    """Each class against all other rows, by every variable but the target."""
    places = range(len(classes.values))
    requests = [
        GroupSpec(
            i,
            (i,),
            (*places[:i], *places[i + 1 :], -1),
            name=classes.names[i],
            value=classes.values[i],
        )
        for i in places
    ]
    others = [b for b in bins if b.column != classes.target]
    groups, counts = describe(table, sample, others, classes.labels, requests, measure)
    return replace(
        _description(groups, counts, [(i,) for i in places], measure), target=classes.target
    )


def _description(
    groups: Sequence[GroupDescription],
    counts: Counts,
    main: Sequence[tuple[int, ...]],
    measure: Measure,
) -> Description:
    relevance = rank_variables(counts.merged(main))
    bars = {
        b.column.name: distribution(b, t) for b, t in zip(counts.bins, counts.tables, strict=True)
    }
    return Description(
        tuple(groups), relevance, tuple(bars[r.variable] for r in relevance), measure
    )


def cross(
    clustering: Clustering,
    labels: Labels,
    classes: Groups,
    table: Table,
) -> CrossTable:
    """The weight of each class in each recommended cluster."""
    nodes = tuple(node.index for node in clustering.hierarchy.clusters)
    clusters, shape = clustering.hierarchy.groups(labels.leaves), (len(nodes), len(classes.values))
    counts = contingency_table(clusters, classes.labels, shape, table.weights()).astype(float)
    return CrossTable(nodes, classes.names, counts, score_relevance(counts).uncertainty)


def contrast(
    table: Table,
    sample: Sample,
    inside: np.ndarray,
    against: np.ndarray,
    measure: Measure = "s2",
    target: str | None = None,
    private: bool = False,
) -> GroupDescription:
    """What tells one set of rows from another, each a mask over the table's rows.

    Rows in both count as inside, so a cluster can be set against its parent. The rules' weights
    count only the two sets. The target is left out of the description.
    """
    labels = np.where(inside, 0, np.where(against, 1, -1)).astype(np.int16)
    if not (labels == 0).any() or not (labels == 1).any():
        raise InputError("A contrast needs rows on both sides. Choose two different groups.")
    bins = [b for b in bin_columns(sample, private) if b.column.name != target]
    return describe(table, sample, bins, labels, [GroupSpec(0, (0,), (1,))], measure)[0][0]
