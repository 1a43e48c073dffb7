"""Crosstabs of a generalised relation. Axes are given by their index in it."""

from collections import defaultdict
from collections.abc import Sequence

from tablesurvey.tasks.concepts.results import Concept, Crosstab, Relation


def by_class(relation: Relation, across: int, names: Sequence[str]) -> Crosstab:
    """A row for each class, so that t and d are those of the relation."""
    columns = relation.concepts(across)
    counts = [dict.fromkeys(columns, 0.0) for _ in names]
    for item in relation.tuples:
        for row, count in zip(counts, item.counts, strict=True):
            row[item.concepts[across]] += count
    return Crosstab(
        ("class",),
        relation.axes[across].heading,
        tuple((name,) for name in names),
        tuple(columns),
        tuple(tuple(row.values()) for row in counts),
    )


def by_axes(relation: Relation, down: Sequence[int], across: int, group: int | None) -> Crosstab:
    """Within one class, or over all of them."""
    tuples = relation.tuples if group is None else relation.of_class(group)
    present = {item.concepts[across] for item in tuples}
    columns = [concept for concept in relation.concepts(across) if concept in present]
    counts: dict[tuple[Concept, ...], dict[Concept, float]] = defaultdict(
        lambda: dict.fromkeys(columns, 0.0)
    )
    for item in sorted(tuples, key=lambda item: [item.ranks[axis] for axis in down]):
        row = counts[tuple(item.concepts[axis] for axis in down)]
        row[item.concepts[across]] += item.count if group is None else item.counts[group]
    return Crosstab(
        tuple(relation.axes[axis].heading for axis in down),
        relation.axes[across].heading,
        tuple(counts),
        tuple(columns),
        tuple(tuple(row.values()) for row in counts.values()),
    )


def with_class_columns(relation: Relation, heading: str, names: Sequence[str]) -> Crosstab:
    """A row for each tuple, which suits many tuples and few classes."""
    return Crosstab(
        tuple(axis.heading for axis in relation.axes),
        heading,
        tuple(item.concepts for item in relation.tuples),
        tuple(names),
        tuple(item.counts for item in relation.tuples),
    )
