"""The steps that need an earlier version.

Each imports its work when it has some: a first version would load twenty modules for nothing.
"""

import numpy as np

from tablesurvey.tasks.drift.baseline import Baseline
from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.drift.entries import Changes
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.tracking import TrackedClusters


def recall(sample: Sample, baseline: Baseline | None) -> np.ndarray | None:
    """The id of each sampled row's cluster in the baseline, or -1 if it fits none."""
    if baseline is None or baseline.model is None or baseline.identities is None:
        return None
    from tablesurvey.tasks.drift.recalling import recall_ids

    return recall_ids(sample, baseline)


def find_changes(
    table: Table,
    sample: Sample,
    digest: Digest,
    clusters: TrackedClusters | Skipped,
    baseline: Baseline | None,
    private: bool = False,
) -> Changes | Skipped:
    """What changed since the baseline. `digest` and `clusters` are the table's own."""
    if baseline is None:
        return Skipped("This is the first version, so there is nothing to compare it with.")
    from tablesurvey.tasks.drift.comparing import compare_with_rows

    identities = clusters if isinstance(clusters, Skipped) else clusters.identities
    return compare_with_rows(table, sample, digest, identities, baseline, private)


def compare_digests(old: Digest, new: Digest, label: str) -> Changes:
    """What two stored versions alone tell: whole tables are judged, and no rules are sought."""
    from tablesurvey.tasks.drift.comparing import compare_without_rows

    return compare_without_rows(old, new, label)
