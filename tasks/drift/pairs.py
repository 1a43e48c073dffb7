"""A column of the old version beside its counterpart in the new."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tablesurvey.tasks.drift.digest import ColumnDigest, Digest
from tablesurvey.tasks.drift.evidence import SURE_KS
from tablesurvey.tasks.drift.names import names_key
from tablesurvey.tasks.drift.points import Points, gap
from tablesurvey.tasks.drift.results import Drift, Move, Spread
from tablesurvey.tasks.stats.significance import g_test, standard_error

# A smaller gap between cumulative shares, a quarter of a standard deviation, goes unmentioned.
MIN_SHIFT = 0.1
MIN_COUNTER_VALUES = 3
_SPREAD = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


@dataclass(frozen=True, eq=False)
class Side:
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
    def points(self) -> Points:
        distribution = self.column.distribution
        assert distribution is not None
        sliced = len(distribution.values) < self.column.n_distinct
        return Points.of(distribution, min(self.n, sum(distribution.counts)), sliced)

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
    def spread(self) -> Spread:
        return Spread(tuple(self.points.quantiles(_SPREAD).tolist()), self.n_present)


@dataclass(frozen=True, eq=False)
class Pair:
    old: Side
    new: Side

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
        return numbers and self.ordered and not (self.calendar or self.key or self._counts_on())

    def _counts_on(self) -> bool:
        """Whether whole numbers take up where the old ones stopped."""
        old, new = self.old.points, self.new.points
        if not (self.old.whole and self.new.whole) or len(old.values) < MIN_COUNTER_VALUES:
            return False
        # Multiplied numbers would leave wide steps.
        dense = 3 * self.new.column.n_distinct >= new.range or new.decimals.mean() > -0.5
        return dense and abs(new.values[0] - old.values[-1]) <= 0.03 * (old.range + new.range)

    @cached_property
    def gap(self) -> float:
        return gap(self.old.points, self.new.points)

    @property
    def shifted(self) -> bool:
        """Whether an ordered column moved by more than chance and enough to matter."""
        return self.gap >= max(
            MIN_SHIFT, SURE_KS * standard_error(self.old.points.n, self.new.points.n)
        )

    @property
    def drift(self) -> Drift:
        return Drift(self.name, self.new.column.storage, self.old.spread, self.new.spread)

    @property
    def missing(self) -> Move:
        old, new = self.old, self.new
        counts = (old.column.n_missing, new.column.n_missing)
        return Move(self.name, *counts, old.missing_share, new.missing_share)

    @cached_property
    def moves(self) -> dict[str, Move]:
        """Each level's change in share, the largest first.

        A level that one version did not keep is given the largest share that it could have had.
        """
        found = []
        for value in self.old.shares | self.new.shares:
            before = self.old.shares.get(value, min(self.old.unlisted_share, self._top(value)))
            after = self.new.shares.get(value, min(self.new.unlisted_share, self._top(value)))
            counts = (round(before * self.old.n_present, 6), round(after * self.new.n_present, 6))
            found.append(Move(value, *counts, before, after))
        found.sort(key=lambda move: (-abs(move.share_after - move.share_before), move.value))
        return {move.value: move for move in found}

    def _top(self, value: str) -> float:
        return max(self.old.shares.get(value, 0), self.new.shares.get(value, 0))

    def z(self, before: float, after: float) -> float:
        """How sure a change between two shares of the values is."""
        return g_test(before, self.old.n, after, self.new.n)


def pair_up(old: Digest, new: Digest, names: dict[str, str]) -> list[Pair]:
    """The pairs for a map from old names to new."""
    after = {column.name: column for column in new.columns}
    return [
        Pair(Side(column, old), Side(after[names[column.name]], new))
        for column in old.columns
        if column.name in names
    ]
