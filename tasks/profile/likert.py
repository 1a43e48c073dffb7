"""Likert scales: ratings with one set of answers that load on one rotated principal component."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.coded_sample import CodedSample
from tablesurvey.tasks.profile.results import LikertScale
from tablesurvey.tasks.stats.binning import category_codes
from tablesurvey.tasks.stats.linalg import eigenpairs

Answers = tuple[int | str, ...]

HIGHEST_RATINGS = (4, 5, 6, 7, 9, 10)
NEUTRAL = {"neither agree nor disagree", "neither", "undecided", "neutral"}
AGREEMENT = (
    *("strongly disagree", "disagree", "somewhat disagree", "slightly disagree"),
    *sorted(NEUTRAL),
    *("slightly agree", "somewhat agree", "agree", "strongly agree"),
)
WORDED = (AGREEMENT, ("never", "rarely", "seldom", "sometimes", "often", "very often", "always"))
MIN_ITEMS = MIN_ANSWERS = 3
MAX_ITEMS = 400
# People use every answer, whereas small counts, such as of rooms, thin out towards the top.
MIN_ANSWER_SHARE = 0.005
# The customary bars for a salient loading, and for a scale that is not "unacceptable".
MIN_LOADING, MIN_ALPHA = 0.4, 0.5
N_ROTATIONS = 50


def find_scales(coded: CodedSample) -> tuple[LikertScale, ...]:
    batteries: dict[object, list[int]] = defaultdict(list)
    used: dict[int, Answers] = {}
    for i, column in enumerate(coded.columns):
        if MIN_ANSWERS <= len(coded.counts[i]) <= max(HIGHEST_RATINGS):
            used[i] = tuple(coded.frame[column.key].drop_nulls().unique().sort())
            if column.kind in ("number", "category") and (battery := _battery(used[i])):
                batteries[battery].append(i)
    scales: list[LikertScale] = []
    for battery, items in batteries.items():
        if not MIN_ITEMS <= len(items) <= MAX_ITEMS:
            continue
        given = {_plain(answer) for i in items for answer in used[i]}
        answers = tuple(sorted(given, key=battery.index if isinstance(battery, tuple) else int))
        cells = [coded.frame[coded.columns[i].key] for i in items]
        ratings = np.array([_ratings(each, answers) for each in cells])
        if min(np.mean(ratings == place) for place in range(len(answers))) >= MIN_ANSWER_SHARE:
            scales += _scales([coded.columns[i].name for i in items], ratings, answers)
    return tuple(scales)


def _plain(answer: float | str) -> int | str:
    return answer.lower() if isinstance(answer, str) else int(answer)


def _battery(values: Answers) -> object:
    """What the items of one battery share: their highest rating, or their answers' wording."""
    if isinstance(values[0], str):
        return next((order for order in WORDED if {*map(_plain, values)} <= {*order}), None)
    is_rating = set(values) <= set(range(max(HIGHEST_RATINGS) + 1)) and values[0] in (0, 1, 2)
    return int(values[-1]) if is_rating and values[-1] in HIGHEST_RATINGS else None


def _ratings(cells: pl.Series, answers: Answers) -> np.ndarray:
    """Each answer's place, or NaN."""
    plain = cells.str.to_lowercase() if cells.dtype == pl.String else cells.cast(pl.Int64)
    codes = category_codes(plain, answers)
    return np.where(codes < len(answers), codes, np.nan)


def _scales(names: list[str], ratings: np.ndarray, answers: Answers) -> Iterator[LikertScale]:
    centred = np.nan_to_num(ratings - np.nanmean(ratings, axis=1, keepdims=True))
    if not centred.any(axis=1).all():
        return
    correlations = np.corrcoef(centred)
    variances, directions = eigenpairs(correlations)
    # The Marchenko-Pastur edge: the largest variance that unrelated items would show.
    kept = variances > (1 + math.sqrt(len(names) / ratings.shape[1])) ** 2
    if not kept.any():
        return
    loadings = varimax(directions[:, kept] * np.sqrt(variances[kept]))
    homes = np.where(np.abs(loadings).max(axis=1) >= MIN_LOADING, np.abs(loadings).argmax(1), -1)
    for home in dict.fromkeys(homes[homes >= 0].tolist()):
        members = np.flatnonzero(homes == home)
        if (n := len(members)) < MIN_ITEMS:
            continue
        signs = np.sign(loadings[members, home])
        signs *= np.sign(signs.sum()) or signs[0]
        mean = (signs @ correlations[np.ix_(members, members)] @ signs - n) / (n * (n - 1))
        if (alpha := n * mean / (1 + (n - 1) * mean)) >= MIN_ALPHA:
            items, turned = (
                tuple(names[i] for i in part) for part in (members, members[signs < 0])
            )
            yield LikertScale(items, turned, answers, round(float(alpha), 4))


def varimax(loadings: np.ndarray) -> np.ndarray:
    """Kaiser's rotation, after which each item loads on as few components as it can."""
    rotated = loadings
    for _ in range(N_ROTATIONS):
        gradient = loadings.T @ (rotated**3 - rotated * (rotated**2).mean(axis=0))
        left, _, right = np.linalg.svd(gradient)
        rotated = loadings @ left @ right
    return rotated
