"""Keep the last version's clusters unless the rows now speak against them."""

from dataclasses import replace

import numpy as np

from tablesurvey.tasks.clusters.agglomeration import join_groups
from tablesurvey.tasks.clusters.embedding import Embedding
from tablesurvey.tasks.clusters.mixture import draw_borders, fit_mixture
from tablesurvey.tasks.clusters.search import Partition, grade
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
MIN_OLD_ROWS = 4


def keep_previous(embedding: Embedding, fresh: Partition, previous: np.ndarray) -> Partition | None:
    """The old clusters, redrawn, or None where the fresh ones are to be used.

    `previous` is each point's old cluster, or -1 where it fits none. `fresh` labels the same
    points, and perhaps more after them.
    """
    # An old cluster stays even if it has become too rare to be found anew.
    embedding = replace(embedding, min_rows=MIN_OLD_ROWS)
    found = fresh.labels[: len(previous)]
    sizes = np.bincount(previous + 1)
    known = (previous >= 0) & (sizes[previous + 1] >= embedding.min_rows)
    if known.mean() < 0.5:
        return None
    old = np.full(len(previous), -1)
    old[known] = renumber(previous[known])
    counts = contingency_table(old, found, (old.max() + 1, len(fresh.separation)))
    n_rows = np.bincount(found, minlength=len(fresh.separation))
    unknown = counts.sum(axis=0) < (1 - NEW_SHARE) * n_rows
    same = len(counts) == np.count_nonzero(~unknown) and adjusted_rand(counts) >= SAME
    if same or (fresh.verdict == "none" and unknown.any()):
        return None

    large = n_rows >= max(FIRM_ROWS, FIRM_SHARE * len(old))
    firm = (fresh.separation >= FIRM_DEPTH) & large & (fresh.verdict == "clear")
    labels = _start_labels(embedding, old, found, unknown | _carved_out(counts, firm))
    merged = labels
    if firm.all():
        merged = join_groups(embedding.scale_steps(0), labels, RIDGE).groups[labels]
    joined = join_groups(embedding, merged, -np.inf)
    borders = draw_borders(embedding, joined.groups[merged], n_rounds=1)
    drifted = adjusted_rand(contingency_table(labels, borders.labels)) < STILL_FITTING
    if drifted or not 1 < borders.n_groups == joined.n_groups:
        return None
    each = np.arange(joined.n_groups)
    if fresh.verdict == "none" or not joined.has_dip:
        return Partition(borders, each, np.zeros(len(each)), "none")
    separation = joined.separation(each)
    verdict = grade(separation, borders.labels) if fresh.verdict == "clear" else "weak"
    return Partition(borders, each, separation, verdict)


def _carved_out(counts: np.ndarray, firm: np.ndarray) -> np.ndarray:
    """The firm fresh clusters that share their main old cluster with other fresh ones."""
    homes = counts.argmax(axis=0)
    return (
        firm
        & (counts.max(axis=0) < 0.8 * counts.sum(axis=1)[homes])
        & (np.bincount(homes)[homes] > 1)
    )


def _start_labels(
    embedding: Embedding, old: np.ndarray, fresh: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """The old labels, with the `new` fresh clusters laid over them, and no point left out."""
    labels = np.where(new[fresh], old.max() + 1 + fresh, old)
    known = labels >= 0
    labels[known] = renumber(labels[known])
    mixture = fit_mixture(embedding.take(known), labels[known], 0)[0]
    labels[~known] = mixture.nearest(embedding.points[~known])[0]
    return labels
