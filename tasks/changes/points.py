"""Arithmetic on the distributions that digests keep."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.changes.digest import Distribution

# Values this close, in widths, count as the same, so that rounding is no shift.
TOLERANCE = 0.02
# Beyond this, differences and squares of values would overflow.
LARGEST = 1e150
_INNER = np.linspace(0.05, 0.95, 37)


@dataclass(frozen=True)
class Points:
    values: np.ndarray  # ascending, at least one
    shares: np.ndarray  # they sum to 1
    n: float  # the independent rows behind them

    @classmethod
    def of(cls, distribution: Distribution, n: float) -> "Points":
        counts = np.array(distribution.counts)
        return cls(np.clip(distribution.values, -LARGEST, LARGEST), counts / counts.sum(), n)

    def keep(self, kept: np.ndarray) -> "Points":
        share = float(self.shares[kept].sum())
        return Points(self.values[kept], self.shares[kept] / share, self.n * share)

    def undo(self, factor: float, offset: float) -> "Points":
        """What the values were, if they are now `factor × value + offset`."""
        step = 1 if factor > 0 else -1
        return Points(((self.values - offset) / factor)[::step], self.shares[::step], self.n)

    def quantiles(self, levels: np.ndarray = _INNER) -> np.ndarray:
        return self.values[np.searchsorted(np.cumsum(self.shares)[:-1], levels + 1e-9)]

    def share_up_to(self, limits: np.ndarray) -> np.ndarray:
        return np.append(0, np.cumsum(self.shares))[np.searchsorted(self.values, limits, "right")]

    @property
    def median(self) -> float:
        return float(self.quantiles(np.array([0.5]))[0])

    @property
    def range(self) -> float:
        return float(self.values[-1] - self.values[0])

    @property
    def width(self) -> float:
        """The standard deviation of the inner nine tenths or, if those are all alike, of all."""
        return float(np.ptp(self.quantiles()) and self.quantiles().std()) or self.deviation

    @property
    def deviation(self) -> float:
        return float(np.sqrt(self.shares @ np.square(self.values - self.shares @ self.values)))

    @property
    def magnitude(self) -> float:
        """A typical distance from zero, which a few far values do not sway."""
        return float(np.abs(self.quantiles()).mean())

    @property
    def resolution(self) -> float:
        """How much of a gap between cumulative shares can come from keeping so few points."""
        return min(0.5 / len(self.values), float(self.shares.min()))


def gap(old: Points, new: Points) -> float:
    """Kolmogorov's distance, from 0 to 1: the widest gap between the cumulative shares."""
    slack = TOLERANCE * old.width + 1e-12 * old.magnitude
    lower = new.share_up_to(new.values) - old.share_up_to(new.values + slack)
    higher = old.share_up_to(old.values) - new.share_up_to(old.values + slack)
    return max(0.0, float(max(lower.max(), higher.max())) - old.resolution - new.resolution)
