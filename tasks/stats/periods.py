"""Calendar periods: the one that a moment lies in, and the season that goes with their length."""

from typing import Any, Literal

import numpy as np
import polars as pl

Step = Literal["day", "week", "month", "quarter", "year"]

DAY_SECONDS = 86_400
# Polars' name for each step, its mean length in days, and how many make its usual cycle.
STEPS: dict[Step, tuple[str, float, int | None]] = {
    "day": ("1d", 1, 7),
    "week": ("1w", 7, 52),
    "month": ("1mo", 30.44, 12),
    "quarter": ("1q", 91.31, 4),
    "year": ("1y", 365.25, None),
}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = f"(?i)^({'|'.join(_MONTHS)})"


def period_start(moments: pl.Expr, step: Step) -> pl.Expr:
    """The first day of each moment's period, on its own clock. Weeks start on Monday."""
    return moments.dt.date().dt.truncate(STEPS[step][0])


def finest_step(span_seconds: float, most_periods: int) -> Step:
    """The shortest step that cuts the span into no more than so many periods, or else years."""
    days = span_seconds / DAY_SECONDS / most_periods
    return next((step for step, (_, length, _) in STEPS.items() if length >= days), "year")


def season_length(step_seconds: float) -> int | None:
    """How many steps make a week of days, or a year of longer ones. None for other steps."""
    days = step_seconds / DAY_SECONDS
    return next((n for _, length, n in STEPS.values() if abs(days / length - 1) < 0.25), None)


def split_periods(values: pl.Series, step: Step | None) -> list[tuple[Any, np.ndarray]]:
    """Each period's first day and the positions of its rows, in order. Missing values are in none.

    Without a step each value is a period. Names of months go by the calendar, words that start
    with a year by the alphabet, and other words by their first rows.
    """
    periods = pl.col("value") if step is None else period_start(pl.col("value"), step)
    rows = values.to_frame("value").with_row_index("row").drop_nulls()
    groups = rows.group_by(periods, maintain_order=True).agg("row")
    words, text = groups["value"], pl.col("value").str
    if values.dtype != pl.String or words.str.contains(r"^\d{4}").all():
        groups = groups.sort("value")
    elif words.str.contains(_MONTH).all():
        month = text.slice(0, 3).str.to_lowercase().cast(pl.Enum(_MONTHS))
        groups = groups.sort(text.extract(r"([0-9]+)").cast(pl.Float64), month)
    return [(value, rows.to_numpy().astype(np.int64)) for value, rows in zip(*groups, strict=True)]
