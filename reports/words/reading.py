"""The sentences of "How the file was read": each decision, and how to overrule it."""

import shlex
from collections.abc import Sequence

from tablesurvey.reports.text import Text, code, count, names, say
from tablesurvey.reports.words.layout import (
    examples_text,
    layout_overrule_text,
    layout_text,
    setting_text,
)
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.ingest.notes import NoteKind, ReadNote

_GROUPING = {",": "comma", ".": "point", " ": "space or apostrophe"}
_FAMILIES = {"number": "numbers", "date": "dates", "time": "times", "duration": "durations"}

# The kind to give a column to have it read the other way.
_TYPES: dict[NoteKind, str] = {
    "unparsed": "category",
    "symbol": "text",
    "fractions": "text",
    "boolean": "category",
    "code": "number",
    "identifier": "category",
    "text": "category",
    "number_dates": "number",
    "maybe_dates": "datetime",
    "short_years": "text",
}


def note_text(note: ReadNote) -> Text:
    return layout_text(note) or _value_text(note)


def overrule_text(note: ReadNote) -> Text:
    """The option and the survey.toml key that undo a decision, or nothing where none can."""
    column = note.columns[0] if len(note.columns) == 1 else "COLUMN"
    match note.kind:
        case kind if kind in _TYPES:
            return setting_text("types", f"{column}={_TYPES[kind]}")
        case "mixed" | "merged" | "as_before":
            return setting_text(
                "types", f"{column}={'datetime' if note.detail in ('date', 'time') else 'number'}"
            )
        case "missing_word" | "missing_code":
            return setting_text("not_missing", note.detail)
        case "kept_word":
            return setting_text("missing", note.detail)
        case "decimal" | "thousands" if note.detail != " ":
            return setting_text("decimal", "comma" if note.detail == "," else "point")
        case "date_order":
            return setting_text("date_order", "month" if note.detail == "day" else "day")
    return layout_overrule_text(note)


def narrowing_texts(
    ignored: Sequence[str], where: str | None, n_rows_read: int, n_rows: int
) -> tuple[Text, ...]:
    """What the user's own `ignore` and `where` left out."""
    texts = []
    if ignored:
        left_out = count(len(ignored), "column")
        texts.append(
            say("The setting ", code("ignore"), f" left out {left_out}: ", names(ignored), ".")
        )
    if where:
        kept = f" kept {count(n_rows)} of {count(n_rows_read, 'row')}."
        texts.append(say("The row filter ", code(where), kept))
    return tuple(texts)


def _value_text(note: ReadNote) -> Text:
    columns, detail = names(note.columns), note.detail
    cells = say(f"{count(note.count, 'cell')} of ", columns)
    several, unused = len(note.columns) > 1, " not used for grouping."
    match note.kind:
        case "trimmed":
            return say("Trimmed spaces, or unified accents and line breaks, in ", cells, ".")
        case "missing_word":
            return say("Read ", code(detail), " as missing in ", cells, ".")
        case "missing_code":
            return say("Read ", code(detail), " as a code for missing in ", cells, ".")
        case "kept_word":
            return say("Kept ", code(detail), " as a value in ", cells, ".")
        case "unparsed":
            return say(
                "Could not read ", cells, examples_text(note), ", and counted them as missing."
            )
        case "mixed" if detail == "units":
            return say(
                "Kept ", cells, " as text, since their units differ", examples_text(note), "."
            )
        case "mixed":
            odd = f" as text: most cells are {_FAMILIES[detail]}, but not {count(note.count)}"
            return say("Kept ", columns, odd, examples_text(note), ".")
        case "merged":
            why = " as text, since different values would have become one"
            return say("Kept ", columns, why, examples_text(note), ".")
        case "as_before":
            return say("Kept ", columns, " as text, as in the previous version.")
        case "fractions":
            return say("Divided the percentages in ", cells, " by 100, like the fractions there.")
        case "decimal":
            return say("Read the comma as the decimal mark in ", cells, ".")
        case "thousands":
            return say(f"Read the {_GROUPING[detail]} as a thousands separator in ", cells, ".")
        case "symbol":
            return say(
                "Dropped the sign or unit ",
                code(detail),
                " from ",
                cells,
                ", keeping each number as written.",
            )
        case "date_order":
            return say(f"Read dates with the {detail} first in ", cells, ".")
        case "short_years":
            return say(f"Read two-digit years as {detail} in ", cells, ".")
        case "time_zone" if detail == "assumed":
            return say("Took ", cells, " for UTC, since they have no time zone where others do.")
        case "time_zone":
            return say("Converted ", cells, " to UTC.")
        case "number_dates":
            return say("Read the numbers in ", cells, f" as dates ({detail}).")
        case "maybe_dates":
            return say("Kept ", cells, " as numbers, though all could be dates.")
        case "duration":
            return say("Read the durations in ", cells, " as seconds.")
        case "boolean":
            return say("Read ", columns, " as yes or no, which SQL writes as TRUE or FALSE.")
        case "code":
            return say("Kept the digits in ", cells, " as codes rather than amounts.")
        case "identifier":
            return say(columns, " are IDs and were" if several else " is an ID and was", unused)
        case "text":
            return say(
                columns, " are free text and were" if several else " is free text and was", unused
            )
    return say("Read ", columns, " as ", code(detail), ", as the setting ", code("types"), " asks.")


def source_text(findings: Findings) -> str:
    """What a query starts with, so that `data` is the table that was surveyed."""
    if sql := findings.extent.source_sql:
        if rolled := findings.extent.roll_up:
            sql = f"WITH data AS ({sql}\n  )\n{rolled.sql}"
        return f"WITH data AS (\n  {sql}\n)"
    step = 'tablesurvey.read_table(source, **settings).write_parquet("typed.parquet")'
    if findings.heading.version is not None:
        name = shlex.quote(" ".join(findings.heading.name.split()))
        step = f"tablesurvey export {name} typed.parquet"
    opening = "-- First write the rows as they were read:"
    return f"{opening}\n--   {step}\nWITH data AS (FROM 'typed.parquet')"
