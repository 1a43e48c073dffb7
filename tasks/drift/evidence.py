"""How sure a difference is. Every entry must pass one of these tests and be large as well."""

import math

# Chance passes 4 standard errors about once in 16,000 tries, so a table of a few hundred columns
# and values rarely gets a note that it does not deserve.
SURE = 4.0
# Enough where something else points the same way, or where few tests are made.
LIKELY = 3.0
# Kolmogorov's statistic at the rarity of SURE, and at one in a hundred.
SURE_GAP, CHANCE_GAP = 2.27, 1.63


def share_z(first: float, n_first: float, second: float, n_second: float) -> float:
    """How many standard errors apart two shares are, by the G-test, which holds for rare values."""
    if n_first <= 0 or n_second <= 0:
        return 0.0
    pooled = (first * n_first + second * n_second) / (n_first + n_second)
    g = 2 * (n_first * _divergence(first, pooled) + n_second * _divergence(second, pooled))
    return math.sqrt(max(g, 0))


def _divergence(share: float, expected: float) -> float:
    sides = ((share, expected), (1 - share, 1 - expected))
    return sum(p * math.log(p / q) for p, q in sides if p > 0 and q > 0)


def share_effect(first: float, second: float) -> float:
    """Cohen's h: 0.2 is small, whether it is 0% to 1% or 45% to 55%."""
    return 2 * abs(math.asin(math.sqrt(min(first, 1))) - math.asin(math.sqrt(min(second, 1))))


def noise(n_first: float, n_second: float) -> float:
    """The standard error of a difference of means, in standard deviations."""
    return math.sqrt(1 / max(n_first, 1e-9) + 1 / max(n_second, 1e-9))
