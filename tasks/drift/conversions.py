"""Known conversions between units, and which of them turns one distribution into another."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.drift.pairs import CHANCE_KS, LIKELY_Z, SURE_KS, ColumnPair
from tablesurvey.tasks.stats.significance import standard_error
from tablesurvey.tasks.stats.sketch import QuantileSketch, ks_distance

# A factor moves the shares of a long-tailed column little, so a small KS distance counts.
MIN_KS = 0.05
MANY_ZEROS = 0.2
# The KS distance that may be left once a conversion is undone. A large one is believed
# even if the world moved too, as when June's Celsius is followed by July's Fahrenheit.
SMALL_FACTOR_KS, LARGE_FACTOR_KS, DISJOINT_KS = 0.08, 0.6, 0.7
# Likewise for the logarithm of the ratio of sizes, or of widths.
SMALL_FACTOR_RATIO, LARGE_FACTOR_RATIO = 0.06, 0.4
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
# Real quantities seldom grow or shrink so much between two versions.
LARGE_FACTOR = 9


@dataclass(frozen=True)
class Conversion:
    """new = factor × old + offset"""

    factor: float
    offset: float = 0.0
    units: tuple[str, str] | None = None  # symbols, from and to
    exact: bool = True  # a fitted factor is not
    rare: bool = False  # loses to a common one that fits about as well

    @property
    def large(self) -> bool:
        return bool(self.offset) or not 1 / LARGE_FACTOR < abs(self.factor) < LARGE_FACTOR

    def reverse(self) -> "Conversion":
        units = (self.units[1], self.units[0]) if self.units else None
        offset = -self.offset / self.factor + 0.0
        return Conversion(1 / self.factor, offset, units, self.exact, self.rare)


_ONE_WAY = (
    Conversion(1.609344, 0, ("mi", "km")),
    Conversion(2.2046226218, 0, ("kg", "lb")),
    Conversion(2.54, 0, ("in", "cm")),
    Conversion(3.280839895, 0, ("m", "ft")),
    Conversion(10.763910417, 0, ("m2", "ft2"), rare=True),
    Conversion(25.4, 0, ("in", "mm")),
    Conversion(60, 0, ("min", "s")),
    Conversion(3600, 0, ("h", "s")),
    Conversion(1.8, 32, ("°C", "°F")),
    Conversion(1, 273.15, ("°C", "K")),
    Conversion(10, 0, ("cm", "mm")),
    Conversion(100, 0, ("$", "¢")),
    Conversion(1000, 0, ("kg", "g")),
    *(Conversion(10**power) for power in (4, 5, 6, 9)),
    Conversion(1.852, 0, ("kn", "km/h"), rare=True),
    Conversion(3.6, 0, ("m/s", "km/h"), rare=True),
    Conversion(3.785411784, 0, ("gal", "L"), rare=True),
    Conversion(4.184, 0, ("cal", "J"), rare=True),
    Conversion(7, 0, ("wk", "d"), rare=True),
    Conversion(12, 0, ("yr", "mo"), rare=True),
    Conversion(14.503773773, 0, ("bar", "psi"), rare=True),
    Conversion(24, 0, ("d", "h"), rare=True),
    Conversion(28.349523125, 0, ("oz", "g"), rare=True),
    Conversion(39.37007874, 0, ("m", "in"), rare=True),
    Conversion(57.295779513, 0, ("rad", "deg"), rare=True),
    Conversion(365.25, 0, ("yr", "d"), rare=True),
    Conversion(453.59237, 0, ("lb", "g"), rare=True),
    Conversion(1024, 0, ("KiB", "B"), rare=True),
    Conversion(1440, 0, ("d", "min"), rare=True),
    Conversion(1609.344, 0, ("mi", "m"), rare=True),
    Conversion(86400, 0, ("d", "s"), rare=True),
)
KNOWN = (*_ONE_WAY, *(conversion.reverse() for conversion in _ONE_WAY), Conversion(-1))


def find_conversion(pair: ColumnPair) -> Conversion | None:
    """The conversion that the whole column went through, if any."""
    if not pair.measured:
        return None
    old, new = pair.old.sketch, pair.new.sketch
    hidden = old.shares[old.values == 0].sum() >= MANY_ZEROS
    if min(len(old.values), len(new.values)) < 2 or (pair.ks_distance < MIN_KS and not hidden):
        return None
    if pair.ks_distance >= MIN_KS and (same := _same_rows(old, new)):
        return same if same.units or _far_from_one(same.factor) else None
    fitted = fitted_factor(old, new)
    unknown = [Conversion(fitted, exact=False)] if fitted and _far_from_one(fitted) else []
    return best_conversion(old, new, [*KNOWN, *unknown])


def best_conversion(
    old: QuantileSketch, new: QuantileSketch, among: Iterable[Conversion]
) -> Conversion | None:
    """The conversion that best turns `old` into `new`, if they differ and one does."""
    # A factor leaves zeros alone, and in a column of mostly zeros they would hide it.
    scaled = _without_zeros(old, new)
    groups = [((old, new), True)] + ([(scaled, False)] if scaled else [])
    costs = [
        (cost, conversion)
        for (before, after), offset in groups
        if ks_distance(before, after) >= max(MIN_KS, SURE_KS * standard_error(before.n, after.n))
        for conversion in among
        if bool(conversion.offset) == offset
        and (cost := _cost(before, after, conversion)) is not None
    ]
    return min(costs, key=lambda found: found[0])[1] if costs else None


def _cost(old: QuantileSketch, new: QuantileSketch, conversion: Conversion) -> float | None:
    """How badly the undone values fit the old ones, or None if too badly to believe."""
    undone = new.undo(conversion.factor, conversion.offset)
    error = standard_error(old.n, new.n)
    before = ks_distance(old, new)
    # An offset is large only beside values that are not spread much wider than it.
    lenient = (
        conversion.large and conversion.exact and (before >= DISJOINT_KS or not conversion.offset)
    )
    allowed = LARGE_FACTOR_RATIO if lenient else SMALL_FACTOR_RATIO
    widths = _log_ratio(undone.width, old.width)
    if conversion.offset:
        if max(old.magnitude, new.magnitude) > MAX_TEMPERATURE:
            return None
        ratio, allowed = widths, allowed + LIKELY_Z * error
    else:
        ratio = _log_ratio(_scale(old, undone), 1)
        allowed += min(LARGE_FACTOR_RATIO, LIKELY_Z * error * min(1.5, old.width / old.magnitude))
    if ratio > allowed:
        return None
    left = ks_distance(old, undone)
    if (
        left > max(LARGE_FACTOR_KS if lenient else SMALL_FACTOR_KS, CHANCE_KS * error)
        or left > 0.65 * before
    ):
        return None
    on_grid = _on_grid(old, undone) and not _on_grid(old, new)
    if not on_grid and not lenient and (conversion.offset or (conversion.rare and ratio > 0.02)):
        return None
    return left + ratio + min(widths, 1) / 2 + _prior_cost(conversion) - GRID_GAIN * on_grid


def _scale(old: QuantileSketch, new: QuantileSketch) -> float:
    """The typical ratio of new quantiles to old ones, the larger ones counting more."""
    before, after = old.quantiles(), new.quantiles()
    large = np.abs(before) >= np.quantile(np.abs(before), 0.3)
    with np.errstate(all="ignore"):
        return float(np.median(after[large] / before[large]))


def _on_grid(old: QuantileSketch, values: QuantileSketch) -> bool:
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


def _without_zeros(
    old: QuantileSketch, new: QuantileSketch
) -> tuple[QuantileSketch, QuantileSketch] | None:
    if not (old.values.any() and new.values.any()):
        return None
    return old.keep(old.values != 0), new.keep(new.values != 0)


def fitted_factor(old: QuantileSketch, new: QuantileSketch) -> float | None:
    """The factor by which the column was rescaled, if that is all that happened to it."""
    scaled = _without_zeros(old, new)
    if scaled is None or min(len(points.values) for points in scaled) < 2:
        return None
    factor = _scale(*scaled)
    if not 1e-30 < factor < 1e30:
        return None
    return factor if _cost(*scaled, Conversion(factor, exact=False)) is not None else None


def _same_rows(old: QuantileSketch, new: QuantileSketch) -> Conversion | None:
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
    tolerance = new.tolerance + 0.001 * np.abs(after - new.median)

    def fits(conversion: Conversion) -> bool:
        return bool(
            np.all(np.abs(conversion.factor * before + conversion.offset - after) <= tolerance)
        )

    scaled = Conversion(new.magnitude / old.magnitude)
    known = [conversion for conversion in KNOWN if fits(conversion)]
    closest = sorted(known, key=lambda conversion: abs(conversion.factor - scaled.factor))
    candidates = [*closest, scaled, replace(scaled, factor=factor, offset=offset)]
    return next(filter(fits, candidates), None)
