"""What a rule search maximises."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from tablesurvey.tasks.outcomes import unknown
from tablesurvey.tasks.rules.results import Measure

Aim = Measure | Literal["characterising", "differentiating"]

# The t of a characterising rule and the d of a differentiating one.
NEARLY_ALL = 0.95
# Falling short of that costs steeply rather than everything, so a search can climb towards it.
STEEPNESS = 12


def check_measure(measure: str) -> None:
    if measure not in get_args(Measure):
        raise unknown("measure", measure, get_args(Measure))


@dataclass(frozen=True)
class Score:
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
