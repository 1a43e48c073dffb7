"""The clusters' means in the space in which they were found, and rows' distances from them."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from tablesurvey.tasks.clusters.model import ENCODED_ROWS
from tablesurvey.tasks.clusters.results import Clustering
from tablesurvey.tasks.stats.kmeans import sum_by_label
from tablesurvey.tasks.table import Table


def find_centroids(table: Table, clustering: Clustering) -> np.ndarray:
    """A line for each recommended cluster."""
    model, hierarchy = clustering.model, clustering.hierarchy
    totals = sum(
        sum_by_label(
            np.column_stack([np.ones(len(matrix)), model.space.place(matrix)[0]]),
            hierarchy.groups(model.locate(matrix)[0]).astype(np.intp),
            len(hierarchy.clusters),
        )
        for matrix in _encoded(table, clustering)
    )
    n_rows, sums = np.hsplit(np.asarray(totals), [1])
    return sums / n_rows.clip(1)


def centroid_distances(table: Table, clustering: Clustering, centroids: np.ndarray) -> np.ndarray:
    """Rows by clusters."""
    place = clustering.model.space.place
    return np.vstack([cdist(place(matrix)[0], centroids) for matrix in _encoded(table, clustering)])


def _encoded(table: Table, clustering: Clustering) -> Iterator[np.ndarray]:
    encoder = clustering.model.encoder
    columns = encoder.find(table.columns)
    for _, block in table.blocks(columns):
        for part in block.iter_slices(ENCODED_ROWS):
            yield encoder.encode(part, columns)
