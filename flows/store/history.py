"""A stored dataset's history: its metrics, which alarms still stand, and the next baseline."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from tablesurvey.flows.store.dataset import Announce, Dataset
from tablesurvey.flows.store.entry import Entry
from tablesurvey.flows.store.integrity import DamagedSurvey, naming_damage, verify
from tablesurvey.flows.store.outputs import BASELINE_FILES, Outputs, load_baseline
from tablesurvey.tasks import drift
from tablesurvey.tasks.drift.digest import Metric, Period
from tablesurvey.tasks.drift.history import MAX_HISTORY


@dataclass(frozen=True)
class Event:
    """The arrival of a version, or its return. `record` is not screened, even if it is private."""

    entry: Entry
    record: drift.Record  # its metrics, the ranges that were predicted for them, and its period
    standing: drift.Standing


@dataclass(frozen=True)
class _Measured:
    """The part of a digest that is read for every version."""

    metrics: tuple[Metric, ...] = ()
    period: Period | None = None


@dataclass(frozen=True)
class _Compared:
    changes: list[dict[str, Any]]


def read_events(dataset: Dataset, entries: Sequence[Entry] | None = None) -> list[Event]:
    """The events of `entries`, or of those that `list` shows, oldest first and less the damaged."""
    accepted, found = dataset.accepted(), []
    for entry in dataset.versions(lambda _: None) if entries is None else entries:
        with suppress(DamagedSurvey):
            record = _read_record(dataset.path(entry), entry)
            found.append((entry, replace(record, accepted=entry.folder in accepted)))
    standings = drift.standings([record for _, record in found])
    return [Event(*both, standing) for both, standing in zip(found, standings, strict=True)]


def _read_record(folder: Path, entry: Entry) -> drift.Record:
    label = f"v{entry.version}"
    with naming_damage(folder):
        changes = []
        if entry.alarms:
            document = (folder / "survey.json").read_bytes()
            changes = msgspec.json.decode(document, type=_Compared).changes
        stored = (folder / "digest.json").read_bytes()
        measured = msgspec.json.decode(stored, type=_Measured)
        if measured.metrics:
            return drift.Record(label, measured.metrics, measured.period, marks_in(changes))
        return drift.record_of(label, drift.Digest.from_json(stored), marks_in(changes))


def marks_in(changes: Sequence[dict[str, Any]]) -> tuple[tuple[str, str], ...]:
    """Of the alarms among a document's changes."""
    return drift.marks_of((c["kind"], c["variables"]) for c in changes if c["severity"] == "alarm")


def readable(dataset: Dataset, surveys: Sequence[str], announce: Announce) -> tuple[Entry, ...]:
    """The entries of the recent surveys that are whole enough to be compared with."""
    entries = []
    for survey in surveys[-MAX_HISTORY:]:
        try:
            verify(dataset.folder / survey, BASELINE_FILES)
            entries.append(dataset.entry(survey))
        except DamagedSurvey as damage:
            announce(f"{damage} This run is not compared with it.")
    return tuple(entries)


def stored_baseline(
    dataset: Dataset, entries: Sequence[Entry], pinned: bool
) -> drift.Baseline | None:
    """The last sound version, or the very last if it is `pinned`, with the history of all."""
    events = read_events(dataset, entries)
    if not events:
        return None
    if pinned:
        last = events[-1]
        events[-1] = Event(last.entry, replace(last.record, accepted=True), "accepted")
    sound = [event for event in events if event.standing in drift.SOUND] or events[:1]
    baseline = load_baseline(dataset.path(sound[-1].entry), sound[-1].record.label)
    clustered = [event.entry for event in sound if event.entry.clusters]
    if baseline.identities is None and clustered:
        earlier = load_baseline(dataset.path(clustered[-1]), "")
        baseline = replace(baseline, model=earlier.model, identities=earlier.identities)
    return replace(baseline, history=tuple(event.record for event in events))


def baseline_after(outputs: Outputs, label: str, pinned: bool) -> drift.Baseline:
    """What a survey that follows this one is compared with, stored or not."""
    if outputs.folder is not None:
        dataset = Dataset(outputs.folder.parent.parent, "")
        own = outputs.folder.relative_to(dataset.folder).as_posix()
        if own in dataset.surveys():
            entries = readable(dataset, dataset.up_to(own), lambda _: None)
            if entries and (stored := stored_baseline(dataset, entries, pinned)):
                return stored
    earlier = outputs.earlier
    number = len(earlier.history) + 1 if earlier else 1
    record = drift.record_of(f"v{number}", outputs.digest, marks_in(outputs.document["changes"]))
    earlier = earlier and replace(earlier, label="the last sound survey")
    return drift.advance(earlier, outputs.as_baseline(label), replace(record, accepted=pinned))
