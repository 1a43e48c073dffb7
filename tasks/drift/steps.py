"""The steps of a survey that deal with versions.

Each imports the comparison when it has a baseline: a first version would load it for nothing.
"""

from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drift.changes import Changes, Diagnosis
from tablesurvey.tasks.drift.digest import Baseline, Digest
from tablesurvey.tasks.drift.digesting import (
    digest_values,
    feature_matrix,
    with_clusters,
    with_rows,
)
from tablesurvey.tasks.drift.row_hashes import hash_content
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.profile import Associations
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.tracking import TrackedClusters


def diagnose(table: Table, sample: Sample, baseline: Baseline | None) -> Diagnosis | Skipped:
    """Find the faults and shifts since the baseline, and put the sampled rows in its clusters."""
    if baseline is None:
        return Skipped("This is the first version, so there is nothing to compare it with.")
    from tablesurvey.tasks.drift.comparison import diagnose_table

    return diagnose_table(table, sample, baseline)


def predicted_ids(diagnosis: Diagnosis | Skipped) -> np.ndarray | None:
    """The id of each sampled row's cluster in the baseline, or -1 if it fits none."""
    return None if isinstance(diagnosis, Skipped) else diagnosis.predicted


def digest_table(
    table: Table,
    sample: Sample,
    associations: Associations,
    clusters: TrackedClusters | Skipped,
    diagnosis: Diagnosis | Skipped,
) -> Digest:
    """All that later versions need of this one, beside the cluster model."""
    if isinstance(diagnosis, Skipped):
        digest, matrix = digest_values(table, sample)
        digest = with_rows(digest, table, hash_content(table))
    else:
        digest, matrix = diagnosis.digest, feature_matrix(sample, diagnosis.digest.columns)
    if not isinstance(clusters, Skipped):
        digest = with_clusters(digest, table, sample, matrix, clusters)
    return replace(digest, related=tuple(group.variables for group in associations.groups))


def find_changes(
    table: Table,
    digest: Digest,
    diagnosis: Diagnosis,
    clusters: TrackedClusters | Skipped,
    baseline: Baseline,
    private: bool,
) -> Changes:
    """What changed since the baseline. `digest` and `clusters` are the table's own."""
    from tablesurvey.tasks.drift.comparison import list_changes

    identities = None if isinstance(clusters, Skipped) else clusters.identities
    return list_changes(table, digest, diagnosis, identities, baseline, private)


def compare_digests(old: Digest, new: Digest, label: str) -> Changes:
    """What two stored versions alone tell: whole tables are compared, and no rules are sought."""
    from tablesurvey.tasks.drift.comparison import compare_without_rows

    return compare_without_rows(old, new, label)
