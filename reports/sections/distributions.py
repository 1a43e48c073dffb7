"""Histograms and counts of values, as data for the charts in `charts.bars`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import pairwise
from typing import Any

import numpy as np

from tablesurvey.reports import text
from tablesurvey.reports.document import ACCENT, Chart, Rows
from tablesurvey.tasks.profile.results import ColumnProfile
from tablesurvey.tasks.rules import Distribution
from tablesurvey.tasks.rules.rounding import as_point
from tablesurvey.tasks.table import Column

MOST_VALUES = 7
UPRIGHT_HEIGHT, LEVEL_BAND = 108, 19
# How many characters of tick labels, with the gaps between them, fit under a chart.
NARROW, WIDE = 26, 46
MISSING, OTHERS = "(missing)", "(all others)"


@dataclass(frozen=True)
class Bars:
    labels: list[str]
    totals: Sequence[float]  # of all rows
    counts: np.ndarray  # [bar, part]
    ticks: list[tuple[float, str]] | None = None  # None for bars that lie level


def bar_chart(bars: Bars, parts: Rows, room: int = WIDE) -> Chart:
    """Each of `parts` colours its column of the counts."""
    total = sum(bars.totals) or 1
    whole = bars.counts.round().astype(np.int64)
    counts = (whole if np.array_equal(whole, bars.counts) else bars.counts.round(3)).tolist()
    rows: list[dict[str, Any]] = [
        {
            "place": place,
            "label": label,
            "share": round(n / total, 5),
            "counts": counts[place],
            "tip": f"{label}: {text.count(n, 'row')} in all ({text.percent(n / total)})",
        }
        for place, (label, n) in enumerate(zip(bars.labels, bars.totals, strict=True))
    ]
    if bars.ticks is not None:
        data = {"bars": rows, "parts": parts, "ticks": _fitting(bars.ticks, len(rows), room)}
        return Chart("bars.upright", data, height=UPRIGHT_HEIGHT)
    # Beside a bar stands the share of the rows that are coloured.
    coloured = bars.counts.sum(axis=1).tolist() if parts[0]["alone"] else bars.totals
    for row, n in zip(rows, coloured, strict=True):
        share = text.percent(n / (sum(coloured) or 1))
        row["figure"] = share if room == NARROW else f"{text.count(n)} ({share})"
    return Chart("bars.level", {"bars": rows, "parts": parts}, height=LEVEL_BAND * len(rows) + 4)


def one_part(colour: str = ACCENT, alone: bool = False) -> Rows:
    return [{"place": 0, "colour": colour, "cluster": None, "lit": True, "alone": alone}]


def from_distribution(
    distribution: Distribution, parts: Sequence[int] | None = None, missing_only: bool = False
) -> Bars | None:
    """The bars of every part or, if `parts` are given, of their sum."""
    totals = distribution.counts.sum(axis=1)
    counts = distribution.counts
    if parts is not None:
        counts = counts[:, list(parts)].sum(axis=1, keepdims=True)
    if missing_only:
        both = np.stack([counts[:-1].sum(axis=0), counts[-1]])
        return Bars(["has a value", MISSING], [totals[:-1].sum(), totals[-1]], both)
    if distribution.edges:
        labels, ticks = _ranges(distribution.edges, distribution.values)
        return Bars(labels, totals[:-1].tolist(), counts[:-1], ticks)
    if not distribution.values:
        return None
    # One group's chart shows the values that are common in it, or in the table.
    shares = counts.sum(axis=1) / (counts.sum() or 1)
    interest = np.maximum(shares, totals / totals.sum() / 2)[: len(distribution.values)]
    kept = np.sort(np.argsort(-interest, kind="stable")[: _n_shown(len(interest))]).tolist()
    others = [i for i in range(len(totals) - 1) if i not in kept]
    labelled = [(text.value(distribution.values[i]), [i]) for i in kept]
    labelled += [(OTHERS, others), (MISSING, [len(totals) - 1])]
    shown = [(label, places) for label, places in labelled if totals[places].sum() > 0]
    return Bars(
        [label for label, _ in shown],
        [float(totals[places].sum()) for _, places in shown],
        np.array([counts[places].sum(axis=0) for _, places in shown]),
    )


def from_profile(column: Column, profile: ColumnProfile) -> Bars | None:
    histogram = profile.histogram
    if histogram and profile.n_distinct > MOST_VALUES:
        edges = point_labels([as_point(column, edge) for edge in histogram.edges])
        labels = [f"{low} to under {high}" for low, high in pairwise(edges)]
        totals = list(histogram.counts)
        if histogram.n_below:
            labels, totals = [f"under {edges[0]}", *labels], [histogram.n_below, *totals]
        if histogram.n_above:
            labels, totals = [*labels, f"{edges[-1]} or more"], [*totals, histogram.n_above]
        ticks = [(float(x), edge) for x, edge in enumerate(edges, int(histogram.n_below > 0))]
        return Bars(labels, totals, np.array(totals)[:, None], ticks)
    top = profile.top[: _n_shown(profile.n_distinct)]
    if not top:
        return None
    pairs = [(text.value(entry.value), entry.n_rows) for entry in top]
    if profile.n_distinct > len(top) and column.kind not in ("text", "identifier", "nested"):
        pairs.append((OTHERS, profile.n_present - sum(entry.n_rows for entry in top)))
    pairs += [(MISSING, profile.n_missing)] if profile.n_missing else []
    totals = [n for _, n in pairs]
    return Bars([label for label, _ in pairs], totals, np.array(totals)[:, None])


def point_labels(points: Sequence[Any]) -> list[str]:
    """Points on an axis, with no more of a date than tells them apart."""
    labels = [_point_label(point) for point in points]
    if isinstance(points[0], date | datetime):
        for _ in ("day", "month"):
            if all(label.endswith("-01") for label in labels):
                labels = [label.removesuffix("-01") for label in labels]
    if isinstance(points[0], datetime | time) and all(a.endswith(":00") for a in labels):
        labels = [label.removesuffix(":00") for label in labels]
    return labels


def _point_label(point: object) -> str:
    if isinstance(point, int | float) and 10_000 <= abs(point) < 1e15 and point == int(point):
        return f"{point:,.0f}"
    return text.value(point)


def _n_shown(n_values: int) -> int:
    return n_values if n_values <= MOST_VALUES else MOST_VALUES - 1


def _ranges(
    edges: Sequence[Any], steps: Sequence[Any]
) -> tuple[list[str], list[tuple[float, str]]]:
    if steps:
        labels = point_labels(steps)
        return labels, [(place + 0.5, label) for place, label in enumerate(labels)]
    marks = point_labels(edges)
    inner = [f"{low} to under {high}" for low, high in pairwise(marks)]
    labels = [f"under {marks[0]}", *inner, f"{marks[-1]} or more"]
    return labels, [(float(x), mark) for x, mark in enumerate(marks, 1)]


def _fitting(ticks: list[tuple[float, str]], n_bars: int, room: int) -> Rows:
    """Evenly spaced ticks that do not collide, the roundest where there is a choice."""
    longest = max(len(label) for _, label in ticks)
    step = -(-(longest + 2) * n_bars // room)
    step = min((s for s in (1, 2, 4, 5, 10) if s >= step), default=step)
    options = [ticks[start::step] for start in range(min(step, len(ticks)))]
    best = min(options, key=lambda kept: np.mean([len(label.rstrip("0,")) for _, label in kept]))
    margin = longest / 2 / room * n_bars
    return [
        {"x": x, "label": label, "align": "right" if x > n_bars - margin / 2 else "center"}
        for x, label in best
    ]
