"""The dip between two whole groups, seen along the direction that best tells them apart."""

import math

import numpy as np

from tablesurvey.tasks.clusters.embedding import Embedding
from tablesurvey.tasks.stats.dip_test import NO_DIP, Dip, find_dip
from tablesurvey.tasks.stats.linalg import squared_lengths

# Two Gaussians that fit better than one hump add a standard error to a dip at most, and a worse
# fit takes as much. They break even a little below a tie, since a hard cut understates their fit.
MIXTURE_GAIN = 15.0
MIXTURE_TIE = -0.03
# A bend in a chain of rows can look like a dip this deep.
BEND_DEPTH = 0.8
BEND_MIN_ROWS = 8
BEND_STEP_SHARE = 0.1


def dip_between(embedding: Embedding, first: np.ndarray, second: np.ndarray) -> Dip:
    points = embedding.points.take(np.concatenate([first, second]), axis=0)
    points -= _mean(points)
    direction, places = _discriminate(points, len(first), embedding.discreteness.blur)
    sides = places[: len(first)], places[len(first) :]
    low, high = map(_median, sides)
    move = _mean(points[len(first) :]) - _mean(points[: len(first)])
    step = embedding.discreteness.step_along(direction, move)
    dip = find_dip(places, low, high, step)
    if dip.strength <= 0:  # no fit of Gaussians could make a border of it
        return dip
    # Rows of discrete values leave the line by whole steps, which is no bend.
    if dip.depth < BEND_DEPTH and step < BEND_STEP_SHARE * (high - low):
        between = np.abs(places - (low + high) / 2) < (high - low) / 4
        if _bends(points, len(first), between, move / np.linalg.norm(move)):
            return NO_DIP
    bonus = MIXTURE_GAIN * (_mixture_lead(places, sides) - MIXTURE_TIE)
    return Dip(dip.strength + min(1.0, max(-1.0, bonus)), dip.depth)


def _discriminate(
    points: np.ndarray, n_first: int, blur: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's direction between the first centred points and the others, and their places on it.

    Each point is placed as if the direction had been fitted without it. Otherwise few rows in
    many dimensions would always show a dip.
    """
    n, n_dims = points.shape
    sides = np.full(n, n_first / n, dtype=np.float32)
    sides[:n_first] -= 1
    scatter = (points.T @ points).astype(np.float64)
    pull = sides @ points
    total = scatter.trace()
    within = max(total - float(pull @ pull) * n / (n_first * (n - n_first)), 0)
    scatter += n * blur
    # Shrunk towards a sphere, as if by one more row.
    scatter.flat[:: n_dims + 1] += within / n / n_dims + 1e-5 * total + 1e-12
    inverse = np.linalg.inv(scatter).astype(np.float32)
    direction = inverse @ pull
    leverages = np.einsum("ij,ij->i", points @ inverse, points)
    return direction, (points @ direction - leverages * sides) / np.maximum(1 - leverages, 0.1)


def _mixture_lead(places: np.ndarray, sides: tuple[np.ndarray, np.ndarray]) -> float:
    """Log-likelihood a row of a Gaussian for each side, less that of one Gaussian or a uniform."""
    shares = [len(side) / len(places) for side in sides]
    two = sum(
        p * math.log(_deviation(side) / p + 1e-12) for p, side in zip(shares, sides, strict=True)
    )
    one = min(
        _deviation(places), float(places.max() - places.min()) / math.sqrt(2 * math.pi * math.e)
    )
    return math.log(one) - two


def _bends(points: np.ndarray, n_first: int, between: np.ndarray, line: np.ndarray) -> bool:
    """Whether the rows between two groups go round the line that joins their centres."""
    if np.count_nonzero(between) < BEND_MIN_ROWS:
        return False
    along = points @ line
    off = squared_lengths(points) - along**2
    slack = 1e-4 * float(along @ along) / len(along)  # for rows that all lie on the line
    usual = max(_median(off[:n_first]), _median(off[n_first:])) + slack
    middle = _mean(points[between])
    on_both_sides = np.mean(off[between] <= usual) < 0.2
    on_one_side = middle @ middle - (middle @ line) ** 2 > off[between].mean() / 2 + slack
    return bool(on_both_sides or on_one_side)


# NumPy's own mean, deviation and median cost several times as much on the few rows of most tests.


def _mean(points: np.ndarray) -> np.ndarray:
    return np.full(len(points), 1 / len(points), dtype=np.float32) @ points


def _deviation(values: np.ndarray) -> float:
    centred = values - np.add.reduce(values) / len(values)
    return math.sqrt(centred @ centred / len(values))


def _median(values: np.ndarray) -> float:
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])
