"""Which columns say when each row happened: a date, or parts of one such as year and month."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import polars as pl

from tablesurvey.tasks.ingest.names import suggests_birth, suggests_expiry, words
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.stats.periods import MONTH_NAMES
from tablesurvey.tasks.table import Column, Table

Part = Literal["year", "quarter", "month", "week", "day", "hour", "minute", "other"]

DATE_PARTS: dict[str, Part] = {
    **dict.fromkeys(("year", "yr", "fy", "jahr", "année", "año"), "year"),
    **dict.fromkeys(("quarter", "qtr"), "quarter"),
    **dict.fromkeys(("month", "mo", "mon", "mnth", "mth", "monat", "mois", "mes"), "month"),
    **dict.fromkeys(("week", "wk"), "week"),
    **dict.fromkeys(("day", "doy", "yday", "dayofyear", "dayofmonth"), "day"),
    **dict.fromkeys(("hour", "hr"), "hour"),
    "minute": "minute",
    **dict.fromkeys(("date", "timestamp", "period", "season", "yearmonth"), "other"),
    **dict.fromkeys(("weekday", "wday", "dow", "dayofweek"), "other"),
    **dict.fromkeys(("weekend", "workday", "workingday", "holiday"), "other"),
}
# A name with one of these is an amount, such as `hours per week`.
_AMOUNTS = {"per", "to", "since", "total", "avg", "mean", "count", "rate", "nights", "last"}
# A year with no month dates its rows only under such a name. `Year Built` describes them.
_DATING = {"fiscal", "financial", "calendar", "survey", "report", "reporting", "sale", "sold"}
_RANGES = {"quarter": (1, 4), "month": (1, 12), "week": (1, 53), "day": (1, 366), "hour": (0, 24)}
FIRST_YEAR, LAST_YEAR = 1000, 2200
# Fewer years are a category rather than a time line.
MIN_YEARS = 5
MIN_DATED_SHARE = 0.5
# Stand in where the table names no year. Both start the calendar's cycle of leap years.
COMMON_YEAR, LEAP_YEAR = 2001, 2004


@dataclass(frozen=True)
class TimeAxis:
    columns: tuple[Column, ...]  # the main one first
    moments: pl.Expr  # of each row, on the table's own clock and with no time zone
    has_year: bool = True


def calendar_part(name: str) -> Part | None:
    """The part of a date that a name suggests: `Yr Sold` is a year, and `day_of_week` another."""
    found = words(name)
    if not found or _AMOUNTS.intersection(found):
        return None
    if (joined := "".join(found)) in DATE_PARTS:
        return DATE_PARTS[joined]
    parts = [DATE_PARTS[word] for word in found if word in DATE_PARTS]
    return next((part for part in parts if part != "other"), parts[0] if parts else None)


def find_time_axis(table: Table, rows: pl.DataFrame, chosen: str | None = None) -> TimeAxis | None:
    """The main date column, or else parts of a date. `rows` are some of the table's, by key.

    Raises:
        InputError: The `chosen` column is unknown, or holds neither dates nor years.
    """
    columns = [c for c in table.columns if c.key in rows.columns and c.kind != "nested"]
    if chosen is None:
        return next(_axes(columns, rows), None)
    column = table.column(chosen)
    if column in columns:
        if column.holds_dates:
            return _from_dates(column, columns, rows)
        if axis := _from_years(column, columns, rows) or _from_days(column, columns, rows):
            return axis
        if axis := next((a for a in _axes(columns, rows) if column in a.columns), None):
            return axis
    raise InputError(
        f"Column {chosen!r} cannot be the time: it holds neither dates nor years. If it holds "
        "dates that were not recognised, give their format with --types, such as %d%m%Y."
    )


def _axes(columns: list[Column], rows: pl.DataFrame) -> Iterator[TimeAxis]:
    """The likeliest first."""

    def varies(column: Column, least: int = 2) -> bool:
        cells = rows[column.key].drop_nulls()
        return len(cells) >= MIN_DATED_SHARE * rows.height and cells.n_unique() >= least

    usable = [c for c in columns if not (suggests_birth(c.name) or suggests_expiry(c.name))]
    dated = [c for c in usable if c.holds_dates and varies(c)]
    # A date that many rows lack marks a later event, such as a cancellation.
    for column in sorted(dated, key=lambda c: round(rows[c.key].null_count() / rows.height, 1)):
        yield _from_dates(column, columns, rows)
    named = [c for c in usable if calendar_part(c.name) == "year" or words(c.name) == ["time"]]
    named += [c for c in usable if words(c.name) == ["date"]]
    years = [axis for c in named if (axis := _from_years(c, columns, rows))]
    yield from (axis for axis in years if any(map(varies, axis.columns[1:])))
    for axis in years:
        if _qualifiers(axis.columns[0]) <= _DATING | {"time"} and varies(
            axis.columns[0], MIN_YEARS
        ):
            yield axis
    for column in usable:
        if not _qualifiers(column) and (days := _from_days(column, columns, rows, proven=True)):
            yield days


def _from_dates(column: Column, columns: list[Column], rows: pl.DataFrame) -> TimeAxis:
    moments = pl.col(column.key).cast(pl.Datetime("us"))
    if column.dtype == pl.Date:
        clocks = [c for c in columns if c.dtype == pl.Time]
        if len(clocks) == 1:
            since_midnight = pl.col(clocks[0].key).to_physical().fill_null(0) // 1000
            return TimeAxis((column, *clocks), moments + pl.duration(microseconds=since_midnight))
        return _with_hours(TimeAxis((column,), moments), columns, rows)
    return TimeAxis((column,), moments)


def _from_years(column: Column, columns: list[Column], rows: pl.DataFrame) -> TimeAxis | None:
    years = pl.col(column.key).cast(pl.Float64, strict=False)
    if column.kind == "datetime" or not _within(rows, years, FIRST_YEAR, LAST_YEAR):
        return None
    years = pl.when(years.is_between(FIRST_YEAR, LAST_YEAR)).then(years)
    start = _new_year(years.floor())
    if rows.select((years % 1).max()).item():  # 2000.25 is April 2000
        months = years % 1 * 12
        if rows.select((months - months.round()).abs().max()).item() < 0.02:
            return TimeAxis((column,), _months_on(years.floor(), months.round().clip(0, 11) + 1))
        days = (years % 1 * (365 + start.dt.is_leap_year())).round()
        return TimeAxis((column,), start + pl.duration(days=days))
    if month := _partner(column, "month", columns, rows):
        axis = TimeAxis((column, month), _months_on(years, _numbers(month, "month")))
        day = _partner(column, "day", columns, rows)
        if not day or not _within(rows, _numbers(day, "day"), 1, 31):
            return axis
        moments = axis.moments + pl.duration(days=_numbers(day, "day") - 1)
        return _with_hours(TimeAxis((column, month, day), moments), columns, rows)
    if quarter := _partner(column, "quarter", columns, rows):
        return TimeAxis((column, quarter), _months_on(years, _numbers(quarter, "quarter") * 3 - 2))
    if week := _partner(column, "week", columns, rows):
        first = (start + pl.duration(days=3)).dt.truncate("1w")  # as ISO 8601 counts them
        return TimeAxis((column, week), first + pl.duration(weeks=_numbers(week, "week") - 1))
    return TimeAxis((column,), start)


def _from_days(
    column: Column, columns: list[Column], rows: pl.DataFrame, proven: bool = False
) -> TimeAxis | None:
    """Days of a year that is not named. Days that agree with a column of months are `proven`."""
    days = _numbers(column, "day")
    if calendar_part(column.name) != "day" or column.kind == "datetime":
        return None
    if not (last := rows.select(days.max()).item()) or last <= 31:
        return None
    year = LEAP_YEAR if last == 366 else COMMON_YEAR
    moments = pl.datetime(year, 1, 1) + pl.duration(days=days - 1)
    if proven and words(column.name) == ["day"]:
        month = _partner(column, "month", columns, rows)
        if not month or not _within(rows, _numbers(month, "month") - moments.dt.month(), 0, 0):
            return None
    return _with_hours(TimeAxis((column,), moments, has_year=False), columns, rows)


def _with_hours(axis: TimeAxis, columns: list[Column], rows: pl.DataFrame) -> TimeAxis:
    if not (hour := _partner(axis.columns[0], "hour", columns, rows)):
        return axis
    moments = axis.moments + pl.duration(hours=_numbers(hour, "hour").fill_null(0))
    return TimeAxis((*axis.columns, hour), moments, axis.has_year)


def _partner(main: Column, part: Part, columns: list[Column], rows: pl.DataFrame) -> Column | None:
    """The column for another part of the same date: `Mo Sold` for `Yr Sold`."""
    for column in columns:
        if (
            column != main
            and column.kind != "datetime"
            and calendar_part(column.name) == part
            and _qualifiers(column) in (set(), _qualifiers(main))
            and not (part == "day" and "week" in words(column.name))
            and _qualifiers(main) - _qualifiers(column) <= _DATING
            and _within(rows, _numbers(column, part), *_RANGES[part])
        ):
            return column
    return None


def _qualifiers(column: Column) -> set[str]:
    return set(words(column.name)) - DATE_PARTS.keys() - {"of", "the", "num", "number"}


def _numbers(column: Column, part: Part) -> pl.Expr:
    """A part of a date as whole numbers, also from `Jan` or `Q1`. Others are missing."""
    cells = pl.col(column.key)
    if column.dtype == pl.String:
        numbers = cells.str.extract(r"^[A-Za-z]?(\d+)$").cast(pl.Int64, strict=False)
        if part == "month":
            by_name = {name: number for number, name in enumerate(MONTH_NAMES, 1)}
            names = cells.str.head(3).str.to_lowercase()
            numbers = names.replace_strict(by_name, default=numbers, return_dtype=pl.Int64)
    else:
        numbers = cells.cast(pl.Int64, strict=False)
    return pl.when(numbers.is_between(*_RANGES[part])).then(numbers)


def _within(rows: pl.DataFrame, numbers: pl.Expr, low: float, high: float) -> bool:
    inside = numbers.is_between(low, high).sum()
    return bool(rows.select(inside >= 0.9 * rows.height).item())


def _new_year(years: pl.Expr) -> pl.Expr:
    return _months_on(years, pl.lit(1))


def _months_on(years: pl.Expr, months: pl.Expr) -> pl.Expr:
    return pl.date(years.cast(pl.Int32), months.cast(pl.Int32), 1).cast(pl.Datetime("us"))
