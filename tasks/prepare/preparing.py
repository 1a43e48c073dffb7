"""The step that chooses, transforms and weighs the columns of one variant."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tablesurvey.tasks.options.recipes import Recipe
from tablesurvey.tasks.outcomes import InputError, Skipped, unknown
from tablesurvey.tasks.prepare.encoder import CategoryCode, Encoder
from tablesurvey.tasks.prepare.results import Choice, Prepared, Quantisation, Reason
from tablesurvey.tasks.prepare.transforms import (
    FEW_VALUES,
    EncodedColumn,
    code_column,
)
from tablesurvey.tasks.prepare.weights import (
    weigh_columns,
)
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import CODE_ROWS, FIT_ROWS
from tablesurvey.tasks.stats.counts import simpson_index
from tablesurvey.tasks.stats.hashing import row_hashes
from tablesurvey.tasks.stats.linalg import centre

# Among fewer rows, not even a complete separation can be told from chance.
MIN_ROWS = 10

TRANSFORMS = {
    "linear": "standard",
    "log": "log",
    "asinh": "asinh",
    "circle": "circle",
    "clock": "circle",
}

MAX_PARTNERS = 50
# Whole numbers may name things, as flight numbers do. Such a nominal column has at least so many
# values that repeat, and so many of its rows repeat a value.
MIN_VALUES = 100
MIN_REPEATED_SHARE = 0.3
# Rows with the same value agree this well in some measurement, as a correlation, and rows with
# neighbouring values agree no more than this share of that in any.
SAME_AGREEMENT = 0.7
NEIGHBOUR_SHARE = 0.6

# Equal rows are repeats if fewer than this share of the distinct rows would have a twin by chance.
MAX_CHANCE_DUPLICATES = 0.02
# Rows that repeat more often than this share of the others, such as all zeros, stay a point mass.
USUAL_QUANTILE = 0.9


def prepare(sample: Sample, recipe: Recipe, leave_out: tuple[str, ...] = ()) -> Prepared | Skipped:
    """Encode the sample's first rows. `leave_out` adds to the recipe's own list."""
    _check(recipe, leave_out, [column.name for column in sample.columns])
    if sample.n_rows < MIN_ROWS:
        return Skipped(f"Clusters need at least {MIN_ROWS} rows.")
    frame = sample.frame.head(FIT_ROWS)
    coded: dict[str, EncodedColumn] = {}
    left_out: dict[str, Reason] = {}
    # By name, so that the order of the table's columns changes nothing.
    for column in sorted(sample.columns, key=lambda column: column.name):
        own = recipe.columns.get(column.name)
        if column.name in leave_out or column.name in recipe.leave_out or (own and own.weight == 0):
            left_out[column.name] = "asked"
            continue
        outcome = code_column(column, frame[column.key], recipe.base, own)
        if isinstance(outcome, EncodedColumn):
            coded[column.name] = outcome
        else:
            left_out[column.name] = outcome
    if recipe.base == "auto":
        for name in _nominal_numbers(sample, coded, recipe):
            del coded[name]
            left_out[name] = "label"
    if not coded:
        return Skipped("No column of numbers or categories varies enough to cluster on.")

    names, columns = list(coded), list(coded.values())
    independent = independent_rows(sample, [c.key for c in sample.columns if c.name in coded])
    weights, families = weigh_columns(columns, recipe, independent[independent < FIT_ROWS])
    choices = {name: Choice(name, None, 0.0, reason) for name, reason in left_out.items()}
    for i, name in enumerate(names):
        copies = tuple(names[j] for j in np.flatnonzero(families == families[i]) if j != i)
        choices[name] = _describe(columns[i], recipe, float(weights[i]), copies)
    kept = [
        (c, w, f) for c, w, f in zip(columns, weights.tolist(), families.tolist(), strict=True) if w
    ]
    encoder = Encoder(tuple(replace(c.code, factor=c.code.factor * w) for c, w, _ in kept))
    return Prepared(
        matrix=np.ascontiguousarray(np.hstack([c.block * np.float32(w) for c, w, _ in kept])),
        rest=encoder.encode(sample.frame.slice(FIT_ROWS), sample.columns),
        independent=independent,
        encoder=encoder,
        choices=tuple(choices[column.name] for column in sample.columns),
        quantisation=tuple(Quantisation(c.step * w, c.few_values, family) for c, w, family in kept),
    )


def _check(recipe: Recipe, leave_out: Sequence[str], names: Sequence[str]) -> None:
    for name in (*recipe.columns, *recipe.leave_out):
        if name not in names and name not in leave_out:
            raise unknown("column", name, names)
    for name, own in recipe.columns.items():
        if own.weight is not None and not 0 <= own.weight <= 1000:
            raise InputError(
                f"The weight of {name!r} is {own.weight}. Use a number from 0 to 1000."
            )
        if own.clip is not None and not own.clip[0] < own.clip[1]:
            raise InputError(
                f"Cannot clip {name!r} to {list(own.clip)}. Give the lower bound first."
            )


def _nominal_numbers(sample: Sample, coded: dict[str, EncodedColumn], recipe: Recipe) -> list[str]:
    whole = {c.name for c in sample.columns if c.dtype.is_integer()} - set(recipe.columns)
    names = [name for name, column in coded.items() if not column.few_values]
    candidates = [
        i for i, name in enumerate(names) if name in whole and coded[name].code.width == 1
    ]
    return [names[i] for i in find_nominal([coded[name].block[:, 0] for name in names], candidates)]


def _describe(
    column: EncodedColumn, recipe: Recipe, weight: float, copies: tuple[str, ...]
) -> Choice:
    code = column.code
    if weight == 0:
        return Choice(code.name, None, 0.0, "unrelated")
    own = recipe.columns.get(code.name)
    transform: str = (own and own.transform) or recipe.base
    if isinstance(code, CategoryCode):
        transform = "indicators"
    elif transform == "auto":
        transform = TRANSFORMS[code.curve]
    return Choice(
        code.name, transform, weight, column.reason, copies if recipe.base == "auto" else ()
    )


def find_nominal(measurements: list[np.ndarray], candidates: list[int]) -> list[int]:
    """The candidates whose value tells much about a row, although its size tells little."""
    if not candidates:
        return []
    partners = np.column_stack([values[:CODE_ROWS] for values in measurements[:MAX_PARTNERS]])
    partners = centre(partners)[1].astype(np.float32)
    nominal = []
    for i in candidates:
        order = np.argsort(measurements[i][:CODE_ROWS], kind="stable")
        steps = np.diff(measurements[i][order])
        # The last row of each repeated value has a twin before it and the next value after it.
        lasts = np.flatnonzero((steps[:-1] == 0) & (steps[1:] > 0)) + 1
        if len(lasts) < MIN_VALUES or np.mean(steps == 0) < MIN_REPEATED_SHARE:
            continue
        rows = [partners[order[lasts + shift]] for shift in (-1, 0, 1)]
        same, next_to = (
            np.delete(_agreement(rows[1], other), slice(i, i + 1)).max(initial=0)
            for other in rows[::2]
        )
        if same >= SAME_AGREEMENT and next_to < NEIGHBOUR_SHARE * same:
            nominal.append(i)
    return nominal


def _agreement(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each centred column, the correlation between paired rows."""
    return 2 * (a * b).sum(axis=0) / ((a * a + b * b).sum(axis=0) + 1e-9)


def independent_rows(sample: Sample, keys: list[str]) -> np.ndarray:
    """The positions of the rows that count when a pattern is tested against chance.

    A weight, or a table loaded ten times, turns every row into an isolated point mass. So
    the usual number of repeats counts as one row. Rows of a few discrete values coincide of
    their own accord; there, only the draws of one heavy row are repeats, and none in a tally.
    """
    frame = sample.frame.select(keys)
    _, kinds, counts = np.unique(row_hashes(frame), return_inverse=True, return_counts=True)
    if _usual(counts) > 1 and len(counts) * _coincidence(frame) > MAX_CHANCE_DUPLICATES:
        if sample.is_tally:
            return np.arange(frame.height)
        _, kinds, counts = np.unique(sample.index, return_inverse=True, return_counts=True)
    if (usual := _usual(counts)) == 1:
        return np.arange(frame.height)
    order = np.argsort(kinds, kind="stable")
    turns = np.arange(frame.height) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(order[turns % usual == 0])


def _usual(repeats: np.ndarray) -> int:
    return int(np.quantile(repeats, USUAL_QUANTILE, method="lower"))


def _coincidence(frame: pl.DataFrame) -> float:
    """The chance that two rows agree in all measurements, if those were independent."""
    chance = 1.0
    for series in frame:
        if series.dtype.is_numeric() and series.n_unique() > FEW_VALUES:
            chance *= simpson_index(series.unique_counts().to_numpy())
    return chance
