"""Fit one column's transform under a recipe, before it is weighed against the other columns."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.options.recipes import Base, ColumnRecipe
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.prepare.circular import fit_circle
from tablesurvey.tasks.prepare.encoder import LARGEST, CategoryCode, Code, NumberCode
from tablesurvey.tasks.prepare.results import Reason
from tablesurvey.tasks.stats.counts import count_sorted, count_values
from tablesurvey.tasks.stats.dip_test import BAR, find_any_dip
from tablesurvey.tasks.stats.quantiles import sorted_quantiles
from tablesurvey.tasks.stats.sentinels import suspected_codes
from tablesurvey.tasks.table import Column

# A category's commonest values get a matrix column each, and the rest count as one other value.
MAX_VALUES = 16
# Those values must cover this share of the rows, or the column is more a label than a category.
MIN_COVERED_SHARE = 0.5
# A column known in fewer rows than this would mostly tell which rows have it.
MIN_KNOWN_SHARE = 0.25
# The standard deviation of a typical number column, under the recipes where it is not about 1.
NUMBER_SPREADS = {"range": 0.25, "logistic": 0.21, "rank": 0.29, "log": 0.4}

# A number with no more values than this is a rating or a code rather than a measurement.
FEW_VALUES = 10
COMMON_RATIO = 0.25  # of such a number, a common value has this share of the commonest one's rows
# Two values of an even flag lie this many standard deviations apart. Rare ones lie no farther.
FLAG_STEP = 2.0
# A value with this share of the rows, such as zero among amounts, acts as a flag: its step reaches
# to the nearest quarter of the other values.
POINT_MASS_SHARE = 0.2
# One side of the median reaches this many times as far as the other in a skewed column.
SKEW_RATIO = 2.5
# From this ratio on, a logarithm is taken whatever it does to the column's dips.
STEEP_RATIO = 8.0
# Below it, a column that has a dip is logged only if that makes the dip this much stronger.
CLEARER_RATIO = 1.2
# Outliers that multiply the standard deviation by this would flatten all the other rows.
OUTLIER_RATIO = 1.6
# The SOM Toolbox ranks each of up to this many values, and interpolates among more.
RANKED_VALUES = 20
# A column's own dip is sought in many places, so chance takes it somewhat higher.
MIN_DIP_STRENGTH = BAR + 0.5


@dataclass(frozen=True)
class EncodedColumn:
    code: Code
    reason: Reason
    block: np.ndarray  # the encoded rows by the code's matrix columns
    n_values: int
    step: float  # as in `Quantisation`, before weighing

    @property
    def few_values(self) -> bool:
        return isinstance(self.code, CategoryCode) or self.n_values <= FEW_VALUES


def code_column(
    column: Column, cells: pl.Series, base: Base, own: ColumnRecipe | None
) -> EncodedColumn | Reason:
    """The column's code and encoded cells, or why it has none."""
    if column.kind == "number" or (column.ordered and own is not None):
        return _code_number(column, cells, base, own)
    if column.discrete:
        return _code_category(column, cells, base, own)
    if own is not None:
        raise InputError(
            f"The variant names {column.name!r}, whose kind is {column.kind}. Only numbers, dates,"
            " categories and booleans can enter the distances: set its type, or take it out."
        )
    return "kind"


def _code_number(
    column: Column, cells: pl.Series, base: Base, own: ColumnRecipe | None
) -> EncodedColumn | Reason:
    values = column.floats(cells.to_frame())
    clip = own.clip if own else None
    sentinels = tuple(c for c in suspected_codes(np.sort(values)) if c not in column.kept_codes)
    if sentinels:
        values = np.where(np.isin(values, sentinels), np.nan, values)
    treated = values if clip is None else np.clip(values, *clip)
    ordered = np.sort(treated[np.abs(treated) <= LARGEST])
    if len(ordered) == 0 or ordered[0] == ordered[-1]:
        return "constant" if len(ordered) else "mostly_missing"
    if own is None and len(ordered) < MIN_KNOWN_SHARE * len(values):
        return "mostly_missing"
    if base == "auto" and own is None and (circle := fit_circle(column.name, ordered)):
        return _code_circle(replace(circle, sentinels=sentinels), values, ordered)
    code, reason = fit_number(column.name, ordered, (own and own.transform) or base)
    code = replace(code, sentinels=sentinels)
    if own is not None:
        code, reason = replace(code, clip=clip, fill=_number_fill(column, ordered, own)), "custom"
    encoded = code.encode(ordered)
    if encoded[0] == encoded[-1]:
        return "constant"
    block = code.encode(values).astype(np.float32)[:, None]
    n_values = int(np.count_nonzero(np.diff(encoded))) + 1
    return EncodedColumn(code, reason, block, n_values, quantisation_step(encoded))


def _code_circle(
    code: NumberCode, values: np.ndarray, ordered: np.ndarray
) -> EncodedColumn | Reason:
    """The cosine and the sine together vary as much as one number."""
    counted = count_sorted(ordered)
    points = code.encode(counted.values)
    spread = math.sqrt(np.repeat(points, counted.counts, axis=1).var(axis=1).sum())
    if spread < 1e-6:
        return "constant"
    code = replace(code, factor=1 / spread)
    step = np.median(np.linalg.norm(np.diff(points * code.factor), axis=0))
    block = code.encode(values).T.astype(np.float32)
    return EncodedColumn(code, "circular", block, len(counted), float(step))


def _number_fill(column: Column, ordered: np.ndarray, own: ColumnRecipe) -> float | None:
    match own.impute:
        case None:
            return None
        case "median":
            return sorted_quantiles(ordered, 0.5)[0]
        case "mean":
            return float(np.sum(ordered / len(ordered)))
        case "mode":
            counted = count_sorted(ordered)
            return float(counted.values[counted.counts.argmax()])
        case int() | float() if math.isfinite(own.impute):
            return float(own.impute)
    raise InputError(
        f"Cannot impute {column.name!r} with {own.impute!r}."
        ' Use "median", "mean", "mode" or a number.'
    )


def _code_category(
    column: Column, cells: pl.Series, base: Base, own: ColumnRecipe | None
) -> EncodedColumn | Reason:
    if own is not None and (own.transform or own.clip or own.impute in ("median", "mean")):
        raise InputError(
            f"{column.name!r} is a {column.kind}, so a variant can set only its weight and impute"
            ' "mode" or a value. To transform or clip it, set its type to number.'
        )
    text = cells.cast(pl.String)
    fill = _category_fill(text, own)
    counted = count_values(text.drop_nulls() if fill is None else text.fill_null(fill))
    counts = counted["n"].to_numpy().astype(np.float64)
    if len(counts) < 2:
        return "constant" if len(counts) else "mostly_missing"
    n_kept = 1 if len(counts) == 2 else min(MAX_VALUES, max(1, int(np.sum(counts > 1))))
    shares = counts[:n_kept] / counts.sum()
    if own is None and counts.sum() < MIN_KNOWN_SHARE * len(cells):
        return "mostly_missing"
    if own is None and shares.sum() < MIN_COVERED_SHARE:
        return "many_categories"
    # The indicators' variances sum to at most a number's.
    number_spread = NUMBER_SPREADS.get(base, 1.0)
    even_flag = FLAG_STEP if n_kept == 1 else FLAG_STEP / math.sqrt(2)
    factor = number_spread * min(even_flag, float(np.sum(shares * (1 - shares))) ** -0.5)
    code = CategoryCode(column.name, tuple(counted["value"][:n_kept]), factor, fill)
    positions = code.positions(text)
    return EncodedColumn(
        code, "custom" if own else "category", code.encode(positions).T, len(counts), factor
    )


def _category_fill(text: pl.Series, own: ColumnRecipe | None) -> str | None:
    if own is None or own.impute is None:
        return None
    if own.impute == "mode":
        return next(iter(count_values(text.drop_nulls())["value"]), None)
    return str(own.impute).lower() if isinstance(own.impute, bool) else str(own.impute)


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
            step = quantisation_step(code.encode(ordered))
            return replace(code, factor=code.factor * FLAG_STEP / max(step, FLAG_STEP)), reason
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


def quantisation_step(ordered: np.ndarray) -> float:
    """The largest distance between sorted neighbours that is due only to their being discrete."""
    steps = np.diff(ordered)
    ends = np.flatnonzero(steps)
    steps = steps[ends]
    counts = np.diff(ends, prepend=-1, append=len(ordered) - 1)
    if len(ends) < FEW_VALUES:
        # A seldom used value between two common ones does not shorten the step between those.
        common = ordered[np.append(ends, -1)][counts >= COMMON_RATIO * counts.max()]
        return float(np.diff(common).max(initial=steps.max()))
    # A value far from the rest is set apart by more than its step, so take the nearer neighbour.
    nearer = np.minimum(np.append(steps[1], steps), np.append(steps, steps[-2]))
    step = float(nearer[counts >= max(3, len(ordered) / 100)].max(initial=0))
    if counts.max() < POINT_MASS_SHARE * len(ordered):
        return step
    away = np.abs(ordered - ordered[counts[: counts.argmax()].sum()])
    return max(step, float(np.quantile(away[away > 0], 0.25)))


def dip_strength(ordered: np.ndarray) -> float:
    """The evidence that sorted values fall into groups by themselves. A few values never do."""
    if np.count_nonzero(np.diff(ordered)) < FEW_VALUES:
        return 0.0
    return find_any_dip(ordered, quantisation_step(ordered)).strength


def _choose(standard: NumberCode, ordered: np.ndarray) -> tuple[NumberCode, Reason]:
    if np.count_nonzero(np.diff(ordered)) < FEW_VALUES:
        return standard, "few_values"
    low, median, high = sorted_quantiles(ordered, 0.05, 0.5, 0.95)
    unskewed = _unskew(standard, ordered, np.array([low, median, high]))
    if unskewed is not None:
        return _standardised(unskewed, ordered), "skewed"
    if high > low:
        compressed = NumberCode(standard.name, "asinh", median, high - low)
        central = np.clip(ordered, low, high)
        if np.std(standard.encode(central)) * OUTLIER_RATIO < 1:
            return _standardised(compressed, central), "outliers"
    return standard, "plain"


def _unskew(standard: NumberCode, ordered: np.ndarray, quantiles: np.ndarray) -> NumberCode | None:
    """A curve that evens out the two sides of the median, given the 5%, 50% and 95% quantiles."""
    below, above = np.diff(quantiles).tolist()
    shorter, longer = sorted([below, above])
    if longer < SKEW_RATIO * shorter:
        return None
    # Groups of unequal size make a column lopsided too, and a curve may only distort them.
    plain = dip_strength(standard.encode(ordered))
    if ordered[0] >= 0 and above >= below:
        logged = _logarithm(standard.name, ordered)
        log_below, log_above = np.diff(logged.encode(quantiles))
        straighter = log_below * below <= log_above * above
        clearer = ordered[0] > 0 and dip_strength(logged.encode(ordered)) > CLEARER_RATIO * plain
        if straighter and (plain <= MIN_DIP_STRENGTH or clearer or above >= STEEP_RATIO * below):
            return logged
    if shorter > 0 and plain <= MIN_DIP_STRENGTH:
        return NumberCode(standard.name, "asinh", float(quantiles[1]), 2 * shorter)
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
