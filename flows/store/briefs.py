"""The versions that the index pages show. Each survey is read once, and kept in `index.json`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from tablesurvey.flows.store.dataset import Dataset
from tablesurvey.flows.store.entry import Entry
from tablesurvey.flows.store.history import marks_in
from tablesurvey.flows.store.integrity import DamagedSurvey, naming_damage, read_if_whole, verify
from tablesurvey.reports.index.dashboard import Charted, covered_text
from tablesurvey.reports.index.words import groups_text
from tablesurvey.tasks import drift
from tablesurvey.tasks.drift.history import MAX_HISTORY
from tablesurvey.tasks.drift.series import calendar_ranges, overview
from tablesurvey.tasks.files import write_file
from tablesurvey.tasks.rules import MIN_GROUP

BRIEFS = "index.json"  # It may be deleted, and is made again whenever it cannot be read.
MOST_NOTES = 6


@dataclass(frozen=True)
class _Document:
    variables: list[dict[str, Any]]
    changes: list[dict[str, Any]]


def read_briefs(dataset: Dataset, surveys: Sequence[str]) -> list[Charted]:
    """Those that the pages link to: while the latest survey is private, only private ones."""
    stored = read_if_whole(dataset.folder / BRIEFS, list[Charted])
    kept = {brief.folder: brief for brief in stored or ()}
    accepted, briefs = dataset.accepted(), {}

    def read(folders: Sequence[str]) -> list[Charted]:
        found: list[Charted] = []
        for folder in folders:
            with suppress(DamagedSurvey):
                if folder == folders[-1] or not (dataset.folder / folder / "report.html").exists():
                    verify(dataset.folder / folder, quick=True)
                brief = kept.get(folder) or _read_brief(dataset, dataset.entry(folder), found)
                briefs[folder] = kept[folder] = brief
                record = replace(brief.record, accepted=folder in accepted)
                found.append(replace(brief, record=record))
        standings = drift.standings([brief.record for brief in found])
        return [replace(b, standing=own) for b, own in zip(found, standings, strict=True)]

    known = set(kept)
    versions = read(dataset.standing())
    if _is_private(dataset, surveys):
        # A private survey that does not stand for its version takes the place of the one that does.
        shown = {brief.folder: brief for brief in versions if brief.private}
        numbers = {brief.version for brief in shown.values()}
        standing = {brief.folder for brief in versions}
        rest = dataset.entries([folder for folder in surveys if folder not in standing])
        others = {e.version: e.folder for e in rest if e.private and e.version not in numbers}
        shown |= {brief.folder: brief for brief in read([*others.values()])}
        versions = [shown[folder] for folder in surveys if folder in shown]
    else:
        versions = [_without_medians(brief) if brief.private else brief for brief in versions]
    if set(briefs) != known:
        write_file(dataset.folder / BRIEFS, msgspec.json.encode([*briefs.values()]))
    return versions


def _is_private(dataset: Dataset, surveys: Sequence[str]) -> bool:
    readable = (entry for folder in reversed(surveys) for entry in dataset.entries([folder]))
    return next((entry.private for entry in readable), False)


def _without_medians(brief: Charted) -> Charted:
    """A median is no point of a series of means."""
    metrics = tuple(m for m in brief.record.metrics if m.name not in ("centre", "spread"))
    return replace(brief, record=replace(brief.record, metrics=metrics))


def _read_brief(dataset: Dataset, entry: Entry, earlier: Sequence[Charted]) -> Charted:
    """The digest is not screened. Of a private survey, only rows and missing shares are used."""
    folder = dataset.path(entry)
    verify(folder, quick=True)
    with naming_damage(folder):
        document = msgspec.json.decode((folder / "survey.json").read_bytes(), type=_Document)
        digest = drift.Digest.from_json((folder / "digest.json").read_bytes())
    record = drift.record_of(f"v{entry.version}", digest, marks_in(document.changes))
    clusters = entry.clusters
    if entry.private:
        record = replace(record, period=None)
        clusters = tuple(cluster for cluster in clusters if cluster.rows >= MIN_GROUP)
    alike = [brief.record for brief in earlier[-MAX_HISTORY:] if brief.private == entry.private]
    shares = {cluster.id: cluster.share for cluster in clusters}
    notes = [change for change in document.changes if change["severity"] == "note"]
    notes.sort(key=lambda note: note["kind"] == "time_moved")  # The period says as much.
    grew = bool(digest.metrics) and any(note["kind"] == "new_rows" for note in notes)
    moments = {} if grew and not entry.private else dict(_moments(document, entry.private))
    return Charted(
        entry.folder,
        entry.version,
        entry.created,
        entry.rows,
        entry.private,
        groups_text(entry.verdict, len(entry.clusters), entry.forced),
        clusters,
        entry.alarms,
        tuple(note["text"] for note in notes[:MOST_NOTES]),
        len(notes),
        grew,
        covered_text(record.period, () if entry.private else calendar_ranges(digest)),
        "sound",
        overview(record, digest, alike, shares, moments, entry.private),
    )


def _moments(document: _Document, private: bool) -> Iterator[tuple[str, tuple[float, float]]]:
    """Each number's mean and deviation or, if it is private, its median and interquartile range."""
    for variable in document.variables:
        match variable:
            case {"quantiles": {"p25": float(low), "median": float(mid), "p75": float(high)}} if (
                private
            ):
                yield variable["name"], (mid, high - low)
            case {"mean": float(mean), "std": float(deviation)} if not private:
                yield variable["name"], (mean, deviation)
