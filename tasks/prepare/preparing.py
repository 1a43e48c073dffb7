"""The step that chooses, transforms and weighs the columns of one variant."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.options.recipes import Recipe
from tablesurvey.tasks.outcomes import InputError, Skipped, unknown
from tablesurvey.tasks.prepare.columns import EncodedColumn, code_column
from tablesurvey.tasks.prepare.encoder import CategoryCode, Encoder, NumberCode
from tablesurvey.tasks.prepare.labels import find_labels
from tablesurvey.tasks.prepare.numbers import RANKED_VALUES, has_valley
from tablesurvey.tasks.prepare.relations import relate
from tablesurvey.tasks.prepare.repeats import find_evidence
from tablesurvey.tasks.prepare.results import Choice, Prepared, Quantisation, Reason
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import FIT_ROWS

# Among fewer rows, not even an empty gap can be told from chance.
MIN_ROWS = 10
# A relation is missed too easily among fewer rows to leave a column out for lack of one.
MIN_ROWS_TO_DROP = 60
# A column that depends this much on another counts in full, and one that depends at all this much.
FULL_STRENGTH = 0.3
LEAST_WEIGHT = 0.3

TRANSFORMS = {"linear": "standard", "log": "log", "asinh": "asinh"}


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
        for name in _labels(sample, coded, recipe):
            del coded[name]
            left_out[name] = "label"
    if not coded:
        return Skipped("No column of numbers or categories varies enough to cluster on.")

    names, columns = list(coded), list(coded.values())
    evidence = find_evidence(sample.frame.select(c.key for c in sample.columns if c.name in coded))
    weights, families = _weigh(columns, recipe, evidence[evidence < FIT_ROWS])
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
        evidence=evidence,
        encoder=encoder,
        choices=tuple(choices[column.name] for column in sample.columns),
        steps=tuple(Quantisation(c.gap * w, c.few_values, family) for c, w, family in kept),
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


def _labels(sample: Sample, coded: dict[str, EncodedColumn], recipe: Recipe) -> list[str]:
    whole = {c.name for c in sample.columns if c.dtype.is_integer()} - set(recipe.columns)
    names = [name for name, column in coded.items() if not column.few_values]
    candidates = [i for i, name in enumerate(names) if name in whole]
    return [names[i] for i in find_labels([coded[name].block[:, 0] for name in names], candidates)]


def _weigh(
    columns: Sequence[EncodedColumn], recipe: Recipe, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's weight, and its family of copies."""
    blocks = [c.block if len(c.block) == len(rows) else c.block[rows] for c in columns]
    numbers = np.array([isinstance(column.code, NumberCode) for column in columns])
    discrete = np.array([column.n_values <= RANKED_VALUES for column in columns]) | ~numbers
    weights, families = np.ones(len(columns)), np.arange(len(columns))
    if recipe.base == "auto":
        relations = relate(blocks, discrete, numbers)
        families = relations.families
        weights = _weigh_structure(blocks, numbers, relations.strengths)
        weights /= np.sqrt(np.bincount(families)[families])
    elif discrete.sum() > 1:
        # No weights here, but the search must still know which discrete columns step together.
        chosen = np.flatnonzero(discrete)
        relations = relate([blocks[i] for i in chosen], discrete[chosen], numbers[chosen])
        families[chosen] = chosen[relations.families]
    for i, column in enumerate(columns):
        own = recipe.columns.get(column.code.name)
        if own is not None:
            weights[i] = own.weight or weights[i] or 1.0
    return weights, families


def _weigh_structure(
    blocks: Sequence[np.ndarray], numbers: np.ndarray, strengths: np.ndarray
) -> np.ndarray:
    """Groups show in a column as a relation to another column, or as a valley of its own."""
    full = min(FULL_STRENGTH, strengths.max()) or 1.0
    signs = np.sqrt(np.minimum(strengths / full, 1))
    for i in np.flatnonzero(numbers & (signs < 1)).tolist():
        values = blocks[i][:, 0]
        if has_valley(np.sort(values[~np.isnan(values)])):
            signs[i] = 1
    if not signs.any():
        return np.ones(len(blocks))
    may_drop = len(blocks[0]) >= MIN_ROWS_TO_DROP
    return np.where((signs == 0) & may_drop, 0, np.maximum(signs, LEAST_WEIGHT))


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
