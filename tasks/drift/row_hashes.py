"""Hashes of rows, and what they tell: which rows are copies, and which were there before."""

import math
from collections.abc import Iterator

import numpy as np

from tablesurvey.tasks.drift.digest import Repeats, RowFilter
from tablesurvey.tasks.stats.hashing import CHUNK_ROWS, GOLDEN, find_duplicates, stable_row_hashes
from tablesurvey.tasks.table import Column, Table

# The filter takes at most 128 kB. Up to 30,000 rows it misses almost no new row; beyond that it
# misses some at random, so those it finds are a fair sample.
MAX_FILTER_BITS = 1 << 20
BITS_PER_ROW = 32
MAX_PROBES = 8


def content_and_keys(table: Table) -> tuple[list[Column], list[Column]]:
    """The columns that say what a row holds, and the identifiers, which a reload may renumber."""
    columns = [column for column in table.columns if column.kind != "nested"]
    keys = [column for column in columns if column.kind == "identifier"]
    content = [column for column in columns if column.kind != "identifier"]
    return content or keys, keys


def hash_content(table: Table) -> np.ndarray:
    """A hash of each row without its identifiers. Empty if every column is nested."""
    content, _ = content_and_keys(table)
    return table.hash_rows(content, stable_row_hashes) if content else np.empty(0, np.uint64)


def add_keys(table: Table, hashes: np.ndarray) -> np.ndarray:
    """The hashes with identifiers folded in. These are not stored, so Polars' hash will do."""
    _, keys = content_and_keys(table)
    return table.hash_rows(keys) ^ hashes if keys else hashes


def count_repeats(hashes: np.ndarray) -> Repeats:
    copies = find_duplicates(hashes)
    if not copies.any():
        return Repeats(0, 0, 0)
    n_rows, n_distinct = int(copies.sum()), len(np.unique(hashes[copies]))
    # A stretch of identical rows says nothing of order, so only its first row is looked at.
    changes = np.append(True, hashes[1:] != hashes[:-1])
    edges = np.flatnonzero(np.diff(copies[changes], prepend=False, append=False))
    if not len(edges):
        return Repeats(n_rows, 0, 0, n_distinct)
    longest = int((edges[1::2] - edges[::2]).argmax())
    starts = np.flatnonzero(np.append(changes, True))
    first, stop = starts[edges[2 * longest : 2 * longest + 2]].tolist()
    return Repeats(n_rows, stop - first, first, n_distinct, len(np.unique(hashes[first:stop])))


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
        hashes = hashes * GOLDEN + np.uint64(1)
        yield (hashes >> np.uint64(65 - n_bits.bit_length())).view(np.int64)
