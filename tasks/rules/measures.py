"""What a rule search maximises."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from tablesurvey.tasks.outcomes import unknown
from tablesurvey.tasks.rules.results import Measure

Aim = Measure | Literal["characterising", "differentiating"]
Direction = Literal["high", "low"]

# The t of a characterising rule and the d of a differentiating one.
NEARLY_ALL = 0.95
# Falling short of that costs steeply rather than everything, so a search can climb towards it.
STEEPNESS = 12
# A correlation is scored by this root. That makes the search's costs of length so much dearer,
# as befits a rule that must hold on new rows: a further condition has to add 6%.
CORRELATION_ROOT = 14


def check_measure(measure: str) -> None:
    if measure not in get_args(Measure):
        raise unknown("measure", measure, get_args(Measure))


@dataclass(frozen=True)
class GroupScore:
    """Scores rules from 0 to 1 by the searched rows of the group and the contrast they match.

    One that leaves out none of the contrast tells nothing, and scores 0.
    """

    aim: Aim
    n_inside: int
    n_against: int
    contrast_weight: float  # the contrast may be sampled more thinly than the group
    min_rows: float  # a rule that covers fewer scores 0

    def __call__(self, covered: np.ndarray, intruding: np.ndarray) -> np.ndarray:
        a, b = np.maximum(covered, 0), np.maximum(intruding, 0) * self.contrast_weight
        return self._score(a, b) * ((a >= self.min_rows) & (intruding < self.n_against))

    def _score(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if self.aim == "s1":
            # Orders rules as accuracy does, on a scale that a large contrast does not flatten.
            return 1 / (2 - (a - b) / self.n_inside)
        if self.aim == "s3":
            return a / (self.n_inside + b)
        t, d = a / self.n_inside, a / np.maximum(a + b, 1)
        if self.aim == "s2":
            return t * d
        held = t if self.aim == "characterising" else d
        return t * d * np.minimum(held / NEARLY_ALL, 1) ** STEEPNESS

    def of(self, matched: np.ndarray) -> float:
        """The score of a mask over the searched rows, which begin with the group's."""
        parts = matched[: self.n_inside], matched[self.n_inside :]
        return float(self(*(np.array(np.count_nonzero(part)) for part in parts)))

    def cuts(
        self, x: np.ndarray, free: np.ndarray, kept: np.ndarray, below: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values of the `free` rows, and the score of each cut among them.

        Cut i parts the values before i from the others, so either end is no bound, or no row. The
        rule matches the `kept` rows, and the free ones below the cut or else those above it.
        """
        n = self.n_inside
        sides = np.sort(x[:n][free[:n]]), np.sort(x[n:][free[n:]])
        points = np.unique(np.concatenate(sides))
        counts = []
        for side, fixed in zip(sides, (kept[:n], kept[n:]), strict=True):
            before = np.append(side.searchsorted(points), len(side))
            counts.append((before if below else len(side) - before) + np.count_nonzero(fixed))
        return points, self(*counts)


@dataclass(frozen=True)
class CorrelationScore:
    """Scores rules from 0 to 1 by the correlation of their indicator with a number.

    The number is scaled to lie from 0 to 1, and read as the share of a row that is in the group.
    So it has the same two histograms as a group and its contrast.
    """

    shares: np.ndarray  # [group or contrast, row]: the two add up to the row's weight
    min_rows: float  # that a rule must match, and leave out

    @cached_property
    def _moments(self) -> tuple[float, float, float]:
        """The summed weight, the mean, and the sum of squared deviations."""
        weights = self.shares.sum(axis=0)
        total, mean = float(weights.sum()), float(self.shares[0].sum() / weights.sum())
        return total, mean, float(((self.shares[0] - mean * weights) ** 2 / weights).sum())

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        total, mean, squares = self._moments
        n = a + b
        allowed = np.minimum(n, total - n) >= self.min_rows - 0.5
        spread = np.sqrt(np.maximum(n * (1 - n / total), 0.5) * squares)
        # Powers of zero are slow, so what is not allowed is zeroed last.
        correlation = (a - mean * n) / spread
        return np.maximum(correlation, 1e-9) ** (1 / CORRELATION_ROOT) * (
            allowed & (correlation > 0)
        )

    def of(self, matched: np.ndarray) -> float:
        return float(self(*(self.shares @ matched)))

    def cuts(
        self, x: np.ndarray, free: np.ndarray, kept: np.ndarray, below: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `GroupScore.cuts`."""
        points, places = np.unique(x[free], return_inverse=True)
        sums = np.array([np.bincount(places + 1, side[free], 1) for side in self.shares])
        before = sums.cumsum(axis=1)
        matched = before if below else before[:, -1:] - before
        return points, self(*(matched + (self.shares @ kept)[:, None]))


Score = GroupScore | CorrelationScore
