"""One variant's clusters in brief: their rules, and the variables that drive them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tablesurvey.tasks.rules import Bins, Rule, rank_variables
from tablesurvey.tasks.rules.counts import Counts
from tablesurvey.tasks.rules.engine import QUICK
from tablesurvey.tasks.rules.search import Search
from tablesurvey.tasks.rules.space import SearchSpace, lay_out
from tablesurvey.tasks.rules.weighing import match
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.variants.outcome import Clustered
from tablesurvey.tasks.variants.results import Variant, VariantCluster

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
        return lay_out(self.sample, self.bins)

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
    matches = match(sample.as_table(), found.values(), labels, n_clusters)
    parts = range(-1, n_clusters)
    return {
        place: matches.rule(conditions, [place], [part for part in parts if part != place])
        for place, conditions in found.items()
    }
