"""The words and numbers that people write for a missing value."""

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

# Missing wherever they stand. Case matters: Na is sodium, and Nan and Null are names.
ALWAYS = frozenset(["", *_MARKERS.split(), *_SPREADSHEET_ERRORS.split()])
# Missing among numbers and dates, in any case. Among words, None or unknown is an answer.
AMONG_NUMBERS = frozenset([*map(str.lower, ALWAYS), *_WORDS.split(), *_SIGNS.split(), *_PHRASES])

NO_CODES = "codes"  # as a `not_missing` value, it keeps every conventional code
_NINES = [10.0**digits - 1 for digits in range(2, 11)]
_POSITIVE_CODES = [*_NINES, 998, 9998, 99998, 888, 8888, 999.9, 999.99, 9999.9, 9999.99, 99999.9]
CODES = np.array(
    sorted(
        {*_POSITIVE_CODES, *(-code for code in _POSITIVE_CODES)}
        | {-9, -98, -200, -99.9, -99.99, -999.25, -32768, -(2**31), 2**31 - 1}
    )
)
_CODES_OR_INFINITE = frozenset([*CODES.tolist(), np.inf, -np.inf])
# A code lies this many times as far from the nearest value as that value lies from the median.
FAR = 3
# A negative code among values that are never negative needs no distance, only a few repeats.
MIN_LONE_NEGATIVES = 5
MAX_CODE_SHARE = 0.8  # for a positive code


@dataclass(frozen=True)
class MissingRule:
    """The user's additions to, and exceptions from, what counts as missing in one column."""

    extra: frozenset[str] = frozenset()
    kept: frozenset[str] = frozenset()

    def among_words(self) -> frozenset[str]:
        return (ALWAYS - self.kept) | self.extra | {""}

    def among_numbers(self, text: pl.Series) -> pl.Series:
        usual = text.str.to_lowercase().is_in(list(AMONG_NUMBERS))
        if not self.extra and not self.kept:
            return usual
        return (usual & ~text.is_in(list(self.kept))) | text.is_in(list(self.extra))


def missing_rules(options: ReadOptions, names: Sequence[str]) -> dict[str, MissingRule]:
    extra, kept = _by_column(options.missing, names), _by_column(options.not_missing, names)
    return {name: MissingRule(frozenset(extra[name]), frozenset(kept[name])) for name in names}


def _by_column(entries: Sequence[str], names: Sequence[str]) -> dict[str, set[str]]:
    values: dict[str, set[str]] = {name: set() for name in names}
    for entry in map(str, entries):
        column, _, value = entry.rpartition("=")
        if column and column not in values:
            raise unknown("column", column, names)
        for name in [column] if column else names:
            values[name].add(value.strip())
    return values


def na_is_a_code(others: pl.Series) -> bool:
    """Whether NA stands among codes like it, as Namibia or North America."""
    two_letters = others.str.contains("^[A-Z]{2}$").sum()
    return two_letters * 2 > len(others) or others.is_in(["EMEA", "APAC", "LATAM", "EU"]).any()


def as_numbers(texts: Collection[str]) -> list[float]:
    numbers = pl.Series(sorted(texts), dtype=pl.String).str.replace(",", ".", literal=True)
    return numbers.cast(pl.Float64, strict=False).drop_nulls().to_list()


def find_codes(values: pl.Series) -> list[float]:
    """The conventional codes that repeat and lie far outside all other values."""
    if _CODES_OR_INFINITE.isdisjoint([values.min(), values.max()]):
        return []
    numbers = values.drop_nulls().to_numpy()
    conventional = np.isin(numbers, CODES)
    others = numbers[~conventional & np.isfinite(numbers)]
    if len(others) == 0 or others.min() == others.max():
        return []
    low, middle, high = float(others.min()), float(np.median(others)), float(others.max())
    # Among prices such as 149 and 299, or 19.99 and 49.99, 999 is one more price.
    prices = np.mean((others % 10 == 9) | np.isclose(others % 1, 0.99)) > 0.5
    codes = []
    for code, n in zip(*np.unique(numbers[conventional], return_counts=True), strict=True):
        if code < low:
            lone = low >= 0 and code <= -98 and n >= MIN_LONE_NEGATIVES
            far = lone or (
                low - code >= FAR * (middle - low) and code <= 2 * min(low, 0) and code < 0
            )
        else:
            # 99 is so common as a real value that it needs twice the distance.
            reach = FAR * (2 if code < 100 else 1) * max(high, high - middle)
            # Where most rows hold it, it is an answer such as "never", and worth keeping.
            far = code >= reach > 0 and not prices and n < MAX_CODE_SHARE * len(numbers)
        if far and n > 1:
            codes.append(float(code))
    return codes
