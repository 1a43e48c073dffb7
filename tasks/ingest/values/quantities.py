"""What a column of numbers is: a measure, a flag, a code, a row number or a date."""

from dataclasses import replace

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.names import names_code, names_date, names_serial, words
from tablesurvey.tasks.ingest.values.missing import NO_CODES, as_numbers, find_codes
from tablesurvey.tasks.ingest.values.spellings import Convert
from tablesurvey.tasks.ingest.values.typed import Request, Typed
from tablesurvey.tasks.outcomes import InputError

# A code with more values than this tells rows apart rather than grouping them.
MAX_CODE_CATEGORIES = 50
# In fewer rows, values are all different or consecutive by chance.
MIN_KEY_ROWS = 20
MIN_NUMBERED_ROWS = 8  # are enough in a first column that is named for a running number
# Names under which consecutive numbers are positions along something, and so worth keeping.
_AXES = {"age", "year", "day", "week", "month", "hour", "time", "t", "x", "step", "depth", "rank"}

# Each way of writing a date as a number, with the values that mean 1950 or so to 2100.
_DATE_RANGES = {
    "yyyymmdd": (18_000_101, 21_001_231),
    "spreadsheet days": (18_264, 73_050),
    "seconds since 1970": (3e8, 4.1e9),
    "milliseconds since 1970": (3e11, 4.1e12),
}
_SPREADSHEET_DAY_OF_1970 = 25_569
_RECENT_DAYS = (36_526, 49_310)  # 2000 to 2035 in a spreadsheet: too narrow for most amounts


def type_quantity(typed: Typed, request: Request) -> Typed:
    """Refine a column of Int64 or Float64, whose `values` are given."""
    coded = names_code(request.name)
    typed = _without_codes(typed, request, search=not coded and request.given in (None, "number"))
    values = typed.values
    assert values is not None
    if request.given:
        return _as_given(typed, values, request)
    n_filled = values.count()
    if n_filled == 0:
        return typed
    low, high = values.min(), values.max()
    assert isinstance(low, int | float) and isinstance(high, int | float)
    if (low, high) == (0, 1) and is_whole(values):
        return typed.then(cast(pl.Boolean), "boolean").noting(request.note("boolean", n_filled))
    if names_date(request.name) and not coded and (dated := _as_dates(typed, values, request)):
        return dated
    if (coded or _may_be_key(request, low, high, n_filled)) and is_whole(values):
        n_distinct = values.drop_nulls().n_unique()
        unique = n_distinct == n_filled
        if coded and not unique and n_distinct <= MAX_CODE_CATEGORIES:
            return typed.then(cast(pl.Int64), "category").noting(request.note("code", n_filled))
        if coded or unique:
            typed = typed.then(cast(pl.Int64), "identifier")
            return typed.noting(request.note("identifier", n_filled))
    if n_filled >= MIN_KEY_ROWS and _RECENT_DAYS[0] <= low < high <= _RECENT_DAYS[1]:
        return typed.noting(request.note("maybe_dates", n_filled))
    return typed


def cast(dtype: pl.DataType | type[pl.DataType]) -> Convert:
    return lambda values: values.cast(dtype)


def is_whole(values: pl.Series) -> bool:
    if values.dtype.is_integer():
        return True
    # The first few values rule out nearly every column.
    parts = (part.drop_nulls().to_numpy() for part in (values.head(100), values))
    return all(np.all((part == np.rint(part)) & (np.abs(part) <= 2**53)) for part in parts)


def _may_be_key(request: Request, low: float, high: float, n_filled: int) -> bool:
    """Whether these values, if whole and all different, only number the rows."""
    if low < 0 or high == float("inf"):
        return False
    consecutive = high - low + 1 == n_filled
    if n_filled < MIN_KEY_ROWS:
        counted = consecutive and low <= 1 and n_filled >= MIN_NUMBERED_ROWS
        return counted and request.first and names_serial(request.name)
    if names_serial(request.name):
        # A `price index` may have no ties either, but a `row index` is dense or stands first.
        return consecutive or request.first
    if _AXES.intersection(words(request.name)):
        return False
    if consecutive:
        return low <= 1 if not request.first else not 1500 < low < high < 2200
    return low >= 1e9 and len(str(int(low))) == len(str(int(high))) and request.first


def _without_codes(typed: Typed, request: Request, *, search: bool) -> Typed:
    values, rule = typed.values, request.rule
    assert values is not None
    codes = set(find_codes(values)) if search and NO_CODES not in rule.kept else set()
    if codes and rule.kept:
        codes -= set(as_numbers(rule.kept))
    if rule.extra:
        codes |= set(as_numbers(rule.extra))
    if not codes:
        return typed
    for code in sorted(codes):
        n_cells = int((values == code).sum())
        typed = typed.noting(request.note("missing_code", n_cells, f"{code:.15g}"))
    return typed.then(lambda part: part.set(part.cast(pl.Float64).is_in(sorted(codes)), None))


def _as_given(typed: Typed, values: pl.Series, request: Request) -> Typed:
    match request.given:
        case "number":
            return typed
        case "boolean" if values.drop_nulls().cast(pl.Float64).is_in([0.0, 1.0]).all():
            return typed.then(cast(pl.Boolean), "boolean")
        case "datetime" if dated := _as_dates(typed, values, request):
            return dated
        case "category" | "identifier" | "text" as kind:
            whole = is_whole(values)
            labels = typed.then(cast(pl.Int64)) if whole else typed
            if kind == "text" or not whole:
                labels = labels.then(cast(pl.String))
            return replace(labels, kind=kind)
    raise InputError(
        f"Column {request.name!r} holds numbers from {values.min()!s} to {values.max()!s}, "
        f"which cannot be read as {request.given}. Give it another type."
    )


def _as_dates(typed: Typed, values: pl.Series, request: Request) -> Typed | None:
    ends = pl.Series([values.min(), values.max()], dtype=values.dtype)
    for form, (low, high) in _DATE_RANGES.items():
        if ends.is_between(low, high).all():
            whole = is_whole(values)
            dated = typed.then(_date_converter(form, whole), "datetime")
            if dated.values is not None and dated.values.count() == values.count():
                return dated.noting(request.note("number_dates", values.count(), form))
    return None


def _date_converter(form: str, whole: bool) -> Convert:
    def convert(values: pl.Series) -> pl.Series:
        if form == "yyyymmdd":
            return values.cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
        if form == "spreadsheet days":
            days = values - _SPREADSHEET_DAY_OF_1970
            if whole:
                return days.cast(pl.Int32).cast(pl.Date)
            return ((days * 86_400).round().cast(pl.Int64) * 1_000_000).cast(pl.Datetime("us"))
        micros = values.cast(pl.Float64) * (1e6 if form.startswith("seconds") else 1e3)
        return micros.round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))

    return convert
