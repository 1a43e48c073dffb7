"""survey.toml: settings for every survey, and named datasets with sources and schedules."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tablesurvey.flows.settings import Settings, make_settings
from tablesurvey.tasks.outcomes import InputError

PathLike = str | os.PathLike[str]

DEFAULT_FILE = Path("survey.toml")
TIMING = ("cron", "interval", "timezone")


@dataclass(frozen=True)
class Job:
    """One source, with the settings to survey it by and, if it recurs, when."""

    source: str
    settings: Settings
    timing: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    shared: dict[str, Any] = field(default_factory=dict)
    datasets: dict[str, dict[str, Any]] = field(default_factory=dict)

    def job(self, source: str, given: Mapping[str, Any]) -> Job:
        """`source` may be a dataset's name. What is `given` overrules the file."""
        name = source if source in self.datasets else given.get("name")
        if name is None:
            here = absolute(source, Path.cwd())
            name = next((n for n, d in self.datasets.items() if d["source"] == here), None)
        own = {"name": name, **self.datasets[name]} if name in self.datasets else {}
        values = {**self.shared, **own, **given}
        if given.keys() & {"cron", "interval"}:
            values = {k: v for k, v in values.items() if k not in TIMING[:2] or k in given}
        listed = values.pop("source", None)
        timing = {key: str(values.pop(key)) for key in TIMING if key in values}
        return Job(listed if source == name and listed else source, make_settings(values), timing)

    def jobs(self, given: Mapping[str, Any]) -> list[Job]:
        if not self.datasets:
            raise InputError(
                "Name a source, or list datasets in survey.toml as [datasets.NAME], "
                'each with source = "...".'
            )
        if "name" in given:
            raise InputError("A name needs a source: the datasets of survey.toml have their own.")
        return [self.job(name, given) for name in self.datasets]


def read_config(file: Path | None) -> Config:
    """Paths in the file are relative to it. Every part is checked, used or not."""
    if file is None:
        return Config()
    try:
        shared = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the settings in {file}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{file} is not valid TOML in UTF-8: {error}.") from None
    datasets = shared.pop("datasets", {})
    if not isinstance(datasets, dict) or not all(
        isinstance(own, dict) and isinstance(own.get("source"), str) for own in datasets.values()
    ):
        raise InputError(f'In {file}, write each dataset as [datasets.NAME] with source = "...".')
    if datasets and "name" in shared:
        raise InputError(f"In {file}, one name cannot stand for all the datasets; remove it.")
    folder = file.resolve().parent
    config = Config(
        anchored(shared, folder), {name: anchored(own, folder) for name, own in datasets.items()}
    )
    try:
        make_settings({key: value for key, value in shared.items() if key not in TIMING})
        for name in datasets:
            config.job(name, {})
    except InputError as error:
        raise InputError(f"In {file}: {error}") from None
    return config


def anchored(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The values with their paths made absolute, so that they hold in any working folder."""
    paths = {key: values.get(key) for key in ("source", "hierarchies")}
    if re.search(r"[/\\]", str(values.get("quarto"))):
        paths["quarto"] = values["quarto"]
    return {**values, **{k: absolute(v, folder) for k, v in paths.items() if isinstance(v, str)}}


def absolute(source: str, folder: Path) -> str:
    return source if "://" in source else str(folder / Path(source).expanduser())
