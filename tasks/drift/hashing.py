"""Hashes of rows, and what they tell: which rows are copies, and which were there before.

The hashes end up in stored digests, so they are our own: those of Polars change between releases.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import xxhash

from tablesurvey.tasks.drift.digest import Repeats, RowFilter
from tablesurvey.tasks.table import Column, Table

# The filter takes at most 128 kB. Up to 30,000 rows it misses almost no new row; beyond that it
# misses some at random, so those it finds are a fair sample.
MAX_FILTER_BITS = 1 << 20
BITS_PER_ROW = 32
MAX_PROBES = 8
# Rows handled at a time, so that working arrays stay small beside the hashes themselves.
CHUNK_ROWS, CHUNK_STRINGS = 2_000_000, 20_000

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def hash_rows(table: Table, columns: Sequence[Column]) -> np.ndarray:
    """A hash of each row's cells in the columns. Names play no part, and 1 equals 1.0."""
    hashes = np.zeros(table.n_rows, dtype=np.uint64)
    for place, block in table.blocks(columns):
        part = hashes[place]
        high = np.empty_like(part)
        for column in columns:
            part ^= _cell_bits(block[column.key])
            part ^= np.right_shift(part, _HALF, out=high)
            part *= _ODD
            part ^= np.right_shift(part, _HALF, out=high)
    return hashes


def add_keys(table: Table, keys: Sequence[Column], hashes: np.ndarray) -> np.ndarray:
    """Fold identifiers into the hashes, in place. These are not stored, so Polars' hash will do."""
    for place, block in table.blocks(keys) if keys else ():
        hashes[place] ^= block.hash_rows().to_numpy()
    return hashes


def _string_bits(cells: pl.Series) -> np.ndarray:
    """0 for a missing cell. A few at a time, since each becomes a Python object."""
    bits = np.empty(len(cells), dtype=np.uint64)
    for start in range(0, len(cells), CHUNK_STRINGS):
        texts = cells.slice(start, CHUNK_STRINGS).cast(pl.Binary).fill_null(b"").to_list()
        found = map(xxhash.xxh3_64_intdigest, texts)
        bits[start : start + len(texts)] = np.fromiter(found, np.uint64, len(texts))
    bits[cells.is_null().to_numpy()] = 0
    return bits


def _cell_bits(cells: pl.Series) -> np.ndarray:
    if cells.dtype == pl.String:
        head = cells.head(CHUNK_STRINGS)
        if 2 * head.n_unique() > len(head):
            return _string_bits(cells)
        distinct = cells.drop_nulls().unique()
        places = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32)
        bits = np.append(_string_bits(distinct), np.uint64(0))
        return bits[places.fill_null(len(distinct)).to_numpy()]
    if cells.dtype.is_temporal():
        return cells.to_physical().cast(pl.Int64).fill_null(-1).to_numpy().view(np.uint64)
    numbers = cells if cells.dtype.is_numeric() else cells.cast(pl.Float64)
    return numbers.to_numpy().astype(np.float64, copy=False).view(np.uint64)


def find_copies(hashes: np.ndarray) -> np.ndarray:
    """Whether each row is the same as an earlier one."""
    n_parts = len(hashes) // CHUNK_ROWS + 1
    if n_parts == 1:
        return _copies_among(hashes)
    copies = np.zeros(len(hashes), dtype=bool)
    parts = hashes.astype(np.uint16) % n_parts
    for part in range(n_parts):
        rows = np.flatnonzero(parts == part)
        copies[rows] = _copies_among(hashes[rows])
    return copies


def _copies_among(hashes: np.ndarray) -> np.ndarray:
    # Most tables have no copies, which a sort shows in a fraction of the time.
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return np.zeros(len(hashes), dtype=bool)
    return ~pl.Series(hashes).is_first_distinct().to_numpy()


def count_repeats(hashes: np.ndarray) -> Repeats:
    copies = find_copies(hashes)
    if not copies.any():
        return Repeats(0, 0, 0)
    # A stretch of identical rows says nothing of order, so only its first row is looked at.
    changes = np.append(True, hashes[1:] != hashes[:-1])
    edges = np.flatnonzero(np.diff(copies[changes], prepend=False, append=False))
    if not len(edges):
        return Repeats(int(copies.sum()), 0, 0)
    longest = int((edges[1::2] - edges[::2]).argmax())
    starts = np.flatnonzero(np.append(changes, True))
    first, stop = starts[edges[2 * longest : 2 * longest + 2]].tolist()
    return Repeats(int(copies.sum()), stop - first, first)


def build_filter(hashes: np.ndarray, columns: tuple[str, ...]) -> RowFilter:
    n_bits = min(MAX_FILTER_BITS, 1 << (BITS_PER_ROW * len(hashes)).bit_length())
    stride = math.ceil(len(hashes) / MAX_FILTER_BITS)
    entered = hashes[_eligible(hashes, stride)]
    n_probes = min(MAX_PROBES, max(1, round(math.log(2) * n_bits * stride / len(hashes))))
    bits = np.zeros(n_bits, dtype=bool)
    for probe in _probes(entered, n_probes, n_bits):
        bits[probe] = True
    checksum = f"{int(hashes.sum()):016x}"
    return RowFilter(columns, np.packbits(bits).tobytes(), n_probes, stride, len(entered), checksum)


def find_inserted_run(hashes: np.ndarray, old: RowFilter, n_added: int) -> slice | None:
    """Where one run of rows was added to exactly the old ones: at the end, the start or between."""
    surplus = np.uint64((int(hashes.sum()) - int(old.checksum, 16)) % 2**64)
    sums = np.zeros(len(hashes) + 1, dtype=np.uint64)
    np.cumsum(hashes, out=sums[1:])
    for stop in range(len(sums) - n_added, 0, -CHUNK_ROWS):
        start = max(0, stop - CHUNK_ROWS)
        found = np.flatnonzero(sums[start + n_added : stop + n_added] - sums[start:stop] == surplus)
        if len(found):
            return slice(start + int(found[-1]), start + int(found[-1]) + n_added)
    return None


def find_unseen(hashes: np.ndarray, old: RowFilter) -> tuple[np.ndarray, float, float]:
    """Positions of rows that the old version surely lacked.

    With them come the estimated share of the old rows that are still here, and its standard error.
    """
    bits = np.unpackbits(np.frombuffer(old.bits, dtype=np.uint8)).view(bool)
    rows = np.flatnonzero(_eligible(hashes, old.stride))
    seen = np.ones(len(rows), dtype=bool)
    for probe in _probes(hashes[rows], old.n_probes, len(bits)):
        seen &= bits[probe]
    mistaken_share = float(bits.mean()) ** old.n_probes
    n_new = int((~seen).sum()) / (1 - mistaken_share)
    error = math.sqrt(n_new * mistaken_share / (1 - mistaken_share))
    n_old = max(1, old.n_entered)
    return rows[~seen], (len(rows) - n_new) / n_old, error / n_old


def _eligible(hashes: np.ndarray, stride: int) -> np.ndarray:
    return hashes <= np.uint64((2**64 - 1) // stride)


def _probes(hashes: np.ndarray, n_probes: int, n_bits: int) -> Iterator[np.ndarray]:
    for _ in range(n_probes):
        hashes = hashes * _ODD + np.uint64(1)
        yield (hashes >> np.uint64(65 - n_bits.bit_length())).view(np.int64)
