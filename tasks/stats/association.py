"""Associations between all pairs of columns at once, from a few matrix products.

Arrays have a line for each column. Each pair is measured on the rows where both are present.
Strengths are corrected for chance, and one that is short of `z` standard errors is set to zero.
"""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.stats.significance import chi_square_exceeds

MIN_PAIR_ROWS = 8


@dataclass(frozen=True)
class Indicators:
    """A line of zeros and ones for each level of each of some columns."""

    columns: np.ndarray
    lines: np.ndarray
    starts: np.ndarray  # each column's first line

    def sum_levels(self, by_level: np.ndarray, axis: int = 0) -> np.ndarray:
        return np.add.reduceat(by_level, self.starts, axis=axis, dtype=np.float32)


def stack_indicators(lines: dict[int, np.ndarray]) -> Indicators:
    starts = np.cumsum([0, *map(len, lines.values())])[:-1]
    return Indicators(np.array(list(lines)), np.vstack([*lines.values()], dtype="f4"), starts)


def spearman(ranks: np.ndarray, present: np.ndarray, z: float) -> np.ndarray:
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


def correlation_ratio(
    levels: Indicators, ranks: np.ndarray, present: np.ndarray, z: float
) -> np.ndarray:
    """The root of the share of the ranks' variance that lies between levels, beyond chance."""
    sums = levels.lines @ ranks.T
    counts = levels.lines.sum(1, keepdims=True) if present.all() else levels.lines @ present.T
    n, total = levels.sum_levels(counts), levels.sum_levels(sums)
    freedom = levels.sum_levels(counts > 0) - 1
    spread = _spread(levels.sum_levels(levels.lines) @ (ranks * ranks).T, total, n)
    between = levels.sum_levels(_divide(sums * sums, counts)) - _divide(total * total, n)
    return kelleys_epsilon(_divide(between, spread), freedom, n, z)


def kelleys_epsilon(
    explained: np.ndarray, freedom: np.ndarray, n: np.ndarray, z: float
) -> np.ndarray:
    """The correlation ratio, less what `freedom + 1` levels explain of `n` rows by chance.

    It sees a relation of any shape, and gains nothing from many levels. `explained` is the share
    of the variance that lies between the levels.
    """
    corrected = 1 - (1 - explained) * _divide(n - 1, n - 1 - freedom)
    real = _beyond_chance(explained * (n - 1), freedom, n, z)
    return np.where(real, np.sqrt(corrected.clip(0)), 0)


def cramers_v(levels: Indicators, z: float) -> np.ndarray:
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
    return (n >= MIN_PAIR_ROWS) & (n > freedom + 1) & chi_square_exceeds(chi2, freedom, z)


def _spread(squares: np.ndarray, sums: np.ndarray, n: np.ndarray) -> np.ndarray:
    """The sum of squared deviations; zero where only rounding keeps it from zero."""
    spread = squares - _divide(sums * sums, n)
    return np.where(spread > 1e-3 * squares, spread, 0)


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Zero where there is nothing to divide by."""
    return top / np.where(bottom > 1e-6, bottom, np.inf)
