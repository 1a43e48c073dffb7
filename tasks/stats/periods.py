"""Calendar periods: the one that a moment lies in, and the season that goes with their length."""

from typing import Literal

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
