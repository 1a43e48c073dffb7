"""The sentences of "How the file was read": each decision, and how to overrule it."""

from collections.abc import Sequence

from tablesurvey.reports.text import Text, code, count, listing, names, say
from tablesurvey.tasks.ingest.notes import NoteKind, ReadNote

_SEPARATORS = {"\t": "tabs", ";": "semicolons", " ": "spaces", "|": "vertical bars"}
_GROUPING = {",": "comma", ".": "point", " ": "space or apostrophe"}
_FAMILIES = {"number": "numbers", "date": "dates", "time": "times"}

# The setting that overrules a decision, and a value for it.
_SETTINGS: dict[NoteKind, tuple[str, str]] = {
    "files": ("newest", ""),
    "sheet": ("sheet", "NAME"),
    "json_key": ("table", "KEY"),
    "encoding": ("encoding", "NAME"),
    "separator": ("separator", "CHARACTER"),
    "title_rows": ("skip_rows", "0"),
    "no_header": ("header_rows", "1"),
    "header_rows": ("header_rows", "1"),
    "row_names": ("long_rows", "keep"),
    "footer_rows": ("footer_rows", "0"),
}
# The kind to give a column to have it read the other way.
_TYPES: dict[NoteKind, str] = {
    "unparsed": "category",
    "symbol": "text",
    "boolean": "category",
    "code": "number",
    "identifier": "category",
    "text": "category",
    "number_dates": "number",
    "maybe_dates": "datetime",
    "short_years": "text",
}


def note_text(note: ReadNote) -> Text:
    return _source_text(note) or _layout_text(note) or _value_text(note)


def overrule_text(note: ReadNote) -> Text:
    """The option and the survey.toml key that undo a decision, or nothing where none can."""
    column = note.columns[0] if len(note.columns) == 1 else "COLUMN"
    match note.kind:
        case kind if kind in _SETTINGS:
            return _setting(*_SETTINGS[kind])
        case kind if kind in _TYPES:
            return _setting("types", f"{column}={_TYPES[kind]}")
        case "mixed":
            return _setting(
                "types", f"{column}={'datetime' if note.detail in ('date', 'time') else 'number'}"
            )
        case "missing_word" | "missing_code":
            return _setting("not_missing", note.detail)
        case "kept_word":
            return _setting("missing", note.detail)
        case "decimal" | "thousands" if note.detail != " ":
            return _setting("decimal", "comma" if note.detail == "," else "point")
        case "date_order":
            return _setting("date_order", "month" if note.detail == "day" else "day")
        case "long_rows":
            return _setting("long_rows", "keep" if note.detail == "drop" else "drop")
    return Text()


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


def _setting(name: str, value: str) -> Text:
    shown = f"'{value}'" if any(not (c.isalnum() or c in "=_-./") for c in value) else value
    # After a space, -999 would be taken for another option.
    option = f"--{name.replace('_', '-')}{'=' if value.startswith('-') else ' '}{shown}".rstrip()
    return say(code(option), ", or ", code(name), " in survey.toml")


def _examples(note: ReadNote) -> Text:
    return (
        say(" (", listing(f"“{text}”" for text in note.examples), ")") if note.examples else Text()
    )


def _source_text(note: ReadNote) -> Text | None:
    n = note.count
    match note.kind:
        case "files":
            return say(f"Joined {count(n, 'file')} in the order of their names.")
        case "other_files":
            return say(f"Passed over {count(n, 'file')} of another format", _examples(note), ".")
        case "uneven_files":
            return say(
                "Only some of the files have ", names(note.columns), "; missing in the rest."
            )
        case "sheet":
            others = f" and passed over {count(n, 'other sheet')}"
            return say("Read the sheet ", code(note.detail), others, _examples(note), ".")
        case "json_key":
            return say(f"Read the {count(n, 'row')} under the key ", code(note.detail), ".")
        case "encoding":
            return say(f"Decoded the text as {note.detail}.")
        case "separator":
            return say(
                "Split the fields at ", _SEPARATORS.get(note.detail) or code(repr(note.detail)), "."
            )
        case "loose_quotes":
            return say(f"Kept unpaired quotes as part of the text in {count(n, 'row')}.")
    return None


def _layout_text(note: ReadNote) -> Text | None:
    rows = count(note.count, "row")
    match note.kind:
        case "title_rows":
            return say(f"Skipped {rows} above the table", _examples(note), ".")
        case "no_header":
            return say(
                "Found no header, so named the columns by position: ",
                code("column_1"),
                " and so on.",
            )
        case "header_rows":
            return say(f"Took the column names from a header of {rows}.")
        case "row_names":
            return say("Took the first field for row names, since the header is one name short.")
        case "repeated_header":
            return say(f"Left out {rows} repeating the header.")
        case "blank_rows":
            return say(f"Left out {count(note.count, 'blank row')}.")
        case "footer_rows":
            return say(f"Left out {rows} of totals or notes at the end", _examples(note), ".")
        case "short_rows":
            return say(f"Filled {rows} that ended early with missing values.")
        case "long_rows" if note.detail == "drop":
            return say(f"Left out {rows} with more fields than the header.")
        case "long_rows":
            return say(f"Put the surplus fields of {rows} in columns of their own.")
        case "empty_columns":
            return say(f"Left out {count(note.count, 'column')} with neither a name nor a value.")
        case "renamed":
            lacking = f"Named {count(note.count, 'column')} whose name was empty or repeated: "
            return say(lacking, names(note.columns), ".")
    return None


def _value_text(note: ReadNote) -> Text:
    columns, detail = names(note.columns), note.detail
    cells = say(f"{count(note.count, 'cell')} of ", columns)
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
            return say("Could not read ", cells, _examples(note), ", and counted them as missing.")
        case "mixed" if detail == "units":
            return say("Kept ", cells, " as text, since their units differ", _examples(note), ".")
        case "mixed":
            odd = f" as text: most cells are {_FAMILIES[detail]}, but not {count(note.count)}"
            return say("Kept ", columns, odd, _examples(note), ".")
        case "decimal":
            return say("Read the comma as the decimal mark in ", cells, ".")
        case "thousands":
            return say(f"Read the {_GROUPING[detail]} as a thousands separator in ", cells, ".")
        case "symbol":
            return say(
                "Dropped the sign ",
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
            return say("Kept ", cells, " as numbers, though all could be a spreadsheet's dates.")
        case "duration":
            return say("Read the durations in ", cells, " as seconds.")
        case "boolean":
            return say(
                "Read flags such as yes and no, or 1 and 0, as true and false in ", cells, "."
            )
        case "code":
            return say("Kept the digits in ", cells, " as codes rather than amounts.")
        case "identifier":
            return say("Took ", cells, " for identifiers, which play no part in distances.")
        case "text":
            return say("Took ", cells, " for free text, which plays no part in distances.")
    return say("Read ", columns, " as ", code(detail), ", as the setting ", code("types"), " asks.")
