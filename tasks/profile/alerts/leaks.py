"""Columns that give the target away, and so were probably filled in after it was known."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.results import Case
from tablesurvey.tasks.profile.coded_sample import CodedSample
from tablesurvey.tasks.stats.counts import as_count, simpson_index
from tablesurvey.tasks.stats.dependencies import majority_counts
from tablesurvey.tasks.table import Column, Table

# The share of the target's variation that one column must account for.
MIN_CLASS_SCORE = 0.8
MIN_NUMBER_SCORE = 0.95
MIN_ROWS = 30
# A number with this few values is a set of classes.
MAX_CLASSES = 10
N_BINS = 50
MAX_CONFIRMED = 40
# A number of which one value, or none, fills this share of the rows may be a flag in disguise.
MIN_FLAG_SHARE = 0.25


def leaks(table: Table, coded: CodedSample, target: str, n_target_rows: float) -> Iterator[Case]:
    names = [column.name for column in coded.columns]
    if target not in names:
        return
    t = names.index(target)
    rows = np.flatnonzero(coded.codes[t] >= 0)
    graded = coded.columns[t].ordered and len(coded.counts[t]) > MAX_CLASSES
    outcome = (coded.ranks(t) if graded else coded.codes[t])[rows]
    if len(rows) - coded.counts[t].max() < MIN_ROWS / 3 or len(rows) < MIN_ROWS:
        return
    scores = np.array([_score(coded, i, rows, outcome) for i in range(len(names))])
    scores[t] = 0
    for i in np.argsort(-scores, kind="stable")[:MAX_CONFIRMED].tolist():
        pair, score = (names[i], target), float(scores[i])
        if graded and score >= MIN_NUMBER_SCORE:
            yield Case("leak", pair, n_target_rows, n_target_rows, figure=round(score, 3))
        elif not graded and score >= (
            MIN_NUMBER_SCORE if _is_measurement(coded, i) else MIN_CLASS_SCORE
        ):
            n_right = _rows_predicted(table, _predictor(coded, i, t), coded.columns[t])
            yield Case("leak", pair, n_right, n_target_rows)


def _is_measurement(coded: CodedSample, i: int) -> bool:
    """Classes may well differ that much in a length. Only a near-perfect cut is suspect."""
    counts = coded.counts[i]
    commonest = max(counts.max(), coded.n_rows - counts.sum())
    is_graded = coded.columns[i].ordered and len(counts) > MAX_CLASSES
    return is_graded and bool(commonest < MIN_FLAG_SHARE * coded.n_rows)


def _score(coded: CodedSample, i: int, rows: np.ndarray, outcome: np.ndarray) -> float:
    """How much closer the outcomes of neighbours by column i are than those of any two rows.

    No row predicts itself, so a column of unique values gains nothing by being unique.
    """
    codes = coded.codes[i][rows]
    order = np.argsort(codes, kind="stable")
    first, second = outcome[order[:-1]], outcome[order[1:]]
    if outcome.dtype.kind == "f":
        apart, by_chance = (first - second) ** 2, 2 * float(outcome.var())
    else:
        apart, by_chance = first != second, 1 - simpson_index(np.bincount(outcome))
    if not coded.columns[i].ordered:
        same = codes[order[:-1]] == codes[order[1:]]
        if same.mean() < 0.5:
            return 0
        apart = apart[same]
    return 1 - float(apart.mean()) / by_chance


def _predictor(coded: CodedSample, i: int, t: int) -> pl.Expr:
    """The column's values, or its ranges, which start at quantiles and where each class does."""
    column = coded.columns[i]
    if not column.ordered or len(coded.counts[i]) <= N_BINS:
        return pl.col(column.key)
    values = column.floats(coded.frame)
    known = np.isfinite(values)
    values, classes = values[known], coded.codes[t][known]
    order = np.argsort(values, kind="stable")
    starts = np.unique(classes[order], return_index=True)[1]
    steps = np.arange(0, len(values), max(10, len(values) // N_BINS))
    edges = np.unique(values[order[np.append(starts, steps)]])
    return column.as_float().bin_intervals(edges.tolist(), labels=False)


def _rows_predicted(table: Table, predictor: pl.Expr, target: Column) -> float:
    """The rows that are in the commonest class for their value of the predictor."""
    present = pl.col(target.key).is_not_null()
    joint = table.joint_counts(predictor.alias("given"), target.key, where=present).collect()
    return as_count(majority_counts(joint, "given")[1].sum())
