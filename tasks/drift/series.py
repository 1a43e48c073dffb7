"""A dataset's metrics as series over its versions, and which of them are most worth a look."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.drift.digest import Digest, Mark, Metric, MetricName, Record
from tablesurvey.tasks.drift.history import MAX_HISTORY, ROW_KINDS, predict

# Every version's metrics are read for each page, so those of a very wide table's tail are not.
MAX_COLUMNS = 100
MAX_DATE_PARTS = 3
OF_MISSING = ("missing_values", "broken_rule")

Key = tuple[MetricName, str | None, str | None]


@dataclass(frozen=True)
class Series:
    """One metric. Without a column, `missing` is of all cells and `share` of cluster `value`."""

    name: MetricName
    column: str | None
    value: str | None
    points: dict[int, Metric]  # by the version's place
    alarmed: frozenset[int]  # the places at which an alarm bears on it


def overview(
    record: Record,
    digest: Digest,
    earlier: Sequence[Record],
    cluster_shares: Mapping[int, float],
    moments: Mapping[str, tuple[float, float]],
    private: bool,
) -> Record:
    """The metrics to draw of a version, each with the range that the `earlier` ones predict.

    `moments` are columns' centres and spreads as the version's report has them. They take the
    place of the record's estimates. A private version shows no other, and names no value.
    """
    missing = [metric for metric in record.metrics if metric.name == "missing"]
    columns = {m.column for m in missing[:MAX_COLUMNS]} | {name for _, name in record.marks}
    numbers = {metric.column for metric in record.metrics if metric.name == "centre"}
    measured = [record.metrics[0], *(metric for metric in missing if metric.column in columns)]
    derived = [Metric("missing", None, float(np.mean([m.figure for m in missing] or [0])))]
    derived += [Metric("share", None, share, str(key)) for key, share in cluster_shares.items()]
    for name, (centre, spread) in moments.items():
        if name in columns and name in numbers:
            derived += [Metric("centre", name, centre), Metric("spread", name, spread)]
    if not private:
        estimated = numbers - moments.keys()
        for m in (m for m in record.metrics if m.column in columns):
            is_estimate = m.name in ("centre", "spread") and m.column in estimated
            if is_estimate or (m.name == "share" and m.column not in numbers):
                measured.append(m)
    if not digest.metrics:  # 0.1.0 predicted nothing.
        measured, derived = [], measured + derived
    # The width of a range would otherwise tell of a column's deviation.
    sides = replace(digest, columns=()) if private else digest
    same = {name: name for name in columns if name}
    predicted = predict(derived, sides, earlier[-MAX_HISTORY:], same)
    return replace(record, metrics=(*measured, *predicted))


def calendar_ranges(digest: Digest) -> tuple[tuple[str, float, float], ...]:
    """The first and last value of each number that is a part of a date, such as a year."""
    return tuple(
        (column.name, column.distribution.values[0], column.distribution.values[-1])
        for column in digest.columns
        if column.calendar and column.storage == "number" and column.distribution
    )[:MAX_DATE_PARTS]


def series_of(records: Sequence[Record]) -> dict[Key, Series]:
    points: dict[Key, dict[int, Metric]] = defaultdict(dict)
    for place, record in enumerate(records):
        for metric in record.metrics:
            points[metric.key][place] = metric
    marked = [(place, record.marks) for place, record in enumerate(records) if record.marks]
    return {
        key: Series(*key, own, frozenset(p for p, marks in marked if _bears_on(marks, *key[:2])))
        for key, own in points.items()
    }


def _bears_on(marks: Iterable[Mark], name: MetricName, column: str | None) -> bool:
    if column is None:
        kinds = {"rows": ROW_KINDS, "missing": ("missing_values",)}.get(name, ())
        return any(kind in kinds for kind, _ in marks)
    own = [kind for kind, marked in marks if marked == column]
    if name == "missing":
        return any(kind in OF_MISSING for kind in own)
    return any(kind != "missing_values" for kind in own)


def ranked(series: Mapping[Key, Series], name: MetricName) -> list[Series]:
    """One for each column: those with the latest alarms first, then those that moved most.

    A centre's move counts in its column's usual spreads. Of a column's shares, the commonest
    value's stands for all. A share that was always 0 is left out.
    """

    def figures(one: Series) -> list[float]:
        return [metric.figure for metric in one.points.values()]

    def move(one: Series) -> float:
        spreads = series.get(("spread", one.column, None)) if name == "centre" else None
        scale = float(np.median(figures(spreads))) if spreads else 1
        return float(np.ptp(figures(one))) / scale if scale else 0

    found = [one for one in series.values() if one.name == name and one.column is not None]
    found = [one for one in found if name == "centre" or any(figures(one))]
    by_column = {one.column: one for one in sorted(found, key=lambda one: sum(figures(one)))}
    return sorted(by_column.values(), key=lambda one: (-max(one.alarmed, default=-1), -move(one)))
