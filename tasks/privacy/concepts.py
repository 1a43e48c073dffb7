"""What is left of the concept description.

Its ranges were named from a masked sample, so a concept may be shown if enough rows have it.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tablesurvey.tasks.concepts.results import Concepts, GeneralTuple, Relation, TreeNode
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.privacy.policy import TOO_SMALL, Policy


def screen_concepts(
    concepts: Concepts, names: Sequence[str | None], policy: Policy
) -> Concepts | Skipped:
    """`names` has what each group may be called, which is None if it is too small."""
    induction = concepts.induction
    kept = {i: name for i, name in enumerate(names) if name is not None}
    relation = _relation(induction.relation, kept, policy)
    tree = _node(concepts.tree, kept, policy)
    if len(kept) < 2 or not relation.tuples:
        return TOO_SMALL
    crosstabs = (_relation(crosstab, kept, policy) for crosstab in concepts.crosstabs)
    return replace(
        concepts,
        names=tuple(kept.values()),
        induction=replace(induction, relation=relation),
        crosstabs=tuple(crosstab for crosstab in crosstabs if crosstab.tuples),
        tree=tree,
    )


def _counts(counts: Sequence[float], kept: Collection[int], policy: Policy) -> tuple[float, ...]:
    return tuple(policy.count(counts[i]) for i in kept)


def _relation(relation: Relation, kept: Collection[int], policy: Policy) -> Relation:
    tuples = (
        GeneralTuple(item.concepts, item.ranks, _counts(item.counts, kept, policy))
        for item in relation.tuples
    )
    shown = tuple(item for item in tuples if item.count)
    return Relation(relation.axes, shown, tuple(relation.totals[i] for i in kept))


def _node(node: TreeNode, kept: Collection[int], policy: Policy) -> TreeNode:
    counts = _counts(node.counts, kept, policy)
    branches = ((concept, _node(child, kept, policy)) for concept, child in node.branches)
    shown = tuple((concept, child) for concept, child in branches if any(child.counts))
    return replace(node, counts=counts, branches=shown) if shown else TreeNode(counts)
