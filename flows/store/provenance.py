"""Where a stored survey's rows came from, so that they can be read again."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.integrity import naming_damage, verify
from tablesurvey.tasks.ingest import Fetched, Precedent, fetch
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError


@dataclass(frozen=True)
class Provenance:
    origin: str | None  # None for a table that was given in memory
    digest: str
    settings: Settings
    precedent: Precedent | None = None

    def fetch_again(self, source: object, scratch: Path) -> Fetched:
        """From `source`, or else from where the rows first were."""
        if source is None and self.origin is None:
            raise InputError("This survey was made from a table in memory. Give that as source.")
        options = self.settings.part(ReadOptions)
        return fetch(self._source() if source is None else source, options, scratch)

    def _source(self) -> str:
        """A database's origin ends in the name of its table or query, which the settings hold."""
        origin = str(self.origin)
        part = "query-" if self.settings.query and not self.settings.table else self.settings.table
        return origin.rpartition(f"#{part}")[0] or origin


def save_provenance(provenance: Provenance, folder: Path) -> None:
    (folder / "source.json").write_bytes(msgspec.json.format(msgspec.json.encode(provenance)))


def load_provenance(folder: Path) -> Provenance:
    verify(folder, ("source.json",))
    with naming_damage(folder, "source.json"):
        return msgspec.json.decode((folder / "source.json").read_bytes(), type=Provenance)
