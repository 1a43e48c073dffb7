"""What the steps of a comparison return.

The kinds of change are in `results`, which the steps load only with a baseline.
"""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

import numpy as np

from tablesurvey.tasks.drift.digest import ClusterSize, Digest, MetricName
from tablesurvey.tasks.visibility import Public, Withheld

# An alarm means that the data is probably broken; a note, that the world moved.
Severity = Literal["alarm", "note"]
# Rows with no clusters are cut into segments, and a count that was forced may cut mere groups.
Grouping = Literal["cluster", "segment", "group"]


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
    # What ranks the notes: the part of a mean, or the share of the rows, that changed.
    size: Annotated[float, Withheld(0.0)] = field(default=0.0, kw_only=True)


@dataclass(frozen=True)
class TracePoint:
    label: Public[str]
    figure: Public[float]
    low: Public[float | None]  # of the range that was predicted for it
    high: Public[float | None]
    alarmed: Public[bool]


@dataclass(frozen=True)
class Trace:
    """One metric over the versions, oldest first."""

    name: Public[MetricName]
    column: Public[str | None]
    points: Public[tuple[TracePoint, ...]]


@dataclass(frozen=True)
class Changes:
    baseline: Public[str | None]  # the label of the version compared with; None for checks alone
    entries: Public[tuple[Change, ...]]  # alarms first, then notes by size
    n_rows_before: Public[int]
    n_rows: Public[int]
    clusters: Public[tuple[ClusterMove, ...]]  # those of either version, by id
    grouping: Public[Grouping] = "cluster"
    n_sound: Public[int] = 0  # the versions whose metrics made the predictions
    passed_over: Public[tuple[str, ...]] = ()  # versions since the baseline that are not sound
    repeated: Public[bool] = False  # those had all of these alarms, which are now the new normal
    traces: Public[tuple[Trace, ...]] = ()

    @property
    def alarms(self) -> tuple[Change, ...]:
        return tuple(change for change in self.entries if change.severity == "alarm")


@dataclass(frozen=True)
class Diagnosis:
    """All that a comparison finds before the new version is clustered."""

    digest: Digest  # of the whole table, with its metrics and the rules that still hold
    entries: tuple[Change, ...]  # without rules
    # Each sampled row's cluster id in the baseline, or -1. None if the baseline has no clusters.
    predicted: np.ndarray | None
    duplicated: np.ndarray | None  # a mask of the rows that were loaded twice, originals included
    compared: np.ndarray | None  # the positions of the rows that were compared; None for all
    scale: float  # how many rows each of those stands for
    misfits: np.ndarray | None  # if many of those fit no old cluster, a mask of them
