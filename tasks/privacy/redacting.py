"""Findings as a private survey shows them: each part is screened, then only public fields kept."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tablesurvey.tasks.concepts.results import Concepts, GeneralTuple, Relation, TreeNode
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import InputError, Skipped, unless_skipped
from tablesurvey.tasks.privacy import groups
from tablesurvey.tasks.privacy.changes import screen_changes
from tablesurvey.tasks.privacy.columns import (
    screen_alert,
    screen_associations,
    screen_note,
    screen_profile,
)
from tablesurvey.tasks.privacy.drivers import screen_drivers
from tablesurvey.tasks.privacy.maps import screen_view
from tablesurvey.tasks.privacy.policy import TOO_SMALL, Policy, keep_public, make_policy
from tablesurvey.tasks.privacy.variants import screen_variants
from tablesurvey.tasks.rules import MIN_GROUP, Bins, Description, GroupDescription, bin_columns
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.tracking import TrackedClusters
from tablesurvey.tasks.visibility import WITHHELD


def screen_findings(
    findings: Findings, table: Table, sample: Sample, bins: Sequence[Bins]
) -> Findings:
    policy = make_policy(table, sample, bins)
    clusters = unless_skipped(groups.screen_clusters, findings.clusters, policy)
    pools: list[tuple[int, ...]] = []
    large: set[int] = set()
    cluster_names: dict[int, str] = {}
    names: list[str | None] = []  # of the groups that the concepts compare; None if too small
    if isinstance(findings.clusters, TrackedClusters) and isinstance(clusters, TrackedClusters):
        pools = [node.leaves for node in clusters.clustering.hierarchy.clusters]
        large = {g.group for g in findings.clusters.description.groups if groups.is_large(g)}
        cluster_names = {cluster.id: cluster.name for cluster in clusters.identities.clusters}
        names = [cluster_names.get(cluster.id) for cluster in findings.clusters.identities.clusters]
    if isinstance(findings.classes, Description):
        names = [g.name if groups.is_large(g) else None for g in findings.classes.groups]
    screened = Findings(
        heading=replace(findings.heading, where=findings.heading.where and WITHHELD),
        extent=findings.extent,
        notes=tuple(screen_note(note) for note in findings.notes),
        choices=findings.choices,
        profile=screen_profile(findings.profile, policy),
        associations=screen_associations(findings.associations, policy),
        alerts=tuple(screen_alert(alert, policy) for alert in findings.alerts),
        view=unless_skipped(screen_view, findings.view, pools, large, policy),
        clusters=clusters,
        classes=unless_skipped(groups.screen_description, findings.classes, policy),
        drivers=unless_skipped(screen_drivers, findings.drivers, policy),
        cross=unless_skipped(groups.screen_cross, findings.cross, large, policy),
        concepts=unless_skipped(screen_concepts, findings.concepts, names, policy),
        variants=unless_skipped(screen_variants, findings.variants, policy, sample.n_rows),
        changes=unless_skipped(screen_changes, findings.changes, cluster_names, policy),
        timeline=findings.timeline,  # It was traced with the private bins.
        private=True,
    )
    return keep_public(screened)


def screen_contrast(group: GroupDescription, table: Table, sample: Sample) -> GroupDescription:
    if not groups.is_large(group) or group.rule.n_intruding + group.rule.n_excluded < MIN_GROUP:
        raise InputError(f"A private survey contrasts no group of fewer than {MIN_GROUP} rows.")
    policy = make_policy(table, sample, bin_columns(sample, private=True))
    return keep_public(groups.screen_group(group, policy))


def screen_concepts(
    concepts: Concepts, names: Sequence[str | None], policy: Policy
) -> Concepts | Skipped:
    """`names` has what each group may be called, which is None if it is too small.

    Ranges were named from a masked sample, so a concept may be shown if enough rows have it.
    """
    induction = concepts.induction
    kept = {i: name for i, name in enumerate(names) if name is not None}
    relation = _relation(induction.relation, kept, policy)
    tree = _node(concepts.tree, kept, policy)
    if len(kept) < 2 or not relation.tuples:
        return TOO_SMALL
    crosstabs = (_relation(crosstab, kept, policy) for crosstab in concepts.crosstabs)
    return replace(
        concepts,
        names=tuple(kept.values()),
        induction=replace(induction, relation=relation),
        crosstabs=tuple(crosstab for crosstab in crosstabs if crosstab.tuples),
        tree=tree,
    )


def _counts(counts: Sequence[float], kept: Collection[int], policy: Policy) -> tuple[float, ...]:
    return tuple(policy.count(counts[i]) for i in kept)


def _relation(relation: Relation, kept: Collection[int], policy: Policy) -> Relation:
    tuples = (
        GeneralTuple(item.concepts, item.ranks, _counts(item.counts, kept, policy))
        for item in relation.tuples
    )
    shown = tuple(item for item in tuples if item.count)
    return Relation(relation.axes, shown, tuple(relation.totals[i] for i in kept))


def _node(node: TreeNode, kept: Collection[int], policy: Policy) -> TreeNode:
    counts = _counts(node.counts, kept, policy)
    branches = ((concept, _node(child, kept, policy)) for concept, child in node.branches)
    shown = tuple((concept, child) for concept, child in branches if any(child.counts))
    return replace(node, counts=counts, branches=shown) if shown else TreeNode(counts)
