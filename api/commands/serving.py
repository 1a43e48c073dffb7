"""The commands that stay up: ui and schedule."""

import os
from pathlib import Path
from typing import Any

import click

from tablesurvey.commands.jobs import for_prefect, jobs_for
from tablesurvey.commands.options import config_option, options_for, workspace_option
from tablesurvey.flows.settings import Settings
from tablesurvey.terminal import note, printable

CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=4200,
    show_default=True,
    help="The UI's port on 127.0.0.1; 0 takes any free one.",
)


@click.command()
@port_option
@workspace_option
def ui(port: int, workspace: Path) -> None:
    """Start the Prefect UI with a workspace's runs and reports. Runs then start sooner."""
    from tablesurvey.flows.connection import ServerUnavailable, workspace_server

    with workspace_server(workspace.expanduser().resolve(), note, port) as server:
        server.wait()
        click.echo(f"Prefect UI: {server.address}")
        click.echo(f"Reports: {server.reports_address}")
        if server.process is None:
            note("It was running already.")
            return
        note("Stop it with Ctrl-C.")
        server.process.wait()
        raise ServerUnavailable(f"The server stopped; see {server.log}.")


@click.command()
@click.argument("source", required=False)
@click.option("--cron", metavar="'M H D M W'", help="When to run, as a cron expression.")
@click.option("--interval", metavar="TIME", help="How often to run, such as 30m, 6h or 1d.")
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Helsinki.  [default: UTC]")
@port_option
@workspace_option
@config_option
@options_for(Settings)
def schedule(
    source: str | None, port: int, workspace: Path, config: Path | None, **given: Any
) -> None:
    """Survey a source, or all the datasets of survey.toml, on a schedule until stopped.

    It uses the server in Prefect's settings, or else the workspace's UI, started if need be.

    \b
    Examples:
      tablesurvey schedule 'exports/orders-*.csv' --newest --name orders --interval 1h
      tablesurvey schedule --cron '0 6 * * 1-5' --timezone Europe/Lisbon
    """
    from tablesurvey.flows.connection import connect
    from tablesurvey.flows.timing import read_timing

    given = {name: value for name, value in given.items() if value is not None}
    jobs = for_prefect(jobs_for(source, config, given))
    timings = [read_timing(job.timing, job.settings.name or job.source) for job in jobs]
    workspace = workspace.expanduser().resolve()
    # A run's log is in the UI, and here it has one line. The scheduler's own warnings still show.
    for_runs = os.environ.get(CONSOLE_LEVEL, "CRITICAL")
    os.environ.setdefault(CONSOLE_LEVEL, "WARNING")
    with connect(workspace, note, port) as server:
        from tablesurvey.flows.scheduling import deployments_for, serve_deployments

        server.wait()
        with deployments_for(jobs, timings, workspace) as deployments:
            names = ", ".join(deployment.name for deployment in deployments)
            click.echo(f"Serving {names}. Watch at {server.address}")
            os.environ[CONSOLE_LEVEL] = for_runs
            serve_deployments(deployments, lambda line: click.echo(printable(line)))


COMMANDS = [ui, schedule]
