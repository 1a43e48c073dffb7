"""The steps of a survey that deal with versions.

Each imports the comparison when it has a baseline: a first version would load it for nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drift.changes import Changes, Diagnosis, Grouping
from tablesurvey.tasks.drift.digest import Baseline, Digest
from tablesurvey.tasks.drift.digesting import (
    digest_values,
    with_clusters,
    with_rows,
)
from tablesurvey.tasks.drift.entities import entity_column, measure_entities
from tablesurvey.tasks.drift.history import find_period, measure
from tablesurvey.tasks.drift.learned import learn_rules, run_checks
from tablesurvey.tasks.drift.row_hashes import hash_content
from tablesurvey.tasks.ingest import Reading
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.profile import Alert, Associations
from tablesurvey.tasks.profile.results import Profile
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.tracking import TrackedClusters

FIRST = Skipped("This is the first version, so there is nothing to compare it with.")


def is_cut_off(reading: Reading) -> bool:
    """Whether the source ends in the middle of a row."""
    return any(note.kind == "cut_off" for note in reading.notes)


def diagnose(
    table: Table, sample: Sample, baseline: Baseline | None, cut_off: bool = False
) -> Diagnosis | Skipped:
    """Find the faults and shifts since the baseline, and put the sampled rows in its clusters."""
    if baseline is None:
        return FIRST
    from tablesurvey.tasks.drift.comparison import diagnose_table

    return diagnose_table(table, sample, baseline, cut_off)


def predicted_ids(diagnosis: Diagnosis | Skipped) -> np.ndarray | None:
    """The id of each sampled row's cluster in the baseline, or -1 if it fits none."""
    return None if isinstance(diagnosis, Skipped) else diagnosis.predicted


def digest_rows(table: Table, sample: Sample, diagnosis: Diagnosis | Skipped) -> Digest:
    """The part of a digest that passes over all rows, and need not wait for the clusters."""
    if not isinstance(diagnosis, Skipped):
        return diagnosis.digest
    digest = with_rows(digest_values(table, sample)[0], table, hash_content(table))
    return replace(digest, metrics=measure(digest), period=find_period(digest))


def digest_table(
    table: Table,
    sample: Sample,
    associations: Associations,
    clusters: TrackedClusters | Skipped,
    digest: Digest,
    alerts: Sequence[Alert] = (),
    profile: Profile | None = None,
    private: bool = False,
) -> Digest:
    """Complete that of `digest_rows` with all that later versions need beside the cluster model.

    An entity may be one row, so a private survey keeps the means of none.
    """
    if not isinstance(clusters, Skipped):
        digest = with_clusters(digest, table, sample, clusters)
    key = profile.key if profile and profile.key and not profile.key.n_repeats else None
    return replace(
        digest,
        related=tuple(group.variables for group in associations.groups),
        rules=learn_rules(table, sample, digest, alerts, key),
        entities=None if private else measure_entities(table, digest, entity_column(key, digest)),
    )


def find_changes(
    table: Table,
    digest: Digest,
    diagnosis: Diagnosis | Skipped,
    clusters: TrackedClusters | Skipped,
    baseline: Baseline | None,
    private: bool,
    checks: Sequence[str] = (),
) -> Changes | Skipped:
    """What changed since the baseline. `digest` and `clusters` are the table's own."""
    if baseline is None or isinstance(diagnosis, Skipped):
        failed = tuple(run_checks(table, checks, ()))
        return Changes(None, failed, 0, table.n_rows, ()) if failed else FIRST
    from tablesurvey.tasks.drift.comparison import list_changes

    held = {(column.name, column.storage) for column in digest.columns}
    gone = [c.name for c in baseline.digest.columns if (c.name, c.storage) not in held]
    failed = tuple(run_checks(table, checks, gone))
    identities = None if isinstance(clusters, Skipped) else clusters.identities
    grouping = _grouping(clusters)
    return list_changes(table, digest, diagnosis, identities, grouping, baseline, failed, private)


def _grouping(clusters: TrackedClusters | Skipped) -> Grouping:
    if isinstance(clusters, Skipped):
        return "cluster"
    found = clusters.clustering
    if found.verdict == "none":
        return "segment"
    return "group" if found.n_clusters is not None and not all(found.separation) else "cluster"


def compare_digests(baseline: Baseline, new: Digest, grouping: Grouping = "cluster") -> Changes:
    """What digests alone tell: whole tables are compared, and no rule is tried or sought."""
    from tablesurvey.tasks.drift.comparison import compare_without_rows

    return compare_without_rows(baseline, new, grouping)
