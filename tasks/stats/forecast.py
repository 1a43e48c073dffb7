"""The range in which a series' next value should lie, given its level, trend and season."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

MIN_VALUES = 3
# A few errors say little of their spread, and Student's t would then allow anything.
PRIOR_FREEDOM = 3


@dataclass(frozen=True)
class Forecast:
    """An entry for each series, which is NaN where it has too few values."""

    centre: np.ndarray
    low: np.ndarray
    high: np.ndarray


def forecast(
    values: np.ndarray,
    noise: np.ndarray | float = 0.0,
    seasons: Sequence[int] = (),
    outside: np.ndarray | float = 0.002,
) -> Forecast:
    """Predict the next step of each series, by whichever simple model did best on its past.

    The models are the median, the last value, that with a drift, and the seasonal naive ones.

    Args:
        values: [step, series], oldest first, with NaN where a step has no value.
        noise: The least standard error of each series, such as that of sampling.
        seasons: The lengths of the cycles to try, in steps. A single one is taken as certain, so
            the range reaches to what the last cycle did even before that can be tested.
        outside: The share of values that should fall outside their range.

    Returns:
        The predictions and their ranges.

    Examples:
        >>> found = forecast(np.array([[10.0], [20.0], [30.0], [40.0]]), noise=1)
        >>> float(found.centre[0]), bool(found.low[0] > 40)
        (50.0, True)
    """
    series = np.vstack([values, np.full(values.shape[1], np.nan)])
    centre, reach = np.full((2, values.shape[1]), np.inf)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # a series may have no value at all
        for predicted, n_steps, n_fitted in _models(series, seasons):
            squares = np.square(series - predicted) / n_steps
            freedom = np.isfinite(squares).sum(axis=0) - n_fitted
            error = np.sqrt(np.nansum(squares, axis=0) / freedom * n_steps[-1] + np.square(noise))
            own = error * -special.stdtrit(freedom.clip(1) + PRIOR_FREEDOM, np.divide(outside, 2))
            better = (freedom >= MIN_VALUES - 1) & np.isfinite(predicted[-1]) & (own < reach)
            centre, reach = np.where(better, predicted[-1], centre), np.where(better, own, reach)
        centre[~np.isfinite(reach)] = np.nan
        low = high = centre
        if len(seasons) == 1 and seasons[0] <= len(values):
            again = values[-seasons[0]]
            near = np.where(np.isfinite(again) & (len(values) <= seasons[0] + 2), again, centre)
            low, high = np.minimum(centre, near), np.maximum(centre, near)
        return Forecast(centre, low - reach, high + reach)


def _models(
    series: np.ndarray, seasons: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Each step's prediction, the steps over which it reaches, and the parameters fitted."""
    steps = np.arange(len(series))[:, None]
    known = np.maximum.accumulate(np.where(np.isfinite(series), steps, 0), axis=0)
    last = _lagged(np.take_along_axis(series, known, axis=0), 1)
    n_steps, one = steps - _lagged(known, 1), np.ones_like(series)
    yield last, n_steps, 0
    yield np.nanmedian(series, axis=0) * one, one, 1
    yield last + np.nanmedian((series - last) / n_steps, axis=0) * n_steps, n_steps, 1
    for season in seasons:
        yield _lagged(series, season), one, 0
        yield last + _lagged(series - last, season), n_steps, 0


def _lagged(series: np.ndarray, lag: int) -> np.ndarray:
    return np.vstack([np.full((lag, series.shape[1]), np.nan), series])[: len(series)]


def relative_change(before: float, after: float) -> float | None:
    """The change as a share of what was, or None unless both are amounts and there was some."""
    return after / before - 1 if before > 0 and after >= 0 else None
