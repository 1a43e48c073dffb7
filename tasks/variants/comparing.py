"""Put the variants side by side, and conclude how much the clusters owe to preprocessing."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import Bins, Rule, rank_variables
from tablesurvey.tasks.rules.counts import Counts
from tablesurvey.tasks.rules.describing import QUICK
from tablesurvey.tasks.rules.evaluation import count_matches
from tablesurvey.tasks.rules.search import Search
from tablesurvey.tasks.rules.search_space import SearchSpace, build_space
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.stats.matching import adjusted_rand
from tablesurvey.tasks.variants.causes import Geometry, find_cause, measure_geometry
from tablesurvey.tasks.variants.matching import (
    Clustered,
    follow,
    is_nested,
    number_groups,
    shared_rows,
)
from tablesurvey.tasks.variants.results import (
    Conclusion,
    Difference,
    FailedVariant,
    Group,
    Variant,
    VariantCluster,
    VariantComparison,
)

# A few outlying rows stay apart under any scaling, which says nothing of how the rest divide.
MIN_HOLDING_SHARE = 0.1

N_DRIVERS = 3
# Only the largest clusters get a rule; a variant that is made the leader has them all.
MAX_RULES = 12


class Binned:
    """The head of the sample, binned once for all the variants."""

    def __init__(self, sample: Sample, bins: Sequence[Bins], variants: Sequence[Clustered]) -> None:
        used = {name for variant in variants for name in variant.variables}
        self.sample = sample.head(PATTERN_ROWS)
        self.bins = [b for b in bins if b.column.name in used]
        self.codes = [b.codes(self.sample.frame) for b in self.bins]

    @cached_property
    def space(self) -> SearchSpace:
        return build_space(self.sample, self.bins)

    def count(self, variant: Clustered) -> Counts:
        labels, n_clusters = variant.labels[:PATTERN_ROWS], variant.n_clusters
        used = [place for place, b in enumerate(self.bins) if b.column.name in variant.variables]
        tables = (
            contingency_table(self.codes[i], labels, (self.bins[i].n_bins, n_clusters))
            for i in used
        )
        return Counts(
            tuple(self.bins[i] for i in used),
            tuple(table.astype(float) for table in tables),
            np.bincount(labels[labels >= 0], minlength=n_clusters).astype(float),
        )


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


def describe_variant(
    outcome: Clustered, groups: Sequence[int], binned: Binned, *, with_rules: bool
) -> Variant:
    """Only the variables that the variant clusters on can drive it, or enter its rules."""
    labels, stability = outcome.labels, outcome.stability
    ranked = rank_variables(binned.count(outcome))
    shares = np.bincount(labels + 1, minlength=outcome.n_clusters + 1)[1:] / len(labels)
    rules = _find_rules(outcome, binned) if with_rules else {}
    clusters = tuple(
        VariantCluster(
            node=node.index,
            leaves=node.leaves,
            group=groups[place],
            share=float(shares[place]),
            stability=stability.by_node[node.index] if stability else None,
            rule=rules.get(place),
        )
        for place, node in enumerate(outcome.clustering.hierarchy.clusters)
    )
    return Variant(
        name=outcome.name,
        verdict=outcome.clustering.verdict,
        clusters=clusters,
        drivers=tuple(driver for driver in ranked[:N_DRIVERS] if driver.beyond_chance > 0),
        self_agreement=outcome.self_agreement,
        view=outcome.view,
        forced=outcome.clustering.n_clusters is not None,
    )


def _find_rules(outcome: Clustered, binned: Binned) -> dict[int, Rule]:
    """By cluster, a quick search's rule against all other rows, counted in the sample."""
    sample, labels, n_clusters = binned.sample, outcome.labels[:PATTERN_ROWS], outcome.n_clusters
    space = binned.space.narrow(
        [place for place, b in enumerate(binned.space.bins) if b.column.name in outcome.variables]
    )
    masks = {place: labels == place for place in range(min(n_clusters, MAX_RULES))}
    found = {
        place: Search(space, inside, ~inside, QUICK).best("s2")
        for place, inside in masks.items()
        if inside.any() and not inside.all()
    }
    matches = count_matches(sample.as_table(), found.values(), labels, n_clusters)
    parts = range(-1, n_clusters)
    return {
        place: matches.rule(conditions, [place], [part for part in parts if part != place])
        for place, conditions in found.items()
    }
