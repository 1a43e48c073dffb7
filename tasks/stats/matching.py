"""How far two partitions of the same rows agree, and which cluster of one is which of the other.

`counts` is their contingency table.
"""

import numpy as np

from tablesurvey.tasks.stats.counts import contingency_table


def jaccard(counts: np.ndarray, sizes: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
    """For each pair of clusters, the rows in both as a share of those in either.

    Give the clusters' `sizes` if they overlap, as the nodes of a tree do.
    """
    first, second = sizes or (counts.sum(axis=1), counts.sum(axis=0))
    return counts / np.maximum(first[:, None] + second - counts, 1)


def match_clusters(similarity: np.ndarray, allowed: np.ndarray) -> dict[int, int]:
    """One column for each row that gets any: the allowed pairs with the most similarity in all."""
    rows, columns = np.nonzero(allowed)
    if len(rows) > min(len(set(rows)), len(set(columns))):
        # Most surveys have no rival pairs, and are spared this import.
        from scipy.optimize import linear_sum_assignment

        rows, columns = linear_sum_assignment(similarity * allowed, maximize=True)
    return {i: j for i, j in zip(rows.tolist(), columns.tolist(), strict=True) if allowed[i, j]}


def adjusted_rand(counts: np.ndarray) -> float:
    """Hubert and Arabie's index: 1 for the same partition, 0 for chance."""
    both, first, second, every = (
        float(np.sum(n * (n - 1.0)))
        for n in (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
    )
    expected = first * second / every if every else 0.0
    most = (first + second) / 2
    return 1.0 if most == expected else (both - expected) / (most - expected)


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The adjusted Rand index of two labellings."""
    return adjusted_rand(contingency_table(first, second))
