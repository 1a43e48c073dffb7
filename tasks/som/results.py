"""What the report draws of one variant's map. Counts are of the rows that the map was given."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.som.lattice import Lattice
from tablesurvey.tasks.table import Column

Point = tuple[float, float]  # on the plane of the two leading principal axes


@dataclass(frozen=True)
class Cells:
    """Rows on the projection, counted by grid cell and label. The arrays have one length."""

    x: np.ndarray  # the cell's centre
    y: np.ndarray
    labels: np.ndarray
    n_rows: np.ndarray


@dataclass(frozen=True)
class Loading:
    column: Column
    share: float  # of the axis's squared length


@dataclass(frozen=True)
class Projection:
    by_leaf: Cells  # labelled by the cluster model's leaves; all 0 where there is no model
    by_base: Cells  # labelled by base cluster
    scree: tuple[float, ...]  # the share of variance along each leading axis, descending
    loadings: tuple[tuple[Loading, ...], ...]  # for x and for y, the columns that weigh most
    node_points: tuple[Point, ...]  # the centroid of each node of the cluster hierarchy


@dataclass(frozen=True)
class BaseNode:
    """A base cluster, or the merger of two nodes. Its index is its place in `BaseTree.nodes`."""

    children: tuple[int, ...]  # none or two
    height: float  # the average distance between the two sides; 0 for a base cluster
    n_rows: int
    point: Point
    hue: float  # a place on the colour circle, from 0 to 1; similar nodes are near
    kept: bool  # survives the pruning


@dataclass(frozen=True)
class BaseTree:
    """The paper's clusters: regions around the U-matrix's minima, merged and then pruned."""

    unit_bases: np.ndarray  # each unit's base cluster
    nodes: tuple[BaseNode, ...]  # base clusters first, then mergers by height; the root is last
    top: tuple[int, ...]  # the nodes into which the pruned tree first splits
    davies_bouldin: float | None  # of `top`; lower is better separated. None for one cluster.

    @property
    def n_bases(self) -> int:
        return (len(self.nodes) + 1) // 2


@dataclass(frozen=True)
class Plane:
    """One variable across the map."""

    column: Column
    value: str | None  # for a category or boolean, the value whose share `values` holds
    values: np.ndarray  # one a unit, in the column's own units, as by `Column.as_float`


@dataclass(frozen=True)
class MapView:
    lattice: Lattice  # `positions` places the units
    n_rows: int
    hits: np.ndarray
    u_matrix: np.ndarray
    unit_leaves: np.ndarray  # the leaf of each unit's prototype; all 0 where there is no model
    n_epochs: int
    quantisation_error: float
    topographic_error: float
    explained_share: float  # of the rows' variance that their units account for
    projection: Projection
    base_tree: BaseTree
    node_hues: tuple[float, ...]  # for each node of the cluster hierarchy, as `BaseNode.hue`
    planes: tuple[Plane, ...]  # similar or inverted planes are next to each other
    n_planes_left_out: int  # of a wide table, those that vary least across the map
