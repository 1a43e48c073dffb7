"""The transform of one number column, under each recipe."""

import math
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.options.recipes import Base
from tablesurvey.tasks.prepare.encoder import NumberCode
from tablesurvey.tasks.prepare.results import Reason
from tablesurvey.tasks.stats.counts import count_sorted
from tablesurvey.tasks.stats.dip_test import find_any_dip
from tablesurvey.tasks.stats.quantiles import sorted_quantiles

# A number with no more values than this is a rating or a code rather than a measurement.
FEW_VALUES = 10
COMMON_RATIO = 0.25  # of such a number, a common value has this share of the commonest one's rows
# Two values of an even flag lie this many standard deviations apart. Rare ones lie no farther.
FLAG_GAP = 2.0
# A value with this share of the rows, such as zero among amounts, acts as a flag: its gap reaches
# to the nearest quarter of the other values.
SPIKE_SHARE = 0.2
# One side of the median reaches this many times as far as the other in a skewed column.
SKEW_RATIO = 2.5
# From this ratio on, a logarithm is taken whatever it does to the column's valleys.
STEEP_RATIO = 8.0
# Below it, a column that has a valley is logged only if that makes the valley this much stronger.
CLEARER_RATIO = 1.2
# Outliers that multiply the standard deviation by this would flatten all the other rows.
OUTLIER_RATIO = 1.6
# The SOM Toolbox ranks each of up to this many values, and interpolates among more.
RANKED_VALUES = 20
# A column's own valley counts from this strength; its many tries make weaker ones common.
COLUMN_VALLEY = 2.5


def fit_number(name: str, ordered: np.ndarray, base: Base) -> tuple[NumberCode, Reason]:
    """Fit to sorted, finite values that are not all equal. No result depends on the unit."""
    low, high = float(ordered[0]), float(ordered[-1])
    size = max(-low, high)  # dividing by it keeps the squares of 1e300 finite
    mean = float(np.mean(ordered / size)) * size
    spread = float(np.std(ordered / size, ddof=1)) * size
    standard = NumberCode(name, "linear", mean, spread or size)
    match base:
        case "auto":
            code, reason = _choose(standard, ordered)
            gap = measure_gap(code.encode(ordered))
            return replace(code, factor=code.factor * FLAG_GAP / max(gap, FLAG_GAP)), reason
        case "standard":
            code = standard
        case "range":
            code = NumberCode(name, "linear", low, high - low)
        case "robust":
            lower, median, upper = sorted_quantiles(ordered, 0.25, 0.5, 0.75)
            code = NumberCode(name, "linear", median, upper - lower or standard.unit)
        case "log":
            code = NumberCode(name, "log", low, standard.unit)
        case "logistic":
            code = replace(standard, curve="logistic")
        case "rank":
            code = NumberCode(name, "knots", 0.0, 1.0, knots=_knots(ordered))
    return code, "recipe"


def measure_gap(ordered: np.ndarray) -> float:
    """The widest gap in sorted values that comes only from their being discrete."""
    gaps = np.diff(ordered)
    ends = np.flatnonzero(gaps)
    gaps = gaps[ends]
    counts = np.diff(ends, prepend=-1, append=len(ordered) - 1)
    if len(ends) < FEW_VALUES:
        # A seldom used value between two common ones does not narrow the gap between those.
        common = ordered[np.append(ends, -1)][counts >= COMMON_RATIO * counts.max()]
        return float(np.diff(common).max(initial=gaps.max()))
    # A value far from the rest is set apart by more than its step, so take the nearer neighbour.
    nearer = np.minimum(np.append(gaps[1], gaps), np.append(gaps, gaps[-2]))
    gap = float(nearer[counts >= max(3, len(ordered) / 100)].max(initial=0))
    if counts.max() < SPIKE_SHARE * len(ordered):
        return gap
    away = np.abs(ordered - ordered[counts[: counts.argmax()].sum()])
    return max(gap, float(np.quantile(away[away > 0], 0.25)))


def has_valley(ordered: np.ndarray) -> bool:
    """Whether sorted values fall into groups by themselves. A few values never do."""
    return _valley_strength(ordered) > COLUMN_VALLEY


def _valley_strength(ordered: np.ndarray) -> float:
    if np.count_nonzero(np.diff(ordered)) < FEW_VALUES:
        return 0.0
    return find_any_dip(ordered, measure_gap(ordered)).strength


def _choose(standard: NumberCode, ordered: np.ndarray) -> tuple[NumberCode, Reason]:
    if np.count_nonzero(np.diff(ordered)) < FEW_VALUES:
        return standard, "few_values"
    low, median, high = sorted_quantiles(ordered, 0.05, 0.5, 0.95)
    unskewed = _unskew(standard, ordered, np.array([low, median, high]))
    if unskewed is not None:
        return _standardised(unskewed, ordered), "skewed"
    if high > low:
        tamed = NumberCode(standard.name, "asinh", median, high - low)
        central = np.clip(ordered, low, high)
        if np.std(standard.encode(central)) * OUTLIER_RATIO < 1:
            return _standardised(tamed, central), "outliers"
    return standard, "plain"


def _unskew(standard: NumberCode, ordered: np.ndarray, marks: np.ndarray) -> NumberCode | None:
    """A curve that evens out the two sides of the median, where `marks` are their ends and it."""
    below, above = np.diff(marks).tolist()
    shorter, longer = sorted([below, above])
    if longer < SKEW_RATIO * shorter:
        return None
    # Groups of unequal size make a column lopsided too, and a curve may only distort them.
    plain = _valley_strength(standard.encode(ordered))
    if ordered[0] >= 0 and above >= below:
        logged = _logarithm(standard.name, ordered)
        log_below, log_above = np.diff(logged.encode(marks))
        straighter = log_below * below <= log_above * above
        clearer = (
            ordered[0] > 0 and _valley_strength(logged.encode(ordered)) > CLEARER_RATIO * plain
        )
        if straighter and (plain <= COLUMN_VALLEY or clearer or above >= STEEP_RATIO * below):
            return logged
    if shorter > 0 and plain <= COLUMN_VALLEY:
        return NumberCode(standard.name, "asinh", float(marks[1]), 2 * shorter)
    return None


def _logarithm(name: str, ordered: np.ndarray) -> NumberCode:
    """Nearly ln x, but with a place for zero: ln(1 + x/unit), where the unit is a small value."""
    positive = ordered[ordered > 0]
    zero_share = 1 - len(positive) / len(ordered)
    (unit,) = sorted_quantiles(positive, min(0.5, 0.01 + 2 * zero_share))
    return NumberCode(name, "log", 0.0, unit)


def _standardised(code: NumberCode, values: np.ndarray) -> NumberCode:
    bent = code.encode(values)
    return replace(code, centre=float(bent.mean()), factor=1 / (float(bent.std()) or 1.0))


def _knots(ordered: np.ndarray) -> tuple[float, ...]:
    distinct = count_sorted(ordered).values
    if len(distinct) > RANKED_VALUES:
        shares = np.linspace(0, 1, math.ceil(math.sqrt(len(distinct))))
        distinct = np.unique(sorted_quantiles(ordered, *shares))
    return tuple(distinct.tolist())
