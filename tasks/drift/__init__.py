"""What changed since an earlier version, and why."""

from tablesurvey.tasks.drift.baseline import Baseline
from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.drift.digesting import digest_table
from tablesurvey.tasks.drift.entries import Change, Changes
from tablesurvey.tasks.drift.steps import compare_digests, find_changes, recall

__all__ = [
    "Baseline",
    "Change",
    "Changes",
    "Digest",
    "compare_digests",
    "digest_table",
    "find_changes",
    "recall",
]
