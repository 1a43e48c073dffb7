"""Keep the last version's clusters unless the rows now speak against them."""

from dataclasses import replace

import numpy as np

from tablesurvey.tasks.clusters.borders import draw_borders
from tablesurvey.tasks.clusters.cloud import Cloud
from tablesurvey.tasks.clusters.joining import join_groups
from tablesurvey.tasks.clusters.mixture import fit_mixture
from tablesurvey.tasks.clusters.pieces import cut_pieces
from tablesurvey.tasks.clusters.search import CLEAR_DEPTH, Partition, convinces, measure_separation
from tablesurvey.tasks.stats.counts import contingency_table, renumber
from tablesurvey.tasks.stats.matching import adjusted_rand

# Adjusted Rand indices with the old clusters: fresh ones this close are the same, and the old
# ones, once redrawn on the new rows, must stay this close to be kept.
SAME = 0.95
STILL_FITTING = 0.5
# A cluster this deeply set apart, and this large, overrules an old one around it.
FIRM_DEPTH = 0.97
FIRM_ROWS = 100
FIRM_SHARE = 0.05
# A fresh cluster is new if this share of its rows fit no old one. Ordinary rows nearly all fit.
NEW_SHARE = 0.3
# Among firm clusters, an old border goes if it runs over a ridge of this strength.
RIDGE = -1.0


def keep_previous(cloud: Cloud, fresh: Partition, previous: np.ndarray) -> Partition:
    """`previous` is each point's old cluster, or -1 where it fits none."""
    # Chance alone takes a cluster of the least size below it half of the time.
    cloud = replace(cloud, min_rows=max(2, cloud.min_rows // 2))
    sizes = np.bincount(previous + 1)
    known = (previous >= 0) & (sizes[previous + 1] >= cloud.min_rows)
    if known.mean() < 0.5:
        return fresh
    old = np.full(len(previous), -1)
    old[known] = renumber(previous[known])
    counts = contingency_table(old, fresh.labels, (old.max() + 1, len(fresh.separation)))
    n_rows = np.bincount(fresh.labels)
    unknown = counts.sum(axis=0) < (1 - NEW_SHARE) * n_rows
    same = len(counts) == np.count_nonzero(~unknown) and adjusted_rand(counts) >= SAME
    if same or (fresh.verdict == "none" and unknown.any()):
        return fresh

    large = n_rows >= max(FIRM_ROWS, FIRM_SHARE * len(old))
    firm = (fresh.separation >= FIRM_DEPTH) & large & (fresh.verdict == "clear")
    labels = _start_labels(cloud, old, fresh.labels, unknown | _carved_out(counts, firm))
    pieces = cut_pieces(cloud)
    merged = labels
    if firm.all():
        merged = join_groups(cloud.regrain(0), pieces, labels, RIDGE).groups[labels]
    joined = join_groups(cloud, pieces, merged, -np.inf)
    borders = draw_borders(cloud, pieces, joined.groups[merged], n_rounds=1)
    drifted = adjusted_rand(contingency_table(labels, borders.labels)) < STILL_FITTING
    if drifted or not 1 < borders.n_groups == joined.n_groups:
        return fresh
    each = np.arange(joined.n_groups)
    if not convinces(joined):
        return Partition(borders, each, np.zeros(len(each)), "none")
    separation = measure_separation(joined, each)
    clear = fresh.verdict == "clear" and separation[borders.labels].mean() >= CLEAR_DEPTH
    return Partition(borders, each, separation, "clear" if clear else "weak")


def _carved_out(counts: np.ndarray, firm: np.ndarray) -> np.ndarray:
    """The firm fresh clusters that share their main old cluster with other fresh ones."""
    homes = counts.argmax(axis=0)
    return (
        firm
        & (counts.max(axis=0) < 0.8 * counts.sum(axis=1)[homes])
        & (np.bincount(homes)[homes] > 1)
    )


def _start_labels(cloud: Cloud, old: np.ndarray, fresh: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The old labels, with the `new` fresh clusters laid over them, and no point left out."""
    labels = np.where(new[fresh], old.max() + 1 + fresh, old)
    known = labels >= 0
    labels[known] = renumber(labels[known])
    mixture = fit_mixture(cloud.take(known), labels[known], 0)[0]
    labels[~known] = mixture.nearest(cloud.points[~known])[0]
    return labels
