"""The step that labels every row, and picks the typical and the unusual ones."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from tablesurvey.tasks.clusters.model import ClusterModel
from tablesurvey.tasks.clusters.results import Clustering, Labels, OddValue, TypicalRow, UnusualRow
from tablesurvey.tasks.prepare import Encoder
from tablesurvey.tasks.sample import take_rows
from tablesurvey.tasks.stats.counts import dense_ranks, factorise
from tablesurvey.tasks.table import Column, Table

# Unusual rows travel whole with the findings, up to this many cells.
UNUSUAL_CELLS = 500_000
N_ODD_VALUES = 3
N_TYPICAL = 3
# A cluster's usual values and typical rows come from this many of its rows, evenly spaced.
N_PEERS = 300
# Typical rows are among this share of those, and are judged by the first columns.
CENTRAL_SHARE, JUDGED_COLUMNS = 0.1, 40
# A value is listed if its squared oddness is at least this share of the oddest one's.
ODD_SHARE = 0.25
# Added to a column's variance in a cluster, as a share of the mean, since some have none.
VARIANCE_FLOOR = 0.25


@dataclass(frozen=True)
class EncodedRows:
    """Some rows of the table, as cells and encoded."""

    positions: np.ndarray
    cells: pl.DataFrame
    matrix: np.ndarray

    def take(self, chosen: np.ndarray) -> "EncodedRows":
        return EncodedRows(self.positions[chosen], self.cells[chosen], self.matrix[chosen])


def label_rows(table: Table, clustering: Clustering) -> Labels:
    hierarchy, encoder = clustering.hierarchy, clustering.model.encoder
    leaves, misfits, distances = _locate(table, clustering.model)
    groups = hierarchy.groups(leaves)
    farthest = np.argsort(-distances, kind="stable")[: UNUSUAL_CELLS // len(table.columns)]
    picks = [_spaced(np.flatnonzero(groups == group)) for group in range(len(hierarchy.clusters))]
    positions = np.concatenate([misfits[farthest], *picks])
    columns = encoder.find(table.columns)
    cells = take_rows(table, table.columns, positions)
    rows = EncodedRows(positions, cells, encoder.encode(cells, columns))
    is_peer = np.arange(len(positions)) >= len(farthest)
    unusual: list[UnusualRow] = []
    typical: list[TypicalRow] = []
    for group, node in enumerate(hierarchy.clusters):
        inside = groups[positions] == group
        peers = rows.take(np.flatnonzero(inside & is_peer))
        typical += [
            TypicalRow(int(peers.positions[i]), node.index, peers.cells.row(i))
            for i in _most_typical(peers, table.columns[:JUDGED_COLUMNS])
        ]
        places = np.flatnonzero(inside & ~is_peer)
        odd = rows.take(places)
        unusual += map(
            UnusualRow,
            odd.positions.tolist(),
            leaves[odd.positions].tolist(),
            distances[farthest[places]].tolist(),
            _odd_values(odd, peers, encoder, columns),
            odd.cells.rows(),
        )
    return Labels(leaves, len(misfits), _varied(unusual), tuple(typical))


def _locate(table: Table, model: ClusterModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every row's leaf, and the positions and distances of the rows that do not fit theirs."""
    leaves = np.empty(table.n_rows, dtype=np.int16)
    misfits, distances, start = [], [], 0
    for found, apart in model.locate_blocks(table):
        leaves[start : start + len(found)] = found
        outside = np.flatnonzero((apart > 1) & (found >= 0))
        misfits.append(start + outside)
        distances.append(apart[outside])
        start += len(found)
    return leaves, np.concatenate(misfits), np.concatenate(distances)


def _spaced(positions: np.ndarray) -> np.ndarray:
    return positions[:: max(1, -(-len(positions) // N_PEERS))]


def _deviations(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Column means, and each cell's squared distance from its mean; NaN where unknown."""
    means = _known_mean(matrix)
    return means, (matrix - means) ** 2


def _known_mean(matrix: np.ndarray) -> np.ndarray:
    return np.nansum(matrix, axis=0) / np.maximum(np.sum(~np.isnan(matrix), axis=0), 1)


def _most_typical(peers: EncodedRows, columns: tuple[Column, ...]) -> list[int]:
    """Of the complete rows nearest to the mean, those with the fewest rare cells.

    Nearness alone would overlook the columns that count for little or nothing in the distances.
    """
    if not len(peers.positions):
        return []
    squares = _deviations(peers.matrix)[1]
    nearest = np.lexsort((np.nansum(squares, axis=1), np.isnan(squares).sum(axis=1)))
    central = nearest[: max(N_TYPICAL, round(CENTRAL_SHARE * len(nearest)))]
    tails = np.array([_tail_shares(peers.cells[c.key], c)[central] for c in columns])
    return central[np.argsort(-np.log(tails).sum(axis=0), kind="stable")[:N_TYPICAL]].tolist()


def _tail_shares(cells: pl.Series, column: Column) -> np.ndarray:
    """For each cell, the share of the rows that lie as far out, or have a value as rare."""
    if column.ordered:
        codes = dense_ranks(cells)
        n_missing, *counts = np.bincount(codes)
        beyond = np.minimum(np.cumsum(counts), np.cumsum(counts[::-1])[::-1])
        return (np.append(n_missing, 2 * beyond) / len(cells)).clip(max=1)[codes]
    codes = factorise(cells if column.discrete else cells.is_null())
    sizes = np.bincount(codes)[codes]
    return np.searchsorted(np.sort(sizes), sizes, side="right") / len(sizes)


def _odd_values(
    rows: EncodedRows, peers: EncodedRows, encoder: Encoder, columns: tuple[Column, ...]
) -> Iterator[tuple[OddValue, ...]]:
    """For each row, the cells that set it apart from its peers."""
    if not len(rows.positions):
        return
    means, squares = _deviations(peers.matrix)
    starts = [span.start for span in encoder.spans]
    # Medians, since the unusual row may itself be among its peers.
    variances = np.add.reduceat(np.median(np.nan_to_num(squares), axis=0), starts)
    away = np.add.reduceat(np.nan_to_num((rows.matrix - means) ** 2), starts, axis=1)
    usual = cache(lambda j: _usual(peers.cells, columns[j]))
    for i, oddness in enumerate(away / (variances + VARIANCE_FLOOR * variances.mean() + 1e-9)):
        yield tuple(
            OddValue(columns[j].name, rows.cells[columns[j].key][i], usual(j))
            for j in np.argsort(-oddness, kind="stable")[:N_ODD_VALUES].tolist()
            if oddness[j] >= ODD_SHARE * oddness.max()
        )


def _varied(rows: list[UnusualRow]) -> tuple[UnusualRow, ...]:
    """The farthest row for each column that is some row's oddest, then the second for each."""
    n_seen: Counter[tuple[str, ...]] = Counter()
    turns = []
    for row in sorted(rows, key=lambda row: (-row.distance, row.row)):
        oddest = tuple(odd.name for odd in row.values[:1])
        n_seen[oddest] += 1
        turns.append((n_seen[oddest], row))
    return tuple(row for _, row in sorted(turns, key=lambda turn: turn[0]))


def _usual(cells: pl.DataFrame, column: Column) -> object:
    known = cells[column.key].drop_nulls()
    candidates = (known if column.ordered else known.mode()).sort()
    return candidates[(len(candidates) - 1) // 2] if len(candidates) else None
