"""Each group's mean of every number and share of its telling values, over all rows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from tablesurvey.tasks.ingest.names import suggests_no_total
from tablesurvey.tasks.rules.bins import N_BARS, Bins
from tablesurvey.tasks.rules.counts import Counts
from tablesurvey.tasks.rules.results import GroupMeans, Relevance
from tablesurvey.tasks.rules.traits import MIN_SEPARATION, Medians
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS
from tablesurvey.tasks.table import Table, as_position

MAX_VALUES = 3  # of one category
# An amount is seldom negative, and varies by a good part of its size, as no year or height does.
MAX_NEGATIVE_SHARE = 0.25
MIN_VARIATION = 0.2
MIN_SHARE_ABOVE_ONE = 0.01


def compare_means(
    table: Table,
    sample: Sample,
    counts: Counts,
    relevance: Sequence[Relevance],
    groups: np.ndarray,
) -> tuple[GroupMeans, ...]:
    """In the order of `relevance`.

    `groups` has each row's place from 0, or -1, and `counts` a last group for those rows.
    """
    numbers = [b for b in counts.bins if b.column.kind == "number"]
    if any(b.min_rows > 1 for b in numbers):
        found = [*_medians(sample, counts, groups[sample.index])]
    else:
        found = [*_means(table, sample, numbers, groups, len(counts.sizes))]
    for bins, by_bin in zip(counts.bins, counts.tables, strict=True):
        found += _shares(bins, by_bin, counts.sizes)
    ranks = {each.variable: rank for rank, each in enumerate(relevance)}
    return tuple(sorted(found, key=lambda means: ranks[means.column.name]))


def _means(
    table: Table, sample: Sample, numbers: Sequence[Bins], groups: np.ndarray, n_groups: int
) -> Iterator[GroupMeans]:
    """Of the finite values."""
    sampled = {b: x for b in numbers if len(x := _finite(b.column.floats(sample.frame)))}
    # Sums of huge values would overflow, and a power of two divides without rounding.
    units = [2.0 ** (math.frexp(np.abs(x).max())[1] - 1) for x in sampled.values()]
    weights = table.weights()
    n_rows, sums = np.zeros((2, len(sampled), n_groups))
    for place, block in table.blocks([b.column for b in sampled]):
        members = groups[place] == np.array([*range(n_groups - 1), -1], np.int16)[:, None]
        weighted = members * (1.0 if weights is None else weights[place])
        sizes = weighted.sum(axis=1)
        for i, bins in enumerate(sampled):
            x = bins.column.floats(block) / units[i]
            known = np.isfinite(x)
            n_rows[i] += sizes if known.all() else weighted @ known
            x[~known] = 0
            sums[i] += weighted @ x
    for (bins, x), unit, n, total in zip(sampled.items(), units, n_rows, sums, strict=True):
        mean, spread = total.sum() / n.sum(), float(np.std(x / unit))
        means = total / np.where(n > 0, n, 1)
        is_amount = (
            0 < MIN_VARIATION * mean <= spread
            and np.mean(x < 0) <= MAX_NEGATIVE_SHARE
            and np.mean(x > 1) > MIN_SHARE_ABOVE_ONE  # not a proportion
            and len(np.unique(x)) > N_BARS  # nor a rating
            and not suggests_no_total(bins.column.name)
        )
        yield GroupMeans(
            bins.column,
            "mean",
            None,
            by_group=tuple(float(means[g] * unit) if n[g] else None for g in range(n_groups - 1)),
            departures=_departures((means - mean) * (n > 0), spread),
            n_rows=tuple(n[:-1].tolist()),
            overall=float(mean * unit),
            total_shares=tuple((total[:-1] / total.sum()).tolist()) if is_amount else (),
        )


def _finite(x: np.ndarray) -> np.ndarray:
    return x[np.isfinite(x)]


def _medians(sample: Sample, counts: Counts, sampled: np.ndarray) -> Iterator[GroupMeans]:
    """What a private survey shows instead, since one far row can set a mean."""
    medians, n_groups = Medians(sample, counts.bins), len(counts.sizes) - 1
    members = [np.flatnonzero(sampled == group)[:ESTIMATE_ROWS] for group in range(n_groups)]
    for bins, by_bin in zip(counts.bins, counts.tables, strict=True):
        if bins.column.kind != "number":
            continue
        found = (medians.of(bins, rows) for rows in members)
        by_group = tuple(None if x is None else as_position(x) for x in found)
        if not any(x is not None for x in by_group):
            continue
        x = _finite(bins.column.floats(sample.frame)).clip(*bins.limits)
        unit = float(np.abs(x).max()) or 1
        centre = float(np.median(x / unit))
        offsets = [0 if median is None else median / unit - centre for median in (*by_group, None)]
        departures = _departures(np.array(offsets), float(np.std(x / unit)))
        n_rows = tuple(by_bin[:-1, :-1].sum(axis=0).tolist())
        yield GroupMeans(bins.column, "median", None, by_group, departures, n_rows, None)


def _shares(bins: Bins, counts: np.ndarray, sizes: np.ndarray) -> Iterator[GroupMeans]:
    """From counts as [bin, group]: the values whose shares differ most, and missing if it does."""
    shares, overall = counts / np.where(sizes > 0, sizes, 1), counts.sum(axis=1) / sizes.sum()
    variances = ((shares - overall[:, None]) ** 2 @ sizes / sizes.sum()).round(12)
    n_values = 1 if len(bins.values) == 2 else MAX_VALUES
    # Of two values one says all, and the later reads better: yes rather than no.
    by_name = sorted(range(len(bins.values)), key=lambda i: str(bins.values[i]), reverse=True)
    chosen = sorted(by_name, key=lambda i: -variances[i])[:n_values]
    if np.ptp(shares[-1, :-1]) >= MIN_SEPARATION:
        chosen.append(-1)
    for i in chosen:
        spread = math.sqrt(max(overall[i] * (1 - overall[i]), 0))
        yield GroupMeans(
            bins.column,
            "missing" if i < 0 else "value",
            None if i < 0 else bins.values[i],
            by_group=tuple(shares[i, :-1].tolist()),
            departures=_departures(shares[i] - overall[i], spread),
            n_rows=tuple(counts[i, :-1].tolist()),
            overall=float(overall[i]),
        )


def _departures(differences: np.ndarray, spread: float) -> tuple[float, ...]:
    """Rounded, so as not to give away the figure of all rows, which privacy withholds."""
    return tuple((differences[:-1] / (spread or math.inf)).round(1).tolist())
