"""Means and gaps within each group of rows, which tell a change of mix from a change within."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.drift.digest import Breakdown, ColumnDigest, Feature
from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import FIT_ROWS
from tablesurvey.tasks.table import Column

MAX_FEATURES = 300
LEVELS_AS_FEATURES = 3
# Whole numbers group rows if they are no more varied than the days of a month.
MAX_NUMBER_VALUES = 31
# Gaps are counted for many values, and means kept for few. All breakdowns share a fixed number
# of each, and the columns with the fewest values come first.
MAX_VALUES, MAX_VALUES_WITH_MEANS = 128, 24
MAX_BREAKDOWNS, GAP_CELLS, MEAN_CELLS = 60, 30_000, 15_000


@dataclass(frozen=True)
class Measures:
    """What breakdowns sum up, for the head of the sample."""

    features: tuple[Feature, ...]
    values: np.ndarray  # [feature, row], 0 where unknown
    known: np.ndarray  # 1 or 0, likewise
    gaps: dict[str, np.ndarray]  # for each column that has any, the rows that lack it

    def by(
        self, column: str | None, values: Sequence[str], codes: np.ndarray, means: bool
    ) -> Breakdown:
        """`codes` holds each row's place in `values`, or their number for any other row."""
        n_groups = len(values) + 1
        return Breakdown(
            column,
            tuple(values),
            tuple(np.bincount(codes, minlength=n_groups).tolist()),
            {
                name: tuple(np.bincount(codes[rows], minlength=n_groups).tolist())
                for name, rows in self.gaps.items()
            },
            self._means(codes, n_groups) if means else (),
        )

    def by_cluster(self, ids: np.ndarray) -> Breakdown:
        """`ids` holds each sampled row's cluster id, or -1 for a row in none."""
        ids = ids[:FIT_ROWS]
        present = np.unique(ids[ids >= 0])
        codes = np.where(ids < 0, len(present), np.searchsorted(present, ids))
        return self.by(None, [str(i) for i in present], codes, means=True)

    def _means(self, codes: np.ndarray, n_groups: int) -> tuple[tuple[float | None, ...], ...]:
        members = np.eye(n_groups)[codes]
        with np.errstate(all="ignore"):
            means = (self.values @ members / (self.known @ members)).T
        return tuple(
            tuple(float(f"{x:.7g}") if math.isfinite(x) else None for x in row)
            for row in means.tolist()
        )


def measure(sample: Sample, digests: Sequence[ColumnDigest]) -> Measures:
    frame = sample.frame.head(FIT_ROWS)
    pairs = list(zip(sample.columns, digests, strict=True))
    wanted = [(c, feature) for c, digest in pairs for feature in _features(digest)][:MAX_FEATURES]
    values = np.empty((len(wanted), frame.height))
    for row, (column, feature) in zip(values, wanted, strict=True):
        if feature.value is None:
            row[:] = column.floats(frame)
        else:
            row[:] = (frame[column.key].cast(pl.String) == feature.value).cast(pl.Float64)
    known = np.isfinite(values)
    values[~known] = 0
    gaps = {
        column.name: np.flatnonzero(frame[column.key].is_null().to_numpy())
        for column in sample.columns
        if frame[column.key].has_nulls()
    }
    return Measures(tuple(feature for _, feature in wanted), values, known.astype(float), gaps)


def _features(digest: ColumnDigest) -> list[Feature]:
    if digest.calendar or digest.n_distinct < 2:
        return []
    if digest.kind == "number":
        return [Feature(digest.name)]
    return [Feature(digest.name, value) for value in list(digest.levels or ())[:LEVELS_AS_FEATURES]]


def break_down(
    sample: Sample, digests: Sequence[ColumnDigest], measures: Measures
) -> tuple[Breakdown, ...]:
    """Breakdowns by as many columns as there is room for."""
    frame = sample.frame.head(FIT_ROWS)
    groupings = [(c, d, _values(d)) for c, d in zip(sample.columns, digests, strict=True)]
    groupings = sorted(groupings, key=lambda g: (not g[0].discrete, len(g[2]), g[0].name))
    found: list[Breakdown] = []
    gap_cells = mean_cells = 0
    for column, digest, values in [g for g in groupings if len(g[2]) > 1][:MAX_BREAKDOWNS]:
        gap_cells += (len(values) + 1) * len(measures.gaps)
        if gap_cells > GAP_CELLS:
            break
        means = len(values) <= MAX_VALUES_WITH_MEANS and not digest.calendar
        mean_cells += means * (len(values) + 1) * len(measures.features)
        codes = _codes(frame, column, values)
        found.append(measures.by(column.name, values, codes, means and mean_cells <= MEAN_CELLS))
    return tuple(found)


def _values(digest: ColumnDigest) -> list[str]:
    if digest.levels:
        return list(digest.levels)[:MAX_VALUES]
    points = digest.distribution
    few = digest.kind == "number" and digest.n_distinct <= MAX_NUMBER_VALUES
    if few and points and points.whole and max(map(abs, points.values)) < 2**53:
        return [f"{value:.0f}" for value in points.values]
    return []


def _codes(frame: pl.DataFrame, column: Column, values: list[str]) -> np.ndarray:
    cells = frame[column.key]
    text = (cells if column.discrete else cells.cast(pl.Int64, strict=False)).cast(pl.String)
    as_category = Column(column.key, column.name, column.sql_name, "category", pl.String())
    return np.minimum(Bins(as_category, values=tuple(values)).codes(text.to_frame()), len(values))
