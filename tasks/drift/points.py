"""Arithmetic on the distributions that digests keep."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tablesurvey.tasks.drift.digest import StoredSketch

TOLERANCE = 0.02  # of a distribution's width
# Beyond this and below its inverse, squares and ratios of values would overflow.
LARGEST = 1e100
_INNER = np.linspace(0.05, 0.95, 37)


@dataclass(frozen=True)
class Points:
    values: np.ndarray  # ascending, at least one
    shares: np.ndarray  # they sum to 1
    n: float  # the independent rows behind them
    resolution: float  # how far off a cumulative share can be, where points stand for slices

    @classmethod
    def of(cls, distribution: StoredSketch, n: float, sliced: bool) -> "Points":
        shares = np.array(distribution.counts) / sum(distribution.counts)
        resolution = min(float(np.median(shares)), 1 / len(shares)) / 2 if sliced else 0.0
        values = np.clip(distribution.values, -LARGEST, LARGEST)
        return cls(np.where(np.abs(values) < 1 / LARGEST, 0, values), shares, n, resolution)

    def keep(self, kept: np.ndarray) -> "Points":
        share = float(self.shares[kept].sum())
        shares = self.shares[kept] / share
        return Points(self.values[kept], shares, self.n * share, self.resolution / share)

    def undo(self, factor: float, offset: float) -> "Points":
        """What the values were, if they are now `factor × value + offset`."""
        step = 1 if factor > 0 else -1
        values = (self.values - offset) / factor
        return replace(self, values=values[::step], shares=self.shares[::step])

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

    @cached_property
    def width(self) -> float:
        """The standard deviation of the inner nine tenths or, if those are all alike, of all."""
        return float(np.ptp(self.quantiles()) and self.quantiles().std()) or self.deviation

    @property
    def deviation(self) -> float:
        return float(np.sqrt(self.shares @ np.square(self.values - self.shares @ self.values)))

    @cached_property
    def magnitude(self) -> float:
        """A typical distance from zero, which a few far values do not sway."""
        return float(np.abs(self.quantiles()).mean())

    @cached_property
    def slack(self) -> float:
        """Values this close count as the same, so that rounding is no shift."""
        low, high = self.quantiles(np.array([0.25, 0.75]))
        return TOLERANCE * min(self.width, high - low or self.width) + 1e-12 * self.magnitude

    @cached_property
    def decimals(self) -> np.ndarray:
        """How many digits each value has after the point, up to eight: -2 for 1,500."""
        written = [f"{x:.8f}".replace(".", "") if x else "" for x in self.values]
        return np.array([8 + len(w.rstrip("0")) - len(w) if w else 0 for w in written])


def gap(old: Points, new: Points) -> float:
    """Kolmogorov's distance, from 0 to 1: the widest gap between the cumulative shares."""
    slack = old.slack
    lower = new.share_up_to(new.values) - old.share_up_to(new.values + slack)
    higher = old.share_up_to(old.values) - new.share_up_to(old.values + slack)
    return max(0.0, float(max(lower.max(), higher.max())) - old.resolution - new.resolution)
