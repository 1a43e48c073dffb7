"""What is left of the concept description.

Its ranges were named from a shielded sample, so a concept may be shown if enough rows have it.
"""

from collections.abc import Sequence
from dataclasses import replace

from tablesurvey.tasks.concepts.results import Concepts, GeneralTuple, Relation, TreeNode
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.privacy.policy import Policy
from tablesurvey.tasks.rules import MIN_GROUP


def screen_concepts(concepts: Concepts, names: Sequence[str], policy: Policy) -> Concepts | Skipped:
    """`names` has what each group may be called, which is nothing if it is too small."""
    induction = concepts.induction
    kept = [
        i for i, total in enumerate(induction.relation.totals) if names[i] and policy.is_many(total)
    ]
    relation = _relation(induction.relation, kept, policy)
    tree = _node(concepts.tree, kept, policy)
    if len(kept) < 2 or not relation.tuples:
        return Skipped(f"The comparison is withheld: its groups have fewer than {MIN_GROUP} rows.")
    crosstabs = (_relation(crosstab, kept, policy) for crosstab in concepts.crosstabs)
    return replace(
        concepts,
        names=tuple(names[i] for i in kept),
        induction=replace(induction, relation=relation),
        crosstabs=tuple(crosstab for crosstab in crosstabs if crosstab.tuples),
        tree=tree,
    )


def _counts(counts: Sequence[float], kept: list[int], policy: Policy) -> tuple[float, ...]:
    return tuple(policy.count(counts[i]) for i in kept)


def _relation(relation: Relation, kept: list[int], policy: Policy) -> Relation:
    tuples = (
        GeneralTuple(item.concepts, item.ranks, _counts(item.counts, kept, policy))
        for item in relation.tuples
    )
    shown = tuple(item for item in tuples if item.count)
    return Relation(relation.axes, shown, _counts(relation.totals, kept, policy))


def _node(node: TreeNode, kept: list[int], policy: Policy) -> TreeNode:
    counts = _counts(node.counts, kept, policy)
    branches = ((concept, _node(child, kept, policy)) for concept, child in node.branches)
    shown = tuple((concept, child) for concept, child in branches if any(child.counts))
    return replace(node, counts=counts, branches=shown) if shown else TreeNode(counts)
