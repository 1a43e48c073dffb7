"""Exit statuses, and the one message that an expected failure prints."""

import errno
import os

from tablesurvey.reports.quarto import QuartoFailed
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.terminal import note

FAULT = 1  # of a disk, a server or Quarto
BAD_INPUT = 2
ALARM = 3
INTERRUPTED = 130

EXPECTED = (InputError, OSError, QuartoFailed)


def is_full_disk(error: Exception) -> bool:
    """Polars and DuckDB report it in errors of their own, with the system's words inside."""
    return os.strerror(errno.ENOSPC) in str(error)


def report_failure(error: Exception, subject: str = "") -> int:
    note(f"Error{f' in {subject}' if subject else ''}: {error}")
    return BAD_INPUT if isinstance(error, InputError) else FAULT
