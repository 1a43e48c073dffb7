"""The settings that overrule what the reader would decide from the file."""

from dataclasses import dataclass, field
from typing import Literal


def _about(description: str) -> dict[str, str]:
    return {"description": description}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a source. Whatever is left unset is decided from all the values."""

    types: dict[str, str] = field(
        default_factory=dict,
        metadata=_about(
            "A column's kind: number, category, boolean, datetime, text or identifier. "
            "A date format such as %d%m%Y also serves."
        ),
    )
    missing: tuple[str, ...] = field(
        default=(), metadata=_about("A value that means missing, as VALUE or COLUMN=VALUE.")
    )
    not_missing: tuple[str, ...] = field(
        default=(),
        metadata=_about("A value to keep although it looks missing, as VALUE or COLUMN=VALUE."),
    )
    date_order: Literal["day", "month", "year"] | None = field(
        default=None, metadata=_about("What comes first in a date such as 01/02/03.")
    )
    decimal: Literal["point", "comma"] | None = field(
        default=None, metadata=_about("The decimal mark in numbers written as text.")
    )
    separator: str | None = field(
        default=None, metadata=_about("The character between fields, or tab, or space.")
    )
    encoding: str | None = field(
        default=None, metadata=_about("The encoding of a text file, such as cp1252.")
    )
    skip_rows: int | None = field(
        default=None, metadata=_about("How many rows, blank ones too, stand above the header.")
    )
    header_rows: int | None = field(
        default=None, metadata=_about("How many rows hold the column names; 0 for none.")
    )
    footer_rows: int | None = field(
        default=None, metadata=_about("How many filled rows at the end are totals or notes.")
    )
    sheet: str | None = field(default=None, metadata=_about("The sheet of a workbook to read."))
    table: str | None = field(
        default=None, metadata=_about("The table of a database, or the key of a JSON file's rows.")
    )
    query: str | None = field(
        default=None, metadata=_about("A SELECT statement to run, read-only, on a database.")
    )
    newest: bool = field(
        default=False, metadata=_about("Read only the newest file of a folder or glob.")
    )
