"""The groups that rows form: finding them, testing them, and labelling rows with them."""

from tablesurvey.tasks.clusters.model import ClusterModel
from tablesurvey.tasks.clusters.results import (
    Clustering,
    Hierarchy,
    Labels,
    Level,
    Node,
    OddValue,
    Stability,
    TypicalRow,
    UnusualRow,
    Verdict,
)

__all__ = [
    "ClusterModel",
    "Clustering",
    "Hierarchy",
    "Labels",
    "Level",
    "Node",
    "OddValue",
    "Stability",
    "TypicalRow",
    "UnusualRow",
    "Verdict",
]
