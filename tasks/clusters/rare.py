"""Small clusters, sought among the rows of the whole sample that lie far from all others."""

import math
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.clusters.agglomeration import join_micro_clusters
from tablesurvey.tasks.clusters.dips import dip_between
from tablesurvey.tasks.clusters.embedding import Embedding, on_map
from tablesurvey.tasks.clusters.mixture import Borders, Mixture, fit_mixture
from tablesurvey.tasks.clusters.search import Partition
from tablesurvey.tasks.sample_sizes import PROBE_ROWS, REPEATED_ROWS
from tablesurvey.tasks.som.bmu import find_two_winners
from tablesurvey.tasks.som.training import train
from tablesurvey.tasks.stats.counts import rows_by_label
from tablesurvey.tasks.stats.dip_test import Dip

# The least rows of a rare group, and their share: just under one row in a thousand.
MIN_ROWS = 12
MIN_SHARE = 0.0008
# A far row lies this many standard deviations beyond its component's ordinary radius.
FAR = 3.0
# Tails are lumpy, so only an unmistakable dip makes a rare cluster.
RARE = Dip(strength=4.0, depth=0.9)
RARE_STEPS = 1.5  # and it must outlast steps this many times as wide


def add_rare(embedding: Embedding, found: Partition, points: np.ndarray) -> Partition:
    """The partition that comes back labels `points`."""
    components, squares = found.borders.mixture.nearest(points)
    found = found.having(components)
    unmapped = np.zeros(len(points), dtype=np.intp)
    min_rows = max(MIN_ROWS, round(MIN_SHARE * len(points)))
    whole = replace(
        embedding, points=points, units=unmapped, runners_up=unmapped, min_rows=min_rows
    )
    for rows in _far_groups(whole, squares):
        found = _try_cluster(whole, found, rows, len(embedding.points))
    return found


def _far_groups(whole: Embedding, squares: np.ndarray) -> list[np.ndarray]:
    far = np.flatnonzero(squares > (math.sqrt(whole.points.shape[1]) + FAR) ** 2)
    far = far[np.argsort(-squares[far], kind="stable")[:PROBE_ROWS]]
    if len(far) < whole.min_rows:
        return []
    # The map gave these rows few units, so they get a map of their own.
    points = whole.points[far]
    prototypes = train(points).prototypes.astype(np.float32)
    outskirts = on_map(
        points, find_two_winners(points, prototypes), prototypes, whole.discreteness, whole.min_rows
    )
    groups = join_micro_clusters(outskirts)
    return [far[rows] for rows in rows_by_label(groups) if len(rows) >= whole.min_rows]


def _try_cluster(whole: Embedding, found: Partition, rows: np.ndarray, n_fitted: int) -> Partition:
    """Give the rows a component, and keep it if a dip parts what it wins from their hosts."""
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
    dip = dip_between(whole.scale_steps(RARE_STEPS), hosts, np.flatnonzero(won))
    if dip.strength < RARE.strength or dip.depth < RARE.depth:
        return found
    clusters, separation, verdict = found.clusters, found.separation, found.verdict
    if verdict == "none":
        separation, verdict = np.array([dip.depth]), "clear"
    return Partition(
        Borders(mixture, owners, labels),
        np.append(clusters, len(separation)),
        np.append(separation, dip.depth),
        verdict,
    )
