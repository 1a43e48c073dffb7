"""Read a source into a typed table."""

from tablesurvey.tasks.ingest.options import ReadOptions
from tablesurvey.tasks.ingest.reading import read_table

__all__ = ["ReadOptions", "read_table"]
