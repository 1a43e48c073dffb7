"""Point masses and outliers in a number column: caps, missing-value codes, defaults and typos."""

import math
import re
from typing import Literal

import numpy as np

from tablesurvey.tasks.profile.results import Outliers, PointMass, ValueCount
from tablesurvey.tasks.stats.counts import ValueCounts, as_count

# With fewer distinct values a column is a scale or a count, where any value may dominate.
MIN_DISTINCT = 12
MIN_MASS_ROWS = 5
# A point mass has this many times the rows of its busiest neighbour, and exceeds chance by as many
# standard deviations.
MASS_RATIO = 3
N_NEIGHBOURS = 5
# The least share of the rows in a point mass: at an end of the range, inside it, and inside it
# with the ratio squared, as an imputed mean has among measurements.
MIN_END_SHARE = 0.002
MIN_INSIDE_SHARE = 0.05
MIN_SHARP_SHARE = 0.02
# Outliers are at most this share of the rows; more are a population of their own.
MAX_OUTLIER_SHARE = 0.02
MAX_OUTLIER_VALUES = 200
# Their distance must dwarf the spread of this many values before it, or it is only a long tail.
TAIL_VALUES = 10
TAIL_RATIO = 5
# The tail's weight is estimated from so many rows and values. With these log odds against
# such a tail, half the distance is enough.
TAIL_ROWS, MIN_TAIL_VALUES = 30, 5
MIN_SURPRISE = math.log(100)
# On a log scale, rows that thin out evenly towards zero have a tail of weight 1.
MAX_TAIL_ABOVE_ZERO = 0.5
# The ends of amounts, shares and percentages, and the share of rows that may stray past them.
LIMITS = (("bottom", 0), ("top", 1), ("top", 100))
MAX_STRAY_SHARE = 0.01
NINES = re.compile(r"-?9{2,}(\.9+|\.0)?")

End = Literal["bottom", "top"]
ENDS: tuple[End, End] = ("bottom", "top")


def find_point_masses(counted: ValueCounts) -> tuple[PointMass, ...]:
    if len(counted) < 3 or counted.counts.max() < 2:
        return ()
    found = [_mass_at_end(_from_end(counted, end), end) for end in ENDS] + [_mass_inside(counted)]
    return tuple(mass for mass in found if mass)


def find_outliers(counted: ValueCounts) -> tuple[Outliers, ...]:
    if len(counted) < MIN_DISTINCT:
        return ()
    # The far end of the rest is taken short of the other side's own outliers.
    low, high = counted.values[counted.locate(MAX_OUTLIER_SHARE, 1 - MAX_OUTLIER_SHARE)]
    found = (
        _past_limit(_from_end(counted, end), end)
        or _outliers(_from_end(counted, end), float(far_end), counted.n_rows)
        for end, far_end in zip(ENDS, (high, low), strict=True)
    )
    return tuple(outliers for outliers in found if outliers)


def _from_end(counted: ValueCounts, end: End) -> ValueCounts:
    """The values from that end inwards."""
    return counted if end == "bottom" else counted[::-1]


def _stands_out(n_rows: float, n_expected: float) -> bool:
    return n_rows >= max(
        MIN_MASS_ROWS, MASS_RATIO * n_expected, n_expected + MASS_RATIO * math.sqrt(n_rows)
    )


def _mass_at_end(inwards: ValueCounts, end: End) -> PointMass | None:
    value, n_rows = inwards.values[0].item(), as_count(inwards.counts[0])
    if _lies_apart(inwards):
        return PointMass(value, n_rows, end, nearest=inwards.values[1].item())
    if len(inwards) < MIN_DISTINCT or n_rows < MIN_END_SHARE * inwards.n_rows:
        return None
    if (end, value) == ("bottom", 1) and inwards.values[1] == 2:
        return None  # a count of things, of which one is the usual number
    counts = inwards.counts[1 : 1 + N_NEIGHBOURS].astype(float)
    # Counts that fall away steadily, as of visits or orders, peak at their end by nature.
    expected = max(counts.max(), counts[0] * min(counts[0] / counts[1], MASS_RATIO))
    if _stands_out(n_rows, expected) and not _has_rivals(inwards, 0):
        return PointMass(value, n_rows, end, nearest=None)
    return None


def _lies_apart(inwards: ValueCounts) -> bool:
    """Whether the first value repeats at a distance from the others that no tail explains."""
    value, nearest, following, far_end = map(float, inwards.values[[0, 1, 2, -1]])
    distance, rest = abs(nearest - value), abs(far_end - nearest)
    n_rows = inwards.counts[0]
    if n_rows < 2 or distance < MASS_RATIO * abs(following - nearest):
        return False
    if NINES.fullmatch(str(value)):
        return distance >= rest / 4
    if n_rows < MIN_MASS_ROWS or len(inwards) < MIN_DISTINCT:
        return False
    if value == 0:  # the usual stand-in for a measurement not taken, so it need not lie as far
        lower, upper = map(float, inwards.values[1:][inwards[1:].locate(0.25, 0.75)])
        return distance >= abs(upper - lower) > 0 or _stops_short_of_zero(inwards)
    return distance >= rest


def _stops_short_of_zero(inwards: ValueCounts) -> bool:
    """Whether a few zeros lie below amounts that die out well before they reach it."""
    values = inwards.values[1 : 2 + MIN_TAIL_VALUES].astype(float)
    is_rare = inwards.counts[0] <= MAX_OUTLIER_SHARE * inwards.n_rows
    if not is_rare or values[0] <= 0 or values[0] < values[MASS_RATIO] - values[0]:
        return False
    tail = inwards[1 : 2 + TAIL_ROWS]
    return _tail_weight(-np.log(tail.values.astype(float)), tail.counts)[0] <= MAX_TAIL_ABOVE_ZERO


def _mass_inside(counted: ValueCounts) -> PointMass | None:
    if len(counted) < MIN_DISTINCT:
        return None
    place = 1 + int(counted.counts[1:-1].argmax())
    n_rows = as_count(counted.counts[place])
    if n_rows < MIN_SHARP_SHARE * counted.n_rows or _has_rivals(counted, place):
        return None
    before = counted.counts[max(0, place - N_NEIGHBOURS) : place]
    after = counted.counts[place + 1 : place + 1 + N_NEIGHBOURS]
    busiest = float(np.append(before, after).max())
    if min(len(before), len(after)) == 1:  # an end squeezes a peak, so it must be sharper there
        busiest = max(busiest, float(before[-1]) + float(after[0]))
    if _stands_out(
        n_rows, busiest * (MASS_RATIO if n_rows < MIN_INSIDE_SHARE * counted.n_rows else 1)
    ):
        return PointMass(counted.values[place].item(), n_rows, "inside", nearest=None)
    return None


def _has_rivals(counted: ValueCounts, place: int) -> bool:
    """Whether other values stand out too, as round numbers and list prices do."""
    inner = counted.counts[1:-1]
    rivals = np.flatnonzero(inner > counted.counts[place] / MASS_RATIO) + 1
    if len(rivals) > len(counted) / 4:  # they are the body of the column, not spikes in it
        return 0 < place < len(counted) - 1
    beside = np.maximum(counted.counts[rivals - 1], counted.counts[rivals + 1])
    spikes = counted.counts[rivals] >= np.maximum(MIN_MASS_ROWS, MASS_RATIO * beside.astype(float))
    return int(np.count_nonzero(spikes & (rivals != place))) >= 2


def _past_limit(inwards: ValueCounts, end: End) -> Outliers | None:
    """A few rows beyond a natural limit, on which more rows stop than pass it."""
    head = inwards[:MAX_OUTLIER_VALUES]
    for limit in (limit for side, limit in LIMITS if side == end):
        for place in np.flatnonzero(head.values[1:] == limit) + 1:
            n_beyond = head[:place].n_rows
            is_few = n_beyond <= MAX_STRAY_SHARE * inwards.n_rows
            # A share has many values from 0 up to its limit, and none below.
            is_scale = len(inwards) - place >= MIN_DISTINCT // 2 and inwards.values[-1] >= 0
            if (
                is_few
                and is_scale
                and head.counts[place] >= max(MIN_MASS_ROWS, MASS_RATIO * n_beyond)
            ):
                return Outliers(_first(inwards), n_beyond, limit, is_limit=True)
    return None


def _outliers(inwards: ValueCounts, far_end: float, n_rows: float) -> Outliers | None:
    n_values = min(MAX_OUTLIER_VALUES, len(inwards) - TAIL_VALUES - 1)
    head = inwards[: n_values + TAIL_ROWS + 1]
    values = head.values / 2  # halved, so differences are finite
    n_beyond = np.cumsum(inwards.counts[:n_values])
    is_few = n_beyond <= max(1, MAX_OUTLIER_SHARE * n_rows)
    nearest = values[1 : n_values + 1]
    distances, ranges = np.abs(nearest - values[:n_values]), np.abs(far_end / 2 - nearest)
    spreads = np.abs(values[TAIL_VALUES + 1 :][:n_values] - nearest)
    is_far = is_few & (distances > ranges) & (distances / TAIL_RATIO > spreads)
    is_apart = is_few & (distances > ranges / 2)
    # A heavy tail is exponential on the logs of amounts, or else of distances from the far end.
    with np.errstate(all="ignore"):
        if min(values.min(), far_end) > 0:
            logs = np.log(values) * np.sign(values[0] - values[-1])
            log_ranges = np.abs(np.log(far_end / 2) - np.log(nearest))
            is_apart |= is_few & (-np.diff(logs)[:n_values] > log_ranges / 2)
        else:
            logs = np.log(np.abs(values - far_end / 2))
        odds = {cut: _surprise(logs, head.counts, cut) for cut in np.flatnonzero(is_apart).tolist()}
    errors = {cut: surprise for cut, surprise in odds.items() if surprise >= MIN_SURPRISE}
    cut = max(errors or np.flatnonzero(is_far).tolist(), default=None)
    if cut is None:
        return None
    last = inwards.values[cut + 1].item()
    return Outliers(_first(inwards), as_count(n_beyond[cut]), last, errors.get(cut))


def _surprise(logs: np.ndarray, counts: np.ndarray, cut: int) -> float:
    """The log odds against so wide a gap after this value, in the tail that the next ones show.

    In an exponential tail, the gap after the i-th value times i is exponential too (Rényi). Any
    gap might have been the one, so the i-th gets a share 1/i² of the chance.
    """
    i = cut + 1
    weight, n_rows = _tail_weight(logs[i:], counts[i:], n_beyond=i)
    surprise = n_rows * np.log1p(i * (logs[cut] - logs[i]) / (weight * n_rows)) - 2 * math.log(i)
    return float(np.nan_to_num(surprise))


def _tail_weight(logs: np.ndarray, counts: np.ndarray, n_beyond: int = 0) -> tuple[float, float]:
    """Hill's estimator, the mean excess of the outermost logs, and the rows that it rests on.

    It is censored at the first value, past which `n_beyond` more lie.
    """
    n = int(np.searchsorted(np.cumsum(counts), TAIL_ROWS)) + 1
    n = min(max(n, MIN_TAIL_VALUES), len(logs) - 1)
    excesses, n_rows = logs[:n] - logs[n], float(counts[:n].sum())
    return (excesses @ counts[:n] + n_beyond * excesses[0]) / n_rows, min(TAIL_ROWS, n_rows)


def _first(inwards: ValueCounts) -> ValueCount:
    return ValueCount(inwards.values[0].item(), as_count(inwards.counts[0]))
