"""A dataset's ordered history of surveys. One rename adds a survey; only a repair changes one."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from tablesurvey.flows.store.entry import Entry, Published, read_entry
from tablesurvey.flows.store.integrity import DamagedSurvey, read_if_whole, verify, write_manifest
from tablesurvey.tasks.files import rename, write_file
from tablesurvey.tasks.outcomes import InputError

FORMAT = 1
SURVEY_FOLDER = re.compile(r"v(\d+)/\w+")
# The settings that choose other rows of the same source, and with them those that count rows
# otherwise. A survey is compared only with surveys that have the same.
ROW_SETTINGS = ("where", "query", "per")
SCOPE_SETTINGS = (*ROW_SETTINGS, "weight")

Announce = Callable[[str], None]


@dataclass(frozen=True)
class History:
    name: str
    origins: tuple[str, ...] = ()  # the sources that have been surveyed under this name
    # Oldest first. A folder is listed before it is renamed into place, so one may be absent.
    surveys: tuple[str, ...] = ()
    format: int = FORMAT
    accepted: tuple[str, ...] = ()  # the surveys whose changes the user took as the new normal


@dataclass(frozen=True)
class Dataset:
    folder: Path
    name: str

    @classmethod
    def stored_in(cls, folder: Path) -> "Dataset":
        return cls(folder, cls(folder, folder.name).history().name)

    @classmethod
    def of(cls, published: Published) -> "Dataset":
        return cls(published.folder.parents[1], published.name)

    def history(self) -> History:
        return self._stored_history() or self._recovered_history()

    def surveys(self) -> list[str]:
        """The folders of the surveys, damaged ones too, in the order in which they last ran."""
        return [survey for survey in self.history().surveys if (self.folder / survey).is_dir()]

    def entries(self, surveys: Sequence[str] | None = None) -> list[Entry]:
        """Those of the surveys, by default all, whose record can be read."""
        entries = []
        for survey in self.surveys() if surveys is None else surveys:
            with suppress(DamagedSurvey):
                entries.append(self.entry(survey))
        return entries

    def versions(self, announce: Announce) -> list[Entry]:
        """The survey that stands for each arrival or return of a version, less the damaged."""
        if self._stored_history() is None:
            announce(f"{self.folder / 'history.json'} is damaged. The next survey repairs it.")
        entries = []
        for survey in self.standing():
            try:
                verify(self.folder / survey, quick=True)
                entries.append(self.entry(survey))
            except DamagedSurvey as damage:
                announce(str(damage))
        return entries

    def find(self, version: str | None) -> Entry:
        """The survey of a version written as `v2` or `2`, as it first came, or else the latest."""
        surveys = self.standing()
        for survey in surveys if version else reversed(surveys):
            if version is None or version.lower().removeprefix("v") == str(_version_of(survey)):
                return self.entry(survey)
        known = ", ".join(f"v{number}" for number in sorted({*map(_version_of, surveys)})) or "none"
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

    def before(self, number: int, settings: Mapping[str, Any]) -> list[str]:
        """The surveys that a new one of this version follows: one for each event of its scope."""
        events = _events(self._within(_pick(settings, SCOPE_SETTINGS)))
        return [event[-1] for event in events[: -1 if _ends_with(events, number) else None]]

    def up_to(self, survey: str) -> list[str]:
        """The surveys that this one followed, and itself."""
        surveys = self._within(self._settings(survey, SCOPE_SETTINGS))
        return [event[-1] for event in _events(surveys[: surveys.index(survey) + 1])]

    def accepted(self) -> set[str]:
        """The surveys that were accepted, with the others of their events."""
        if not (chosen := set(self.history().accepted)):
            return set()
        scopes = {self._settings(survey, SCOPE_SETTINGS) for survey in chosen}
        events = (event for scope in scopes for event in _events(self._within(scope)))
        return {survey for event in events if chosen & {*event} for survey in event}

    def accept(self, entry: Entry) -> None:
        """The caller holds the lock."""
        history = self.history()
        self._store(replace(history, accepted=(*dict.fromkeys((*history.accepted, entry.folder)),)))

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
        self._store(updated)

    def _store(self, history: History) -> None:
        if history != self._stored_history():
            text = msgspec.json.format(msgspec.json.encode(history))
            write_file(self.folder / "history.json", text)

    def standing(self) -> list[str]:
        """The latest survey of each event. One of chosen rows stands only for a version that has
        no survey of all its rows, and a damaged one only until its version returns.
        """
        chosen = {survey: self._settings(survey, ROW_SETTINGS) for survey in self.surveys()}
        own = {_version_of(survey): rows for survey, rows in reversed(chosen.items())}
        own |= {_version_of(survey): rows for survey, rows in chosen.items() if not any(rows)}
        events = _events([s for s, rows in chosen.items() if rows == own[_version_of(s)]])
        last = {_version_of(event[-1]): event[-1] for event in events}
        surveys = (event[-1] for event in events)
        return [s for s in surveys if s == last[_version_of(s)] or self._is_whole(s)]

    def _is_whole(self, survey: str) -> bool:
        with suppress(DamagedSurvey):
            verify(self.folder / survey, quick=True)
            return True
        return False

    def _within(self, scope: tuple[object, ...]) -> list[str]:
        return [s for s in self.surveys() if self._settings(s, SCOPE_SETTINGS) == scope]

    def _settings(self, survey: str, names: tuple[str, ...]) -> tuple[object, ...]:
        return _pick(self._salvage(survey, "source.json").get("settings", {}), names)

    def entry(self, survey: str) -> Entry:
        return replace(read_entry(self.folder / survey), folder=survey)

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
        return read_if_whole(self.folder / survey / name, dict) or {}


def _pick(settings: Mapping[str, Any], names: tuple[str, ...]) -> tuple[object, ...]:
    return tuple(" ".join(str(settings.get(name) or "").split()) for name in names)


def _events(surveys: list[str]) -> list[list[str]]:
    """Surveys of one version in a row are one event. Its return after another is a new one."""
    return [list(event) for _, event in groupby(surveys, _version_of)]


def _ends_with(events: list[list[str]], number: int) -> bool:
    return bool(events) and _version_of(events[-1][0]) == number


def _version_of(survey: str) -> int:
    return int(survey.partition("/")[0].removeprefix("v"))


def _flush(folder: Path) -> None:
    """After a power cut, a renamed folder could otherwise hold empty files."""
    for path in folder.rglob("*"):
        # A shared file is on the disk already, and may be another user's.
        if path.is_file() and path.stat().st_nlink == 1:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
