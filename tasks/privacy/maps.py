"""What is left of the maps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from tablesurvey.tasks.privacy.policy import Policy
from tablesurvey.tasks.som.results import BaseTree, GridCounts, MapView, Plane

# Rows on the projection are gathered on ever coarser grids, until there are enough in a cell.
GRID_SIZES = (64, 32, 24, 16, 12, 8, 6, 4, 3, 2, 1)


def screen_view(
    view: MapView, pools: Sequence[Sequence[int]], nodes: set[int], policy: Policy
) -> MapView:
    """`pools` are the leaves of each cluster, and `nodes` those whose centroids may be shown."""
    projection = view.projection
    leaves = projection.by_leaf.labels.copy()
    for pool in pools:
        leaves[np.isin(leaves, pool)] = pool[0]
    by_leaf = _gather(replace(projection.by_leaf, labels=leaves), policy)
    points = tuple(
        point if node in nodes else _nearest_dot(point, by_leaf)
        for node, point in enumerate(projection.node_points)
    )
    by_base = _gather(projection.by_base, policy)
    return replace(
        view,
        hits=view.hits * (view.hits >= policy.min_sampled),
        projection=replace(projection, by_leaf=by_leaf, by_base=by_base, node_points=points),
        base_tree=_base_tree(view.base_tree, by_base, policy),
        planes=_planes(view, policy),
    )


def _gather(cells: GridCounts, policy: Policy) -> GridCounts:
    """Dots of enough rows each, at their rows' mean. What is left of a label is dropped."""
    places = np.column_stack([cells.x, cells.y]).astype(float)
    if not len(places):
        return cells
    shares = (places - places.min(axis=0)) / (np.ptp(places, axis=0) * 1.001 + 1e-300)
    waiting, dots = np.arange(len(places)), []
    for size in GRID_SIZES:
        keys = np.column_stack([cells.labels[waiting], (shares[waiting] * size).astype(int)])
        _, firsts, homes = np.unique(keys @ [size**2, size, 1], True, True)
        weights = cells.n_rows[waiting]
        n_rows = np.bincount(homes, weights)
        full = n_rows >= policy.min_sampled
        x, y = (
            np.bincount(homes, weights * axis)[full] / n_rows[full] for axis in places[waiting].T
        )
        dots.append((x, y, cells.labels[waiting][firsts][full], n_rows[full].astype(int)))
        waiting = waiting[~full[homes]]
    return GridCounts(*map(np.concatenate, zip(*dots, strict=True)))


def _nearest_dot(point: tuple[float, float], dots: GridCounts) -> tuple[float, float]:
    """What stands in for the centroid of what may be a few rows."""
    if not len(dots.x):
        return 0.0, 0.0
    nearest = np.hypot(dots.x - point[0], dots.y - point[1]).argmin()
    return float(dots.x[nearest]), float(dots.y[nearest])


def _base_tree(tree: BaseTree, dots: GridCounts, policy: Policy) -> BaseTree:
    nodes = (
        node
        if node.n_rows >= policy.min_sampled
        else replace(node, n_rows=0, point=_nearest_dot(node.point, dots))
        for node in tree.nodes
    )
    return replace(tree, nodes=tuple(nodes))


def _planes(view: MapView, policy: Policy) -> tuple[Plane, ...]:
    """A unit with few rows around it resembles those rows, so it borrows the nearest other's."""
    lattice = view.lattice
    around = view.hits + np.append(view.hits, 0)[lattice.neighbours].sum(axis=1)
    crowded = np.flatnonzero(around >= policy.min_sampled)
    if not len(crowded):
        return ()
    sources = crowded[cdist(lattice.positions, lattice.positions[crowded], "sqeuclidean").argmin(1)]
    planes = []
    for plane in view.planes:
        bins, values = policy.bins[plane.column.name], plane.values[sources]
        if plane.value is None and bins.column.ordered and bins.limits[0] <= bins.limits[1]:
            planes.append(replace(plane, values=values.clip(*bins.limits)))
        elif plane.value in {
            str(v).lower() if isinstance(v, bool) else str(v) for v in bins.values
        }:
            planes.append(replace(plane, values=values))
    return tuple(planes)
