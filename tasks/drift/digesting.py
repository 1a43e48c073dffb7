"""Make a digest: each column's distribution, means by group, and a filter of the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.drift.digest import (
    PERCENTILES,
    Breakdown,
    ClusterSize,
    ColumnDigest,
    Digest,
    Feature,
    Storage,
    StoredSketch,
    Style,
)
from tablesurvey.tasks.drift.names import YEARS, names_date_part, spell_date_parts
from tablesurvey.tasks.drift.row_hashes import (
    add_keys,
    build_filter,
    content_and_keys,
    count_repeats,
)
from tablesurvey.tasks.profile.scanning import ColumnScan, scan_columns
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import FIT_ROWS, REPEATED_ROWS
from tablesurvey.tasks.stats.binning import category_codes
from tablesurvey.tasks.stats.counts import commonest_first, count_numbers
from tablesurvey.tasks.stats.sketch import compress
from tablesurvey.tasks.table import Column, Table
from tablesurvey.tasks.tracking import TrackedClusters

# A column keeps up to 100 sketch values or 200 levels. Wide tables share a fixed number among their
# columns, down to the fewest that still show a change of unit or of a common value.
MAX_SKETCH_SIZE, MAX_LEVELS, MIN_KEPT, KEPT_IN_ALL = 100, 200, 12, 15_000
# A longer value is prose, not a level.
MAX_LEVEL_LENGTH = 120
MAX_FEATURES = 300
LEVELS_AS_FEATURES = 3
# Whole numbers group rows if they are no more varied than the days of a month.
MAX_NUMBER_VALUES = 31
# Missing cells are counted for many values, and means kept for few. All breakdowns share a fixed
# number of each, and the columns with the fewest values come first.
MAX_VALUES, MAX_VALUES_WITH_MEANS = 128, 24
MAX_BREAKDOWNS, MISSING_CELLS, MEAN_CELLS = 60, 30_000, 15_000


@dataclass(frozen=True)
class FeatureMatrix:
    """What breakdowns average and count, for the head of the sample."""

    features: tuple[Feature, ...]
    values: np.ndarray  # [feature, row], 0 where unknown
    known: np.ndarray  # 1 or 0, likewise
    missing: dict[str, np.ndarray]  # for each incomplete column, the rows that lack it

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
                for name, rows in self.missing.items()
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


def digest_values(table: Table, sample: Sample, scale: float = 1.0) -> tuple[Digest, FeatureMatrix]:
    """The part of a digest that describes columns. Each row stands for `scale` rows."""
    weights = table.weights()
    total = n_effective = float(table.n_rows)
    if weights is not None:
        total = float(weights.sum())
        n_effective = 1 / float(np.square(weights / total).sum())
    columns = _digest_columns(table, sample, scale)
    matrix = feature_matrix(sample, columns)
    digest = Digest(
        table.n_rows,
        total * scale,
        sample.n_rows,
        n_effective,
        columns,
        ignored=table.ignored + ((table.weight.name,) if table.weight else ()),
        features=matrix.features,
        breakdowns=_break_down(sample, columns, matrix),
        lossless=True,
    )
    return digest, matrix


def with_rows(digest: Digest, table: Table, hashes: np.ndarray) -> Digest:
    """Add the row filter and the counts of duplicates. `hashes` are those of `hash_content`."""
    content, keys = content_and_keys(table)
    if not content:
        return digest
    rows = build_filter(hashes, tuple(column.name for column in content))
    repeats = count_repeats(hashes)
    whole = count_repeats(add_keys(table, hashes)) if keys and repeats.n_rows else repeats
    return replace(
        digest, rows=rows, repeats=whole, repeats_apart_from_keys=repeats if keys else None
    )


def with_clusters(
    digest: Digest, table: Table, sample: Sample, clusters: TrackedClusters
) -> Digest:
    identities = clusters.identities
    ids = identities.ids(clusters.labels.leaves[sample.index])
    matrix = feature_matrix(sample, digest.columns)
    # Segments, forced groups and weak clusters follow any shift, and would seem to explain it.
    clear = clusters.clustering.verdict == "clear" and clusters.clustering.n_clusters is None
    return replace(
        digest,
        breakdowns=(*digest.breakdowns, matrix.by_cluster(ids * clear)),
        clusters=tuple(
            ClusterSize(c.id, c.name, c.colour, clusters.description.of(c.node).n_rows)
            for c in identities.clusters
        ),
        misfit_share=clusters.labels.n_unusual / table.n_rows,
        lineage=identities.lineage,
    )


def _digest_columns(table: Table, sample: Sample, scale: float) -> tuple[ColumnDigest, ...]:
    """Missing values and levels are counted over all rows, and multiplied by `scale`."""
    n_kept = max(MIN_KEPT, KEPT_IN_ALL // max(1, len(sample.columns)))
    weight = table.weight.as_float() if table.weight else None
    summaries = table.counted_rows().select(
        pl.struct(_count_missing(c, weight).alias("n_missing"), *_summary(c, weight)).alias(c.key)
        for c in sample.columns
    )
    summary = summaries.collect(engine="streaming")
    levels = {
        cells.column.key: _count_levels(cells, min(MAX_LEVELS, n_kept), scale)
        for cells in scan_columns(table, [column for column in sample.columns if column.discrete])
    }
    digests, size = [], min(MAX_SKETCH_SIZE, n_kept)
    for column in sample.columns:
        found = summary[column.key].item()
        n_lacking = found.pop("n_missing") * scale
        digest = _digest_column(column, sample.frame, n_lacking, levels.get(column.key), size)
        if digest.distribution and column.ordered:
            if digest.storage == "date":
                digest = replace(digest, ends=(found["first"], found["last"]))
            elif digest.storage == "number" and math.isfinite(sum(found.values())):
                digest = replace(digest, **found)
        digests.append(digest)
    return tuple(digests)


def _count_missing(column: Column, weight: pl.Expr | None) -> pl.Expr:
    cells = pl.col(column.key)
    return cells.null_count() if weight is None else weight.filter(cells.is_null()).sum()


def _summary(column: Column, weight: pl.Expr | None) -> list[pl.Expr]:
    if not column.ordered:
        return []
    if column.kind != "number":
        return [column.as_float().min().alias("first"), column.as_float().max().alias("last")]
    values, mean = _finite(column), mean_of(column, weight)
    if weight is None:
        return [mean.alias("mean"), values.std(ddof=0).alias("deviation")]
    variance = ((values - mean) ** 2 * weight).sum() / (values.is_not_null() * weight).sum()
    return [mean.alias("mean"), variance.sqrt().alias("deviation")]


def _finite(column: Column) -> pl.Expr:
    values = column.as_float()
    return pl.when(values.is_finite()).then(values) if column.dtype.is_float() else values


def mean_of(column: Column, weight: pl.Expr | None) -> pl.Expr:
    """Of the finite values."""
    values = _finite(column)
    if weight is None:
        return values.mean()
    return (values * weight).sum() / (values.is_not_null() * weight).sum()


def _count_levels(cells: ColumnScan, n_kept: int, scale: float) -> dict[str, float]:
    value = pl.col("value")
    levels = cells.count().with_columns(value.cast(pl.String))
    kept = commonest_first(levels.filter(value.str.len_chars() <= MAX_LEVEL_LENGTH)).head(n_kept)
    return {level: n * scale for level, n in kept.iter_rows()}


def _digest_column(
    column: Column,
    frame: pl.DataFrame,
    n_missing: float,
    levels: dict[str, float] | None,
    sketch_size: int,
) -> ColumnDigest:
    cells = frame[column.key]
    storage = _storage(column) if cells.count() else "empty"
    distribution, style, calendar, n_distinct = None, None, storage == "date", 0
    percentiles: list[float] = []
    if storage in ("number", "date", "time"):
        values = column.floats(frame)
        counted = count_numbers(values[np.isfinite(values)])
        if n_distinct := len(counted):
            kept, whole = compress(counted, sketch_size), not np.any(counted.values % 1)
            distribution = StoredSketch((*kept.values.tolist(),), (*kept.counts.tolist(),), whole)
            ranks = np.array(PERCENTILES) * counted.n_rows
            percentiles = counted.values[
                np.searchsorted(counted.counts.cumsum(), ranks, "right")
            ].tolist()
            # Only a year is written with a fraction.
            if storage == "number" and (
                whole or YEARS[0] <= counted.values[0] <= counted.values[-1] <= YEARS[1]
            ):
                calendar = names_date_part(column.name, counted.values[0], counted.values[-1])
    elif storage in ("string", "boolean"):
        n_distinct = cells.drop_nulls().n_unique()
    if storage == "string":
        style = _style(cells.drop_nulls().head(REPEATED_ROWS))
        calendar = bool(levels) and spell_date_parts(column.name, levels or ())
    return ColumnDigest(
        column.name,
        column.kind,
        storage,
        calendar,
        n_missing,
        n_distinct,
        distribution,
        levels,
        style,
        percentiles=tuple(percentiles),
    )


def _storage(column: Column) -> Storage:
    """How the values are held. Unlike the kind, this does not depend on how often they repeat."""
    if column.kind in ("boolean", "nested"):
        return column.kind
    if column.dtype.is_temporal():
        return "time" if column.dtype == pl.Time else "date"
    return "number" if column.dtype.is_numeric() else "string"


def _style(cells: pl.Series) -> Style:
    text = pl.col(cells.name).str
    shares = cells.to_frame().select(
        upper_share=text.contains(r"\p{Lu}").mean(),
        lower_share=text.contains(r"\p{Ll}").mean(),
        digit_share=text.contains(r"\d").mean(),
        padded_share=text.contains(r"^\s|\s$").mean(),
        numeric_share=text.contains(r"^\s*[-+]?\d[\d.,]*\s*$").mean(),
        mean_length=text.len_chars().mean(),
    )
    return Style(**{name: round(x, 4) for name, x in shares.row(0, named=True).items()})


def feature_matrix(sample: Sample, digests: Sequence[ColumnDigest]) -> FeatureMatrix:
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
    missing = {
        column.name: np.flatnonzero(frame[column.key].is_null().to_numpy())
        for column in sample.columns
        if frame[column.key].has_nulls()
    }
    return FeatureMatrix(
        tuple(feature for _, feature in wanted), values, known.astype(float), missing
    )


def _features(digest: ColumnDigest) -> list[Feature]:
    if digest.calendar or digest.n_distinct < 2:
        return []
    if digest.kind == "number":
        return [Feature(digest.name)]
    return [Feature(digest.name, value) for value in list(digest.levels or ())[:LEVELS_AS_FEATURES]]


def _break_down(
    sample: Sample, digests: Sequence[ColumnDigest], matrix: FeatureMatrix
) -> tuple[Breakdown, ...]:
    """Breakdowns by as many columns as there is room for."""
    frame = sample.frame.head(FIT_ROWS)
    groupings = [(c, d, _values(d)) for c, d in zip(sample.columns, digests, strict=True)]
    groupings = sorted(groupings, key=lambda g: (not g[0].discrete, len(g[2]), g[0].name))
    found: list[Breakdown] = []
    missing_cells = mean_cells = 0
    for column, digest, values in [g for g in groupings if len(g[2]) > 1][:MAX_BREAKDOWNS]:
        missing_cells += (len(values) + 1) * len(matrix.missing)
        if missing_cells > MISSING_CELLS:
            break
        means = len(values) <= MAX_VALUES_WITH_MEANS and not digest.calendar
        mean_cells += means * (len(values) + 1) * len(matrix.features)
        codes = _codes(frame, column, values)
        found.append(matrix.by(column.name, values, codes, means and mean_cells <= MEAN_CELLS))
    return tuple(found)


def _values(digest: ColumnDigest) -> list[str]:
    if digest.levels:
        return list(digest.levels)[:MAX_VALUES]
    sketch = digest.distribution
    few = digest.kind == "number" and digest.n_distinct <= MAX_NUMBER_VALUES
    if few and sketch and sketch.whole and max(map(abs, sketch.values)) < 2**53:
        return [f"{value:.0f}" for value in sketch.values]
    return []


def _codes(frame: pl.DataFrame, column: Column, values: list[str]) -> np.ndarray:
    cells = frame[column.key]
    text = (cells if column.discrete else cells.cast(pl.Int64, strict=False)).cast(pl.String)
    return np.minimum(category_codes(text, values), len(values))
