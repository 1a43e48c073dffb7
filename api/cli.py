"""The `tablesurvey` command, and how it ends."""

import atexit
import gc
import os
import signal
import sys
import threading
from typing import NoReturn

import click

from tablesurvey.commands import concepts, running, serving, stored
from tablesurvey.commands.failures import EXPECTED, INTERRUPTED, report_failure

# Time for Prefect to record an interruption, after which no running step is waited for.
GRACE_SECONDS = 3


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
    # Steps run side by side, so BLAS need not start threads of its own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make lasting objects by the million, and the default would sweep them every 700.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        status = tablesurvey.main(prog_name="tablesurvey", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        click.echo("Interrupted.", err=True)
        status = INTERRUPTED
    except EXPECTED as error:
        status = report_failure(error)
    _leave(status or 0)


def _interrupt(*_: object) -> NoReturn:
    timer = threading.Timer(GRACE_SECONDS, os._exit, [INTERRUPTED])
    timer.daemon = True
    timer.start()
    raise KeyboardInterrupt


def _leave(status: int) -> NoReturn:
    """Skip the interpreter's teardown, which is slow and would wait for abandoned steps."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
