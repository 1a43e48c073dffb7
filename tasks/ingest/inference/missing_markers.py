"""Missing-value markers such as NA, and sentinel numbers such as -999."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import unknown
from tablesurvey.tasks.stats.sentinels import CONVENTIONAL_CODES, NEGATIVE_NINES, suspected_codes

_MARKERS = r"NA N/A n/a N/a n.a. N.A. <NA> NaN nan NaT null NULL (null) <null> \N ?"
_SPREADSHEET_ERRORS = "#N/A #NA #NV #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #ERROR! #WERT!"
_NEWER_ERRORS = "#SPILL! #CALC! #FIELD! #BLOCKED! #CONNECT! #BUSY! #UNKNOWN! #GETTING_DATA"
_WORDS = "none nil missing unknown undefined blank (blank) empty n.d. nd n/d k.a. -nan"
_SIGNS = "- -- --- – — . .. ... … * ** ?? : _ 0000-00-00 00/00/0000"
_PHRASES = ("not available", "not applicable", "no data", "0000-00-00 00:00:00")

# Missing in any column. Case matters: Na is sodium, and Nan and Null are names.
UNIVERSAL_MARKERS = frozenset(["", *f"{_MARKERS} {_SPREADSHEET_ERRORS} {_NEWER_ERRORS}".split()])
# Missing among numbers and dates, in any case. In a text column, None is a real value.
NUMERIC_MARKERS = frozenset(
    [*map(str.lower, UNIVERSAL_MARKERS), *_WORDS.split(), *_SIGNS.split(), *_PHRASES]
)

NO_SENTINELS = "codes"  # as a `not_missing` value, it turns sentinel detection off


@dataclass(frozen=True)
class MissingMarkers:
    """The user's additions to, and exceptions from, what counts as missing in one column."""

    extra: frozenset[str] = frozenset()
    kept: frozenset[str] = frozenset()

    def in_text(self) -> frozenset[str]:
        return (UNIVERSAL_MARKERS - self.kept) | self.extra | {""}

    def is_marker(self, text: pl.Series) -> pl.Series:
        usual = text.str.to_lowercase().is_in(list(NUMERIC_MARKERS))
        if not self.extra and not self.kept:
            return usual
        return (usual & ~text.is_in(list(self.kept))) | text.is_in(list(self.extra))


def markers_by_column(options: ReadOptions, names: Sequence[str]) -> dict[str, MissingMarkers]:
    extra, kept = _by_column(options.missing, names), _by_column(options.not_missing, names)
    return {name: MissingMarkers(frozenset(extra[name]), frozenset(kept[name])) for name in names}


def _by_column(entries: Sequence[str], names: Sequence[str]) -> dict[str, set[str]]:
    values: dict[str, set[str]] = {name: set() for name in names}
    for entry in map(str, entries):
        column, _, value = entry.rpartition("=")
        if column and column not in values:
            raise unknown("column", column, names)
        for name in [column] if column else names:
            values[name].add(value.strip())
    return values


def kept_codes(options: ReadOptions, name: str) -> tuple[float, ...]:
    """The conventional codes that `not_missing` declares to be real values of that column."""
    entries = (str(entry).rpartition("=") for entry in options.not_missing)
    kept = {value.strip() for column, _, value in entries if column in ("", name)}
    if not kept:
        return ()
    named = CONVENTIONAL_CODES if NO_SENTINELS in kept else as_numbers(kept)
    return tuple(sorted(map(float, CONVENTIONAL_CODES.intersection(named))))


def na_is_region(others: pl.Series) -> bool:
    """Whether the other values are region codes, so that NA is Namibia or North America."""
    two_letters = others.str.contains("^[A-Z]{2}$").sum()
    return two_letters * 2 > len(others) or others.is_in(["EMEA", "APAC", "LATAM", "EU"]).any()


def as_numbers(texts: Collection[str]) -> list[float]:
    if not texts:
        return []
    numbers = pl.Series(sorted(texts), dtype=pl.String).str.replace(",", ".", literal=True)
    return numbers.cast(pl.Float64, strict=False).drop_nulls().to_list()


def repeated_codes(values: pl.Series, known: Collection[float]) -> frozenset[float]:
    """The suspected codes that occur more than once, or are `known`."""
    if {values.min(), values.max()}.isdisjoint([*CONVENTIONAL_CODES, -math.inf, math.inf]):
        return frozenset()
    codes = suspected_codes(values.drop_nulls().sort().to_numpy(), known)
    return frozenset(code for code in codes if code in known or (values == code).sum() > 1)


def proven_codes(by_column: Iterable[Collection[float]]) -> frozenset[float]:
    """Of the columns' suspected codes, the negative runs of nines and those that columns share."""
    n_columns = Counter(code for codes in by_column for code in codes)
    return frozenset(code for code, n in n_columns.items() if n > 1 or code in NEGATIVE_NINES)
