"""The whole method run on resampled rows, and the partition that most of those runs agree on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from tablesurvey.tasks.clusters.embedding import Embedding, Subspace, embed, find_blank, fit_space
from tablesurvey.tasks.clusters.mixture import draw_borders
from tablesurvey.tasks.clusters.paper import base_clusters
from tablesurvey.tasks.clusters.results import Method
from tablesurvey.tasks.clusters.search import Partition, judge, search, undivided
from tablesurvey.tasks.options.recipes import Recipe
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Encoder, Prepared, prepare
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import CLUSTER_ROWS, REPEATED_ROWS
from tablesurvey.tasks.som import fit_map
from tablesurvey.tasks.stats.counts import contingency_table, renumber
from tablesurvey.tasks.stats.linkage import link_weighted
from tablesurvey.tasks.stats.matching import agreement, jaccard

# Fewer resamples will do where they all agree, and must do for a table of very many columns.
MIN_RESAMPLES, MAX_RESAMPLES = 3, 9
UNANIMOUS = 0.95
MAX_RESAMPLED_COLUMNS = 300
RESAMPLE_SHARE = 0.9
# Of the distinct sequences of labels that the runs give to rows, this many are linked.
MAX_ITEMS = 200
# The share of runs that must draw a border, and the support that the clusters then need: their
# mean stability plus the depth of their dips. A shallow dip that comes and goes is no finding, and
# each further try needs more.
TRIES = ((0.5, 1.25), (0.7, 1.5), (0.85, 1.5))
# Deep dips alone do not make clusters clear: with less support, they come and go too often.
CLEAR_SUPPORT = 1.6


@dataclass(frozen=True)
class Resample:
    """One run, with a preprocessing and a map of its own."""

    rows: np.ndarray  # positions in the sample
    encoder: Encoder
    space: Subspace
    embedding: Embedding  # of those rows
    shared_rows: np.ndarray  # the `searched_rows`, on which runs are compared
    drawn: np.ndarray  # a resample of those, as places among them
    shared: np.ndarray  # the points that this run gives them
    partition: Partition  # of those points


def usable_rows(prepared: Prepared) -> np.ndarray:
    """The positions in the sample of the rows that have a value and are no mere repeats."""
    blank = np.append(find_blank(prepared.matrix), len(prepared.matrix) + find_blank(prepared.rest))
    return np.setdiff1d(prepared.independent, blank, assume_unique=True)


def searched_rows(prepared: Prepared) -> np.ndarray:
    usable = usable_rows(prepared)
    return usable[usable < len(prepared.matrix)][:CLUSTER_ROWS]


def cluster_resamples(
    sample: Sample,
    recipe: Recipe,
    leave_out: tuple[str, ...],
    prepared: Prepared,
    method: Method = "density",
    quick: bool = False,
) -> tuple[Resample, ...]:
    """Run everything again, preprocessing included. A run with nothing to cluster is left out.

    `quick` stops at the fewest runs, for a variant that only checks the leading one.
    """
    usable, shared_rows = usable_rows(prepared), searched_rows(prepared)
    runs: list[Resample] = []
    for turn in range(MAX_RESAMPLES):
        rows, drawn = _draw(usable, turn)[:REPEATED_ROWS], _draw(np.arange(len(shared_rows)), turn)
        run = run_resample(sample, recipe, leave_out, method, rows, shared_rows, drawn)
        if run is None:
            continue
        runs.append(run)
        is_wide = len(run.encoder.codes) > MAX_RESAMPLED_COLUMNS
        if len(runs) == MIN_RESAMPLES and (quick or is_wide or _are_unanimous(runs)):
            break
    return tuple(runs)


def run_resample(
    sample: Sample,
    recipe: Recipe,
    leave_out: tuple[str, ...],
    method: Method,
    rows: np.ndarray,
    shared_rows: np.ndarray,
    drawn: np.ndarray,
) -> Resample | None:
    """Fit to `rows` and label the `shared_rows`. None if there is nothing to cluster."""
    own = prepare(sample.take(rows), recipe, leave_out)
    if isinstance(own, Skipped) or isinstance(fitted := fit_map(own), Skipped):
        return None
    space, searched = fit_space(own.matrix, fitted), searched_rows(own)
    embedding = embed(own, fitted, space, searched)
    matrix = own.encoder.encode(sample.frame[shared_rows], sample.columns)
    points = space.place(matrix)[0]
    if method == "paper":
        partition = base_clusters(own.matrix, fitted, embedding, matrix)
    else:
        partition = search(embedding).of(points)
    return Resample(
        rows[searched], own.encoder, space, embedding, shared_rows, drawn, points, partition
    )


def _draw(rows: np.ndarray, turn: int) -> np.ndarray:
    """A stretch of rows that are in random order. None comes twice: twins look like structure."""
    return np.roll(rows, -(turn * len(rows) // MAX_RESAMPLES))[: round(RESAMPLE_SHARE * len(rows))]


def _are_unanimous(runs: Sequence[Resample]) -> bool:
    first, *others = (run.partition.borders.labels for run in runs)
    return bool(first.any()) and all(agreement(first, other) >= UNANIMOUS for other in others)


def find_consensus(embedding: Embedding, resamples: Sequence[Resample]) -> Partition:
    """The borders that most runs draw or, if those do not hold, those that nearly all runs draw.

    They are redrawn and tested on all the searched rows.
    """
    runs = [run.partition for run in resamples] or [search(embedding)]
    for share, least_support in TRIES:
        agreed = _co_associate([run.borders.labels for run in runs], share, embedding.min_rows)
        found = judge(embedding, draw_borders(embedding, agreed))
        if found.verdict == "none":
            continue
        shared = (contingency_table(found.labels, run.labels) for run in runs)
        stability = np.mean([jaccard(counts).max(axis=1) for counts in shared])
        support = stability + found.separation[found.labels].mean()
        if support >= least_support:
            is_clear = found.verdict == "clear" and support >= CLEAR_SUPPORT
            return replace(found, verdict="clear" if is_clear else "weak")
    return undivided(embedding)


def _co_associate(partitions: Sequence[np.ndarray], share: float, min_rows: int) -> np.ndarray:
    """Fred and Jain's evidence accumulation: rows part if a `share` of partitions part them.

    Rows with the same labels throughout are one item. The commonest items are grouped by average
    linkage, and each row joins the group that it is most often with.
    """
    of_row = np.zeros(len(partitions[0]), dtype=np.intp)
    for labels in partitions:
        of_row = renumber(of_row * (labels.max() + 1) + labels)
    _, firsts, counts = np.unique(of_row, return_index=True, return_counts=True)
    items = np.column_stack(partitions)[firsts]
    common = np.argsort(-counts, kind="stable")[:MAX_ITEMS]
    apart = cdist(items, items[common], "hamming")
    groups = link_weighted(apart[common], counts[common], below=share)
    weights = np.eye(groups.max() + 1)[groups] * counts[common, None]
    apart = apart @ (weights / weights.sum(axis=0))
    sizes = np.bincount(apart.argmin(axis=1), counts, apart.shape[1])
    apart[:, sizes < min(min_rows, sizes.max())] = np.inf
    return renumber(apart.argmin(axis=1))[of_row]
