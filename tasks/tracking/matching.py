"""Give each cluster the id of the old cluster whose rows it has."""

from collections.abc import Sequence

import numpy as np
import xxhash

from tablesurvey.tasks.clusters.results import Clustering
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.stats.matching import jaccard, match_clusters
from tablesurvey.tasks.tracking.results import ClusterIds, Identities

# Two clusters that share less than this of their joint rows are not the same one. It is low, so
# that the largest piece of a cluster cut in five still carries the id on.
MIN_JACCARD = 0.15


def track_clusters(
    clustering: Clustering,
    sizes: Sequence[float],
    predicted: np.ndarray | None,
    earlier: Identities | None,
) -> ClusterIds:
    """`predicted` is each sampled row's id under the earlier model. New ids go by `sizes`."""
    hierarchy, leaves = clustering.hierarchy, clustering.leaves
    first_id = earlier.next_id if earlier else 1
    # No cluster has the id 0, so it can stand for none.
    old_ids = np.zeros_like(leaves) if predicted is None else np.maximum(predicted, 0)
    shared = contingency_table(hierarchy.groups(leaves), old_ids, (len(sizes), first_id))
    overlap = jaccard(shared)
    ids = match_clusters(overlap, allowed=(overlap >= MIN_JACCARD) & (np.arange(first_id) > 0))
    new = sorted(set(range(len(sizes))) - set(ids), key=lambda place: (-sizes[place], place))
    ids |= {place: new_id for new_id, place in enumerate(new, first_id)}
    return ClusterIds(
        ids=tuple(ids[place] for place in range(len(sizes))),
        sources=tuple(_sources(row / len(leaves)) for row in shared),
        next_id=first_id + len(new),
        lineage=earlier.lineage if earlier else xxhash.xxh3_64_hexdigest(leaves.tobytes()),
    )


def _sources(shares: np.ndarray) -> tuple[tuple[int, float], ...]:
    return tuple((i, share) for i, share in enumerate(shares.tolist()) if i and share)
