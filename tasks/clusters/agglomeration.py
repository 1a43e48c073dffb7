"""Join sets of the map's units into groups until a dip lies on every border."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from tablesurvey.tasks.clusters.dips import BEND_DEPTH, dip_between
from tablesurvey.tasks.clusters.embedding import Embedding
from tablesurvey.tasks.stats.counts import contingency_table, renumber, rows_by_label
from tablesurvey.tasks.stats.dip_test import BAR, Dip, find_dip
from tablesurvey.tasks.stats.kmeans import centroids
from tablesurvey.tasks.stats.linalg import relative_distances

# Cells thin out towards their own edges, so close up only depth beyond this is evidence.
BORDER_SLIGHT_DEPTH = 0.35
# A border with this share of the nearby rows on it is too busy to hold a deep dip.
BUSY_SHARE = 0.1
# Two micro-clusters with this share of the smaller on their border are joined untested.
FUSED_SHARE = 0.33
# The steps of discrete columns across a border are read from this many pairs of cells.
N_STEP_PAIRS = 6
# Of two views of a dip that are both this strong, the deeper counts.
SURE = 5.0
N_NEAREST = 5


@dataclass(frozen=True)
class Joined:
    groups: np.ndarray  # the group of each thing that was joined
    dips: dict[tuple[int, int], Dip]  # between the groups that touch

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def has_dip(self) -> bool:
        return any(dip.strength >= BAR for dip in self.dips.values())

    def separation(self, clusters: np.ndarray) -> np.ndarray:
        """For each of some unions of the groups, the shallowest dip between it and another."""
        depths = np.ones(clusters.max() + 1)
        for pair, dip in self.dips.items():
            sides = clusters[list(pair)]
            if sides[0] != sides[1]:
                depths[sides] = np.minimum(depths[sides], dip.depth)
        return depths


class ContactGraph:
    """Cells of rows, which of them touch, and the dip between any two sets of them."""

    def __init__(self, embedding: Embedding, cells: np.ndarray) -> None:
        self.embedding, self.cells, self.rows = embedding, cells, rows_by_label(cells)
        self.sizes = np.bincount(cells)
        self.centres = centres = centroids(embedding.points, cells)
        self.apart = cdist(centres, centres).astype(np.float32) + np.float32(1e-6)
        self.distances = relative_distances(embedding.points, centres)
        self.own = self.distances[np.arange(len(cells)), cells]
        # Taşdemir and Merényi's CONN: two cells touch through the rows whose best and second best
        # units lie one in each.
        k = len(centres)
        held = contingency_table(embedding.units, cells, (len(embedding.unit_points), k))
        unit_cells = np.where(held.any(axis=1), held.argmax(axis=1), -1)
        contact = contingency_table(cells, unit_cells[embedding.runners_up], (k, k))
        # Cells with no third one between them touch too, however far apart, so that every group
        # has a border to defend.
        self.contact = contact + contact.T + 0.01 * _relative_neighbours(self.apart)
        np.fill_diagonal(self.contact, 0)

    def dip(self, first: np.ndarray, second: np.ndarray) -> Dip:
        """The stronger of the dip between the whole groups and the one on their border."""
        rows = self._rows(first), self._rows(second)
        dip = dip_between(self.embedding, *rows)
        if (dip.strength < SURE or dip.depth < BEND_DEPTH) and len(first) + len(second) > 2:
            dip = self._dip_on_border(first, second, dip)
        return dip

    def _dip_on_border(self, first: np.ndarray, second: np.ndarray, dip: Dip) -> Dip:
        """Pool the cells that touch, so that the border may bend as it likes."""
        contact = self.contact[first[:, None], second]
        tightest = np.argsort(-contact, axis=None, kind="stable")[
            : min(N_STEP_PAIRS, np.count_nonzero(contact))
        ]
        moves = (
            self.centres[first[tightest // len(second)]]
            - self.centres[second[tightest % len(second)]]
        )
        first, second = first[contact.any(axis=1)], second[contact.any(axis=0)]
        if contact.sum() > BUSY_SHARE * min(self.sizes[first].sum(), self.sizes[second].sum()):
            return dip
        places = []
        for sign, own, other in ((-1, first, second), (1, second, first)):
            rows = self._rows(own)
            across = other[self.distances[rows[:, None], other].argmin(axis=1)]
            places.append(sign * self._margins(rows, across))
        # Margins run over 2 from centre to centre, and other pairs may step further than these.
        discreteness = self.embedding.discreteness
        step = 3 * max(
            discreteness.step_along(move, move) / (float(move @ move) + 1e-12) for move in moves
        )
        close = find_dip(np.concatenate(places), -1, 1, step, BORDER_SLIGHT_DEPTH)
        return max(dip, close, key=lambda v: (min(v.strength, SURE), v.depth))

    def _margins(self, rows: np.ndarray, across: np.ndarray) -> np.ndarray:
        """For each row: 0 on the border with the cell across, and 1 at its own cell's centre."""
        lead = self.distances[rows, across] - self.own[rows]
        return lead / self.apart[self.cells[rows], across] ** 2

    def _rows(self, cells: np.ndarray) -> np.ndarray:
        return np.concatenate([self.rows[cell] for cell in cells])


def _relative_neighbours(apart: np.ndarray) -> np.ndarray:
    """From their distances, the pairs of points to both of which no third is nearer."""
    # One of the few nearest to either end parts most pairs, so few need a look at all others.
    near = apart.argsort(axis=1)[:, :N_NEAREST].T
    reach = np.maximum(apart[near], apart[near, np.arange(len(apart))][:, :, None]).min(axis=0)
    first, second = np.nonzero(np.minimum(reach, reach.T) >= apart)
    found = np.zeros(apart.shape, dtype=bool)
    found[first, second] = (
        np.maximum(apart[first], apart[second]).min(axis=1) >= apart[first, second]
    )
    return found


def join_groups(embedding: Embedding, labels: np.ndarray, bar: float) -> Joined:
    """Go from the tightest contact down, and join labels unless a dip of `bar` parts them.

    Pairs far below the bar join at once. Closer calls wait, and the weakest goes first.
    """
    n_labels = int(labels.max()) + 1
    groups = np.arange(n_labels)
    if n_labels == 1:
        return Joined(groups, {})
    cells, cell_labels = embedding.overlay(labels)
    graph = ContactGraph(embedding, cells)
    belongs = np.eye(n_labels)[cell_labels]
    contact, sizes = belongs.T @ graph.contact @ belongs, graph.sizes @ belongs
    np.fill_diagonal(contact, 0)
    untested = contact / np.minimum.outer(sizes, sizes)
    dips: dict[tuple[int, int], Dip] = {}
    while True:
        if untested.any():
            a, b = divmod(int(untested.argmax()), n_labels)
            fused = untested[a, b] > FUSED_SHARE and len(cell_labels) == n_labels
            untested[a, b] = untested[b, a] = 0
            if min(sizes[a], sizes[b]) >= embedding.min_rows and not fused:
                sides = (np.flatnonzero(groups[cell_labels] == group) for group in (a, b))
                dips[a, b] = graph.dip(*sides)
                if dips[a, b].strength >= min(bar, bar / 2):
                    continue
        elif dips and min(dips.values()).strength < bar:
            a, b = min(dips, key=dips.__getitem__)
        else:
            break
        groups[groups == b] = a
        sizes[a] += sizes[b]
        contact[a] = contact[:, a] = contact[a] + contact[b]
        contact[a, a] = contact[b] = contact[:, b] = untested[b] = untested[:, b] = 0
        untested[a] = untested[:, a] = contact[a] / np.minimum(sizes[a], sizes)
        dips = {pair: v for pair, v in dips.items() if a not in pair and b not in pair}
    groups = renumber(groups)
    return Joined(groups, {(int(groups[a]), int(groups[b])): v for (a, b), v in dips.items()})


def join_micro_clusters(embedding: Embedding) -> np.ndarray:
    """The group of each point."""
    labels = renumber(embedding.micro_clusters[embedding.units])
    return join_groups(embedding, labels, BAR).groups[labels]
