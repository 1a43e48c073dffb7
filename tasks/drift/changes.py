"""What the steps of a comparison return.

The kinds of change are in `results`, which the steps load only with a baseline.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from tablesurvey.tasks.drift.digest import ClusterSize, Digest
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


@dataclass(frozen=True)
class Diagnosis:
    """All that a comparison finds before the new version is clustered."""

    digest: Digest  # of the whole table, without its clusters
    entries: tuple[Change, ...]  # without rules
    # Each sampled row's cluster id in the baseline, or -1. None if the baseline has no clusters.
    predicted: np.ndarray | None
    duplicated: np.ndarray | None  # a mask of the rows that were loaded twice, originals included
    compared: np.ndarray | None  # the positions of the rows that were compared; None for all
    scale: float  # how many rows each of those stands for
    misfits: np.ndarray | None  # if many of those fit no old cluster, a mask of them
