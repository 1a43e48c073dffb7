"""The paper's tree over the base clusters, pruned by the Davies-Bouldin index."""

import numpy as np

from tablesurvey.tasks.som.fitting import FittedMap
from tablesurvey.tasks.som.linkage import Linkage, link_average
from tablesurvey.tasks.som.projection import hues_of
from tablesurvey.tasks.som.regions import find_base_clusters
from tablesurvey.tasks.som.results import BaseNode, BaseTree
from tablesurvey.tasks.som.winners import sum_by_winner

# A node's sub-cluster sets grow exponentially, so only the best few of each size are refined.
N_REFINED = 6
# Stands in for the distance between centroids that coincide.
MIN_DISTANCE = 1e-12


def build_base_tree(matrix: np.ndarray, fitted: FittedMap) -> BaseTree:
    unit_bases = find_base_clusters(fitted)
    n_bases = int(unit_bases.max()) + 1
    row_bases = np.append(unit_bases, -1)[fitted.winners]
    known = np.isfinite(matrix)
    centred = np.where(known, matrix - fitted.axes.mean.astype(matrix.dtype), 0)
    counts, sums = (sum_by_winner(cells, row_bases, n_bases) for cells in (known, centred))
    lengths = np.einsum("ij,ij->i", centred, centred)
    n_rows, squares = sum_by_winner(
        np.column_stack([np.ones(len(matrix)), lengths]), row_bases, n_bases
    ).T

    linkage = link_average(_distances(sums / np.maximum(counts, 1)))
    belongs = np.zeros((len(linkage.members), n_bases))
    for node, members in enumerate(linkage.members):
        belongs[node, list(members)] = 1
    n_rows, squares, counts, sums = (belongs @ total for total in (n_rows, squares, counts, sums))
    centroids = sums / np.maximum(counts, 1)
    spreads = np.sqrt(np.maximum(squares - (sums * centroids).sum(axis=1), 0) / n_rows)
    overlaps = overlap_ratios(centroids, spreads)

    splits = prune(linkage, overlaps)
    root = len(linkage.members) - 1
    top = splits[root] or (root,)
    points = centroids @ fitted.axes.directions.T
    hues, places = hues_of(points), _places(linkage)
    nodes = tuple(
        BaseNode(
            children=children,
            height=linkage.heights[node],
            n_rows=round(n_rows[node]),
            point=tuple(points[node].tolist()),
            hue=hues[node],
            kept=node in splits,
            order=places[node],
        )
        for node, children in enumerate(linkage.children)
    )
    index = float(davies_bouldin(overlaps, [top])[0]) if n_bases > 1 else None
    return BaseTree(unit_bases.astype(np.int16), nodes, top, index)


def overlap_ratios(centroids: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """(Δi + Δj) / dij for each pair of nodes, and 0 for a node with itself."""
    ratios = (spreads[:, None] + spreads) / np.maximum(_distances(centroids), MIN_DISTANCE)
    np.fill_diagonal(ratios, 0)
    return ratios


def davies_bouldin(overlaps: np.ndarray, sets: list[tuple[int, ...]]) -> np.ndarray:
    """For sets of nodes of one size: the mean over the nodes of each one's worst overlap."""
    nodes = np.array(sets)
    return overlaps[nodes[:, :, None], nodes[:, None, :]].max(axis=2).mean(axis=1)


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


def _places(linkage: Linkage) -> list[float]:
    """A base cluster's rank in the root's order, and a merger's midpoint between its children."""
    places = np.argsort(linkage.members[-1]).astype(float).tolist()
    for left, right in linkage.children[len(places) :]:
        places.append((places[left] + places[right]) / 2)
    return places


def _distances(points: np.ndarray) -> np.ndarray:
    products = points @ points.T
    lengths = products.diagonal()
    return np.sqrt(np.maximum(lengths[:, None] + lengths - 2 * products, 0))
