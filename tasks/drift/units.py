"""Changes of unit, as against growth. A unit is named only where the digits give it away."""

import math
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cache

import numpy as np

from tablesurvey.tasks.drift.changes import Change
from tablesurvey.tasks.drift.pairs import (
    IMPLAUSIBLE_FACTOR,
    LARGE,
    LIKELY_KS,
    MIN_VARIED,
    NEARLY_ALL,
    NOTABLE,
    SLIGHT,
    SURE_KS,
    SURE_Z,
    ColumnPair,
    Context,
)
from tablesurvey.tasks.drift.results import Shift, UnitChange, Where
from tablesurvey.tasks.stats.binning import round_significant
from tablesurvey.tasks.stats.significance import g_test, standard_error
from tablesurvey.tasks.stats.sketch import QuantileSketch, ks_distance, off_grid

# People convert with a rounded factor, such as 2.2 for pounds. But 1.6 is as likely to be growth.
MAX_ROUNDING, MAX_DIGITS = 0.003, 7
# Hundreds of grids are tried on each column, so a match must be this unlikely by chance.
MAX_CHANCE = 1e-9


class Evidence(IntEnum):
    """What tells a conversion from growth, the strongest first."""

    GRID = 1  # the values are those of the old grid, converted and rounded
    STEP = 2  # the quantisation step changed by the same large factor as the values
    DECIMALS = (
        3  # the decimals or signs changed, and one conversion gives the old distribution back
    )
    SIZE = 4  # the distribution is the old one, times a hundred or a higher power of ten


@dataclass(frozen=True)
class Conversion:
    """new = factor × old + offset"""

    factor: float
    offset: float = 0.0
    units: tuple[str, str] | None = None  # symbols, from and to
    exact: bool = field(default=True, compare=False)  # the digits prove the very factor

    @property
    def is_metric(self) -> bool:
        """Whether the factor is a hundred or a higher power of ten, or the inverse of one."""
        power = abs(math.log10(abs(self.factor)))
        return power > 1 and math.isclose(power, round(power))

    def reverse(self) -> "Conversion":
        units = (self.units[1], self.units[0]) if self.units else None
        return Conversion(1 / self.factor, -self.offset / self.factor + 0.0, units)


_ONE_WAY = (
    Conversion(1.609344, 0, ("mi", "km")),
    Conversion(2.2046226218, 0, ("kg", "lb")),
    Conversion(2.54, 0, ("in", "cm")),
    Conversion(3.280839895, 0, ("m", "ft")),
    Conversion(10.763910417, 0, ("m2", "ft2")),
    Conversion(25.4, 0, ("in", "mm")),
    Conversion(60, 0, ("min", "s")),
    Conversion(3600, 0, ("h", "s")),
    Conversion(1.8, 32, ("°C", "°F")),
    Conversion(1, 273.15, ("°C", "K")),
    Conversion(10, 0, ("cm", "mm")),
    Conversion(100, 0, ("$", "¢")),
    Conversion(1000, 0, ("kg", "g")),
    *(Conversion(10**power) for power in (4, 5, 6, 9)),
    Conversion(1.852, 0, ("kn", "km/h")),
    Conversion(3.6, 0, ("m/s", "km/h")),
    Conversion(3.785411784, 0, ("gal", "L")),
    Conversion(4.184, 0, ("cal", "J")),
    Conversion(7, 0, ("wk", "d")),
    Conversion(12, 0, ("yr", "mo")),
    Conversion(14.503773773, 0, ("bar", "psi")),
    Conversion(24, 0, ("d", "h")),
    Conversion(28.349523125, 0, ("oz", "g")),
    Conversion(39.37007874, 0, ("m", "in")),
    Conversion(57.295779513, 0, ("rad", "deg")),
    Conversion(365.25, 0, ("yr", "d")),
    Conversion(453.59237, 0, ("lb", "g")),
    Conversion(1024, 0, ("KiB", "B")),
    Conversion(1440, 0, ("d", "min")),
    Conversion(1609.344, 0, ("mi", "m")),
    Conversion(86400, 0, ("d", "s")),
)
KNOWN = (*_ONE_WAY, *(conversion.reverse() for conversion in _ONE_WAY), Conversion(-1))


@cache
def _roundings(conversion: Conversion) -> tuple[Conversion, ...]:
    """The conversion as people write it: times a rounded factor, or divided by one."""
    exact, digits = conversion.factor, range(2, MAX_DIGITS + 1)
    factors = {exact, *(round_significant(exact, n) for n in digits)}
    factors |= {1 / round_significant(1 / exact, n) for n in digits}
    close = (factor for factor in sorted(factors) if abs(factor / exact - 1) <= MAX_ROUNDING)
    return tuple(replace(conversion, factor=factor) for factor in close)


def find_rescaling(pair: ColumnPair, context: Context) -> UnitChange | Shift | None:
    """A change of unit in the whole column or, short of proof, a rescaling that is as suspect."""
    if not pair.measured:
        return None
    old, new = pair.old.sketch, pair.new.sketch
    if conversion := find_conversion(old, new):
        return _unit_change(pair, conversion)
    if (scaled := _without_zeros(old, new)) is None:
        return None
    factor, error = _factor(*scaled), standard_error(*(side.n for side in scaled))
    fold = max(factor, 1 / factor) if factor > 0 else 1
    if fold < 2 - NOTABLE or min(len(side.values) for side in scaled) < MIN_VARIED / 2:
        return None
    outside = [context.outside(name, pair) for name in ("centre", "spread")]
    distance = ks_distance(*scaled)
    if fold >= IMPLAUSIBLE_FACTOR:
        suspect = distance >= LIKELY_KS * error
    else:
        # A season or a boom changes the shape too, and other columns with it.
        left = ks_distance(scaled[0], scaled[1].undo(factor, 0))
        digits = old.last_digit != new.last_digit and len(new.values) >= 2 * MIN_VARIED
        alone = not any(
            _moved_along(other, factor) and context.outside("centre", other) is not False
            for other in context.pairs
            if other is not pair
        )
        if None in outside:
            same_shape = left <= min(distance / 2, max(NOTABLE, LIKELY_KS * error))
            known = any(_log_ratio(factor, c.factor) <= SLIGHT + error for c in KNOWN)
            # On few rows any shape is the same, and every other column seems to hold still.
            telling = same_shape and (digits or error <= NOTABLE) and (known or fold >= MIN_VARIED)
            suspect = telling and pair.moved and alone and context.alone(pair)
        else:
            suspect = left <= distance / 2 and any(outside) and (digits or alone)
    return Shift("alarm", pair.names, (pair.drift,), factor) if suspect else None


def _moved_along(pair: ColumnPair, factor: float) -> bool:
    """Whether another column went at least half as far the same way."""
    scaled = pair.measured and pair.moved and _without_zeros(pair.old.sketch, pair.new.sketch)
    return bool(scaled and math.log(abs(_factor(*scaled))) / math.log(factor) >= 1 / 2)


def find_conversion(old: QuantileSketch, new: QuantileSketch) -> Conversion | None:
    """The conversion that turned values like `old` into `new`, if growth could not have."""
    if (scaled := _without_zeros(old, new)) is None:
        return None
    if len(old.values) == len(new.values) >= MIN_VARIED and (same := _same_values(old, new)):
        return same
    # A factor leaves zeros alone, and in a column of mostly zeros they would hide it.
    factor = _factor(*scaled)
    steps = [Conversion(new.step / old.step)] if old.step and new.step else []
    found = []
    for place, conversion in enumerate([*KNOWN, *steps]):
        if conversion.offset:
            undone = new.undo(conversion.factor, conversion.offset)
            miss, sides = _log_ratio(undone.width, old.width), (old, new)
            is_near = abs(undone.median - old.median) < abs(new.median - old.median) / 2
            is_possible = is_near
        else:
            miss, sides = _log_ratio(factor, conversion.factor), scaled
            is_near = miss < abs(math.log(abs(conversion.factor))) / 2 or conversion.factor < 0
            is_possible = miss <= math.log(IMPLAUSIBLE_FACTOR) / 2
        if is_possible and place < len(KNOWN) and _on_converted_grid(*sides, conversion):
            found.append((Evidence.GRID, miss, place, conversion))
        elif is_possible and is_near and (evidence := _other_evidence(*sides, conversion, miss)):
            found.append((evidence, miss, place, conversion))
    if sum(evidence == Evidence.DECIMALS for evidence, *_ in found) > 1:
        # The distribution cannot tell them apart, but 1000 is far commoner than 1024.
        found = [hit for hit in found if hit[0] != Evidence.DECIMALS or hit[-1].is_metric]
    if not found:
        return None
    evidence, *_, best = min(found)
    return replace(best, exact=evidence != Evidence.SIZE)


def _on_converted_grid(old: QuantileSketch, new: QuantileSketch, conversion: Conversion) -> bool:
    """Whether the values are just those that the old grid gives, converted and rounded."""
    if not old.step:
        return False
    slack = new.last_digit / 2 / abs(conversion.factor)
    chance = max(2 * slack / old.step, SLIGHT)
    if chance >= NEARLY_ALL or chance ** len(new.values) > MAX_CHANCE:
        return False

    def on_grid(side: QuantileSketch, c: Conversion) -> float:
        return 1 - float(off_grid((side.values - c.offset) / c.factor, old.step, slack).mean())

    # Round values lie on many grids, and some were always converted. The old ones show how many.
    return any(
        on_grid(new, c) >= 1 - SLIGHT and on_grid(old, c) ** len(new.values) < MAX_CHANCE
        for c in _roundings(conversion)
    )


def _other_evidence(
    old: QuantileSketch, new: QuantileSketch, conversion: Conversion, miss: float
) -> Evidence | None:
    """`miss` is the logarithm of the ratio of sizes, or of widths, that undoing it leaves."""
    factor, error = abs(conversion.factor), standard_error(old.n, new.n)
    fold, n_values = max(factor, 1 / factor), min(len(old.values), len(new.values))
    stepped = old.step and new.step and math.isclose(new.step / old.step, factor)
    if stepped and fold >= MIN_VARIED and not conversion.offset and n_values >= MIN_VARIED / 2:
        return Evidence.STEP
    distance = ks_distance(old, new)
    left = ks_distance(old, new.undo(conversion.factor, conversion.offset))
    if conversion not in KNOWN or distance < SURE_KS * error or left > distance / 2:
        return None
    rewritten = old.last_digit and new.last_digit and old.last_digit != new.last_digit
    close = left <= LIKELY_KS * error and miss <= SLIGHT + error
    if conversion.factor < 0 or (close and rewritten and n_values >= 2 * MIN_VARIED):
        return Evidence.DECIMALS if miss <= LARGE else None
    return Evidence.SIZE if conversion.is_metric and miss <= LARGE else None


def _same_values(old: QuantileSketch, new: QuantileSketch) -> Conversion | None:
    """The known conversion between two versions of the very same values, however few they are."""
    steps = np.diff(old.values)
    # Any two evenly filled grids map on each other.
    if np.ptp(steps) < steps.mean() / 2 or not np.array_equal(old.shares, new.shares):
        return None
    fitting = (
        c
        for c in KNOWN
        if np.allclose(
            c.factor * old.values + c.offset, new.values, MAX_ROUNDING, new.last_digit / 2
        )
    )
    return next(fitting, None)


def _without_zeros(
    old: QuantileSketch, new: QuantileSketch
) -> tuple[QuantileSketch, QuantileSketch] | None:
    if not (old.values.any() and new.values.any()):
        return None
    return old.keep(old.values != 0), new.keep(new.values != 0)


def _factor(old: QuantileSketch, new: QuantileSketch) -> float:
    """The typical ratio of new sizes to old ones, which is negative if every sign was flipped."""
    sizes = []
    for side in (old, new):
        order = np.argsort(np.abs(side.values))
        sizes.append(replace(side, values=np.abs(side.values)[order], shares=side.shares[order]))
    ratio = float(np.median(sizes[1].quantiles() / sizes[0].quantiles()))
    flipped = old.values[0] > 0 > new.values[-1] or old.values[-1] < 0 < new.values[0]
    return -ratio if flipped else ratio


def _log_ratio(first: float, second: float) -> float:
    return abs(math.log(first / second)) if second and 0 < first / second < math.inf else math.inf


def _unit_change(pair: ColumnPair, conversion: Conversion) -> UnitChange:
    old_name = pair.names[0] if len(pair.names) > 1 else None
    factor, offset, units = conversion.factor, conversion.offset, conversion.units
    return UnitChange(
        "alarm", pair.names, factor, offset, units, conversion.exact, (pair.drift,), old_name
    )


def find_partial_unit(pair: ColumnPair, context: Context) -> UnitChange | None:
    """A conversion in the values that are off the old grid, or far from the old range."""
    if not pair.measured or pair.old.column.n_distinct < MIN_VARIED:
        return None
    old, new = pair.old.sketch, pair.new.sketch
    parts = [new.values > old.values[-1] + old.range, (new.values < old.values[0] / 2)]
    parts += [off_grid(new.values, old.step)] if old.step else []
    for part in parts:
        share = float(new.shares[part].sum())
        if (
            part.sum() < MIN_VARIED / 2
            or share > NEARLY_ALL
            or g_test(0, old.n, share, new.n) < SURE_Z
        ):
            continue
        # A slice is a median of rows, but a few slices cannot show a shape.
        values = replace(new.keep(part), n=min(new.n * share, MIN_VARIED * part.sum()))
        conversion = find_conversion(old, values)
        # A long tail can look like the bulk times a hundred, but does not stand apart from it.
        rest = new.values[~part]
        apart = values.values[0] > 2 * rest[-1] or 2 * values.values[-1] < rest[0]
        if conversion and conversion in KNOWN and (conversion.exact or apart):
            change = replace(_unit_change(pair, conversion), share=share, old_name=None)
            if where := _converted_group(pair, context, conversion):
                return replace(change, variables=(*pair.names, where.name), where=where)
            return change
    return None


def _converted_group(pair: ColumnPair, context: Context, conversion: Conversion) -> Where | None:
    """The one group whose mean was converted, while no other's moved half as far."""
    for groups in (groups for groups in context.groupings if groups.by is not pair):
        before, after = (means[:-1] for means in groups.means(pair))
        with np.errstate(all="ignore"):
            progress = (after - before) / (conversion.factor * before + conversion.offset - before)
        converted, moved = np.abs(progress - 1) < LARGE, np.abs(progress) > LARGE
        if converted.sum() == moved.sum() == 1 < np.isfinite(progress).sum():
            return groups.where(np.append(converted, False))
    return None


def merge_unit_changes(faults: list[Change]) -> list[Change]:
    """One entry for the columns that went through the same conversion."""
    merged: dict[object, Change] = {}
    for place, fault in enumerate(faults):
        whole = isinstance(fault, UnitChange) and fault.share == 1 and not fault.old_name
        key = (fault.factor, fault.offset) if isinstance(fault, UnitChange) and whole else place
        first = merged.setdefault(key, fault)
        if isinstance(first, UnitChange) and isinstance(fault, UnitChange) and first is not fault:
            variables, drifts = first.variables + fault.variables, first.drifts + fault.drifts
            merged[key] = replace(first, variables=variables, drifts=drifts)
    return list(merged.values())
