"""Missing-value markers such as NA, and sentinel numbers such as -999."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import unknown

_MARKERS = r"NA N/A n/a N/a n.a. N.A. <NA> NaN nan NaT null NULL (null) <null> \N ?"
_SPREADSHEET_ERRORS = "#N/A #NA #NV #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #ERROR! #WERT!"
_WORDS = "none nil missing unknown undefined blank (blank) empty n.d. nd n/d k.a. -nan"
_SIGNS = "- -- --- – — . .. ... … * ** ?? : _ 0000-00-00 00/00/0000"
_PHRASES = ("not available", "not applicable", "no data", "0000-00-00 00:00:00")

# Missing in any column. Case matters: Na is sodium, and Nan and Null are names.
UNIVERSAL_MARKERS = frozenset(["", *_MARKERS.split(), *_SPREADSHEET_ERRORS.split()])
# Missing among numbers and dates, in any case. In a text column, None is a real value.
NUMERIC_MARKERS = frozenset(
    [*map(str.lower, UNIVERSAL_MARKERS), *_WORDS.split(), *_SIGNS.split(), *_PHRASES]
)

NO_SENTINELS = "codes"  # as a `not_missing` value, it turns sentinel detection off
_NINES = [10.0**digits - 1 for digits in range(2, 11)]
_POSITIVE_SENTINELS = [
    *_NINES,
    998,
    9998,
    99998,
    888,
    8888,
    999.9,
    999.99,
    9999.9,
    9999.99,
    99999.9,
]
SENTINELS = np.array(
    sorted(
        {*_POSITIVE_SENTINELS, *(-sentinel for sentinel in _POSITIVE_SENTINELS)}
        | {-9, -98, -200, -99.9, -99.99, -999.25, -32768, -(2**31), 2**31 - 1}
    )
)
_SENTINELS_OR_INFINITE = frozenset([*SENTINELS.tolist(), np.inf, -np.inf])
# A sentinel lies this many times as far from the nearest value as that value lies from the median.
MIN_DISTANCE = 3
# A negative sentinel among values that are never negative needs no distance, only a few repeats.
MIN_LONE_NEGATIVES = 5
MAX_SENTINEL_SHARE = 0.8  # for a positive sentinel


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


def na_is_region(others: pl.Series) -> bool:
    """Whether the other values are region codes, so that NA is Namibia or North America."""
    two_letters = others.str.contains("^[A-Z]{2}$").sum()
    return two_letters * 2 > len(others) or others.is_in(["EMEA", "APAC", "LATAM", "EU"]).any()


def as_numbers(texts: Collection[str]) -> list[float]:
    numbers = pl.Series(sorted(texts), dtype=pl.String).str.replace(",", ".", literal=True)
    return numbers.cast(pl.Float64, strict=False).drop_nulls().to_list()


def find_sentinels(values: pl.Series) -> list[float]:
    """The conventional sentinels that repeat and lie far outside all other values."""
    if _SENTINELS_OR_INFINITE.isdisjoint([values.min(), values.max()]):
        return []
    numbers = values.drop_nulls().to_numpy()
    conventional = np.isin(numbers, SENTINELS)
    others = numbers[~conventional & np.isfinite(numbers)]
    if len(others) == 0 or others.min() == others.max():
        return []
    low, middle, high = float(others.min()), float(np.median(others)), float(others.max())
    # Among prices such as 149 and 299, or 19.99 and 49.99, 999 is one more price.
    prices = np.mean((others % 10 == 9) | np.isclose(others % 1, 0.99)) > 0.5
    sentinels = []
    for sentinel, n in zip(*np.unique(numbers[conventional], return_counts=True), strict=True):
        if sentinel < low:
            lone = low >= 0 and sentinel <= -98 and n >= MIN_LONE_NEGATIVES
            negative = sentinel < 0 and sentinel <= 2 * min(low, 0)
            far = lone or (negative and low - sentinel >= MIN_DISTANCE * (middle - low))
        else:
            # 99 is so common as a real value that it needs twice the distance.
            reach = MIN_DISTANCE * (2 if sentinel < 100 else 1) * max(high, high - middle)
            # Where most rows hold it, it is an answer such as "never", and worth keeping.
            far = sentinel >= reach > 0 and not prices and n < MAX_SENTINEL_SHARE * len(numbers)
        if far and n > 1:
            sentinels.append(float(sentinel))
    return sentinels
