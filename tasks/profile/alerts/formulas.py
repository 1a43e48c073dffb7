"""Turn a fitted relation into a formula with plain coefficients, and test it row by row."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.alerts.results import Formula
from tablesurvey.tasks.sql import literal, sql_name
from tablesurvey.tasks.stats.binning import round_significant
from tablesurvey.tasks.table import Column

Operation = Literal["sum", "product"]

# A formula must hold in this share of the rows; the rest are then likely to be mistakes.
MIN_HELD_SHARE = 0.95
# What is left of equality after single-precision storage.
FLOAT_ERROR = 2e-7
# Rounding that blurs more than this share of a column's spread lets near misses pass.
MAX_ROUNDING_SHARE = 0.05
MAX_DECIMALS = 9
WHOLE = 0.5  # the rounding error of a column without decimals
# Enough powers of columns can mimic any smooth formula.
MAX_FACTORS = 4
# Rounding may move a fitted coefficient by this share.
MAX_SHIFT = 0.1
MAX_SUBJECTS = 4
MIN_OFF_MEDIAN_ROWS = 5
SIMPLEST = (False, len("1."))  # no constant, and coefficients of one digit


def rounding_error(values: np.ndarray) -> float:
    """Half the last decimal place that a column's values use."""
    values = values[np.isfinite(values)][:200]
    with np.errstate(all="ignore"):
        scaled = values * 10.0 ** np.arange(MAX_DECIMALS + 1)[:, None]
        whole = (np.abs(scaled - scaled.round()) <= 1e-12 * np.abs(scaled)).all(axis=1)
    return WHOLE * 10.0 ** -int(whole.argmax()) if whole.any() else 0.0


def holds(formula: Formula, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """For each row, whether the first line of `values` equals the formula of the other lines."""
    off, allowed = residuals(formula, values, errors)
    return off <= allowed


def _result(formula: Formula, values: np.ndarray) -> np.ndarray:
    coefficients = np.array(formula.coefficients)
    if formula.operation == "sum":
        return coefficients @ values[1:] + formula.constant
    return formula.constant * (values[1:] ** coefficients[:, None]).prod(axis=0)


def residuals(formula: Formula, values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, ...]:
    """How far each row is off, and how far the rounding of its cells could put it."""
    coefficients, terms = np.array(formula.coefficients), values[1:]
    whole = all(c == round(c) for c in (*formula.coefficients, formula.constant))
    divides = formula.operation == "product" and min(formula.coefficients) < 0
    # Whole numbers are exact, unless they are the result of a formula that makes fractions.
    counted = errors == WHOLE
    exact = whole and not divides and bool(counted.all())
    rounding = np.where(counted, 0, errors)
    with np.errstate(all="ignore"):
        result = _result(formula, values)
        if formula.operation == "sum":
            allowed = np.abs(coefficients) @ (rounding[1:, None] + FLOAT_ERROR * np.abs(terms))
        else:
            shares = np.nan_to_num(rounding[1:, None] / np.abs(terms), posinf=0) + FLOAT_ERROR
            allowed = np.abs(result) * (np.abs(coefficients) @ shares)
        off = np.where(np.isfinite(result), np.abs(values[0] - result), np.nan)
        return off, np.zeros_like(off) if exact else allowed + errors[0]


def residual_sql(formula: Formula, columns: Sequence[Column]) -> str:
    """How far the first column is from the formula of the others."""
    subject, *terms = (
        sql_name(c) if c.dtype == pl.Float64 else f"{sql_name(c)}::DOUBLE" for c in columns
    )
    return f"abs({subject} - ({_formula_sql(formula, terms)}))"


def _formula_sql(formula: Formula, terms: list[str]) -> str:
    pairs = list(zip(formula.coefficients, terms, strict=True))
    constant = literal(formula.constant)
    if formula.operation == "product":
        factors = (f" {'*' if c > 0 else '/'} {term}" * round(abs(c)) for c, term in pairs)
        return (constant + "".join(factors)).removeprefix("1 * ")
    parts = (
        f" {'+' if c > 0 else '-'} {'' if abs(c) == 1 else f'{literal(abs(c))} * '}{term}"
        for c, term in pairs
    )
    return (constant + "".join(parts)).removeprefix("0 + ")


def plain_formula(
    operation: Operation, weights: np.ndarray, values: np.ndarray, errors: np.ndarray
) -> tuple[list[int], Formula] | None:
    """State `weights @ values = constant` (of logs, for a product) so that it holds in the rows.

    Gives the order of the lines, subject first, and the formula.
    """
    # A total is the one term on its side of the equation; failing that, the last column is.
    n_positive = np.count_nonzero(weights > 0)
    n_on_side = np.where(weights > 0, n_positive, len(weights) - n_positive)
    if operation == "product" and abs(np.nanmedian(weights @ logs(values))) > 1:
        n_on_side[:] = 0  # with a factor such as 100 it is a rate, and no total
    stated = []
    for subject in sorted(range(len(weights)), key=lambda i: (n_on_side[i], -i))[:MAX_SUBJECTS]:
        others = [i for i in range(len(weights)) if i != subject]
        order = [subject, *sorted(others, key=lambda i: weights[i] / weights[subject] > 0)]
        fitted = -weights[order[1:]] / weights[subject]
        for coefficients in _roundings(operation, fitted):
            if formula := _complete(operation, coefficients, values[order], errors[order]):
                if _complexity(formula) == SIMPLEST:
                    return order, formula
                stated.append((order, formula))
    return min(stated, key=lambda option: _complexity(option[1]), default=None)


def _complexity(formula: Formula) -> tuple[bool, int]:
    """Formulas are plainer without a constant, and then with fewer digits."""
    digits = [len(f"{abs(c):.7e}".split("e")[0].rstrip("0")) for c in formula.coefficients]
    is_mean = set(formula.coefficients) == {1 / len(digits)}
    return (
        formula.constant != (formula.operation == "product"),
        len("1.") if is_mean else max(digits),
    )


def logs(values: np.ndarray) -> np.ndarray:
    """Of the magnitudes; NaN for zero."""
    return np.log(np.where(values == 0, np.nan, np.abs(values)))


def _roundings(operation: Operation, fitted: np.ndarray) -> Iterator[tuple[float, ...]]:
    """From the plainest up. Only a change of unit, with its one term, may need many digits."""
    if operation == "product":
        options = [fitted.round().tolist()] if np.abs(fitted.round()).sum() <= MAX_FACTORS else []
    else:
        options = [
            [round_significant(c, n) for c in fitted]
            for n in range(1, 9 if len(fitted) == 1 else 3)
        ]
        options.insert(1, [1 / len(fitted)] * len(fitted))  # a mean
    for option in dict.fromkeys(map(tuple, options)):
        if all(abs(c - f) <= MAX_SHIFT * abs(c) for c, f in zip(option, fitted, strict=True)):
            yield option


def _complete(
    operation: Operation, coefficients: tuple[float, ...], values: np.ndarray, errors: np.ndarray
) -> Formula | None:
    """The formula with these coefficients and the plainest constant with which it holds."""
    bare = Formula(operation, coefficients, constant=float(operation == "product"))
    with np.errstate(all="ignore"):
        rest = (np.subtract if operation == "sum" else np.divide)(values[0], _result(bare, values))
    rest = np.sort(rest[np.isfinite(rest)])
    fitted = float(rest[len(rest) // 2]) if len(rest) else bare.constant
    if holds(replace(bare, constant=fitted), values, errors).mean() < MIN_HELD_SHARE / 2:
        return None
    for constant in dict.fromkeys(
        [bare.constant, *(round_significant(fitted, n) for n in range(1, 7))]
    ):
        formula = replace(bare, constant=constant)
        if math.isfinite(constant) and _is_exact(formula, values, errors):
            return formula
    return None


def _is_exact(formula: Formula, values: np.ndarray, errors: np.ndarray) -> bool:
    off, allowed = residuals(formula, values, errors)
    held = off <= allowed
    if held.mean() < MIN_HELD_SHARE:
        return False
    medians = np.sort(values, axis=1)[:, (values.shape[1] - 1) // 2]
    off_median = values != medians[:, None]
    for i, rows in enumerate(off_median):
        # Each column must be seen to matter: where it is off its usual value the formula holds,
        # and would mostly fail if that usual value were put in.
        if held[rows].sum() < max(MIN_OFF_MEDIAN_ROWS, MIN_HELD_SHARE**2 * rows.sum()):
            return False
        with_median = values[:, rows]
        with_median[i] = medians[i]
        if holds(formula, with_median, errors).mean() > 0.5:
            return False
    distances = np.abs(values[0] / 2 - medians[0] / 2)[off_median[0]]
    return bool(
        np.quantile(off[held], MIN_HELD_SHARE) / 2 <= MAX_ROUNDING_SHARE * np.median(distances)
    )
