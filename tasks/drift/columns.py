"""The digest of each column."""

import numpy as np
import polars as pl

from tablesurvey.tasks.drift.digest import ColumnDigest, Storage, StoredSketch, Style
from tablesurvey.tasks.drift.names import names_date_part, spell_date_parts
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import REPEATED_ROWS
from tablesurvey.tasks.table import Column, Table

# A column keeps up to 100 points or 200 levels. Wide tables share a fixed number among their
# columns, down to the fewest that still show a change of unit or of a common value.
MAX_POINTS, MAX_LEVELS, MIN_KEPT, KEPT_IN_ALL = 100, 200, 12, 15_000
# A longer value is prose, not a level.
MAX_LEVEL_LENGTH = 120


def digest_columns(table: Table, sample: Sample, scale: float) -> tuple[ColumnDigest, ...]:
    """Missing values and levels are counted over all rows, and multiplied by `scale`."""
    n_kept = max(MIN_KEPT, KEPT_IN_ALL // max(1, len(sample.columns)))
    weight = table.weight.as_float() if table.weight else None
    gaps = table.scan().select(
        pl.col(c.key).null_count()
        if weight is None
        else weight.filter(pl.col(c.key).is_null()).sum().alias(c.key)
        for c in sample.columns
    )
    discrete = [column for column in sample.columns if column.discrete]
    tallies = [_tally(table, column, min(MAX_LEVELS, n_kept)) for column in discrete]
    n_missing, *counted = pl.collect_all([gaps, *tallies], engine="streaming")
    levels = {
        column.key: {value: n * scale for value, n in tally.iter_rows()}
        for column, tally in zip(discrete, counted, strict=True)
    }
    return tuple(
        _digest_column(
            column,
            sample.frame,
            n_missing[column.key].item() * scale,
            levels.get(column.key),
            min(MAX_POINTS, n_kept),
        )
        for column in sample.columns
    )


def _tally(table: Table, column: Column, n_kept: int) -> pl.LazyFrame:
    n = table.weight.as_float().sum() if table.weight else pl.len()
    counts = table.scan().group_by(column.key).agg(n=n)
    return (
        counts.select(pl.col(column.key).cast(pl.String), "n")
        .filter(pl.col(column.key).str.len_chars() <= MAX_LEVEL_LENGTH, pl.col("n") > 0)
        .sort("n", column.key, descending=[True, False])
        .head(n_kept)
    )


def _digest_column(
    column: Column,
    frame: pl.DataFrame,
    n_missing: float,
    levels: dict[str, float] | None,
    n_points: int,
) -> ColumnDigest:
    cells = frame[column.key]
    storage = _storage(column) if cells.count() else "empty"
    distribution, style, calendar, n_distinct = None, None, storage == "date", 0
    if storage in ("number", "date", "time"):
        values = column.floats(frame)
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        n_distinct = len(distinct)
        distribution = _as_points(distinct, counts, n_points) if n_distinct else None
        if storage == "number" and distribution and distribution.whole:
            calendar = names_date_part(column.name, distinct[0], distinct[-1])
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
    )


def _storage(column: Column) -> Storage:
    """How the values are held. Unlike the kind, this does not depend on how often they repeat."""
    if column.kind in ("boolean", "nested"):
        return column.kind
    if column.dtype.is_temporal():
        return "time" if column.dtype == pl.Time else "date"
    return "number" if column.dtype.is_numeric() else "string"


def _as_points(distinct: np.ndarray, counts: np.ndarray, n_points: int) -> StoredSketch:
    """Common values stay as they are. The others are cut in slices, each kept as its median."""
    whole = bool(np.all(distinct == np.round(distinct)))
    if len(distinct) > n_points:
        size = counts.sum() / n_points
        common = counts >= size
        rare = np.repeat(distinct[~common], counts[~common])
        edges = np.unique(np.linspace(0, len(rare), int(len(rare) / size) + 2).astype(int))
        points = np.append(distinct[common], rare[(edges[:-1] + edges[1:]) // 2])
        distinct, places = np.unique(points, return_inverse=True)
        counts = np.bincount(places, np.append(counts[common], np.diff(edges))).astype(int)
    return StoredSketch(tuple(distinct.tolist()), tuple(counts.tolist()), whole)


def _style(cells: pl.Series) -> Style:
    text = pl.col(cells.name).str
    measures = cells.to_frame().select(
        upper_share=text.contains(r"\p{Lu}").mean(),
        lower_share=text.contains(r"\p{Ll}").mean(),
        digit_share=text.contains(r"\d").mean(),
        padded_share=text.contains(r"^\s|\s$").mean(),
        numeric_share=text.contains(r"^\s*[-+]?\d[\d.,]*\s*$").mean(),
        mean_length=text.len_chars().mean(),
    )
    return Style(**{name: round(x, 4) for name, x in measures.row(0, named=True).items()})
