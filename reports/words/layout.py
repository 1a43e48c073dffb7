"""The sentences about a source's files and layout, and how to overrule each decision."""

from tablesurvey.reports.text import Text, code, count, listing, names, say
from tablesurvey.tasks.ingest.notes import NoteKind, ReadNote

_SEPARATORS = {"\t": "tabs", ";": "semicolons", " ": "spaces", "|": "vertical bars"}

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


def layout_text(note: ReadNote) -> Text | None:
    """None for a note about values."""
    return _source_text(note) or _layout_text(note)


def layout_overrule_text(note: ReadNote) -> Text:
    if note.kind == "long_rows":
        return setting_text("long_rows", "keep" if note.detail == "drop" else "drop")
    return setting_text(*_SETTINGS[note.kind]) if note.kind in _SETTINGS else Text()


def setting_text(name: str, value: str) -> Text:
    shown = f"'{value}'" if any(not (c.isalnum() or c in "=_-./") for c in value) else value
    # After a space, -999 would be taken for another option.
    option = f"--{name.replace('_', '-')}{'=' if value.startswith('-') else ' '}{shown}".rstrip()
    return say(code(option), ", or ", code(name), " in survey.toml")


def examples_text(note: ReadNote) -> Text:
    return (
        say(" (", listing(f"“{text}”" for text in note.examples), ")") if note.examples else Text()
    )


def _source_text(note: ReadNote) -> Text | None:
    n = note.count
    match note.kind:
        case "files":
            return say(f"Joined {count(n, 'file')} in the order of their names.")
        case "other_files":
            return say(
                f"Passed over {count(n, 'file')} of another format", examples_text(note), "."
            )
        case "uneven_files":
            return say(
                "Only some of the files have ", names(note.columns), "; missing in the rest."
            )
        case "sheet":
            others = f" and passed over {count(n, 'other sheet')}"
            return say("Read the sheet ", code(note.detail), others, examples_text(note), ".")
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
            return say(f"Skipped {rows} above the table", examples_text(note), ".")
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
            return say(f"Left out {rows} of totals or notes at the end", examples_text(note), ".")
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
