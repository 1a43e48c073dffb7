"""Hashes of rows, and the duplicates that they reveal."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl
import xxhash

from tablesurvey.tasks.stats.counts import simpson_index

# Rows handled at a time, so that working arrays stay small beside the hashes themselves.
CHUNK_ROWS, CHUNK_STRINGS = 2_000_000, 20_000
# Where chance would repeat this share of the rows, they are so plain that a repeat is no copy.
MAX_CHANCE_REPEATS = 0.05

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # the multiplier of Fibonacci hashing
_HALF = np.uint64(32)


def row_hashes(frame: pl.DataFrame) -> np.ndarray:
    """Quick, but they change between releases of Polars, so they must not be stored."""
    return frame.hash_rows(seed=0).to_numpy()


def stable_row_hashes(frame: pl.DataFrame) -> np.ndarray:
    """The same in every release. Names play no part, and 1 equals 1.0."""
    hashes = np.zeros(frame.height, dtype=np.uint64)
    high = np.empty_like(hashes)
    for cells in frame:
        hashes ^= _cell_bits(cells)
        hashes ^= np.right_shift(hashes, _HALF, out=high)
        hashes *= GOLDEN
        hashes ^= np.right_shift(hashes, _HALF, out=high)
    return hashes


def find_hashes(hashes: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """Each hash's place among fewer than 32,768 `listed` ones, or their number if it is not there.

    One look-up in a sparse table settles nearly all, three times as fast as a cast to an Enum.
    """
    n_bits = len(listed).bit_length() + 6
    slots, wanted = ((h >> np.uint64(64 - n_bits)).view(np.int64) for h in (listed, hashes))
    by_slot = np.full(1 << n_bits, len(listed), dtype=np.int16)
    by_slot[slots] = np.arange(len(listed))
    places = by_slot.take(wanted)
    clashes = np.flatnonzero((places < len(listed)) & (listed.take(places, mode="clip") != hashes))
    if len(clashes):
        order = np.argsort(listed)
        nearest = order.take(listed[order].searchsorted(hashes[clashes]), mode="clip")
        places[clashes] = np.where(listed[nearest] == hashes[clashes], nearest, len(listed))
    return places


def count_duplicates(hashes: np.ndarray) -> int:
    """The rows that equal an earlier one. Sorts `hashes` in place."""
    hashes.sort()
    return int(np.count_nonzero(hashes[1:] == hashes[:-1]))


def find_duplicates(hashes: np.ndarray) -> np.ndarray:
    """Whether each row equals an earlier one."""
    # Most tables have none, which a sort shows in a fraction of the time.
    if not count_duplicates(hashes.copy()):
        return np.zeros(len(hashes), dtype=bool)
    n_parts = len(hashes) // CHUNK_ROWS + 1
    duplicates = np.zeros(len(hashes), dtype=bool)
    parts = hashes.astype(np.uint16) % np.uint16(n_parts)
    for part in range(n_parts):
        rows = np.flatnonzero(parts == part)
        duplicates[rows] = ~pl.Series(hashes[rows]).is_first_distinct().to_numpy()
    return duplicates


def duplicate_share_by_chance(counts: Iterable[np.ndarray], n_rows: int) -> float:
    """The share of `n_rows` rows that would be duplicates if columns were independent.

    `counts` has each column's value counts in a sample, missing included.
    """
    n_twins = float(n_rows)
    for column in counts:
        n = int(column.sum())
        n_twins *= max(0, simpson_index(column) * n - 1) / (n - 1)
    return n_twins / 2 if n_twins < 1e-6 else 1 + math.expm1(-n_twins) / n_twins


def _cell_bits(cells: pl.Series) -> np.ndarray:
    if cells.dtype == pl.String:
        # The values of the first rows are hashed once, and looked up in the others.
        common = cells.head(CHUNK_STRINGS).unique()
        if not 0 < 2 * len(common) <= min(len(cells), CHUNK_STRINGS):
            return _string_bits(cells)
        places = find_hashes(cells.hash().to_numpy(), common.hash().to_numpy())
        bits = _string_bits(common).take(places, mode="clip")
        if len(others := np.flatnonzero(places == len(common))):
            rest = cells.gather(others)
            bits[others] = _cell_bits(rest) if 2 * len(rest) < len(cells) else _string_bits(rest)
        return bits
    if cells.dtype.is_temporal():
        return cells.to_physical().cast(pl.Int64).fill_null(-1).to_numpy().view(np.uint64)
    numbers = cells if cells.dtype.is_numeric() else cells.cast(pl.Float64)
    return numbers.to_numpy().astype(np.float64, copy=False).view(np.uint64)


def _string_bits(cells: pl.Series) -> np.ndarray:
    """0 for a missing cell. A few at a time, since each becomes a Python object."""
    bits = np.empty(len(cells), dtype=np.uint64)
    for start in range(0, len(cells), CHUNK_STRINGS):
        texts = cells.slice(start, CHUNK_STRINGS).cast(pl.Binary).fill_null(b"").to_list()
        found = map(xxhash.xxh3_64_intdigest, texts)
        bits[start : start + len(texts)] = np.fromiter(found, np.uint64, len(texts))
    bits[cells.is_null().to_numpy()] = 0
    return bits
