"""The Prefect flows: one survey, a comparison of variants, and many datasets at once."""

import contextvars
import os
import shutil
import threading
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import cast

from prefect import flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.exceptions import FailedRun
from prefect.settings import PREFECT_API_URL
from prefect.states import State

from tablesurvey.flows.artifacts import announce, report_address
from tablesurvey.flows.attempts import recorded
from tablesurvey.flows.config import Job, read_config
from tablesurvey.flows.connection import running_folder, serves_reports
from tablesurvey.flows.executor import Finished, Progress
from tablesurvey.flows.ingesting import Scratch, read_source
from tablesurvey.flows.liveness import crash_dead_runs, registered
from tablesurvey.flows.next_run import next_scheduled_run
from tablesurvey.flows.orchestration import TaskSubmitter
from tablesurvey.flows.pool import step_pool
from tablesurvey.flows.run_form import MoreSettings, form_field, with_first
from tablesurvey.flows.run_status import RunLabel, failed, surveyed
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.entry import Published
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.flows.task_runners import WorkerWatch, dask_runner, local_runner
from tablesurvey.flows.unchanged import Memo
from tablesurvey.flows.worker import Worker
from tablesurvey.reports.quarto import Quarto, Standby, locate
from tablesurvey.tasks.ingest import Fetched, Precedent
from tablesurvey.tasks.options.recipes import RECIPES
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.urls import POSTGRES, split_password, url_scheme

# Each survey uses every core for part of its run; more at once would only take more memory.
DATASETS_AT_ONCE = 2
DEFAULTS = Settings()
ALL_DATASETS = "all datasets"
ANALYSIS = "tablesurvey.flows.publishing"

SOURCE = form_field("Source", 0)
TARGET = form_field("Target", 1, "")
VARIANTS = form_field("Variants", 2, ())
ALL_VARIANTS = form_field("Variants", 2, tuple(RECIPES))
IGNORE = form_field("Ignore", 3, ())
WHERE = form_field("Where", 4, "")
BASELINE = form_field("Baseline", 5, "")
WORKSPACE = form_field("Workspace", 6, "surveys")
MORE_SETTINGS = form_field("More settings", 7, DEFAULTS)

# Flow parameters are stored, so a caller's display reaches the flow this way.
LISTENER: contextvars.ContextVar[Progress | None] = contextvars.ContextVar("listener", default=None)
# And so do a Quarto and a worker process that the caller has started early.
WORKER: contextvars.ContextVar[Worker | None] = contextvars.ContextVar("worker", default=None)
QUARTO: contextvars.ContextVar[Standby | None] = contextvars.ContextVar("quarto", default=None)
# Only the main thread gets a Ctrl-C, and passes it on to the surveys on other threads by this.
_INTERRUPTED: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("interrupted")


class _Logged(Progress):
    def note(self, message: str) -> None:
        get_run_logger().info(message)


@flow(
    name="survey",
    description="Explain a table, compare it with its last version, and store the report.",
    persist_result=False,
)
def survey(
    source: str = SOURCE,
    workspace: str = WORKSPACE,
    settings: MoreSettings = MORE_SETTINGS,
    *,
    target: str = TARGET,
    variants: tuple[str, ...] = VARIANTS,
    ignore: tuple[str, ...] = IGNORE,
    where: str = WHERE,
    baseline: str = BASELINE,
) -> Published:
    """Survey a table, and store the report as a version of its dataset.

    Args:
        source: A file, folder, glob, database file, or postgresql:// address with no password.
        target: The column whose drivers to find, if any. It stays out of the clustering.
        variants: The variants to compare; by default auto, standard and rank.
        ignore: Columns to drop from the survey.
        where: An SQL condition that rows must meet to be surveyed, such as year > 2020.
        baseline: The version to compare with, such as v1; by default the last sound one.
        workspace: The folder that holds stored surveys and the cache.
        settings: The other settings of survey.toml. Every one may be left alone.

    Returns:
        The stored version, with its `report`, `document` and `alarms`.

    Raises:
        InputError: The source or a setting is wrong.

    Examples:
        >>> survey("data/penguins.csv", variants=("auto",)).name
        'penguins'
    """
    first = {"target": target, "ignore": ignore, "where": where, "baseline": baseline}
    return _survey(source, workspace, with_first(settings, variants=variants, **first))


@flow(
    name="compare-variants",
    description="Survey a table under several variants, and see which one to use.",
    persist_result=False,
)
def compare_variants(
    source: str = SOURCE,
    variants: tuple[str, ...] = ALL_VARIANTS,
    workspace: str = WORKSPACE,
    settings: MoreSettings = MORE_SETTINGS,
    *,
    target: str = TARGET,
    ignore: tuple[str, ...] = IGNORE,
    where: str = WHERE,
    baseline: str = BASELINE,
) -> Published:
    """Survey a table under several variants, side by side.

    Args:
        source: A file, folder, glob, database file, or postgresql:// address with no password.
        target: The column whose drivers to find, if any. It stays out of the clustering.
        variants: The variants to compare. The first leads.
        ignore: Columns to drop from the survey.
        where: An SQL condition that rows must meet to be surveyed, such as year > 2020.
        baseline: The version to compare with, such as v1; by default the last sound one.
        workspace: The folder that holds stored surveys and the cache.
        settings: The other settings of survey.toml. Every one may be left alone.

    Returns:
        The stored version, with its `report`, `document` and `alarms`.

    Raises:
        InputError: The source or a setting is wrong.

    Examples:
        >>> len(compare_variants("data/penguins.csv", ("auto", "rank")).document["variants"])
        2
    """
    if variants == tuple(RECIPES) and settings.variants != DEFAULTS.variants:
        variants = settings.variants
    first = {"target": target, "ignore": ignore, "where": where, "baseline": baseline}
    return _survey(source, workspace, with_first(settings, variants=variants, **first))


@flow(
    name="survey-datasets",
    description="Survey every dataset of a survey.toml. One that fails does not stop the others.",
    persist_result=False,
)
def survey_datasets(
    config: str = form_field("Settings file", 0, "survey.toml"), workspace: str = WORKSPACE
) -> list[str] | State:
    """Survey every dataset of a survey.toml. One that fails does not stop the others.

    Args:
        config: The file that lists the datasets.
        workspace: The folder that holds stored surveys and the cache.

    Returns:
        The datasets' names, or a failed state that names those that failed.

    Raises:
        InputError: The file is not valid.

    Examples:
        >>> survey_datasets("data/survey.toml")
        ['penguins', 'students']
    """
    label = RunLabel(ALL_DATASETS)
    try:
        states = _survey_each(read_config(Path(config)).jobs({}), workspace)
    except Exception as error:
        return failed(error)
    done = {name: state.result() for name, state in states.items() if state.is_completed()}
    for name, published in done.items():
        for alarm in published.alarms:
            get_run_logger().warning(f"Alarm in {name}: {alarm['text']}")
    headline, tags = ALL_DATASETS, []
    if alarmed := [name for name, published in done.items() if published.alarms]:
        headline, tags = f"{headline}: alarms in {', '.join(alarmed)}", ["alarm"]
    elif len(done) == len(states) and not any(published.is_new for published in done.values()):
        headline, tags = f"{headline}: unchanged", ["unchanged"]
    state = label.completed(list(states), headline, tags)
    if lost := [name for name in states if name not in done]:
        message = f"{len(lost)} of {len(states)} datasets failed: {', '.join(lost)}"
        return failed(FailedRun(message))
    return state


def _survey_each(jobs: list[Job], workspace: str) -> dict[str, State]:
    sources = [_without_password(job.source) for job in jobs]
    interrupted = threading.Event()
    import_module(ANALYSIS)  # Two threads that import its parts could lock each other.

    def run(source: str, settings: Settings) -> State:
        _INTERRUPTED.set(interrupted)
        return survey(source, workspace, settings, return_state=True)

    pool = ThreadPoolExecutor(DATASETS_AT_ONCE)
    with _registered(Workspace.at(workspace)):
        try:
            runs = {
                str(job.settings.name): pool.submit(
                    contextvars.copy_context().run, run, source, job.settings
                )
                for job, source in zip(jobs, sources, strict=True)
            }
            wait(runs.values())
        finally:
            interrupted.set()
            pool.shutdown(wait=False, cancel_futures=True)
    return {name: run.result() for name, run in runs.items()}


def _survey(source: str, folder: str, settings: Settings) -> Published:
    """Returns the run's last state, for which Prefect gives the caller its result or its error."""
    workspace = Workspace.at(folder)
    try:
        with _registered(workspace):
            label = RunLabel(settings.name or Path(_without_password(source)).stem)
            settings.check()
            steps = partial(_run_steps, _without_password(source), workspace, settings, label)
            published = recorded(steps, workspace, source, settings, next_scheduled_run())
            announce(published, workspace)
            state = surveyed(label, published, report_address(published, workspace))
    except Exception as error:
        state = failed(error)
    return cast(Published, state)


def _run_steps(source: str, workspace: Workspace, settings: Settings, label: RunLabel) -> Published:
    progress = LISTENER.get() or _Logged()
    memo = Memo.of(workspace, settings)
    with (
        workspace.cache.run_folder(settings.cache_mb * 1e6) as passing,
        ThreadPoolExecutor(1) as importer,  # It ends before a failure is recorded, which imports.
        ExitStack() as held,  # The runners stop first, while their steps still have all this.
        local_runner() as local,
        dask_runner(settings.dask) if settings.dask else nullcontext() as dask,
    ):
        if dask:  # A temporary folder is its owner's alone, and a worker may be another user.
            shutil.copymode(passing.parent, passing)
        watch = dask and WorkerWatch(dask, progress.note)

        def check() -> None:
            if _INTERRUPTED.get(threading.Event()).is_set():
                raise KeyboardInterrupt
            if watch:
                watch.check()

        # Results hold rows, so a private run caches none, and its copy of the table ends with it.
        cache = None if settings.private else workspace.cache
        scratch = Scratch(passing, cache.files if cache else passing, is_shared=dask is not None)
        reader = local if dask is None or _has_password_here(source) else dask
        with closing(TaskSubmitter(reader, cache, progress, check)) as submit:
            try:
                recall = memo.recall if dask else partial(_recall_and_import, memo, importer)
                ingested = read_source(submit, source, settings, scratch, recall)
            except Finished as finished:
                return cast(Published, finished.args[0])
            # An unchanged source needs none of the analysis, which takes half a second to import.
            from tablesurvey.flows.publishing import claim_version, survey_version

            if dask:
                submit.runner = dask
            else:
                submit.pool = held.enter_context(step_pool(Progress(), WORKER.get()))
            quarto = QUARTO.get() or locate(
                settings.quarto, settings.download_quarto, progress.note
            )
            version = held.enter_context(
                claim_version(workspace, ingested, settings, progress.note)
            )
            label.show(f"{version.dataset.name} v{version.number}")
            # New content is sure to be rendered, so Quarto can load while it is analysed.
            if isinstance(quarto, Quarto) and version.is_new and dask is None:
                quarto = held.enter_context(Standby(quarto))
            published = survey_version(submit, ingested, version, settings, scratch, quarto)
            computed, cached = submit.cacheable(hit=False), submit.cacheable(hit=True)
        published = replace(published, computed=computed, cached=cached)
        memo.keep(ingested.fetched.result(), published)
        return published


def _recall_and_import(memo: Memo, importer: Executor, fetched: Fetched) -> Precedent | None:
    """Once the source is known to have changed, the analysis is imported while it is read."""
    precedent = memo.recall(fetched)
    importer.submit(import_module, ANALYSIS)
    return precedent


def _has_password_here(source: str) -> bool:
    """Dask's traffic is in the clear, so the process that has the password reads the database."""
    return url_scheme(source) in POSTGRES and "PGPASSWORD" in os.environ


def _registered(workspace: Workspace) -> AbstractContextManager[None]:
    """The workspace's server looks for dead runs by itself. For any other, the next run does."""
    context, api_url = FlowRunContext.get(), PREFECT_API_URL.value()
    assert context and context.flow_run
    folder = running_folder(workspace.root, api_url)
    if not serves_reports(workspace.root, api_url):
        crash_dead_runs(folder)
    return registered(folder, context.flow_run.id)


def _without_password(source: str) -> str:
    if split_password(source)[1] is not None:
        raise InputError(
            "Prefect stores a flow's parameters, so the source must not hold a password. "
            "Put it in PGPASSWORD, or in a Secret block named by password_secret."
        )
    return source
