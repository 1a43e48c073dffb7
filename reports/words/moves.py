"""Words for a number that moved. Each verb and percentage is read off the figures beside it."""

from collections.abc import Callable

from tablesurvey.reports.text import Text, code, count, join, moment, number, percent, say, value
from tablesurvey.tasks.drift.digest import Storage
from tablesurvey.tasks.drift.results import Drift
from tablesurvey.tasks.ingest.names import suggests_interval_scale, suggests_no_total
from tablesurvey.tasks.stats.forecast import relative_change

UNITS = {
    "mi": "miles",
    "km": "kilometres",
    "kg": "kilograms",
    "lb": "pounds",
    "in": "inches",
    "cm": "centimetres",
    "m": "metres",
    "ft": "feet",
    "m2": "square metres",
    "ft2": "square feet",
    "mm": "millimetres",
    "min": "minutes",
    "s": "seconds",
    "h": "hours",
    "°C": "Celsius",
    "°F": "Fahrenheit",
    "K": "kelvin",
    "$": "dollars",
    "¢": "cents",
    "g": "grams",
    "kn": "knots",
    "km/h": "kilometres an hour",
    "m/s": "metres a second",
    "gal": "US gallons",
    "L": "litres",
    "cal": "calories",
    "J": "joules",
    "wk": "weeks",
    "d": "days",
    "yr": "years",
    "mo": "months",
    "bar": "bar",
    "psi": "psi",
    "oz": "ounces",
    "rad": "radians",
    "deg": "degrees",
    "KiB": "kibibytes",
    "B": "bytes",
}
PERCENTILES = ("5th percentile", "25th percentile", "median", "75th percentile", "95th percentile")
# A centre is told if it moved by this many standard deviations, or by this part of itself.
LEAST_TOLD = 0.1


def moved_text(
    before: float, after: float, write: Callable[[float], str] = number, *, amount: bool = True
) -> str:
    """`fell 30%, from 530 to 371`. Only an `amount`, which has a true zero, gets a percentage."""
    if before == after:
        return f"stayed at {write(after)}"
    verb, ends = "rose" if after > before else "fell", _from_to(before, after, write)
    change = relative_change(before, after) if amount else None
    if change is None:
        return f"{verb} {ends}"
    extent = percent(abs(change)) if change < 1 else f"to {number(1 + change)} times as much"
    return f"{verb} {extent}, {ends}"


def _from_to(before: float, after: float, write: Callable[[float], str] = number) -> str:
    """With as many more digits as it takes to show a difference."""
    ends = write(before), write(after)
    for digits in range(4, 16):
        if ends[0] == ends[1] and before != after:
            ends = value(float(f"{before:.{digits}g}")), value(float(f"{after:.{digits}g}"))
    return f"from {ends[0]} to {ends[1]}"


def point_text(x: float, storage: Storage) -> str:
    """A value of an ordered column."""
    return number(x) if storage == "number" else moment(x, "date" if storage == "date" else "time")


def percentile_text(drift: Drift, place: int) -> str:
    """`from 15 to 59`, for one of the five percentiles."""
    before, after = drift.before.quantiles[place], drift.after.quantiles[place]
    if drift.storage == "number":
        return _from_to(before, after)
    return f"from {point_text(before, drift.storage)} to {point_text(after, drift.storage)}"


def drift_text(drift: Drift) -> Text:
    """Told by the mean if that moved, or else by the spread or the percentile that moved most."""
    old, new, name = drift.before, drift.after, code(drift.name)
    if not old.quantiles or not new.quantiles:
        return say(name, " shifted.")
    steps = [after - before for before, after in zip(old.quantiles, new.quantiles, strict=True)]
    means = (old.mean, new.mean) if drift.storage == "number" else (None, None)
    if means[0] is not None and means[1] is not None and old.deviation and new.deviation:
        step = means[1] - means[0]
        is_large = abs(step) >= LEAST_TOLD * min(old.deviation, abs(means[0]))
        if (drift.entities or (is_large and drift.is_mean_sure)) and step and step * steps[2] >= 0:
            moved = moved_text(means[0], means[1], amount=_is_amount(drift))
            told = say("On average ", name, f" {moved}.")
            return join([told, _total_text(drift), _entities_text(drift, rose=step > 0)])
        if not steps[2] and abs(new.deviation / old.deviation - 1) >= LEAST_TOLD:
            how = "more" if new.deviation > old.deviation else "less"
            ends = _from_to(old.deviation, new.deviation)
            return say(name, f" is {how} spread out: its standard deviation went {ends}.")
    largest = max(range(len(steps)), key=lambda place: abs(steps[place]))
    if not steps[largest]:
        return say(name, " has another distribution, within the same range.")
    place = 2 if abs(steps[2]) >= abs(steps[largest]) / 4 else largest
    if drift.storage != "number":
        moved = f"went {percentile_text(drift, place)}"
    else:
        moved = moved_text(old.quantiles[place], new.quantiles[place], amount=_is_amount(drift))
    return say(f"The {PERCENTILES[place]} of ", name, f" {moved}.")


def mean_change_text(drift: Drift) -> str:
    """` (down 22%)`, or nothing where that cannot be said."""
    before, after = drift.before.mean, drift.after.mean
    if before is None or after is None or drift.storage != "number" or not _is_amount(drift):
        return ""
    change = relative_change(before, after)
    return (
        f" ({'up' if change > 0 else 'down'} {percent(abs(change))})"
        if change and change < 0.99
        else ""
    )


def _is_amount(drift: Drift) -> bool:
    sides = drift.before, drift.after
    is_positive = all(side.quantiles and side.quantiles[0] >= 0 for side in sides)
    return is_positive and not suggests_interval_scale(drift.name)


def _total_text(drift: Drift) -> str:
    before, after = drift.before.total, drift.after.total
    if before is None or after is None or not drift.entities or suggests_no_total(drift.name):
        return ""
    return f"Its total {moved_text(before, after)}."


def _entities_text(drift: Drift, rose: bool) -> Text:
    if not (found := drift.entities):
        return say()
    among = f"{'' if found.complete else 'a sample of '}{count(found.n_shared)}"
    if not (found.n_rose or found.n_fell):
        lead = f"It is unchanged in all of {among}"
    elif found.n_rose > found.n_fell or (rose and found.n_rose == found.n_fell):
        lead = f"It rose in {count(found.n_rose)} of {among}"
    else:
        lead = f"It fell in {count(found.n_fell)} of {among}"
    return say(lead, " values of ", code(found.name), " that both versions have.")
