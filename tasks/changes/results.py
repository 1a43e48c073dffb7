"""What changed between two versions: one entry a cause.

Counts are sums of weights. Where only the new rows of a table are judged, they are of those rows.
"""

from dataclasses import dataclass
from typing import Literal

from tablesurvey.tasks.changes.digest import ClusterSize, Storage
from tablesurvey.tasks.changes.entries import Change, ClusterMove
from tablesurvey.tasks.rules import Rule


@dataclass(frozen=True)
class Move:
    """The rows that have some value, or lack one, before and after."""

    value: str
    n_before: float
    n_after: float
    share_before: float
    share_after: float


@dataclass(frozen=True)
class Spread:
    """The 5th, 25th, 50th, 75th and 95th percentiles. Dates are seconds since 1970."""

    quantiles: tuple[float, ...]
    n_rows: float

    @property
    def median(self) -> float:
        return self.quantiles[2]


@dataclass(frozen=True)
class Drift:
    """One ordered column, before and after."""

    name: str
    storage: Storage
    before: Spread
    after: Spread


@dataclass(frozen=True)
class Where:
    """The rows in which a column has one of some values."""

    name: str
    values: tuple[str, ...]
    counts: tuple[float, ...]  # the rows that now have each


@dataclass(frozen=True)
class Removed(Change):
    kind = "removed_column"


@dataclass(frozen=True)
class Added(Change):
    kind = "added_column"


@dataclass(frozen=True)
class Reordered(Change):
    kind = "reordered_columns"


@dataclass(frozen=True)
class Renamed(Change):
    """`variables` holds each old name followed by the new one."""

    kind = "renamed_column"


@dataclass(frozen=True)
class Swapped(Change):
    """Each of two columns holds what the other did."""

    kind = "swapped_columns"


@dataclass(frozen=True)
class Retyped(Change):
    kind = "type_change"
    before: Storage
    after: Storage


@dataclass(frozen=True)
class UnitChange(Change):
    """new = factor × old + offset, in one column or several."""

    kind = "unit_change"
    factor: float
    offset: float
    units: tuple[str, str] | None  # a pair of units that convert so, from and to
    exact: bool  # a known conversion or the very same rows, rather than a fit
    drifts: tuple[Drift, ...]
    old_name: str | None = None  # if the column was renamed too
    share: float = 1.0  # of the values, those in the new unit
    where: Where | None = None


@dataclass(frozen=True)
class Recoded(Change):
    kind = "recoded_category"
    pairs: tuple[tuple[Move, Move], ...]  # the value that lost rows, and the one that gained them


@dataclass(frozen=True)
class Restyled(Change):
    """Strings too varied to follow one by one are all written another way."""

    kind = "format_change"
    how: Literal["upper", "lower", "mixed", "padded", "shorter", "longer"]
    length_before: float
    length_after: float


@dataclass(frozen=True)
class Gaps(Change):
    """Columns are missing more often, or less. Each move's `value` is a column's name."""

    kind = "missing_values"
    moves: tuple[Move, ...]
    where: Where | None = None  # the rows to which a rise is confined
    inside: Move | None = None  # the first column's gaps within those rows
    outside: Move | None = None  # and in all others
    rule: Rule | None = None  # for the rows with gaps, where no one value marks them


@dataclass(frozen=True)
class Placeholder(Change):
    """One value has taken the place of others, or of gaps."""

    kind = "placeholder"
    move: Move
    was_missing: bool


@dataclass(frozen=True)
class OutOfRange(Change):
    kind = "out_of_range"
    drift: Drift
    n_rows: float
    share: float
    typical: float | None  # the median of the far values


@dataclass(frozen=True)
class Repeated(Change):
    """Rows were loaded more than once. They are counted without weights."""

    kind = "duplicate_rows"
    n_before: int
    n_rows: int
    share: float
    keys_differ: bool  # the copies have identifiers of their own
    run: tuple[int, int] | None  # the first and last row of the copies, from 0, if in one block
    rule: Rule | None = None


@dataclass(frozen=True)
class Grew(Change):
    """The old rows are still there, so only the new ones were judged."""

    kind = "new_rows"
    n_added: int
    n_dropped: int
    n_judged: int
    exact: bool  # otherwise `n_added` and `n_dropped` are estimates


@dataclass(frozen=True)
class RowCount(Change):
    kind = "row_count"
    n_before: int
    n_rows: int


@dataclass(frozen=True)
class TimeMoved(Change):
    kind = "time_moved"
    drifts: tuple[Drift, ...]


@dataclass(frozen=True)
class Shift(Change):
    """A column's distribution moved, with those of the columns related to it."""

    kind = "distribution_shift"
    drifts: tuple[Drift, ...]  # the largest shift first
    distance: float  # of the first: the widest gap between its two cumulative shares
    factor: float | None  # if the shift is no more than a rescaling


@dataclass(frozen=True)
class Shares(Change):
    """A column's categories came, went or changed in share."""

    kind = "category_shift"
    moves: tuple[Move, ...]  # the largest first


@dataclass(frozen=True)
class Mix(Change):
    """Groups of rows changed in share, and within them the `explained` columns did not move."""

    kind = "mix_shift"
    by: str | None  # the column whose values are the groups; None for the clusters
    moves: tuple[Move, ...]
    explained: tuple[str, ...]
    clusters: tuple[ClusterMove, ...] = ()  # those that grew or shrank with it


@dataclass(frozen=True)
class Resized(Change):
    kind = "cluster_size"
    clusters: tuple[ClusterMove, ...]


@dataclass(frozen=True)
class Appeared(Change):
    """Rows unlike the old ones. Its `variables` are those of the rule, then the `explained`."""

    kind = "new_group"
    clusters: tuple[ClusterMove, ...]  # those that the rows form, if any
    n_misfits: float  # rows that fit no old cluster
    misfit_share: float
    rule: Rule | None  # for those rows
    explained: tuple[str, ...] = ()  # columns that shifted only through them


@dataclass(frozen=True)
class Vanished(Change):
    """Its `variables` shifted only through the loss of these clusters."""

    kind = "cluster_vanished"
    clusters: tuple[ClusterMove, ...]


@dataclass(frozen=True)
class Regrouped(Change):
    """The same kinds of rows are there, cut into clusters another way."""

    kind = "clusters_regrouped"
    splits: tuple[tuple[ClusterSize, ClusterSize], ...]  # a new cluster, and the one it left
    merges: tuple[tuple[ClusterSize, ClusterSize], ...]  # an old cluster, and the one it joined
