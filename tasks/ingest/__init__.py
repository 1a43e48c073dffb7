"""Read a source into a typed table, and keep a note of each decision."""

from tablesurvey.tasks.ingest.filtering import narrow
from tablesurvey.tasks.ingest.inference.precedent import Precedent
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import streaming
from tablesurvey.tasks.ingest.reading import (
    Reading,
    conform,
    conform_fetched,
    read,
    read_rows,
    read_table,
)
from tablesurvey.tasks.ingest.roll_up import RowOptions, select_rows
from tablesurvey.tasks.ingest.sources.fetching import Fetched, fetch
from tablesurvey.tasks.options.reading import ReadOptions

__all__ = [
    "Fetched",
    "Precedent",
    "ReadNote",
    "ReadOptions",
    "Reading",
    "RowOptions",
    "conform",
    "conform_fetched",
    "fetch",
    "narrow",
    "read",
    "read_rows",
    "read_table",
    "select_rows",
    "streaming",
]
