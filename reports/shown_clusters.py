"""A survey's clusters with their labels, names and colours, the same in every part."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tablesurvey.reports.document import GREY, Block, Box, Swatch
from tablesurvey.reports.text import link
from tablesurvey.tasks.clusters.results import ClusterTree, Node
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import GroupDescription
from tablesurvey.tasks.tracking import TrackedClusters

UNGROUPED: dict[str, Any] = {"cluster": None, "colour": GREY, "lit": True}


@dataclass(frozen=True)
class ShownClusters(TrackedClusters):
    @property
    def hierarchy(self) -> ClusterTree:
        return self.clustering.hierarchy

    @property
    def noun(self) -> str:
        """A forced count may cut where the rows have no border, and what it cuts is no cluster."""
        if self.clustering.verdict == "none":
            return "segment"
        return "group" if self.forced and not all(self.clustering.separation) else "cluster"

    @property
    def forced(self) -> bool:
        return self.clustering.n_clusters is not None

    def noun_at(self, level: int) -> str:
        is_finer = level > self.hierarchy.recommended and self.clustering.verdict != "none"
        return "part" if is_finer else self.noun

    @property
    def sql(self) -> str | None:
        """The expression that gives each row a cluster's id."""
        found = self.description.decision_list
        ids = [self.identities.leaf_ids[node.leaves[0]] for node in self.hierarchy.clusters]
        return found.sql(ids) if found else None

    @property
    def unknown_ids(self) -> list[int]:
        """Those that the settings name, and no cluster has."""
        return [i for i in self.named_ids if i not in self.identities.leaf_ids]

    @cached_property
    def groups(self) -> dict[int, GroupDescription]:
        """By node. A node of no level has none, nor has a small one in a private survey."""
        return {group.group: group for group in self.description.groups}

    @cached_property
    def clusters(self) -> list[GroupDescription]:
        """The recommended level."""
        return self.described(self.hierarchy.recommended)

    def described(self, level: int) -> list[GroupDescription]:
        nodes = self.hierarchy.levels[level]
        return [self.groups[node.index] for node in nodes if node.index in self.groups]

    def label(self, node: int) -> str:
        return self.identities.nodes[node].label

    def colour(self, node: int) -> str:
        return self.identities.nodes[node].colour

    def name(self, node: int) -> str:
        kept = (cluster.name for cluster in self.identities.clusters if cluster.node == node)
        return next(kept, self.groups[node].name if node in self.groups else "")

    def title(self, node: int) -> str:
        return " · ".join(filter(None, [self.label(node), self.name(node)]))

    def anchor(self, node: int, level: int | None = None) -> str:
        if level in (None, self.hierarchy.recommended):
            return f"cluster-{self.label(node)}"
        return f"level-{level}-node-{node}"

    def mention(self, node: int, level: int | None = None, *, brief: bool = False) -> Swatch:
        """The colour and the title, or only the label, as a link to the card."""
        words = self.label(node) if brief else self.title(node)
        return Swatch(self.colour(node), link(words, self.anchor(node, level)))

    @cached_property
    def linked(self) -> list[dict[str, Any]]:
        """By node, the fields that colour a chart's row. The page resets them on a choice."""
        return [self._link(node) for node in self.hierarchy.nodes]

    def _link(self, node: Node) -> dict[str, Any]:
        for cluster in self.clusters:
            if set(node.leaves) <= set(cluster.parts):
                return {"cluster": cluster.group, "colour": self.colour(cluster.group), "lit": True}
        return UNGROUPED

    def level_box(self, level: int, blocks: Sequence[Block]) -> Box:
        """Blocks that the page shows while that level is chosen."""
        is_first = level == self.hierarchy.recommended
        return Box("level" if is_first else "other-level", blocks, {"level": level}, not is_first)

    def for_page(self) -> dict[str, Any]:
        levels = range(len(self.hierarchy.levels))
        return {
            "noun": self.noun,
            "nouns": [*map(self.noun_at, levels)],
            "why": "as asked" if self.forced else "recommended",
            "recommended": self.hierarchy.recommended,
            "levels": [[group.group for group in self.described(level)] for level in levels],
            "nodes": [
                {"leaves": n.leaves, "title": self.title(n.index), "colour": self.colour(n.index)}
                for n in self.hierarchy.nodes
            ],
        }


def shown_clusters(findings: Findings) -> ShownClusters | Skipped:
    if isinstance(findings.clusters, Skipped):
        return findings.clusters
    shown = ShownClusters(**vars(findings.clusters))
    return shown if shown.clusters else Skipped("No cluster is large enough to be shown.")
