"""A column or a breakdown of the old version beside its counterpart in the new."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tablesurvey.tasks.drift.digest import (
    PERCENTILES,
    Breakdown,
    ColumnDigest,
    Digest,
    Feature,
    Metric,
    MetricName,
)
from tablesurvey.tasks.drift.names import names_key
from tablesurvey.tasks.drift.results import Drift, LikeForLike, Percentiles, ShareChange, Where
from tablesurvey.tasks.stats.counts import ValueCounts
from tablesurvey.tasks.stats.significance import g_test, ks_critical, standard_error, two_sided_p
from tablesurvey.tasks.stats.sketch import QuantileSketch, ks_distance

# Every test of the comparison uses these few bars.
# Chance passes 4 standard errors about once in 16,000 tries, so a table of a few hundred columns
# and values rarely gets an entry that it does not deserve.
SURE_Z = 4.0
# Enough where something else points the same way, or where few tests are made.
LIKELY_Z = 3.0
SURE_KS, LIKELY_KS = (ks_critical(two_sided_p(z)) for z in (SURE_Z, LIKELY_Z))
# Sizes, as shares of the rows, KS distances or relative changes. A KS distance that is notable is
# a quarter of a standard deviation.
SLIGHT, NOTABLE, LARGE, NEARLY_ALL = 0.02, 0.1, 0.25, 0.9
# Fewer distinct values have no shape, and any one of them is common.
MIN_VARIED = 10
# No real quantity changes so many times over between two versions.
IMPLAUSIBLE_FACTOR = 30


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
        return (
            0 if np.isclose(sum(self.shares.values()), 1) else min(self.shares.values(), default=1)
        )

    @property
    def whole(self) -> bool:
        return self.column.distribution is not None and self.column.distribution.whole

    @cached_property
    def percentiles(self) -> Percentiles:
        """A digest by 0.1.0 has only its sketch, and no mean or deviation."""
        column, sketch = self.column, self.sketch
        quantiles = column.percentiles or (*sketch.quantiles(np.array(PERCENTILES)).tolist(),)
        mean, total = column.mean, None
        amount = sketch.values[0] >= 0 and sketch.values[-1] > 1
        if mean is not None and amount and 2 * sketch.deviation >= mean:
            total = mean * self.n_present
        return Percentiles(quantiles, self.n_present, mean, column.deviation, total)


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
        kinds = (self.old.column.kind, self.new.column.kind)
        named = self.ordered and names_key(self.name) and not self.discrete and self.old.whole
        return named or ("identifier" in kinds and kinds[0] != "number")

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
        numbers = "number" in (self.old.column.kind, self.new.column.kind)
        if not (numbers and self.ordered) or self.calendar or self.key:
            return False
        # A counter's whole numbers take up where the old ones stopped.
        old, new = self.old.sketch, self.new.sketch
        follows = abs(new.values[0] - old.values[-1]) <= SLIGHT * (old.range + new.range)
        return not (follows and len(old.values) >= MIN_VARIED and old.step == new.step == 1)

    @cached_property
    def ks_distance(self) -> float:
        return ks_distance(self.old.sketch, self.new.sketch)

    @property
    def error(self) -> float:
        return standard_error(self.old.n, self.new.n)

    @cached_property
    def entity_means(self) -> np.ndarray:
        """[old or new, entity], for the entities that have a value in both versions."""
        old, new = self.old.digest.entities, self.new.digest.entities
        if not (old and new and old.column == new.column):
            return np.empty((2, 0))
        before = dict(zip(old.hashes, old.means.get(self.old.column.name, ()), strict=False))
        after = zip(new.hashes, new.means.get(self.name, ()), strict=False)
        means = np.array([(before.get(h), mean) for h, mean in after], dtype=float).reshape(-1, 2)
        return means[np.isfinite(means).all(axis=1)].T

    @cached_property
    def like_for_like(self) -> LikeForLike | None:
        (before, after), old, new = self.entity_means, self.old.digest, self.new.digest
        if len(before) < MIN_VARIED or not (old.entities and new.entities):
            return None
        n_rose, n_fell = int((after > before).sum()), int((after < before).sum())
        complete = old.entities.complete and new.entities.complete
        return LikeForLike(new.entities.column, len(before), n_rose, n_fell, complete)

    @cached_property
    def moved(self) -> bool:
        """Whether the column changed by more than chance, and enough to matter."""
        if self.discrete:
            return bool(self.notable_moves)
        if not self.ordered:
            return False
        if found := self.like_for_like:
            # A sign test sees a move that the differences between the entities would hide.
            means = self.entity_means / (np.abs(self.entity_means).max() or 1)  # Sums may overflow.
            before, after = means.sum(axis=1)
            sure = abs(found.n_rose - found.n_fell) >= SURE_Z * (found.n_rose + found.n_fell) ** 0.5
            if sure and abs(after - before) > NOTABLE / 2 * np.abs(means[0]).sum():
                return True
        return self.ks_distance >= max(NOTABLE, SURE_KS * self.error)

    @property
    def size(self) -> float:
        """How far it moved: the share of rows with other values, or the change of its mean."""
        if self.discrete:
            return sum(abs(m.share_after - m.share_before) for m in self.moves.values()) / 2
        old, new = self.old.sketch, self.new.sketch
        scale = max(side.shares @ np.abs(side.values) for side in (old, new))
        return min(1.0, float(abs(new.mean - old.mean) / scale)) if scale else 0.0

    @property
    def drift(self) -> Drift:
        sides = (self.old.percentiles, self.new.percentiles)
        return Drift(self.name, self.new.column.storage, *sides, self.like_for_like)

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
        old, new, found = self.old, self.new, []
        for value, share in (old.shares | new.shares).items():
            before = old.shares.get(value, min(old.unlisted_share, share))
            after = new.shares.get(value, min(new.unlisted_share, share))
            counts = (round(before * old.n_present, 6), round(after * new.n_present, 6))
            found.append(ShareChange(value, *counts, before, after))
        found.sort(key=lambda move: (-abs(move.share_after - move.share_before), move.value))
        return {move.value: move for move in found}

    @cached_property
    def notable_moves(self) -> tuple[ShareChange, ...]:
        """The values that came or went and, if shares moved by enough in all, those that moved."""
        likely = {m: z for m in self.moves.values() if (z := self.z(m)) >= LIKELY_Z}
        steps = np.array([m.share_after - m.share_before for m in likely])
        if max(likely.values(), default=0) < SURE_Z:
            return ()
        if max(steps.clip(0).sum(), -steps.clip(None, 0).sum()) >= NOTABLE:
            return tuple(likely)
        # Among many values, rare ones come and go all the time.
        least = SLIGHT * (len(self.moves) > 2 * MIN_VARIED)
        came_or_went = (m for m in likely if not (m.share_before and m.share_after))
        return tuple(m for m in came_or_went if m.share_before + m.share_after >= least)

    def z(self, move: ShareChange) -> float:
        """How sure a change between two shares of the values is."""
        return g_test(move.share_before, self.old.n, move.share_after, self.new.n)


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
        """The groups that a mask picks: the largest first, or numbers in their order."""
        assert self.by is not None
        counts = self.new.counts * self.new.digest.total / self.new.counts.sum()
        places = sorted(np.flatnonzero(chosen), key=lambda place: -counts[place])
        span: Literal["from", "until", "between"] | None = None
        if self.by.new.column.storage == "number" and len(places) > 1:
            present = sorted(np.flatnonzero(counts[:-1]), key=lambda p: float(self.values[p]))
            places = [place for place in present if chosen[place]]
            first, last = present.index(places[0]), present.index(places[-1])
            if last - first < len(places) and not counts[-1]:
                span = "from" if places[-1] == present[-1] else "between" if first else "until"
        values = tuple(self.values[place] for place in places)
        return Where(self.by.name, values, tuple(counts[places].round().tolist()), span)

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
    metrics: Mapping[tuple[MetricName, str | None, str | None], Metric]  # of the new version

    def outside(self, name: MetricName, pair: ColumnPair, value: str | None = None) -> bool | None:
        """Whether history rules the metric out, or None if it is too short to tell."""
        metric = self.metrics.get((name, pair.name, value))
        if metric is None or metric.low is None or metric.high is None:
            return None
        return not metric.low <= metric.figure <= metric.high

    def alone(self, *suspects: ColumnPair) -> bool:
        """Whether the other columns held still, as they seldom do when the world moves."""
        others = [p for p in self.pairs if p not in suspects and not (p.calendar or p.key)]
        return bool(others) and sum(pair.moved for pair in others) <= LARGE * len(others)

    def unusual(self, name: MetricName, pair: ColumnPair, value: str | None = None) -> bool:
        """Whether history rules the metric out or, with too little history, little else moved."""
        outside = self.outside(name, pair, value)
        return self.alone(pair) if outside is None else outside
