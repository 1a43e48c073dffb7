"""Puts the variants side by side, and concludes how much the clusters owe to preprocessing."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import Bins
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.matching import adjusted_rand
from tablesurvey.tasks.variants.causes import Geometry, find_cause, measure_geometry
from tablesurvey.tasks.variants.describing import Binned, describe_variant
from tablesurvey.tasks.variants.matching import follow, is_nested, number_groups, shared_rows
from tablesurvey.tasks.variants.outcome import Clustered
from tablesurvey.tasks.variants.results import (
    Conclusion,
    Difference,
    FailedVariant,
    Group,
    Variant,
    VariantComparison,
)

# A few outlying rows stay apart under any scaling, which says nothing of how the rest divide.
MIN_HOLDING_SHARE = 0.1


def compare_variants(
    sample: Sample, bins: Sequence[Bins], names: Sequence[str], *outcomes: Clustered | Skipped
) -> VariantComparison | Skipped:
    """The first outcome leads. Skipped, with its reason, if no variant has a result."""
    clustered = [outcome for outcome in outcomes if isinstance(outcome, Clustered)]
    failed = tuple(
        FailedVariant(name, outcome.reason)
        for name, outcome in zip(names, outcomes, strict=True)
        if isinstance(outcome, Skipped)
    )
    if not clustered:
        return Skipped(failed[0].reason)
    binned = Binned(sample, bins, clustered)
    variants = tuple(
        describe_variant(outcome, groups, binned, with_rules=outcome is not outcomes[0])
        for outcome, groups in zip(clustered, number_groups(clustered), strict=True)
    )
    groups = tuple(_follow_groups(clustered, variants, sample))
    differences = tuple(
        _difference(clustered[0], outcome, variants[0], variant)
        for outcome, variant in zip(clustered[1:], variants[1:], strict=True)
    )
    return VariantComparison(
        names=tuple(names),
        variants=variants,
        failed=failed,
        groups=groups,
        differences=differences,
        conclusion=conclude(variants, groups, differences),
    )


def conclude(
    variants: Sequence[Variant], groups: Sequence[Group], differences: Sequence[Difference]
) -> Conclusion:
    leader, *others = variants
    if not others:
        return "alone"
    if leader.verdict == "none":
        return "no_clusters" if all(other.verdict == "none" for other in others) else "elsewhere"
    holding = [group for group in groups[: len(leader.clusters)] if group.holds_everywhere]
    all_hold = len(holding) == len(leader.clusters)
    some_hold = sum(group.cluster.share for group in holding) >= MIN_HOLDING_SHARE
    within_noise = all(difference.exceeds_noise is False for difference in differences)
    if not (all_hold or some_hold or within_noise):
        return "decides"
    if all(other.verdict == "none" for other in others):
        return "unconfirmed"
    if all_hold:
        return "holds"
    return "noise" if within_noise else "partly"


def _follow_groups(
    clustered: Sequence[Clustered], variants: Sequence[Variant], sample: Sample
) -> Iterator[Group]:
    @cache
    def geometry(place: int) -> Geometry:
        return measure_geometry(clustered[place], sample)

    n_groups = 0
    for here, variant in enumerate(variants):
        others = [there for there in range(len(variants)) if there != here]
        counts = {there: shared_rows(clustered[here], clustered[there]) for there in others}
        is_slice = variant.verdict == "none"
        for place, cluster in enumerate(variant.clusters):
            if cluster.group < n_groups:
                continue
            n_groups += 1
            found = {there: follow(counts[there], place, variants[there].name) for there in others}
            lacking = [there for there in others if not found[there].holds]
            cause = None
            if lacking and not is_slice:
                there = min(lacking, key=lambda there: found[there].overlap)
                cause = find_cause(geometry(here), place, geometry(there))
            yield Group(variant.name, cluster, is_slice, tuple(found.values()), cause)


def _difference(leader: Clustered, other: Clustered, first: Variant, second: Variant) -> Difference:
    counts = shared_rows(leader, other)
    flows = counts / max(counts.sum(), 1)
    groups = ([cluster.group for cluster in variant.clusters] for variant in (first, second))
    own = leader.self_agreement, other.self_agreement
    return Difference(
        variant=other.name,
        flows=flows,
        moved_share=float(flows[np.not_equal.outer(*groups)].sum()),
        agreement=adjusted_rand(counts),
        noise_agreement=None if own[0] is None or own[1] is None else (own[0] + own[1]) / 2,
        nested=is_nested(counts),
    )
