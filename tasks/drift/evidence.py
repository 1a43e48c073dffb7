"""Figures before and after for the faults that are found without any, such as a new name."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from tablesurvey.tasks.drift.changes import Change
from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.drift.pairs import ColumnPair, ColumnVersion
from tablesurvey.tasks.drift.results import ColumnFault, Recoded, Sides, Swapped


def with_sides(
    entries: Iterable[Change], old: Digest, new: Digest, names: dict[str, str]
) -> list[Change]:
    """`names` gives the new name of each old column that is still there."""
    before = {column.name: ColumnVersion(column, old) for column in old.columns}
    after = {column.name: ColumnVersion(column, new) for column in new.columns}
    earlier = {now: before[then] for then, now in names.items()}

    def sides(entry: ColumnFault) -> Iterator[Sides]:
        for name in entry.variables:
            filled = (1 - of[name].missing_share if name in of else 0.0 for of in (before, after))
            found = Sides(name, next(filled), next(filled))
            if isinstance(entry, Swapped | Recoded) and name in earlier and name in after:
                pair = ColumnPair(earlier[name], after[name])
                found = replace(found, familiar=_familiar(pair))
                found = replace(found, drift=pair.drift) if pair.measured else found
            yield found

    return [replace(e, sides=(*sides(e),)) if isinstance(e, ColumnFault) else e for e in entries]


def _familiar(pair: ColumnPair) -> tuple[float, ...]:
    both = (pair.old, pair.new)
    if pair.discrete:
        return tuple(sum(side.shares.get(value, 0) for value in pair.old.shares) for side in both)
    if not pair.ordered:
        return ()
    low, *_, high = pair.old.percentiles.quantiles
    sketches = (side.sketch for side in both)
    return tuple(float(s.shares[(s.values >= low) & (s.values <= high)].sum()) for s in sketches)
