"""Whole numbers that name things rather than measure them, such as flight numbers."""

import numpy as np

from tablesurvey.tasks.sample_sizes import CODE_ROWS
from tablesurvey.tasks.stats.linalg import centre

MAX_PARTNERS = 50
# A label has at least so many values that repeat, and so many of its rows repeat a value.
MIN_VALUES = 100
MIN_REPEATED_SHARE = 0.3
# Rows with the same label agree this well in some measurement, as a correlation, and rows with
# neighbouring labels agree no more than this share of that in any.
SAME_AGREEMENT = 0.7
NEIGHBOUR_SHARE = 0.6


def find_labels(measurements: list[np.ndarray], candidates: list[int]) -> list[int]:
    """The candidates whose value tells much about a row, although its size tells little."""
    if not candidates:
        return []
    partners = np.column_stack([values[:CODE_ROWS] for values in measurements[:MAX_PARTNERS]])
    partners = centre(partners)[1].astype(np.float32)
    labels = []
    for i in candidates:
        order = np.argsort(measurements[i][:CODE_ROWS], kind="stable")
        steps = np.diff(measurements[i][order])
        # The last row of each repeated value has a twin before it and the next value after it.
        lasts = np.flatnonzero((steps[:-1] == 0) & (steps[1:] > 0)) + 1
        if len(lasts) < MIN_VALUES or np.mean(steps == 0) < MIN_REPEATED_SHARE:
            continue
        rows = [partners[order[lasts + shift]] for shift in (-1, 0, 1)]
        same, next_to = (
            np.delete(_agreement(rows[1], other), slice(i, i + 1)).max(initial=0)
            for other in rows[::2]
        )
        if same >= SAME_AGREEMENT and next_to < NEIGHBOUR_SHARE * same:
            labels.append(i)
    return labels


def _agreement(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each centred column, the correlation between paired rows."""
    return 2 * (a * b).sum(axis=0) / ((a * a + b * b).sum(axis=0) + 1e-9)
