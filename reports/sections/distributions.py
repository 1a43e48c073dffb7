"""Histograms and counts of values, as data for the charts in `charts.bars`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from tablesurvey.reports import text
from tablesurvey.reports.document import ACCENT, Chart, ChartRows, Sparkline
from tablesurvey.reports.words.ranges import bin_labels
from tablesurvey.reports.words.rules import value_name
from tablesurvey.reports.words.variables import FEW_VALUES
from tablesurvey.tasks.profile.results import ColumnProfile
from tablesurvey.tasks.rules import GroupHistogram, Trait
from tablesurvey.tasks.stats.binning import round_significant
from tablesurvey.tasks.stats.counts import share
from tablesurvey.tasks.table import Column, as_position

VERTICAL_HEIGHT, HORIZONTAL_BAND = 108, 19
THIN_BAR = 0.025  # of the axis, for a value that stands alone
MISSING, PRESENT, OTHERS = "(missing)", "(has a value)", "(all others)"

Ticks = tuple[tuple[float, str], ...]


@dataclass(frozen=True)
class Capacity:
    """How much a chart has room for."""

    n_characters: int  # of tick labels, with the spaces between them
    n_values: int


NARROW, WIDE = Capacity(26, 5), Capacity(38, 8)


@dataclass(frozen=True)
class Bars:
    labels: Sequence[str]
    totals: Sequence[float]  # of all rows
    counts: np.ndarray  # [bar, part]
    ticks: Ticks | None = None  # None for horizontal bars
    hidden: int | None = None  # a bar that counts towards the shares, but would dwarf the others
    open_ended: bool = False  # the last bar takes all beyond the last tick
    # For unevenly spaced values: each bar's middle, on an axis as long as the bars are many.
    middles: Sequence[float] = ()

    @property
    def tallest_share(self) -> float:
        return max(self.totals) / sum(self.totals)


def bar_chart(bars: Bars, parts: ChartRows, capacity: Capacity = WIDE) -> Chart:
    """Each of `parts` colours its column of the counts."""
    rows: list[dict[str, Any]] = [
        {"place": place, "label": label, "shown": place != bars.hidden, "total": n, "counts": each}
        for place, (label, n, each) in enumerate(
            zip(bars.labels, _compact(np.array(bars.totals)), _compact(bars.counts), strict=True)
        )
    ]
    if bars.ticks is not None:
        width = THIN_BAR * len(rows) if bars.middles else 1
        for row, middle in zip(rows, bars.middles or np.arange(len(rows)) + 0.5, strict=True):
            row |= {"middle": round(float(middle), 3), "width": width}
        fit = _spaced_ticks if bars.middles else fitting_ticks
        ticks = fit(bars.ticks, len(rows), capacity.n_characters)
        data = {"bars": rows, "parts": parts, "ticks": [{"x": x, "label": a} for x, a in ticks]}
        return Chart("bars.vertical", data, height=VERTICAL_HEIGHT)
    # Beside a bar stands its share of the rows that are coloured.
    coloured = bars.counts.sum(axis=1).tolist() if parts[0]["alone"] else bars.totals
    for row, n in zip(rows, coloured, strict=True):
        part = share(n, sum(coloured))
        row["figure"] = text.percent(part) if capacity == NARROW else text.count_and_share(n, part)
    height = HORIZONTAL_BAND * sum(row["shown"] for row in rows) + 4
    return Chart("bars.horizontal", {"bars": rows, "parts": parts}, height=height)


def word_chart(words: Sequence[tuple[str, float]]) -> Chart:
    rows = [
        {"place": place, "label": word, "share": round(part, 4), "figure": text.percent(part)}
        for place, (word, part) in enumerate(words[: WIDE.n_values])
    ]
    return Chart("bars.shares", {"bars": rows}, height=HORIZONTAL_BAND * len(rows) + 4)


def one_part(colour: str = ACCENT, alone: bool = False) -> ChartRows:
    return [{"place": 0, "colour": colour, "cluster": None, "lit": True, "alone": alone}]


def from_distribution(
    distribution: GroupHistogram,
    parts: Sequence[int] | None = None,
    capacity: Capacity = WIDE,
    featured: object = None,
) -> Bars | None:
    """The bars of every part or, if `parts` are given, of their sum. A `featured` value has one."""
    counts, values = distribution.counts, distribution.values
    totals = counts.sum(axis=1)
    if parts is not None:
        counts = counts[:, list(parts)].sum(axis=1, keepdims=True)
    if not totals[:-1].any() or not counts.any():
        return None
    if distribution.edges:
        labels, ticks = _ranges(distribution.edges)
        return Bars(
            labels, totals[:-1].tolist(), counts[:-1], ticks, open_ended=len(ticks) < len(labels)
        )
    if not values:
        return None
    column = distribution.column
    names = point_labels(values) if column.ordered else [value_name(column, v) for v in values]
    if column.ordered and len(values) > min(FEW_VALUES, capacity.n_values):
        middles = _middles(values)
        ticks = tuple(zip(middles or (np.arange(len(names)) + 0.5).tolist(), names, strict=True))
        n_bars = len(values)
        return Bars(names, totals[:n_bars].tolist(), counts[:n_bars], ticks, middles=middles)
    # One group's chart shows the values that are common in it, or in the table.
    interest = np.maximum(counts.sum(axis=1) / counts.sum(), totals / totals.sum() / 2)
    if featured in values:
        interest[values.index(featured)] = 2
    kept = sorted(np.argsort(-interest[: len(values)], kind="stable")[: capacity.n_values].tolist())
    others = [i for i in range(len(totals) - 1) if i not in kept]
    labelled = [*((names[i], [i]) for i in kept), (OTHERS, others), (MISSING, [len(totals) - 1])]
    shown = [(label, places) for label, places in labelled if totals[places].any()]
    return _horizontal(
        [(label, float(totals[places].sum())) for label, places in shown],
        np.array([counts[places].sum(axis=0) for _, places in shown]),
    )


def _middles(values: Sequence[Any]) -> list[float]:
    """Ascending values along an axis, or nothing if bars side by side already stand in place."""
    points = np.array([as_position(value) / 2 for value in values])  # halved against overflow
    middles = 0.5 + (points - points[0]) / np.ptp(points) * (len(points) - 1)
    is_even = np.allclose(np.diff(middles), 1, atol=0.1)  # as months are
    return [] if is_even else middles.round(3).tolist()


def sparkline(profile: ColumnProfile) -> Sparkline:
    """A histogram, or the commonest values. Names of single rows have no shape."""
    if histogram := profile.histogram:
        counts = [histogram.n_below, *histogram.counts, histogram.n_above]
        counts = counts[not histogram.n_below : None if histogram.n_above else -1]
    else:
        counts = [each.n_rows for each in profile.top if profile.kind in ("category", "boolean")]
    tallest = max(counts, default=0) or 1
    return Sparkline([n / tallest for n in counts], apart=not histogram)


def from_trait(trait: Trait, n_rows: float, n_others: float) -> Bars | None:
    """Two bars, for a group that stands out by missing cells, or by a value rare in the table."""
    if trait.share is None or trait.contrast_share is None:
        return None
    labels = {"missing": [MISSING, PRESENT], "present": [PRESENT, MISSING]}
    inside = n_rows * np.array([trait.share, 1 - trait.share])
    outside = n_others * np.array([trait.contrast_share, 1 - trait.contrast_share])
    names = labels.get(trait.kind, [value_name(trait.column, trait.value), OTHERS])
    return Bars(names, (inside + outside).tolist(), inside[:, None])


def from_profile(column: Column, profile: ColumnProfile) -> Bars | None:
    histogram = profile.histogram
    if histogram and any(histogram.counts) and profile.n_distinct > FEW_VALUES:
        edges = point_labels([column.value_at(edge) for edge in histogram.edges])
        shown = slice(0 if histogram.n_below else 1, None if histogram.n_above else -1)
        labels = bin_labels(edges, temporal=column.kind == "datetime")[shown]
        totals = [histogram.n_below, *histogram.counts, histogram.n_above][shown]
        ticks = tuple(enumerate(edges, int(histogram.n_below > 0)))
        return Bars(
            labels, totals, np.array(totals)[:, None], ticks, open_ended=histogram.n_above > 0
        )
    top = profile.top[: WIDE.n_values]
    if not top:
        return None
    pairs = [(value_name(column, entry.value), entry.n_rows) for entry in top]
    if profile.n_distinct > len(top):
        pairs.append((OTHERS, profile.n_present - sum(entry.n_rows for entry in top)))
    pairs += [(MISSING, profile.n_missing)] if profile.n_missing else []
    return _horizontal(pairs, np.array([[n] for _, n in pairs]))


def point_labels(points: Sequence[Any]) -> list[str]:
    """Points on an axis, with no more of a date than tells them apart."""
    if not isinstance(points[0], date | time):
        return [text.exact(round_significant(p, 12) if isinstance(p, float) else p) for p in points]
    labels = [text.value(point) for point in points]
    if isinstance(points[0], date):
        for _ in ("day", "month"):
            if all(label.endswith("-01") for label in labels):
                labels = [label.removesuffix("-01") for label in labels]
    if isinstance(points[0], datetime | time) and all(a.endswith(":00") for a in labels):
        labels = [label.removesuffix(":00") for label in labels]
    return labels


def _horizontal(pairs: Sequence[tuple[str, float]], counts: np.ndarray) -> Bars:
    labels, totals = [label for label, _ in pairs], [n for _, n in pairs]
    largest = int(counts.sum(axis=1).argmax())
    dwarfs = labels[largest] == OTHERS and len(labels) > 2
    return Bars(labels, totals, counts, hidden=largest if dwarfs else None)


def _compact(counts: np.ndarray) -> list[Any]:
    """Whole counts as integers, which take less room in the page."""
    rounded = counts.round(3)
    return (rounded.astype(np.int64) if (rounded % 1 == 0).all() else rounded).tolist()


# Every group's chart of a variable has the same labels.
@lru_cache(maxsize=256)
def _ranges(edges: tuple[Any, ...]) -> tuple[tuple[str, ...], Ticks]:
    marks = point_labels(edges)
    labels = bin_labels(marks, temporal=isinstance(edges[0], date | time))
    if isinstance(edges[0], int) and all(high - low == 1 for low, high in pairwise(edges)):
        # A bar for each whole number. The axis has no room for words.
        steps = (f"≤ {edges[0] - 1}", *marks[:-1], f"≥ {marks[-1]}")
        ticks = tuple((place + 0.5, step) for place, step in enumerate(steps))
        return (labels[0], *marks[:-1], labels[-1]), ticks
    return labels, tuple(enumerate(marks, 1))


def _spaced_ticks(ticks: Ticks, n_bars: int, n_characters: int) -> Ticks:
    """Of uneven ticks, the two outer ones and those between that collide with none."""
    room = (max(len(label) for _, label in ticks) + 2) * n_bars / n_characters
    kept = [ticks[0], ticks[-1]]
    for tick in ticks[1:-1]:
        if all(abs(tick[0] - x) >= room for x, _ in kept):
            kept.append(tick)
    return tuple(sorted(kept))


def _precision(label: str) -> float:
    """How far from round a label is: the place of its last digit that counts, where 5 is half."""
    whole, _, decimals = label.replace(",", "").partition(".")
    if label == "0":
        return -math.inf
    place = len(decimals) or len(whole.rstrip("0")) - len(whole)
    return place - label.rstrip("0,").endswith("5") / 2


@lru_cache(maxsize=256)
def fitting_ticks(ticks: Ticks, n_bars: int, n_characters: int) -> Ticks:
    """Evenly spaced ticks that do not collide, the roundest where there is a choice."""
    least = math.ceil((max(len(label) for _, label in ticks) + 2) * n_bars / n_characters)
    steps = range(least, max(least, min(2 * least, len(ticks) // 3)) + 1)
    options = [ticks[start::step] for step in steps for start in range(min(step, len(ticks)))]
    digits = {label: _precision(label) for _, label in ticks}

    def roughness(kept: Ticks) -> tuple[bool, float, float]:
        places = [digits[label] for _, label in kept]
        return len(kept) < 2, max(places), min(places)

    return min(options, key=roughness)
