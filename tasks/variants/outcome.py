"""What the comparison needs of one variant, without its matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tablesurvey.tasks.clusters import Clustering, Stability
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Choice, Prepared
from tablesurvey.tasks.som import FittedMap, MapView
from tablesurvey.tasks.variants.results import FailedVariant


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


VariantOutcome = Clustered | FailedVariant


def gather_variant(
    name: str,
    prepared: Prepared | Skipped,
    fitted: FittedMap | Skipped,
    clustering: Clustering | Skipped,
    stability: Stability | Skipped,
    view: MapView | Skipped,
) -> VariantOutcome:
    """A variant's results, or the reason of the first step that had none."""
    if isinstance(prepared, Skipped):
        return FailedVariant(name, prepared.reason)
    if isinstance(fitted, Skipped):
        return FailedVariant(name, fitted.reason)
    if isinstance(clustering, Skipped):
        return FailedVariant(name, clustering.reason)
    if isinstance(view, Skipped):
        return FailedVariant(name, view.reason)
    return Clustered(
        name,
        prepared.choices,
        clustering,
        None if isinstance(stability, Skipped) else stability,
        view,
        clustering.hierarchy.groups(clustering.leaves),
    )
