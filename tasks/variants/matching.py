"""Each variant's clusters, and which of one is which of another by the rows that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tablesurvey.tasks.clusters import Clustering, Stability
from tablesurvey.tasks.clusters.consensus import MIN_RESAMPLES, Resample
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Choice, Prepared, Recipe
from tablesurvey.tasks.som import MapView
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.stats.matching import jaccard, match_clusters
from tablesurvey.tasks.variants.results import MATCH_OVERLAP, Counterpart

# Above this Jaccard index, two clusters are commonly taken for the same one.
SAME_OVERLAP = 0.75
# A cluster lies within another that holds this share of its rows.
WITHIN_SHARE = 0.9


@dataclass(frozen=True)
class Clustered:
    name: str
    recipe: Recipe
    choices: tuple[Choice, ...]
    resamples: tuple[Resample, ...]  # the first few, which every variant has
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
    def kept_out(self) -> tuple[str, ...]:
        """The variables that the user keeps out of its distances, such as the target."""
        return tuple(choice.name for choice in self.choices if choice.reason == "asked")

    @property
    def steadiness(self) -> float | None:
        return self.stability.steadiness if self.stability else None

    @cached_property
    def shares(self) -> np.ndarray:
        """Of the sample's rows, in each cluster."""
        return np.bincount(self.labels + 1, minlength=self.n_clusters + 1)[1:] / len(self.labels)

    @cached_property
    def has_dip(self) -> np.ndarray:
        """For each cluster, whether a dip surrounds it. One without is a slice."""
        return np.greater(self.clustering.separation, 0) & (self.clustering.verdict != "none")

    @cached_property
    def set_apart(self) -> list[int]:
        """The clusters that dips part from the bulk, which is the slices or else the largest."""
        by_size = np.argsort(-self.shares, kind="stable").tolist()
        return [place for place in by_size[int(self.has_dip.all()) :] if self.has_dip[place]]


def gather_variant(
    name: str,
    recipe: Recipe,
    prepared: Prepared,
    resamples: tuple[Resample, ...],
    clustering: Clustering,
    stability: Stability | Skipped,
    view: MapView,
) -> Clustered:
    measured = None if isinstance(stability, Skipped) else stability
    labels = clustering.hierarchy.groups(clustering.leaves)
    runs = resamples[:MIN_RESAMPLES]
    return Clustered(name, recipe, prepared.choices, runs, clustering, measured, view, labels)


def shared_rows(one: Clustered, other: Clustered) -> np.ndarray:
    """Counts of the rows that both place, as [one's cluster, the other's cluster]."""
    return contingency_table(one.labels, other.labels, (one.n_clusters, other.n_clusters))


def number_groups(variants: Sequence[Clustered]) -> list[list[int]]:
    """For each variant, each cluster's group.

    A cluster joins the group of its match in the earliest variant that has one, or starts the next.
    """
    numbered: list[list[int]] = []
    n_groups = 0
    for variant in variants:
        groups = [-1] * variant.n_clusters
        for earlier, earlier_groups in zip(variants, numbered, strict=False):
            overlap = jaccard(shared_rows(earlier, variant))
            for i, j in match_clusters(overlap, overlap > MATCH_OVERLAP).items():
                if groups[j] < 0 and earlier_groups[i] not in groups:
                    groups[j] = earlier_groups[i]
        for j in range(variant.n_clusters):
            if groups[j] < 0:
                groups[j] = n_groups
                n_groups += 1
        numbered.append(groups)
    return numbered


def follow(counts: np.ndarray, cluster: int, other_name: str) -> Counterpart:
    """What becomes of one row of `shared_rows` among its columns."""
    shared, sizes = counts[cluster], counts.sum(axis=0)
    best = float(jaccard(counts)[cluster].max())
    parts = shared > sizes / 2
    union = shared.sum() + (sizes - shared)[parts].sum()
    joined = float(shared[parts].sum() / max(union, 1))
    if best >= SAME_OVERLAP:
        return Counterpart(other_name, "kept", best)
    if joined >= SAME_OVERLAP:
        return Counterpart(other_name, "split", joined)
    if shared.max() >= max(WITHIN_SHARE * shared.sum(), 1):
        return Counterpart(other_name, "merged", best)
    return Counterpart(other_name, "shifted" if best > MATCH_OVERLAP else "scattered", best)


def is_nested(counts: np.ndarray) -> bool:
    """Whether nearly all rows are in a cluster that lies within one of the other partition."""
    smaller = np.minimum(counts.sum(axis=1, keepdims=True), counts.sum(axis=0))
    within = counts[counts >= WITHIN_SHARE * smaller].sum()
    return bool(within >= max(WITHIN_SHARE * counts.sum(), 1))
