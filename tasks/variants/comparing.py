"""Put the variants side by side, and conclude how much the clusters owe to the choice of one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import Bins, Rule, Trait, rank_variables
from tablesurvey.tasks.rules.counts import Counts
from tablesurvey.tasks.rules.describing import QUICK
from tablesurvey.tasks.rules.evaluation import count_matches
from tablesurvey.tasks.rules.search import Search
from tablesurvey.tasks.rules.search_space import SearchSpace, build_space
from tablesurvey.tasks.rules.traits import rank_traits
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.stats.matching import adjusted_rand
from tablesurvey.tasks.variants.advice import advise
from tablesurvey.tasks.variants.causes import Probe, find_cause, find_code_columns
from tablesurvey.tasks.variants.matching import (
    Clustered,
    follow,
    is_nested,
    number_groups,
    shared_rows,
)
from tablesurvey.tasks.variants.results import (
    MIN_APART_SHARE,
    Conclusion,
    Difference,
    FailedVariant,
    Group,
    Variant,
    VariantCluster,
    VariantComparison,
)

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
    code_columns = find_code_columns(clustered, sample)
    probes = [Probe(outcome, sample, code_columns) for outcome in clustered]
    numbered = number_groups(clustered)
    variants = tuple(
        describe_variant(probe, groups, binned, with_traits=probe.variant is not outcomes[0])
        for probe, groups in zip(probes, numbered, strict=True)
    )
    groups = tuple(_follow_groups(clustered, variants))
    differences = tuple(
        _difference(probes[0], probe, numbered[0], groups)
        for probe, groups in zip(probes[1:], numbered[1:], strict=True)
    )
    return VariantComparison(
        names=tuple(names),
        variants=variants,
        failed=failed,
        groups=groups,
        differences=differences,
        conclusion=conclude(variants, groups, differences),
        advice=advise(variants),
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
    some_hold = sum(group.cluster.share for group in holding) >= MIN_APART_SHARE
    within_noise = all(difference.exceeds_noise is False for difference in differences)
    if not (all_hold or some_hold or within_noise):
        return "decides"
    if all(other.verdict == "none" for other in others):
        return "unconfirmed"
    if all_hold:
        return "holds"
    return "noise" if within_noise else "partly"


def _follow_groups(clustered: Sequence[Clustered], variants: Sequence[Variant]) -> Iterator[Group]:
    n_groups = 0
    for here, variant in zip(clustered, variants, strict=True):
        counts = {there.name: shared_rows(here, there) for there in clustered if there is not here}
        for place, cluster in enumerate(variant.clusters):
            if cluster.group < n_groups:
                continue
            n_groups += 1
            found = tuple(follow(shared, place, name) for name, shared in counts.items())
            yield Group(variant.name, cluster, not here.has_dip[place], found)


def _difference(
    leader: Probe, other: Probe, leader_groups: Sequence[int], other_groups: Sequence[int]
) -> Difference:
    counts = shared_rows(leader.variant, other.variant)
    flows = counts / max(counts.sum(), 1)
    own = leader.variant.steadiness, other.variant.steadiness
    found = Difference(
        variant=other.variant.name,
        flows=flows,
        moved_share=float(flows[np.not_equal.outer(leader_groups, other_groups)].sum()),
        agreement=adjusted_rand(counts),
        noise_agreement=None if own[0] is None or own[1] is None else (own[0] + own[1]) / 2,
        nested=is_nested(counts),
    )
    if not found.exceeds_noise:
        return found
    return replace(found, cause=find_cause(leader, other, leader_groups, other_groups))


def describe_variant(
    probe: Probe, groups: Sequence[int], binned: Binned, *, with_traits: bool
) -> Variant:
    """Only the variables that the variant clusters on can drive it, or enter its rules."""
    outcome = probe.variant
    stability, recipe, counts = outcome.stability, outcome.recipe, binned.count(outcome)
    rules = _find_rules(outcome, binned)
    traits = _find_traits(counts, rules) if with_traits else {}
    clusters = tuple(
        VariantCluster(
            node=node.index,
            leaves=node.leaves,
            group=groups[place],
            share=float(outcome.shares[place]),
            stability=stability.by_node[node.index] if stability else None,
            rule=rules.get(place),
            traits=traits.get(place, ()),
        )
        for place, node in enumerate(outcome.clustering.hierarchy.clusters)
    )
    return Variant(
        name=outcome.name,
        verdict=outcome.clustering.verdict,
        clusters=clusters,
        drivers=tuple(d for d in rank_variables(counts)[:N_DRIVERS] if d.beyond_chance > 0),
        steadiness=outcome.steadiness,
        view=outcome.view,
        base=recipe.base,
        changed=tuple(dict.fromkeys([*recipe.columns, *recipe.leave_out])),
        forced=outcome.clustering.n_clusters is not None,
        apart_share=float(outcome.shares[outcome.set_apart].sum()),
        codes=probe.codes,
        outliers=probe.outliers,
    )


def _find_traits(counts: Counts, rules: dict[int, Rule]) -> dict[int, tuple[Trait, ...]]:
    """Of the clusters that have a rule, each against all the others."""
    if not rules:
        return {}
    inside = [(place,) for place in rules]
    against = [tuple(set(range(len(counts.sizes))) - {place}) for place in rules]
    wanted = [{condition.column for condition in rule.conditions} for rule in rules.values()]
    found = rank_traits(counts.merged(inside), counts.merged(against), wanted)
    return dict(zip(rules, map(tuple, found), strict=True))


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
