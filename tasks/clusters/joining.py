"""Join pieces into groups until a valley lies on every border."""

import numpy as np

from tablesurvey.tasks.clusters.cloud import Cloud, members, renumber, valley_between
from tablesurvey.tasks.clusters.pieces import centres_of
from tablesurvey.tasks.valleys import Valley

CURVED_EXTRA = 0.5
VETO = 0.0


class Borders:
    """Groups of pieces, with what is needed to look across the border between any two."""

    def __init__(self, cloud: Cloud, pieces: np.ndarray) -> None:
        self.cloud, self.pieces = cloud, pieces
        self.centres = centres = centres_of(cloud.points, pieces)
        self.apart = np.linalg.norm(centres[:, None] - centres, axis=2) + np.float32(1e-9)
        self.distances = -2 * centres @ cloud.points.T
        self.distances += np.einsum("ij,ij->i", centres, centres)[:, None]
        every = np.arange(len(pieces))
        self.own = self.distances[pieces, every]
        self.rows = members(pieces)
        self.parts = [np.array([piece]) for piece in range(len(centres))]
        self.sizes = np.bincount(pieces).astype(np.float64)

        self.distances[pieces, every] = np.inf
        second = self.distances.argmin(axis=0)
        inside = (self.distances[second, every] - self.own) / self.apart[pieces, second] ** 2
        weights = np.clip(1 - inside, 0.1, 1) ** 2
        k = len(centres)
        contact = np.bincount(pieces * k + second, weights, k * k).reshape(k, k)
        self.contact = contact + contact.T + 1e-6 / (1 + self.apart)
        np.fill_diagonal(self.contact, 0)

    def join(self, a: int, b: int) -> None:
        self.rows[a] = np.concatenate([self.rows[a], self.rows[b]])
        self.parts[a] = np.concatenate([self.parts[a], self.parts[b]])
        self.parts[b] = self.parts[b][:0]
        self.sizes[a] += self.sizes[b]
        self.contact[a] = self.contact[:, a] = self.contact[a] + self.contact[b]
        self.contact[b] = self.contact[:, b] = self.contact[a, a] = 0

    def curved_valley(self, a: int, b: int) -> Valley:
        """The valley in the rows' distances from the border, however that bends."""
        sides, moves = [], []
        for group, other in ((a, b), (b, a)):
            rows = self.rows[group]
            distances = self.distances[self.parts[other]].take(rows, axis=1)
            across = self.parts[other][distances.argmin(axis=0)]
            own = self.pieces[rows]
            sides.append((distances.min(axis=0) - self.own[rows]) / (2 * self.apart[own, across]))
            i = sides[-1].argmin()
            moves.append(
                (self.centres[own[i]] - self.centres[across[i]]) / self.apart[own[i], across[i]]
            )
        step = 2 * max(map(self.cloud.grain.along, moves))
        return valley_between(np.concatenate([-sides[0], sides[1]]), len(sides[0]), step)

    def valley(self, a: int, b: int, bar: float) -> Valley:
        straight = self.cloud.straight_valley(self.rows[a], self.rows[b])
        if len(self.parts[a]) + len(self.parts[b]) <= 2:
            return straight
        curved = self.curved_valley(a, b)
        if straight.strength > bar and curved.strength < VETO:
            return curved
        return curved if curved.strength - CURVED_EXTRA > straight.strength else straight

    def groups(self) -> np.ndarray:
        groups = np.empty(len(self.parts), dtype=np.intp)
        for group, parts in enumerate(self.parts):
            groups[parts] = group
        return renumber(groups)


def join_pieces(cloud: Cloud, pieces: np.ndarray, bar: float) -> np.ndarray:
    """Each piece's group."""
    borders = Borders(cloud, pieces)
    parted = np.zeros(borders.contact.shape, dtype=bool)
    while True:
        smaller = np.minimum.outer(borders.sizes, borders.sizes)
        tight = borders.contact / smaller
        tight[parted | ((borders.contact < 0.005) & (smaller >= cloud.min_rows))] = 0
        a, b = divmod(int(tight.argmax()), len(tight))
        if tight[a, b] == 0:
            return borders.groups()
        if smaller[a, b] >= cloud.min_rows and borders.valley(a, b, bar).strength > bar:
            parted[a, b] = parted[b, a] = True
        else:
            borders.join(a, b)
            parted[a] = parted[:, a] = False
