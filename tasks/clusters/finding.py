"""The step that finds one variant's clusters."""

import math

import numpy as np

from tablesurvey.tasks.clusters.cloud import gather_cloud, members
from tablesurvey.tasks.clusters.continuity import keep_previous
from tablesurvey.tasks.clusters.mixture import Mixture
from tablesurvey.tasks.clusters.model import ClusterModel
from tablesurvey.tasks.clusters.rare import add_rare
from tablesurvey.tasks.clusters.results import Clustering, Level
from tablesurvey.tasks.clusters.search import Partition, search
from tablesurvey.tasks.clusters.space import fit_space
from tablesurvey.tasks.clusters.tree import grow_tree
from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.som.fitting import FittedMap

# More rows would only make ever slighter valleys significant.
SEARCH_ROWS = 6000
MAX_CLUSTERS = 100
# A row fits within this many standard deviations beyond a normal cloud's ordinary radius. Where
# tails are heavier, it fits within twice the distance that holds nine rows in ten.
FIT_MARGIN = 4.5
FIT_QUANTILE = 0.9
FIT_RATIO = 2.0


def find_clusters(
    prepared: Prepared | Skipped,
    fitted: FittedMap | Skipped,
    n_clusters: int | None = None,
    previous: np.ndarray | None = None,
) -> Clustering | Skipped:
    """`previous` is the last version's cluster of each row of the sample, or -1 for none."""
    if n_clusters is not None and not 2 <= n_clusters <= MAX_CLUSTERS:
        raise InputError(f"Cannot make {n_clusters} clusters. Ask for 2 to {MAX_CLUSTERS}.")
    if isinstance(prepared, Skipped):
        return prepared
    if isinstance(fitted, Skipped):
        return fitted
    matrix = np.vstack([prepared.matrix, prepared.rest])
    usable = np.flatnonzero(~np.isnan(matrix).all(axis=1))
    rows = np.flatnonzero(fitted.winners >= 0)[:SEARCH_ROWS]
    space = fit_space(prepared.matrix, fitted)
    cloud = gather_cloud(prepared, fitted, space, rows)
    found = search(cloud, n_clusters)
    if previous is not None and n_clusters is None:
        found = keep_previous(cloud, found, previous[rows].astype(np.intp))
    points, off = (values[usable] for values in space.place(matrix))
    found = add_rare(cloud, found, points)
    if len(found.separation) < 2:
        return Skipped("The rows are too alike to divide.")

    borders = found.borders
    tree = grow_tree(points, borders.labels, found.clusters, n_clusters, cloud.min_rows)
    model = ClusterModel(
        encoder=prepared.encoder,
        space=space,
        mixture=borders.mixture,
        owners=borders.owners,
        cut_leaves=np.array([cut.leaf for cut in tree.cuts], dtype=np.intp),
        cuts=np.array([cut.plane for cut in tree.cuts], np.float32).reshape(
            -1, points.shape[1] + 1
        ),
        limits=_limits(borders.mixture, points, off, float(prepared.steps.max())),
    )
    leaves = np.full(len(matrix), -1, dtype=np.int16)
    leaves[usable] = tree.leaves
    separation = _separation(found, tree.hierarchy.clusters, tree.leaves)
    return Clustering(found.verdict, tree.hierarchy, model, leaves, separation, n_clusters)


def _limits(mixture: Mixture, points: np.ndarray, off: np.ndarray, step: float) -> np.ndarray:
    """For each component, the squared distances up to which a row fits, in the space and off it."""
    components, within = mixture.nearest(points)
    # Off the space, a row may always go as far as the rows spread in it, or take a few steps.
    least = [
        (math.sqrt(points.shape[1]) + FIT_MARGIN) ** 2,
        max(points.var(axis=0).sum(), 3 * step**2),
    ]
    limits = np.tile(least, (len(mixture.offsets), 1))
    for limit, rows in zip(limits, members(components), strict=False):
        if len(rows):
            usual = np.quantile([within[rows], off[rows]], FIT_QUANTILE, axis=1)
            np.maximum(limit, FIT_RATIO**2 * usual, out=limit)
    return limits


def _separation(found: Partition, level: Level, leaves: np.ndarray) -> tuple[float, ...]:
    """A node that is only part of a cluster, as the user may ask for, has no valley around it."""
    homes = np.empty(leaves.max() + 1, dtype=np.intp)
    homes[leaves] = found.labels
    depths = []
    for node in level:
        own = homes[list(node.leaves)]
        whole = np.count_nonzero(np.isin(homes, own)) == len(own)
        depths.append(float(found.separation[own].min()) if whole else 0.0)
    return tuple(depths)
