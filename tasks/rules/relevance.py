"""How much a variable tells about the groups, by the five measures of attribute relevance."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.rules.counts import Counts
from tablesurvey.tasks.stats.binning import equal_frequency_bins
from tablesurvey.tasks.stats.information import score_relevance
from tablesurvey.tasks.visibility import Public


@dataclass(frozen=True)
class Relevance:
    """A variable's `RelevanceScores`."""

    variable: Public[str]
    information_gain: Public[float]
    gain_ratio: Public[float]
    gini: Public[float]
    chi_square: Public[float]
    uncertainty: Public[float]
    beyond_chance: Public[float]


def rank_variables(counts: Counts) -> tuple[Relevance, ...]:
    """Every variable's relevance, the most telling first.

    The order discounts chance, which favours variables with many values. A text or an identifier
    has two bins, present and missing, so it cannot win by naming each row.
    """
    found = [
        Relevance(bins.column.name, *score_relevance(_in_ranges(bins, table)))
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
    ranges = equal_frequency_bins(rows, n_ranges)
    starts = np.flatnonzero(np.diff(ranges, prepend=-1))
    return np.add.reduceat(table, np.append(starts, len(rows)))
