"""Exact statistics of a number column."""

import math
import sys

import numpy as np

from tablesurvey.tasks.profile.cells import ColumnScan, tidy
from tablesurvey.tasks.profile.histogram import number_histogram
from tablesurvey.tasks.profile.point_masses import find_heaps, find_outliers
from tablesurvey.tasks.profile.results import (
    N_TOP,
    ColumnProfile,
    NumberSummary,
    Quantiles,
    ValueCount,
)
from tablesurvey.tasks.profile.tally import Tally, tally_cells

QUANTILE_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)
# Values summed at a time, so that a long column needs no temporaries of its own length.
CHUNK = 1 << 18


def profile_numbers(cells: ColumnScan) -> ColumnProfile:
    column = cells.column
    whole, n_missing = tally_cells(cells)
    first = int(len(whole) > 0 and whole.values[0] == -np.inf)
    last = len(whole) - int(len(whole) > 0 and whole.values[-1] == np.inf)
    n_infinite = tidy(whole[:first].n_rows + whole[last:].n_rows)
    counts = (column.name, column.kind, whole.n_rows, n_missing, len(whole), n_infinite)
    tally = whole[first:last]
    if not len(tally):
        return ColumnProfile(*counts)
    mean, std, skewness = _moments(tally)
    zero = slice(*(np.searchsorted(tally.values, 0, side) for side in ("left", "right")))
    return ColumnProfile(
        *counts,
        minimum=tally.values[0].item(),
        maximum=tally.values[-1].item(),
        mean=mean,
        top=tuple(
            ValueCount(tally.values[i].item() + 0, tidy(tally.counts[i]))
            for i in tally.commonest(N_TOP)
        ),
        histogram=number_histogram(tally),
        numbers=NumberSummary(
            std=std,
            skewness=skewness,
            quantiles=_quantiles(tally),
            n_zero=tally[zero].n_rows,
            n_negative=tally[: zero.start].n_rows,
            point_masses=find_heaps(tally),
            outliers=find_outliers(tally),
        ),
    )


def _is_frequency(tally: Tally) -> bool:
    """Whether counts stand for whole rows. Fractional weights have no `n - 1` and no row order."""
    return tally.counts.dtype.kind != "f" or bool(np.all(tally.counts == tally.counts.round()))


def _moments(tally: Tally) -> tuple[float, float | None, float | None]:
    """Mean, sample standard deviation and skewness (m3 / m2^1.5), safe at 1e300 and 1e-300."""
    low, high, n = float(tally.values[0]), float(tally.values[-1]), tally.n_rows
    if low == high:
        return low, 0.0 if n > 1 else None, None
    scale = math.ldexp(1, math.frexp(max(-low, high))[1] - 1)  # a power of two loses no digit
    chunks = [tally[start : start + CHUNK] for start in range(0, len(tally), CHUNK)]
    mean = math.fsum((part.values / scale * part.counts).sum() for part in chunks) / n
    m2 = m3 = 0.0
    for part in chunks:
        deviations = part.values / scale - mean
        squares = deviations * deviations * (part.counts / n)
        m2 += float(squares.sum())
        m3 += float((squares * deviations).sum())
    std = math.sqrt(m2 * n / (n - 1) if _is_frequency(tally) else m2) * scale
    skewness = m3 / m2**1.5 if m2**1.5 > 0 else None
    return min(max(mean * scale, low), high), min(std, sys.float_info.max), skewness


def _quantiles(tally: Tally) -> Quantiles:
    """Interpolated between neighbouring rows, as in NumPy; under fractional weights, not."""
    if not _is_frequency(tally):
        return Quantiles(*map(float, tally.values[tally.locate(*QUANTILE_SHARES)]))
    fraction, row = np.modf(np.multiply(QUANTILE_SHARES, tally.n_rows - 1))
    rows = np.array([row, row + (fraction > 0)], dtype=tally.reach.dtype)
    places = np.searchsorted(tally.reach, rows, side="right").clip(max=len(tally) - 1)
    below, above = tally.values[places].astype(float)
    return Quantiles(*(below * (1 - fraction) + above * fraction).clip(below, above).tolist())
