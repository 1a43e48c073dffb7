"""The step that finds one variant's clusters."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tablesurvey.tasks.clusters.consensus import (
    Resample,
    find_consensus,
    searched_rows,
    usable_rows,
)
from tablesurvey.tasks.clusters.continuity import keep_previous
from tablesurvey.tasks.clusters.embedding import Embedding, embed, fit_space
from tablesurvey.tasks.clusters.mixture import Borders, Mixture, smooth_borders
from tablesurvey.tasks.clusters.model import ClusterModel
from tablesurvey.tasks.clusters.paper import pruned_hierarchy, weigh_borders
from tablesurvey.tasks.clusters.rare import add_rare
from tablesurvey.tasks.clusters.results import Clustering, Method, Nodes
from tablesurvey.tasks.clusters.search import Partition
from tablesurvey.tasks.clusters.segments import Offers, slice_cluster
from tablesurvey.tasks.clusters.tree import Cut, grow_tree
from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.sample_sizes import CLUSTER_ROWS
from tablesurvey.tasks.som.base_clusters import build_base_tree
from tablesurvey.tasks.som.training import FittedMap
from tablesurvey.tasks.stats.counts import contingency_table, renumber, rows_by_label
from tablesurvey.tasks.stats.linalg import principal_axes

MAX_CLUSTERS = 100
# "All the rest" describes nothing. A cluster with this share of the rows, whose longest axis has
# this many times the mean variance, is offered in slices. A round one is left whole, and so is
# a clear one unless the others are mere splinters.
BULK_SHARES = {"weak": 0.8, "clear": 0.9}
BULK_STRETCH = 3.0
# A row fits within this many standard deviations beyond a normal cloud's ordinary radius. Where
# tails are heavier, it fits within twice the distance that holds nine rows in ten.
FIT_MARGIN = 4.5
FIT_QUANTILE = 0.9
FIT_RATIO = 2.0


def find_clusters(
    prepared: Prepared,
    fitted: FittedMap,
    resamples: tuple[Resample, ...],
    n_clusters: int | None = None,
    previous: np.ndarray | None = None,
    method: Method = "density",
    quick: bool = False,
) -> Clustering | Skipped:
    """`previous` is the last version's cluster of each row of the sample, or -1 for none.

    `quick` offers no other numbers of segments, for a variant that only checks the leading one.
    """
    if n_clusters is not None and not 2 <= n_clusters <= MAX_CLUSTERS:
        raise InputError(f"Cannot make {n_clusters} clusters. Ask for 2 to {MAX_CLUSTERS}.")
    placed = _Placed(prepared, fitted)
    if method == "paper":
        return _by_paper(placed, n_clusters)
    found = add_rare(placed.searched, find_consensus(placed.searched, resamples), placed.points)
    offers = None
    if found.verdict == "none" or (not n_clusters and _hides_a_continuum(found, placed.points)):
        found, offers = _slice_bulk(placed, found, resamples, n_clusters)
    kept_share = None
    if previous is not None and not n_clusters:
        old = previous[placed.usable].astype(np.intp)
        if kept := keep_previous(placed.mapped, found, old[: len(placed.mapped.points)]):
            found = kept.of(placed.points)
            kept_share = float(contingency_table(old, found.labels).max(axis=1).sum() / len(old))
    if len(found.separation) < 2:
        return Skipped("The rows are too alike to divide.")

    borders = found.borders
    tree = grow_tree(
        placed.points, borders.labels, found.clusters, n_clusters, placed.searched.min_rows
    )
    model = placed.model(borders, tree.cuts)
    leaves = np.full(len(placed.matrix), -1, dtype=np.int16)
    leaves[placed.usable] = tree.leaves
    leaves[leaves < 0] = model.locate(placed.matrix[leaves < 0])[0]
    is_offering = found.verdict == "none" and kept_share is None and not quick
    return Clustering(
        found.verdict,
        tree.hierarchy,
        model,
        leaves,
        _separation(found, tree.hierarchy.clusters, tree.leaves),
        len(placed.searched.points),
        n_clusters,
        segmentations=offers.listed() if offers and is_offering else (),
        kept_share=kept_share,
    )


class _Placed:
    """The sample's rows as points. Those that are searched, or are on the map, come first."""

    def __init__(self, prepared: Prepared, fitted: FittedMap) -> None:
        self.prepared, self.fitted = prepared, fitted
        self.matrix = np.vstack([prepared.matrix, prepared.rest])
        self.usable = usable_rows(prepared)
        self.space = fit_space(prepared.matrix, fitted)
        self.points, self.off = (x.take(self.usable, axis=0) for x in self.space.place(self.matrix))
        self.searched = embed(prepared, fitted, self.space, searched_rows(prepared))

    @cached_property
    def mapped(self) -> Embedding:
        rows = self.usable[self.usable < len(self.prepared.matrix)]
        if len(rows) == len(self.searched.points):
            return self.searched
        return embed(self.prepared, self.fitted, self.space, rows)

    def model(self, borders: Borders, cuts: Sequence[Cut] = ()) -> ClusterModel:
        step = max(q.step for q in self.prepared.quantisation)
        return ClusterModel(
            encoder=self.prepared.encoder,
            space=self.space,
            mixture=borders.mixture,
            owners=borders.owners,
            cut_leaves=np.array([cut.leaf for cut in cuts], dtype=np.intp),
            cuts=np.array([cut.plane for cut in cuts], np.float32).reshape(
                -1, self.points.shape[1] + 1
            ),
            limits=_limits(borders.mixture, self.points, self.off, step),
        )


def _slice_bulk(
    placed: _Placed, found: Partition, resamples: Sequence[Resample], n_slices: int | None
) -> tuple[Partition, Offers]:
    """Slice the largest cluster, which may be the only one."""
    bulk, n_searched = int(np.bincount(found.labels).argmax()), len(placed.searched.points)
    inside = np.zeros(len(placed.matrix), dtype=bool)
    inside[placed.usable] = found.labels == bulk
    offers = Offers(placed.searched, placed.usable[:n_searched], inside, resamples)
    if not offers.explained:
        return found, offers
    n_mapped = len(placed.mapped.points)
    members = placed.mapped.take(found.labels[:n_mapped] == bulk)
    sliced = slice_cluster(
        found,
        bulk,
        members,
        n_slices or offers.finest_steady(len(members.points)),
        n_searched / n_mapped,
    )
    return sliced.of(placed.points), offers


def _by_paper(placed: _Placed, n_clusters: int | None) -> Clustering | Skipped:
    fitted, searched = placed.fitted, placed.searched
    tree = build_base_tree(placed.prepared.matrix, fitted)
    if tree.n_bases < 2:
        return Skipped("The map has only one base cluster.")
    hierarchy = pruned_hierarchy(tree, n_clusters)
    bases = tree.unit_bases[searched.units].astype(np.intp)
    separation, verdict = weigh_borders(
        searched, hierarchy.groups(bases).astype(np.intp), len(hierarchy.clusters)
    )
    # The mixture labels no row here. It only tells which rows fit.
    model = placed.model(smooth_borders(searched, renumber(bases), 0))
    model = replace(model, prototypes=fitted.prototypes, unit_leaves=tree.unit_bases)
    leaves, depths = model.locate(placed.matrix)[0], tuple(separation.tolist())
    return Clustering(verdict, hierarchy, model, leaves, depths, len(bases), n_clusters, "paper")


def _hides_a_continuum(found: Partition, points: np.ndarray) -> bool:
    """Whether most rows are in one cluster, within which many columns still vary together."""
    sizes = np.bincount(found.labels)
    if sizes.max() < BULK_SHARES[found.verdict] * len(points):
        return False
    bulk = points[found.labels == sizes.argmax()][:CLUSTER_ROWS]
    squares = principal_axes(bulk - bulk.mean(axis=0))[0]
    return bool(squares[0] > BULK_STRETCH * squares.mean())


def _limits(mixture: Mixture, points: np.ndarray, off: np.ndarray, step: float) -> np.ndarray:
    """For each component, the squared distances up to which a row fits, in the space and off it."""
    components, within = mixture.nearest(points)
    # Off the space, a row may always go as far as the rows spread in it, or take a few steps.
    least = [
        (math.sqrt(points.shape[1]) + FIT_MARGIN) ** 2,
        max(points.var(axis=0).sum(), 3 * step**2),
    ]
    limits = np.tile(least, (len(mixture.offsets), 1))
    for limit, rows in zip(limits, rows_by_label(components), strict=False):
        if len(rows):
            usual = np.quantile([within[rows], off[rows]], FIT_QUANTILE, axis=1)
            np.maximum(limit, FIT_RATIO**2 * usual, out=limit)
    return limits


def _separation(found: Partition, level: Nodes, leaves: np.ndarray) -> tuple[float, ...]:
    """A node that is only part of a cluster, as the user may ask for, has no dip around it."""
    homes = np.empty(leaves.max() + 1, dtype=np.intp)
    homes[leaves] = found.labels
    depths = []
    for node in level:
        own = homes[list(node.leaves)]
        whole = np.count_nonzero(np.isin(homes, own)) == len(own)
        depths.append(float(found.separation[own].min()) if whole else 0.0)
    return tuple(depths)
