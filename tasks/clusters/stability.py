"""Whether the clusters come back when they are sought again in part of the rows."""

import numpy as np

from tablesurvey.tasks.clusters.agreement import adjusted_rand, cross_count, jaccard
from tablesurvey.tasks.clusters.cloud import Cloud, measure_grain
from tablesurvey.tasks.clusters.results import Clustering, Stability
from tablesurvey.tasks.clusters.search import search
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.som.fitting import FittedMap


def measure_stability(
    prepared: Prepared | Skipped, fitted: FittedMap | Skipped, clustering: Clustering | Skipped
) -> Stability | Skipped:
    if isinstance(clustering, Skipped):
        return clustering
    assert isinstance(prepared, Prepared) and isinstance(fitted, FittedMap)
    space, hierarchy = clustering.model.space, clustering.hierarchy
    usable = np.flatnonzero(fitted.winners >= 0)
    cloud = Cloud(
        space.place(prepared.matrix[usable])[0],
        fitted.winners[usable].astype(np.intp),
        measure_grain(prepared, space),
    )
    matches, agreements = [], []
    for seed in range(3):
        rows = np.random.default_rng(seed).permutation(len(usable))[
            : min(3000, len(usable) * 4 // 5)
        ]
        labels, leaves = search(cloud.take(rows)).labels, clustering.leaves[usable[rows]]
        agreements.append(adjusted_rand(cross_count(hierarchy.groups(leaves), labels)))
        matches.append(
            [
                jaccard(cross_count(np.isin(leaves, node.leaves), labels, (2, labels.max() + 1)))[
                    1
                ].max()
                for node in hierarchy.nodes
            ]
        )
    return Stability(tuple(np.mean(matches, axis=0).tolist()), float(np.mean(agreements)), 3)
