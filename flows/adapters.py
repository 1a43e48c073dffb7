"""Steps that join stages: they pick a stage's arguments, or have `reports/` name its results."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tablesurvey.reports.cluster_labels import label_clusters, names_by_id
from tablesurvey.reports.words.group_names import name_classes, name_clusters
from tablesurvey.reports.words.ranges import range_names
from tablesurvey.tasks import concepts, ingest, rules
from tablesurvey.tasks.clusters import Clustering, Labels, Stability, map_view
from tablesurvey.tasks.concepts import ConceptOptions, Concepts, GivenHierarchies, Hierarchies
from tablesurvey.tasks.drift import Baseline, Changes
from tablesurvey.tasks.drivers import Drivers, Exclusions
from tablesurvey.tasks.findings import Extent, Findings, Heading
from tablesurvey.tasks.outcomes import Skipped, unless_skipped
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.privacy import redact
from tablesurvey.tasks.profile import Alert, Associations, Profile
from tablesurvey.tasks.rules import Bins, CrossTable, Description, Groups, Measure
from tablesurvey.tasks.rules.source_sql import source_sql
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.som import FittedMap, MapView
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.timeline import Timeline, add_cluster_shares
from tablesurvey.tasks.tracking import TrackedClusters, track_clusters
from tablesurvey.tasks.variants import VariantComparison

FIRST_ROWS = 5


def find_classes(
    table: Table, sample: Sample, target: str | None, private: bool = False
) -> Groups | Skipped:
    return unless_skipped(name_classes, rules.find_classes(table, sample, target, private))


def view_map(
    prepared: Prepared,
    fitted: FittedMap,
    clustering: Clustering | Skipped,
    sample: Sample,
    leads: bool,
    classes: Groups | Skipped | None,
) -> MapView:
    labels = classes.labels[sample.index] if isinstance(classes, Groups) else None
    return map_view.view_map(prepared, fitted, clustering, sample, leads, labels)


def describe_clusters(
    table: Table,
    sample: Sample,
    bins: tuple[Bins, ...],
    clustering: Clustering,
    labels: Labels,
    measure: Measure,
    target: str | None,
) -> Description:
    described = rules.describe_clusters(table, sample, bins, clustering, labels, measure, target)
    return name_clusters(described, bins, target)


def describe_classes(
    table: Table,
    sample: Sample,
    bins: tuple[Bins, ...],
    classes: Groups,
    measure: Measure,
    excluded: Exclusions,
) -> Description:
    return rules.describe_classes(table, sample, bins, classes, measure, excluded.names)


def describe_concepts(
    table: Table,
    sample: Sample,
    hierarchies: Hierarchies,
    groups: Groups,
    options: ConceptOptions,
    excluded: Exclusions,
) -> Concepts | Skipped:
    return concepts.describe_concepts(table, sample, hierarchies, groups, options, excluded.names)


def identify_clusters(
    clustering: Clustering,
    stability: Stability,
    labels: Labels,
    description: Description,
    view: MapView,
    predicted: np.ndarray | None,
    baseline: Baseline | None,
    chosen_names: dict[str, str],
) -> TrackedClusters:
    """Give the clusters their ids, names and colours."""
    hierarchy, earlier = clustering.hierarchy, baseline.identities if baseline else None
    sizes = [description.of(node.index).n_rows for node in hierarchy.clusters]
    ids = track_clusters(clustering, sizes, predicted, earlier)
    chosen = names_by_id(chosen_names)
    identities = label_clusters(ids, hierarchy, description, view.node_hues, earlier, chosen)
    return TrackedClusters(clustering, stability, labels, description, identities, tuple(chosen))


def build_hierarchies(table: Table, sample: Sample, given: GivenHierarchies) -> Hierarchies:
    return concepts.build_hierarchies(table, sample, given, range_names)


def groups_to_describe(
    classes: Groups | Skipped, clusters: TrackedClusters | Skipped
) -> Groups | Skipped:
    """The target's classes, or else the recommended clusters."""
    if isinstance(classes, Groups):
        return classes
    if isinstance(clusters, TrackedClusters):
        return clusters.as_groups()
    return Skipped("There are no classes or clusters to compare.")


def follow_clusters(
    found: Timeline,
    table: Table,
    sample: Sample,
    time: str | None,
    clusters: TrackedClusters | Skipped,
    private: bool,
) -> Timeline:
    if isinstance(clusters, Skipped):
        return found
    return add_cluster_shares(found, table, sample, time, clusters.row_ids(), private)


def gather_findings(
    *,
    heading: Heading,
    private: bool,
    file: Path | None,
    reading: ingest.Reading,
    table: Table,
    sample: Sample,
    bins: tuple[Bins, ...],
    prepared: Prepared | Skipped,
    profile: Profile,
    associations: Associations,
    alerts: tuple[Alert, ...],
    view: MapView | Skipped,
    clusters: TrackedClusters | Skipped,
    classes: Description | Skipped,
    drivers: Drivers | Skipped,
    cross: CrossTable | Skipped,
    concepts: Concepts | Skipped,
    variants: VariantComparison | Skipped,
    changes: Changes | Skipped,
    timeline: Timeline | Skipped,
) -> Findings:
    first_rows = table.scan().select(c.key for c in table.columns).head(FIRST_ROWS).collect()
    ignored = set(table.ignored)
    findings = Findings(
        heading=heading,
        extent=Extent(
            columns=table.columns,
            ignored=table.ignored,
            n_rows=table.n_rows,
            n_filtered_out=reading.table.n_rows - (table.roll_up or table).n_rows,
            n_sampled=sample.n_rows,
            complete=sample.complete,
            first_rows=tuple(first_rows.rows()),
            roll_up=table.roll_up,
            source_sql=source_sql(reading, file, heading.where),
            weight_factor=table.weight.factor if table.weight else 1,
        ),
        notes=tuple(
            replace(note, examples=()) if ignored & {*note.columns} else note
            for note in reading.notes
            if not note.columns or {*note.columns} - ignored
        ),
        choices=() if isinstance(prepared, Skipped) else prepared.choices,
        profile=profile,
        associations=associations,
        alerts=alerts,
        view=view,
        clusters=clusters,
        classes=classes,
        drivers=drivers,
        cross=cross,
        concepts=concepts,
        variants=variants,
        changes=changes,
        timeline=timeline,
    )
    return redact(findings, table, sample, bins) if private else findings
