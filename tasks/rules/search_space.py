"""The sample as a rule search sees it, and a cheap shortlist of a wide table's variables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.rules.splits import MISSING, OTHER, WIDTH
from tablesurvey.tasks.sample import Sample

# Among many values, a list of rare ones only learns rows by heart, so those cannot be listed.
MANY_VALUES = 30
MIN_VALUE_ROWS = 8


@dataclass(frozen=True)
class SearchSpace:
    """The variables that a rule may use, the ordered ones first."""

    bins: tuple[Bins, ...]
    codes: np.ndarray  # uint8 [row, variable]: the bin, on the search's fixed width
    values: tuple[np.ndarray, ...]  # of the ordered variables, as floats
    min_rows: float  # of the sample, that a rule must cover

    @property
    def n_ordered(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> "SearchSpace":
        """The same variables for some rows. `values` keeps all rows, which are read on demand."""
        return replace(self, codes=self.codes.take(rows, axis=0))

    def narrow(self, variables: Sequence[int]) -> "SearchSpace":
        kept = sorted(variables)
        return SearchSpace(
            tuple(self.bins[v] for v in kept),
            self.codes.take(kept, axis=1),
            tuple(self.values[v] for v in kept if v < self.n_ordered),
            self.min_rows,
        )


def build_space(sample: Sample, bins: Sequence[Bins]) -> SearchSpace:
    """Of variables that do equally well, the first is chosen: the one with the shortest values,
    then by name. So the order of a table's columns breaks no tie.
    """
    usable, columns = [], []
    for b in sorted(bins, key=lambda b: (not b.column.ordered, longest_value(b), b.column.name)):
        codes = b.codes(sample.frame)
        if codes.min() < codes.max():
            usable.append(b)
            slots = np.minimum(np.arange(b.n_bins), OTHER).astype(np.uint8)
            slots[-1] = MISSING
            if not b.column.ordered:
                slots[-2] = OTHER
            if len(b.values) > MANY_VALUES:
                slots[:-1][np.bincount(codes, minlength=b.n_bins)[:-1] < MIN_VALUE_ROWS] = OTHER
            columns.append(slots[codes])
    min_rows = float(max((b.min_rows for b in bins), default=1))
    if min_rows > 1:
        min_rows *= sample.n_rows / len(np.unique(sample.index))  # weights repeat rows
    return SearchSpace(
        tuple(usable),
        np.array(columns, dtype=np.uint8).reshape(len(usable), sample.n_rows).T.copy(),
        tuple(b.column.floats(sample.frame) for b in usable if b.column.ordered),
        min_rows,
    )


def longest_value(bins: Bins) -> int:
    return max((len(str(value)) for value in bins.values[:OTHER]), default=0)


def rank_by_separation(space: SearchSpace, inside: np.ndarray, against: np.ndarray) -> list[int]:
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
    separation = np.append(by_range, excess[split:].clip(0).sum(axis=1))
    return np.argsort(-np.maximum(separation, np.abs(excess[:, MISSING])), kind="stable").tolist()
