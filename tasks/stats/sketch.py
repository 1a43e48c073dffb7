"""A quantile sketch of a distribution, and the KS distance between two of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tablesurvey.tasks.stats.counts import ValueCounts, count_numbers

TOLERANCE = 0.02  # of a distribution's width
# Beyond this and below its inverse, squares and ratios of values would overflow.
LARGEST = 1e100
# Values with more significant digits are on no grid. This share of them may be off one.
MAX_DIGITS, STRAY_SHARE = 10, 0.05
_INNER = np.linspace(0.05, 0.95, 37)


def compress(counted: ValueCounts, size: int) -> ValueCounts:
    """About `size` values: point masses as they are, and the median of each slice of the rest."""
    if len(counted) <= size:
        return counted
    step = counted.n_rows / size
    common = counted.counts >= step
    rare = np.repeat(counted.values[~common], counted.counts[~common])
    edges = np.unique(np.linspace(0, len(rare), int(len(rare) / step) + 2).astype(int))
    values = np.append(counted.values[common], rare[(edges[:-1] + edges[1:]) // 2])
    return count_numbers(values, np.append(counted.counts[common], np.diff(edges)))


@dataclass(frozen=True)
class QuantileSketch:
    values: np.ndarray  # ascending, at least one
    shares: np.ndarray  # they sum to 1
    n: float  # the independent rows behind them
    resolution: float  # how far off a cumulative share can be, after `compress`

    @classmethod
    def of(cls, counted: ValueCounts, n: float, compressed: bool) -> "QuantileSketch":
        shares = counted.counts / counted.n_rows
        resolution = min(float(np.median(shares)), 1 / len(shares)) / 2 if compressed else 0.0
        values = np.clip(counted.values, -LARGEST, LARGEST)
        return cls(np.where(np.abs(values) < 1 / LARGEST, 0, values), shares, n, resolution)

    def keep(self, kept: np.ndarray) -> "QuantileSketch":
        share = float(self.shares[kept].sum())
        shares = self.shares[kept] / share
        return QuantileSketch(self.values[kept], shares, self.n * share, self.resolution / share)

    def undo(self, factor: float, offset: float) -> "QuantileSketch":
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
    def mean(self) -> float:
        return float(self.shares @ self.values)

    @property
    def range(self) -> float:
        return float(self.values[-1] - self.values[0])

    @cached_property
    def width(self) -> float:
        """The standard deviation of the inner nine tenths or, if those are all alike, of all."""
        return float(np.ptp(self.quantiles()) and self.quantiles().std()) or self.deviation

    @property
    def deviation(self) -> float:
        return float(np.sqrt(self.shares @ np.square(self.values - self.mean)))

    @cached_property
    def magnitude(self) -> float:
        """A typical distance from zero, which a few far values do not sway."""
        return float(np.abs(self.quantiles()).mean())

    @cached_property
    def tolerance(self) -> float:
        """Values this close count as the same, so that rounding is no shift."""
        low, high = self.quantiles(np.array([0.25, 0.75]))
        return TOLERANCE * min(self.width, high - low or self.width) + 1e-12 * self.magnitude

    @cached_property
    def last_digit(self) -> float:
        """The place of the last digit that the values use: 100 for 1,500. 0 if they have no end."""
        values = self.values[self.values != 0]
        if not len(values):
            return 0.0
        top = np.floor(np.log10(np.median(np.abs(values))))
        for place in 10.0 ** (top - np.arange(MAX_DIGITS)):
            if off_grid(values, place).mean() <= STRAY_SHARE:
                return float(place)
        return 0.0

    @cached_property
    def step(self) -> float:
        """The quantisation step: the largest number of which the values are multiples, or 0."""
        if not (place := self.last_digit):
            return 0.0
        multiples = np.round(self.values[~off_grid(self.values, place)] / place)
        return place * float(np.gcd.reduce(multiples[np.abs(multiples) < 2**53].astype(np.int64)))


def off_grid(values: np.ndarray, step: float, slack: float = 0.0) -> np.ndarray:
    """Whether each value is farther from a multiple of `step` than `slack` and storage explain."""
    single = values.clip(-1e38, 1e38).astype(np.float32) == values
    error = np.abs(values) * np.where(single & (values % 1 != 0), 1.2e-7, 1e-11)
    return np.abs(values - step * np.round(values / step)) > slack + np.minimum(error, step / 100)


def ks_distance(old: QuantileSketch, new: QuantileSketch) -> float:
    """From 0 to 1, less what rounding and compression could account for."""
    tolerance = old.tolerance
    lower = new.share_up_to(new.values) - old.share_up_to(new.values + tolerance)
    higher = old.share_up_to(old.values) - new.share_up_to(old.values + tolerance)
    return max(0.0, float(max(lower.max(), higher.max())) - old.resolution - new.resolution)
