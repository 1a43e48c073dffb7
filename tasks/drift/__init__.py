"""What changed since an earlier version, and why.

`comparison` runs the `detectors`, which live in a module for each kind of column or of change.
"""

from tablesurvey.tasks.drift.changes import Change, Changes
from tablesurvey.tasks.drift.digest import Baseline, Digest
from tablesurvey.tasks.drift.steps import (
    compare_digests,
    diagnose,
    digest_table,
    find_changes,
    predicted_ids,
)

__all__ = [
    "Baseline",
    "Change",
    "Changes",
    "Digest",
    "compare_digests",
    "diagnose",
    "digest_table",
    "find_changes",
    "predicted_ids",
]
