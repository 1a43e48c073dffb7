"""The exact confusion matrices of rules, counted over all rows in one scan."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np
import polars as pl

from tablesurvey.tasks.rules.conditions import Condition, OneOf
from tablesurvey.tasks.rules.results import Rule
from tablesurvey.tasks.table import Table

Conditions = tuple[Condition, ...]


@dataclass(frozen=True)
class Matches:
    """For each conjunction, the summed weight of the rows that meet it in each part.

    The last part holds the rows labelled -1. The empty conjunction gives the parts' sizes.
    """

    weights: dict[Conditions, np.ndarray]

    def rule(self, conditions: Conditions, inside: Sequence[int], against: Sequence[int]) -> Rule:
        met = self.weights[conditions]
        unmet = np.maximum(self.weights[()] - met, 0)
        cells = (float(w[list(parts)].sum()) for w in (met, unmet) for parts in (inside, against))
        return Rule(conditions, *cells)


def count_matches(
    table: Table, wanted: Iterable[Conditions], labels: np.ndarray, n_parts: int
) -> Matches:
    """`labels` holds each row's part from 0, or -1."""
    totals = {conditions: np.zeros(n_parts + 1) for conditions in ((), *wanted)}
    distinct = list(dict.fromkeys(condition for conditions in totals for condition in conditions))
    tests = [condition.expression().alias(str(i)) for i, condition in enumerate(distinct)]
    # Strings that several conditions test are hashed only once.
    listed = Counter(c.column for c in distinct if isinstance(c, OneOf))
    keys = [c.key for c, n in listed.items() if n > 2 and c.dtype == pl.String]
    coded = [pl.col(key).cast(pl.Categorical(pl.Categories.random())) for key in keys]
    weights = table.weights()
    for place, block in table.blocks([condition.column for condition in distinct]):
        masks = dict(zip(distinct, block.with_columns(coded).select(tests), strict=True))
        parts = pl.Series(np.arange(n_parts + 1).take(labels[place]))
        weight = None if weights is None else pl.Series(weights[place])
        for conditions, total in totals.items():
            met = reduce(and_, (masks[c] for c in conditions), pl.Series([True]))
            met_weight = None if weight is None else weight.filter(met).to_numpy()
            total += np.bincount(parts.filter(met).to_numpy(), met_weight, n_parts + 1)
    return Matches(totals)
