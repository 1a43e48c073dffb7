"""From points to groups."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.clusters.cloud import Cloud
from tablesurvey.tasks.clusters.joining import join_pieces
from tablesurvey.tasks.clusters.mixture import Mixture, fit_mixture
from tablesurvey.tasks.clusters.pieces import (
    cut_pieces,
    settle,
    spread_seeds,
)

BAR = 2.0
N_ROUNDS = 12


@dataclass(frozen=True)
class Partition:
    mixture: Mixture
    owners: np.ndarray
    labels: np.ndarray
    real: bool


def search(cloud: Cloud) -> Partition:
    pieces = cut_pieces(cloud)
    groups = join_pieces(cloud, pieces, BAR)
    if groups.max() == 0:
        mixture, labels = fit_mixture(cloud, segment(cloud), 0)
        return Partition(mixture, np.arange(len(mixture.offsets)), labels, False)
    mixture, labels = fit_mixture(cloud, groups[pieces], N_ROUNDS)
    if np.mean(labels != groups[pieces]) > 0.1:
        mixture, labels = fit_mixture(cloud, pieces, 1)
        return Partition(mixture, groups, groups[labels], True)
    return Partition(mixture, np.arange(len(mixture.offsets)), labels, True)


def segment(cloud: Cloud) -> np.ndarray:
    return settle(cloud.points, spread_seeds(cloud, 2), 20)
