"""What the index pages are told. Nothing here is more than a version's own report may show."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class ClusterShare:
    id: int
    name: str
    colour: str
    rows: float
    share: float


@dataclass(frozen=True)
class Listed:
    """The survey that stands for the arrival of a version, or for its return."""

    folder: str
    version: int
    created: datetime
    rows: int
    private: bool
    groups: str
    clusters: tuple[ClusterShare, ...]
    alarms: tuple[str, ...]
    notes: tuple[str, ...]  # the first few
    n_notes: int
    grew: bool  # its columns' metrics are of its new rows
    covered: str  # the time that its rows cover, if that is known and may be shown
    standing: str  # of its alarms, as `drift.standings` gives it


@dataclass(frozen=True)
class Attempt:
    """One run, or several in a row that ended alike. The other fields are then the last one's."""

    outcome: Literal["new", "unchanged", "failed"]
    at: datetime
    since: datetime  # the first of them
    version: int | None = None  # None if it failed
    error: str | None = None  # None too if it was private, since a message may quote a cell
    n_runs: int = 1


@dataclass(frozen=True)
class Feed:
    """How a dataset and its source are doing."""

    name: str
    folder: str
    n_versions: int
    latest: Listed | None  # None until a run has succeeded
    repaired: tuple[int, ...]  # the versions whose alarms the latest put an end to
    attempt: Attempt  # the last
    due: datetime | None = None  # a schedule's next run
    overdue: datetime | None = None  # when the source counts as unchecked, if no run has come
    # The most seconds between recent versions, if this wait is longer.
    longest_wait: float | None = None
