"""Stored types that later steps cannot take as they are: maps, periods, dates beyond Python's."""

import json
import re
from datetime import date
from typing import cast

import polars as pl
from polars.datatypes import DataTypeClass

from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import Rows, key
from tablesurvey.tasks.stats.periods import MONTH_NAMES

_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_MICROSECONDS = {"h": 3_600_000_000, "min": 60_000_000, "s": 1_000_000, "ms": 1000, "us": 1}
_OLD_UNITS = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_UNITS_PER_DAY = {"ms": 86_400_000, "us": 86_400_000_000, "ns": 86_400_000_000_000}
_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
# Polars has no calendar beyond this, and databases store "infinity" out there.
_INFINITE_DAYS = 95_000_000


def convert_stored(rows: Rows, names: tuple[str, ...]) -> tuple[Rows, list[ReadNote]]:
    """`rows` has a field for each name, called `key(place)`."""
    changes, notes = [], []
    for col, dtype in enumerate(rows.collect_schema().dtypes()):
        values = pl.col(key(col))
        if isinstance(dtype, pl.BaseExtension) and dtype.ext_name() == "pandas.period":
            frequency = json.loads(dtype.ext_metadata() or "{}").get("freq", "")
            changes.append(_period_start(values.ext.storage(), frequency).alias(key(col)))
        elif dtype.is_nested() and "Map(" in str(dtype):
            changes.append(values.cast(_without_maps(dtype)))
        elif dtype == pl.Date or isinstance(dtype, pl.Datetime):
            per_day = _UNITS_PER_DAY[dtype.time_unit] if isinstance(dtype, pl.Datetime) else 1
            if isinstance(rows, pl.DataFrame) and _in_calendar(rows[key(col)], per_day):
                continue
            days = values.to_physical().cast(pl.Int64) // per_day
            infinite = days.abs() > _INFINITE_DAYS
            far = ~infinite & ~days.is_between(_FIRST_DAY, _LAST_DAY)
            counts = rows.lazy().select(infinite=infinite.sum(), far=far.sum())
            n_infinite, n_far = counts.collect().row(0)
            finite = pl.when(~infinite).then(values.to_physical()).cast(dtype)
            if n_infinite:
                notes.append(ReadNote("infinite_dates", n_infinite, columns=(names[col],)))
            if n_far:
                notes.append(ReadNote("far_dates", n_far, columns=(names[col],)))
                finite = finite.cast(pl.String).cast(pl.Categorical)
            changes += [finite] if n_infinite or n_far else []
    return rows.with_columns(changes) if changes else rows, notes


def _in_calendar(values: pl.Series, per_day: int) -> bool:
    ticks = values.to_physical()
    ends = (cast(int, end or 0) // per_day for end in (ticks.min(), ticks.max()))
    return all(_FIRST_DAY <= day <= _LAST_DAY for day in ends)


def _without_maps(dtype: pl.DataType | DataTypeClass) -> pl.DataType | DataTypeClass:
    """A map as a list of its entries, since JSON takes only text as a key."""
    if isinstance(dtype, pl.Map):
        return pl.List(pl.Struct({"key": dtype.key, "value": _without_maps(dtype.value)}))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _without_maps(field.dtype) for field in dtype.fields})
    return pl.List(_without_maps(dtype.inner)) if isinstance(dtype, pl.List | pl.Array) else dtype


def _period_start(ordinal: pl.Expr, frequency: str) -> pl.Expr:
    """pandas counts periods from the one that holds 1970-01-01. `end` is a period's last part."""
    unit, _, end = re.sub(r"^\d+", "", frequency).partition("-")
    match unit := _OLD_UNITS.get(unit, unit):
        case "Y" | "Q" | "M":
            last = MONTH_NAMES.index(end.lower() or "dec")
            months = ordinal * {"Y": 12, "Q": 3, "M": 1}[unit] + last - 11
            return pl.date(1970 + months // 12, months % 12 + 1, 1)
        case "W":
            return (7 * ordinal - 10 + _WEEKDAYS.index(end or "SUN")).cast(pl.Date)
        case "B":
            return ((ordinal + 3) // 5 * 7 + (ordinal + 3) % 5 - 3).cast(pl.Date)
        case "D":
            return ordinal.cast(pl.Date)
        case "ns":
            return ordinal.cast(pl.Datetime("ns"))
    return (ordinal * _MICROSECONDS[unit]).cast(pl.Datetime("us"))
