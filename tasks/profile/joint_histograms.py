"""Two columns counted together: strongly related pairs, and longitude by latitude."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.names import words
from tablesurvey.tasks.profile.results import Association, JointHistogram, PairAxis
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.binning import bin_codes, category_codes, round_edges
from tablesurvey.tasks.stats.counts import contingency_table, count_values
from tablesurvey.tasks.table import Column

# A weaker pair shows little in a small picture.
STRONG = 0.6
MAX_PICTURES = 24
# What a small chart has room for. Round edges may give as few as two fifths of the ranges.
N_RANGES, MAX_VALUES = 36, 10
N_PLACE_RANGES = 110
# This share at each end would squeeze the others together, so it shares the outermost range.
EDGE_SHARE = 0.002
LATITUDES, LONGITUDES = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}


def picture_pairs(sample: Sample, pairs: Sequence[Association]) -> tuple[JointHistogram, ...]:
    """`pairs` come strongest first. Those that bring two new variables are taken first."""
    columns = {column.name: column for column in sample.columns}
    seen: set[str] = set()
    ranked = []
    for pair in pairs:
        both = [columns[name] for name in pair.variables]
        if pair.strength >= STRONG and all(c.ordered or c.discrete for c in both):
            ranked.append((len(seen.intersection(pair.variables)), both))
            seen.update(pair.variables)
    pictures = []
    for _, both in sorted(ranked, key=lambda entry: entry[0])[:MAX_PICTURES]:
        # Words are read more easily down the side.
        x, y = sorted(both, key=lambda column: column.discrete)
        pictures.append(_count(sample.frame, _axis(sample.frame, x), _axis(sample.frame, y)))
    # A picture with most rows in one cell shows little.
    pictures.sort(key=lambda picture: 2 * picture.counts.max(initial=0) > picture.counts.sum())
    return tuple(picture for picture in pictures if picture.counts.any())


def picture_places(sample: Sample) -> tuple[JointHistogram, ...]:
    """Each pair of coordinates, on a grid whose cells are about square on the ground."""
    frame, pictures = sample.frame, []
    for longitude, latitude in _coordinates(sample):
        (west, east), (south, north) = _bulk(frame, longitude), _bulk(frame, latitude)
        shrink = max(math.cos(math.radians((south + north) / 2)), 0.1)
        if side := max((east - west) * shrink, north - south) / N_PLACE_RANGES:
            x = PairAxis(longitude, (*round_edges("real", west, east, side / shrink).tolist(),))
            y = PairAxis(latitude, (*round_edges("real", south, north, side).tolist(),))
            pictures.append(_count(frame, x, y))
    return tuple(picture for picture in pictures if picture.counts.any())


def _coordinates(sample: Sample) -> Iterator[tuple[Column, Column]]:
    """Columns whose names differ only in saying longitude or latitude, and that hold degrees."""

    def named(hints: set[str], limit: int) -> dict[tuple[str, ...], Column]:
        return {
            tuple(word for word in words(column.name) if word not in hints): column
            for column in sample.columns
            if column.kind == "number"
            and hints.intersection(words(column.name))
            and max(map(abs, _bulk(sample.frame, column))) <= limit
        }

    latitudes = named(LATITUDES, 90)
    for rest, longitude in named(LONGITUDES, 360).items():
        if rest in latitudes:
            yield longitude, latitudes[rest]


def _bulk(frame: pl.DataFrame, column: Column) -> tuple[float, float]:
    values = column.floats(frame)
    values = values[np.isfinite(values)]
    if not len(values):
        return 0, 0
    low, high = np.quantile(values, [EDGE_SHARE, 1 - EDGE_SHARE], method="nearest").tolist()
    return (low, high) if low < high else (float(values.min()), float(values.max()))


def _axis(frame: pl.DataFrame, column: Column) -> PairAxis:
    cells = frame[column.key]
    if column.discrete:
        return PairAxis(column, values=(*count_values(cells.drop_nulls())["value"][:MAX_VALUES],))
    low, high = _bulk(frame, column)
    edges = round_edges(column.scale, low, high, high / N_RANGES - low / N_RANGES)
    return PairAxis(column, tuple(edges.tolist()))


def _count(frame: pl.DataFrame, x: PairAxis, y: PairAxis) -> JointHistogram:
    def codes(axis: PairAxis) -> np.ndarray:
        if not axis.edges:
            found = category_codes(frame[axis.column.key], axis.values)
            return np.where(found < len(axis.values), found, -1)
        values = axis.column.floats(frame)
        return np.where(np.isnan(values), -1, bin_codes(values, axis.edges))

    n_x, n_y = (len(axis.values) or len(axis.edges) + 1 for axis in (x, y))
    return JointHistogram(x, y, contingency_table(codes(x), codes(y), (n_x, n_y)))
