"""What the comparison needs of one variant, without its matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tablesurvey.tasks.clusters import Clustering, Stability
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Choice, Prepared
from tablesurvey.tasks.som import MapView


@dataclass(frozen=True)
class Clustered:
    name: str
    choices: tuple[Choice, ...]
    clustering: Clustering
    stability: Stability | None
    view: MapView
    labels: np.ndarray  # each sampled row's place among the recommended clusters, or -1

    @property
    def n_clusters(self) -> int:
        return len(self.clustering.hierarchy.clusters)

    @cached_property
    def variables(self) -> frozenset[str]:
        """Those that it clusters on."""
        return frozenset(code.name for code in self.clustering.model.encoder.codes)

    @property
    def self_agreement(self) -> float | None:
        return self.stability.agreement if self.stability else None


def gather_variant(
    name: str,
    prepared: Prepared,
    clustering: Clustering,
    stability: Stability | Skipped,
    view: MapView,
) -> Clustered:
    measured = None if isinstance(stability, Skipped) else stability
    labels = clustering.hierarchy.groups(clustering.leaves)
    return Clustered(name, prepared.choices, clustering, measured, view, labels)
