"""How far two partitions of the same rows agree."""

import numpy as np


def cross_count(
    first: np.ndarray, second: np.ndarray, shape: tuple[int, int] | None = None
) -> np.ndarray:
    """Rows by their label in each partition. A row with -1 in either is left out."""
    n_first, n_second = shape or (int(first.max()) + 1, int(second.max()) + 1)
    both = (first >= 0) & (second >= 0)
    cells = first[both].astype(np.intp) * n_second + second[both]
    return np.bincount(cells, minlength=n_first * n_second).reshape(n_first, n_second)


def jaccard(counts: np.ndarray) -> np.ndarray:
    """For each pair of groups in a cross count, the rows in both as a share of those in either."""
    either = counts.sum(axis=1, keepdims=True) + counts.sum(axis=0, keepdims=True) - counts
    return counts / np.maximum(either, 1)


def adjusted_rand(counts: np.ndarray) -> float:
    """Hubert and Arabie's index from a cross count: 1 for the same partition, 0 for chance."""
    both, first, second, every = (
        float(np.sum(n * (n - 1.0)))
        for n in (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
    )
    expected = first * second / every if every else 0.0
    most = (first + second) / 2
    return 1.0 if most == expected else (both - expected) / (most - expected)
