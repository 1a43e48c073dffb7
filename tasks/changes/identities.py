"""What a cluster is called and how it is drawn, from one version to the next."""

from dataclasses import dataclass

import msgspec
import numpy as np

from tablesurvey.tasks.visibility import Public


@dataclass(frozen=True)
class Identity:
    """A cluster of the recommended level."""

    id: Public[int]  # from 1; kept across versions and never reused
    name: Public[str]
    colour: Public[str]  # "#rrggbb"
    node: Public[int]  # its index in this version's hierarchy
    # The share of all rows that are here and that the baseline's model gives to each of its ids.
    sources: Public[tuple[tuple[int, float], ...]] = ()


@dataclass(frozen=True)
class NodeLabel:
    """How to show any node: "2" for a cluster, "2a" for a part of it, "1+3" for a union."""

    label: Public[str]
    colour: Public[str]


@dataclass(frozen=True)
class Identities:
    clusters: Public[tuple[Identity, ...]]  # in the order of `Hierarchy.clusters`
    nodes: Public[tuple[NodeLabel, ...]]  # in the order of `Hierarchy.nodes`
    leaf_ids: Public[tuple[int, ...]]
    next_id: Public[int]  # the lowest id that no version has used
    lineage: Public[str]  # shared by the versions whose ids mean the same

    def ids(self, leaves: np.ndarray) -> np.ndarray:
        """The cluster id of each leaf, and -1 for the leaf -1."""
        return np.array([*self.leaf_ids, -1], dtype=np.int32)[leaves]

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, text: bytes) -> "Identities":
        return msgspec.json.decode(text, type=cls)
