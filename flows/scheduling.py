"""Recurring surveys as Prefect deployments, served from this process."""

import contextvars
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

import filelock
import msgspec
from httpx import HTTPError
from prefect import get_client, serve
from prefect.client.schemas.filters import (
    DeploymentFilter,
    DeploymentFilterName,
    FlowFilter,
    FlowFilterName,
    FlowRunFilter,
)
from prefect.client.schemas.sorting import FlowRunSort
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Schedule
from prefect.states import State
from prefect.types.entrypoint import EntrypointType

from tablesurvey.flows.cache import key_of
from tablesurvey.flows.config import Job
from tablesurvey.flows.run_form import as_parameters
from tablesurvey.flows.surveys import DATASETS_AT_ONCE, survey
from tablesurvey.flows.timing import Timing
from tablesurvey.tasks.outcomes import InputError

# With the source and the workspace, these settings say what a deployment surveys.
SUBJECT = ("name", "table", "sheet", "query")
WATCH_SECONDS = 3


@contextmanager
def deployments_for(
    jobs: Sequence[Job], timings: Sequence[Timing], workspace: Path
) -> Iterator[list[RunnerDeployment]]:
    """A deployment for each job, under a name that is this process's until the block ends."""
    with ExitStack() as locks:
        deployments = []
        for job, timing in zip(jobs, timings, strict=True):
            parameters = {
                "source": job.source,
                "workspace": str(workspace),
                **as_parameters(msgspec.json.decode(msgspec.json.encode(job.settings))),
            }
            name = locks.enter_context(_claim_name(job, timing, parameters, workspace))
            deployments.append(_deployment(name, timing, parameters))
        yield deployments


@contextmanager
def _claim_name(
    job: Job, timing: Timing, parameters: dict[str, Any], workspace: Path
) -> Iterator[str]:
    """Prefect replaces a deployment of the same name, so a name that is taken gets a suffix."""
    given = job.settings.name or job.settings.table or Path(job.source).stem
    plain = re.sub(r"[^\w -]+", "-", given).strip(" -") or "dataset"
    folder = workspace / "prefect" / "serving"
    folder.mkdir(parents=True, exist_ok=True)
    for name in (plain, f"{plain}-{key_of(parameters, timing)[:6]}"):
        if _surveys_another_source(name, parameters):
            continue
        try:
            lock = filelock.FileLock(folder / f"{key_of(name)}.lock").acquire(timeout=0)
        except filelock.Timeout:
            continue
        with lock:
            yield name
        return
    raise InputError(f"Another process serves this very schedule of {given}. Stop that one first.")


def _surveys_another_source(name: str, parameters: dict[str, Any]) -> bool:
    def subject(of: dict[str, Any]) -> list[object]:
        settings = of.get("settings") or {}
        return [of.get("source"), of.get("workspace"), *map(settings.get, SUBJECT)]

    with get_client(sync_client=True) as client:
        try:
            existing = client.read_deployment_by_name(f"{survey.name}/{name}")
        except ObjectNotFound:
            return False
    return subject(existing.parameters) != subject(parameters)


def _deployment(name: str, timing: Timing, parameters: dict[str, Any]) -> RunnerDeployment:
    try:
        return RunnerDeployment.from_flow(
            survey,
            name=name,
            description="Survey one source on a schedule. New content becomes a new version.",
            schedules=[Schedule(timing.interval, timing.cron, timezone=timing.timezone)],
            parameters=parameters,
            concurrency_limit=1,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
    except ValueError:
        if timing.cron is None:
            raise
        raise InputError(
            f"{timing.cron!r} is not a cron expression. '0 6 * * *' is every day at six."
        ) from None


def serve_deployments(
    deployments: Sequence[RunnerDeployment], report: Callable[[str], None]
) -> None:
    """Runs until it is interrupted, and then pauses the schedules. Each run's end is reported."""
    stopped = threading.Event()
    names = [deployment.name for deployment in deployments]
    watch = partial(contextvars.copy_context().run, _watch, names, report, stopped)
    threading.Thread(target=watch, daemon=True).start()
    try:
        serve(*deployments, limit=DATASETS_AT_ONCE, print_starting_message=False)
    finally:
        stopped.set()


def _watch(names: list[str], report: Callable[[str], None], stopped: threading.Event) -> None:
    """The server is asked, since a run that is killed cannot speak for itself."""
    since, seen = datetime.now(UTC), set[UUID]()
    with get_client(sync_client=True) as client:
        while not stopped.wait(WATCH_SECONDS):
            with suppress(HTTPError):  # Prefect's runner says so when the server is down.
                runs = client.read_flow_runs(
                    flow_filter=FlowFilter(name=FlowFilterName(any_=[survey.name])),
                    deployment_filter=DeploymentFilter(name=DeploymentFilterName(any_=names)),
                    flow_run_filter=FlowRunFilter.model_validate({"end_time": {"after_": since}}),
                    sort=FlowRunSort.END_TIME_DESC,
                )
                for run in reversed(runs):
                    if run.state and run.end_time and run.state.id not in seen:
                        report(_line(run.name, run.state, run.end_time))
                seen = {run.state.id for run in runs if run.state}
                since = max([since, *(run.end_time for run in runs if run.end_time)])


def _line(name: str, state: State, ended: datetime) -> str:
    """A completed run's message is its name, unless it has been given another."""
    said = name if state.message in (None, name) else f"{name}: {state.message}"
    return f"{ended.astimezone():%Y-%m-%d %H:%M:%S}  {state.name:<9}  {' '.join(said.split())}"
