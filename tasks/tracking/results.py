"""What a cluster keeps from one version to the next. `reports/` chooses names and colours."""

from dataclasses import dataclass

import msgspec
import numpy as np

from tablesurvey.tasks.clusters import Clustering, Labels, Stability
from tablesurvey.tasks.rules import Description, Groups
from tablesurvey.tasks.visibility import Public


@dataclass(frozen=True)
class ClusterIds:
    """For the recommended clusters, in order. Fields are as in `Identity` and `Identities`."""

    ids: tuple[int, ...]
    sources: tuple[tuple[tuple[int, float], ...], ...]
    next_id: int
    lineage: str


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
    clusters: Public[tuple[Identity, ...]]  # in the order of `ClusterTree.clusters`
    nodes: Public[tuple[NodeLabel, ...]]  # in the order of `ClusterTree.nodes`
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


@dataclass(frozen=True)
class TrackedClusters:
    """All that is known of the leading variant's clusters."""

    clustering: Public[Clustering]
    stability: Public[Stability]
    labels: Public[Labels]
    description: Public[Description]
    identities: Public[Identities]
    named_ids: Public[tuple[int, ...]] = ()  # those that this survey's settings give a name

    def row_ids(self) -> np.ndarray:
        """The cluster id of each row of the table, or -1."""
        return self.identities.ids(self.labels.leaves)

    def as_groups(self) -> Groups:
        ids, names = zip(*((c.id, c.name) for c in self.identities.clusters), strict=True)
        return Groups(self.clustering.hierarchy.groups(self.labels.leaves), ids, names)
