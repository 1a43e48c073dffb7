"""Quarto for the Python API, where a report may or may not be asked for after a survey."""

import atexit
from contextlib import suppress
from functools import cache

from tablesurvey.flows.settings import Settings
from tablesurvey.reports.quarto import Standby, locate
from tablesurvey.tasks.outcomes import InputError

_waiting: list[Standby] = []


@cache
def load_quarto_early(path: str | None) -> None:
    """Once a process, let an installed Quarto load on a spare core while the first survey runs."""
    with suppress(InputError):  # There is none, which matters only once a report is asked for.
        _waiting.append(Standby(locate(path, may_download=False)))
        atexit.register(_waiting[-1].close)


def quarto_for(settings: Settings) -> Standby:
    quarto = locate(settings.quarto, settings.download_quarto)
    with suppress(IndexError):
        if (early := _waiting.pop()).quarto == quarto and early.is_waiting:
            return early
        early.close()
    return Standby(quarto)
