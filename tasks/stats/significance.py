"""Tests against chance, and effect sizes. Evidence is given as a z-score, in standard errors."""

import math

import numpy as np
from scipy import special


def chi_square_critical(freedom: np.ndarray, z: float) -> np.ndarray:
    """The statistics that are as rare as a normal one above `z`; infinite with no freedom."""
    degrees = np.maximum(freedom, 0).astype(np.intp)
    # The quantile is slow, and a large matrix holds few distinct degrees of freedom.
    present = np.flatnonzero(np.bincount(degrees.ravel()))
    limits = np.full(degrees.max() + 1, np.inf)
    limits[present] = special.chdtri(present, special.ndtr(-z))
    limits[0] = np.inf
    return limits[degrees]


def chi_square_exceeds(chi_square: np.ndarray, freedom: np.ndarray, z: float) -> np.ndarray:
    return chi_square > chi_square_critical(freedom, z)


def ks_critical(p_value: float) -> float:
    """The two-sample KS distance that chance passes so seldom, in units of `standard_error`."""
    return float(special.kolmogi(p_value))


def two_sided_p(z: float) -> float:
    return float(2 * special.ndtr(-z))


def z_of(p_value: float) -> float:
    """The z that chance passes so seldom, on one side."""
    return float(-special.ndtri(p_value))


def standard_error(n_first: float, n_second: float) -> float:
    """Of a difference of two means, in standard deviations."""
    return math.sqrt(1 / max(n_first, 1e-9) + 1 / max(n_second, 1e-9))


def g_test(first: float, n_first: float, second: float, n_second: float) -> float:
    """How many standard errors apart two shares are. Unlike a z-test, it holds for rare values."""
    if n_first <= 0 or n_second <= 0:
        return 0.0
    pooled = (first * n_first + second * n_second) / (n_first + n_second)
    g = 2 * (n_first * _divergence(first, pooled) + n_second * _divergence(second, pooled))
    return math.sqrt(max(g, 0))


def _divergence(share: float, expected: float) -> float:
    sides = ((share, expected), (1 - share, 1 - expected))
    return sum(p * math.log(p / q) for p, q in sides if p > 0 and q > 0)


def cohens_h(first: float, second: float) -> float:
    """The size of a difference of shares: 0.2 is small, whether 0% to 1% or 45% to 55%."""
    return 2 * abs(math.asin(math.sqrt(min(first, 1))) - math.asin(math.sqrt(min(second, 1))))


def odds_differ(first: float, second: float, factor: float) -> bool:
    """Whether the odds of one share are at least `factor` times those of the other."""
    low, high = sorted([first * (1 - second), second * (1 - first)])
    return high > 0 and high >= factor * low


def score_test(added: np.ndarray, residuals: np.ndarray, units: np.ndarray) -> float:
    """How many standard errors a term adds to a linear model. The model is taken out of both.

    Rows of one unit count as one piece of evidence. The variance is the larger of the classical
    and the robust one, since a rare outcome fools the first where it occurs, and the second where
    it does not.
    """
    products, terms, errors = (np.bincount(units, x) for x in (added * residuals, added, residuals))
    sizes = np.maximum(np.bincount(units), 1)
    classical = (terms @ terms) * (errors @ (errors / sizes)) / len(units)
    variance = max(float(products @ products), float(classical))
    return float(products.sum()) / math.sqrt(variance) if variance > 1e-12 else 0.0


def wilson_interval(share: float, n: float, z: float) -> tuple[float, float]:
    """For a share of `n` rows. It stays within 0 and 1, and has a width even there."""
    centre = (share * n + z * z / 2) / (n + z * z)
    margin = z * math.sqrt(max(share * (1 - share), 0) * n + z * z / 4) / (n + z * z)
    return max(min(centre - margin, share), 0.0), min(max(centre + margin, share), 1.0)


def student_interval(mean: float, variance: float, n: float, z: float) -> tuple[float, float]:
    """For the mean of `n` rows, with the coverage that `z` has. `variance` is divided by `n`."""
    freedom = max(n - 1, 1)
    margin = float(special.stdtrit(freedom, special.ndtr(z))) * math.sqrt(variance / freedom)
    return mean - margin, mean + margin


def log_hypergeometric(n_both: int, n_first: int, n_second: int, n_rows: int) -> float:
    """The log of the chance that two random sets of rows have just so many in common."""
    ways = log_choose(n_second, n_both) + log_choose(n_rows - n_second, n_first - n_both)
    return ways - log_choose(n_rows, n_first)


def log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
