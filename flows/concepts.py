"""Concept description outside a survey: read a source, then run one mining task on it."""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tablesurvey.flows.adapters import build_hierarchies
from tablesurvey.flows.settings import CONCEPTS, READING, Settings, check_names, make_settings
from tablesurvey.tasks import ingest
from tablesurvey.tasks.concepts import Hierarchies, read_hierarchies
from tablesurvey.tasks.concepts.classes import (
    ClassPartition,
    class_of,
    partition_by_attribute,
    partition_by_labels,
    partition_by_predicates,
    predicates_of,
)
from tablesurvey.tasks.concepts.cube import Cuboid, read_aggregates
from tablesurvey.tasks.concepts.decision_tree import tree_of_rows
from tablesurvey.tasks.concepts.hierarchies import LevelSummary, summarise_levels
from tablesurvey.tasks.concepts.induction import MiningTask, dimensions_of, induce, plan_attributes
from tablesurvey.tasks.concepts.results import Induction, TreeNode
from tablesurvey.tasks.options.concepts import ConceptOptions
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.scratch import ScratchFolder
from tablesurvey.tasks.table import Table

SETTINGS = (*CONCEPTS, "weight", "ignore", "where", *READING)

# For each attribute a concept of any level, or a list of them.
Class = Mapping[str, object]
Target = str | Class | pl.Series | np.ndarray
Versus = Class | Sequence[Class]


@dataclass(frozen=True)
class TaskData:
    """The task-relevant rows, with their concept hierarchies and thresholds."""

    table: Table
    hierarchies: Hierarchies
    options: ConceptOptions

    def partition(self, target: Target, versus: Versus) -> ClassPartition:
        if isinstance(target, Mapping):
            given = [target, *([versus] if isinstance(versus, Mapping) else versus)]
            if not all(isinstance(one, Mapping) for one in given):
                raise InputError("Write each class in versus as {attribute: concept}.")
            first, *others = (class_of(predicates_of(one)) for one in given)
            return partition_by_predicates(self.table, self.hierarchies, first, others)
        if versus:
            raise InputError("versus needs one class as the target, not a whole column of classes.")
        if isinstance(target, str):
            return partition_by_attribute(self.table, self.hierarchies, target)
        return partition_by_labels(self.table, pl.Series(target))

    def induce(
        self, classes: ClassPartition, attributes: Sequence[str], comparison: bool
    ) -> Induction:
        if comparison:
            _require_contrast(classes)
        task = MiningTask(attributes, classes.columns, 0 if classes.targeted else None, comparison)
        return induce(classes.rows, self.hierarchies, task, self.options)

    def grow_tree(
        self, classes: ClassPartition, attributes: Sequence[str], depth: int | None, prune: bool
    ) -> TreeNode:
        _require_contrast(classes)
        task = MiningTask(attributes, classes.columns)
        plan = plan_attributes(classes.rows, self.hierarchies, task, self.options).plan
        return tree_of_rows(classes.rows, dimensions_of(plan), depth, prune)

    def cuboid(self, down: Sequence[str], across: str | None) -> Cuboid:
        aggregates = read_aggregates(self.table, self.options.aggregates)
        return Cuboid(self.table, self.hierarchies, aggregates).arrange(down, across)

    def levels(self, attributes: Sequence[str]) -> tuple[LevelSummary, ...]:
        found = (self.hierarchies.find(name)[0] for name in attributes or self.hierarchies.by_name)
        return tuple(level for one in found for level in summarise_levels(self.table, one))


def load(
    source: Any, given: Mapping[str, Any], *, shared_file: bool = False, streamed: bool = False
) -> TaskData:
    """With `shared_file`, the hierarchy file may also name other tables' columns.

    With `streamed`, the rows stay on disk unless they are few.
    """
    check_names(given, SETTINGS)
    settings = make_settings(given)
    from_file = read_hierarchies(settings.hierarchies)
    with ingest.streaming(streamed):
        table = _read(source, settings)
    hierarchies = build_hierarchies(table, draw_sample(table), from_file)
    if hierarchies.absent and not shared_file:
        raise unknown("column in the hierarchy file:", hierarchies.absent[0], hierarchies.by_name)
    return TaskData(table, hierarchies, settings.part(ConceptOptions))


def _require_contrast(classes: ClassPartition) -> None:
    if len(classes.names) < 2:
        raise InputError(
            f"The class {classes.names[0]!r} holds every row: none is left to compare."
        )


def _read(source: Any, settings: Settings) -> Table:
    options = settings.part(ReadOptions)
    with ExitStack() as stack:
        folder = stack.enter_context(ScratchFolder()).path
        table = ingest.read(ingest.fetch(source, options, folder), options, folder, False).table
        table = ingest.narrow(table, settings.ignore, settings.where, settings.weight, folder)
        if isinstance(table.rows, Path):
            # A table too large for memory is scanned from the folder for as long as it lives.
            weakref.finalize(table, stack.pop_all().close)
    return table
