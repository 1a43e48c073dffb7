"""One run of the method: join micro-clusters, look inside each group, and judge the borders."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.clusters.agglomeration import Joined, join_groups, join_micro_clusters
from tablesurvey.tasks.clusters.dips import dip_between
from tablesurvey.tasks.clusters.embedding import Embedding
from tablesurvey.tasks.clusters.mixture import Borders, draw_borders, own_components, smooth_borders
from tablesurvey.tasks.clusters.results import Verdict
from tablesurvey.tasks.sample_sizes import CUT_ROWS
from tablesurvey.tasks.stats.counts import renumber, rows_by_label
from tablesurvey.tasks.stats.dip_test import BAR
from tablesurvey.tasks.stats.linalg import squared_lengths

# A border that has passed the bar once stays, when it is redrawn, unless it falls below this.
KEEP = 0.5
# A border between recommended clusters must outlast steps this many times as wide, so that it
# owes little to any one flag or category. Other borders belong to the finer level.
STRICT_STEPS = 2.5
# They are recommended all the same within a cluster that has more than this share of the rows.
DOMINANT_SHARE = 0.6
# Clusters are clear if the dip around a row's cluster is this deep on average.
CLEAR_DEPTH = 0.6
MIN_SPLIT_ROWS = 30
SPLIT_ROWS_PER_AXIS = 20  # of the space in which the direction is sought
SPLIT_ROUNDS = 10
# No axis is stretched as if it had less than this share of the mean variance.
WHITENING_FLOOR = 0.001


@dataclass(frozen=True)
class Partition:
    """Groups of points, and their unions that are the recommended clusters."""

    borders: Borders
    clusters: np.ndarray  # of each group
    separation: np.ndarray  # of each cluster: the depth of the shallowest dip around it
    verdict: Verdict

    @property
    def labels(self) -> np.ndarray:
        """The cluster of each point."""
        return self.clusters[self.borders.labels]

    def of(self, points: np.ndarray) -> "Partition":
        """The same borders, laid over other points. Groups that get none are dropped."""
        return self.having(self.borders.mixture.nearest(points)[0])

    def having(self, components: np.ndarray) -> "Partition":
        """As `of`, from each point's component."""
        owners = self.borders.owners
        clusters = self.clusters[np.flatnonzero(np.bincount(owners[components]))]
        borders = own_components(self.borders.mixture, components, owners)
        separation = self.separation[np.unique(clusters)]
        return Partition(borders, renumber(clusters), separation, self.verdict)


def search(embedding: Embedding) -> Partition:
    borders = draw_borders(embedding, join_micro_clusters(embedding))
    labels = split_groups(embedding, borders.labels)
    if labels.max() > borders.labels.max():
        borders = draw_borders(embedding, labels)
    return judge(embedding, borders)


def judge(embedding: Embedding, borders: Borders) -> Partition:
    """Drop the borders that have no dip, and give the verdict on the others."""
    while (joined := join_groups(embedding, borders.labels, KEEP)).n_groups < borders.n_groups:
        borders = draw_borders(embedding, joined.groups[borders.labels])
    if not joined.has_dip:
        return undivided(embedding)
    clusters, firm = _recommend(embedding, borders, joined)
    separation = joined.separation(clusters)
    verdict = grade(separation, clusters[borders.labels]) if firm else "weak"
    return Partition(borders, clusters, separation, verdict)


def undivided(embedding: Embedding) -> Partition:
    whole = smooth_borders(embedding, np.zeros(len(embedding.points), dtype=np.intp), 0)
    return Partition(whole, np.zeros(1, dtype=np.intp), np.zeros(1), "none")


def grade(separation: np.ndarray, labels: np.ndarray) -> Verdict:
    """The verdict on clusters among which there is a real dip."""
    return "clear" if separation[labels].mean() >= CLEAR_DEPTH else "weak"


def _recommend(embedding: Embedding, borders: Borders, joined: Joined) -> tuple[np.ndarray, bool]:
    """Each group's cluster, and whether any border passed the strictest test."""
    if not embedding.discreteness.few_values.any():
        return joined.groups, True
    sizes = np.bincount(borders.labels) / len(borders.labels)
    strictest = join_groups(embedding.scale_steps(STRICT_STEPS), borders.labels, BAR).groups
    dominant = np.bincount(strictest, sizes)[strictest] > DOMINANT_SHARE
    clusters = np.where(dominant, strictest.max() + 1 + joined.groups, strictest)
    return renumber(clusters), bool(strictest.any())


def split_groups(embedding: Embedding, labels: np.ndarray) -> np.ndarray:
    """Halve each group, and each half in turn, as long as a dip lies between.

    This finds what round micro-clusters miss, such as the dip between two long, parallel groups.
    """
    waiting, labels = rows_by_label(labels), labels.copy()
    n_groups = len(waiting)
    while waiting:
        rows = waiting.pop()
        if len(rows) < MIN_SPLIT_ROWS:
            continue
        group = embedding.take(rows)
        beyond = _most_distinct_half(group)
        halves = np.flatnonzero(~beyond), np.flatnonzero(beyond)
        if min(map(len, halves)) < embedding.min_rows:
            continue
        if dip_between(group, *halves).strength >= BAR:
            labels[rows[beyond]] = n_groups
            n_groups += 1
            waiting += [rows[half] for half in halves]
    return labels


def _most_distinct_half(embedding: Embedding) -> np.ndarray:
    """Two-means on whitened points, where no direction wins by being long, from many starts.

    The starts are the principal axes, and the axes of the fourth moments, along which groups
    show as low kurtosis.
    """
    centred = embedding.points - embedding.points[:CUT_ROWS].mean(axis=0)
    head = centred[:CUT_ROWS]
    variances, axes = np.linalg.eigh(head.T @ head / len(head) + embedding.discreteness.blur)
    whitening = axes / np.sqrt(np.abs(variances) + WHITENING_FLOOR * variances.mean() + 1e-9)
    white = centred @ whitening[:, -max(2, len(head) // SPLIT_ROWS_PER_AXIS) :].astype(np.float32)
    head = white[:CUT_ROWS]
    fourth = (head.T * squared_lengths(head)) @ head
    starts = np.hstack([np.eye(len(fourth), dtype=np.float32), np.linalg.eigh(fourth).eigenvectors])
    sides = head @ starts > 0
    for _ in range(SPLIT_ROUNDS):
        n_inside = sides.sum(axis=0, dtype=np.float32).clip(1, len(head) - 1)
        sums = head.T @ sides.astype(np.float32)
        inside, outside = sums / n_inside, -sums / (len(head) - n_inside)
        moves, cuts = inside - outside, (inside**2 - outside**2).sum(axis=0) / 2
        sides = head @ moves > cuts
    best = (moves * sums).sum(axis=0).argmax()
    return white @ moves[:, best] > cuts[best]
