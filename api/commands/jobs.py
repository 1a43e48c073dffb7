"""From a command's arguments and survey.toml to the surveys that it should run."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from tablesurvey.flows.config import DEFAULT_FILE, Config, Job, absolute, anchored, read_config
from tablesurvey.tasks.urls import split_password
from tablesurvey.terminal import note


def load_config(file: Path | None) -> Config:
    if file is None and DEFAULT_FILE.is_file():
        note(f"Using the settings in {DEFAULT_FILE}.")
        file = DEFAULT_FILE
    return read_config(file)


def jobs_for(source: str | None, config: Path | None, given: dict[str, Any]) -> list[Job]:
    """The job for a source, or with none, for each dataset of survey.toml."""
    listed, given = load_config(config), anchored(given, Path.cwd())
    return listed.jobs(given) if source is None else [listed.job(source, given)]


def for_prefect(job: Job) -> Job:
    """Prefect stores a flow's parameters, so a password moves to the environment."""
    source, password = split_password(job.source)
    if password is not None:
        os.environ["PGPASSWORD"] = password
    return replace(job, source=absolute(source, Path.cwd()))
