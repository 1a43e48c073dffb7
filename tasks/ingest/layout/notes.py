"""The kinds of decision about a source's files and layout."""

from typing import Literal

LayoutNoteKind = Literal[
    # The source. `count` is files, sheets or rows.
    "files",
    "other_files",
    "uneven_files",
    "sheet",
    "json_key",
    "encoding",
    "separator",
    "loose_quotes",
    # The layout. `count` is rows, or columns where they are named.
    "title_rows",
    "no_header",
    "header_rows",
    "row_names",
    "repeated_header",
    "blank_rows",
    "footer_rows",
    "short_rows",
    "long_rows",
    "empty_columns",
    "renamed",
]
