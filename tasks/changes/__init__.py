"""Versions: clusters that keep their identity, and what changed since the last version."""

from tablesurvey.tasks.changes.aligning import align
from tablesurvey.tasks.changes.baseline import Baseline
from tablesurvey.tasks.changes.digest import Digest
from tablesurvey.tasks.changes.digesting import digest_table
from tablesurvey.tasks.changes.entries import Change, Changes
from tablesurvey.tasks.changes.identities import Identities, Identity
from tablesurvey.tasks.changes.steps import compare_digests, find_changes, recall

__all__ = [
    "Baseline",
    "Change",
    "Changes",
    "Digest",
    "Identities",
    "Identity",
    "align",
    "compare_digests",
    "digest_table",
    "find_changes",
    "recall",
]
