"""Each column's weight in the distances: by its dependence on others, shared among its copies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from tablesurvey.tasks.options.recipes import Recipe
from tablesurvey.tasks.prepare.encoder import NumberCode
from tablesurvey.tasks.prepare.transforms import (
    MIN_DIP_STRENGTH,
    RANKED_VALUES,
    EncodedColumn,
    dip_strength,
)
from tablesurvey.tasks.sample_sizes import TRIAL_ROWS
from tablesurvey.tasks.stats.linalg import eigenpairs
from tablesurvey.tasks.stats.quantiles import mid_ranks
from tablesurvey.tasks.stats.significance import chi_square_critical

# The pairs grow with the square of the columns, so those of a wider table are compared in parts.
MAX_COMPARED_COLUMNS = 1_000
# Pairs are compared on at most this many cells of features.
MAX_CELLS = 1_500_000
# A column explains this share of a copy's variance. Their weights are shared more and more from
# the first figure to the last.
COPY_SHARES = (0.85, 0.9, 0.95)
# Curves of a number's rank up to this degree also see rings, crosses and small corners.
DEGREE = 4
MAX_FEATURES = 1200  # wide tables get a lower degree
# At most this share of independent columns pass for related.
FALSE_RELATION_SHARE = 0.05
# A column that depends this much on another counts in full.
FULL_STRENGTH = 0.3
# Among few rows a relation is easily missed, so no column weighs less than this over their number.
DOUBT_ROWS = 20
# A column this light adds a 400th of another's variance, and is left out.
NEGLIGIBLE_WEIGHT = 0.05


@dataclass(frozen=True)
class Relations:
    # For each column, its strongest dependence on a column of another family, as a sum of squared
    # canonical correlations, less what chance could give.
    strengths: np.ndarray
    evidence: float  # from 0 to 1: how sure it is that any columns are related at all
    n_copies: np.ndarray  # for each column, itself included; a near copy counts in part
    families: np.ndarray  # for each column, the one that stands for it and its copies


def relate(blocks: Sequence[np.ndarray], discrete: np.ndarray, numbers: np.ndarray) -> Relations:
    """Compare encoded columns, each a block of rows by matrix columns with NaN for missing."""
    degree = int(np.clip(MAX_FEATURES // len(blocks), 1, DEGREE))
    width = sum(degree if number else b.shape[1] for b, number in zip(blocks, numbers, strict=True))
    n_rows = max(TRIAL_ROWS, MAX_CELLS // width)
    blocks = [block[:n_rows] for block in blocks]
    known = np.array([~np.isnan(block[:, 0]) for block in blocks])
    features = [
        _orthonormal(_rank_curves(block[rows, 0], degree) if number else block[rows].T, rows)
        for block, rows, number in zip(blocks, known, numbers, strict=True)
    ]
    sizes = np.array([len(feature) for feature in features])
    starts = np.cumsum(sizes) - sizes
    stacked = np.vstack(features)
    products = (stacked @ stacked.T) ** 2
    sums = np.add.reduceat(np.add.reduceat(products, starts, axis=0), starts, axis=1)
    n_shared = np.maximum(known.astype(np.float32) @ known.astype(np.float32).T, 1)
    chi_square, freedom = sums / n_shared, np.outer(sizes, sizes)

    # Ranks blunt a small, far group, which the plain correlation still sees.
    linear = np.vstack([_orthonormal(b[k, :1].T, k) for b, k in zip(blocks, known, strict=True)])
    r_squared = np.minimum((linear @ linear.T / n_shared) ** 2, 1)
    two_numbers = np.outer(numbers, numbers)
    explained = np.where(two_numbers, r_squared, chi_square / n_shared / sizes[:, None])
    # A category that explains a continuous number is a sign of clusters, and no copy.
    alike = two_numbers | np.outer(discrete, discrete)
    explained = np.minimum(explained * alike, n_shared / np.maximum(known.sum(axis=1), 1)[:, None])
    families = _families(explained >= COPY_SHARES[1], sizes)
    copying = np.interp(np.maximum(explained, explained.T), COPY_SHARES, (0, 0.5, 1))
    np.fill_diagonal(copying, 1)

    # Each column has many partners, so the bar rises with their number. A correlation can clear
    # it with either sign.
    bar = np.sqrt(2 * np.log(len(blocks) / FALSE_RELATION_SHARE))
    excess = np.maximum(
        chi_square - chi_square_critical(freedom, bar), r_squared * n_shared - bar**2 - 2
    )
    excess = excess.clip(0) * (1 - copying)
    evidence = min(1.0, float(excess.max()) / bar**2)
    return Relations((excess / n_shared).max(axis=1), evidence, copying.sum(axis=1), families)


def _rank_curves(values: np.ndarray, degree: int) -> np.ndarray:
    """Powers of the rank, which runs from -1 to 1 with ties at their middle."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = 2 * mid_ranks(counts) - 1
    return np.array(list(accumulate([ranks] * degree, np.multiply))).take(places, axis=1)


def _orthonormal(features: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Uncorrelated features of mean 0 and variance 1 over the known rows, and 0 in the others."""
    if not known.any():
        return np.zeros((1, len(known)), dtype=np.float32)
    centred = features - features.mean(axis=1, keepdims=True, dtype=np.float64)
    variances, axes = eigenpairs(centred @ centred.T / centred.shape[1])
    kept = variances > 1e-6 * variances[0]
    result = np.zeros((max(1, int(kept.sum())), len(known)), dtype=np.float32)
    rows = slice(None) if known.all() else known
    result[: kept.sum(), rows] = (axes[:, kept] / np.sqrt(variances[kept])).T @ centred
    return result


def _families(explained_by: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each column joins a head that explains it. Those that explain most become heads first."""
    families = np.full(len(sizes), -1)
    for head in np.lexsort((-sizes, -explained_by.sum(axis=0))):
        if families[head] < 0:
            families[explained_by[:, head] & (families < 0)] = head
            families[head] = head
    return families


def weigh_columns(
    columns: Sequence[EncodedColumn], recipe: Recipe, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's weight, and its family of copies."""
    if len(columns) > MAX_COMPARED_COLUMNS:
        half = len(columns) // 2
        first, second = (weigh_columns(c, recipe, rows) for c in (columns[:half], columns[half:]))
        return np.append(first[0], second[0]), np.append(first[1], second[1] + half)
    blocks = [c.block if len(c.block) == len(rows) else c.block[rows] for c in columns]
    numbers = np.array([isinstance(c.code, NumberCode) and c.code.width == 1 for c in columns])
    discrete = np.array([column.n_values <= RANKED_VALUES for column in columns]) | ~numbers
    weights, families = np.ones(len(columns)), np.arange(len(columns))
    if recipe.base == "auto":
        relations = relate(blocks, discrete, numbers)
        families = relations.families
        weights = _weigh_structure(blocks, numbers, relations)
        weights /= np.sqrt(relations.n_copies)
    elif discrete.sum() > 1:
        # No weights here, but the search must still know which discrete columns step together.
        chosen = np.flatnonzero(discrete)
        relations = relate([blocks[i] for i in chosen], discrete[chosen], numbers[chosen])
        families[chosen] = chosen[relations.families]
    for i, column in enumerate(columns):
        own = recipe.columns.get(column.code.name)
        if own is not None:
            weights[i] = own.weight or weights[i] or 1.0
    return weights, families


def _weigh_structure(
    blocks: Sequence[np.ndarray], numbers: np.ndarray, relations: Relations
) -> np.ndarray:
    """Groups show in a column as a relation to another column, or as a dip of its own.

    No weight jumps as evidence grows, so a few rows cannot tip a column in or out.
    """
    full = min(FULL_STRENGTH, relations.strengths.max()) or 1.0
    signs = np.sqrt(np.minimum(relations.strengths / full, 1)) * relations.evidence
    for i in np.flatnonzero(numbers & (signs < 1)).tolist():
        values = blocks[i][:, 0]
        beyond = dip_strength(np.sort(values[~np.isnan(values)])) - MIN_DIP_STRENGTH
        signs[i] = max(signs[i], min(beyond, 1))
    # With no sign of groups anywhere, all columns count alike.
    weights = np.maximum(signs, max(1 - signs.max(), min(1, DOUBT_ROWS / len(blocks[0]))))
    return np.where(weights < NEGLIGIBLE_WEIGHT, 0, weights)
