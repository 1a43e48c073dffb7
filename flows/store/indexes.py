"""Writing the index pages: the workspace's, and each dataset's dashboard."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from datetime import datetime
from itertools import takewhile
from pathlib import Path

import msgspec

from tablesurvey.flows.cache import key_of
from tablesurvey.flows.store.attempts import Attempts, longest_wait, now, read_attempts
from tablesurvey.flows.store.dataset import Dataset
from tablesurvey.flows.store.integrity import read_if_whole
from tablesurvey.reports.index.facts import Attempt, Feed, Listed
from tablesurvey.reports.index.pages import with_feed, workspace_page
from tablesurvey.tasks.files import write_file

PAGE = "index.html"
STATUS = "status.json"  # It may be deleted, and is made again whenever it cannot be read.


@dataclass(frozen=True)
class _Status:
    """What the index pages need of a dataset while its surveys stay as they are."""

    surveys: str  # a hash of those that it was made from
    feed: Feed
    arrivals: tuple[datetime, ...]  # of its versions


def write_dashboard(dataset: Dataset) -> Feed | None:
    """The caller holds the lock of the index. None if nothing is known of the dataset."""
    # The charts import the analysis, which a run that finds nothing new does without.
    from tablesurvey.flows.store.briefs import read_briefs
    from tablesurvey.reports.index.dashboard import dataset_page

    key, versions = _key(dataset), read_briefs(dataset, dataset.surveys())
    feed = _feed(dataset, versions, read_attempts(dataset.folder))
    if feed is not None:
        status = _Status(key, feed, tuple(version.created for version in versions))
        _write(dataset, dataset_page(feed, versions, now()), status)
    return feed


def write_last_check(dataset: Dataset) -> None:
    """As `write_dashboard`, after a run that stored nothing: the charts stay as they are."""
    if status := _current_status(dataset):
        feed = _checked(status.feed, read_attempts(dataset.folder), status.arrivals)
        earlier = (dataset.folder / PAGE).read_bytes().decode(errors="replace")
        if page := with_feed(earlier, feed, now()):
            _write(dataset, page, replace(status, feed=feed))
            return
    write_dashboard(dataset)


def write_listing(root: Path, datasets: Sequence[Dataset]) -> None:
    """A dataset whose dashboard is missing or behind, as 0.1.0 left them, gets one as well."""
    feeds = []
    for dataset in datasets:
        if status := _current_status(dataset):
            feeds.append(replace(status.feed, folder=dataset.folder.name))
            continue
        with suppress(PermissionError):  # Another user's dataset must not fail this one's run.
            feeds += filter(None, [write_dashboard(dataset)])
    write_file(root / PAGE, workspace_page(feeds, now()).encode())


def _key(dataset: Dataset) -> str:
    return key_of(dataset.surveys(), dataset.history().accepted)


def _current_status(dataset: Dataset) -> _Status | None:
    status = read_if_whole(dataset.folder / STATUS, _Status)
    is_current = status and status.surveys == _key(dataset) and (dataset.folder / PAGE).exists()
    return status if is_current else None


def _write(dataset: Dataset, page: str, status: _Status) -> None:
    write_file(dataset.folder / PAGE, page.encode())
    write_file(dataset.folder / STATUS, msgspec.json.encode(status))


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
    ended = takewhile(lambda version: version.standing == "repaired", reversed(versions[:-1]))
    feed = Feed(
        name,
        dataset.folder.name,
        len({version.version for version in versions}),
        latest and Listed(*(getattr(latest, field.name) for field in fields(Listed))),
        tuple(sorted({version.version for version in ended if version.alarms})),
        attempts.recent[-1],
    )
    return _checked(feed, attempts, arrivals)


def _checked(feed: Feed, attempts: Attempts, arrivals: Sequence[datetime]) -> Feed:
    last = attempts.recent[-1]
    return replace(
        feed,
        attempt=replace(last, error=None) if feed.latest and feed.latest.private else last,
        due=attempts.due,
        overdue=attempts.overdue(),
        longest_wait=longest_wait(arrivals, last.at) if last.outcome == "unchanged" else None,
    )
