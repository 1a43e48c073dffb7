"""The hexagonal lattice of a map, sized as the SOM Toolbox sizes it."""

import math
from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.visibility import Public

ROW_HEIGHT = math.sqrt(0.75)


@dataclass(frozen=True)
class Lattice:
    """Unit (r, c) has index r·n_columns + c. Odd rows sit half a unit to the right."""

    n_rows: Public[int]
    n_columns: Public[int]

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    @property
    def n_units(self) -> int:
        return self.n_rows * self.n_columns

    @property
    def positions(self) -> np.ndarray:
        """Units by (x, y). Neighbours lie at distance 1."""
        row, column = np.divmod(np.arange(self.n_units), self.n_columns)
        return np.column_stack([column + row % 2 / 2, row * ROW_HEIGHT])

    @property
    def neighbours(self) -> np.ndarray:
        """Units by six: the index of each neighbour, or -1 beyond the edge."""
        row, column = np.divmod(np.arange(self.n_units)[:, None], self.n_columns)
        row_steps = np.array([-1, -1, 0, 0, 1, 1])
        rows = row + row_steps
        columns = column + np.array([-1, 0, -1, 1, -1, 0]) + row % 2 * np.abs(row_steps)
        inside = (rows >= 0) & (rows < self.n_rows) & (columns >= 0) & (columns < self.n_columns)
        return np.where(inside, rows * self.n_columns + columns, -1)

    def smooth(self, values: np.ndarray, radius: float) -> np.ndarray:
        """For each unit, the sum of all units' values under a Gaussian of the distance to them.

        On a grid of half steps the Gaussian splits into one factor for each direction, so no
        units-by-units matrix is needed.
        """
        row, column = np.divmod(np.arange(self.n_units), self.n_columns)
        half_step = 2 * column + row % 2
        grid = np.zeros((self.n_rows, 2 * self.n_columns, values.shape[1]))
        grid[row, half_step] = values
        grid = _gaussian(2 * self.n_columns, 0.5 / radius) @ grid
        down = _gaussian(self.n_rows, ROW_HEIGHT / radius)
        return np.tensordot(down, grid, axes=1)[row, half_step]

    def neighbour_distances(self, prototypes: np.ndarray) -> np.ndarray:
        """Units by six: how far each neighbour's prototype is, or NaN beyond the edge."""
        neighbours = self.neighbours
        distances = [np.linalg.norm(prototypes - prototypes[side], axis=1) for side in neighbours.T]
        return np.where(neighbours >= 0, np.column_stack(distances), np.nan)

    def u_matrix(self, prototypes: np.ndarray) -> np.ndarray:
        """Each unit's median distance to its neighbours. Ridges separate clusters."""
        distances = np.sort(np.nan_to_num(self.neighbour_distances(prototypes), nan=np.inf))
        n_neighbours = (self.neighbours >= 0).sum(axis=1, keepdims=True)
        middle = np.hstack([(n_neighbours - 1) // 2, n_neighbours // 2])
        return np.nan_to_num(np.take_along_axis(distances, middle, axis=1).mean(axis=1), posinf=0)

    def topographic_error(self, winners: np.ndarray, runners_up: np.ndarray) -> float:
        """The share of rows whose best two units are not neighbours."""
        placed = winners >= 0
        if self.n_units == 1 or not placed.any():
            return 0.0
        touching = (self.neighbours[winners[placed]] == runners_up[placed, None]).any(axis=1)
        return float(1 - touching.mean())


def choose_lattice(n_rows: int, variances: np.ndarray) -> Lattice:
    """About 5·√n units, with sides in the ratio of the two leading principal spreads."""
    wanted = math.ceil(5 * math.sqrt(n_rows))
    side = _round_half_up(math.sqrt(wanted))
    n_units = side * _round_half_up(wanted / side)
    if len(variances) == 1:
        return Lattice(1, n_units)
    first, second = variances[:2]
    ratio = 1.0 if first == 0 or second * n_units < first else math.sqrt(first / second)
    n_columns = min(n_units, _round_half_up(math.sqrt(n_units * ROW_HEIGHT / ratio)))
    return Lattice(_round_half_up(n_units / n_columns), n_columns)


def _gaussian(n_points: int, step: float) -> np.ndarray:
    line = np.arange(n_points) * step
    return np.exp(-0.5 * (line[:, None] - line) ** 2)


def _round_half_up(x: float) -> int:
    return math.floor(x + 0.5)
