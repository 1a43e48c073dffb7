"""From points to clusters: join pieces, draw the borders, look inside each group, and judge."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.clusters.borders import Borders, draw_borders, own_components, smooth_borders
from tablesurvey.tasks.clusters.cloud import Cloud
from tablesurvey.tasks.clusters.joining import Joined, join_groups
from tablesurvey.tasks.clusters.pieces import cut_pieces
from tablesurvey.tasks.clusters.results import Verdict
from tablesurvey.tasks.clusters.segments import slice_up
from tablesurvey.tasks.clusters.splitting import split_groups
from tablesurvey.tasks.stats.counts import renumber

# The strengths of valley that show there are clusters at all, that split a group, and that keep a
# border once it has been redrawn. A false verdict misleads more than one border too many. Pieces
# are held to the first, since their many borders give chance many tries.
CONVINCE = 2.2
MAKE = 1.5
KEEP = 0.5
# A border between recommended clusters must outlast steps this many times as wide, so that it
# owes little to any one flag or category. Other borders belong to the finer level.
STRICT_GRAIN = 2.5
# They are recommended all the same within a cluster that has more than this share of the rows.
DOMINANT_SHARE = 0.6
# Clusters are clear if the valley around a row's cluster is this deep on average.
CLEAR_DEPTH = 0.6
# Enough to fit segments' borders to their shapes, and too few to let one swallow another.
SEGMENT_ROUNDS = 2


@dataclass(frozen=True)
class Partition:
    """Groups of points, and their unions that are the recommended clusters."""

    borders: Borders
    clusters: np.ndarray  # of each group
    separation: np.ndarray  # of each cluster: the depth of the shallowest valley around it
    verdict: Verdict

    @property
    def labels(self) -> np.ndarray:
        """The cluster of each point."""
        return self.clusters[self.borders.labels]

    def of(self, components: np.ndarray) -> "Partition":
        """The partition of other points, given their components. Empty groups are dropped."""
        owners = self.borders.owners
        clusters = self.clusters[np.flatnonzero(np.bincount(owners[components]))]
        borders = own_components(self.borders.mixture, components, owners)
        separation = self.separation[np.unique(clusters)]
        return Partition(borders, renumber(clusters), separation, self.verdict)


def search(cloud: Cloud, n_segments: int | None = None) -> Partition:
    """`n_segments` counts only where no valley is found; without it the silhouette chooses."""
    pieces = cut_pieces(cloud)
    joined = join_groups(cloud, pieces, pieces, CONVINCE)
    borders = draw_borders(cloud, pieces, joined.groups[pieces])
    labels = split_groups(cloud, borders.labels, MAKE)
    if labels.max() > borders.labels.max():
        borders = draw_borders(cloud, pieces, labels)
    while (joined := join_groups(cloud, pieces, borders.labels, KEEP)).n_groups < borders.n_groups:
        borders = draw_borders(cloud, pieces, joined.groups[borders.labels])
    if not convinces(joined):
        segments = smooth_borders(cloud.regrain(0), slice_up(cloud, n_segments), SEGMENT_ROUNDS)
        each = np.arange(segments.n_groups)
        return Partition(segments, each, np.zeros(len(each)), "none")

    clusters, firm = _recommend(cloud, pieces, borders, joined)
    separation = measure_separation(joined, clusters)
    clear = firm and separation[clusters[borders.labels]].mean() >= CLEAR_DEPTH
    return Partition(borders, clusters, separation, "clear" if clear else "weak")


def _recommend(
    cloud: Cloud, pieces: np.ndarray, borders: Borders, joined: Joined
) -> tuple[np.ndarray, bool]:
    """Each group's cluster, and whether any border passed the strictest test."""
    if not cloud.grain.few_values.any():
        return joined.groups, True
    sizes = np.bincount(borders.labels) / len(borders.labels)
    strictest = join_groups(cloud.regrain(STRICT_GRAIN), pieces, borders.labels, MAKE).groups
    dominant = np.bincount(strictest, sizes)[strictest] > DOMINANT_SHARE
    clusters = np.where(dominant, strictest.max() + 1 + joined.groups, strictest)
    return renumber(clusters), bool(strictest.any())


def convinces(joined: Joined) -> bool:
    return any(valley.strength >= CONVINCE for valley in joined.valleys.values())


def measure_separation(joined: Joined, clusters: np.ndarray) -> np.ndarray:
    """For each cluster of the joined groups, the shallowest valley between it and another."""
    depths = np.ones(clusters.max() + 1)
    for pair, valley in joined.valleys.items():
        sides = clusters[list(pair)]
        if sides[0] != sides[1]:
            depths[sides] = np.minimum(depths[sides], valley.depth)
    return depths
