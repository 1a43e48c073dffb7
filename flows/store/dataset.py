"""A dataset's ordered history of surveys. One rename adds a survey; only a repair changes one."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from tablesurvey.flows.store.entry import Entry
from tablesurvey.flows.store.integrity import DamagedSurvey, naming_damage, verify, write_manifest
from tablesurvey.tasks.files import rename, write_file
from tablesurvey.tasks.outcomes import InputError

FORMAT = 1
SURVEY_FOLDER = re.compile(r"v(\d+)/\w+")

Announce = Callable[[str], None]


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
        return cls(folder, cls(folder, folder.name).history().name)

    def history(self) -> History:
        return self._stored_history() or self._recovered_history()

    def surveys(self) -> list[str]:
        """The folders of the surveys, damaged ones too, in the order in which they last ran."""
        return [survey for survey in self.history().surveys if (self.folder / survey).is_dir()]

    def entries(self) -> list[Entry]:
        """Those of the surveys whose record can be read."""
        entries = []
        for survey in self.surveys():
            with suppress(DamagedSurvey):
                entries.append(self._entry(survey))
        return entries

    def versions(self, announce: Announce) -> list[Entry]:
        """The latest survey of each version, in the order of their runs, less the damaged."""
        if self._stored_history() is None:
            announce(f"{self.folder / 'history.json'} is damaged. The next survey repairs it.")
        entries = []
        for survey in self._latest_of_each_version():
            try:
                verify(self.folder / survey, quick=True)
                entries.append(self._entry(survey))
            except DamagedSurvey as damage:
                announce(str(damage))
        return entries

    def find(self, version: str | None) -> Entry:
        """The latest survey of a version written as `v2` or `2`, or of any."""
        surveys = self._latest_of_each_version()
        for survey in reversed(surveys):
            if version is None or version.lower().removeprefix("v") == str(_version_of(survey)):
                return self._entry(survey)
        known = ", ".join(f"v{number}" for number in sorted(map(_version_of, surveys))) or "none"
        raise InputError(f"{self.name!r} has no version {version}. Its versions: {known}.")

    def number(self, digest: str, fingerprint: str) -> int:
        """The version with that content, or the next one.

        The same bytes read under other settings are the same content, and so are other bytes
        that give the same table.
        """
        surveys = self.surveys()
        for survey in surveys:
            record = self._salvage(survey, "entry.json")
            known = record.get("digest") or self._salvage(survey, "source.json").get("digest")
            if known == digest or record.get("fingerprint") == fingerprint:
                return _version_of(survey)
        return max(map(_version_of, surveys), default=0) + 1

    def baseline(
        self, number: int, pinned: str | None, load: Callable[[Path], object], announce: Announce
    ) -> Entry | None:
        """The pinned version, or else the latest survey of other content that `load` can read."""
        if pinned is not None:
            return None if pinned.lower().removeprefix("v") == str(number) else self.find(pinned)
        for survey in reversed(self.surveys()):
            if _version_of(survey) != number:
                try:
                    load(self.folder / survey)
                    return self._entry(survey)
                except DamagedSurvey as damage:
                    announce(f"{damage} This run is not compared with it.")
        return None

    def path(self, entry: Entry) -> Path:
        return self.folder / entry.folder

    def publish(self, entry: Entry, origins: tuple[str, ...], fill: Callable[[Path], None]) -> bool:
        """Make the survey the latest, storing it unless it is there and whole.

        The caller holds the lock. Returns whether it was stored.
        """
        for leftover in self.folder.glob(".building*"):
            shutil.rmtree(leftover)
        final, building = self.path(entry), self.folder / ".building"
        with suppress(DamagedSurvey):
            verify(final)
            self._list(entry, origins)
            return False
        try:
            built = building / final.name
            built.mkdir(parents=True)
            fill(built)
            (built / "entry.json").write_bytes(msgspec.json.format(msgspec.json.encode(entry)))
            write_manifest(built)
            _flush(built)
            self._list(entry, origins)
            if final.exists():
                rename(final, building / "damaged")
            if final.parent.exists():
                rename(built, final)
            else:
                rename(building, final.parent)
        finally:
            shutil.rmtree(building, ignore_errors=True)
        return True

    def _list(self, entry: Entry, origins: tuple[str, ...]) -> None:
        history = self.history()
        others = (survey for survey in history.surveys if survey != entry.folder)
        updated = replace(
            history,
            origins=tuple(dict.fromkeys((*history.origins, *origins))),
            surveys=(*others, entry.folder),
        )
        if updated != self._stored_history():
            text = msgspec.json.format(msgspec.json.encode(updated))
            write_file(self.folder / "history.json", text)

    def _latest_of_each_version(self) -> list[str]:
        surveys = self.surveys()
        latest = {_version_of(survey): survey for survey in surveys}
        return [survey for survey in surveys if latest[_version_of(survey)] == survey]

    def _entry(self, survey: str) -> Entry:
        with naming_damage(self.folder / survey, "entry.json"):
            stored = (self.folder / survey / "entry.json").read_bytes()
            return replace(msgspec.json.decode(stored, type=Entry), folder=survey)

    def _stored_history(self) -> History | None:
        """None if it is missing or damaged, as is one that names a folder outside the dataset."""
        try:
            history = msgspec.json.decode((self.folder / "history.json").read_bytes(), type=History)
        except (FileNotFoundError, ValueError, msgspec.DecodeError):
            return None
        if history.format > FORMAT:
            raise InputError(f"{self.folder} was written by a later tablesurvey. Upgrade it.")
        return history if all(map(SURVEY_FOLDER.fullmatch, history.surveys)) else None

    def _recovered_history(self) -> History:
        """What the surveys' own files tell, in the order in which they were stored."""
        found = (path.relative_to(self.folder).as_posix() for path in self.folder.glob("v*/*"))
        surveys = sorted(
            filter(SURVEY_FOLDER.fullmatch, found),
            key=lambda survey: (self._salvage(survey, "entry.json").get("created", ""), survey),
        )
        names = (self._salvage(s, "survey.json").get("dataset", {}).get("name") for s in surveys)
        origins = (self._salvage(survey, "source.json").get("origin") for survey in surveys)
        name = next(filter(None, names), self.name)
        return History(name, tuple(dict.fromkeys(filter(None, origins))), tuple(surveys))

    def _salvage(self, survey: str, name: str) -> dict[str, Any]:
        try:
            return msgspec.json.decode((self.folder / survey / name).read_bytes(), type=dict)
        except (OSError, ValueError, msgspec.DecodeError):
            return {}


def _version_of(survey: str) -> int:
    return int(survey.partition("/")[0].removeprefix("v"))


def _flush(folder: Path) -> None:
    """After a power cut, a renamed folder could otherwise hold empty files."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
