"""The sentences about a source's files and layout, and how to overrule each decision."""

import shlex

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
    "subtotal_rows": ("footer_rows", "0"),
    "footer_rows": ("footer_rows", "0"),
    "kept_total": ("footer_rows", "1"),
    "cut_off": ("footer_rows", "1"),
    "value_labels": ("types", "COLUMN=number"),
}


def layout_text(note: ReadNote) -> Text | None:
    """None for a note about values."""
    return _source_text(note) or _stored_text(note) or _layout_text(note)


def layout_overrule_text(note: ReadNote) -> Text:
    if note.kind == "long_rows":
        return setting_text("long_rows", "keep" if note.detail == "drop" else "drop")
    if note.kind == "second_table":
        return setting_text("skip_rows", note.detail)
    return setting_text(*_SETTINGS[note.kind]) if note.kind in _SETTINGS else Text()


def setting_text(name: str, value: str) -> Text:
    shown = shlex.quote(value) if any(not (c.isalnum() or c in "=_-./") for c in value) else value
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
            return say(f"Decoded the text as {note.detail}", examples_text(note), ".")
        case "json_list":
            return say(
                f"Read the list of {count(n, 'row')}, and passed over the details beside it."
            )
        case "query":
            return say(f"Ran the query over the {count(n, 'row')} that the source holds.")
        case "aligned":
            return say(f"Split the lines by position, into {count(n, 'aligned column')}.")
        case "separator":
            return say(
                "Split the fields at ", _SEPARATORS.get(note.detail) or code(repr(note.detail)), "."
            )
        case "loose_quotes":
            return say(f"Kept unpaired quotes as part of the text in {count(n, 'row')}.")
    return None


def _stored_text(note: ReadNote) -> Text | None:
    cells, columns = count(note.count, "cell"), names(note.columns)
    match note.kind:
        case "value_labels":
            return say("Replaced the codes of ", columns, " with the labels that the file gives.")
        case "duration_cells":
            return say(f"Read the durations in {cells} of the sheet as seconds.")
        case "merged_cells":
            return say(f"Filled {cells} with the value that is merged down over them.")
        case "infinite_dates":
            return say(f"Read an infinite date as missing in {cells} of ", columns, ".")
        case "far_dates":
            return say("Kept ", columns, f" as text, for {cells} outside the years 1 to 9999.")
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
        case "comment_rows":
            return say(f"Left out {rows} of comments or ruled lines", examples_text(note), ".")
        case "subtotal_rows":
            return say(f"Left out {rows} of subtotals", examples_text(note), ".")
        case "kept_total":
            doubt = ": it is labelled as a total, but was not shown to sum up the table."
            return say("Kept the last row as data", examples_text(note), doubt)
        case "second_table":
            return say(f"Left out a second table of {rows} below", examples_text(note), ".")
        case "cut_off":
            ending = f"The last line ends after {note.count} of {note.detail} fields"
            return say(ending, examples_text(note), ", so the file may have been cut off.")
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
