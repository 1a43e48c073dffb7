"""Which variant to use. A score such as the silhouette cannot tell: each has its own distances."""

from collections.abc import Iterator, Sequence

from tablesurvey.tasks.clusters import STEADY
from tablesurvey.tasks.variants.results import MIN_APART_SHARE, Advice, Shortfall, Variant

# Steadiness comes from three resamples and rules from a quick search, so a smaller lead is chance.
MIN_LEAD = 0.15
GRADES = {"none": 0, "weak": 1, "clear": 2}


def advise(variants: Sequence[Variant]) -> Advice:
    """The first variant, unless another is better. Of equally good others, the steadiest."""
    best = 0
    for place, variant in sorted(enumerate(variants), key=lambda pair: -(pair[1].steadiness or 0)):
        if shortfall(variants[best], variant) and shortfall(variants[0], variant):
            best = place
    return Advice(best, tuple(shortfall(variant, variants[best]) for variant in variants))


def shortfall(variant: Variant, rival: Variant) -> Shortfall | None:
    """The gravest point on which the two differ, if it is the rival that wins it."""
    for (reason, loses), (_, wins) in zip(
        _points_lost(variant, rival), _points_lost(rival, variant), strict=True
    ):
        if loses != wins:
            return reason if loses else None
    return None


def _points_lost(variant: Variant, rival: Variant) -> Iterator[tuple[Shortfall, bool]]:
    mine, theirs = variant.steadiness or 0, rival.steadiness or 0
    yield "code", bool(variant.codes)
    yield "outliers", bool(variant.outliers)
    yield "lumped", max(cluster.share for cluster in variant.clusters) > 1 - MIN_APART_SHARE
    yield "unsteady", mine < STEADY and mine + MIN_LEAD <= theirs
    yield "blurred", theirs >= STEADY and _grade(variant) < _grade(rival)
    # Fewer groups are easier to describe, which is no merit.
    is_plainer = (variant.rule_fit or 0) + MIN_LEAD <= (rival.rule_fit or 0)
    yield "rules", is_plainer and len(variant.clusters) <= len(rival.clusters)


def _grade(variant: Variant) -> int:
    return GRADES[variant.verdict] if variant.apart_share >= MIN_APART_SHARE else 0
