"""The commands that survey: run and compare."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tablesurvey.commands.failures import ALARM, EXPECTED, report_failure
from tablesurvey.commands.jobs import config_file, for_prefect, jobs_for
from tablesurvey.commands.options import config_option, json_option, options_for, workspace_option
from tablesurvey.flows.config import Job
from tablesurvey.flows.executor import Progress
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.tuning import importing
from tablesurvey.reports.quarto import Standby, locate
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.urls import url_scheme
from tablesurvey.terminal import note, print_json, print_sentences, printable, showing_progress

if TYPE_CHECKING:
    from tablesurvey.flows.connection import Server
    from tablesurvey.flows.store.entry import Published
    from tablesurvey.results import Survey

Runner = Callable[[Job, Progress], "Published"]

alarm_option = click.option(
    "--fail-on-alarm", is_flag=True, help=f"Exit with status {ALARM} if a change is an alarm."
)


@click.command()
@click.argument("source", required=False)
@click.option("--direct", is_flag=True, help="Run without Prefect: quickest, with no cache.")
@json_option
@workspace_option
@config_option
@alarm_option
@options_for(Settings)
def run(
    source: str | None,
    direct: bool,
    as_json: bool,
    workspace: Path,
    config: Path | None,
    fail_on_alarm: bool,
    **given: Any,
) -> int:
    """Survey a table and write its report.

    SOURCE is a file, folder, glob or database, or a dataset of survey.toml. Without it, all the
    datasets of survey.toml are surveyed.

    \b
    Examples:
      tablesurvey run data/penguins.csv
      tablesurvey run customers.csv --direct --target Churn --ignore Notes
      tablesurvey run july.csv --name orders --fail-on-alarm
      tablesurvey run postgresql://me@localhost/shop --table orders --private
    """
    jobs = jobs_for(source, config, given)
    jobs = jobs if direct else for_prefect(jobs)
    workspace = workspace.expanduser().resolve()
    statuses, documents = [0], []
    with _directly(workspace) if direct else _as_flow(workspace) as runner:
        for job in jobs:
            try:
                with showing_progress() as progress:
                    published = runner(job, progress)
            except EXPECTED as error:
                statuses.append(report_failure(error, "" if source else str(job.settings.name)))
                continue
            steps = {"computed": published.computed, "cached": published.cached}
            documents.append(published.document | {"report": str(published.report), "run": steps})
            statuses.append(ALARM if fail_on_alarm and published.alarms else 0)
            if not as_json:
                _print_summary(published)
    if as_json and documents:
        print_json(documents[0] if source else documents)
    return max(statuses)


@click.command()
@click.argument("old")
@click.argument("new", required=False)
@click.option(
    "--by",
    metavar="COL[:STEP]",
    help="Replay one table's periods as versions. STEP is day, week, month, quarter or year.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="An HTML file to write the comparison to, with its charts.",
)
@json_option
@workspace_option
@config_option
@alarm_option
@options_for(Settings, skip=("name", "baseline", "pdf", "dask", "cache_mb"))
def compare(
    old: str,
    new: str | None,
    by: str | None,
    report: Path | None,
    as_json: bool,
    workspace: Path,
    config: Path | None,
    fail_on_alarm: bool,
    **given: Any,
) -> int:
    """Say what changed between two tables. Each is a source, or a stored version as NAME@v2.

    \b
    Examples:
      tablesurvey compare june.csv july.csv --report changes.html
      tablesurvey compare orders.csv --by placed:month
      tablesurvey compare orders@v1 orders@v4
      tablesurvey compare orders@v4 tonight.csv --fail-on-alarm
    """
    from tablesurvey import comparing, surveying
    from tablesurvey.flows.store.workspace import Workspace

    stored = {dataset.name for dataset in Workspace.at(workspace).datasets()}

    def side(given_as: str) -> "Survey | str":
        if not Path(given_as).exists() and {given_as, given_as.rpartition("@")[0]} & stored:
            return surveying.open_survey(given_as, workspace)
        return given_as

    if (new is None) == (by is None):
        raise click.UsageError("Give two tables, or one table and --by.")
    found: dict[str, Any]
    if by is not None:
        periods = comparing.compare_periods(old, by, report, config_file(config), given)
        changes = [{"period": p["period"], **change} for p in periods for change in p["changes"]]
        found = {"changes": changes, "periods": periods}
    else:
        sides = side(old), side(str(new))
        changes = comparing.compare(*sides, report=report, config=config_file(config), **given)
        found = {"changes": changes}
    if as_json:
        print_json(found)
    elif by is not None:
        _print_periods(periods)
    else:
        print_sentences(_lines(changes) or ["Nothing changed beyond chance."])
    if report is not None:
        note(f"Wrote {report}")
    return ALARM if fail_on_alarm and any(c["severity"] == "alarm" for c in changes) else 0


@click.command()
@click.argument("dataset")
@workspace_option
def accept(dataset: str, workspace: Path) -> None:
    """Take the changes of DATASET or DATASET@v4 as the new normal: it may then be a baseline."""
    from tablesurvey.flows.store.workspace import Workspace

    entry = Workspace.at(workspace).accept(dataset)
    click.echo(f"Accepted v{entry.version}{':' if entry.alarms else ', which had no alarm.'}")
    print_sentences(entry.alarms)


def _lines(changes: list[dict[str, Any]]) -> list[str]:
    return [f"{change['severity'].capitalize()}: {change['text']}" for change in changes]


def _print_periods(periods: list[dict[str, Any]]) -> None:
    """Each period with its alarms, or else its largest move."""
    from tablesurvey.reports.text import count

    n_alarmed = 0
    for period in periods:
        alarms = [change for change in period["changes"] if change["severity"] == "alarm"]
        notes = [change for change in period["changes"] if change["kind"] != "time_moved"]
        n_alarmed += bool(alarms)
        click.secho(f"{printable(period['period'])}: {count(period['rows'], 'row')}", bold=True)
        print_sentences(_lines(alarms or notes[:1]))
    click.echo(f"Periods with an alarm: {n_alarmed} of {len(periods)}.")


def _print_summary(published: "Published") -> None:
    again = "" if published.is_new else " (stored already)"
    click.secho(f"{printable(published.name)}, version {published.version}{again}", bold=True)
    print_sentences(published.document["findings"])
    if (pdf := published.report.with_suffix(".pdf")).exists():
        click.echo(f"PDF: {printable(pdf)}")
    click.echo(f"Report: {printable(published.report)}")


@contextmanager
def _directly(folder: Path) -> Iterator[Runner]:
    def runner(job: Job, progress: Progress) -> "Published":
        settings = job.settings
        # Quarto loads on another core while the analysis is imported and run.
        with Standby(locate(settings.quarto, settings.download_quarto, progress.note)) as quarto:
            with importing():
                from tablesurvey.flows.direct import survey_directly
                from tablesurvey.flows.store.workspace import Workspace

            return survey_directly(job.source, Workspace(folder), settings, quarto, progress)

    yield runner


@contextmanager
def _as_flow(folder: Path) -> Iterator[Runner]:
    from tablesurvey.flows.connection import connect

    # Logs still reach the UI. Here they would bury the progress and the one error message.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    logging.raiseExceptions = False  # So would each log that a failing server does not take.
    with connect(folder, note) as server:
        yield partial(_run_flow, server, folder)


def _run_flow(server: "Server", folder: Path, job: Job, progress: Progress) -> "Published":
    """Quarto loads on another core while Prefect is imported, unless it will hardly be needed."""
    settings = job.settings
    with ExitStack() as held:
        with importing():
            from tablesurvey.flows.attempts import recording_failure
            from tablesurvey.flows.store.workspace import Workspace
            from tablesurvey.flows.unchanged import looks_unchanged
            from tablesurvey.flows.worker import forked_worker
            from tablesurvey.tasks.ingest.sources.paths import list_files

            workspace, quarto, worker = Workspace(folder), None, None
            if server.process and url_scheme(job.source) is None:
                with recording_failure(workspace, job.source, settings):
                    list_files(job.source, newest=settings.newest)  # A typo need not wait.
            if not settings.dask and not looks_unchanged(workspace, settings, job.source):
                with suppress(InputError):  # The flow looks again, and installs it or says why not.
                    quarto = held.enter_context(Standby(locate(settings.quarto, False)))
                import_module("tablesurvey.flows.publishing")
                worker = held.enter_context(forked_worker())
            from httpx import HTTPError

            from tablesurvey.flows.run_logs import send_queued
            from tablesurvey.flows.surveys import LISTENER, QUARTO, WORKER, survey

            if server.process and quarto:
                _load_ahead()
        if server.log:
            server.wait()
        LISTENER.set(progress)
        QUARTO.set(quarto)
        WORKER.set(worker)
        try:
            state = survey(job.source, str(folder), settings, return_state=True)
            if server.process:
                send_queued()
            return state.result()
        except HTTPError as error:
            raise server.failure(error) from None


def _load_ahead() -> None:
    """What a run would load as it goes, in the time that an embedded server takes to start."""
    for name in ("fastapi", "prefect.task_engine"):
        import_module(name)
    from tablesurvey.reports.render import vega_bundle

    with suppress(InputError):  # The flow says so, if the user's cache cannot be written.
        vega_bundle()


COMMANDS = [run, compare, accept]
