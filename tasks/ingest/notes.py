"""The decisions made while reading, for the report to list."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from tablesurvey.tasks.ingest.layout.notes import LayoutNoteKind
from tablesurvey.tasks.visibility import Public, Withheld

NoteKind = Literal[
    LayoutNoteKind,
    # Values. `count` is cells.
    "trimmed",
    "missing_word",
    "missing_code",
    "kept_word",
    "unparsed",
    "mixed",
    "merged",
    "as_before",
    "fractions",
    "decimal",
    "thousands",
    "symbol",
    "date_order",
    "short_years",
    "time_zone",
    "number_dates",
    "maybe_dates",
    "duration",
    "boolean",
    "code",
    "identifier",
    "text",
    "given_type",
]

MAX_EXAMPLES = 3
MAX_EXAMPLE_LENGTH = 60


@dataclass(frozen=True)
class ReadNote:
    kind: Public[NoteKind]
    count: Public[int] = 0
    detail: Public[str] = ""  # what was chosen; never the content of a row
    columns: Public[tuple[str, ...]] = ()
    # Text from the file, which a private survey must leave out.
    examples: Annotated[tuple[str, ...], Withheld(())] = ()


def shorten(texts: Iterable[str]) -> tuple[str, ...]:
    """The first few texts, each cut to a length that fits in a sentence."""
    first = list(dict.fromkeys(texts))[:MAX_EXAMPLES]
    return tuple(
        text if len(text) <= MAX_EXAMPLE_LENGTH else text[: MAX_EXAMPLE_LENGTH - 1] + "…"
        for text in first
    )


def merge_notes(notes: Iterable[ReadNote]) -> tuple[ReadNote, ...]:
    """One note for each decision, however many columns or files it touched."""
    groups: dict[tuple[NoteKind, str], list[ReadNote]] = {}
    for note in notes:
        groups.setdefault((note.kind, note.detail), []).append(note)
    return tuple(
        replace(
            group[0],
            count=sum(note.count for note in group),
            columns=tuple(dict.fromkeys(name for note in group for name in note.columns)),
            examples=shorten(text for note in group for text in note.examples),
        )
        for group in groups.values()
    )
