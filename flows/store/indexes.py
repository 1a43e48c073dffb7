"""Writing the index pages. Each survey's files are read once, and kept in brief in `index.json`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tablesurvey.flows.cache import key_of
from tablesurvey.flows.store.attempts import Attempts, longest_wait, now, read_attempts
from tablesurvey.flows.store.dataset import Dataset
from tablesurvey.flows.store.entry import Entry
from tablesurvey.flows.store.history import marks_in
from tablesurvey.flows.store.integrity import DamagedSurvey, naming_damage, verify
from tablesurvey.reports.index.facts import Attempt, Feed, Listed
from tablesurvey.reports.index.pages import dataset_page, workspace_page
from tablesurvey.reports.index.words import groups_text
from tablesurvey.tasks import drift
from tablesurvey.tasks.drift.history import MAX_HISTORY
from tablesurvey.tasks.drift.series import calendar_ranges, overview
from tablesurvey.tasks.files import write_file
from tablesurvey.tasks.rules import MIN_GROUP

T = TypeVar("T")

PAGE = "index.html"
# Both may be deleted, and are made again whenever they cannot be read.
BRIEFS, STATUS = "index.json", "status.json"
MOST_NOTES = 6


@dataclass(frozen=True)
class _Status:
    """A dataset's row of the workspace's index, so that a run reads no other dataset's surveys."""

    surveys: str  # a hash of those that it was made from
    feed: Feed


@dataclass(frozen=True)
class _Document:
    variables: list[dict[str, Any]]
    changes: list[dict[str, Any]]


def write_dashboard(dataset: Dataset) -> Feed | None:
    """The caller holds the lock of the index. None if nothing is known of the dataset."""
    surveys = dataset.surveys()
    versions = _versions(dataset, surveys)
    feed = _feed(dataset, versions, read_attempts(dataset.folder))
    if feed is not None:
        write_file(dataset.folder / PAGE, dataset_page(feed, versions, now()).encode())
        write_file(dataset.folder / STATUS, msgspec.json.encode(_Status(key_of(surveys), feed)))
    return feed


def write_listing(root: Path, datasets: Sequence[Dataset]) -> None:
    """A dataset whose dashboard is missing or behind, as 0.1.0 left them, gets one as well."""
    feeds = []
    for dataset in datasets:
        status = _kept(dataset.folder / STATUS, _Status)
        is_current = status and status.surveys == key_of(dataset.surveys())
        if status and is_current and (dataset.folder / PAGE).exists():
            feeds.append(replace(status.feed, folder=dataset.folder.name))
            continue
        with suppress(PermissionError):  # Another user's dataset must not fail this one's run.
            feeds += filter(None, [write_dashboard(dataset)])
    write_file(root / PAGE, workspace_page(feeds, now()).encode())


def _versions(dataset: Dataset, surveys: Sequence[str]) -> list[Listed]:
    """Those that the pages link to: while the latest survey is private, only private ones."""
    kept = {brief.folder: brief for brief in _kept(dataset.folder / BRIEFS, list[Listed]) or ()}
    accepted, briefs = dataset.accepted(), {}

    def read(folders: Sequence[str]) -> list[Listed]:
        found: list[Listed] = []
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


def _without_medians(brief: Listed) -> Listed:
    """A median is no point of a series of means."""
    metrics = tuple(m for m in brief.record.metrics if m.name not in ("centre", "spread"))
    return replace(brief, record=replace(brief.record, metrics=metrics))


def _read_brief(dataset: Dataset, entry: Entry, earlier: Sequence[Listed]) -> Listed:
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
    return Listed(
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
        overview(record, digest, alike, shares, moments, entry.private),
        calendar=() if entry.private else calendar_ranges(digest),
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


def _feed(dataset: Dataset, versions: Sequence[Listed], attempts: Attempts) -> Feed | None:
    name = dataset.name if versions else attempts.name
    arrivals = [version.created for version in versions]
    latest = versions[-1] if versions else None
    if latest and not (attempts.recent and attempts.recent[-1].at >= latest.created):
        # 0.1.0 kept no record, and a run may be killed just before it writes one.
        at = latest.created
        attempts = Attempts((Attempt("new", at, at, latest.version),), tuple(arrivals))
    if not attempts.recent:
        return None
    last = attempts.recent[-1]
    ended = takewhile(lambda version: version.standing == "repaired", reversed(versions[:-1]))
    return Feed(
        name,
        dataset.folder.name,
        len({version.version for version in versions}),
        latest and replace(latest, record=replace(latest.record, metrics=())),
        tuple(sorted({version.version for version in ended if version.alarms})),
        replace(last, error=None) if latest and latest.private else last,
        attempts.due,
        attempts.overdue(),
        longest_wait(arrivals, last.at) if last.outcome == "unchanged" else None,
    )


def _kept(path: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
