"""The step that finds one variant's clusters."""

import numpy as np

from tablesurvey.tasks.clusters.cloud import Cloud, measure_grain, renumber
from tablesurvey.tasks.clusters.mixture import Mixture
from tablesurvey.tasks.clusters.model import ClusterModel
from tablesurvey.tasks.clusters.results import Clustering
from tablesurvey.tasks.clusters.search import search
from tablesurvey.tasks.clusters.space import fit_space
from tablesurvey.tasks.clusters.tree import build_hierarchy, cut_leaves
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.som.fitting import FittedMap

MAX_FINER = 6


def find_clusters(
    prepared: Prepared | Skipped,
    fitted: FittedMap | Skipped,
    n_clusters: int | None = None,
    previous: np.ndarray | None = None,
) -> Clustering | Skipped:
    if isinstance(prepared, Skipped):
        return prepared
    if isinstance(fitted, Skipped):
        return fitted
    space = fit_space(prepared.matrix, fitted)
    usable = fitted.winners >= 0
    points, off = space.place(prepared.matrix[usable])
    cloud = Cloud(points, fitted.winners[usable].astype(np.intp), measure_grain(prepared, space))
    found = search(cloud)
    components, within = found.mixture.nearest(points)
    kept = np.bincount(components, minlength=len(found.owners)) > 0
    mixture = Mixture(found.mixture.forms[kept], found.mixture.offsets[kept])
    owners = renumber(found.owners[kept])
    labels = owners[renumber(components)]
    k = int(labels.max()) + 1
    if k < 2:
        return Skipped("The rows are too alike to divide.")
    wanted = n_clusters or k
    cuts, leaves = cut_leaves(
        points, labels, max(wanted - k, min(k, MAX_FINER)), cloud.min_rows, again=wanted > k
    )
    hierarchy = build_hierarchy(points, leaves, cuts, min(wanted, k + len(cuts)))
    limits = np.tile(
        [max(60, 2 * np.quantile(within, 0.99)), 1 + 3 * np.quantile(off, 0.99)], (len(owners), 1)
    )
    model = ClusterModel(
        prepared.encoder,
        space,
        mixture,
        owners,
        np.array([c.leaf for c in cuts], dtype=np.intp),
        np.array([c.plane for c in cuts], dtype=np.float32).reshape(-1, points.shape[1] + 1),
        limits,
    )
    return Clustering(
        "clear" if found.real else "none",
        hierarchy,
        model,
        np.concatenate([model.locate(m)[0] for m in (prepared.matrix, prepared.rest)]),
        (0.0,) * len(hierarchy.clusters),
        n_clusters,
    )
