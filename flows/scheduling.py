"""Recurring surveys as Prefect deployments, served from this process."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from prefect import serve
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Schedule
from prefect.types.entrypoint import EntrypointType

from tablesurvey.flows.config import Job
from tablesurvey.flows.surveys import DATASETS_AT_ONCE, survey
from tablesurvey.flows.timing import Timing
from tablesurvey.tasks.outcomes import InputError


def deployment_for(job: Job, timing: Timing, workspace: Path) -> RunnerDeployment:
    name = job.settings.name or job.settings.table or Path(job.source).stem
    try:
        return RunnerDeployment.from_flow(
            survey,
            name=re.sub(r"[^\w -]+", "-", name).strip(" -") or "dataset",
            schedules=[Schedule(timing.interval, timing.cron, timezone=timing.timezone)],
            parameters={
                "source": job.source,
                "workspace": str(workspace),
                "settings": msgspec.json.decode(msgspec.json.encode(job.settings)),
            },
            concurrency_limit=1,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
    except ValueError:
        if timing.cron is None:
            raise
        raise InputError(
            f"{timing.cron!r} is not a cron expression. '0 6 * * *' is every day at six."
        ) from None


def serve_deployments(deployments: Sequence[RunnerDeployment]) -> None:
    """Runs until it is interrupted, and then pauses the schedules."""
    serve(*deployments, limit=DATASETS_AT_ONCE, print_starting_message=False)
