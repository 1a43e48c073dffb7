"""The record of one stored survey, as `entry.json` holds it and as a run returns it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from tablesurvey.flows.store.integrity import naming_damage
from tablesurvey.reports.index.facts import ClusterShare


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
    forced: bool = False  # the number of clusters was asked for


@dataclass(frozen=True)
class Published:
    name: str
    version: int
    folder: Path
    is_new: bool  # False where this very survey was stored already
    document: dict[str, Any]
    computed: Sequence[str] = ()  # the cacheable steps that ran
    cached: Sequence[str] = ()  # and those that did not need to
    accepted: bool = False  # the user has taken this version's changes as the new normal
    unchanged: bool = False  # the source held this version at the run before, too

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def alarms(self) -> list[dict[str, Any]]:
        """Those that still stand."""
        changes = [] if self.accepted else self.document["changes"]
        return [change for change in changes if change["severity"] == "alarm"]


def read_entry(folder: Path) -> Entry:
    with naming_damage(folder, "entry.json"):
        return msgspec.json.decode((folder / "entry.json").read_bytes(), type=Entry)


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
        document["clustering"].get("requested") is not None,
    )
