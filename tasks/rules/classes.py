"""Groups of rows, and those that a target column defines."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.rules.bins import MIN_GROUP, Bins, bin_column
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.binning import roundest
from tablesurvey.tasks.table import Column, Point, Table, Value

# Further values are left out, the rarest first: nobody reads more descriptions.
MAX_CLASSES = 100
# A number or a date with so few values is a class label, as are consecutive whole numbers.
MAX_STEPS = 12
MAX_CODES = 40
N_RANGES = 4
# A range's edge may move by this share of the rows to become round.
EDGE_SLACK = 0.04

NO_TARGET = Skipped("No target was named, so there are no classes to describe.")


@dataclass(frozen=True)
class Groups:
    """Rows in named groups. `labels[sample.index]` gives the groups of the sample's rows."""

    labels: np.ndarray  # int16, for each row of the table: a place in `values`, or -1 for none
    values: tuple[Value, ...]  # a class's value as in the table, or a cluster's id
    names: tuple[str, ...]  # what to call each group
    target: Column | None = None  # the column that holds the classes; None for clusters


@dataclass(frozen=True)
class Classes:
    """The classes of a target, as yet without names: its values, or the ranges between edges."""

    labels: np.ndarray  # as in `Groups`
    target: Column
    values: tuple[Value, ...] = ()
    edges: tuple[Point, ...] = ()

    @property
    def n_classes(self) -> int:
        return len(self.edges) + 1 if self.edges else len(self.values)


def find_classes(
    table: Table, sample: Sample, target: str | None, private: bool = False
) -> Classes | Skipped:
    """The class of every row. A number or a date with many values is cut near its quartiles.

    In a private survey, a value that few rows share is no class.
    """
    if target is None:
        return NO_TARGET
    column = table.column(target)
    if column == table.weight:
        raise InputError(f"{target!r} cannot be both the target and the weight.")
    if column.kind == "nested":
        raise InputError(f"The target {target!r} holds lists or records. Choose a plain column.")
    if private and not (column.ordered or column.discrete):
        return Skipped(
            "A private survey shows no text or identifier, so the target has no classes."
        )
    if column.ordered and not _is_label(sample.frame[column.key].drop_nulls().unique()):
        classes = _by_range(table, sample, bin_column(sample, column, private))
    else:
        classes = _by_value(table, column, MIN_GROUP if private else 1)
    if classes.n_classes < 2:
        shared = f" of {MIN_GROUP} rows or more" if private else ""
        return Skipped(
            f"The target has fewer than two classes{shared}: there is nothing to compare."
        )
    return classes


def _is_label(distinct: pl.Series) -> bool:
    if distinct.dtype.is_float() and not distinct.is_finite().all():
        return False
    if distinct.dtype.is_integer() and MAX_STEPS < len(distinct) <= MAX_CODES:
        return bool(np.ptp(distinct.to_numpy().astype(float)) < len(distinct))
    return len(distinct) <= MAX_STEPS


def _by_value(table: Table, column: Column, min_rows: int) -> Classes:
    present = pl.col(column.key).is_not_null()
    counts = table.value_counts(column, present).collect()
    records = counts  # whatever their weights
    if table.weight:
        counted = replace(table, rows=table.counted_rows(), weight=None)
        records = counted.value_counts(column, present).collect()
    if not column.discrete and records.height > MAX_CLASSES and records["n"].median() == 1:
        raise InputError(
            f"The target {column.name!r} has another value in nearly every row, so it forms no "
            "classes. Choose a category, a number or a date."
        )
    shared = pl.col("value").is_in(records.filter(pl.col("n") >= min_rows)["value"].implode())
    kept = counts.filter(shared, pl.col("n") > min_rows - 1).head(MAX_CLASSES)["value"]
    if kept.dtype not in (pl.String, pl.Boolean):
        kept = kept.sort()
    values = tuple(kept)
    # As a category, the column has a bin for each value and none for ranges.
    labels = _labels(table, Bins(replace(column, kind="category"), values=values), len(values))
    return Classes(labels, column, values)


def _by_range(table: Table, sample: Sample, bins: Bins) -> Classes:
    column = bins.column
    x = column.floats(sample.frame)
    x = np.sort(x[np.isfinite(x)])
    edges = sorted({edge for k in range(1, N_RANGES) for edge in _edge(bins, x, k / N_RANGES)})
    # Two edges with no row between them would make an empty class.
    edges = list({int(x.searchsorted(edge)): edge for edge in edges}.values())
    if not edges:
        return Classes(np.full(table.n_rows, -1, dtype=np.int16), column)
    labels = _labels(table, Bins(column, edges=tuple(edges)), len(edges) + 1)
    return Classes(labels, column, edges=tuple(column.value_at(edge) for edge in edges))


def _edge(bins: Bins, x: np.ndarray, share: float) -> list[float]:
    """A round edge with about that share of the sorted values below it, if any can be."""
    if not len(x):
        return []
    low, near, high = (float(x[int((share + s) * len(x))]) for s in (-EDGE_SLACK, 0, EDGE_SLACK))
    if near == x[0]:  # a point mass at the least value, often zero, becomes a class of its own
        if near == x[-1]:
            return []
        near = high = float(x[x.searchsorted(near, "right")])
    low = max(low, float(np.nextafter(x[0], np.inf)), bins.limits[0])
    high = min(high, bins.limits[1])
    return [roundest(bins.column.scale, low, high, near)] if low <= near <= high else []


def _labels(table: Table, bins: Bins, n_classes: int) -> np.ndarray:
    codes = np.concatenate([bins.codes(block) for _, block in table.blocks([bins.column])])
    codes[codes >= n_classes] = -1
    return codes
