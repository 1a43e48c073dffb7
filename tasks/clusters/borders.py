"""Draw the borders between groups, in a form that can label any row."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.clusters.cloud import Cloud
from tablesurvey.tasks.clusters.mixture import Mixture, fit_mixture
from tablesurvey.tasks.clusters.pieces import overlay
from tablesurvey.tasks.sample_sizes import TRIAL_ROWS
from tablesurvey.tasks.stats.counts import contingency_table, renumber
from tablesurvey.tasks.stats.linalg import relative_distances

N_ROUNDS = 8
N_NEIGHBOURS = 4
# Smooth borders may part this many times as many neighbours, and a few more, as they replace.
PARTED_RATIO = 1.5
PARTED_SLACK = 3
# They may also drop a group, but no more than this share of the rows with it.
DROPPED_SHARE = 0.1


@dataclass(frozen=True)
class Borders:
    mixture: Mixture
    owners: np.ndarray  # the group of each component
    labels: np.ndarray  # the group of each point

    @property
    def n_groups(self) -> int:
        return int(self.owners.max()) + 1


def smooth_borders(cloud: Cloud, labels: np.ndarray, n_rounds: int) -> Borders:
    """One component a group, moved by rounds of expectation-maximisation."""
    return own_components(*fit_mixture(cloud, labels, n_rounds), np.arange(labels.max() + 1))


def draw_borders(
    cloud: Cloud, pieces: np.ndarray, labels: np.ndarray, n_rounds: int = N_ROUNDS
) -> Borders:
    """Smooth borders or, for rings and chains that those would cut, a component for each piece."""
    smooth = smooth_borders(cloud, labels, n_rounds if labels.any() else 0)
    if np.array_equal(labels, smooth.labels) or not _spoils(cloud, labels, smooth.labels):
        return smooth
    cells, owners = overlay(pieces, labels)
    return own_components(*fit_mixture(cloud, cells, 0), owners)


def own_components(mixture: Mixture, components: np.ndarray, owners: np.ndarray) -> Borders:
    """Components that win no row are dropped, so every group has rows."""
    kept = np.bincount(components, minlength=len(owners)) > 0
    mixture, owners = Mixture(mixture.forms[kept], mixture.offsets[kept]), renumber(owners[kept])
    return Borders(mixture, owners, owners[renumber(components)])


def _spoils(cloud: Cloud, before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the new labels lose a large group, or part clearly more near neighbours."""
    kept_share = contingency_table(before, after).max(axis=0).sum() / len(before)
    if after.max() < before.max() and kept_share < 1 - DROPPED_SHARE:
        return True
    # Spread over their steps, or a row's neighbours would only ever be its twins.
    points = cloud.points[:TRIAL_ROWS]
    variances, axes = np.linalg.eigh(3 * cloud.grain.blur)
    noise = np.random.default_rng(0).standard_normal(points.shape, np.float32)
    points = points + noise @ (axes * np.sqrt(np.abs(variances))).T
    distances = relative_distances(points, points)
    every = near = np.arange(len(points))
    n_before = n_after = 0
    for _ in range(N_NEIGHBOURS):
        distances[every, near] = np.inf
        near = distances.argmin(axis=1)
        n_before += int(np.count_nonzero(before[every] != before[near]))
        n_after += int(np.count_nonzero(after[every] != after[near]))
    return n_after > PARTED_RATIO * n_before + PARTED_SLACK
