"""How a dataset's previous version was read, which settles what the next one leaves open."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import polars as pl

from tablesurvey.tasks.ingest.inference.missing_markers import as_numbers, proven_codes
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.stats.sentinels import CONVENTIONAL_CODES
from tablesurvey.tasks.table import Column, Kind


@dataclass(frozen=True)
class ColumnPrecedent:
    kind: Kind | None = None
    is_text: bool = False  # stored as strings
    codes: tuple[float, ...] = ()  # proven to mean missing
    keeps_na: bool = False


@dataclass(frozen=True)
class Precedent:
    """Unlike a setting, it yields to whatever the new values prove."""

    columns: dict[str, ColumnPrecedent] = field(default_factory=dict)
    date_order: str | None = None
    decimal: str | None = None

    @classmethod
    def of(
        cls, columns: Sequence[Column], options: ReadOptions, empty: Collection[str] = ()
    ) -> "Precedent":
        """From a survey's columns and `Reading.options`. An `empty` column showed no kind."""
        listed: dict[str, set[float]] = {}
        for name, _, value in (entry.rpartition("=") for entry in options.missing):
            listed.setdefault(name, set()).update(CONVENTIONAL_CODES & {*as_numbers([value])})
        # The options also list the user's own codes, and in older surveys mere suspicions.
        proven = proven_codes(listed.values())
        known = {
            column.name: ColumnPrecedent(
                None if column.name in empty else column.kind,
                column.name not in empty and column.dtype == pl.String,
                tuple(sorted(proven & listed.get(column.name, set()))),
                f"{column.name}=NA" in options.not_missing,
            )
            for column in columns
        }
        # The point is also what is recorded for a table that had no decimals to show it.
        shown = options.decimal == "comma" or any(c.dtype == pl.Float64 for c in columns)
        return cls(known, options.date_order, options.decimal if shown else None)
