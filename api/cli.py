"""The `tablesurvey` command, and how it ends."""

import atexit
import io
import os
import signal
import sys
import threading
from contextlib import suppress
from typing import NoReturn

import click

from tablesurvey.commands import concepts, running, serving, stored
from tablesurvey.commands.failures import EXPECTED, FAULT, INTERRUPTED, is_full_disk, report_failure
from tablesurvey.flows.tuning import tune_process

# Time for Prefect to record an interruption, after which no running step is waited for.
GRACE_SECONDS = 3
# Prefect sends its last logs at exit, and would keep trying a server that has failed.
EXIT_SECONDS = 20


@click.group(
    commands=[*running.COMMANDS, *stored.COMMANDS, *concepts.COMMANDS, *serving.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="tablesurvey")
def tablesurvey() -> None:
    """Explain an unfamiliar table: its faults, the groups its rows form, and what changed.

    \b
    Examples:
      tablesurvey run sales.csv --direct
      tablesurvey run customers.xlsx --target Churn --pdf
      tablesurvey compare june.parquet july.parquet
      tablesurvey schedule 'exports/*.csv' --newest --cron '0 6 * * *'
    """


def main() -> NoReturn:
    tune_process()
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    _print_any_text()
    try:
        # On Windows, Click would expand even a quoted glob, and pin a schedule to today's files.
        status = tablesurvey.main(
            prog_name="tablesurvey", standalone_mode=False, windows_expand_args=False
        )
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        click.echo("Interrupted.", err=True)
        status = INTERRUPTED
    except Exception as error:
        if not isinstance(error, EXPECTED) and not is_full_disk(error):
            raise
        status = report_failure(error)
    _leave(status or 0)


def _print_any_text() -> None:
    """Windows gives files and pipes a legacy code page, which lacks most characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _interrupt(*_: object) -> NoReturn:
    _exit_after(GRACE_SECONDS, INTERRUPTED)
    raise KeyboardInterrupt


def _exit_after(seconds: float, status: int) -> None:
    timer = threading.Timer(seconds, os._exit, [status])
    timer.daemon = True
    timer.start()


def _leave(status: int) -> NoReturn:
    """Skip the interpreter's teardown, which is slow and would wait for abandoned steps."""
    try:
        sys.stdout.flush()
    except OSError:
        status = status or FAULT
    _exit_after(EXIT_SECONDS, status)
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)
