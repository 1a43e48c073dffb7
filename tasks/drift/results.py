"""What changed between two versions: one entry a cause.

Counts are sums of weights. Where only the new rows of a table are compared, they are of those rows.
"""

import math
from dataclasses import dataclass, field
from typing import Annotated, Literal

from tablesurvey.tasks.drift.changes import Change, ClusterMove, Grouping
from tablesurvey.tasks.drift.digest import ClusterSize, Storage
from tablesurvey.tasks.profile.alerts.results import Formula
from tablesurvey.tasks.rules import Rule
from tablesurvey.tasks.visibility import Public, Withheld


@dataclass(frozen=True)
class ShareChange:
    """The rows that have some value, or lack one, before and after."""

    value: Public[str]
    n_before: Public[float]
    n_after: Public[float]
    share_before: Public[float]
    share_after: Public[float]


@dataclass(frozen=True)
class Percentiles:
    """The 5th, 25th, 50th, 75th and 95th percentiles. Dates are seconds since 1970."""

    quantiles: Public[tuple[float, ...]]
    n_rows: Public[float]
    mean: Annotated[float | None, Withheld()] = None
    deviation: Annotated[float | None, Withheld()] = None
    # Only of an amount: a number that is never negative and varies widely, unlike a price or age.
    total: Annotated[float | None, Withheld()] = None

    @property
    def median(self) -> float:
        return self.quantiles[2]


@dataclass(frozen=True)
class LikeForLike:
    """How a number's mean moved for each value of a key column that both versions have."""

    name: Public[str]
    n_shared: Public[int]
    n_rose: Public[int]
    n_fell: Public[int]
    complete: Public[bool]  # otherwise those values are a sample


@dataclass(frozen=True)
class Drift:
    """One ordered column, before and after."""

    name: Public[str]
    storage: Public[Storage]
    before: Public[Percentiles]
    after: Public[Percentiles]
    entities: Public[LikeForLike | None] = None

    @property
    def is_mean_sure(self) -> bool:
        """By Welch's t. However wild one cell is, it moves a mean by just one standard error."""
        sides = self.before, self.after
        error = math.hypot(*((side.deviation or 0) / math.sqrt(side.n_rows) for side in sides))
        return abs((self.after.mean or 0) - (self.before.mean or 0)) >= 2 * error


@dataclass(frozen=True)
class Where:
    """The rows in which a column has one of some values."""

    name: Public[str]
    values: Public[tuple[str, ...]]
    counts: Public[tuple[float, ...]]  # the rows that now have each
    # Of a number: whether the values, ascending, skip none, and whether they start or end it.
    span: Public[Literal["from", "until", "between"] | None] = None


@dataclass(frozen=True)
class Sides:
    """The column of one name in both versions. Where there is none, it fills no row."""

    name: Public[str]
    filled_before: Public[float]  # the share of the rows that have a value
    filled_after: Public[float]
    # Before and after, the share of values among the old common ones, or in the old middle 90%.
    familiar: Public[tuple[float, ...]] = ()
    drift: Public[Drift | None] = None


@dataclass(frozen=True)
class ColumnFault(Change):
    """A change to whole columns, which `evidence` gives figures to draw."""

    sides: Public[tuple[Sides, ...]] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class GroupChange(Change):
    """A change that speaks of the clusters, or of the segments or groups in their place."""

    grouping: Public[Grouping] = field(default="cluster", kw_only=True)


@dataclass(frozen=True)
class Removed(ColumnFault):
    kind = "removed_column"


@dataclass(frozen=True)
class Added(Change):
    kind = "added_column"


@dataclass(frozen=True)
class Reordered(Change):
    kind = "reordered_columns"


@dataclass(frozen=True)
class Renamed(ColumnFault):
    """`variables` holds each old name followed by the new one."""

    kind = "renamed_column"


@dataclass(frozen=True)
class Swapped(ColumnFault):
    """Each of two columns holds what the other did."""

    kind = "swapped_columns"


@dataclass(frozen=True)
class Retyped(ColumnFault):
    kind = "type_change"
    before: Public[Storage]
    after: Public[Storage]


@dataclass(frozen=True)
class UnitChange(Change):
    """new = factor × old + offset, in one column or several."""

    kind = "unit_change"
    factor: Public[float]
    offset: Public[float]
    units: Public[tuple[str, str] | None]  # symbols of units that convert so, from and to
    exact: Public[bool]  # the digits prove the very factor, and not only its size
    drifts: Public[tuple[Drift, ...]]
    old_name: Public[str | None] = None  # if the column was renamed too
    share: Public[float] = 1.0  # of the values, those in the new unit
    where: Public[Where | None] = None


@dataclass(frozen=True)
class Recoded(ColumnFault):
    kind = "recoded_category"
    # The value that lost rows, and the one that gained them.
    pairs: Public[tuple[tuple[ShareChange, ShareChange], ...]]
    proven: Public[bool] = True  # by their spelling; otherwise one thing may have replaced another


@dataclass(frozen=True)
class Reformatted(Change):
    """Strings too varied to follow one by one are all written another way."""

    kind = "format_change"
    how: Public[Literal["upper", "lower", "mixed", "padded"]]
    share_before: Public[float] = 0.0  # of the strings, those written so
    share_after: Public[float] = 1.0


@dataclass(frozen=True)
class MissingValues(Change):
    """Columns are missing more often, or less. Each move's `value` is a column's name."""

    kind = "missing_values"
    moves: Public[tuple[ShareChange, ...]]
    where: Public[Where | None] = None  # the rows to which a rise is confined
    inside: Public[ShareChange | None] = None  # the first column's missing values within those rows
    outside: Public[ShareChange | None] = None  # and in all others
    rule: Public[Rule | None] = None  # for the incomplete rows, where no one value marks them


@dataclass(frozen=True)
class Placeholder(Change):
    """One value has taken the place of others, or of missing values."""

    kind = "placeholder"
    move: Public[ShareChange]
    was_missing: Public[bool]


@dataclass(frozen=True)
class OutOfRange(Change):
    kind = "out_of_range"
    drift: Public[Drift]
    n_rows: Public[float]
    share: Public[float]
    typical: Annotated[float | None, Withheld()]  # the median of the far values


@dataclass(frozen=True)
class Duplicated(Change):
    """Rows are copies of others. They are counted without weights."""

    kind = "duplicate_rows"
    n_before: Public[int]
    n_rows: Public[int]
    share: Public[float]
    keys_differ: Public[bool]  # the copies have identifiers of their own
    # The first and last row of the copies, from 0, if in one block.
    run: Public[tuple[int, int] | None]
    proven: Public[bool] = True  # they were loaded twice, and are not merely alike
    set_aside: Public[bool] = True  # if proven, they are left out of the other entries
    rule: Public[Rule | None] = None


@dataclass(frozen=True)
class Grew(Change):
    """The old rows are still there, so only the new ones were compared."""

    kind = "new_rows"
    n_added: Public[int]
    n_dropped: Public[int]
    n_compared: Public[int]
    exact: Public[bool]  # otherwise `n_added` and `n_dropped` are estimates


@dataclass(frozen=True)
class RowCount(Change):
    kind = "row_count"
    n_before: Public[int]
    n_rows: Public[int]
    expected: Public[tuple[float, float] | None] = None  # if the count is outside that range
    cut_off: Public[bool] = False  # the file's last line is incomplete


@dataclass(frozen=True)
class BrokenRule(Change):
    """Rows break a rule that earlier versions kept, or the user's check."""

    kind = "broken_rule"
    rule: Public[Literal["identity", "key", "dependency", "complete", "check"]]
    n_rows: Public[float]
    share: Public[float]  # of the rows to which the rule applies
    n_versions: Public[int] = 0  # in which it held
    share_before: Public[float] = 0.0  # of its exceptions there
    formula: Public[Formula | None] = None
    place: Public[int] = 0  # of a check among the user's, from 1
    check: Annotated[str | None, Withheld()] = None
    sql: Annotated[str | None, Withheld()] = None  # selects those rows


@dataclass(frozen=True)
class TimeMoved(Change):
    kind = "time_moved"
    drifts: Public[tuple[Drift, ...]]


@dataclass(frozen=True)
class Shift(Change):
    """A column's distribution moved, with those of the columns related to it."""

    kind = "distribution_shift"
    drifts: Public[tuple[Drift, ...]]  # the largest shift first
    # Of an alarm: the factor by which the whole distribution was rescaled.
    factor: Public[float | None] = None


@dataclass(frozen=True)
class CategoryShift(Change):
    """A column's categories came, went or changed in share."""

    kind = "category_shift"
    moves: Public[tuple[ShareChange, ...]]  # the largest first


@dataclass(frozen=True)
class MixShift(GroupChange):
    """Groups of rows changed in share, and within them the `explained` columns did not move."""

    kind = "mix_shift"
    by: Public[str | None]  # the column whose values are the groups; None for the clusters
    moves: Public[tuple[ShareChange, ...]]
    explained: Public[tuple[str, ...]]
    clusters: Public[tuple[ClusterMove, ...]] = ()  # those that grew or shrank with it


@dataclass(frozen=True)
class Resized(GroupChange):
    kind = "cluster_size"
    clusters: Public[tuple[ClusterMove, ...]]


@dataclass(frozen=True)
class Appeared(GroupChange):
    """Rows unlike the old ones. Its `variables` are those of the rule, then the `explained`."""

    kind = "new_group"
    clusters: Public[tuple[ClusterMove, ...]]  # those that the rows form, if any
    n_misfits: Public[float]  # rows that fit no old cluster
    misfit_share: Public[float]
    rule: Public[Rule | None]  # for those rows
    explained: Public[tuple[str, ...]] = ()  # columns that shifted only through them


@dataclass(frozen=True)
class Vanished(GroupChange):
    """Its `variables` shifted only through the loss of these clusters."""

    kind = "cluster_vanished"
    clusters: Public[tuple[ClusterMove, ...]]


@dataclass(frozen=True)
class Regrouped(GroupChange):
    """The same kinds of rows are there, cut into clusters another way."""

    kind = "clusters_regrouped"
    # A new cluster, and the one it left.
    splits: Public[tuple[tuple[ClusterSize, ClusterSize], ...]]
    # An old cluster, and the one it joined.
    merges: Public[tuple[tuple[ClusterSize, ClusterSize], ...]]
