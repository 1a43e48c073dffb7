"""A mixture of Student-t components, which draws the borders between clusters."""

from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.clusters.cloud import Cloud

# Tails this heavy keep a stray row from bending a component, yet fit a normal cloud well.
DEGREES = 8.0
# A component's shape is pulled towards the common one, as if by this many rows a dimension.
PRIOR_ROWS = 3.0
# No axis of a component has less than this share of its mean variance.
FLOOR = 0.002
# The rounds end once they move less than this share of any component's rows.
SETTLED_SHARE = 0.002
# The arrays made from this many rows stay in the processor's cache.
BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Mixture:
    forms: np.ndarray  # components by terms: `forms @ terms(points)` are squared distances
    offsets: np.ndarray  # each component's log weight, less half its log determinant

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's likeliest component, and its squared Mahalanobis distance from that."""
        best, within = np.empty(len(points), dtype=np.intp), np.empty(len(points), dtype=np.float32)
        for start in range(0, len(points), BLOCK_ROWS):
            place = slice(start, start + BLOCK_ROWS)
            squares, scores = self.score(terms(points[place]), points.shape[1])
            best[place] = scores.argmax(axis=0)
            within[place] = squares[best[place], np.arange(squares.shape[1])]
        return best, within

    def score(self, expanded: np.ndarray, n_dims: int) -> tuple[np.ndarray, np.ndarray]:
        """Components by points: squared distances, and log densities up to a constant."""
        squares = self.forms @ expanded
        scores = np.log(np.abs(squares, out=squares) + DEGREES)
        scores *= -(DEGREES + n_dims) / 2
        scores += self.offsets[:, None]
        return squares, scores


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


def fit_mixture(cloud: Cloud, labels: np.ndarray, n_rounds: int) -> tuple[Mixture, np.ndarray]:
    """Expectation-maximisation from one component a label; also each point's component."""
    expanded = terms(cloud.points)
    n_dims = cloud.points.shape[1]
    shares = (np.arange(labels.max() + 1)[:, None] == labels).astype(np.float32)
    sizes = shares.sum(axis=1)
    mixture = _maximise(sizes, shares @ expanded.T, cloud)
    for _ in range(n_rounds):
        squares, scores = mixture.score(expanded, n_dims)
        scores -= scores.max(axis=0)
        shares = np.exp(np.maximum(scores, -30))  # never 0, so no component is left empty
        shares /= shares.sum(axis=0)
        pulls = shares * (DEGREES + n_dims) / (DEGREES + squares)
        before, sizes = sizes, shares.sum(axis=1)
        mixture = _maximise(sizes, pulls @ expanded.T, cloud)
        if np.all(np.abs(sizes - before) < SETTLED_SHARE * sizes):
            break
    return mixture, mixture.score(expanded, n_dims)[1].argmax(axis=0)


def _maximise(sizes: np.ndarray, sums: np.ndarray, cloud: Cloud) -> Mixture:
    """The components with these numbers of rows and these weighted sums of `terms`."""
    n_dims = cloud.points.shape[1]
    upper = np.nonzero(np.tri(n_dims + 1).T)
    moments = np.empty((len(sizes), n_dims + 1, n_dims + 1))
    moments[:, upper[0], upper[1]] = moments[:, upper[1], upper[0]] = sums
    means = moments[:, 0, 1:] / moments[:, :1, 0]
    scatters = moments[:, 1:, 1:] - means[:, :, None] * moments[:, None, 0, 1:]
    pooled = scatters.sum(axis=0) / sizes.sum()
    spreads = (np.trace(scatters, axis1=1, axis2=2) + pooled.trace()) / (sizes + 1)
    prior = PRIOR_ROWS * n_dims
    shapes = spreads[:, None, None] * pooled / (pooled.trace() + 1e-12)
    covariances = (scatters + prior * shapes) / (sizes + prior)[:, None, None] + cloud.grain.blur
    # The second term covers what float32 loses of a tight component far from the origin.
    lengths = np.trace(moments[:, 1:, 1:], axis1=1, axis2=2) / sizes
    floors = FLOOR * spreads / n_dims + 1e-5 * lengths + 1e-9
    covariances += floors[:, None, None] * np.eye(n_dims)
    shift = np.concatenate(
        [-means[:, :, None], np.broadcast_to(np.eye(n_dims), scatters.shape)], axis=2
    )
    forms = shift.transpose(0, 2, 1) @ np.linalg.solve(covariances, shift)
    offsets = np.log(sizes) - np.linalg.slogdet(covariances).logabsdet / 2
    forms = forms[:, upper[0], upper[1]] * np.where(upper[0] == upper[1], 1, 2)
    return Mixture(forms.astype(np.float32), offsets.astype(np.float32))
