"""What typing one column yields."""

from dataclasses import dataclass, replace

import polars as pl

from tablesurvey.tasks.ingest.notes import NoteKind, ReadNote
from tablesurvey.tasks.ingest.values.missing import MissingRule
from tablesurvey.tasks.ingest.values.spellings import Convert
from tablesurvey.tasks.table import Kind


@dataclass(frozen=True)
class Request:
    """A column to be typed, and what the user has said of it."""

    name: str
    first: bool
    given: str | None  # a kind or a date format
    rule: MissingRule

    def note(
        self, kind: NoteKind, count: int, detail: str = "", examples: tuple[str, ...] = ()
    ) -> tuple[ReadNote, ...]:
        """A note on this column, or none if it concerns no cell."""
        return (ReadNote(kind, count, detail, (self.name,), examples),) if count else ()


@dataclass(frozen=True)
class Typed:
    """A kind, and the steps from the raw column, or any run of it, to the typed one."""

    kind: Kind
    steps: tuple[Convert, ...] = ()
    notes: tuple[ReadNote, ...] = ()
    values: pl.Series | None = None  # the steps' result, where deciding needed it anyway

    def convert(self, raw: pl.Series) -> pl.Series:
        for step in self.steps:
            raw = step(raw)
        return raw

    def then(self, step: Convert, kind: Kind | None = None) -> "Typed":
        values = None if self.values is None else step(self.values)
        return Typed(kind or self.kind, (*self.steps, step), self.notes, values)

    def noting(self, notes: tuple[ReadNote, ...]) -> "Typed":
        return replace(self, notes=self.notes + notes)
