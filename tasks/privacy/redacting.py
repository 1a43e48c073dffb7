"""Findings as a private survey shows them: each part is screened, then the allow-list applied."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.privacy import groups
from tablesurvey.tasks.privacy.allowed import keep_public
from tablesurvey.tasks.privacy.changes import screen_changes
from tablesurvey.tasks.privacy.columns import screen_alert, screen_note, screen_profile
from tablesurvey.tasks.privacy.concepts import screen_concepts
from tablesurvey.tasks.privacy.maps import screen_variants, screen_view
from tablesurvey.tasks.privacy.policy import Policy, make_policy
from tablesurvey.tasks.rules import MIN_GROUP, Bins, GroupDescription, bin_columns
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.visibility import WITHHELD

T = TypeVar("T")


def screen_findings(
    findings: Findings, table: Table, sample: Sample, bins: Sequence[Bins]
) -> Findings:
    policy = make_policy(table, sample, bins)
    found = _screen_clusters(findings, policy)
    identities = () if isinstance(found.identities, Skipped) else found.identities.clusters
    cluster_names = {cluster.id: cluster.name for cluster in identities}
    names = _group_names(findings, cluster_names)
    screened = replace(
        found,
        heading=replace(found.heading, where=found.heading.where and WITHHELD),
        notes=tuple(screen_note(note) for note in found.notes),
        profile=screen_profile(found.profile, policy),
        alerts=tuple(screen_alert(alert, policy) for alert in found.alerts),
        classes=_if_run(groups.screen_description, found.classes, policy),
        concepts=_if_run(screen_concepts, found.concepts, names, policy),
        variants=_if_run(screen_variants, found.variants, policy, sample.n_rows),
        changes=_if_run(screen_changes, found.changes, cluster_names, policy),
        private=True,
    )
    return keep_public(screened)


def screen_contrast(group: GroupDescription, table: Table, sample: Sample) -> GroupDescription:
    if not groups.is_large(group) or group.rule.n_intruding + group.rule.n_excluded < MIN_GROUP:
        raise InputError(f"A private survey contrasts no group of fewer than {MIN_GROUP} rows.")
    policy = make_policy(table, sample, bin_columns(sample, private=True))
    return keep_public(groups.screen_group(group, policy))


def _if_run(screen: Callable[..., T], *arguments: Any) -> T | Skipped:
    """Screen a result, unless it or one that it rests on was skipped."""
    return next((a for a in arguments if isinstance(a, Skipped)), None) or screen(*arguments)


def _screen_clusters(findings: Findings, policy: Policy) -> Findings:
    clustering = _if_run(groups.screen_clustering, findings.clustering)
    clusters = _if_run(groups.screen_clusters, findings.clusters, clustering, policy)
    pools = (
        [] if isinstance(clustering, Skipped) else [n.leaves for n in clustering.hierarchy.clusters]
    )
    large = (
        set()
        if isinstance(findings.clusters, Skipped)
        else {g.group for g in findings.clusters.groups if groups.is_large(g)}
    )
    return replace(
        findings,
        clustering=clustering,
        clusters=clusters,
        identities=_if_run(groups.screen_identities, findings.identities, clusters),
        cross=_if_run(groups.screen_cross, findings.cross, clusters, policy),
        view=_if_run(screen_view, findings.view, pools, large, policy),
    )


def _group_names(findings: Findings, cluster_names: dict[int, str]) -> list[str | None]:
    """For each class or else each cluster of the concepts, its name; None if it is too small."""
    if not isinstance(findings.classes, Skipped):
        return [group.name if groups.is_large(group) else None for group in findings.classes.groups]
    clusters = () if isinstance(findings.identities, Skipped) else findings.identities.clusters
    return [cluster_names.get(cluster.id) for cluster in clusters]
