"""The step that labels every row, and picks the typical and the unusual ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.clusters.model import ClusterModel
from tablesurvey.tasks.clusters.results import Clustering, Labels, OddValue, TypicalRow, UnusualRow
from tablesurvey.tasks.prepare import Encoder
from tablesurvey.tasks.sample import take_rows
from tablesurvey.tasks.table import Column, Table

N_UNUSUAL = 10
N_ODD_VALUES = 3
N_TYPICAL = 3
# A cluster's usual values and typical rows come from this many of its rows, evenly spaced.
N_PEERS = 300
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
    farthest = np.argsort(-distances, kind="stable")[:N_UNUSUAL]
    picks = [_spaced(np.flatnonzero(groups == group)) for group in range(len(hierarchy.clusters))]
    positions = np.concatenate([misfits[farthest], *picks])
    columns = encoder.find(table.columns)
    cells = take_rows(table, columns, positions)
    rows = EncodedRows(positions, cells, encoder.encode(cells, columns))
    is_peer = np.arange(len(positions)) >= len(farthest)
    peers = [
        rows.take(np.flatnonzero(is_peer & (groups[positions] == g))) for g in range(len(picks))
    ]
    unusual = tuple(
        UnusualRow(
            int(row),
            int(leaves[row]),
            float(distance),
            _odd_values(rows, i, peers[groups[row]], encoder, columns),
        )
        for i, (row, distance) in enumerate(
            zip(misfits[farthest], distances[farthest], strict=True)
        )
    )
    keys = set(cells.columns)
    shown = [column for column in table.columns if column.key in keys]
    typical = tuple(
        TypicalRow(
            int(own.positions[i]), node.index, tuple((c.name, own.cells[c.key][i]) for c in shown)
        )
        for node, own in zip(hierarchy.clusters, peers, strict=True)
        for i in _most_central(own.matrix)
    )
    return Labels(leaves, len(misfits), unusual, typical)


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


def _most_central(matrix: np.ndarray) -> Iterator[int]:
    """Rows with the fewest missing cells, and among them those nearest to the mean."""
    squares = _deviations(matrix)[1]
    return map(
        int, np.lexsort((np.nansum(squares, axis=1), np.isnan(squares).sum(axis=1)))[:N_TYPICAL]
    )


def _odd_values(
    rows: EncodedRows, i: int, peers: EncodedRows, encoder: Encoder, columns: tuple[Column, ...]
) -> tuple[OddValue, ...]:
    means, squares = _deviations(peers.matrix)
    starts = [span.start for span in encoder.spans]
    # Medians, since the unusual row may itself be among its peers.
    variances = np.add.reduceat(np.median(np.nan_to_num(squares), axis=0), starts)
    away = np.add.reduceat(np.nan_to_num((rows.matrix[i] - means) ** 2), starts)
    oddness = away / (variances + VARIANCE_FLOOR * variances.mean() + 1e-9)
    oddest = np.argsort(-oddness, kind="stable")[:N_ODD_VALUES]
    return tuple(
        OddValue(columns[j].name, rows.cells[columns[j].key][i], _usual(peers.cells, columns[j]))
        for j in oddest
        if oddness[j] >= ODD_SHARE * oddness.max()
    )


def _usual(cells: pl.DataFrame, column: Column) -> object:
    known = cells[column.key].drop_nulls()
    candidates = (known if column.ordered else known.mode()).sort()
    return candidates[(len(candidates) - 1) // 2] if len(candidates) else None
