"""Join pieces into groups until a valley lies on every border."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from tablesurvey.tasks.clusters.cloud import Cloud
from tablesurvey.tasks.clusters.pieces import centres_of, overlay
from tablesurvey.tasks.clusters.straight import BEND_DEPTH, straight_valley
from tablesurvey.tasks.stats.counts import contingency_table, renumber, rows_by_label
from tablesurvey.tasks.stats.dip_test import Dip, find_dip
from tablesurvey.tasks.stats.linalg import relative_distances

# Pieces thin out towards their own edges, so close up only depth beyond this is evidence.
CLOSE_SLIGHT_DEPTH = 0.35
# A border is not nearly empty if this share of the rows beside it lie on it.
BUSY_SHARE = 0.1
# With this share of the smaller group on the border, a search for a valley would be wasted.
FUSED_SHARE = 0.33
# The steps of discrete columns across a border are read from this many pairs of pieces.
N_STEP_PAIRS = 6
# Of two views of a valley that are both this strong, the deeper counts.
SURE = 5.0
# Below this strength two groups join at once. Closer calls wait, and the weakest goes first.
DOUBTFUL = 1.0


@dataclass(frozen=True)
class Joined:
    groups: np.ndarray  # the group of each thing that was joined
    valleys: dict[tuple[int, int], Dip]  # between the groups that touch

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1


class Patchwork:
    """Pieces of a cloud, which of them touch, and the valley between any two sets of them."""

    def __init__(self, cloud: Cloud, pieces: np.ndarray) -> None:
        self.cloud, self.pieces, self.rows = cloud, pieces, rows_by_label(pieces)
        self.sizes = np.bincount(pieces)
        self.centres = centres = centres_of(cloud.points, pieces)
        self.apart = cdist(centres, centres).astype(np.float32) + np.float32(1e-6)
        self.distances = relative_distances(cloud.points, centres)
        every = np.arange(len(pieces))
        self.own = self.distances[every, pieces]
        self.distances[every, pieces] = np.inf
        # Two pieces touch through the rows that have them as own and next nearest, and each row
        # counts the more the nearer it is to their border.
        second = self.distances.argmin(axis=1)
        nearness = (1 - self._margins(every, second)).clip(0.1, 1) ** 2
        k = len(centres)
        contact = contingency_table(pieces, second, (k, k), nearness)
        # Pieces with no third one between them touch too, however wide the gap, so that every
        # group has a border to defend.
        detour = np.maximum(self.apart[:, None], self.apart).min(axis=2)
        self.contact = contact + contact.T + 0.01 * (self.apart <= detour)
        np.fill_diagonal(self.contact, 0)

    def valley(self, first: np.ndarray, second: np.ndarray) -> Dip:
        """The stronger of the valley between the whole groups and the one on their border."""
        rows = self._rows(first), self._rows(second)
        valley = straight_valley(self.cloud, *rows)
        if (valley.strength < SURE or valley.depth < BEND_DEPTH) and len(first) + len(second) > 2:
            valley = self._look_closer(first, second, valley)
        return less_luck(valley, self.cloud, *rows)

    def _look_closer(self, first: np.ndarray, second: np.ndarray, valley: Dip) -> Dip:
        """Pool the pieces that touch, so that the border may bend as it likes."""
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
            return valley
        places = []
        for sign, own, other in ((-1, first, second), (1, second, first)):
            rows = self._rows(own)
            across = other[self.distances[rows[:, None], other].argmin(axis=1)]
            places.append(sign * self._margins(rows, across))
        # Margins run over 2 from centre to centre, and other pairs may step further than these.
        grain = self.cloud.grain
        step = 3 * max(
            grain.step_along(move, move) / (float(move @ move) + 1e-12) for move in moves
        )
        close = find_dip(np.concatenate(places), -1, 1, step, CLOSE_SLIGHT_DEPTH)
        return max(valley, close, key=lambda v: (min(v.strength, SURE), v.depth))

    def _margins(self, rows: np.ndarray, across: np.ndarray) -> np.ndarray:
        """For each row: 0 on the border with the piece across, and 1 at its own piece's centre."""
        lead = self.distances[rows, across] - self.own[rows]
        return lead / self.apart[self.pieces[rows], across] ** 2

    def _rows(self, pieces: np.ndarray) -> np.ndarray:
        return np.concatenate([self.rows[piece] for piece in pieces])


def less_luck(valley: Dip, cloud: Cloud, first: np.ndarray, second: np.ndarray) -> Dip:
    """Borders follow chance gaps, the more so with few rows in many dimensions."""
    luck = (3 + math.sqrt(cloud.points.shape[1])) / math.sqrt(min(len(first), len(second)))
    return Dip(valley.strength - luck, valley.depth)


def join_groups(cloud: Cloud, pieces: np.ndarray, labels: np.ndarray, bar: float) -> Joined:
    """Go from the tightest contact down, and join labels unless a valley of `bar` parts them.

    The pieces tell where the labelled groups touch. They may be the labels themselves.
    """
    n_labels = int(labels.max()) + 1
    groups = np.arange(n_labels)
    if n_labels == 1:
        return Joined(groups, {})
    cells, cell_labels = overlay(pieces, labels)
    patchwork = Patchwork(cloud, cells)
    belongs = np.eye(n_labels)[cell_labels]
    contact, sizes = belongs.T @ patchwork.contact @ belongs, patchwork.sizes @ belongs
    np.fill_diagonal(contact, 0)
    untested = contact / np.minimum.outer(sizes, sizes)
    valleys: dict[tuple[int, int], Dip] = {}
    while True:
        if untested.any():
            a, b = divmod(int(untested.argmax()), n_labels)
            fused = untested[a, b] > FUSED_SHARE and bar > 0
            untested[a, b] = untested[b, a] = 0
            if min(sizes[a], sizes[b]) >= cloud.min_rows and not fused:
                sides = (np.flatnonzero(groups[cell_labels] == group) for group in (a, b))
                valleys[a, b] = patchwork.valley(*sides)
                if valleys[a, b].strength >= min(bar, DOUBTFUL):
                    continue
        elif valleys and min(valleys.values()).strength < bar:
            a, b = min(valleys, key=valleys.__getitem__)
        else:
            break
        groups[groups == b] = a
        sizes[a] += sizes[b]
        contact[a] = contact[:, a] = contact[a] + contact[b]
        contact[a, a] = contact[b] = contact[:, b] = untested[b] = untested[:, b] = 0
        untested[a] = untested[:, a] = contact[a] / np.minimum(sizes[a], sizes)
        valleys = {pair: v for pair, v in valleys.items() if a not in pair and b not in pair}
    groups = renumber(groups)
    return Joined(groups, {(int(groups[a]), int(groups[b])): v for (a, b), v in valleys.items()})
