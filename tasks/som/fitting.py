"""The map of one variant's rows, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare.results import Prepared
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.som.axes import Axes
from tablesurvey.tasks.som.lattice import Lattice
from tablesurvey.tasks.som.training import train
from tablesurvey.tasks.som.winners import find_two_winners, winner_distances


@dataclass(frozen=True)
class FittedMap:
    lattice: Lattice
    prototypes: np.ndarray  # units by the matrix's columns, float32, no gaps
    winners: np.ndarray  # the nearest unit of each row of the matrix; -1 for a row of gaps
    hits: np.ndarray  # how many rows each unit wins
    u_matrix: np.ndarray
    axes: Axes
    n_epochs: int
    n_trained: int  # the rows that it was trained on
    quantisation_error: float
    topographic_error: float
    explained_share: float  # of the rows' variance that their units account for


def fit_map(prepared: Prepared) -> FittedMap | Skipped:
    return fit_matrix(prepared.matrix)


def fit_matrix(matrix: np.ndarray) -> FittedMap | Skipped:
    """Train on the first rows that hold a value, which are a fair sample, and place all rows."""
    usable = np.flatnonzero(np.isfinite(matrix).any(axis=1))
    if len(usable) == 0:
        return Skipped("No row has a value to place on a map.")
    training = matrix[usable[:PATTERN_ROWS]]
    trained = train(training)
    lattice, prototypes = trained.lattice, trained.prototypes.astype(np.float32)
    winners, runners_up = find_two_winners(matrix, prototypes)
    errors = winner_distances(matrix, prototypes, winners)[usable]
    centre = trained.axes.mean[None].astype(np.float32)
    radii = winner_distances(matrix, centre, np.zeros_like(winners))
    return FittedMap(
        lattice=lattice,
        prototypes=prototypes,
        winners=winners.astype(np.int16),
        hits=np.bincount(winners[usable], minlength=lattice.n_units),
        u_matrix=lattice.u_matrix(prototypes),
        axes=trained.axes,
        n_epochs=trained.n_epochs,
        n_trained=len(training),
        quantisation_error=float(errors.mean()),
        topographic_error=lattice.topographic_error(winners, runners_up),
        explained_share=max(0.0, float(1 - errors @ errors / (radii @ radii or 1))),
    )
