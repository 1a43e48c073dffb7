"""A dataset's history: each version's metrics, which versions are sound, and what they predict."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from tablesurvey.tasks.drift.changes import Trace, TracePoint
from tablesurvey.tasks.drift.digest import (
    Baseline,
    Digest,
    Mark,
    Metric,
    MetricName,
    Period,
    Record,
)
from tablesurvey.tasks.drift.pairs import LARGE, NOTABLE, SLIGHT, ColumnVersion
from tablesurvey.tasks.stats.forecast import MIN_VALUES, forecast
from tablesurvey.tasks.stats.periods import SEASONS, season_length

# The first three may be a baseline. An alarm is open until a later version is sound: without it,
# which is a repair, or with it as the new normal, which supersedes it.
Standing = Literal["sound", "accepted", "repeated", "open", "repaired", "superseded"]
SOUND = ("sound", "accepted", "repeated")

# Enough for a year of weeks, and for that season to be tested.
MAX_HISTORY = 60
TOP_SHARES = 3
# The part of sound versions that may fall outside a metric's range. Gaps and zeros have signatures
# of their own, which an alarm needs as well. A count or a centre has little but its range.
OUTSIDE, SHARES_OUTSIDE = 0.002, 0.02
# A version with fewer than one in so many of the rows is a fragment, and no measure of the next.
FRAGMENT = 5
# These kinds of alarm are about whole rows, whichever columns describe those.
ROW_KINDS = ("row_count", "duplicate_rows")


def measure(digest: Digest, old: Digest | None = None) -> tuple[Metric, ...]:
    """A version's metrics. `old` is its baseline, to tell which values are fresh."""
    repeats = digest.repeats_apart_from_keys or digest.repeats
    metrics = [Metric("rows", None, digest.n_rows)]
    metrics += [Metric("copies", None, repeats.n_rows / digest.n_rows)] if repeats else []
    earlier = {column.name: column.levels for column in old.columns} if old else {}
    for column in digest.columns:
        side, name = ColumnVersion(column, digest), column.name
        metrics.append(Metric("missing", name, side.missing_share))
        if column.calendar:
            continue
        if column.storage == "number" and column.distribution and column.kind != "identifier":
            sketch = side.sketch
            metrics += [
                Metric("centre", name, sketch.mean),
                Metric("spread", name, sketch.deviation),
                Metric("zeros", name, float(sketch.shares[sketch.values == 0].sum())),
            ]
        top = list(side.shares.items())[:TOP_SHARES]
        metrics += [Metric("share", name, share, value) for value, share in top]
        if top and (levels := earlier.get(name)):
            fresh = sum(share for value, share in side.shares.items() if value not in levels)
            metrics.append(Metric("fresh", name, fresh))
    return tuple(metrics)


def find_period(digest: Digest) -> Period | None:
    """By the date column with the shortest span: when orders came, not when buyers were born."""
    periods = (
        Period(c.name, *(c.ends or (c.distribution.values[0], c.distribution.values[-1])))
        for c in digest.columns
        if c.storage == "date" and c.distribution
    )
    return min(periods, key=lambda period: period.end - period.start, default=None)


def record_of(label: str, digest: Digest, marks: Iterable[Mark] = ()) -> Record:
    """A digest by 0.1.0 holds no metrics, but all that they are made of."""
    if not digest.metrics:
        return Record(label, measure(digest), find_period(digest), tuple(marks))
    return Record(label, digest.metrics, digest.period, tuple(marks))


def marks_of(alarms: Iterable[tuple[str, Sequence[str]]]) -> tuple[Mark, ...]:
    """From the kind and the variables of each alarm."""
    return tuple(
        (kind, name)
        for kind, names in alarms
        for name in (names if names and kind not in ROW_KINDS else [""])
    )


def standings(records: Sequence[Record]) -> list[Standing]:
    """Of each version, oldest first. Alarms are repeated if all came since the last sound one."""
    found: list[Standing] = []
    doubts: set[Mark] = set()
    n_rows = 0.0
    for record in records:
        marks = set(record.marks)
        if FRAGMENT * record.metrics[0].figure < n_rows:
            marks.add(("row_count", ""))
        if record.accepted or marks <= doubts:
            own: Standing = "sound" if not marks else "accepted" if record.accepted else "repeated"
            for place in (place for place, earlier in enumerate(found) if earlier == "open"):
                found[place] = "superseded" if marks & set(records[place].marks) else "repaired"
            found.append(own)
            doubts, n_rows = set(), record.metrics[0].figure
        else:
            found.append("open")
            doubts |= marks
    return found


def advance(earlier: Baseline | None, version: Baseline, record: Record) -> Baseline:
    """What the next version is compared with: this one if it is sound, or else what it was."""
    history = (*(earlier.history if earlier else ()), record)
    if earlier is None:
        return replace(version, history=history)
    used = max(b.identities.next_id if b.identities else 0 for b in (earlier, version))
    if standings(history)[-1] not in SOUND:
        version = earlier
    elif version.identities is None:
        version = replace(version, model=earlier.model, identities=earlier.identities)
    identities = version.identities and replace(version.identities, next_id=used)
    return replace(version, identities=identities, history=history)


def predict(
    metrics: Sequence[Metric], digest: Digest, history: Sequence[Record], names: dict[str, str]
) -> tuple[Metric, ...]:
    """The metrics of `digest`, with the ranges that the sound versions predict for them."""
    values = _series(metrics, history, {new: old for old, new in names.items()})
    if np.isfinite(values).any(axis=1).sum() < MIN_VALUES:
        return tuple(metrics)
    kinds = np.array([metric.name for metric in metrics])
    sides = {column.name: ColumnVersion(column, digest) for column in digest.columns}
    signed = {n for n, s in sides.items() if s.column.distribution and s.sketch.values[0] < 0}
    # Amounts change by factors, and the error of a share is steady on the arcsine scale.
    shares = ~np.isin(kinds, ("rows", "centre", "spread"))
    amounts = ~shares & ~(values <= 0).any(axis=0)
    amounts &= [metric.name != "centre" or metric.column not in signed for metric in metrics]
    noise = np.array(
        [_noise(m, log, digest, sides) for m, log in zip(metrics, amounts, strict=True)]
    )
    values[:, shares] = np.arcsin(np.sqrt(values[:, shares].clip(0, 1)))
    values[:, amounts] = np.log(values[:, amounts])
    seasons = _seasons(history[-MAX_HISTORY:])
    found = forecast(values, noise, seasons, np.where(shares, SHARES_OUTSIDE, OUTSIDE))
    ends = np.array([found.low, found.high])
    if seasons and seasons[0] <= len(history) and metrics[0].name == "rows":
        # A quiet Sunday is an alarm at first, and would never be learnt from sound versions alone.
        again = np.log(history[-seasons[0]].metrics[0].figure)
        ends[:, 0] = min(ends[0, 0], again - LARGE), max(ends[1, 0], again + LARGE)
    ends[:, shares] = np.square(np.sin(ends[:, shares].clip(0, np.pi / 2)))
    with np.errstate(over="ignore"):
        ends[:, amounts] = np.exp(ends[:, amounts])
    return tuple(
        replace(metric, low=float(low), high=float(high)) if np.isfinite(low + high) else metric
        for metric, (low, high) in zip(metrics, ends.T, strict=True)
    )


def is_fragment(n_rows: int, history: Sequence[Record]) -> bool:
    """Whether the rows are far fewer than in each recent sound version, and a season before."""
    sound = [r for r, found in zip(history, standings(history), strict=True) if found in SOUND]
    seasonal = [history[-n] for n in _seasons(history[-MAX_HISTORY:])[:1] if n <= len(history)]
    return len(sound) >= MIN_VALUES and all(
        FRAGMENT * n_rows < record.metrics[0].figure for record in sound[-MIN_VALUES:] + seasonal
    )


def _series(
    metrics: Sequence[Metric], history: Sequence[Record], old_names: dict[str, str]
) -> np.ndarray:
    """[version, metric]. A column's series starts anew where a change to it became the normal."""
    keys = [(m.name, m.column and old_names.get(m.column), m.value) for m in metrics]
    recent = list(zip(history, standings(history), strict=True))[-MAX_HISTORY:]
    values = np.full((max(1, len(recent)), len(keys)), np.nan)
    for place, (record, standing) in enumerate(recent):
        if standing in SOUND:
            known = {metric.key: metric.figure for metric in record.metrics}
            values[place] = [known.get(key, np.nan) for key in keys]
            changed = {name or None for kind, name in record.marks if kind != "broken_rule"}
            values[:place, [column in changed for _, column, _ in keys]] = np.nan
    return values


def _noise(metric: Metric, log: bool, digest: Digest, sides: dict[str, ColumnVersion]) -> float:
    """The least that a metric varies by, however steady it has been."""
    if metric.name == "rows":
        return NOTABLE
    whole = metric.column is None or metric.name == "missing"
    side = sides.get(metric.column or "")
    error = max(1, digest.n_effective if whole or side is None else side.n) ** -0.5
    if side is None or metric.name not in ("centre", "spread"):
        return math.hypot(error / 2, SLIGHT)
    # The same entities, version after version, are no random sample.
    spread = side.sketch.deviation * (SLIGHT / 2 if digest.entities else error)
    return spread / (abs(metric.figure) or np.inf) if log else spread


def _seasons(history: Sequence[Record]) -> list[int]:
    """The one that goes with the time between versions or, if that is unknown, all the usual."""
    steps = np.diff([record.period.end for record in history if record.period])
    if len(steps) and np.median(steps) > 0:
        return [n] if (n := season_length(float(np.median(steps)))) else []
    return [*SEASONS.values()]


def trace(records: Sequence[Record], name: MetricName, column: str | None) -> Trace:
    """One metric in the recent versions that have it."""

    def points() -> Iterator[TracePoint]:
        for record in records[-MAX_HISTORY:]:
            alarmed = any((marked or None) == column for _, marked in record.marks)
            for m in (m for m in record.metrics if m.key == (name, column, None)):
                yield TracePoint(record.label, m.figure, m.low, m.high, alarmed)

    return Trace(name, column, tuple(points()))
