"""The table's key: the fewest columns that name a row, by design and not by luck."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from tablesurvey.tasks.ingest.names import suggests_birth, suggests_code, words
from tablesurvey.tasks.ingest.time_axis import FIRST_YEAR, LAST_YEAR, calendar_part
from tablesurvey.tasks.profile.results import ColumnProfile, Key, RepeatedId
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import REPEATED_ROWS
from tablesurvey.tasks.stats.hashing import GOLDEN, count_duplicates, row_hashes
from tablesurvey.tasks.table import Column, Table

# Every combination of up to three of the likeliest columns is tried. Longer keys are found by
# leaving columns out.
MAX_SEARCHED, MAX_COMBINED = 12, 3
# Each costs a pass over all rows.
MAX_COUNTED = 6
# A column belongs to a key if chance alone would have left so many pairs of rows alike with it.
# Chance leaves none about once in 1,000 times.
MIN_EXPECTED_PAIRS = 7
# A key that fails in more rows, or parts them less than so many times as well as chance, is none.
MAX_REPEATED_SHARE, MIN_LIFT = 0.02, 20
# Rows per value from which an ID names something that has several rows.
MIN_ROWS_EACH = 1.5
_PARTIES = {"customer", "cust", "user", "client", "account", "member", "patient", "subject"}
_PLACES = {"zip", "zipcode", "postcode", "postal", "plz", "fips", "phone", "telephone", "version"}

# How well a column suits a key, the best first.
IDENTIFIER, CALENDAR, LABEL, WHOLE_NUMBER = range(4)
Columns = tuple[Column, ...]


def find_key(table: Table, sample: Sample, profiles: Sequence[ColumnProfile]) -> Key | None:
    """Of the rows as stored, whatever their weights. Failing a key, one that a few rows break."""
    by_name = {profile.name: profile for profile in profiles}
    ranks = {c: rank for c in sample.columns if (rank := _rank(c, by_name[c.name])) is not None}
    if table.n_rows < 2 or not ranks:
        return None
    ranked = sorted(ranks, key=ranks.__getitem__)
    found = _Search(table, sample, ranks, by_name).run(ranked)
    if found is None:
        return None
    chosen, n_repeats = found
    columns = sorted(chosen, key=lambda c: (ranks[c] == CALENDAR, table.columns.index(c)))
    return Key(
        tuple(column.name for column in columns),
        tuple(by_name[column.name].n_distinct for column in columns),
        n_repeats,
    )


def _rank(column: Column, profile: ColumnProfile) -> int | None:
    """None for a measurement, and for a column that leaves some row unnamed."""
    if profile.n_missing or profile.n_distinct < 2 or column.kind == "nested":
        return None
    if column.kind == "identifier":
        return IDENTIFIER
    if column.kind == "datetime":
        return None if suggests_birth(column.name) else CALENDAR
    dating = calendar_part(column.name) or words(column.name) == ["time"]
    if column.kind != "number":
        return CALENDAR if dating else LABEL
    ends = (profile.minimum, profile.maximum)
    years = all(isinstance(x, int | float) and FIRST_YEAR <= x <= LAST_YEAR for x in ends)
    if dating and (years or column.dtype.is_integer()):
        return CALENDAR
    return WHOLE_NUMBER if column.dtype.is_integer() else None


class _Search:
    """Combinations are screened on the sample, and the few that pass are counted on all rows."""

    def __init__(
        self,
        table: Table,
        sample: Sample,
        ranks: dict[Column, int],
        profiles: dict[str, ColumnProfile],
    ) -> None:
        self.table, self.ranks, self.profiles = table, ranks, profiles
        once = np.sort(np.unique(sample.index, return_index=True)[1])
        self.frame = sample.frame if len(once) == sample.n_rows else sample.frame[once]
        self.hashes: dict[Column, np.ndarray] = {}
        self.pairs: dict[Columns, float] = {}
        self.n_counted = 0

    def run(self, ranked: list[Column]) -> tuple[Columns, int] | None:
        n_rows = self.table.n_rows
        for column in ranked:
            if self.profiles[column.name].n_distinct == n_rows and self._names_alone(column):
                return (column,), 0
        near = None
        for columns in self._candidates(ranked):
            if self.n_counted >= MAX_COUNTED:
                break
            if not self._may_be_unique(columns) or (near and self._pairs(columns)):
                continue
            expected = self._expected(columns)
            if self._pairs(columns) * MIN_LIFT > expected or not self._is_designed(columns):
                continue
            if not (n_repeats := self._count_repeats(columns)):
                return columns, 0
            if not near and n_repeats <= min(MAX_REPEATED_SHARE * n_rows, expected / MIN_LIFT):
                near = columns, n_repeats
        return near

    def _names_alone(self, column: Column) -> bool:
        if self.ranks[column] == CALENDAR and column.kind == "number":
            own = self.profiles[column.name]
            span = float(own.maximum) - float(own.minimum)  # type: ignore[arg-type]
            return span <= 10 * own.n_distinct  # unlike the times that runners took
        return self.ranks[column] != WHOLE_NUMBER

    def _candidates(self, ranked: list[Column]) -> Iterator[Columns]:
        ranked = [c for c in ranked if self.profiles[c.name].n_distinct < self.table.n_rows]
        yield from ((c,) for c in ranked if (d := self.profiles[c.name].dates) and d.regular)
        likeliest = ranked[:MAX_SEARCHED]
        for size in range(2, MAX_COMBINED + 1):
            found = combinations(likeliest, size)
            yield from sorted(found, key=lambda columns: max(map(self.ranks.__getitem__, columns)))
        if len(likeliest) > MAX_COMBINED and not self._pairs(kept := tuple(likeliest)):
            for column in reversed(likeliest):
                rest = tuple(other for other in kept if other != column)
                kept = rest if rest and not self._pairs(rest) else kept
            if len(kept) > MAX_COMBINED:
                yield kept

    def _n_cells(self, columns: Columns) -> int:
        return math.prod(self.profiles[column.name].n_distinct for column in columns)

    def _may_be_unique(self, columns: Columns) -> bool:
        n_rows = self.table.n_rows
        most = MAX_REPEATED_SHARE * n_rows
        if self._n_cells(columns) < n_rows - most:
            return False
        return self._estimate(columns, REPEATED_ROWS) <= 5 * most and self._pairs(columns) <= most

    def _is_designed(self, columns: Columns) -> bool:
        """Whether the columns would not be unique by luck."""
        if self._n_cells(columns) == self.table.n_rows:
            return True
        if any(self.ranks[column] == WHOLE_NUMBER for column in columns):
            # It may be a measurement, and a table has many of those to be lucky with.
            return self._expected(columns) >= 3 * MIN_EXPECTED_PAIRS
        if len(columns) == 2 and all(c.kind == "identifier" or c.holds_dates for c in columns):
            return not self._pairs(columns) or self._expected(columns) >= MIN_EXPECTED_PAIRS
        return self._expected(columns) >= MIN_EXPECTED_PAIRS

    def _expected(self, columns: Columns) -> float:
        """The fewest pairs of rows that would be alike if one of the columns were shuffled."""
        n_pairs = math.comb(self.table.n_rows, 2)
        if len(columns) == 1:
            return self.table.n_rows / 2  # for as many random dates as the series has steps
        return min(
            self._pairs(tuple(c for c in columns if c != column)) * self._pairs((column,)) / n_pairs
            for column in columns
        )

    def _pairs(self, columns: Columns) -> float:
        if columns not in self.pairs:
            self.pairs[columns] = self._estimate(columns, self.frame.height)
        return self.pairs[columns]

    def _estimate(self, columns: Columns, n_rows: int) -> float:
        """The pairs of the table's rows that agree in the columns, from so many sampled rows."""
        joint = np.zeros(min(n_rows, self.frame.height), dtype=np.uint64)
        for column in columns:
            if column not in self.hashes:
                self.hashes[column] = row_hashes(self.frame.select(column.key))
            joint = joint * GOLDEN + self.hashes[column][: len(joint)]
        sizes = np.unique(joint, return_counts=True)[1]
        scale = math.comb(self.table.n_rows, 2) / max(1, math.comb(len(joint), 2))
        return float((sizes * (sizes - 1)).sum() / 2 * scale)

    def _count_repeats(self, columns: Columns) -> int:
        if self.frame.height == self.table.n_rows and not self._pairs(columns):
            return 0
        self.n_counted += 1
        n_repeats = count_duplicates(self.table.hash_rows(columns))
        self.pairs[columns] = max(self._pairs(columns), n_repeats)
        return n_repeats


def find_repeated_id(table: Table, profiles: Sequence[ColumnProfile]) -> RepeatedId | None:
    """The ID that most likely names an entity with several rows, such as a customer."""
    found = [
        profile
        for profile in profiles
        if (
            profile.kind == "identifier"
            or (profile.kind == "category" and "id" in words(profile.name))
        )
        and _PLACES.isdisjoint(words(profile.name))
        and 1 < profile.n_distinct <= table.n_rows * (1 - profile.missing_share) / MIN_ROWS_EACH
    ]
    found.sort(key=lambda p: (_PARTIES.isdisjoint(words(p.name)), not suggests_code(p.name)))
    return RepeatedId(found[0].name, found[0].n_distinct) if found else None
