"""The clusters of one variant: their tree, the evidence for them, and the rows in them."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from tablesurvey.tasks.clusters.model import ClusterModel
from tablesurvey.tasks.visibility import Public, Withheld

Verdict = Literal["clear", "weak", "none"]
Method = Literal["density", "paper"]
# Segments are steady if those of resampled rows agree with them at this adjusted Rand index.
STEADY = 0.75


@dataclass(frozen=True)
class Node:
    """A leaf, or the union of two nodes."""

    index: Public[int]  # its place in `ClusterTree.nodes`; leaf i is node i
    leaves: Public[tuple[int, ...]]
    parent: Public[int | None]  # None for the root
    height: Public[float]  # 0 for a leaf and 1 for the root; a parent is above its children


Nodes = tuple[Node, ...]


@dataclass(frozen=True)
class ClusterTree:
    """A binary tree whose leaves partition the rows, and the cuts of it worth reading."""

    nodes: Public[tuple[Node, ...]]  # leaves first, children before parents, the root last
    levels: Public[tuple[Nodes, ...]]  # coarse to fine, each largest first; the last is the leaves
    recommended: Public[int]  # a place in `levels`

    @property
    def n_leaves(self) -> int:
        return len(self.nodes[-1].leaves)

    @property
    def clusters(self) -> Nodes:
        """The recommended level."""
        return self.levels[self.recommended]

    def children(self, node: Node) -> tuple[Node, ...]:
        return tuple(child for child in self.nodes if child.parent == node.index)

    def groups(self, leaves: np.ndarray, level: Nodes | None = None) -> np.ndarray:
        """Each leaf's place in a level, by default the recommended one. -1 stays -1."""
        places = np.full(self.n_leaves + 1, -1, dtype=np.int16)
        for place, node in enumerate(level or self.clusters):
            places[list(node.leaves)] = place
        return places[leaves]


@dataclass(frozen=True)
class Segmentation:
    """One number of segments into which rows with no clusters can be sliced."""

    n_segments: Public[int]
    explained: Public[float]  # the share of the variance that lies between the segments
    agreement: Public[float]  # mean adjusted Rand index with the same number in resampled rows


@dataclass(frozen=True)
class Clustering:
    verdict: Public[Verdict]  # under "none" the clusters are segments: slices of a continuum
    hierarchy: Public[ClusterTree]
    model: Annotated[ClusterModel, Withheld()]
    # Int16, for every row of the sample; -1 with nothing to cluster on.
    leaves: Annotated[np.ndarray, Withheld(np.empty(0, np.int16))]
    # For each recommended cluster, how far the density falls on the way to its closest
    # neighbour: 1 is no row at all, and 0 is no dip, as around a segment or a slice of a cluster.
    separation: Public[tuple[float, ...]]
    n_searched: Public[int]  # the sampled rows among which the clusters were sought
    n_clusters: Public[int | None] = None  # the number that the user asked for
    method: Public[Method] = "density"
    # Under "none": 2 to 8 segments. The recommended level is one of them, unless it was asked for.
    segmentations: Public[tuple[Segmentation, ...]] = ()
    # Set where the last version's clusters were kept in place of those that a first survey would
    # give: the share of rows that fit an old cluster and are still in it.
    kept_share: Public[float | None] = None


@dataclass(frozen=True)
class Stability:
    """How well the clusters come back when they are sought again in resampled rows."""

    by_node: Public[tuple[float, ...]]  # for each node, the mean Jaccard index with its best match
    agreement: Public[float]  # mean adjusted Rand index of the recommended level with its repeats
    n_resamples: Public[int]
    n_resampled: Public[int]  # rows in each resample
    # The mean adjusted Rand index of the first three resamples with each other. Unlike the figures
    # above, it does not flatter a consensus of few resamples, so variants are compared on it.
    steadiness: Public[float | None] = None


@dataclass(frozen=True)
class OddValue:
    name: str  # of the column
    value: object
    usual: object  # the median or the most common value in the row's cluster


@dataclass(frozen=True)
class UnusualRow:
    row: int  # position in the table, from 0
    leaf: int
    distance: float  # from the rows most like it; above 1 it fits no cluster
    values: tuple[OddValue, ...]  # those that put it there, the oddest first
    cells: tuple[object, ...]  # in the order of the table's columns


@dataclass(frozen=True)
class TypicalRow:
    row: int
    node: int  # the recommended cluster that it stands for
    cells: tuple[object, ...]  # in the order of the table's columns


@dataclass(frozen=True)
class Labels:
    # Int16, for every row of the table; -1 with nothing to cluster on.
    leaves: Annotated[np.ndarray, Withheld(np.empty(0, np.int16))]
    n_unusual: Public[int]  # rows that fit no cluster; they still carry the nearest leaf
    # All of them, or of very many the farthest. Each way of being unusual comes before any recurs.
    unusual: Annotated[tuple[UnusualRow, ...], Withheld(())]
    # A few for each recommended cluster, most central first.
    typical: Annotated[tuple[TypicalRow, ...], Withheld(())]
