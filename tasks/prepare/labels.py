"""Whole numbers that name things rather than measure them, such as flight numbers."""

import numpy as np

MAX_ROWS = 8000
MAX_PARTNERS = 50
MIN_PAIRS = 100
# Rows with the same label agree this well in some measurement, as a correlation, and rows with
# neighbouring labels agree no more than this share of that in any.
SAME_AGREEMENT = 0.7
NEIGHBOUR_SHARE = 0.6


def find_labels(measurements: list[np.ndarray], candidates: list[int]) -> list[int]:
    """The candidates whose value tells much about a row, although its size tells little."""
    if not candidates:
        return []
    partners = np.column_stack([values[:MAX_ROWS] for values in measurements[:MAX_PARTNERS]])
    known = ~np.isnan(partners)
    means = np.where(known, partners, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    partners = np.where(known, partners - means, 0).astype(np.float32)
    labels = []
    for i in candidates:
        order = np.argsort(measurements[i][:MAX_ROWS], kind="stable")
        steps = np.diff(measurements[i][order])
        if min(np.count_nonzero(steps == 0), np.count_nonzero(steps > 0)) < MIN_PAIRS:
            continue
        ordered = partners[order]
        ordered[:, i : i + 1] = 0
        same, next_to = (
            _agreement(ordered, np.flatnonzero(pairs)) for pairs in (steps == 0, steps > 0)
        )
        if same >= SAME_AGREEMENT and next_to < NEIGHBOUR_SHARE * same:
            labels.append(i)
    return labels


def _agreement(centred: np.ndarray, firsts: np.ndarray) -> float:
    """The highest correlation, in any column, between the given rows and the ones after them."""
    a, b = centred[firsts], centred[firsts + 1]
    squares = np.einsum("ij,ij->j", a, a) + np.einsum("ij,ij->j", b, b)
    return float((2 * np.einsum("ij,ij->j", a, b) / (squares + 1e-9)).max())
