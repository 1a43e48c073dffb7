"""Slices of a continuum, for rows with no dip among them: k-means on the map's units."""

from collections.abc import Sequence

import numpy as np

from tablesurvey.tasks.clusters.consensus import Resample
from tablesurvey.tasks.clusters.embedding import Embedding
from tablesurvey.tasks.clusters.mixture import Borders, Mixture, fit_mixture
from tablesurvey.tasks.clusters.results import STEADY, Segmentation
from tablesurvey.tasks.clusters.search import Partition
from tablesurvey.tasks.stats.counts import renumber
from tablesurvey.tasks.stats.kmeans import centroids, explained_share, lloyd_from_each, nearest
from tablesurvey.tasks.stats.linalg import squared_lengths
from tablesurvey.tasks.stats.matching import agreement

MAX_SEGMENTS = 8
# Many starts run on the units, and the best few of those go on with the rows.
N_STARTS = 24
N_FINALISTS = 4
N_ROUNDS = 8
# Rows farther out than this share weigh less and less, so that a few strays get no segment.
FULL_WEIGHT_SHARE = 0.9
# One more segment is worth reading if it explains this much more of the variance, and this
# much over the root of the rows, which chance gives.
MIN_GAIN = 0.02
CHANCE_GAIN = 1.5


def segment(embedding: Embedding, n_segments: int) -> np.ndarray:
    """Each point's segment."""
    centres = _centres(embedding, embedding.points, n_segments, 3 * N_ROUNDS)
    return renumber(nearest(embedding.points, centres))


def _centres(mapped: Embedding, points: np.ndarray, n_segments: int, n_rounds: int) -> np.ndarray:
    units, hits = mapped.unit_points[mapped.hits > 0], mapped.hits[mapped.hits > 0]
    middle = points.mean(axis=0)
    reach = np.quantile(squared_lengths(points - middle), FULL_WEIGHT_SHARE) + np.float32(1e-9)
    pulls = [reach / np.maximum(squared_lengths(x - middle), reach) for x in (units, points)]
    hits = hits * pulls[0]
    # Each start draws units in proportion to their rows, and none twice.
    turns = np.random.default_rng(0).exponential(size=(len(units), N_STARTS)) / hits[:, None]
    centres, left = lloyd_from_each(
        units, hits, units[turns.argsort(axis=0)[:n_segments]], N_ROUNDS
    )
    finalists = centres[:, np.unique(left, return_index=True)[1][:N_FINALISTS]]
    centres, left = lloyd_from_each(points, pulls[1], finalists, n_rounds)
    return centres[:, left.argmin()]


def segment_again(run: Resample, inside: np.ndarray, n_segments: int) -> np.ndarray:
    """The segments that a resample gives to the shared rows, from the sample's rows `inside`."""
    mapped = run.embedding.take(inside[run.rows])
    points = run.shared[run.drawn][inside[run.shared_rows[run.drawn]]]
    if len(mapped.points) == 0 or len(points) == 0:
        return np.zeros(len(run.shared), dtype=np.intp)
    return nearest(run.shared, _centres(mapped, points, n_segments, N_ROUNDS))


class Offers:
    """What each number of segments explains and, once that is asked, how steady it is."""

    def __init__(
        self, embedding: Embedding, rows: np.ndarray, inside: np.ndarray, runs: Sequence[Resample]
    ) -> None:
        """`inside` marks the sample's rows that are to be sliced. `rows` are the embedding's."""
        self._inside, self._rows, self._runs = inside, inside[rows], runs
        self._labels: dict[int, np.ndarray] = {}
        self._agreements: dict[int, float] = {}
        bulk = embedding.take(self._rows)
        for k in range(2, MAX_SEGMENTS + 1):
            if (labels := segment(bulk, k)).max() + 1 < k:
                break
            self._labels[k] = labels
        self.explained = {k: explained_share(bulk.points, x) for k, x in self._labels.items()}

    def agreement(self, k: int) -> float:
        if k not in self._agreements:
            again = (segment_again(run, self._inside, k)[self._rows] for run in self._runs)
            found = [agreement(self._labels[k], labels) for labels in again]
            self._agreements[k] = float(np.mean(found or 0))
        return self._agreements[k]

    def finest_steady(self, n_rows: int) -> int:
        """The most segments that are steady and worth reading, or else two."""
        least = MIN_GAIN + CHANCE_GAIN / n_rows**0.5
        for k in range(max(self.explained), 2, -1):
            if self.explained[k] - self.explained[k - 1] >= least and self.agreement(k) >= STEADY:
                return k
        return 2

    def listed(self) -> tuple[Segmentation, ...]:
        return tuple(Segmentation(k, x, self.agreement(k)) for k, x in self.explained.items())


def slice_cluster(
    found: Partition, cluster: int, members: Embedding, n_slices: int, share: float
) -> Partition:
    """Put a component for each slice in place of the cluster's own. `Partition.of` must follow.

    The other components were weighed on a `share` as many rows as the `members` come from.
    """
    old, slices = found.borders, segment(members, n_slices)
    own = fit_mixture(members, slices, 0)[0]
    centres = centroids(members.points, slices)
    others, new = found.clusters[old.owners] != cluster, np.arange(len(own.offsets))
    mixture = Mixture(
        np.vstack([old.mixture.forms[others], own.forms]),
        np.append(old.mixture.offsets[others], own.offsets + np.float32(np.log(share))),
        np.vstack([np.full((others.sum(), centres.shape[1]), np.nan, np.float32), centres]),
    )
    return Partition(
        Borders(mixture, np.append(old.owners[others], old.n_groups + new), old.labels),
        np.append(found.clusters, len(found.separation) + new),
        np.append(found.separation, np.zeros(len(new))),
        "weak" if others.any() else "none",
    )
