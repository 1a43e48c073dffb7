"""The groups that rows form: finding them, testing them, and labelling rows with them."""

from tablesurvey.tasks.clusters.consensus import cluster_resamples
from tablesurvey.tasks.clusters.finding import find_clusters
from tablesurvey.tasks.clusters.labelling import label_rows
from tablesurvey.tasks.clusters.map_view import view_map
from tablesurvey.tasks.clusters.model import ClusterModel
from tablesurvey.tasks.clusters.results import (
    STEADY,
    Clustering,
    ClusterTree,
    Labels,
    Node,
    Nodes,
    OddValue,
    Segmentation,
    Stability,
    TypicalRow,
    UnusualRow,
    Verdict,
)
from tablesurvey.tasks.clusters.stability import measure_stability

__all__ = [
    "STEADY",
    "ClusterModel",
    "ClusterTree",
    "Clustering",
    "Labels",
    "Node",
    "Nodes",
    "OddValue",
    "Segmentation",
    "Stability",
    "TypicalRow",
    "UnusualRow",
    "Verdict",
    "cluster_resamples",
    "find_clusters",
    "label_rows",
    "measure_stability",
    "view_map",
]
