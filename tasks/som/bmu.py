"""The nearest prototype of each row, over the cells that the row has.

A cell that is NaN or infinite is missing. Searches run in the matrix's own precision.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tablesurvey.tasks.stats.linalg import squared_lengths

# The scores of one block of rows against all prototypes stay in the processor's cache.
BLOCK_SCORES = 100_000
# Rows are padded a chunk at a time, so no copy of the whole matrix is made.
CHUNK_CELLS = 260_000
MAX_CHUNK_ROWS = 16_384
MIN_ROWS = 64


@dataclass(frozen=True)
class Padded:
    """Rows laid out so that one matrix product ranks the prototypes, whatever is missing.

    |x − m|² over the known cells is |x|² − 2·x·m + known·m², and |x|² is the same for every m.
    """

    cells: (
        np.ndarray
    )  # a row's values (0 if missing), whether each incomplete column is known, and 1
    incomplete: np.ndarray  # the columns with a missing cell
    blank: np.ndarray  # the rows that have no value

    def scores(self, prototypes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of rows by prototypes, lowest at the nearest. Each overwrites the one before."""
        squares = prototypes**2
        always_known = np.delete(squares, self.incomplete, axis=1).sum(axis=1)
        terms = [-2 * prototypes.T, squares[:, self.incomplete].T, always_known]
        factors = np.vstack(terms, dtype=self.cells.dtype)
        size = max(MIN_ROWS, BLOCK_SCORES // len(prototypes))
        buffer = np.empty((size, len(prototypes)), dtype=self.cells.dtype)
        for start in range(0, len(self.cells), size):
            block = self.cells[start : start + size]
            yield slice(start, start + size), np.matmul(block, factors, out=buffer[: len(block)])

    def winners(self, prototypes: np.ndarray) -> np.ndarray:
        best = np.empty(len(self.cells), dtype=np.intp)
        for place, scores in self.scores(prototypes):
            scores.argmin(axis=1, out=best[place])
        best[self.blank] = -1
        return best


def pad(rows: np.ndarray, centre: np.ndarray, dtype: np.dtype | type) -> Padded:
    """Pad `rows − centre`. Far from the origin, the products would lose the differences."""
    n_rows, n_columns = rows.shape
    known = np.isfinite(rows)
    incomplete = np.empty(0, dtype=np.intp) if known.all() else np.flatnonzero(~known.all(axis=0))
    cells = np.empty((n_rows, n_columns + len(incomplete) + 1), dtype=dtype)
    values = cells[:, :n_columns]
    np.subtract(rows, centre, out=values, casting="same_kind")
    cells[:, -1] = 1
    if len(incomplete):
        np.copyto(values, 0, where=~known)
        cells[:, n_columns:-1] = known[:, incomplete]
    blank = np.flatnonzero(~known.any(axis=1)) if len(incomplete) == n_columns else incomplete[:0]
    return Padded(cells, incomplete, blank)


def chunks(n_rows: int, n_columns: int) -> list[slice]:
    size = min(MAX_CHUNK_ROWS, max(8 * MIN_ROWS, CHUNK_CELLS // max(1, n_columns)))
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def find_winners(matrix: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Each row's nearest prototype, or -1 for an empty row."""
    winners = np.empty(len(matrix), dtype=np.intp)
    for place, padded, centred in _padded_chunks(matrix, prototypes):
        winners[place] = padded.winners(centred)
    return winners


def find_two_winners(matrix: np.ndarray, prototypes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest and second nearest prototype. A lone prototype is both."""
    pairs = np.empty((2, len(matrix)), dtype=np.intp)
    for chunk, padded, centred in _padded_chunks(matrix, prototypes):
        best, second = pairs[:, chunk]
        for place, scores in padded.scores(centred):
            scores.argmin(axis=1, out=best[place])
            scores[np.arange(len(scores)), best[place]] = np.inf
            scores.argmin(axis=1, out=second[place])
        best[padded.blank] = second[padded.blank] = -1
    return pairs[0], pairs[1]


def winner_distances(matrix: np.ndarray, prototypes: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Each row's distance to its winner over its known cells, not rescaled; 0 for an empty row."""
    distances = np.empty(len(matrix))
    for place in chunks(*matrix.shape):
        offsets = matrix[place] - prototypes[winners[place]]
        np.copyto(offsets, 0, where=~np.isfinite(offsets))
        distances[place] = np.sqrt(squared_lengths(offsets))
    return distances


def _padded_chunks(
    matrix: np.ndarray, prototypes: np.ndarray
) -> Iterator[tuple[slice, Padded, np.ndarray]]:
    dtype = np.result_type(matrix.dtype, np.float32)
    centre = prototypes.mean(axis=0).astype(dtype)
    centred = prototypes - centre
    for place in chunks(*matrix.shape):
        yield place, pad(matrix[place], centre, dtype), centred
