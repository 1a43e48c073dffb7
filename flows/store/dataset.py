"""A dataset's ordered history of surveys. One rename adds a survey; nothing else changes one."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import msgspec

from tablesurvey.flows.store.entry import Entry
from tablesurvey.tasks.outcomes import InputError

T = TypeVar("T")

FORMAT = 1


@dataclass(frozen=True)
class History:
    name: str
    origins: tuple[str, ...] = ()  # the sources that have been surveyed under this name
    # Oldest first. A folder is listed before it is renamed into place, so one may be absent.
    surveys: tuple[str, ...] = ()
    format: int = FORMAT


@dataclass(frozen=True)
class Dataset:
    folder: Path
    name: str

    @classmethod
    def stored_in(cls, folder: Path) -> "Dataset":
        return cls(folder, _decode(folder / "history.json", History).name)

    def history(self) -> History:
        file = self.folder / "history.json"
        history = _decode(file, History) if file.exists() else History(self.name)
        if history.format > FORMAT:
            raise InputError(f"{self.folder} was written by a later tablesurvey. Upgrade it.")
        return history

    def entries(self) -> list[Entry]:
        """The surveys in the order in which they were last run."""
        files = (self._inside(survey) / "entry.json" for survey in self.history().surveys)
        return [_decode(file, Entry) for file in files if file.exists()]

    def versions(self) -> list[Entry]:
        """The latest survey of each version, by number."""
        latest = {entry.version: entry for entry in self.entries()}
        return [latest[version] for version in sorted(latest)]

    def find(self, version: str | None) -> Entry:
        """The latest survey of a version written as `v2` or `2`, or of any."""
        entries = self.entries()
        for entry in reversed(entries):
            if version is None or version.lower().removeprefix("v") == str(entry.version):
                return entry
        known = ", ".join(f"v{entry.version}" for entry in self.versions()) or "none"
        raise InputError(f"{self.name!r} has no version {version}. Its versions: {known}.")

    def number(self, digest: str, fingerprint: str) -> int:
        """The version with that content, or the next one.

        The same bytes read under other settings are the same content, and so are other bytes
        that give the same table.
        """
        entries = self.entries()
        same = (e.version for e in entries if e.digest == digest or e.fingerprint == fingerprint)
        return next(same, max((entry.version for entry in entries), default=0) + 1)

    def baseline(self, number: int, pinned: str | None) -> Entry | None:
        """The pinned version, or else the latest survey of other content."""
        if pinned is None:
            return next((e for e in reversed(self.entries()) if e.version != number), None)
        if pinned.lower().removeprefix("v") == str(number):
            return None
        return self.find(pinned)

    def path(self, entry: Entry) -> Path:
        return self._inside(entry.folder)

    def publish(self, entry: Entry, origins: tuple[str, ...], fill: Callable[[Path], None]) -> bool:
        """Make the survey the latest, storing it if it is new. The caller holds the lock.

        Returns whether it was new.
        """
        for leftover in self.folder.glob(".building*"):
            shutil.rmtree(leftover)
        final, building = self.path(entry), self.folder / ".building"
        is_new = not final.exists()
        try:
            if is_new:
                built = building / final.name
                built.mkdir(parents=True)
                fill(built)
                (built / "entry.json").write_bytes(msgspec.json.format(msgspec.json.encode(entry)))
                _flush(built)
            self._list(entry, origins)
            if is_new and final.parent.exists():
                built.rename(final)
            elif is_new:
                building.rename(final.parent)
        finally:
            shutil.rmtree(building, ignore_errors=True)
        return is_new

    def _list(self, entry: Entry, origins: tuple[str, ...]) -> None:
        history = self.history()
        others = (survey for survey in history.surveys if survey != entry.folder)
        updated = replace(
            history,
            origins=tuple(dict.fromkeys((*history.origins, *origins))),
            surveys=(*others, entry.folder),
        )
        if updated != history:
            text = msgspec.json.format(msgspec.json.encode(updated))
            replace_file(self.folder / "history.json", text)

    def _inside(self, survey: str) -> Path:
        if not (self.folder / survey).resolve().is_relative_to(self.folder.resolve()):
            raise InputError(f"The history in {self.folder} names a folder outside it.")
        return self.folder / survey


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, whatever happens. The caller holds a lock."""
    draft = path.with_name(f".{path.name}")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _flush(folder: Path) -> None:
    """After a power cut, a renamed folder could otherwise hold empty files."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())


def _decode(file: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(file.read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise InputError(f"{file} is damaged ({error}). Restore it from a copy.") from None
