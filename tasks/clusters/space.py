"""The few dimensions in which clusters are sought."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.som.winners import find_winners


@dataclass(frozen=True)
class Space:
    """The leading principal axes of the matrix."""

    anchors: np.ndarray  # rows of the matrix's width; the nearest one fills a row's gaps
    centre: np.ndarray
    axes: np.ndarray  # matrix columns by dimensions, orthonormal

    def place(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's point, and the squared distance from the row to it."""
        offsets = matrix - self.centre
        squares = np.einsum("ij,ij->i", offsets, offsets)
        gappy = np.flatnonzero(np.isnan(squares))
        rows = offsets[gappy]
        anchors = self.anchors - self.centre
        rows = np.where(np.isnan(rows), anchors[find_winners(rows, anchors)], rows)
        offsets[gappy] = rows
        squares[gappy] = np.einsum("ij,ij->i", rows, rows)
        points = offsets @ self.axes
        return points, np.maximum(squares - np.einsum("ij,ij->i", points, points), 0)
