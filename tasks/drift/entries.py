"""The list of what changed.

Its many kinds of entry are in `results`, which a first version need not load.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

from tablesurvey.tasks.drift.digest import ClusterSize
from tablesurvey.tasks.visibility import Public

# An alarm means that the data is probably broken; a note, that the world moved.
Severity = Literal["alarm", "note"]


@dataclass(frozen=True)
class ClusterMove:
    cluster: Public[ClusterSize]
    share_before: Public[float]
    share_after: Public[float]


@dataclass(frozen=True)
class Change:
    """Each kind of cause is a subclass, with the facts that explain it."""

    kind: ClassVar[str]
    severity: Public[Severity]
    variables: Public[tuple[str, ...]]  # both names of a renamed column


@dataclass(frozen=True)
class Changes:
    baseline: Public[str]  # the label of the version compared with
    entries: Public[tuple[Change, ...]]  # alarms first
    n_rows_before: Public[int]
    n_rows: Public[int]
    clusters: Public[tuple[ClusterMove, ...]]  # those of either version, by id

    @property
    def alarms(self) -> tuple[Change, ...]:
        return tuple(change for change in self.entries if change.severity == "alarm")
