"""Read a source into a typed table, and keep a note of each decision."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.urls import split_password
from tablesurvey.tasks.options.reading import ReadOptions

if TYPE_CHECKING:
    from tablesurvey.tasks.ingest.conforming import conform
    from tablesurvey.tasks.ingest.narrowing import narrow
    from tablesurvey.tasks.ingest.reading import Reading, read, read_table
    from tablesurvey.tasks.ingest.sources.fetching import Fetched, fetch

__all__ = [
    "Fetched",
    "ReadNote",
    "ReadOptions",
    "Reading",
    "conform",
    "fetch",
    "narrow",
    "read",
    "read_table",
    "split_password",
]

_HOMES = {
    "Fetched": "sources.fetching",
    "fetch": "sources.fetching",
    "Reading": "reading",
    "read": "reading",
    "read_table": "reading",
    "narrow": "narrowing",
    "conform": "conforming",
}


def __getattr__(name: str) -> Any:
    """Load the steps on first use, so that `--help` can list the options without Polars."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
