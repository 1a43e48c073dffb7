"""The same breakdown in both versions, with its groups lined up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tablesurvey.tasks.drift.digest import Breakdown, Digest, Feature
from tablesurvey.tasks.drift.pairs import Pair
from tablesurvey.tasks.drift.results import Where


@dataclass(frozen=True)
class BreakdownSide:
    """One version's breakdown. Arrays have an entry for each of `values`, then one for the rest."""

    digest: Digest
    breakdown: Breakdown
    values: tuple[str, ...]

    @cached_property
    def _places(self) -> np.ndarray:
        """Each group's place in the breakdown, or one past its end if this version lacks it."""
        own = {value: place for place, value in enumerate(self.breakdown.values)}
        return np.array([*(own.get(value, len(own) + 1) for value in self.values), len(own)])

    @cached_property
    def counts(self) -> np.ndarray:
        return np.array([*self.breakdown.counts, 0], dtype=float)[self._places]

    @cached_property
    def worth(self) -> float:
        """How many independent rows each counted row is worth."""
        return min(1.0, self.digest.n_effective / sum(self.breakdown.counts))

    def missing(self, name: str) -> np.ndarray:
        if name not in self.breakdown.missing:
            return np.zeros(len(self._places))
        return np.array([*self.breakdown.missing[name], 0], dtype=float)[self._places]

    @cached_property
    def _means(self) -> dict[Feature, np.ndarray]:
        if not self.breakdown.means:
            return {}
        rows = [*self.breakdown.means, [None] * len(self.digest.features)]
        means = np.array(rows, dtype=float)[self._places]
        return dict(zip(self.digest.features, means.T, strict=True))

    def means(self, feature: Feature) -> np.ndarray:
        """NaN where a group has no value, or the digest does not hold the feature."""
        return self._means.get(feature, np.full(len(self._places), np.nan))


@dataclass(frozen=True)
class BreakdownPair:
    by: Pair | None  # None for the clusters
    old: BreakdownSide
    new: BreakdownSide

    @property
    def values(self) -> tuple[str, ...]:
        return self.new.values

    def where(self, chosen: np.ndarray) -> Where:
        """The groups that a mask picks, the largest first."""
        assert self.by is not None
        counts = self.new.counts * self.new.digest.total / self.new.counts.sum()
        places = sorted(np.flatnonzero(chosen), key=lambda place: -counts[place])
        values = tuple(self.values[place] for place in places)
        return Where(self.by.name, values, tuple(counts[places].round().tolist()))

    def means(self, pair: Pair, value: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """By group, the column's old and new mean, or the share that has `value`."""
        return (
            self.old.means(Feature(pair.old.column.name, value)),
            self.new.means(Feature(pair.name, value)),
        )

    def errors(self, pair: Pair) -> np.ndarray:
        """By group, the standard error of a difference of means, in standard deviations."""
        old = (self.old.counts - self.old.missing(pair.old.column.name)) * self.old.worth
        new = (self.new.counts - self.new.missing(pair.name)) * self.new.worth
        return np.sqrt(1 / np.maximum(old, 1e-9) + 1 / np.maximum(new, 1e-9))


def line_up(old: Digest, new: Digest, pairs: list[Pair]) -> list[BreakdownPair]:
    """The breakdowns that both versions have: by columns first, then by comparable clusters."""
    before = {breakdown.column: breakdown for breakdown in old.breakdowns}
    after = {breakdown.column: breakdown for breakdown in new.breakdowns}
    candidates: list[tuple[Pair | None, Breakdown | None, Breakdown | None]] = [
        (pair, before.get(pair.old.column.name), after.get(pair.name)) for pair in pairs
    ]
    if old.lineage == new.lineage:
        candidates.append((None, before.get(None), after.get(None)))
    found = []
    for pair, first, second in candidates:
        if first and second:
            values = tuple(dict.fromkeys(first.values + second.values))
            found.append(
                BreakdownPair(
                    pair, BreakdownSide(old, first, values), BreakdownSide(new, second, values)
                )
            )
    return found
