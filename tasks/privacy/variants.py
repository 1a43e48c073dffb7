"""What is left of the comparison of variants."""

from dataclasses import replace

from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.privacy.groups import screen_rule, screen_trait
from tablesurvey.tasks.privacy.maps import screen_view
from tablesurvey.tasks.privacy.policy import TOO_SMALL, Policy
from tablesurvey.tasks.rules import Trait
from tablesurvey.tasks.variants.results import (
    Difference,
    Variant,
    VariantCluster,
    VariantComparison,
)


def screen_variants(
    comparison: VariantComparison, policy: Policy, n_sampled: int
) -> VariantComparison | Skipped:
    """A small cluster keeps its place, on which others' indices rest, with no size and no rule."""
    min_share = policy.min_sampled / n_sampled - 1e-12

    def cluster(found: VariantCluster) -> VariantCluster:
        if found.share < min_share:
            return replace(found, share=0.0, stability=None, rule=None, traits=())
        return replace(found, rule=screen_rule(found.rule, policy), traits=_traits(found, policy))

    def variant(found: Variant) -> Variant:
        clusters = tuple(map(cluster, found.clusters))
        large = {c.node for c in clusters if c.share}
        view = screen_view(found.view, [c.leaves for c in clusters], large, policy)
        # Where the outliers may be a hidden cluster, their variable would describe it.
        outliers = found.outliers if len(large) == len(clusters) else ()
        return replace(found, clusters=clusters, view=view, outliers=outliers)

    def difference(found: Difference) -> Difference:
        cause = found.cause
        if cause and (shown := tuple(g for g in cause.groups if groups[g].cluster.share)):
            cause = replace(cause, groups=shown)
        else:
            cause = None
        return replace(found, flows=found.flows * (found.flows >= min_share), cause=cause)

    variants = tuple(map(variant, comparison.variants))
    if not all(len(found.view.projection.by_leaf.x) for found in variants):
        return TOO_SMALL
    groups = tuple(replace(group, cluster=cluster(group.cluster)) for group in comparison.groups)
    differences = tuple(map(difference, comparison.differences))
    return replace(comparison, variants=variants, groups=groups, differences=differences)


def _traits(cluster: VariantCluster, policy: Policy) -> tuple[Trait, ...]:
    """They were counted, like the rule, in the sample, which repeats heavy rows."""
    rule = cluster.rule
    if rule is None or (n_inside := rule.n_covered + rule.n_missed) < policy.min_sampled:
        return ()
    sampled = replace(policy, min_weight=policy.min_sampled)
    n_others = rule.n_intruding + rule.n_excluded
    return tuple(
        filter(None, (screen_trait(t, n_inside, n_others, sampled) for t in cluster.traits))
    )
