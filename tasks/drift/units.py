"""Tell a change of unit from a real shift: undoing it must give the old distribution back."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drift.conversions import KNOWN, Conversion
from tablesurvey.tasks.drift.evidence import CHANCE_KS, LIKELY, SURE_KS
from tablesurvey.tasks.drift.pairs import Pair
from tablesurvey.tasks.drift.points import Points, gap
from tablesurvey.tasks.stats.significance import standard_error

# A factor moves the shares of a long-tailed column little, so a small gap is looked into.
MIN_GAP = 0.05
MANY_ZEROS = 0.2
# What may be left of the gap once a conversion is undone. A stark one is believed even if the
# world moved too, as when June's Celsius is followed by July's Fahrenheit.
MILD_GAP, STARK_GAP, APART = 0.08, 0.6, 0.7
# Likewise for the logarithm of the ratio of sizes, or of widths.
MILD_RATIO, STARK_RATIO = 0.06, 0.4
# A factor that matches no known conversion is taken for one only from here on: a currency, say.
MIN_UNKNOWN_FACTOR = 1.9
# What a rare conversion and a fitted factor must gain in fit over a common conversion.
RARE_COST, FITTED_COST = 0.06, 0.3
# What one gains if it puts the values back on the round numbers that the old ones were.
GRID_GAIN = 0.4
# Only temperatures convert with an offset.
MAX_TEMPERATURE = 3_000
# The very same rows, converted, are recognised from so many distinct values.
MIN_SAME_VALUES = 8


def find_conversion(pair: Pair) -> Conversion | None:
    """The conversion that the whole column went through, if any."""
    if not pair.measured:
        return None
    old, new = pair.old.points, pair.new.points
    hidden = old.shares[old.values == 0].sum() >= MANY_ZEROS
    if min(len(old.values), len(new.values)) < 2 or (pair.gap < MIN_GAP and not hidden):
        return None
    if pair.gap >= MIN_GAP and (same := _same_rows(old, new)):
        return same if same.units or _far_from_one(same.factor) else None
    fitted = fitted_factor(old, new)
    unknown = [Conversion(fitted, exact=False)] if fitted and _far_from_one(fitted) else []
    return best_conversion(old, new, [*KNOWN, *unknown])


def best_conversion(old: Points, new: Points, among: Iterable[Conversion]) -> Conversion | None:
    """The conversion that best turns `old` into `new`, if they differ and one does."""
    # A factor leaves zeros alone, and in a column of mostly zeros they would hide it.
    scaled = _without_zeros(old, new)
    groups = [((old, new), True)] + ([(scaled, False)] if scaled else [])
    costs = [
        (cost, conversion)
        for (before, after), offset in groups
        if gap(before, after) >= max(MIN_GAP, SURE_KS * standard_error(before.n, after.n))
        for conversion in among
        if bool(conversion.offset) == offset
        and (cost := _cost(before, after, conversion)) is not None
    ]
    return min(costs, key=lambda found: found[0])[1] if costs else None


def _cost(old: Points, new: Points, conversion: Conversion) -> float | None:
    """How badly the undone values fit the old ones, or None if too badly to believe."""
    undone = new.undo(conversion.factor, conversion.offset)
    error = standard_error(old.n, new.n)
    before = gap(old, new)
    # An offset is stark only beside values that are not spread much wider than it.
    lenient = conversion.stark and conversion.exact and (before >= APART or not conversion.offset)
    allowed = STARK_RATIO if lenient else MILD_RATIO
    widths = _log_ratio(undone.width, old.width)
    if conversion.offset:
        if max(old.magnitude, new.magnitude) > MAX_TEMPERATURE:
            return None
        ratio, allowed = widths, allowed + LIKELY * error
    else:
        ratio = _log_ratio(_scale(old, undone), 1)
        allowed += min(STARK_RATIO, LIKELY * error * min(1.5, old.width / old.magnitude))
    if ratio > allowed:
        return None
    left = gap(old, undone)
    if left > max(STARK_GAP if lenient else MILD_GAP, CHANCE_KS * error) or left > 0.65 * before:
        return None
    on_grid = _on_grid(old, undone) and not _on_grid(old, new)
    if not on_grid and not lenient and (conversion.offset or (conversion.rare and ratio > 0.02)):
        return None
    return left + ratio + min(widths, 1) / 2 + _prior_cost(conversion) - GRID_GAIN * on_grid


def _scale(old: Points, new: Points) -> float:
    """The typical ratio of new quantiles to old ones, the larger ones counting more."""
    before, after = old.quantiles(), new.quantiles()
    large = np.abs(before) >= np.quantile(np.abs(before), 0.3)
    with np.errstate(all="ignore"):
        return float(np.median(after[large] / before[large]))


def _on_grid(old: Points, values: Points) -> bool:
    """Whether the values have no more decimals than the old ones."""
    steps = values.values * 10.0 ** old.decimals.max()
    return bool(np.mean(np.abs(steps - np.round(steps)) < 0.02) >= 0.9)


def _prior_cost(conversion: Conversion) -> float:
    return RARE_COST * conversion.rare + FITTED_COST * (not conversion.exact)


def _log_ratio(first: float, second: float) -> float:
    return (
        abs(math.log(first) - math.log(second)) if 0 < first < math.inf and second > 0 else math.inf
    )


def _far_from_one(factor: float) -> bool:
    return not 1 / MIN_UNKNOWN_FACTOR < factor < MIN_UNKNOWN_FACTOR


def _without_zeros(old: Points, new: Points) -> tuple[Points, Points] | None:
    if not (old.values.any() and new.values.any()):
        return None
    return old.keep(old.values != 0), new.keep(new.values != 0)


def fitted_factor(old: Points, new: Points) -> float | None:
    """The factor by which the column was rescaled, if that is all that happened to it."""
    scaled = _without_zeros(old, new)
    if scaled is None or min(len(points.values) for points in scaled) < 2:
        return None
    factor = _scale(*scaled)
    if not 1e-30 < factor < 1e30:
        return None
    return factor if _cost(*scaled, Conversion(factor, exact=False)) is not None else None


def _same_rows(old: Points, new: Points) -> Conversion | None:
    """The conversion between two versions of the very same values, however few they are."""
    steps = np.diff(old.values)
    # Any two evenly filled grids map on each other.
    if len(steps) < MIN_SAME_VALUES - 1 or np.ptp(steps) < 0.5 * steps.mean():
        return None
    before, after = old.quantiles(), new.quantiles()
    if not (np.ptp(before) and np.ptp(after)):
        return None
    factor = float(after.std() / before.std())
    offset = float(after.mean() - factor * before.mean())
    slack = new.slack + 0.001 * np.abs(after - new.median)

    def fits(conversion: Conversion) -> bool:
        return bool(np.all(np.abs(conversion.factor * before + conversion.offset - after) <= slack))

    scaled = Conversion(new.magnitude / old.magnitude)
    known = [conversion for conversion in KNOWN if fits(conversion)]
    closest = sorted(known, key=lambda conversion: abs(conversion.factor - scaled.factor))
    candidates = [*closest, scaled, replace(scaled, factor=factor, offset=offset)]
    return next(filter(fits, candidates), None)


def changes_precision(pair: Pair) -> bool:
    """Whether values have other numbers of decimals: a conversion does that, the world does not."""
    return bool(abs(pair.old.points.decimals.mean() - pair.new.points.decimals.mean()) >= 0.7)
