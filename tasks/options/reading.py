"""The settings that overrule what the reader would decide from the file."""

from dataclasses import dataclass
from typing import Literal

from tablesurvey.tasks.options import described
from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.visibility import Public

TYPES = ("number", "category", "boolean", "datetime", "text", "identifier")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a source. Whatever is left unset is decided from all the values."""

    types: Public[dict[str, str]] = described(
        {},
        "A column's kind: number, category, boolean, datetime, text or identifier. "
        "A date format such as %d%m%Y also serves.",
    )
    missing: tuple[str, ...] = described(
        (), "A value that means missing, as VALUE or COLUMN=VALUE."
    )
    not_missing: tuple[str, ...] = described(
        (), "A value to keep although it looks missing, as VALUE or COLUMN=VALUE."
    )
    date_order: Public[Literal["day", "month", "year"] | None] = described(
        None, "What comes first in a date such as 01/02/03."
    )
    decimal: Public[Literal["point", "comma"] | None] = described(
        None, "The decimal mark in numbers written as text."
    )
    separator: Public[str | None] = described(
        None, "The character between fields, or tab, or space."
    )
    encoding: Public[str | None] = described(None, "The encoding of a text file, such as cp1252.")
    skip_rows: Public[int | None] = described(
        None, "How many rows, blank ones too, stand above the header."
    )
    header_rows: Public[int | None] = described(
        None, "How many rows hold the column names; 0 for none."
    )
    footer_rows: Public[int | None] = described(
        None, "How many filled rows at the end are totals or notes."
    )
    long_rows: Public[Literal["keep", "drop"] | None] = described(
        None, "What to do with rows that have more fields than the header."
    )
    sheet: Public[str | None] = described(None, "The sheet of a workbook to read.")
    table: Public[str | None] = described(
        None, "The table of a database, or the key of a JSON file's rows."
    )
    query: str | None = described(None, "A SELECT statement to run, read-only, on the source.")
    newest: Public[bool] = described(False, "Read only the newest file of a folder or glob.")


def check_options(options: ReadOptions) -> None:
    """Refuse a value that no file could make sense of."""
    for kind in options.types.values():
        if kind not in TYPES and "%" not in kind:
            raise unknown("type", kind, TYPES)
    for name, choices in (
        ("date_order", ("day", "month", "year")),
        ("decimal", ("point", "comma")),
        ("long_rows", ("keep", "drop")),
    ):
        if getattr(options, name) not in (None, *choices):
            raise unknown(name, str(getattr(options, name)), choices)
    for name in ("skip_rows", "header_rows", "footer_rows"):
        if (getattr(options, name) or 0) < 0:
            raise InputError(f"{setting(name)} cannot be negative.")
    if options.table and options.query:
        raise InputError("Give either a table or a query, not both.")


def setting(name: str, value: str = "") -> str:
    """How a message names a setting: the option, then its key in survey.toml."""
    option = f"--{name.replace('_', '-')} {value}".rstrip()
    return f"{option} ({name} in survey.toml)"
