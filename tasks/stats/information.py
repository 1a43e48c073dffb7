"""Entropy, and the five measures of attribute relevance, from a contingency table."""

import math
from typing import NamedTuple

import numpy as np


class RelevanceScores(NamedTuple):
    information_gain: float = 0.0  # bits
    gain_ratio: float = 0.0
    gini: float = 0.0  # the reduction in Gini impurity
    chi_square: float = 0.0  # without Yates' correction
    uncertainty: float = 0.0  # the share of the groups' entropy that the variable removes
    # `uncertainty` as it would hold on new rows. It is below 0 if the gain is mere chance.
    beyond_chance: float = 0.0


def entropy(counts: np.ndarray) -> float:
    """In bits, of counts of any shape."""
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum()) + 0.0


def score_relevance(counts: np.ndarray) -> RelevanceScores:
    """From weighted counts as [value, group]. All measures are 0 for a constant variable."""
    counts = counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0]
    if min(counts.shape) < 2:
        return RelevanceScores()
    total = float(counts.sum())
    joint = counts / total
    by_value, by_group = joint.sum(axis=1), joint.sum(axis=0)
    of_values, of_groups = entropy(by_value), entropy(by_group)
    gain = min(max(of_values + of_groups - entropy(joint), 0.0), of_values, of_groups)
    given_value = joint / by_value[:, None]
    departure = by_value @ (given_value - by_group) ** 2
    chance = _chance_gain(np.outer(by_value, by_group), by_value, by_group, total)
    return RelevanceScores(
        information_gain=gain,
        gain_ratio=gain / of_values,
        gini=float(departure.sum()),
        chi_square=total * float((departure / by_group).sum()),
        uncertainty=gain / of_groups,
        # Chance counts twice, as in Akaike's criterion: it flatters here and misleads there.
        beyond_chance=(gain - 2 * chance) / of_groups,
    )


def _chance_gain(
    joint: np.ndarray, by_value: np.ndarray, by_group: np.ndarray, total: float
) -> float:
    """About the gain of shuffled values: the bias of each entropy in the gain, added up.

    A cell that expects `e` rows biases an entropy by half a nat per row of the table if `e` is
    large (Miller and Madow), and by `-e ln e` if it is small. One curve joins the two.
    """

    def bias(shares: np.ndarray) -> float:
        expected = np.maximum(shares * total, 1e-12)
        small = expected * np.log1p(1 / expected)
        return float((small * (1 + expected / 2) / (1 + expected) * (1 - shares)).sum())

    return max(bias(joint) - bias(by_value) - bias(by_group), 0.0) / (total * math.log(2))
