"""The record of each run's look at a dataset's source, as `attempts.json` holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import msgspec

from tablesurvey.reports.index.facts import Attempt
from tablesurvey.tasks.files import write_file

ATTEMPTS = "attempts.json"
MOST_KEPT = 10
# A run is recorded when it ends, and may first wait for others.
LEAST_GRACE = timedelta(minutes=5)
# Runs closer than this were made by hand, or to catch up, and set no pace.
LEAST_PACE = timedelta(hours=1)
MIN_INTERVALS = 2
# Without a schedule, a wait is too long once it is so many times the longest of late.
PATIENCE = 2


@dataclass(frozen=True)
class Attempts:
    recent: tuple[Attempt, ...] = ()  # oldest first
    times: tuple[datetime, ...] = ()  # of the last single runs
    due: datetime | None = None  # when a schedule is to run next
    name: str = ""  # the dataset's, which nothing else holds until a run succeeds

    def after(self, attempt: Attempt, due: datetime | None) -> "Attempts":
        """A run by hand has no `due`, and leaves in force a schedule that is still on time."""
        recent, ending = self.recent, (attempt.outcome, attempt.version)
        if recent and (recent[-1].outcome, recent[-1].version) == ending:
            attempt = replace(attempt, since=recent[-1].since, n_runs=recent[-1].n_runs + 1)
            recent = recent[:-1]
        if due is None and self.due and self.due > attempt.at:
            due = self.due
        times = (*self.times, attempt.at)
        return Attempts((*recent, attempt)[-MOST_KEPT:], times[-MOST_KEPT:], due)

    def overdue(self) -> datetime | None:
        """When a missing run is cause for concern, by the schedule or else by the runs' pace."""
        if self.due:
            return self.due + max(LEAST_GRACE, (self.due - self.recent[-1].at) / 2)
        longest = _longest_interval(self.times)
        return self.recent[-1].at + PATIENCE * longest if longest else None

    def state(self, arrivals: Sequence[datetime]) -> str | None:
        """In a word: failing, stale, unchanged or new. None if no run was recorded."""
        if not self.recent:
            return None
        last, overdue = self.recent[-1], self.overdue()
        if last.outcome == "failed":
            return "failing"
        quiet = last.outcome == "unchanged" and longest_wait(arrivals, last.at)
        return "stale" if quiet or (overdue and overdue < now()) else last.outcome


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def longest_wait(arrivals: Sequence[datetime], at: datetime) -> float | None:
    """The most seconds between recent versions, if the next one is far later than that."""
    longest = _longest_interval(arrivals)
    return longest.total_seconds() if longest and at - arrivals[-1] > PATIENCE * longest else None


def _longest_interval(times: Sequence[datetime]) -> timedelta | None:
    intervals = [b - a for a, b in pairwise(times[-MOST_KEPT:]) if b - a >= LEAST_PACE]
    return max(intervals) if len(intervals) >= MIN_INTERVALS else None


def read_attempts(folder: Path) -> Attempts:
    """A dataset's. Where the file is missing or damaged, the record starts anew."""
    try:
        return msgspec.json.decode((folder / ATTEMPTS).read_bytes(), type=Attempts)
    except (FileNotFoundError, ValueError, msgspec.DecodeError):
        return Attempts()


def add_attempt(folder: Path, name: str, attempt: Attempt, due: datetime | None) -> None:
    """The caller holds the lock of the index."""
    folder.mkdir(parents=True, exist_ok=True)
    attempts = replace(read_attempts(folder).after(attempt, due), name=name)
    write_file(folder / ATTEMPTS, msgspec.json.format(msgspec.json.encode(attempts)))
