"""What is left of the changes. Their facts recur in many kinds, so each is screened by its type."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from tablesurvey.tasks.drift.changes import Change, Changes, ClusterMove
from tablesurvey.tasks.drift.digest import ClusterSize
from tablesurvey.tasks.drift.results import (
    MissingValues,
    MixShift,
    Percentiles,
    Placeholder,
    Recoded,
    Resized,
    ShareChange,
    Vanished,
    Where,
)
from tablesurvey.tasks.privacy.groups import screen_rule
from tablesurvey.tasks.privacy.policy import Policy, keep_public, make_policy
from tablesurvey.tasks.rules import MIN_GROUP, Rule, bin_columns
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.visibility import WITHHELD

# The outermost quantiles that are kept have one row in this many beyond them.
TAIL = 20


def screen_changes(changes: Changes, names: dict[int, str], policy: Policy) -> Changes:
    """`names` has this version's name for each cluster id. Older names are left empty."""
    screen = _Screen(policy, names, changes.n_rows_before, changes.n_rows)
    entries = tuple(
        entry
        for entry in map(screen.change, changes.entries)
        if not isinstance(entry, Resized | Vanished) or entry.clusters
    )
    # A mean is set by one far row, and a share of zeros may be that of a few.
    traces = tuple(trace for trace in changes.traces if trace.name in ("rows", "missing", "copies"))
    clusters = screen.fact(changes.clusters, False)
    return replace(changes, entries=entries, clusters=clusters, traces=traces)


def redact_changes(changes: Changes, table: Table, sample: Sample) -> Changes:
    """The changes of a private comparison that has no other findings."""
    policy = make_policy(table, sample, bin_columns(sample, private=True))
    return keep_public(screen_changes(changes, {}, policy))


@dataclass(frozen=True)
class _Screen:
    policy: Policy
    names: dict[int, str]
    n_rows_before: int
    n_rows: int

    def change(self, change: Change) -> Change:
        owners = (
            [change.by] if isinstance(change, MixShift) and change.by else change.variables[-1:]
        )
        may_quote = all(map(self.policy.may_quote, owners))
        screened = self._fields(change, may_quote)
        if isinstance(change, MissingValues):  # its moves are named after columns, not values
            return replace(
                screened, moves=change.moves, inside=change.inside, outside=change.outside
            )
        if isinstance(change, Recoded):
            return replace(screened, pairs=tuple(pair for pair in screened.pairs if len(pair) == 2))
        if isinstance(change, Placeholder) and screened.move is None:
            return replace(screened, move=replace(change.move, value=WITHHELD))
        return screened

    def fact(self, fact: Any, may_quote: bool) -> Any:
        """The fact as it may be shown, or None. A tuple loses those that may not."""
        policy = self.policy
        match fact:
            case ShareChange():
                before, after = policy.count(fact.n_before), policy.count(fact.n_after)
                is_shown = may_quote and (before or after)
                return replace(fact, n_before=before, n_after=after) if is_shown else None
            case Where():
                is_shown = policy.may_quote(fact.name) and all(map(policy.is_many, fact.counts))
                return fact if is_shown else Where(fact.name, (), ())
            case Percentiles():
                return (
                    fact if policy.is_many(fact.n_rows / TAIL - 1) else Percentiles((), fact.n_rows)
                )
            case Rule():
                return screen_rule(fact, policy)
            case ClusterSize():
                name = self.names.get(fact.id, "")
                return replace(fact, name=name, n_rows=policy.count(fact.n_rows))
            case ClusterMove() if self._is_small(fact):
                return None
            case tuple():
                screened = (self.fact(item, may_quote) for item in fact)
                return tuple(item for item in screened if item is not None)
        return self._fields(fact, may_quote) if is_dataclass(fact) else fact

    def _fields(self, fact: Any, may_quote: bool) -> Any:
        screened = {f.name: self.fact(getattr(fact, f.name), may_quote) for f in fields(fact)}
        return replace(fact, **screened)

    def _is_small(self, move: ClusterMove) -> bool:
        sizes = move.share_before * self.n_rows_before, move.share_after * self.n_rows
        return round(max(sizes)) < MIN_GROUP
