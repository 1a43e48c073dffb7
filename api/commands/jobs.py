"""From a command's arguments and survey.toml to the surveys that it should run."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from tablesurvey.flows.config import DEFAULT_FILE, Config, Job, absolute, anchored, read_config
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.urls import POSTGRES, split_password, url_scheme
from tablesurvey.terminal import note


def config_file(file: Path | None) -> Path | None:
    if file is None and DEFAULT_FILE.is_file():
        note(f"Using the settings in {DEFAULT_FILE}.")
        return DEFAULT_FILE
    return file and file.expanduser()


def load_config(file: Path | None) -> Config:
    return read_config(config_file(file))


def jobs_for(source: str | None, config: Path | None, given: dict[str, Any]) -> list[Job]:
    """The job for a source, or with none, for each dataset of survey.toml."""
    listed, given = load_config(config), anchored(given, Path.cwd())
    return listed.jobs(given) if source is None else [listed.job(source, given)]


def for_prefect(jobs: list[Job]) -> list[Job]:
    """Prefect stores a flow's parameters, so a password moves to the environment."""
    split = [split_password(job.source) for job in jobs]
    passwords = {password for source, password in split if url_scheme(source) in POSTGRES}
    if len(passwords) > 1:
        raise InputError(
            "These databases do not share one password, so their addresses may hold none. "
            "Use password_secret, or PostgreSQL's ~/.pgpass."
        )
    if password := next(iter(passwords), None):
        os.environ["PGPASSWORD"] = password
    return [
        replace(job, source=absolute(source, Path.cwd()))
        for job, (source, _) in zip(jobs, split, strict=True)
    ]
