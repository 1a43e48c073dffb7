"""Variables ranked by how far a group's distribution departs from its contrast's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.rules.counts import Counts
from tablesurvey.tasks.rules.results import Trait
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS
from tablesurvey.tasks.stats.counts import share
from tablesurvey.tasks.stats.quantiles import sorted_quantiles
from tablesurvey.tasks.table import Column, Point

MAX_TRAITS = 8
# A smaller difference in shares is not worth a sentence, however many rows show it.
MIN_SEPARATION = 0.1
# Two samples of one population seldom differ by more than this many times 1/sqrt(rows).
CHANCE = 1.5
# Only this many values count towards a separation, or any variable with many would win.
MAX_VALUES = 5
# A group is in the middle if the contrast's smaller side is at least this share of its larger.
MIDDLE_BALANCE = 0.3
# A group is told by a value it lacks if that says this much more than any value it has.
LACK_RATIO = 1.3


def rank_traits(
    counts: Counts, contrasts: Counts, wanted: Sequence[set[Column]]
) -> list[list[Trait]]:
    """Each group's traits against its contrast, the strongest first and as yet without medians.

    A group's `wanted` columns are kept even where many others are stronger.
    """
    n_inside, n_against = counts.sizes, contrasts.sizes
    pairs = list(zip(counts.tables, contrasts.tables, strict=True))
    separations = np.array(
        [
            _separations(bins, *pair).max(axis=0)
            for bins, pair in zip(counts.bins, pairs, strict=True)
        ]
    ).reshape(len(pairs), len(n_inside))
    by_name = np.argsort([bins.column.name for bins in counts.bins], kind="stable")
    by_chance = CHANCE * np.sqrt(1 / np.maximum(n_inside, 1) + 1 / np.maximum(n_against, 1))
    ranked = []
    for group, floor in enumerate(np.maximum(by_chance, MIN_SEPARATION)):
        order = by_name[np.argsort(-separations[by_name, group].round(9), kind="stable")]
        order = order[separations[order, group] >= MIN_SEPARATION]
        shown = [
            *order[:MAX_TRAITS],
            *(v for v in order[MAX_TRAITS:] if counts.bins[v].column in wanted[group]),
        ]
        kept = [v for v in shown if separations[v, group] >= floor] or shown[:2]
        ranked.append([_trait(counts.bins[v], *(c[:, [group]] for c in pairs[v])) for v in kept])
    return ranked


def _shares(counts: np.ndarray) -> np.ndarray:
    totals = counts.sum(axis=0)
    return counts / np.where(totals > 0, totals, 1)


def _separations(bins: Bins, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """From counts as [bin, group], three rows: by the values, by lacking one and by having one."""
    more_missing = (_shares(a)[-1] - _shares(b)[-1]) * (a.any(axis=0) & b.any(axis=0))
    excess = _excess(bins, a, b)
    if bins.column.ordered:
        # The run of bins with the largest summed excess.
        sums = excess.cumsum(axis=0)
        by_values = (sums - np.minimum.accumulate(np.minimum(sums, 0))).max(axis=0)
    else:
        by_values = np.sort(excess.clip(0), axis=0)[-MAX_VALUES:].sum(axis=0)
    shown = np.array([a[:-1].sum(axis=0), a[-1], a[:-1].sum(axis=0)]) > bins.min_rows - 1
    return np.array([by_values, more_missing, -more_missing]) * shown


def _excess(bins: Bins, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """How much commoner each bin is in the group, among rows with a value."""
    excess = (_shares(a[:-1]) - _shares(b[:-1])) * (1 - _shares(a)[-1]) * b[:-1].any(axis=0)
    if not bins.column.ordered:
        excess[-1] = 0  # "other values" is nothing to say of a group
        excess *= (a[:-1] > bins.min_rows - 1) | (excess < 0)
    return excess


def _trait(bins: Bins, a: np.ndarray, b: np.ndarray) -> Trait:
    column, separations = bins.column, _separations(bins, a, b)[:, 0]
    separation, excess = min(float(separations.max()), 1.0), _excess(bins, a, b)[:, 0]

    def shares(rows: int | slice) -> dict[str, float]:
        mine, theirs = (share(float(c[rows].sum()), float(c.sum())) for c in (a, b))
        return {"share": mine, "contrast_share": theirs}

    if separations.argmax() == 1:
        return Trait(column, "missing", separation, **shares(-1))
    if separations.argmax() == 2:
        return Trait(column, "present", separation, **shares(slice(-1)))
    if not column.ordered:
        lacks = -excess.min() > LACK_RATIO * excess.max()
        top = int(excess.argmin() if lacks else excess.argmax())
        return Trait(column, "value", separation, value=bins.values[top], **shares(top))
    sums = excess.cumsum()
    lower, higher = -sums.min(), sums.max()  # the shares of the contrast beyond the group
    if sums.argmin() < sums.argmax() and min(lower, higher) > MIDDLE_BALANCE * max(lower, higher):
        return Trait(column, "middle", separation)
    return Trait(column, "high" if lower > higher else "low", separation)


class Medians:
    """Adds medians from the sample to the traits of ordered variables."""

    def __init__(self, sample: Sample, bins: tuple[Bins, ...]):
        self._sample = sample
        self._bins = {b.column.key: b for b in bins}
        self._values: dict[str, np.ndarray] = {}

    def add(self, traits: list[Trait], inside: np.ndarray, against: np.ndarray) -> Iterator[Trait]:
        """`inside` and `against` are masks over the sample's rows."""
        rows = [np.flatnonzero(mask)[:ESTIMATE_ROWS] for mask in (inside, against)]
        for trait in traits:
            if trait.share is None:
                mine, theirs = (self.of(self._bins[trait.column.key], side) for side in rows)
                trait = replace(trait, median=mine, contrast_median=theirs)
            yield trait

    def of(self, bins: Bins, rows: np.ndarray) -> Point | None:
        """The median of some rows of the sample, or None if it may not be shown."""
        column = bins.column
        if column.key not in self._values:
            self._values[column.key] = column.floats(self._sample.frame)
        values = self._values[column.key][rows]
        known = np.isfinite(values)
        n_rows = (
            len(np.unique(self._sample.index[rows[known]])) if bins.min_rows > 1 else known.sum()
        )
        if n_rows < bins.min_rows:
            return None
        (median,) = sorted_quantiles(np.sort(values[known]), 0.5)
        return column.value_at(median) if bins.limits[0] <= median <= bins.limits[1] else None
