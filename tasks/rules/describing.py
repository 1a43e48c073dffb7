"""Describe groups of rows. A group is a union of parts: leaves of the tree, or classes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.clusters.results import Clustering, ClusterTree, Labels, Node, Nodes
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.rules.bins import Bins, bin_columns
from tablesurvey.tasks.rules.bounds import share_out_edges
from tablesurvey.tasks.rules.classes import Groups
from tablesurvey.tasks.rules.conditions import Missing
from tablesurvey.tasks.rules.counts import Counts, count, histogram, rank_variables
from tablesurvey.tasks.rules.decision_list import fit_decision_lists
from tablesurvey.tasks.rules.evaluation import Conditions, Matches, count_matches
from tablesurvey.tasks.rules.means import compare_means
from tablesurvey.tasks.rules.measures import NEARLY_ALL, check_measure
from tablesurvey.tasks.rules.results import (
    CrossTable,
    DecisionList,
    Description,
    GroupDescription,
    Interior,
    Measure,
    Restatement,
    Rule,
)
from tablesurvey.tasks.rules.search import Effort, Search
from tablesurvey.tasks.rules.search_space import SearchSpace, build_space
from tablesurvey.tasks.rules.traits import Medians, rank_traits
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import REPEATED_ROWS
from tablesurvey.tasks.stats.counts import contingency_table, membership, share
from tablesurvey.tasks.stats.information import score_relevance
from tablesurvey.tasks.table import Table, Value

# The main groups share the starts, so that thirty do not take ten times as long as three. A
# small table gets more of them: there a scan is cheap, and a climb is soon trapped.
N_STARTS, N_STARTS_IF_SMALL = 18, 80
SMALL_CELLS = 25_000
MIN_STARTS, MAX_STARTS = 2, 12
QUICK = Effort(n_starts=1, n_rows=REPEATED_ROWS * 2 // 5)
N_SINGLE_RULES = 3
# A characterising or differentiating rule is shown if it comes this near to its aim, and if the
# other weight is still at least this much.
AIM_SLACK = 0.02
MIN_OTHER_WEIGHT = 0.1
# Variables named as mattering inside a cluster, if they tell at least half as much as the best.
N_INNER_VARIABLES = 3


@dataclass(frozen=True)
class GroupSpec:
    """A group to describe. Part -1 is the rows that are in no part."""

    group: int
    parts: tuple[int, ...]
    against: tuple[int, ...]
    is_main: bool = True  # gets a longer search and the further kinds of rule
    name: str = ""
    value: Value | None = None
    parent: int | None = None
    siblings: tuple[int, ...] = ()
    sibling_parts: tuple[int, ...] = ()


@dataclass(frozen=True)
class _Found:
    """A group's rules before they are counted."""

    best: Conditions = ()
    singles: tuple[Conditions, ...] = ()
    characterising: Conditions = ()
    differentiating: Conditions = ()
    parent: Conditions = ()

    def all(self) -> tuple[Conditions, ...]:
        return self.best, *self.singles, self.characterising, self.differentiating, self.parent


def describe(
    table: Table,
    sample: Sample,
    bins: Sequence[Bins],
    labels: np.ndarray,
    specs: Sequence[GroupSpec],
    measure: Measure,
    not_in_rules: Collection[str | None] = (),
) -> tuple[list[GroupDescription], Counts]:
    """The descriptions, and counts with a column for each part and a last for rows in none."""
    check_measure(measure)
    n_parts = 1 + max(part for spec in specs for part in (*spec.parts, *spec.against))
    space = build_space(sample, [b for b in bins if b.column.name not in not_in_rules])
    sampled = labels[sample.index].astype(np.intp)
    n_starts = N_STARTS if space.codes.size > SMALL_CELLS else N_STARTS_IF_SMALL
    n_starts //= sum(spec.is_main for spec in specs)
    effort = Effort(min(max(n_starts, MIN_STARTS), MAX_STARTS), REPEATED_ROWS)
    found = [_find(space, sampled, n_parts, spec, measure, effort) for spec in specs]
    main = [i for i, spec in enumerate(specs) if spec.is_main]
    members = _masks(sampled, n_parts, *(specs[i].parts for i in main))
    parted = share_out_edges([found[i].best for i in main], members, sample)
    for i, best in zip(main, parted, strict=True):
        singles = tuple(best if each == found[i].best else each for each in found[i].singles)
        found[i] = replace(found[i], best=best, singles=singles)

    matches = count_matches(table, [c for rules in found for c in rules.all()], labels, n_parts)
    labels = np.where(labels < 0, n_parts, labels)
    counts = count(table, bins, labels, n_parts + 1)
    weights = table.weights()
    records = (
        counts.sizes if weights is None else np.bincount(labels[weights > 0], minlength=n_parts + 1)
    )
    inside, against = [r.parts for r in specs], [r.against for r in specs]
    in_rules = [{condition.column for condition in rules.best} for rules in found]
    traits = rank_traits(counts.merged(inside), counts.merged(against), in_rules)
    medians = Medians(sample, counts.bins)
    groups = []
    for i, spec in enumerate(specs):
        rule = matches.rule(found[i].best, spec.parts, spec.against)
        n_rows = float(counts.sizes[list(spec.parts)].sum())
        group = GroupDescription(
            group=spec.group,
            value=spec.value,
            name=spec.name,
            parts=spec.parts,
            n_rows=n_rows,
            n_records=int(records[list(spec.parts)].sum()),
            share=share(n_rows, float(counts.sizes.sum())),
            traits=tuple(
                medians.add(traits[i], *_masks(sampled, n_parts, spec.parts, spec.against))
            ),
            rule=rule,
        )
        groups.append(_with_further_rules(group, spec, found[i], matches, measure))
    return groups, counts


def _masks(labels: np.ndarray, n_parts: int, *groups: tuple[int, ...]) -> list[np.ndarray]:
    return [members.take(labels) for members in membership(groups, n_parts + 1).T]


def _find(
    space: SearchSpace,
    sampled: np.ndarray,
    n_parts: int,
    spec: GroupSpec,
    measure: Measure,
    effort: Effort,
) -> _Found:
    inside, against, siblings = _masks(
        sampled, n_parts, spec.parts, spec.against, spec.sibling_parts
    )
    if not inside.any() or not against.any():
        return _Found()
    search = Search(space, inside, against, effort if spec.is_main else QUICK)
    found = _Found(search.best(measure))
    if siblings.any():
        found = replace(found, parent=Search(space, inside, siblings, QUICK).best(measure))
    if not spec.is_main:
        return found
    return replace(
        found,
        singles=tuple(search.singles(measure, N_SINGLE_RULES)),
        characterising=search.refitted(measure, "characterising"),
        differentiating=search.refitted(measure, "differentiating"),
    )


def _with_further_rules(
    group: GroupDescription, spec: GroupSpec, found: _Found, matches: Matches, measure: Measure
) -> GroupDescription:
    def evaluate(conditions: Conditions) -> Rule:
        return matches.rule(conditions, spec.parts, spec.against)

    singles = sorted(map(evaluate, found.singles), key=lambda rule: -getattr(rule, measure))
    wide, sure, best = evaluate(found.characterising), evaluate(found.differentiating), group.rule
    is_wide = best.t < NEARLY_ALL - AIM_SLACK <= wide.t and wide.d >= MIN_OTHER_WEIGHT
    is_sure = best.d < NEARLY_ALL - AIM_SLACK <= sure.d and sure.t >= MIN_OTHER_WEIGHT
    group = replace(
        group,
        single_rules=tuple(singles),
        characterising=wide if wide.conditions and is_wide else None,
        differentiating=sure if sure.conditions and is_sure else None,
    )
    if spec.parent is None:
        return group
    parent_rule = matches.rule(found.parent, spec.parts, spec.sibling_parts)
    return replace(group, parent=spec.parent, siblings=spec.siblings, parent_rule=parent_rule)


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
    specs: dict[int, GroupSpec] = {}
    for level in (hierarchy.clusters, *hierarchy.levels):
        for node in level:
            specs.setdefault(node.index, _cluster_spec(hierarchy, level, node))
    groups, counts = describe(
        table, sample, bins, labels.leaves, [*specs.values()], measure, [target]
    )
    pools = [node.leaves for node in hierarchy.clusters]
    described = _description(groups, counts, pools, measure)
    places, relevance = hierarchy.groups(labels.leaves), described.relevance
    means = compare_means(table, sample, counts.merged([*pools, (-1,)]), relevance, places)
    # A cluster too small for a private survey to show gets no line of the list.
    min_rows = max((b.min_rows for b in bins), default=1)
    sizes = [min(g.n_rows, g.n_records) if min_rows > 1 else 1 for g in groups[: len(pools)]]
    shown = np.array([*(i if n >= min_rows else -1 for i, n in enumerate(sizes)), -1], np.int16)
    in_rules = [b for b in bins if b.column.name != target]
    whole, single = fit_decision_lists(table, sample, in_rules, relevance, shown[places])
    restatement = _restatement(single, hierarchy, counts, target) if single else None
    return replace(described, means=means, decision_list=whole, restatement=restatement)


def _restatement(
    single: DecisionList, hierarchy: ClusterTree, counts: Counts, target: str | None
) -> Restatement:
    finer = hierarchy.levels[min(hierarchy.recommended + 1, len(hierarchy.levels) - 1)]
    interiors = []
    overall: dict[str, float] = defaultdict(float)
    for cluster in hierarchy.clusters:
        parts = [node for node in finer if set(node.leaves) < set(cluster.leaves)]
        if not parts:
            continue
        inside = counts.merged([node.leaves for node in parts])
        told = {r.variable: r.beyond_chance for r in rank_variables(inside) if r.variable != target}
        interiors.append(Interior(cluster.index, tuple(n.index for n in parts), _foremost(told)))
        for variable, uncertainty in told.items():
            overall[variable] += max(uncertainty, 0) * float(inside.sizes.sum())
    by_presence = all(isinstance(condition, Missing) for condition in single.conditions)
    column = single.conditions[0].column
    return Restatement(column, single.agreement, by_presence, tuple(interiors), _foremost(overall))


def _foremost(scores: dict[str, float]) -> tuple[str, ...]:
    best = sorted(scores, key=lambda name: (-scores[name], name))[:N_INNER_VARIABLES]
    return tuple(name for name in best if scores[name] > max(scores[best[0]] / 2, 0))


def _cluster_spec(hierarchy: ClusterTree, level: Nodes, node: Node) -> GroupSpec:
    rest = (*(leaf for leaf in range(hierarchy.n_leaves) if leaf not in node.leaves), -1)
    spec = GroupSpec(node.index, node.leaves, rest, is_main=level == hierarchy.clusters)
    if node.parent is None or hierarchy.nodes[node.parent].parent is None:
        return spec
    near = set(hierarchy.nodes[node.parent].leaves) - set(node.leaves)
    siblings = tuple(other.index for other in level if near.issuperset(other.leaves))
    return replace(spec, parent=node.parent, siblings=siblings, sibling_parts=tuple(sorted(near)))


def describe_classes(
    table: Table,
    sample: Sample,
    bins: Sequence[Bins],
    classes: Groups,
    measure: Measure = "s2",
    set_aside: Collection[str] = (),
) -> Description:
    """Each class against all other rows. What is set aside is measured, but is no rule or trait."""
    places = range(len(classes.values))
    specs = [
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
    groups, counts = describe(table, sample, others, classes.labels, specs, measure, set_aside)
    groups = [
        replace(g, traits=tuple(t for t in g.traits if t.column.name not in set_aside))
        for g in groups
    ]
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
    bars = {b.column.name: histogram(b, t) for b, t in zip(counts.bins, counts.tables, strict=True)}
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
