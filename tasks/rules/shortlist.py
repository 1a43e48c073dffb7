"""A cheap ranking of a wide table's variables, so that the search need only try the best."""

import numpy as np

from tablesurvey.tasks.rules.picks import MISSING, WIDTH
from tablesurvey.tasks.rules.space import SearchSpace


def by_promise(space: SearchSpace, inside: np.ndarray, against: np.ndarray) -> list[int]:
    """The variables by how much their shares differ between two sets of rows, the most first."""
    n_variables, split = len(space.bins), space.n_ordered
    offsets = np.arange(n_variables) * WIDTH
    mine, theirs = (
        np.bincount((space.codes[rows] + offsets).ravel(), minlength=n_variables * WIDTH)
        / max(len(rows), 1)
        for rows in (inside, against)
    )
    excess = (mine - theirs).reshape(n_variables, WIDTH)
    by_range = np.ptp(excess[:split, :MISSING].cumsum(axis=1), axis=1)
    promise = np.append(by_range, excess[split:].clip(0).sum(axis=1))
    return np.argsort(-np.maximum(promise, np.abs(excess[:, MISSING])), kind="stable").tolist()
