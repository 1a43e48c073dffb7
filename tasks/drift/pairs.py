"""A column or a breakdown of the old version beside its counterpart in the new."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tablesurvey.tasks.drift.digest import Breakdown, ColumnDigest, Digest, Feature
from tablesurvey.tasks.drift.names import names_key
from tablesurvey.tasks.drift.results import Drift, Percentiles, ShareChange, Where
from tablesurvey.tasks.stats.counts import ValueCounts
from tablesurvey.tasks.stats.significance import g_test, ks_critical, standard_error, two_sided_p
from tablesurvey.tasks.stats.sketch import QuantileSketch, ks_distance

# Chance passes 4 standard errors about once in 16,000 tries, so a table of a few hundred columns
# and values rarely gets a note that it does not deserve.
SURE_Z = 4.0
# Enough where something else points the same way, or where few tests are made.
LIKELY_Z = 3.0
# The KS statistic at the rarity of SURE_Z, and at one in a hundred.
SURE_KS, CHANCE_KS = ks_critical(two_sided_p(SURE_Z)), ks_critical(0.01)
# A smaller KS distance, a quarter of a standard deviation, goes unmentioned.
MIN_SHIFT = 0.1
MIN_COUNTER_VALUES = 3
_SPREAD = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
# A smaller point mass cannot be told from one slice of a quantile sketch.
MIN_POINT_MASS = 0.025
MIN_VARIED = 10  # distinct values, below which a point mass is ordinary


@dataclass(frozen=True, eq=False)
class ColumnVersion:
    """A column within its version."""

    column: ColumnDigest
    digest: Digest

    @property
    def missing_share(self) -> float:
        return min(1.0, self.column.n_missing / self.digest.total)

    @property
    def n_present(self) -> float:
        return max(0.0, self.digest.total - self.column.n_missing)

    @property
    def n(self) -> float:
        """The independent rows that have a value."""
        return self.digest.n_effective * (1 - self.missing_share)

    @cached_property
    def sketch(self) -> QuantileSketch:
        stored = self.column.distribution
        assert stored is not None
        counted = ValueCounts(np.array(stored.values), np.array(stored.counts))
        compressed = len(counted) < self.column.n_distinct
        return QuantileSketch.of(counted, min(self.n, counted.n_rows), compressed)

    @cached_property
    def shares(self) -> dict[str, float]:
        """Each kept level's share of the values."""
        levels = self.column.levels or {}
        return {value: n / max(n, self.n_present) for value, n in levels.items()}

    @cached_property
    def unlisted_share(self) -> float:
        """The most that a level can have without being kept: 0 if all are."""
        return min(self.shares.values(), default=1) if sum(self.shares.values()) < 1 - 1e-9 else 0

    @property
    def whole(self) -> bool:
        return self.column.distribution is not None and self.column.distribution.whole

    @property
    def spread(self) -> Percentiles:
        return Percentiles(tuple(self.sketch.quantiles(_SPREAD).tolist()), self.n_present)


@dataclass(frozen=True, eq=False)
class ColumnPair:
    old: ColumnVersion
    new: ColumnVersion

    @property
    def name(self) -> str:
        return self.new.column.name

    @property
    def names(self) -> tuple[str, ...]:
        """The old name too, if it differs."""
        return tuple(dict.fromkeys((self.old.column.name, self.name)))

    @property
    def calendar(self) -> bool:
        return self.old.column.calendar and self.new.column.calendar

    @cached_property
    def key(self) -> bool:
        """Whether it holds identifiers, which are expected to be fresh."""
        return "identifier" in (self.old.column.kind, self.new.column.kind) or (
            self.ordered and names_key(self.name) and not self.discrete and self.old.whole
        )

    @property
    def ordered(self) -> bool:
        old, new = self.old.column, self.new.column
        return bool(old.distribution and new.distribution) and old.storage == new.storage

    @property
    def discrete(self) -> bool:
        old, new = self.old.column, self.new.column
        return bool(old.levels and new.levels) and old.storage == new.storage

    @cached_property
    def measured(self) -> bool:
        """Whether it holds quantities, rather than codes, keys, counters or parts of a date."""
        numbers = self.old.column.kind == self.new.column.kind == "number"
        return numbers and self.ordered and not (self.calendar or self.key or self._is_counter())

    def _is_counter(self) -> bool:
        """Whether whole numbers take up where the old ones stopped."""
        old, new = self.old.sketch, self.new.sketch
        if not (self.old.whole and self.new.whole) or len(old.values) < MIN_COUNTER_VALUES:
            return False
        # Multiplied numbers would leave wide steps.
        dense = 3 * self.new.column.n_distinct >= new.range or new.decimals.mean() > -0.5
        return dense and abs(new.values[0] - old.values[-1]) <= 0.03 * (old.range + new.range)

    @cached_property
    def ks_distance(self) -> float:
        return ks_distance(self.old.sketch, self.new.sketch)

    @property
    def shifted(self) -> bool:
        """Whether an ordered column moved by more than chance and enough to matter."""
        return self.ks_distance >= max(
            MIN_SHIFT, SURE_KS * standard_error(self.old.sketch.n, self.new.sketch.n)
        )

    @property
    def drift(self) -> Drift:
        return Drift(self.name, self.new.column.storage, self.old.spread, self.new.spread)

    @property
    def missing(self) -> ShareChange:
        old, new = self.old, self.new
        counts = (old.column.n_missing, new.column.n_missing)
        return ShareChange(self.name, *counts, old.missing_share, new.missing_share)

    @cached_property
    def moves(self) -> dict[str, ShareChange]:
        """Each level's change in share, the largest first.

        A level that one version did not keep is given the largest share that it could have had.
        """
        found = []
        for value in self.old.shares | self.new.shares:
            before = self.old.shares.get(
                value, min(self.old.unlisted_share, self._larger_share(value))
            )
            after = self.new.shares.get(
                value, min(self.new.unlisted_share, self._larger_share(value))
            )
            counts = (round(before * self.old.n_present, 6), round(after * self.new.n_present, 6))
            found.append(ShareChange(value, *counts, before, after))
        found.sort(key=lambda move: (-abs(move.share_after - move.share_before), move.value))
        return {move.value: move for move in found}

    def _larger_share(self, value: str) -> float:
        return max(self.old.shares.get(value, 0), self.new.shares.get(value, 0))

    def z(self, before: float, after: float) -> float:
        """How sure a change between two shares of the values is."""
        return g_test(before, self.old.n, after, self.new.n)


def pair_columns(old: Digest, new: Digest, names: dict[str, str]) -> list[ColumnPair]:
    """The pairs for a map from old names to new."""
    after = {column.name: column for column in new.columns}
    return [
        ColumnPair(ColumnVersion(column, old), ColumnVersion(after[names[column.name]], new))
        for column in old.columns
        if column.name in names
    ]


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
    def efficiency(self) -> float:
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
    by: ColumnPair | None  # None for the clusters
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

    def means(self, pair: ColumnPair, value: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """By group, the column's old and new mean, or the share that has `value`."""
        return (
            self.old.means(Feature(pair.old.column.name, value)),
            self.new.means(Feature(pair.name, value)),
        )

    def errors(self, pair: ColumnPair) -> np.ndarray:
        """By group, the standard error of a difference of means, in standard deviations."""
        old = (self.old.counts - self.old.missing(pair.old.column.name)) * self.old.efficiency
        new = (self.new.counts - self.new.missing(pair.name)) * self.new.efficiency
        return np.sqrt(1 / np.maximum(old, 1e-9) + 1 / np.maximum(new, 1e-9))


def pair_breakdowns(old: Digest, new: Digest, pairs: list[ColumnPair]) -> list[BreakdownPair]:
    """The breakdowns that both versions have: by columns first, then by comparable clusters."""
    before = {breakdown.column: breakdown for breakdown in old.breakdowns}
    after = {breakdown.column: breakdown for breakdown in new.breakdowns}
    candidates: list[tuple[ColumnPair | None, Breakdown | None, Breakdown | None]] = [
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


@dataclass(frozen=True)
class Context:
    """What a detector may read beside its own column."""

    pairs: list[ColumnPair]  # all the columns that are searched for faults
    groupings: list[BreakdownPair]  # the breakdowns by columns
