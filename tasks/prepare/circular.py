"""Numbers that go round: clock times, angles and days of the week."""

import re

import numpy as np

from tablesurvey.tasks.prepare.encoder import NumberCode
from tablesurvey.tasks.stats.periods import are_clock_times

MIN_ANGLES = 8

# A rating from 1 to 7 has a weekday's very values, so those that are few need a name as well.
_WEEKDAY = re.compile(r"week.?day|day.?of.?(the.?)?week|(?<![a-z])(dow|wday)(?![a-z])")
_HOUR = re.compile(r"(?<![a-z])(hour|hr|hourofday)(?![a-z])")
_DURATION = re.compile(r"per|duration|length")
_ANGLE = re.compile(
    r"direction|angle|heading|bearing|azimuth|aspect|(?<![a-z])(dir|wd)(?![a-z])|winddir"
)


def fit_circle(name: str, ordered: np.ndarray) -> NumberCode | None:
    """The code for sorted values that prove to be circular. Its `origin` is where a turn starts."""
    low, high = float(ordered[0]), float(ordered[-1])
    if low < -180 or high > 2400:
        return None
    distinct, words = np.unique(ordered), re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    if are_clock_times(distinct):
        return NumberCode(name, "clock", 0.0, 24 * 60.0)
    whole = low >= 0 and not np.any(distinct % 1)
    if whole and low <= 1 and high == low + 6 and _WEEKDAY.search(words):
        return NumberCode(name, "circle", low, 7.0)
    if whole and 23 <= high <= 24 and _HOUR.search(words) and not _DURATION.search(words):
        return NumberCode(name, "circle", 0.0, 24.0)
    start = 0.0 if low >= 0 else -180.0
    if len(distinct) >= MIN_ANGLES and high <= start + 360 and high - low >= 315:
        # With no name to go by, rows must come up to both ends, and stop there.
        at_ends = min(np.mean(ordered < start + 10), np.mean(ordered > start + 350))
        if _ANGLE.search(words) or (at_ends >= 10 / 360 / 2 and high >= start + 359):
            return NumberCode(name, "circle", start, 360.0)
    return None
