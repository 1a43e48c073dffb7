"""Cluster ids that stay the same from one version to the next."""

from tablesurvey.tasks.tracking.matching import track_clusters
from tablesurvey.tasks.tracking.results import (
    ClusterIds,
    Identities,
    Identity,
    NodeLabel,
    TrackedClusters,
)

__all__ = ["ClusterIds", "Identities", "Identity", "NodeLabel", "TrackedClusters", "track_clusters"]
