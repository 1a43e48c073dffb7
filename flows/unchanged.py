"""End a run right after the fetch, if it could only store the survey that the last one did."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tablesurvey.flows.cache import code_version, key_of
from tablesurvey.flows.executor import Finished
from tablesurvey.flows.precedent import recalling
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.dataset import Dataset
from tablesurvey.flows.store.entry import Published
from tablesurvey.flows.store.integrity import verify
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.tasks.files import write_file
from tablesurvey.tasks.ingest import Fetched, Precedent
from tablesurvey.tasks.ingest.sources.fetching import origin_of
from tablesurvey.tasks.ingest.sources.paths import list_files
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.urls import url_scheme


@dataclass(frozen=True)
class _LastRun:
    key: str  # of all that its survey depends on
    dataset: str
    steps: list[str]


@dataclass(frozen=True)
class Memo:
    """What the last run of a source under these settings did. It holds nothing of the rows."""

    workspace: Workspace
    settings: Settings
    basis: str  # a key of the code and of the files that the settings name

    @classmethod
    def of(cls, workspace: Workspace, settings: Settings) -> "Memo":
        hierarchies = None
        if settings.hierarchies is not None:
            from tablesurvey.tasks.concepts import read_hierarchies

            hierarchies = repr(read_hierarchies(settings.hierarchies))
        return cls(workspace, settings, key_of(code_version(), hierarchies))

    def recall(self, fetched: Fetched) -> Precedent | None:
        """How the previous version was read. Raises `Finished` if there is nothing to read for."""
        with suppress(OSError, ValueError, msgspec.DecodeError):  # A whole run mends any damage.
            if published := self._stored(fetched):
                raise Finished(published)
        return recalling(self.workspace, self.settings.name)(fetched)

    def keep(self, fetched: Fetched, published: Published) -> None:
        """The caller holds the dataset's lock."""
        if self.settings.where:  # A row filter may name today's date.
            return
        steps = [] if self.settings.private else [*published.cached, *published.computed]
        key = self._key(fetched, Dataset.of(published))
        file = _memo_file(self.workspace, self.settings, fetched.origin)
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_file(file, msgspec.json.encode(_LastRun(key, published.name, steps)))

    def _stored(self, fetched: Fetched) -> Published | None:
        file = _memo_file(self.workspace, self.settings, fetched.origin)
        self.workspace.cache.mark_used(file)
        last = msgspec.json.decode(file.read_bytes(), type=_LastRun)
        dataset = self.workspace.dataset(last.dataset)
        if last.key != self._key(fetched, dataset):
            return None
        entry = dataset.entry(dataset.surveys()[-1])
        verify(folder := dataset.path(entry))
        return Published(
            dataset.name,
            entry.version,
            folder,
            is_new=False,
            document=msgspec.json.decode((folder / "survey.json").read_bytes()),
            cached=last.steps,
            accepted=entry.folder in dataset.accepted(),
            unchanged=True,
        )

    def _key(self, fetched: Fetched, dataset: Dataset) -> str:
        return key_of(self.basis, fetched.fingerprint, dataset.history(), dataset.surveys())


def looks_unchanged(workspace: Workspace, settings: Settings, source: str) -> bool:
    """A guess from the files' times, good only for choosing what to load early."""
    try:
        origin = origin_of(source, settings.part(ReadOptions))
        last_run = _memo_file(workspace, settings, origin).stat().st_mtime
        files = [] if url_scheme(source) else list_files(source, newest=settings.newest)[0]
        return all(file.stat().st_mtime <= last_run for file in files)
    except (InputError, OSError):
        return False


def _memo_file(workspace: Workspace, settings: Settings, origin: str | None) -> Path:
    """A private run leaves the cache alone."""
    name = key_of(origin, settings.name, settings.chosen())
    if settings.private:
        return workspace.root / "prefect" / "surveyed" / name
    return workspace.cache.results / name
