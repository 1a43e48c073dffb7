"""The step that finds one variant's clusters."""

import math

import numpy as np

from tablesurvey.tasks.clusters.cloud import gather_cloud
from tablesurvey.tasks.clusters.continuity import keep_previous
from tablesurvey.tasks.clusters.mixture import Mixture
from tablesurvey.tasks.clusters.model import ClusterModel
from tablesurvey.tasks.clusters.rare import add_rare
from tablesurvey.tasks.clusters.results import Clustering, Nodes
from tablesurvey.tasks.clusters.search import Partition, search
from tablesurvey.tasks.clusters.space import find_blank, fit_space
from tablesurvey.tasks.clusters.tree import grow_tree
from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.sample_sizes import CLUSTER_ROWS
from tablesurvey.tasks.som.training import FittedMap
from tablesurvey.tasks.stats.counts import rows_by_label
from tablesurvey.tasks.stats.linalg import principal_axes

MAX_CLUSTERS = 100
# "All the rest" describes nothing. A cluster with this share of the rows, whose longest axis has
# this many times the mean variance, is offered in slices. A round one is left whole, and so is
# a clear one unless the others are mere splinters.
BULK_SHARES = {"weak": 0.7, "clear": 0.9}
BULK_STRETCH = 3.0
N_SLICES = 3
# A row fits within this many standard deviations beyond a normal cloud's ordinary radius. Where
# tails are heavier, it fits within twice the distance that holds nine rows in ten.
FIT_MARGIN = 4.5
FIT_QUANTILE = 0.9
FIT_RATIO = 2.0


def find_clusters(
    prepared: Prepared,
    fitted: FittedMap,
    n_clusters: int | None = None,
    previous: np.ndarray | None = None,
) -> Clustering | Skipped:
    """`previous` is the last version's cluster of each row of the sample, or -1 for none."""
    if n_clusters is not None and not 2 <= n_clusters <= MAX_CLUSTERS:
        raise InputError(f"Cannot make {n_clusters} clusters. Ask for 2 to {MAX_CLUSTERS}.")
    matrix = np.vstack([prepared.matrix, prepared.rest])
    usable = np.setdiff1d(prepared.independent, find_blank(matrix), assume_unique=True)
    rows = usable[usable < len(prepared.matrix)][:CLUSTER_ROWS]
    space = fit_space(prepared.matrix, fitted)
    cloud = gather_cloud(prepared, fitted, space, rows)
    found = search(cloud, n_clusters)
    old = None if previous is None or n_clusters else previous[usable].astype(np.intp)
    if old is not None:
        found = keep_previous(cloud, found, old[: len(rows)])
    points, off = (values.take(usable, axis=0) for values in space.place(matrix))
    found = add_rare(cloud, found, points, old)
    if len(found.separation) < 2:
        return Skipped("The rows are too alike to divide.")

    borders, verdict, n_wanted = found.borders, found.verdict, n_clusters
    # What the last version left whole is not sliced now, since its clusters should keep their ids.
    as_before = old is not None and len(np.unique(old[old >= 0])) == len(found.separation)
    if n_wanted is None and not as_before and _hides_a_continuum(found, points):
        verdict, n_wanted = "weak", len(found.separation) + N_SLICES - 1
    tree = grow_tree(points, borders.labels, found.clusters, n_wanted, cloud.min_rows)
    model = ClusterModel(
        encoder=prepared.encoder,
        space=space,
        mixture=borders.mixture,
        owners=borders.owners,
        cut_leaves=np.array([cut.leaf for cut in tree.cuts], dtype=np.intp),
        cuts=np.array([cut.plane for cut in tree.cuts], np.float32).reshape(
            -1, points.shape[1] + 1
        ),
        limits=_limits(borders.mixture, points, off, max(q.step for q in prepared.quantisation)),
    )
    leaves = np.full(len(matrix), -1, dtype=np.int16)
    leaves[usable] = tree.leaves
    leaves[leaves < 0] = model.locate(matrix[leaves < 0])[0]
    separation = _separation(found, tree.hierarchy.clusters, tree.leaves)
    return Clustering(verdict, tree.hierarchy, model, leaves, separation, len(rows), n_clusters)


def _hides_a_continuum(found: Partition, points: np.ndarray) -> bool:
    """Whether most rows are in one cluster, within which many columns still vary together."""
    sizes = np.bincount(found.labels)
    if found.verdict == "none" or sizes.max() < BULK_SHARES[found.verdict] * len(points):
        return False
    bulk = points[found.labels == sizes.argmax()][:CLUSTER_ROWS]
    squares = principal_axes(bulk - bulk.mean(axis=0))[0]
    return bool(squares[0] > BULK_STRETCH * squares.mean())


def _limits(mixture: Mixture, points: np.ndarray, off: np.ndarray, step: float) -> np.ndarray:
    """For each component, the squared distances up to which a row fits, in the space and off it."""
    components, within = mixture.nearest(points)
    # Off the space, a row may always go as far as the rows spread in it, or take a few steps.
    least = [
        (math.sqrt(points.shape[1]) + FIT_MARGIN) ** 2,
        max(points.var(axis=0).sum(), 3 * step**2),
    ]
    limits = np.tile(least, (len(mixture.offsets), 1))
    for limit, rows in zip(limits, rows_by_label(components), strict=False):
        if len(rows):
            usual = np.quantile([within[rows], off[rows]], FIT_QUANTILE, axis=1)
            np.maximum(limit, FIT_RATIO**2 * usual, out=limit)
    return limits


def _separation(found: Partition, level: Nodes, leaves: np.ndarray) -> tuple[float, ...]:
    """A node that is only part of a cluster, as the user may ask for, has no valley around it."""
    homes = np.empty(leaves.max() + 1, dtype=np.intp)
    homes[leaves] = found.labels
    depths = []
    for node in level:
        own = homes[list(node.leaves)]
        whole = np.count_nonzero(np.isin(homes, own)) == len(own)
        depths.append(float(found.separation[own].min()) if whole else 0.0)
    return tuple(depths)
