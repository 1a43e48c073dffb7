"""What concept description finds. Every count is a sum of row weights."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from tablesurvey.tasks.stats.counts import share
from tablesurvey.tasks.visibility import Public, Withheld

# A value at some level of a hierarchy, as it is shown. None stands for missing.
Concept = str | None

Reason = Literal[
    "few_values",  # within its threshold as it is
    "asked",  # the user named the level
    "attribute_threshold",
    "relation_threshold",
    "identifier",
    "constant",
    "expressed",  # another attribute holds its higher concepts
    "irrelevant",  # below the relevance threshold
    "redundant",  # adds little to the attributes that were kept
]

# A tuple stands out only with this much of its class behind it...
STRONG_T = 0.02
# ...and with this many rows, or a fifth of a class too small for that.
STRONG_COUNT = 5

# How a missing value is named, in a question and in its answer.
MISSING = "missing"


def speaks_for_itself(concept: str) -> bool:
    """Whether a class can go by the value alone, as `graduate` can and `yes` or `3` cannot."""
    plain = concept.lower() in ("true", "false", "none", MISSING)
    is_range = re.match(r"(under|over) [-−\d]", concept) is not None
    return len(concept) > 3 and concept[0].isalpha() and not plain and not is_range


@dataclass(frozen=True)
class Axis:
    """An attribute at one level of its hierarchy."""

    attribute: Public[str]  # the column that the hierarchy starts from
    level: Public[str]
    heading: Public[str]  # the level's name where that is a name of its own, else the column's


@dataclass(frozen=True)
class GeneralTuple:
    concepts: Public[tuple[Concept, ...]]  # one for each axis
    ranks: Public[tuple[int, ...]]  # each concept's place in the order of its level
    counts: Public[tuple[float, ...]]  # one for each class
    # [aggregate][class].
    aggregates: Annotated[tuple[tuple[float | None, ...], ...], Withheld(())] = ()

    @property
    def count(self) -> float:
        return sum(self.counts)


@dataclass(frozen=True)
class Relation:
    """A generalised relation: tuples with their count in each class, by the class's index."""

    axes: Public[tuple[Axis, ...]]
    tuples: Public[tuple[GeneralTuple, ...]]  # in the order of their concepts
    totals: Public[tuple[float, ...]]  # one for each class
    aggregates: Annotated[tuple[str, ...], Withheld(())] = ()  # such as "mean:Sales"

    def concepts(self, axis: int) -> list[Concept]:
        """Those of one axis, in their order."""
        ranked = {item.ranks[axis]: item.concepts[axis] for item in self.tuples}
        return [ranked[rank] for rank in sorted(ranked)]

    def t(self, item: GeneralTuple, group: int) -> float:
        """The share of the class that the tuple covers."""
        return share(item.counts[group], self.totals[group])

    def d(self, item: GeneralTuple, group: int) -> float:
        """The share of the tuple's rows that belong to the class."""
        return item.counts[group] / item.count

    def base_share(self, group: int) -> float:
        return self.totals[group] / sum(self.totals)

    def strong(self, item: GeneralTuple, group: int) -> bool:
        """Whether the tuple's d-weight lies at least halfway from the class's share to 1.

        A fixed bar would flag every tuple of a class that holds nine rows in ten.
        """
        base = self.base_share(group)
        return (
            base < 1
            and self.t(item, group) >= STRONG_T
            and item.counts[group] >= min(STRONG_COUNT, self.totals[group] / 5)
            and self.d(item, group) >= (1 + base) / 2
        )

    def of_class(self, group: int) -> list[GeneralTuple]:
        """The tuples that occur in the class, largest first."""
        present = [item for item in self.tuples if item.counts[group] > 0]
        return sorted(present, key=lambda item: -item.counts[group])


@dataclass(frozen=True)
class Crosstab:
    """Counts by two sets of concepts. Each row plays the part of a class."""

    down: tuple[str, ...]  # headings
    across: str
    rows: tuple[tuple[Concept, ...], ...]
    columns: tuple[Concept, ...]
    counts: tuple[tuple[float, ...], ...]  # [row][column]

    def with_totals(self) -> list[list[tuple[float, float, float]]]:
        """Count, t (share of the row) and d (of the column); the last of each is the total."""
        counts = [[*row, sum(row)] for row in self.counts]
        counts.append([sum(row[j] for row in counts) for j in range(len(self.columns) + 1)])
        return [
            [
                (n, share(n, row[-1]), share(n, total))
                for n, total in zip(row, counts[-1], strict=True)
            ]
            for row in counts
        ]


@dataclass(frozen=True)
class Pivot:
    """One aggregate by two sets of concepts."""

    aggregate: str
    down: tuple[str, ...]  # headings
    across: str
    rows: tuple[tuple[Concept, ...], ...]
    columns: tuple[Concept, ...]
    values: tuple[tuple[float | None, ...], ...]  # [row][column]; the last of each is over all


@dataclass(frozen=True)
class LevelRelevance:
    """How well one level of an attribute tells the classes apart."""

    axis: Public[Axis]
    n_values: Public[int]
    candidate: Public[bool]  # the level within U, on which the attribute is ranked
    information_gain: Public[float]
    gain_ratio: Public[float]
    gini: Public[float]
    chi_square: Public[float]
    uncertainty: Public[float]


@dataclass(frozen=True)
class AttributeDecision:
    """What induction did with an attribute, and why."""

    attribute: Public[str]
    action: Public[Literal["kept", "generalised", "removed"]]
    reason: Public[Reason]
    n_values: Public[int]  # before
    axis: Public[Axis | None] = None  # where it ended, unless it was removed
    n_concepts: Public[int] = 0  # after
    limit: Public[float | None] = None  # the threshold that the reason speaks of
    other: Public[str | None] = None  # the attribute that expresses it
    # Values that the user's hierarchy does not place.
    missed: Annotated[tuple[str, ...], Withheld(())] = ()


@dataclass(frozen=True)
class TreeNode:
    """A node of the ID3 tree: a leaf, or a split with one branch for each concept."""

    counts: Public[tuple[float, ...]]  # one for each class
    split: Public[Axis | None] = None
    gain: Public[float] = 0.0
    branches: Public[tuple[tuple[Concept, "TreeNode"], ...]] = ()

    @property
    def majority(self) -> int:
        return self.counts.index(max(self.counts))


@dataclass(frozen=True)
class Induction:
    relation: Public[Relation]  # the prime relation
    decisions: Public[tuple[AttributeDecision, ...]]
    relevance: Public[tuple[LevelRelevance, ...]]  # best attribute first, each from fine to coarse


@dataclass(frozen=True)
class Concepts:
    """The survey's comparison of the target's classes, or else of the recommended clusters."""

    names: Public[tuple[str, ...]]  # of the groups, by index
    induction: Public[Induction]
    crosstabs: Public[tuple[Relation, ...]]  # the main attribute at each level, coarse to fine
    tree: Public[TreeNode]
    sampled: Public[bool]  # relevance and the choice of levels rest on the sample; counts never do
    absent: Public[tuple[str, ...]]  # columns that the hierarchy file names and the table lacks
