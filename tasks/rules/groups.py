"""Groups of rows: clusters, or the classes of a target."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.table import Column, Point, Value


@dataclass(frozen=True)
class Groups:
    """Rows in named groups. `labels[sample.index]` gives the groups of the sample's rows."""

    labels: np.ndarray  # int16, for each row of the table: a place in `values`, or -1 for none
    values: tuple[Value, ...]  # a class's value as in the table, or a cluster's id
    names: tuple[str, ...]  # what to call each group
    target: Column | None = None  # the column that holds the classes; None for clusters


@dataclass(frozen=True)
class Classes:
    """The classes of a target, as yet without names: its values, or the ranges between edges."""

    labels: np.ndarray  # as in `Groups`
    target: Column
    values: tuple[Value, ...] = ()
    edges: tuple[Point, ...] = ()

    @property
    def n_classes(self) -> int:
        return len(self.edges) + 1 if self.edges else len(self.values)
