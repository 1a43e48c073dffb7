"""Groups of rows: clusters, or the classes of a target."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.rules.bins import Value
from tablesurvey.tasks.table import Column


@dataclass(frozen=True)
class Groups:
    """Rows in named groups. `labels[sample.index]` gives the groups of the sample's rows."""

    labels: np.ndarray  # int16, for each row of the table: a place in `values`, or -1 for none
    values: tuple[Value, ...]  # a class's value as in the table, or a cluster's id
    names: tuple[str, ...]  # what to call each group
    target: Column | None = None  # the column that holds the classes; None for clusters


@dataclass(frozen=True)
class Classes(Groups):
    """The classes of a target: its values, or ranges whose names serve as their values."""

    edges: tuple[float, ...] = ()  # between the ranges, if the target was cut
