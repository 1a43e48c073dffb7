"""The borders between groups, as a mixture of Student-t components that can label any row."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tablesurvey.tasks.clusters.embedding import Embedding
from tablesurvey.tasks.stats.counts import contingency_table, renumber
from tablesurvey.tasks.stats.kmeans import nearest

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
EM_ROUNDS = 8
# Smooth borders may part this many times as many neighbours, and a few more, as they replace.
PARTED_RATIO = 1.5
PARTED_SLACK = 3
# They may also drop a group, but no more than this share of the rows with it.
DROPPED_SHARE = 0.1


@dataclass(frozen=True)
class Mixture:
    forms: np.ndarray  # components by terms: `forms @ terms(points)` are squared distances
    offsets: np.ndarray  # each component's log weight, less half its log determinant
    # A point that is likeliest in any slice goes to the slice with the nearest of these k-means
    # centres. They are NaN for the components that are no slices.
    centres: np.ndarray | None = None

    def take(self, kept: np.ndarray) -> "Mixture":
        centres = None if self.centres is None else self.centres[kept]
        return Mixture(self.forms[kept], self.offsets[kept], centres)

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's likeliest component, and its squared Mahalanobis distance from that."""
        best, within = np.empty(len(points), dtype=np.intp), np.empty(len(points), dtype=np.float32)
        for start in range(0, len(points), BLOCK_ROWS):
            place = slice(start, start + BLOCK_ROWS)
            squares, scores = self.score(terms(points[place]), points.shape[1])
            best[place] = scores.argmax(axis=0)
            within[place] = squares[best[place], np.arange(squares.shape[1])]
        if self.centres is not None and not np.isnan(self.centres).all():
            slices = np.flatnonzero(~np.isnan(self.centres[:, 0]))
            closest = slices[nearest(points, self.centres[slices])]
            best = np.where(np.isin(best, slices), closest, best)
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


def fit_mixture(
    embedding: Embedding, labels: np.ndarray, n_rounds: int
) -> tuple[Mixture, np.ndarray]:
    """Expectation-maximisation from one component a label; also each point's component."""
    expanded = terms(embedding.points)
    n_dims = embedding.points.shape[1]
    shares = (np.arange(labels.max() + 1)[:, None] == labels).astype(np.float32)
    sizes = shares.sum(axis=1)
    mixture = _maximise(sizes, shares @ expanded.T, embedding)
    for _ in range(n_rounds):
        squares, scores = mixture.score(expanded, n_dims)
        scores -= scores.max(axis=0)
        shares = np.exp(np.maximum(scores, -30))  # never 0, so no component is left empty
        shares /= shares.sum(axis=0)
        pulls = shares * (DEGREES + n_dims) / (DEGREES + squares)
        before, sizes = sizes, shares.sum(axis=1)
        mixture = _maximise(sizes, pulls @ expanded.T, embedding)
        if np.all(np.abs(sizes - before) < SETTLED_SHARE * sizes):
            break
    return mixture, mixture.score(expanded, n_dims)[1].argmax(axis=0)


def _maximise(sizes: np.ndarray, sums: np.ndarray, embedding: Embedding) -> Mixture:
    """The components with these numbers of rows and these weighted sums of `terms`."""
    n_dims = embedding.points.shape[1]
    upper, term_at = _layout(n_dims + 1)
    moments = sums.astype(np.float64).take(term_at, axis=1)
    means = moments[:, 0, 1:] / moments[:, :1, 0]
    scatters = moments[:, 1:, 1:] - means[:, :, None] * moments[:, None, 0, 1:]
    pooled = scatters.sum(axis=0) / sizes.sum()
    spreads = (np.trace(scatters, axis1=1, axis2=2) + pooled.trace()) / (sizes + 1)
    prior = PRIOR_ROWS * n_dims
    shapes = spreads[:, None, None] * pooled / (pooled.trace() + 1e-12)
    covariances = (scatters + prior * shapes) / (sizes + prior)[
        :, None, None
    ] + embedding.discreteness.blur
    # The second term covers what float32 loses of a tight component far from the origin.
    lengths = np.trace(moments[:, 1:, 1:], axis1=1, axis2=2) / sizes
    floors = FLOOR * spreads / n_dims + 1e-5 * lengths + 1e-9
    covariances += floors[:, None, None] * np.eye(n_dims)
    shift = np.empty((len(sizes), n_dims, n_dims + 1))
    shift[:, :, 0], shift[:, :, 1:] = -means, np.eye(n_dims)
    forms = shift.transpose(0, 2, 1) @ np.linalg.solve(covariances, shift)
    offsets = np.log(sizes) - np.linalg.slogdet(covariances).logabsdet / 2
    forms = forms[:, upper[0], upper[1]] * np.where(upper[0] == upper[1], 1, 2)
    return Mixture(forms.astype(np.float32), offsets.astype(np.float32))


@cache
def _layout(size: int) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """The two factors of each of `terms`, and the term for each two factors."""
    upper = np.triu_indices(size)
    term_at = np.empty((size, size), dtype=np.intp)
    term_at[upper] = term_at[upper[::-1]] = np.arange(len(upper[0]))
    return upper, term_at


@dataclass(frozen=True)
class Borders:
    mixture: Mixture
    owners: np.ndarray  # the group of each component
    labels: np.ndarray  # the group of each point

    @property
    def n_groups(self) -> int:
        return int(self.owners.max()) + 1


def smooth_borders(embedding: Embedding, labels: np.ndarray, n_rounds: int) -> Borders:
    """One component a group, moved by rounds of expectation-maximisation."""
    return own_components(*fit_mixture(embedding, labels, n_rounds), np.arange(labels.max() + 1))


def draw_borders(embedding: Embedding, labels: np.ndarray, n_rounds: int = EM_ROUNDS) -> Borders:
    """Smooth borders or, for rings and chains that those would cut, a component for each cell."""
    smooth = smooth_borders(embedding, labels, n_rounds if labels.any() else 0)
    if np.array_equal(labels, smooth.labels) or not _spoils(embedding, labels, smooth.labels):
        return smooth
    cells, owners = embedding.overlay(labels)
    return own_components(*fit_mixture(embedding, cells, 0), owners)


def own_components(mixture: Mixture, components: np.ndarray, owners: np.ndarray) -> Borders:
    """Components that win no row are dropped, so every group has rows."""
    kept = np.bincount(components, minlength=len(owners)) > 0
    mixture, owners = mixture.take(kept), renumber(owners[kept])
    return Borders(mixture, owners, owners[renumber(components)])


def _spoils(embedding: Embedding, before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the new labels lose a large group, or part clearly more near neighbours."""
    kept_share = contingency_table(before, after).max(axis=0).sum() / len(before)
    if after.max() < before.max() and kept_share < 1 - DROPPED_SHARE:
        return True
    near = embedding.neighbours
    n_before, n_after = (np.count_nonzero(x[near] != x[: near.shape[1]]) for x in (before, after))
    return bool(n_after > PARTED_RATIO * n_before + PARTED_SLACK)
