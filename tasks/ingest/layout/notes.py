"""The kinds of decision about a source's files and layout."""

from typing import Literal

LayoutNoteKind = Literal[
    # The source. `count` is files, sheets or rows.
    "files",
    "other_files",
    "uneven_files",
    "sheet",
    "json_key",
    "json_list",
    "query",
    "encoding",
    "separator",
    "aligned",
    "loose_quotes",
    # What the source stores. `count` is cells, or columns for labels.
    "value_labels",
    "duration_cells",
    "merged_cells",
    "infinite_dates",
    "far_dates",
    # The layout. `count` is rows, or columns where they are named.
    "title_rows",
    "no_header",
    "header_rows",
    "row_names",
    "repeated_header",
    "blank_rows",
    "comment_rows",
    "subtotal_rows",
    "footer_rows",
    "kept_total",
    "second_table",  # `detail` is the number of rows above it
    "cut_off",  # `count` is the last line's fields, and `detail` those of a whole row
    "short_rows",
    "long_rows",
    "empty_columns",
    "renamed",
]
