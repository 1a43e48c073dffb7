"""How much a variable tells about the groups, by the five measures of attribute relevance."""

import math
from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.rules.counts import Counts
from tablesurvey.tasks.visibility import Public


@dataclass(frozen=True)
class Relevance:
    variable: Public[str]
    information_gain: Public[float]  # bits
    gain_ratio: Public[float]
    gini: Public[float]  # the reduction in Gini impurity
    chi_square: Public[float]  # without Yates' correction
    uncertainty: Public[float]  # the share of the groups' entropy that the variable removes
    # `uncertainty` as it would hold on new rows. It is below 0 if the gain is mere chance.
    beyond_chance: Public[float]


def entropy(counts: np.ndarray) -> float:
    """In bits, of counts of any shape."""
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum()) + 0.0


def measure_relevance(variable: str, counts: np.ndarray) -> Relevance:
    """From weighted counts as [value, group]. All measures are 0 for a constant variable."""
    counts = counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0]
    if min(counts.shape) < 2:
        return Relevance(variable, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    total = float(counts.sum())
    joint = counts / total
    by_value, by_group = joint.sum(axis=1), joint.sum(axis=0)
    of_values, of_groups = entropy(by_value), entropy(by_group)
    gain = min(max(of_values + of_groups - entropy(joint), 0.0), of_values, of_groups)
    given_value = joint / by_value[:, None]
    departure = by_value @ (given_value - by_group) ** 2
    chance = _chance_gain(np.outer(by_value, by_group), by_value, by_group, total)
    return Relevance(
        variable,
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


def rank_variables(counts: Counts) -> tuple[Relevance, ...]:
    """Every variable's relevance, the most telling first.

    The order discounts chance, which favours variables with many values. A text or an identifier
    has two bins, present and missing, so it cannot win by naming each row.
    """
    found = [
        measure_relevance(bins.column.name, _in_ranges(bins, table))
        for bins, table in zip(counts.bins, counts.tables, strict=True)
    ]
    return tuple(
        sorted(found, key=lambda r: (not r.information_gain, -r.beyond_chance, r.variable))
    )


def _in_ranges(bins: Bins, table: np.ndarray) -> np.ndarray:
    """Merge a number's bins into ranges of like size, as many as Rice's rule gives the rows."""
    rows = table[:-1].sum(axis=1)
    n_ranges = max(2, round(2 * rows.sum() ** (1 / 3)))
    if not bins.column.ordered or bins.stepped or np.count_nonzero(rows) <= n_ranges:
        return table
    ranges = ((np.cumsum(rows) - rows / 2) / rows.sum() * n_ranges).astype(int)
    starts = np.flatnonzero(np.diff(ranges, prepend=-1))
    return np.add.reduceat(table, np.append(starts, len(rows)))
