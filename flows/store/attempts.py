"""The record of each run's look at a dataset's source, as `attempts.json` holds it."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from tablesurvey.tasks.files import write_file

ATTEMPTS = "attempts.json"
MOST_KEPT = 10

Outcome = Literal["new", "unchanged", "failed"]


@dataclass(frozen=True)
class Attempt:
    """One run, or several in a row that ended alike. The other fields are then the last one's."""

    outcome: Outcome
    at: datetime
    since: datetime  # the first of them
    version: int | None = None  # None if it failed
    error: str | None = None  # None too if it was private, since a message may quote a cell
    n_runs: int = 1


@dataclass(frozen=True)
class Attempts:
    recent: tuple[Attempt, ...] = ()  # oldest first
    times: tuple[datetime, ...] = ()  # of the last single runs
    due: datetime | None = None  # when a schedule is to run next

    def after(self, attempt: Attempt, due: datetime | None) -> "Attempts":
        """A run by hand has no `due`, and leaves in force a schedule that is still on time."""
        recent = self.recent
        if recent and (recent[-1].outcome, recent[-1].version) == (
            attempt.outcome,
            attempt.version,
        ):
            attempt = replace(attempt, since=recent[-1].since, n_runs=recent[-1].n_runs + 1)
            recent = recent[:-1]
        if due is None and self.due and self.due > attempt.at:
            due = self.due
        times = (*self.times, attempt.at)
        return Attempts((*recent, attempt)[-MOST_KEPT:], times[-MOST_KEPT:], due)


def read_attempts(folder: Path) -> Attempts:
    """A dataset's. Where the file is missing or damaged, the record starts anew."""
    try:
        return msgspec.json.decode((folder / ATTEMPTS).read_bytes(), type=Attempts)
    except (FileNotFoundError, ValueError, msgspec.DecodeError):
        return Attempts()


def add_attempt(folder: Path, attempt: Attempt, due: datetime | None) -> None:
    """The caller holds the lock of the index."""
    folder.mkdir(parents=True, exist_ok=True)
    attempts = read_attempts(folder).after(attempt, due)
    write_file(folder / ATTEMPTS, msgspec.json.format(msgspec.json.encode(attempts)))
