"""The questions that can be put to a source.

Each function takes a path, glob or database address, or a Polars, pandas or Arrow table. Its other
keywords are the settings of survey.toml that concern reading (`weight`, `where`, `ignore`, `sheet`
and so on) and concepts (`hierarchies`, the thresholds and `aggregates`).
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tablesurvey.concepts.cubes import Cube
from tablesurvey.concepts.descriptions import ClassDescription
from tablesurvey.concepts.loading import Loaded, load
from tablesurvey.concepts.views import ConceptHierarchies, DecisionTree
from tablesurvey.tasks.concepts import classes
from tablesurvey.tasks.concepts.cells import read_aggregates
from tablesurvey.tasks.concepts.classes import Split
from tablesurvey.tasks.concepts.conditions import conditions_of
from tablesurvey.tasks.concepts.cubes import View
from tablesurvey.tasks.concepts.hierarchies import summarise_levels
from tablesurvey.tasks.concepts.induction import Question, induce, places_of, plan_attributes
from tablesurvey.tasks.concepts.tree import tree_of_rows
from tablesurvey.tasks.outcomes import InputError

# For each attribute a concept of any level, or a list of them.
Class = Mapping[str, object]
Labels = pl.Series | np.ndarray
Names = str | Sequence[str]

# Eight branches a split make a deeper tree too large to read.
DEPTH = 3


def characterise(
    source: Any,
    target: Class | Labels | None = None,
    *,
    versus: Class | Sequence[Class] = (),
    attributes: Names = (),
    **settings: Any,
) -> ClassDescription:
    """Sum up one class as a generalised relation.

    Args:
        target: The class, as `{"status": "graduate"}` or as True for each of its rows. By default
            it is the whole table.
        versus: The classes against which relevance is measured; by default all other rows.
        attributes: Columns, or levels as `COLUMN:LEVEL`. By default the most telling are chosen.
    """
    if isinstance(target, str):
        raise InputError(
            f"Name one class, as in {{{target!r}: value}}, or use compare_classes for all of them."
        )
    loaded = load(source, settings)
    split = _split(loaded, {} if target is None else target, versus)
    if not split.targeted:
        raise InputError("Mark the class with True or False for each row, or use compare_classes.")
    return describe(loaded, split, _names(attributes), None, comparison=False)


def compare_classes(
    source: Any,
    target: str | Class | Labels,
    *,
    versus: Class | Sequence[Class] = (),
    attributes: Names = (),
    **settings: Any,
) -> ClassDescription:
    """Generalise several classes to the same levels, and weigh each tuple in each.

    Args:
        target: A column, whose values are the classes; a label for each row, such as a survey's;
            or one class, as `{"status": "graduate"}`.
        versus: The classes that contrast with that one; by default all other rows.
        attributes: Columns, or levels as `COLUMN:LEVEL`. By default the most telling are chosen.
    """
    loaded = load(source, settings)
    return describe(loaded, _split(loaded, target, versus), _names(attributes), None, True)


def decision_tree(
    source: Any,
    target: str | Class | Labels,
    *,
    versus: Class | Sequence[Class] = (),
    attributes: Names = (),
    depth: int | None = DEPTH,
    **settings: Any,
) -> DecisionTree:
    """The ID3 tree over all attributes within their thresholds. `depth=None` grows it in full."""
    loaded = load(source, settings)
    split = _split(loaded, target, versus)
    _require_contrast(split)
    question = Question(_names(attributes), split.columns)
    plan = plan_attributes(split.rows, loaded.hierarchies, question, loaded.options).plan
    return DecisionTree(tree_of_rows(split.rows, places_of(plan), depth), split.names)


def cube(source: Any, rows: Names = (), columns: str | None = None, **settings: Any) -> Cube:
    """Counts by the attributes in `rows` and `columns`, to roll up, drill down, slice and pivot."""
    loaded = load(source, settings)
    aggregates = read_aggregates(loaded.table, loaded.options.aggregates)
    view = View(loaded.table, loaded.hierarchies, aggregates)
    return Cube(view.arrange(_names(rows), columns))


def concept_hierarchies(source: Any, attributes: Names = (), **settings: Any) -> ConceptHierarchies:
    """The levels that each attribute has, from the hierarchy file or found in the data."""
    loaded = load(source, settings)
    names = _names(attributes) or loaded.hierarchies.by_name
    found = (loaded.hierarchies.find(name)[0] for name in names)
    return ConceptHierarchies(tuple(s for h in found for s in summarise_levels(loaded.table, h)))


def describe(
    loaded: Loaded, split: Split, attributes: Sequence[str], title: str | None, comparison: bool
) -> ClassDescription:
    if comparison:
        _require_contrast(split)
    question = Question(attributes, split.columns, 0 if split.targeted else None, comparison)
    induction = induce(split.rows, loaded.hierarchies, question, loaded.options)
    title = title or ("Comparison" if comparison else "Characterisation")
    return ClassDescription(title, split.names, split.heading, comparison, induction)


def _require_contrast(split: Split) -> None:
    if len(split.names) < 2:
        raise InputError(f"The class {split.names[0]!r} holds every row: none is left to compare.")


def _split(loaded: Loaded, target: str | Class | Labels, versus: Class | Sequence[Class]) -> Split:
    if isinstance(target, Mapping):
        given = [target, *([versus] if isinstance(versus, Mapping) else versus)]
        if not all(isinstance(one, Mapping) for one in given):
            raise InputError("Write each class in versus as {attribute: concept}.")
        first, *others = (classes.named_after(conditions_of(one)) for one in given)
        return classes.split_by_conditions(loaded.table, loaded.hierarchies, first, others)
    if versus:
        raise InputError("versus needs one class as the target, not a whole column of classes.")
    if isinstance(target, str):
        return classes.split_by_attribute(loaded.table, loaded.hierarchies, target)
    return classes.split_by_labels(loaded.table, pl.Series(target))


def _names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
