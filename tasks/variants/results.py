"""How the clusters of several preprocessings compare. Shares are of the sample's rows."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from tablesurvey.tasks.clusters.results import Verdict
from tablesurvey.tasks.rules import Relevance, Rule
from tablesurvey.tasks.som.results import MapView
from tablesurvey.tasks.visibility import Public, Withheld

# What another variant does with the rows of a group.
Fate = Literal[
    "kept",  # they are one of its clusters
    "split",  # they are several of its clusters, and still apart from the other rows
    "merged",  # they lie within a larger cluster
    "shifted",  # most are one cluster, whose border lies elsewhere
    "scattered",
]
CauseKind = Literal["left_out", "lighter", "reshaped", "alike"]
Conclusion = Literal[
    "alone",  # fewer than two variants have a result
    "no_clusters",  # no variant finds any
    "elsewhere",  # the leader finds no clusters, and another variant does
    "unconfirmed",  # the leader finds clusters, and the others only slices much like them
    "holds",  # every cluster of the leader holds under every variant
    "noise",  # some do not, but no variant differs from the leader by more than resampling does
    "partly",  # some hold
    "decides",  # next to none holds: the preprocessing decides the clusters
]

# Self-agreement is a mean of a few repeats, so a smaller shortfall than this proves nothing.
NOISE_MARGIN = 0.05


@dataclass(frozen=True)
class VariantCluster:
    """One of a variant's recommended clusters."""

    node: Public[int]
    leaves: Public[tuple[int, ...]]
    group: Public[int]  # its place in `VariantComparison.groups`
    share: Public[float]  # 0 where a private survey withholds it
    stability: Public[float | None]  # the Jaccard index with its repeats in resampled rows
    # The leader's are in its own description, and many small ones get none.
    rule: Public[Rule | None]


@dataclass(frozen=True)
class Variant:
    name: Public[str]
    verdict: Public[Verdict]
    clusters: Public[tuple[VariantCluster, ...]]
    drivers: Public[tuple[Relevance, ...]]  # the few variables that tell most about the clusters
    # The adjusted Rand index with its repeats in resampled rows.
    self_agreement: Public[float | None]
    view: Public[MapView]
    forced: Public[bool] = False  # the user set the number of its clusters


@dataclass(frozen=True)
class FailedVariant:
    name: Public[str]
    reason: Annotated[str, Withheld("The reason is withheld, since it may quote a value.")]


@dataclass(frozen=True)
class Counterpart:
    """A group under one variant."""

    variant: Public[str]
    fate: Public[Fate]
    # The Jaccard index with the best matching cluster or, if split, clusters.
    overlap: Public[float]

    @property
    def holds(self) -> bool:
        return self.fate in ("kept", "split")


@dataclass(frozen=True)
class Cause:
    """The variable that sets a group apart, and how a variant that lacks the group treats it."""

    variable: Public[str]
    other: Public[str]  # that variant
    kind: Public[CauseKind]
    transform: Public[str | None]  # where the group is found
    other_transform: Public[str | None]
    variance_share: Public[float]  # the variable's part in all distances, where the group is found
    other_variance_share: Public[float]
    # Where it is treated alike, a variable that gains much weight there.
    rival: Public[str | None] = None


@dataclass(frozen=True)
class Group:
    """A cluster of the first variant that has it, followed through the others."""

    variant: Public[str]
    cluster: Public[VariantCluster]
    is_slice: Public[bool]  # that variant's verdict is "none"
    counterparts: Public[tuple[Counterpart, ...]]  # under each other variant
    cause: Public[Cause | None]  # why some variant lacks it, if one does

    @property
    def holds_under(self) -> tuple[str, ...]:
        """The other variants that keep its rows apart from the rest."""
        return tuple(c.variant for c in self.counterparts if c.holds)

    @property
    def holds_everywhere(self) -> bool:
        return len(self.holds_under) == len(self.counterparts)

    @property
    def is_exclusive(self) -> bool:
        """Whether no other variant has anything like it."""
        return all(c.fate in ("merged", "scattered") for c in self.counterparts)


@dataclass(frozen=True)
class Difference:
    """The leader's partition against another variant's."""

    variant: Public[str]
    # Shares of the rows that both place, as [leader's cluster, its cluster].
    flows: Public[np.ndarray]
    moved_share: Public[float]  # of the rows, those whose two clusters are not matched
    agreement: Public[float]  # the adjusted Rand index
    # The mean of the two variants' agreements with themselves.
    noise_agreement: Public[float | None]
    nested: Public[bool]  # the two differ only in that one divides what the other joins

    @property
    def exceeds_noise(self) -> bool | None:
        if self.noise_agreement is None:
            return None
        return self.agreement < self.noise_agreement - NOISE_MARGIN


@dataclass(frozen=True)
class VariantComparison:
    """If the leader failed, the first variant with a result takes its place here."""

    names: Public[tuple[str, ...]]  # of all variants, the leader first
    variants: Public[tuple[Variant, ...]]  # those with a result, in that order
    failed: Public[tuple[FailedVariant, ...]]
    # The leader's clusters, then those that match none before them.
    groups: Public[tuple[Group, ...]]
    differences: Public[tuple[Difference, ...]]  # for each of `variants` after the first
    conclusion: Public[Conclusion]

    @property
    def slicers(self) -> tuple[str, ...]:
        """The variants that find no clusters. Their slices may follow one, but confirm none."""
        return tuple(variant.name for variant in self.variants if variant.verdict == "none")

    def n_clusters(self, name: str) -> int:
        """How many clusters or segments a variant offers; 0 if it failed."""
        return sum(len(variant.clusters) for variant in self.variants if variant.name == name)
