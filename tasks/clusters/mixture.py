"""A mixture of Student-t components, which draws the borders between clusters."""

from dataclasses import dataclass

import numpy as np

# Tails this heavy keep a stray row from bending a component, yet fit a normal cloud well.
DEGREES = 8.0


@dataclass(frozen=True)
class Mixture:
    forms: np.ndarray  # components by terms: `forms @ terms(points)` are squared distances
    offsets: np.ndarray  # each component's log weight, less half its log determinant

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's likeliest component, and its squared Mahalanobis distance from that."""
        squares, scores = self.score(terms(points), points.shape[1])
        best = scores.argmax(axis=0)
        return best, squares[best, np.arange(len(best))]

    def score(self, expanded: np.ndarray, n_dims: int) -> tuple[np.ndarray, np.ndarray]:
        """Components by points: squared distances, and log densities up to a constant."""
        squares = np.maximum(self.forms @ expanded, 0)
        return squares, self.offsets[:, None] - (DEGREES + n_dims) / 2 * np.log(DEGREES + squares)


def terms(points: np.ndarray) -> np.ndarray:
    """Terms by points: the products of each two of 1, x₁, x₂, …, in `np.triu_indices` order."""
    size = points.shape[1] + 1
    expanded = np.empty((size * (size + 1) // 2, len(points)), dtype=np.float32)
    expanded[0] = 1
    expanded[1:size] = points.T
    start = size
    for i in range(1, size):
        np.multiply(expanded[i], expanded[i:size], out=expanded[start : start + size - i])
        start += size - i
    return expanded
