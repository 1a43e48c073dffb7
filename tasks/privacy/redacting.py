"""Findings as a private survey shows them: each part is screened, then the allow-list applied."""

from collections.abc import Sequence
from dataclasses import replace

from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import InputError, unless_skipped
from tablesurvey.tasks.privacy import groups
from tablesurvey.tasks.privacy.allowed import keep_public
from tablesurvey.tasks.privacy.changes import screen_changes
from tablesurvey.tasks.privacy.columns import screen_alert, screen_note, screen_profile
from tablesurvey.tasks.privacy.concepts import screen_concepts
from tablesurvey.tasks.privacy.maps import screen_variants, screen_view
from tablesurvey.tasks.privacy.policy import make_policy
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
        associations=findings.associations,
        alerts=tuple(screen_alert(alert, policy) for alert in findings.alerts),
        view=unless_skipped(screen_view, findings.view, pools, large, policy),
        clusters=clusters,
        classes=unless_skipped(groups.screen_description, findings.classes, policy),
        cross=unless_skipped(groups.screen_cross, findings.cross, large, policy),
        concepts=unless_skipped(screen_concepts, findings.concepts, names, policy),
        variants=unless_skipped(screen_variants, findings.variants, policy, sample.n_rows),
        changes=unless_skipped(screen_changes, findings.changes, cluster_names, policy),
        private=True,
    )
    return keep_public(screened)


def screen_contrast(group: GroupDescription, table: Table, sample: Sample) -> GroupDescription:
    if not groups.is_large(group) or group.rule.n_intruding + group.rule.n_excluded < MIN_GROUP:
        raise InputError(f"A private survey contrasts no group of fewer than {MIN_GROUP} rows.")
    policy = make_policy(table, sample, bin_columns(sample, private=True))
    return keep_public(groups.screen_group(group, policy))
