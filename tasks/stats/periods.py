"""Calendar periods: the one that a moment lies in, and the season that goes with their length."""

from typing import Any, Literal

import numpy as np
import polars as pl

from tablesurvey.tasks.stats.binning import DAY

Step = Literal["second", "minute", "hour", "day", "week", "month", "quarter", "year"]

YEAR = 31_556_952
SECONDS: dict[Step, int] = {
    "second": 1,
    "minute": 60,
    "hour": 3_600,
    "day": DAY,
    "week": 7 * DAY,
    "month": YEAR // 12,
    "quarter": YEAR // 4,
    "year": YEAR,
}
STEPS = tuple(SECONDS)
DATE_STEPS = STEPS[STEPS.index("day") :]
# So many whole numbers that all end in 00 to 59 are no accident: one chance in 200,000.
MIN_CLOCK_VALUES = 24
# How many of a step make its usual cycle.
SEASONS: dict[Step, int] = {"day": 7, "week": 52, "month": 12, "quarter": 4}
MONTH_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MONDAY = 3 * DAY  # 1970 began on a Thursday


def period_index(seconds: np.ndarray, step: Step) -> np.ndarray:
    """Periods are numbered from 1970. Weeks start on Monday."""
    if step in _MONTHS:
        return seconds.astype("M8[s]").astype("M8[M]").astype(np.int64) // _MONTHS[step]
    return (seconds + _MONDAY * (step == "week")) // SECONDS[step]


def period_starts(index: np.ndarray, step: Step) -> np.ndarray:
    if step in _MONTHS:
        return (index * _MONTHS[step]).astype("M8[M]").astype("M8[s]").astype(np.int64)
    return index * SECONDS[step] - _MONDAY * (step == "week")


def phases(seconds: np.ndarray, cycle: str) -> np.ndarray:
    """The hour of the day, the day of the week or the month of the year, from 0."""
    if cycle == "year":
        return period_index(seconds, "month") % 12
    return seconds // 3_600 % 24 if cycle == "day" else (seconds + _MONDAY) // DAY % 7


def finest_step(span_seconds: float, most_periods: int) -> Step:
    """The shortest of days and longer steps that gives at most so many periods, or else years."""
    return next((s for s in DATE_STEPS if SECONDS[s] * most_periods >= span_seconds), "year")


def season_length(step_seconds: float) -> int | None:
    """How many steps make a week of days, or a year of longer ones. None for other steps."""
    return next((n for s, n in SEASONS.items() if abs(step_seconds / SECONDS[s] - 1) < 0.25), None)


def split_periods(values: pl.Series, step: Step | None) -> list[tuple[Any, np.ndarray]]:
    """Each period's first day and the positions of its rows, in order. Missing values are in none.

    Without a step each value is a period. Names of months go by the calendar, words that start
    with a year by the alphabet, and other words by their first rows.
    """
    rows = values.to_frame("value").with_row_index("row").drop_nulls()
    if step is not None:
        # By the date on the column's own clock.
        seconds = rows["value"].dt.date().dt.epoch("s").to_numpy()
        days = period_starts(period_index(seconds, step), step) // DAY
        rows = rows.with_columns(value=pl.Series(days).cast(pl.Date))
    groups = rows.group_by("value", maintain_order=True).agg("row")
    words, text = groups["value"], pl.col("value").str
    if values.dtype != pl.String or words.str.contains(r"^\d{4}").all():
        groups = groups.sort("value")
    elif words.str.contains(f"(?i)^({'|'.join(MONTH_NAMES)})").all():
        month = text.slice(0, 3).str.to_lowercase().cast(pl.Enum(MONTH_NAMES))
        groups = groups.sort(text.extract(r"([0-9]+)").cast(pl.Float64), month)
    return [(value, rows.to_numpy().astype(np.int64)) for value, rows in zip(*groups, strict=True)]


def are_clock_times(distinct: np.ndarray) -> bool:
    """Whether ascending numbers are times of day written as hhmm."""
    if distinct[0] < 0 or not 1300 < distinct[-1] <= 2400 or np.any(distinct % 1):
        return False
    # Multiples of 50 also end below 60, as prices do.
    n_telling = np.count_nonzero(distinct % 50)
    return bool(np.all(distinct % 100 < 60) and n_telling >= MIN_CLOCK_VALUES)
