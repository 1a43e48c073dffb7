"""Round numbers and round dates, on the scale of `Column.as_float`."""

import math
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np
import polars as pl

from tablesurvey.tasks.table import Column, Point

EPOCH = datetime(1970, 1, 1)
DAY = 86_400
# Python's and SQL's dates run from year 1 to 9999.
FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_799
# Calendar steps from coarse to fine: NumPy's unit, how many of it, and its rough length in seconds.
_SECONDS = {"Y": 365.25 * DAY, "M": 30.44 * DAY, "D": DAY, "h": 3600, "m": 60, "s": 1, "us": 1e-6}
_MULTIPLES = {
    "Y": (1000, 100, 50, 10, 5, 2, 1),
    "M": (6, 3, 1),
    "D": (14, 7, 2, 1),
    "h": (12, 6, 2, 1),
    "m": (30, 10, 5, 1),
    "s": (30, 10, 5, 1),
    "us": (100_000, 1000, 1),
}
_STEPS = [(unit, n, n * _SECONDS[unit]) for unit, counts in _MULTIPLES.items() for n in counts]
_EXACT = Context(prec=40)


def as_point(column: Column, x: float) -> Point:
    """The value, of the column's own type, that `Column.as_float` turns into `x`."""
    if column.kind == "number":
        return (
            int(Decimal(repr(float(x)))) if column.dtype.is_integer() and x == int(x) else float(x)
        )
    moment = EPOCH + timedelta(seconds=min(max(x, FIRST_SECOND), LAST_SECOND))
    if column.dtype == pl.Time:
        return moment.time()
    if column.dtype == pl.Date:
        return moment.date()
    return moment.replace(tzinfo=UTC) if getattr(column.dtype, "time_zone", None) else moment


def as_position(point: Point) -> float:
    """The inverse of `as_point`."""
    if isinstance(point, time):
        point = datetime.combine(EPOCH, point)
    elif not isinstance(point, date):
        return float(point)
    elif not isinstance(point, datetime):
        point = datetime.combine(point, time())
    return (point.replace(tzinfo=None) - EPOCH).total_seconds()


def roundest(column: Column, low: float, high: float, near: float) -> float:
    """The roundest value from `low` to `high`, both included; of several, the nearest to `near`.

    `near` lies in that span and is a value of the column, so it serves if nothing rounder does.
    """
    options = (
        _round_numbers(low, high, near) if column.kind == "number" else _round_moments(column, near)
    )
    for pair in options:
        if inside := [x for x in pair if low <= x <= high]:
            return min(inside, key=lambda x: abs(x - near)) + 0.0
    return near


def _round_numbers(low: float, high: float, near: float) -> Iterator[tuple[float, ...]]:
    """The multiples on either side of `near` of 100, 50, 10, 5, 1 and so on."""
    yield (0.0,)
    exact = Decimal(repr(float(near)))
    top = Decimal(max(abs(low), abs(high))).adjusted()
    for exponent in range(top, min(top, exact.adjusted()) - 17, -1):
        for step in (Decimal(5).scaleb(exponent), Decimal(1).scaleb(exponent)):
            steps = _EXACT.divide(exact, step)
            yield tuple(
                float(_EXACT.multiply(steps.to_integral_value(way), step))
                for way in (ROUND_FLOOR, ROUND_CEILING)
            )


def _round_moments(column: Column, near: float) -> Iterator[tuple[float, ...]]:
    for unit, n, seconds in _steps_of(column):
        if unit != "D" or n == 1:  # a multiple of seven days since 1970 is round to nobody
            yield tuple(_ticks(unit, n, near, near + 2 * seconds)[:2].tolist())


def even_edges(column: Column, low: float, high: float, most: int) -> np.ndarray:
    """Round, evenly spaced edges above `low` and up to `high`, for about `most` bins or fewer."""
    least = high / most - low / most
    if not least > 1e-300:
        return np.array([])
    if column.kind == "number":
        exponent = math.floor(math.log10(least))
        if column.dtype.is_integer():
            exponent = max(exponent, 0)
        digit = next(d for d in (1, 2, 5, 10) if d * 10.0**exponent >= least or d == 10)
        step = digit * 10.0**exponent
        multiples = range(math.floor(low / step), math.floor(high / step) + 2)
        edges = np.unique([float(f"{k * digit}e{exponent}") for k in multiples])
    else:
        steps = _steps_of(column)
        unit, n, _ = next((step for step in reversed(steps) if step[2] >= least), steps[0])
        edges = _ticks(unit, n, low, high)
    return edges[(edges > low) & (edges <= high)]


def _steps_of(column: Column) -> list[tuple[str, int, float]]:
    return [step for step in _STEPS if column.dtype != pl.Date or step[2] >= DAY]


def _ticks(unit: str, n: int, low: float, high: float) -> np.ndarray:
    """Seconds since 1970 of each `n`-th calendar unit, from the last one at or before `low`."""
    span = (np.clip([low, high], FIRST_SECOND, LAST_SECOND) * 1e6).round().astype(np.int64)
    first, last = span.astype("M8[us]").astype(f"M8[{unit}]").astype(np.int64)
    first -= (first + (1970 if unit == "Y" else 0)) % n
    ticks = np.arange(first, last + 1, n).astype(f"M8[{unit}]")
    return ticks.astype("M8[us]").astype(np.int64) / 1e6
