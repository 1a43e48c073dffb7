"""Which counts, values and fields of one table's findings a private survey may show."""

from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass
from datetime import date, time
from typing import Any, TypeVar

import numpy as np
import polars as pl

from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import MIN_GROUP, Bins
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table, as_position
from tablesurvey.tasks.visibility import visibility

Count = TypeVar("Count", int, float)

TOO_SMALL = Skipped(f"The comparison is withheld: its groups have fewer than {MIN_GROUP} rows.")

T = TypeVar("T")

_SCALARS = (type(None), int, float, str, date, time, np.generic, pl.DataType, type(pl.Date))


@dataclass(frozen=True)
class Policy:
    bins: dict[str, Bins]  # private ones, by column name
    # A count this large is of at least MIN_GROUP different rows, however heavy they are.
    min_weight: float
    min_sampled: float  # likewise for counts of the sample, which repeats heavy rows

    def is_many(self, n_rows: float) -> bool:
        return n_rows >= self.min_weight

    def count(self, n_rows: Count) -> Count:
        """The count of some value or range, or 0 if it is small."""
        return n_rows if self.is_many(n_rows) else 0

    def counts(self, n_rows: np.ndarray) -> np.ndarray:
        return n_rows * (n_rows >= self.min_weight)

    def may_quote(self, name: str) -> bool:
        """Whether a column's common values may be shown: never those of a text or identifier."""
        bins = self.bins.get(name)
        return bins is not None and (bins.column.ordered or bins.column.discrete)

    def may_show(self, name: str, value: object, n_rows: float) -> bool:
        """Whether a value that so many rows have may be shown."""
        if not self.may_quote(name) or not self.is_many(n_rows):
            return False
        return (
            not self.bins[name].column.ordered
            or isinstance(value, str)
            or self.is_inner(name, value)
        )

    def is_common(self, name: str, value: object) -> bool:
        """Whether enough rows share this value of a category."""
        return name in self.bins and value in self.bins[name].values

    def is_inner(self, name: str, point: object) -> bool:
        """Whether a number or date has enough of the column's rows on either side, or on it."""
        bins = self.bins.get(name)
        if bins is None or not bins.column.ordered:
            return False
        if not isinstance(point, int | float | date | time):
            return False
        return bins.limits[0] <= as_position(point) <= bins.limits[1]


def make_policy(table: Table, sample: Sample, bins: Sequence[Bins]) -> Policy:
    if any(b.min_rows < MIN_GROUP for b in bins):
        raise ValueError("Redacting needs the bins of bin_columns(sample, private=True).")
    weights = table.weights()
    repeats = np.unique(sample.index, return_counts=True)[1]
    return Policy(
        {b.column.name: b for b in bins},
        MIN_GROUP if weights is None else _more_than_a_few(weights),
        _more_than_a_few(repeats),
    )


def _more_than_a_few(weights: np.ndarray) -> float:
    """The least count that the heaviest rows of too small a group cannot reach."""
    n_few = min(MIN_GROUP - 1, len(weights))
    heaviest = float(np.partition(weights, -n_few)[-n_few:].sum())
    return max(MIN_GROUP, heaviest * (1 + 1e-9))


def keep_public(fact: T) -> T:
    """The last guard: a copy made of public fields alone.

    A field that is not declared takes its default. If it has none, this fails.
    """
    if isinstance(fact, (*_SCALARS, np.ndarray)):
        return fact
    kind: Any = type(fact)
    if isinstance(fact, tuple | list):
        return kind(map(keep_public, fact))
    public, stand_ins = visibility(kind) if is_dataclass(fact) else ((), {})
    if not public:
        raise TypeError(f"{kind.__qualname__} declares nothing that a private survey may show.")
    return kind(**{name: keep_public(getattr(fact, name)) for name in public}, **stand_ins)
