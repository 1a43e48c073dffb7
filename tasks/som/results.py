"""What the report draws of one variant's map. Counts are of the rows that the map was given."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from tablesurvey.tasks.som.lattice import Lattice
from tablesurvey.tasks.table import Column
from tablesurvey.tasks.visibility import Public, Withheld

Position = tuple[float, float]  # on the plane of the two leading principal axes


@dataclass(frozen=True)
class GridCounts:
    """Rows on the projection, counted by grid cell and label. The arrays have one length."""

    x: Public[np.ndarray]  # the cell's centre
    y: Public[np.ndarray]
    labels: Public[np.ndarray]
    n_rows: Public[np.ndarray]


@dataclass(frozen=True)
class Loading:
    column: Public[Column]
    share: Public[float]  # of the axis's squared length


@dataclass(frozen=True)
class Projection:
    by_leaf: Public[
        GridCounts
    ]  # labelled by the cluster model's leaves; all 0 where there is no model
    by_base: Public[GridCounts]  # labelled by base cluster
    scree: Public[tuple[float, ...]]  # the share of variance along each leading axis, descending
    # For x and for y, the columns that weigh most.
    loadings: Public[tuple[tuple[Loading, ...], ...]]
    node_points: Public[tuple[Position, ...]]  # the centroid of each node of the cluster hierarchy


@dataclass(frozen=True)
class BaseNode:
    """A base cluster, or the merger of two nodes. Its index is its place in `BaseTree.nodes`."""

    children: Public[tuple[int, ...]]  # none or two
    height: Public[float]  # the average distance between the two sides; 0 for a base cluster
    n_rows: Public[int]
    point: Public[Position]
    hue: Public[float]  # a place on the colour circle, from 0 to 1; similar nodes are near
    kept: Public[bool]  # survives the pruning


@dataclass(frozen=True)
class BaseTree:
    """The paper's clusters: regions around the U-matrix's minima, merged and then pruned."""

    unit_bases: Public[np.ndarray]  # each unit's base cluster
    # Base clusters first, then mergers by height; the root is last.
    nodes: Public[tuple[BaseNode, ...]]
    top: Public[tuple[int, ...]]  # the nodes into which the pruned tree first splits
    # Of `top`; lower is better separated. None for one cluster.
    davies_bouldin: Public[float | None]

    @property
    def n_bases(self) -> int:
        return (len(self.nodes) + 1) // 2


@dataclass(frozen=True)
class Plane:
    """One variable across the map."""

    column: Public[Column]
    value: Public[str | None]  # for a category or boolean, the value whose share `values` holds
    values: Public[np.ndarray]  # one a unit, in the column's own units, as by `Column.as_float`


@dataclass(frozen=True)
class MapView:
    lattice: Public[Lattice]  # `positions` places the units
    n_rows: Public[int]
    hits: Public[np.ndarray]
    u_matrix: Public[np.ndarray]
    # The leaf of each unit's prototype; all 0 where there is no model.
    unit_leaves: Public[np.ndarray]
    n_epochs: Public[int]
    n_trained: Public[int]  # of `n_rows`, those that the map was trained on
    quantisation_error: Public[float]
    topographic_error: Public[float]
    explained_share: Public[float]  # of the rows' variance that their units account for
    projection: Public[Projection]
    base_tree: Public[BaseTree]
    # For each node of the cluster hierarchy, as `BaseNode.hue`.
    node_hues: Public[tuple[float, ...]]
    planes: Public[tuple[Plane, ...]]  # similar or inverted planes are next to each other
    n_planes_left_out: Public[int]  # of a wide table, those that vary least across the map
    complete: Public[bool] = True  # it was given every row, as often as it counts
    class_hits: Annotated[np.ndarray | None, Withheld()] = None  # [unit, class of the target]
