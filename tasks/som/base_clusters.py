"""The paper's clusters: regions grown from the U-matrix's minima, and their pruned tree."""

from itertools import chain

import numpy as np
from scipy.spatial.distance import cdist

from tablesurvey.tasks.som.lattice import Lattice
from tablesurvey.tasks.som.projection import hues_of
from tablesurvey.tasks.som.results import BaseNode, BaseTree
from tablesurvey.tasks.som.training import FittedMap
from tablesurvey.tasks.stats.counts import membership
from tablesurvey.tasks.stats.kmeans import sum_by_label
from tablesurvey.tasks.stats.linalg import squared_lengths
from tablesurvey.tasks.stats.linkage import Linkage, average_linkage

# A node's sub-cluster sets grow exponentially, so only the best few of each size are refined.
N_REFINED = 6
# Stands in for the distance between centroids that coincide.
MIN_DISTANCE = 1e-12


def find_base_clusters(fitted: FittedMap) -> np.ndarray:
    """Each unit's base cluster. A minimum whose region would hold no row starts none."""
    seeds = find_minima(fitted.lattice, fitted.u_matrix)
    while True:
        regions = grow_regions(fitted.lattice, fitted.prototypes, seeds)
        occupied = np.bincount(regions, fitted.hits) > 0
        if occupied.all():
            return regions
        seeds = seeds[occupied]


def find_minima(lattice: Lattice, heights: np.ndarray) -> np.ndarray:
    """Units no higher than any neighbour. Of tied neighbours, the first is taken."""
    neighbours = lattice.neighbours
    around = np.where(neighbours >= 0, heights[neighbours], np.inf)
    accepted: list[int] = []
    for unit in np.flatnonzero(heights <= around.min(axis=1)).tolist():
        if set(accepted).isdisjoint(neighbours[unit].tolist()):
            accepted.append(unit)
    return np.array(accepted)


def grow_regions(lattice: Lattice, prototypes: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Repeatedly give a region the free, touching unit that is nearest to its mean prototype."""
    n_units = lattice.n_units
    centred = prototypes.astype(np.float64) - prototypes.mean(axis=0)
    # Distances to a mean follow from dot products, so a step costs the same at any width.
    products = centred @ centred.T
    lengths = products.diagonal().tolist()
    neighbours = [[unit for unit in around if unit >= 0] for around in lattice.neighbours.tolist()]
    regions = np.full(n_units, -1)
    regions[seeds] = np.arange(len(seeds))
    free = set(range(n_units)) - set(seeds.tolist())
    dots = products[seeds]  # of each region's sum with every prototype
    sum_lengths = [lengths[seed] for seed in seeds]
    sizes = [1] * len(seeds)
    borders = [free.intersection(neighbours[seed]) for seed in seeds]

    def nearest(region: int) -> tuple[float, int, int]:
        dot, size = dots[region].item, sizes[region]
        costs = [(lengths[unit] - 2 * dot(unit) / size, unit) for unit in borders[region]]
        cost, unit = min(costs, default=(np.inf, -1))
        return cost + sum_lengths[region] / size**2, unit, region

    offers = [nearest(region) for region in range(len(seeds))]
    while free:
        _, unit, region = min(offers)
        # An offer for a unit that is gone is only too low, so it can be renewed when it comes up.
        if unit in free:
            free.remove(unit)
            regions[unit] = region
            sum_lengths[region] += 2 * dots.item(region, unit) + lengths[unit]
            dots[region] += products[unit]
            sizes[region] += 1
            borders[region].update(neighbours[unit])
        borders[region] &= free
        offers[region] = nearest(region)
    return regions


def build_base_tree(matrix: np.ndarray, fitted: FittedMap) -> BaseTree:
    unit_bases = find_base_clusters(fitted)
    n_bases = int(unit_bases.max()) + 1
    row_bases = np.append(unit_bases, -1)[fitted.winners]
    known = np.isfinite(matrix)
    centred = np.where(known, matrix - fitted.axes.mean.astype(matrix.dtype), 0)
    counts, sums = (sum_by_label(cells, row_bases, n_bases) for cells in (known, centred))
    lengths = squared_lengths(centred)
    n_rows, squares = sum_by_label(
        np.column_stack([np.ones(len(matrix)), lengths]), row_bases, n_bases
    ).T

    means = sums / np.maximum(counts, 1)
    linkage = average_linkage(cdist(means, means))
    belongs = membership(linkage.members, n_bases).T
    n_rows, squares, counts, sums = (belongs @ total for total in (n_rows, squares, counts, sums))
    centroids = sums / np.maximum(counts, 1)
    spreads = np.sqrt(np.maximum(squares - (sums * centroids).sum(axis=1), 0) / n_rows)
    overlaps = overlap_ratios(centroids, spreads)

    splits = prune(linkage, overlaps)
    root = len(linkage.members) - 1
    top = splits[root] or (root,)
    points = centroids @ fitted.axes.directions.T
    hues = hues_of(points)
    nodes = tuple(
        BaseNode(
            children=children,
            height=linkage.heights[node],
            n_rows=round(n_rows[node]),
            point=tuple(points[node].tolist()),
            hue=hues[node],
            kept=node in splits,
        )
        for node, children in enumerate(linkage.children)
    )
    index = float(davies_bouldin(overlaps, [top])[0]) if n_bases > 1 else None
    return BaseTree(unit_bases.astype(np.int16), nodes, top, index)


def undivided(fitted: FittedMap) -> BaseTree:
    """The whole map as one base cluster."""
    root = BaseNode((), 0.0, int(fitted.hits.sum()), (0.0, 0.0), hue=0.0, kept=True)
    return BaseTree(np.zeros(fitted.lattice.n_units, dtype=np.int16), (root,), (0,), None)


def overlap_ratios(centroids: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """(Δi + Δj) / dij for each pair of nodes, and 0 for a node with itself."""
    ratios = (spreads[:, None] + spreads) / np.maximum(cdist(centroids, centroids), MIN_DISTANCE)
    np.fill_diagonal(ratios, 0)
    return ratios


def davies_bouldin(overlaps: np.ndarray, sets: list[tuple[int, ...]]) -> np.ndarray:
    """For sets of nodes of one size: the mean over the nodes of each one's worst overlap."""
    nodes = np.fromiter(chain.from_iterable(sets), np.intp).reshape(len(sets), -1)
    # The rivals lie along the first axis, over which a maximum is quickest.
    return overlaps.take(nodes * len(overlaps) + nodes.T[:, :, None]).max(axis=0).mean(axis=1)


def prune(linkage: Linkage, overlaps: np.ndarray) -> dict[int, tuple[int, ...]]:
    """From the root down, each node that is kept, with the sub-clusters that it splits into."""
    splits = {}
    waiting = [len(linkage.children) - 1]
    while waiting:
        node = waiting.pop()
        splits[node] = _best_split(node, linkage, overlaps)
        waiting.extend(splits[node])
    return splits


def _best_split(node: int, linkage: Linkage, overlaps: np.ndarray) -> tuple[int, ...]:
    children = linkage.children
    best: tuple[int, ...] = ()
    lowest = np.inf
    sets = [children[node]] if children[node] else []
    while sets:
        indices = davies_bouldin(overlaps, sets)
        refined = [sets[place] for place in indices.argsort(kind="stable")[:N_REFINED]]
        if indices.min() < lowest:
            best, lowest = refined[0], indices.min()
        finer = {
            nodes[:place] + children[part] + nodes[place + 1 :]
            for nodes in refined
            for place, part in enumerate(nodes)
            if children[part]
        }
        sets = sorted(finer)
    return best
