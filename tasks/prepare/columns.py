"""One column's code under a recipe, before it is weighed against the other columns."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.options.recipes import Base, ColumnRecipe
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.prepare.encoder import LARGEST, CategoryCode, Code
from tablesurvey.tasks.prepare.numbers import (
    FEW_VALUES,
    FLAG_GAP,
    fit_number,
    measure_gap,
)
from tablesurvey.tasks.prepare.results import Reason
from tablesurvey.tasks.stats.counts import count_sorted, count_values
from tablesurvey.tasks.stats.quantiles import sorted_quantiles
from tablesurvey.tasks.table import Column

# A category's commonest values get a matrix column each, and the rest count as one other value.
MAX_VALUES = 16
# Those values must cover this share of the rows, or the column is more a label than a category.
MIN_COVERED_SHARE = 0.5
# A column known in fewer rows than this would mostly tell which rows have it.
MIN_KNOWN_SHARE = 0.25
# The standard deviation of a typical number column, under the recipes where it is not about 1.
NUMBER_SPREADS = {"range": 0.25, "logistic": 0.21, "rank": 0.29, "log": 0.4}


@dataclass(frozen=True)
class EncodedColumn:
    code: Code
    reason: Reason
    block: np.ndarray  # the encoded rows by the code's matrix columns
    n_values: int
    gap: float  # as in `Step`, before weighing

    @property
    def few_values(self) -> bool:
        return isinstance(self.code, CategoryCode) or self.n_values <= FEW_VALUES


def code_column(
    column: Column, cells: pl.Series, base: Base, own: ColumnRecipe | None
) -> EncodedColumn | Reason:
    """The column's code and encoded cells, or why it has none."""
    if column.kind == "number" or (column.ordered and own is not None):
        return _code_number(column, cells, base, own)
    if column.discrete:
        return _code_category(column, cells, base, own)
    if own is not None:
        raise InputError(
            f"The recipe names {column.name!r}, whose kind is {column.kind}. Only numbers, dates,"
            " categories and booleans can enter the distances: set its type, or take it out."
        )
    return "kind"


def _code_number(
    column: Column, cells: pl.Series, base: Base, own: ColumnRecipe | None
) -> EncodedColumn | Reason:
    values = column.floats(cells.to_frame())
    clip = own.clip if own else None
    treated = values if clip is None else np.clip(values, *clip)
    ordered = np.sort(treated[np.abs(treated) <= LARGEST])
    if len(ordered) == 0 or ordered[0] == ordered[-1]:
        return "constant" if len(ordered) else "mostly_missing"
    if own is None and len(ordered) < MIN_KNOWN_SHARE * len(values):
        return "mostly_missing"
    code, reason = fit_number(column.name, ordered, (own and own.transform) or base)
    if own is not None:
        code, reason = replace(code, clip=clip, fill=_number_fill(column, ordered, own)), "custom"
    encoded = code.encode(ordered)
    if encoded[0] == encoded[-1]:
        return "constant"
    block = code.encode(values).astype(np.float32)[:, None]
    n_values = int(np.count_nonzero(np.diff(encoded))) + 1
    return EncodedColumn(code, reason, block, n_values, measure_gap(encoded))


def _number_fill(column: Column, ordered: np.ndarray, own: ColumnRecipe) -> float | None:
    match own.impute:
        case None:
            return None
        case "median":
            return sorted_quantiles(ordered, 0.5)[0]
        case "mean":
            return float(np.sum(ordered / len(ordered)))
        case "mode":
            counted = count_sorted(ordered)
            return float(counted.values[counted.counts.argmax()])
        case int() | float() if math.isfinite(own.impute):
            return float(own.impute)
    raise InputError(
        f"Cannot impute {column.name!r} with {own.impute!r}."
        ' Use "median", "mean", "mode" or a number.'
    )


def _code_category(
    column: Column, cells: pl.Series, base: Base, own: ColumnRecipe | None
) -> EncodedColumn | Reason:
    if own is not None and (own.transform or own.clip or own.impute in ("median", "mean")):
        raise InputError(
            f"{column.name!r} is a {column.kind}, so a recipe can set only its weight and impute"
            ' "mode" or a value. To transform or clip it, set its type to number.'
        )
    text = cells.cast(pl.String)
    fill = _category_fill(text, own)
    counted = count_values(text.drop_nulls() if fill is None else text.fill_null(fill))
    counts = counted["n"].to_numpy().astype(np.float64)
    if len(counts) < 2:
        return "constant" if len(counts) else "mostly_missing"
    n_kept = 1 if len(counts) == 2 else min(MAX_VALUES, max(1, int(np.sum(counts > 1))))
    shares = counts[:n_kept] / counts.sum()
    if own is None and counts.sum() < MIN_KNOWN_SHARE * len(cells):
        return "mostly_missing"
    if own is None and shares.sum() < MIN_COVERED_SHARE:
        return "many_categories"
    # The indicators' variances sum to at most a number's.
    number_spread = NUMBER_SPREADS.get(base, 1.0)
    even_flag = FLAG_GAP if n_kept == 1 else FLAG_GAP / math.sqrt(2)
    factor = number_spread * min(even_flag, float(np.sum(shares * (1 - shares))) ** -0.5)
    code = CategoryCode(column.name, tuple(counted["value"][:n_kept]), factor, fill)
    positions = cells.to_frame().select(code.positions(column)).to_series().to_numpy()
    return EncodedColumn(
        code, "custom" if own else "category", code.encode(positions).T, len(counts), factor
    )


def _category_fill(text: pl.Series, own: ColumnRecipe | None) -> str | None:
    if own is None or own.impute is None:
        return None
    if own.impute == "mode":
        return next(iter(count_values(text.drop_nulls())["value"]), None)
    return str(own.impute).lower() if isinstance(own.impute, bool) else str(own.impute)
