"""Versions: clusters that keep their identity, and what changed since the last version."""

from tablesurvey.tasks.changes.baseline import Baseline
from tablesurvey.tasks.changes.digest import Digest
from tablesurvey.tasks.changes.identities import Identities, Identity
from tablesurvey.tasks.changes.results import Change, Changes

__all__ = ["Baseline", "Change", "Changes", "Digest", "Identities", "Identity"]
