"""What is left of clusters, classes and their rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.privacy.policy import Policy
from tablesurvey.tasks.rules import (
    MIN_GROUP,
    Condition,
    CrossTable,
    DecisionList,
    Description,
    GroupDescription,
    GroupHistogram,
    GroupMeans,
    OneOf,
    Range,
    Rule,
    Trait,
)
from tablesurvey.tasks.tracking import TrackedClusters


def screen_clusters(clusters: TrackedClusters, policy: Policy) -> TrackedClusters:
    """Finer levels go, since their differences from the recommended one would be small groups.

    Each cluster's counts are pooled in its first leaf.
    """
    hierarchy = clusters.clustering.hierarchy
    levels = hierarchy.levels[: hierarchy.recommended + 1]
    offered = {node.index for level in levels for node in level}
    groups = tuple(group for group in clusters.description.groups if group.group in offered)
    pools = [node.leaves for node in hierarchy.clusters]
    description = screen_description(replace(clusters.description, groups=groups), policy, pools)
    # A name may come from an earlier survey that was not private, so all are given afresh but
    # those that this survey's own settings give.
    names = {group.group: group.name for group in description.groups}
    chosen = {c.node: c.name for c in clusters.identities.clusters if c.id in clusters.named_ids}
    for node, name in names.items():
        names[node] = chosen.get(node, f"{name}, other" if name in chosen.values() else name)
    renamed = (
        replace(c, name=names[c.node]) for c in clusters.identities.clusters if c.node in names
    )
    large = [node.index in names for node in hierarchy.clusters]
    means = (_means(each, large, policy) for each in description.means)
    description = replace(
        description,
        means=tuple(filter(None, means)),
        decision_list=_decision_list(description.decision_list, large, policy),
    )
    return replace(
        clusters,
        clustering=replace(clusters.clustering, hierarchy=replace(hierarchy, levels=levels)),
        description=description,
        identities=replace(clusters.identities, clusters=tuple(renamed)),
    )


def screen_description(
    description: Description, policy: Policy, pools: Sequence[tuple[int, ...]] = ()
) -> Description:
    large = [group for group in description.groups if is_large(group)]
    known = {group.group for group in large}
    groups = [
        group if known.issuperset(group.siblings) else replace(group, parent_rule=None, siblings=())
        for group in large
    ]
    return replace(
        description,
        groups=tuple(screen_group(group, policy) for group in groups),
        distributions=tuple(
            _distribution(bars, pools, policy) for bars in description.distributions
        ),
    )


def is_large(group: GroupDescription) -> bool:
    return min(group.n_rows, group.n_records) >= MIN_GROUP


def screen_group(group: GroupDescription, policy: Policy) -> GroupDescription:
    rule, n_others = group.rule, group.rule.n_intruding + group.rule.n_excluded
    every_row = Rule((), group.n_rows, n_others, 0, 0)
    singles = (screen_rule(single, policy) for single in group.single_rules)
    traits = (screen_trait(trait, group.n_rows, n_others, policy) for trait in group.traits)
    return replace(
        group,
        traits=tuple(filter(None, traits)),
        rule=screen_rule(rule, policy) or every_row,
        single_rules=tuple(filter(None, singles)),
        characterising=screen_rule(group.characterising, policy),
        differentiating=screen_rule(group.differentiating, policy),
        parent_rule=screen_rule(group.parent_rule, policy),
    )


def screen_rule(rule: Rule | None, policy: Policy) -> Rule | None:
    """A rule is kept whole or not at all, so that its SQL still gives its counts."""
    if rule is None or rule.n_covered < MIN_GROUP:
        return None
    return rule if all(may_state(condition, policy) for condition in rule.conditions) else None


def _decision_list(
    found: DecisionList | None, large: Sequence[bool], policy: Policy
) -> DecisionList | None:
    """Kept whole or not at all, as a rule is."""
    if found is None or not all(large[line.group] for line in found.lines):
        return None
    if any(line.conditions and line.n_covered < MIN_GROUP for line in found.lines):
        return None
    return found if all(may_state(c, policy) for c in found.conditions) else None


def _means(means: GroupMeans, large: Sequence[bool], policy: Policy) -> GroupMeans | None:
    """One far row can set a mean, so only medians and shares of enough rows are kept."""
    if means.kind == "mean":
        return None
    if means.kind == "value" and not policy.is_common(means.column.name, means.value):
        return None
    shown = [kept and policy.is_many(n) for kept, n in zip(large, means.n_rows, strict=True)]
    if not any(shown):
        return None
    return replace(
        means,
        by_group=tuple(x if kept else None for x, kept in zip(means.by_group, shown, strict=True)),
        departures=tuple(z if kept else 0 for z, kept in zip(means.departures, shown, strict=True)),
    )


def may_state(condition: Condition, policy: Policy) -> bool:
    name = condition.column.name
    if isinstance(condition, Range):
        return all(x is None or policy.is_inner(name, x) for x in (condition.low, condition.high))
    return not isinstance(condition, OneOf) or all(
        policy.is_common(name, v) for v in condition.values
    )


def screen_trait(trait: Trait, n_rows: float, n_others: float, policy: Policy) -> Trait | None:
    name = trait.column.name
    if trait.share is None:
        mine, theirs = (
            x if policy.is_inner(name, x) else None for x in (trait.median, trait.contrast_median)
        )
        return replace(trait, median=mine, contrast_median=theirs)
    if trait.kind == "value" and not policy.is_common(name, trait.value):
        return None
    if _singles_out(trait.share, n_rows, policy):
        return None
    if trait.contrast_share is None or _singles_out(trait.contrast_share, n_others, policy):
        return replace(trait, contrast_share=None)
    return trait


def _singles_out(share: float, n_rows: float, policy: Policy) -> bool:
    return share > 0 and not policy.is_many(share * n_rows + 1e-9)


def _distribution(
    bars: GroupHistogram, pools: Sequence[tuple[int, ...]], policy: Policy
) -> GroupHistogram:
    counts = bars.counts.copy()
    for first, *others in pools:
        counts[:, first] += counts[:, others].sum(axis=1)
        counts[:, others] = 0
    shown = policy.counts(counts)
    # Small counts still add to a bar's total, as rows of no group, if together they are enough.
    shown[:, -1] = policy.counts(counts[:, -1] + (counts - shown)[:, :-1].sum(axis=1))
    return replace(bars, counts=shown)


def screen_cross(cross: CrossTable, large: set[int], policy: Policy) -> CrossTable:
    kept = np.array([node in large for node in cross.nodes])
    nodes = tuple(node for node in cross.nodes if node in large)
    return replace(cross, nodes=nodes, counts=policy.counts(cross.counts[kept]))
