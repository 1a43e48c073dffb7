"""The one function that says which leaf a row belongs to, and its stored form."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tablesurvey.tasks.clusters.embedding import Subspace, find_blank
from tablesurvey.tasks.clusters.mixture import BLOCK_ROWS, Mixture
from tablesurvey.tasks.prepare.encoder import Encoder, NumberCode
from tablesurvey.tasks.som.bmu import find_winners
from tablesurvey.tasks.table import Column, Table

# Polars encodes this many rows at a time.
ENCODED_ROWS = 8 * BLOCK_ROWS


@dataclass(frozen=True)
class ClusterModel:
    """A row is encoded, placed in the space, given to a component, and led through the cuts."""

    encoder: Encoder
    space: Subspace
    mixture: Mixture
    owners: np.ndarray  # the leaf in which each component's rows start
    # Cut i moves the points of leaf `cut_leaves[i]` for which `cuts[i] @ (1, *point) > 0` to a
    # new leaf, numbered after all before it.
    cut_leaves: np.ndarray
    cuts: np.ndarray
    # For each component, how far a row may lie from it, within the space and off it (squared).
    limits: np.ndarray
    # By the paper's method a row's leaf is instead that of its nearest prototype.
    prototypes: np.ndarray | None = None
    unit_leaves: np.ndarray | None = None

    def assign(self, rows: pl.DataFrame | Table) -> tuple[np.ndarray, np.ndarray]:
        """Each row's leaf (-1 with nothing to cluster on), and whether it fits that leaf.

        A frame has the user's column names and is already typed, as by `conform`.
        """
        found = [(leaves, distances <= 1) for leaves, distances in self.locate_blocks(rows)]
        leaves, fits = zip(*found, strict=True)
        return np.concatenate(leaves), np.concatenate(fits)

    def locate_blocks(self, rows: pl.DataFrame | Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """What `locate` gives, for one run of rows after another."""
        if isinstance(rows, Table):
            columns = self.encoder.find(rows.columns)
            located = rows.map_blocks(lambda block: self.locate_frame(block, columns), columns)
            yield from (found for _, found in located)
        else:
            yield self.locate_frame(*self._keyed(rows))

    def locate_frame(
        self, frame: pl.DataFrame, columns: Sequence[Column]
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `locate` gives, for a frame that has a field for each column's `key`."""
        leaves = np.empty(frame.height, dtype=np.int16)
        distances = np.empty(frame.height, dtype=np.float32)
        for start in range(0, frame.height, ENCODED_ROWS):
            place = slice(start, start + ENCODED_ROWS)
            leaves[place], distances[place] = self.locate(
                self.encoder.encode(frame[place], columns)
            )
        return leaves, distances

    def locate(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For encoded rows: the leaf, and a distance that is above 1 where the row does not fit."""
        leaves = np.empty(len(matrix), dtype=np.int16)
        distances = np.empty(len(matrix), dtype=np.float32)
        for start in range(0, len(matrix), BLOCK_ROWS):
            place = slice(start, start + BLOCK_ROWS)
            points, off = self.space.place(matrix[place])
            components, within = self.mixture.nearest(points)
            limits = self.limits[components]
            distances[place] = np.sqrt(np.maximum(within / limits[:, 0], off / limits[:, 1]))
            if self.prototypes is None or self.unit_leaves is None:
                leaves[place] = self._follow_cuts(points, self.owners[components])
            else:
                leaves[place] = self.unit_leaves[find_winners(matrix[place], self.prototypes)]
        blank = find_blank(matrix)
        leaves[blank], distances[blank] = -1, np.inf
        return leaves, distances

    def _follow_cuts(self, points: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        beyond = self.cuts[:, 1:] @ points.T > -self.cuts[:, :1]
        first_new = int(self.owners.max()) + 1
        for i, leaf in enumerate(self.cut_leaves):
            leaves = np.where((leaves == leaf) & beyond[i], first_new + i, leaves)
        return leaves

    def _keyed(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, list[Column]]:
        """A frame under the user's names as one under keys, with its columns."""
        numbers = {code.name for code in self.encoder.codes if isinstance(code, NumberCode)}
        columns = [
            Column(f"c{i}", name, name, "number" if name in numbers else "category", dtype)
            for i, (name, dtype) in enumerate(frame.schema.items())
        ]
        keyed = frame.clone()
        keyed.columns = [column.key for column in columns]
        return keyed, columns

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays for `np.savez`. The encoder is JSON in UTF-8 bytes."""
        encoder = json.dumps(self.encoder.to_json()).encode()
        optional = {
            "centres": self.mixture.centres,
            "prototypes": self.prototypes,
            "unit_leaves": self.unit_leaves,
        }
        return {
            "encoder": np.frombuffer(encoder, dtype=np.uint8),
            "anchors": self.space.anchors,
            "centre": self.space.centre,
            "axes": self.space.axes,
            "forms": self.mixture.forms,
            "offsets": self.mixture.offsets,
            "owners": self.owners,
            "cut_leaves": self.cut_leaves,
            "cuts": self.cuts,
            "limits": self.limits,
        } | {name: array for name, array in optional.items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "ClusterModel":
        return cls(
            Encoder.from_json(json.loads(arrays["encoder"].tobytes())),
            Subspace(arrays["anchors"], arrays["centre"], arrays["axes"]),
            Mixture(arrays["forms"], arrays["offsets"], arrays.get("centres")),
            arrays["owners"],
            arrays["cut_leaves"],
            arrays["cuts"],
            arrays["limits"],
            arrays.get("prototypes"),
            arrays.get("unit_leaves"),
        )
