"""How the clusters of several variants compare. Shares are of the sample's rows."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from tablesurvey.tasks.clusters.results import Verdict
from tablesurvey.tasks.options.recipes import Base
from tablesurvey.tasks.rules import Relevance, Rule, Trait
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
# How the other variant treats a cause.
CauseKind = Literal["left_out", "lighter", "reshaped"]
# Why one variant is worse than another, the gravest reason first.
Shortfall = Literal[
    "code",  # its groups rest on a number that only names things
    "outliers",  # it sets apart nothing but outliers
    "lumped",  # nearly all rows are in one group
    "unsteady",
    "blurred",  # it finds only segments, or weak clusters where the other's are clear
    "rules",  # short rules describe its groups less well
]
Conclusion = Literal[
    "alone",  # fewer than two variants have a result
    "no_clusters",  # no variant finds any
    "elsewhere",  # the leader finds no clusters, and another variant does
    "unconfirmed",  # the leader finds clusters, and the others only slices much like them
    "holds",  # every cluster of the leader holds under every variant
    "noise",  # some do not, but no variant differs from the leader by more than resampling does
    "partly",  # some hold
    "decides",  # next to none holds: the variant decides the clusters
]

# Above this Jaccard index, a cluster can have only one match, which takes its colour.
MATCH_OVERLAP = 0.5
# Steadiness is a mean of a few repeats, so a smaller shortfall than this proves nothing.
NOISE_MARGIN = 0.05
# A few outlying rows stay apart under any scaling, which says nothing of how the rest divide.
MIN_APART_SHARE = 0.1


@dataclass(frozen=True)
class VariantCluster:
    """One of a variant's recommended clusters."""

    node: Public[int]
    leaves: Public[tuple[int, ...]]
    group: Public[int]  # its place in `VariantComparison.groups`
    share: Public[float]  # 0 where a private survey withholds it
    stability: Public[float | None]  # the Jaccard index with its repeats in resampled rows
    rule: Public[Rule | None]  # from a quick search; of many clusters, the small ones get none
    traits: Public[tuple[Trait, ...]] = ()  # to name it by, unless it is the leader's


@dataclass(frozen=True)
class Variant:
    name: Public[str]
    verdict: Public[Verdict]
    clusters: Public[tuple[VariantCluster, ...]]
    drivers: Public[tuple[Relevance, ...]]  # the few variables that tell most about the clusters
    steadiness: Public[float | None]  # as in `Stability`
    view: Public[MapView]
    base: Public[Base]  # the named variant that it is, or builds on
    changed: Public[tuple[str, ...]]  # the variables for which the user's recipe departs from that
    forced: Public[bool]  # the user set the number of its clusters
    apart_share: Annotated[float, Withheld(0.0)]  # of the rows, those that dips part from the bulk
    # The numeric codes that divide its groups, if those are gone when it is refitted without them.
    codes: Public[tuple[str, ...]]
    outliers: Public[tuple[str, ...]]  # the variables whose outliers are all that it sets apart

    @property
    def rule_fit(self) -> float | None:
        """The mean F1 score of its clusters' rules."""
        rules = [cluster.rule for cluster in self.clusters if cluster.rule]
        scores = [2 * r.s3 / (1 + r.s3) if r.conditions else 0 for r in rules]
        return sum(scores) / len(scores) if scores else None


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
    """A variable behind a difference, as shown by refitting one of the two variants without it."""

    variable: Public[str]
    variant: Public[str]  # the one that was refitted
    other: Public[str]
    # Whether it then loses groups that only it had, or finds those that only the other had.
    effect: Public[Literal["loses", "finds"]]
    groups: Public[tuple[int, ...]]  # those, as places in `VariantComparison.groups`
    kind: Public[CauseKind]
    transform: Public[str | None]
    other_transform: Public[str | None]
    variance_share: Public[float]  # the variable's part in all distances
    other_variance_share: Public[float]


@dataclass(frozen=True)
class Group:
    """A cluster of the first variant that has it, followed through the others."""

    variant: Public[str]
    cluster: Public[VariantCluster]
    is_slice: Public[bool]  # that variant's verdict is "none"
    counterparts: Public[tuple[Counterpart, ...]]  # under each other variant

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
        return all(not c.holds and c.overlap <= MATCH_OVERLAP for c in self.counterparts)


@dataclass(frozen=True)
class Difference:
    """The leader's partition against another variant's."""

    variant: Public[str]
    # Shares of the rows that both place, as [leader's cluster, its cluster].
    flows: Public[np.ndarray]
    moved_share: Public[float]  # of the rows, those whose two clusters are not matched
    agreement: Public[float]  # the adjusted Rand index
    noise_agreement: Public[float | None]  # the mean of the two variants' steadiness
    nested: Public[bool]  # the two differ only in that one divides what the other joins
    cause: Public[Cause | None] = None  # None unless a refit has confirmed one

    @property
    def exceeds_noise(self) -> bool | None:
        if self.noise_agreement is None:
            return None
        return self.agreement < self.noise_agreement - NOISE_MARGIN


@dataclass(frozen=True)
class Advice:
    """The best of the variants. If even its groups rest on a code, none is to be used."""

    place: Public[int]  # in `VariantComparison.variants`
    shortfalls: Public[tuple[Shortfall | None, ...]]  # of each of those, against the best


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
    advice: Public[Advice]

    @property
    def recommended(self) -> Variant | None:
        best = self.variants[self.advice.place]
        return None if best.codes else best

    @property
    def slicers(self) -> tuple[str, ...]:
        """The variants that find no clusters. Their slices may follow one, but confirm none."""
        return tuple(variant.name for variant in self.variants if variant.verdict == "none")

    def n_clusters(self, name: str) -> int:
        """How many clusters or segments a variant offers; 0 if it failed."""
        return sum(len(variant.clusters) for variant in self.variants if variant.name == name)
