"""Small clusters, sought among the rows of the whole sample that lie far from all others."""

import math
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.clusters.borders import Borders
from tablesurvey.tasks.clusters.cloud import Cloud
from tablesurvey.tasks.clusters.continuity import NEW_SHARE
from tablesurvey.tasks.clusters.joining import join_groups
from tablesurvey.tasks.clusters.mixture import Mixture, fit_mixture
from tablesurvey.tasks.clusters.pieces import cut_pieces
from tablesurvey.tasks.clusters.search import MAKE, Partition
from tablesurvey.tasks.clusters.straight import straight_valley
from tablesurvey.tasks.sample_sizes import PROBE_ROWS, REPEATED_ROWS
from tablesurvey.tasks.stats.counts import renumber, rows_by_label
from tablesurvey.tasks.stats.dip_test import Dip

MIN_ROWS = 12
MIN_SHARE = 0.0008
# A far row lies this many standard deviations beyond its component's ordinary radius.
FAR = 3.0
# Tails are lumpy, so only an unmistakable valley makes a rare cluster.
RARE = Dip(strength=4.0, depth=0.9)
GRAIN = 1.5  # and it must outlast steps this many times as wide
# An old cluster that now lies within one this many times its size needs only this valley to return.
SWALLOWED_RATIO = 5
STILL_RARE = Dip(strength=0.5, depth=0.5)


def add_rare(
    cloud: Cloud, found: Partition, points: np.ndarray, previous: np.ndarray | None = None
) -> Partition:
    """The partition that comes back labels `points`, of which `previous` gives the old clusters.

    Old rare clusters are kept on less evidence. Rows that fitted an old cluster make no new one.
    """
    components, squares = found.borders.mixture.nearest(points)
    found = found.of(components)
    min_rows = max(MIN_ROWS, round(MIN_SHARE * len(points)))
    whole = Cloud(points, np.zeros(len(points), dtype=np.intp), cloud.grain, min_rows)
    for rows in _far_groups(whole, squares):
        if previous is None or np.mean(previous[rows] < 0) >= NEW_SHARE:
            found = _try_cluster(whole, found, rows, len(cloud.points), RARE)
    if previous is not None:
        whole = replace(whole.regrain(0), min_rows=min_rows // 3)
        for rows in rows_by_label(renumber(previous + 1)):
            host = np.bincount(found.labels[rows]).argmax()
            swallowed = np.count_nonzero(found.labels == host) > SWALLOWED_RATIO * len(rows)
            if swallowed and previous[rows[0]] >= 0 and len(rows) >= whole.min_rows:
                found = _try_cluster(whole, found, rows, len(cloud.points), STILL_RARE)
    return found


def _far_groups(whole: Cloud, squares: np.ndarray) -> list[np.ndarray]:
    far = np.flatnonzero(squares > (math.sqrt(whole.points.shape[1]) + FAR) ** 2)
    far = far[np.argsort(-squares[far], kind="stable")[:PROBE_ROWS]]
    if len(far) < whole.min_rows:
        return []
    # These rows have no units, so each stands for itself.
    outskirts = replace(whole, points=whole.points[far], units=np.arange(len(far)))
    pieces = cut_pieces(outskirts)
    groups = join_groups(outskirts, pieces, pieces, MAKE).groups[pieces]
    return [far[rows] for rows in rows_by_label(groups) if len(rows) >= whole.min_rows]


def _try_cluster(
    whole: Cloud, found: Partition, rows: np.ndarray, n_fitted: int, least: Dip
) -> Partition:
    """Give the rows a component, and keep it if a valley parts what it wins from their hosts."""
    before = found.borders
    own = fit_mixture(whole.take(rows), np.zeros(len(rows), dtype=np.intp), 3)[0]
    # The other components were weighed on fewer rows.
    offset = own.offsets + np.float32(math.log(n_fitted / len(whole.points)))
    mixture = Mixture(
        np.vstack([before.mixture.forms, own.forms]), np.append(before.mixture.offsets, offset)
    )
    owners = np.append(before.owners, before.n_groups)
    labels = owners[mixture.nearest(whole.points)[0]]
    sizes = np.bincount(labels, minlength=before.n_groups + 1)
    if sizes[-1] < whole.min_rows or not sizes.all():
        return found
    won = labels == before.n_groups
    apart = np.linalg.norm(whole.points - whole.points[won].mean(axis=0), axis=1)
    hosts = np.argsort(np.where(won, np.inf, apart))[: min(REPEATED_ROWS, len(won) - sizes[-1])]
    valley = straight_valley(whole.regrain(GRAIN), hosts, np.flatnonzero(won))
    if valley.strength < least.strength or valley.depth < least.depth:
        return found
    clusters, separation, verdict = found.clusters, found.separation, found.verdict
    if verdict == "none":  # the segments become the finer level of one large cluster
        clusters, separation, verdict = np.zeros_like(clusters), np.array([valley.depth]), "clear"
    return Partition(
        Borders(mixture, owners, labels),
        np.append(clusters, len(separation)),
        np.append(separation, valley.depth),
        verdict,
    )
