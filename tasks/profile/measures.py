"""The strength of association of every pair of columns, from a few matrix products.

Each pair is measured on the rows where both are present. Strengths are corrected for chance, and
one that chance could give somewhere among so many pairs is set to zero.
"""

import math
from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.profile.coded import CodedSample

# The cost grows with the square of the number of indicators, so wide tables get fewer levels.
MAX_INDICATORS = 2_400
MAX_LEVELS = 60
MIN_LEVEL_ROWS = 3
# Those levels must hold this share of a column's rows, or it is a key, which tells everything.
MIN_COVERED_SHARE = 1 / 3
MIN_PAIR_ROWS = 8
N_BINS = 10
# A curve is reported in place of a rank correlation only where it tells this much more.
MIN_CURVE_GAIN = 0.25
RANK_CORRELATION, CORRELATION_RATIO, CRAMERS_V = range(3)


@dataclass(frozen=True)
class Strengths:
    """Square arrays over the coded columns."""

    signed: np.ndarray  # below zero only for rank correlations
    measures: np.ndarray


@dataclass(frozen=True)
class _Indicators:
    """A line of zeros and ones for each level of each of some columns."""

    columns: np.ndarray
    lines: np.ndarray
    starts: np.ndarray  # each column's first line

    def sum_levels(self, by_level: np.ndarray, axis: int = 0) -> np.ndarray:
        return np.add.reduceat(by_level, self.starts, axis=axis, dtype=np.float32)


def measure_pairs(coded: CodedSample) -> Strengths:
    n = len(coded.columns)
    signed = np.zeros((n, n), dtype=np.float32)
    measures = np.full((n, n), CORRELATION_RATIO, dtype=np.int8)
    # About the largest z that this many unrelated pairs would show, and some more.
    z = math.sqrt(2 * math.log(max(10, n * (n - 1) / 2))) + 0.5
    ordered = np.flatnonzero([column.ordered for column in coded.columns])
    ranks = np.array([coded.ranks(i) for i in ordered.tolist()], dtype=np.float32)
    present = (coded.codes[ordered] >= 0).astype(np.float32)
    levels = _levels(coded)
    if len(ordered):
        rho = _rank_correlations(ranks, present, z)
        curves = _curves(coded, ordered, ranks, present, z)
        curved = curves > np.abs(rho) + MIN_CURVE_GAIN
        signed[np.ix_(ordered, ordered)] = np.where(curved, curves, rho)
        measures[np.ix_(ordered, ordered)] = np.where(curved, CORRELATION_RATIO, RANK_CORRELATION)
    if levels:
        signed[np.ix_(levels.columns, levels.columns)] = _cramers_v(levels, z)
        measures[np.ix_(levels.columns, levels.columns)] = CRAMERS_V
    if levels and len(ordered):
        ratios = _correlation_ratios(levels, ranks, present, z)
        signed[np.ix_(levels.columns, ordered)] = ratios
        signed[np.ix_(ordered, levels.columns)] = ratios.T
    np.fill_diagonal(signed, 0)
    return Strengths(signed.clip(-1, 1), measures)


def _levels(coded: CodedSample) -> _Indicators | None:
    """The commonest values of each unordered column. Rows with rarer ones are left out."""
    unordered = [i for i, column in enumerate(coded.columns) if not column.ordered]
    most = max(3, min(MAX_LEVELS, MAX_INDICATORS // max(1, len(unordered))))
    lines = {}
    for i in unordered:
        levels = np.argsort(-coded.counts[i], kind="stable")[:MAX_LEVELS]
        levels = levels[coded.counts[i][levels] >= MIN_LEVEL_ROWS]
        covered = coded.counts[i][levels].sum() >= MIN_COVERED_SHARE * coded.counts[i].sum()
        if len(levels) > 1 and covered:
            lines[i] = coded.codes[i] == levels[:most, None]
    return _stack(lines) if lines else None


def _stack(lines: dict[int, np.ndarray]) -> _Indicators:
    starts = np.cumsum([0, *map(len, lines.values())])[:-1]
    return _Indicators(np.array(list(lines)), np.vstack([*lines.values()], dtype="f4"), starts)


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Zero where there is nothing to divide by."""
    return top / np.where(bottom > 1e-6, bottom, np.inf)


def _rank_correlations(ranks: np.ndarray, present: np.ndarray, z: float) -> np.ndarray:
    """Spearman's rho, each column being ranked once over all its present rows."""
    products = ranks @ ranks.T
    if present.all():
        n, squares = np.array(ranks.shape[1], dtype="f4"), products.diagonal()[:, None]
    else:
        n, sums = present @ present.T, ranks @ present.T
        products -= _divide(sums * sums.T, n)
        squares = _spread((ranks * ranks) @ present.T, sums, n)
    rho = _divide(products, np.sqrt(squares * squares.T))
    fisher_z = np.arctanh(np.abs(rho).clip(max=0.999)) * np.sqrt((n - 3).clip(0))
    return np.where((n >= MIN_PAIR_ROWS) & (fisher_z > z), rho, 0)


def _spread(squares: np.ndarray, sums: np.ndarray, n: np.ndarray) -> np.ndarray:
    """The sum of squared deviations; zero where only rounding keeps it from zero."""
    spread = squares - _divide(sums * sums, n)
    return np.where(spread > 1e-3 * squares, spread, 0)


def _curves(
    coded: CodedSample, ordered: np.ndarray, ranks: np.ndarray, present: np.ndarray, z: float
) -> np.ndarray:
    """How well the bins of either number tell the other, which finds U shapes and waves."""
    n_bins = min(N_BINS, MAX_INDICATORS // len(ordered))
    if n_bins < 3:
        return np.zeros((len(ordered), len(ordered)), dtype=np.float32)
    each = np.arange(n_bins)[:, None]
    bins = _stack({i: coded.quantile_bins(i, n_bins) == each for i in ordered})
    ratios = _correlation_ratios(bins, ranks, present, z)
    return np.maximum(ratios, ratios.T)


def _correlation_ratios(
    levels: _Indicators, ranks: np.ndarray, present: np.ndarray, z: float
) -> np.ndarray:
    """The root of the share of the ranks' variance that lies between levels (Kelley's epsilon)."""
    sums = levels.lines @ ranks.T
    counts = levels.lines.sum(1, keepdims=True) if present.all() else levels.lines @ present.T
    n, total = levels.sum_levels(counts), levels.sum_levels(sums)
    freedom = levels.sum_levels(counts > 0) - 1
    spread = _spread(levels.sum_levels(levels.lines) @ (ranks * ranks).T, total, n)
    between = levels.sum_levels(_divide(sums * sums, counts)) - _divide(total * total, n)
    explained = _divide(between, spread)
    corrected = 1 - (1 - explained) * _divide(n - 1, n - 1 - freedom)
    real = _beyond_chance(explained * (n - 1), freedom, n, z)
    return np.where(real, np.sqrt(corrected.clip(0)), 0)


def _cramers_v(levels: _Indicators, z: float) -> np.ndarray:
    """With Bergsma's correction for bias."""
    joint = levels.lines @ levels.lines.T
    margins = levels.sum_levels(joint, axis=1)  # a level's rows in which another column is present
    sizes = np.diff(levels.starts, append=len(joint))
    given = _divide(joint, np.repeat(margins, sizes, axis=1))
    phi2 = levels.sum_levels(levels.sum_levels(given * given.T), axis=1) - 1
    n, n_levels = levels.sum_levels(margins), levels.sum_levels(margins > 0)
    freedom = (n_levels - 1) * (n_levels.T - 1)
    room = n_levels - 1 - _divide((n_levels - 1) ** 2, n - 1)
    corrected = _divide(phi2 - _divide(freedom, n - 1), np.minimum(room, room.T))
    return np.where(_beyond_chance(phi2 * n, freedom, n, z), np.sqrt(corrected.clip(0)), 0)


def _beyond_chance(chi2: np.ndarray, freedom: np.ndarray, n: np.ndarray, z: float) -> np.ndarray:
    """By Wilson and Hilferty's normal approximation to chi-square."""
    variance = 2 / (9 * freedom.clip(1))
    limit = freedom * (1 - variance + z * np.sqrt(variance)) ** 3
    return (freedom > 0) & (n >= MIN_PAIR_ROWS) & (n > freedom + 1) & (chi2 > limit)
