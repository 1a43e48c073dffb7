"""The folder that holds datasets, and the names that lead to them."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import filelock

from tablesurvey.flows.cache import Cache
from tablesurvey.flows.store.attempts import add_attempt
from tablesurvey.flows.store.dataset import Announce, Dataset
from tablesurvey.flows.store.entry import Entry
from tablesurvey.flows.store.indexes import write_dashboard, write_last_check, write_listing
from tablesurvey.reports.index.facts import Attempt
from tablesurvey.tasks.outcomes import InputError, unknown

MAX_NAME_LENGTH = 200
# Windows keeps these for devices, with any suffix.
DEVICE_NAME = re.compile(r"aux|con|nul|prn|(com|lpt)\d")


@dataclass(frozen=True)
class Workspace:
    root: Path  # absolute

    @classmethod
    def at(cls, folder: str | os.PathLike[str]) -> "Workspace":
        return cls(Path(folder).expanduser().resolve())

    @property
    def cache(self) -> Cache:
        return Cache(self.root / "cache")

    def datasets(self, announce: Announce = lambda _: None) -> list[Dataset]:
        """Those that have been surveyed."""
        return [dataset for dataset in self.watched(announce) if dataset.surveys()]

    def watched(self, announce: Announce = lambda _: None) -> list[Dataset]:
        """Also those whose every run has failed. One that cannot be read hides no other."""
        found = []
        for folder in sorted((self.root / "datasets").glob("*/")):
            try:
                found.append(Dataset.stored_in(folder))
            except (InputError, OSError) as error:
                announce(str(error))
        return found

    def dataset(self, name: str) -> Dataset:
        """A dataset that has been surveyed."""
        dataset = self.named(name)
        if dataset.surveys():
            return dataset
        if not (known := self.datasets()):
            raise InputError(f"The workspace {self.root} holds no surveys yet.")
        raise unknown("dataset", name, (dataset.name for dataset in known))

    def find(self, reference: str) -> tuple[Dataset, Entry]:
        """The survey that `name` or `name@v2` stands for."""
        pinned = re.fullmatch(r"(.+)@([vV]?\d+)", reference, re.DOTALL)
        if pinned is None or self.named(reference).surveys():
            dataset = self.dataset(reference)
            return dataset, dataset.find(None)
        dataset = self.dataset(pinned[1])
        return dataset, dataset.find(pinned[2])

    def accept(self, reference: str) -> Entry:
        """Take that survey's changes as the new normal."""
        dataset, entry = self.find(reference)
        with self._lock(dataset.folder.name, lambda _: None):
            dataset.accept(entry)
        self.write_index(dataset)
        return entry

    def origins(self, origin: str | None) -> tuple[str, ...]:
        """A source's path, and its path from here, which survives a move of both together."""
        if origin is None:
            return ()
        if Path(origin).is_absolute() and Path(origin).anchor == self.root.anchor:
            return origin, os.path.relpath(origin, self.root)
        return (origin,)

    @contextmanager
    def claim(
        self, name: str | None, stem: str, origin: str | None, announce: Announce
    ) -> Iterator[Dataset]:
        """The dataset for a source, locked against other runs.

        Without a name it is the one called by the source's stem, unless that came from elsewhere.
        """
        origins = set(self.origins(origin))
        dataset = self.named(stem if name is None else name)
        with ExitStack() as locks:
            locks.enter_context(self._lock(dataset.folder.name, announce))
            if name is None and dataset.surveys() and not origins & {*dataset.history().origins}:
                namesakes = (d for d in self.datasets() if d.name.startswith(f"{stem}-"))
                dataset = next(
                    (d for d in namesakes if origins & {*d.history().origins}),
                    self.named(f"{stem}-{_hash(origin or '')[:6]}"),
                )
                locks.enter_context(self._lock(dataset.folder.name, announce))
                announce(
                    f"The dataset {stem!r} came from another source, so this one is called "
                    f"{dataset.name!r}. If it is a new version, say so with --name."
                )
            yield dataset

    def record(
        self,
        dataset: Dataset,
        attempt: Attempt,
        due: datetime | None = None,
        only_checked: bool = False,
    ) -> None:
        """Keep how a run ended, and write the index pages. `only_checked`: it stored nothing."""
        with self._lock(".index", lambda _: None):
            add_attempt(dataset.folder, dataset.name, attempt, due)
            (write_last_check if only_checked else write_dashboard)(dataset)
            write_listing(self.root, self.watched())

    def write_index(self, *changed: Dataset) -> None:
        """The workspace's index, and the dashboards of the datasets that changed."""
        with self._lock(".index", lambda _: None):
            for dataset in changed:
                write_dashboard(dataset)
            write_listing(self.root, self.watched())

    def named(self, name: str) -> Dataset:
        """Only a plain lower-case name is its own folder's, so none escapes or collides."""
        if not name.strip() or len(name) > MAX_NAME_LENGTH:
            raise InputError(f"A dataset's name needs 1 to {MAX_NAME_LENGTH} characters.")
        slug = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
        folder = slug if slug == name else f"{slug or 'dataset'}.{_hash(name)[:10]}"
        # A folder that has such a name already, on another system, stays in use.
        if DEVICE_NAME.fullmatch(slug) and not (self.root / "datasets" / folder).is_dir():
            folder = f"_{slug}.{_hash(name)[:10]}"
        return Dataset(self.root / "datasets" / folder, name)

    @contextmanager
    def _lock(self, name: str, announce: Announce) -> Iterator[None]:
        folder = self.root / ".locks"
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / f"{name}.lock")
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            announce("Waiting for another run on this dataset to finish.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
