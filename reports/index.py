"""The index pages of a dataset and of a workspace, and the record that they are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import jinja2

from tablesurvey.reports.assets import read_asset, stylesheet
from tablesurvey.reports.text import count, percent
from tablesurvey.tasks.rules import MIN_GROUP


@dataclass(frozen=True)
class ClusterShare:
    id: int
    name: str
    colour: str
    rows: float
    share: float


@dataclass(frozen=True)
class Entry:
    """One stored survey. Entries are stored too, so a new field needs a default."""

    folder: str  # within the dataset's
    version: int
    digest: str  # of the typed table
    fingerprint: str  # of the source's bytes
    created: datetime
    rows: int
    columns: int
    private: bool
    verdict: str
    clusters: tuple[ClusterShare, ...]
    alarms: tuple[str, ...]


def entry_for(
    document: dict[str, Any],
    *,
    folder: str,
    version: int,
    digest: str,
    fingerprint: str,
    created: datetime,
) -> Entry:
    return Entry(
        folder,
        version,
        digest,
        fingerprint,
        created,
        document["table"]["rows"],
        document["table"]["columns"],
        document["private"],
        document["clustering"]["verdict"],
        tuple(
            ClusterShare(c["id"], c["name"], c["colour"], c["rows"], c["share"])
            for c in document["clusters"]
        ),
        tuple(change["text"] for change in document["changes"] if change["severity"] == "alarm"),
    )


def groups_text(entry: Entry) -> str:
    if entry.verdict == "none":
        return "no clusters"
    return count(len(entry.clusters), f"{entry.verdict} cluster")


def dataset_page(name: str, versions: Sequence[Entry], latest: Entry) -> str:
    """While the latest survey is private, the page quotes nothing from one that was not."""
    quotable = [entry for entry in versions if entry.private or not latest.private]
    legend = {cluster.id: cluster for entry in quotable for cluster in entry.clusters}
    return _page(
        title=name,
        versions=versions,
        quotable=quotable,
        legend=[legend[key] for key in sorted(legend)],
        smallest=MIN_GROUP if latest.private else 0,
        most_rows=max(entry.rows for entry in versions),
    )


def workspace_page(datasets: Sequence[tuple[str, str, Sequence[Entry], Entry]]) -> str:
    """Each dataset is its name, its folder, its versions and its latest survey."""
    return _page(title="Datasets", datasets=datasets)


def _page(**values: object) -> str:
    return _template().render(style=stylesheet(), **values)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(figure=count, percent=percent, groups=groups_text)
    return environment.from_string(read_asset("index.html"))
