"""Give each cluster the id, name and colour of the old cluster whose rows it has."""

from string import ascii_lowercase

import numpy as np
import xxhash

from tablesurvey.tasks.changes.baseline import Baseline
from tablesurvey.tasks.changes.colours import pick_colours, shade
from tablesurvey.tasks.changes.identities import Identities, Identity, NodeLabel
from tablesurvey.tasks.clusters.agreement import cross_count, jaccard
from tablesurvey.tasks.clusters.results import Clustering, Hierarchy, Node
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import Description
from tablesurvey.tasks.som.results import MapView

# Two clusters that share less than this of their joint rows are not the same one. It is low, so
# that the largest piece of a cluster cut in five still carries the id on.
MIN_JACCARD = 0.15
MAX_IDS_IN_LABEL = 4


def align(
    clustering: Clustering | Skipped,
    description: Description | Skipped,
    view: MapView | Skipped,
    recalled: np.ndarray | None,
    baseline: Baseline | None,
) -> Identities | Skipped:
    """Identities for this version. `recalled` is each sampled row's old id, as from `recall`."""
    if isinstance(clustering, Skipped):
        return clustering
    if isinstance(description, Skipped):
        return description
    nodes = clustering.hierarchy.clusters
    return identify(
        clustering.hierarchy,
        clustering.leaves,
        names=[description.of(node.index).name for node in nodes],
        sizes=[description.of(node.index).n_rows for node in nodes],
        hues=[0.0 if isinstance(view, Skipped) else view.node_hues[node.index] for node in nodes],
        recalled=recalled,
        earlier=baseline.identities if baseline else None,
    )


def identify(
    hierarchy: Hierarchy,
    leaves: np.ndarray,
    *,
    names: list[str],
    sizes: list[float],
    hues: list[float],
    recalled: np.ndarray | None,
    earlier: Identities | None,
) -> Identities:
    """`names`, `sizes` and `hues` are those that the recommended clusters would get if new."""
    nodes = hierarchy.clusters
    old = {cluster.id: cluster for cluster in earlier.clusters} if earlier else {}
    first_id = earlier.next_id if earlier else 1
    # No cluster has the id 0, so it can stand for none.
    old_ids = np.zeros_like(leaves) if recalled is None else np.maximum(recalled, 0)
    shared = cross_count(hierarchy.groups(leaves), old_ids, (len(nodes), first_id))
    looks = {place: (i, old[i].name, old[i].colour) for place, i in _match(shared).items()}

    fresh = sorted(set(range(len(nodes))) - set(looks), key=lambda place: (-sizes[place], place))
    colours = pick_colours([hues[place] for place in fresh], {c.colour for c in old.values()})
    old_names = {cluster.name for cluster in old.values()}
    for new_id, (place, colour) in enumerate(zip(fresh, colours, strict=True), first_id):
        name = names[place]
        while name in old_names:
            name += ", new"
        looks[place] = (new_id, name, colour)

    clusters = tuple(
        Identity(*looks[place], node.index, _sources(shared[place] / len(leaves)))
        for place, node in enumerate(nodes)
    )
    owners = [clusters[place] for place in hierarchy.groups(np.arange(hierarchy.n_leaves))]
    return Identities(
        clusters,
        nodes=tuple(_label(node, hierarchy, clusters, owners) for node in hierarchy.nodes),
        leaf_ids=tuple(owner.id for owner in owners),
        next_id=first_id + len(fresh),
        lineage=earlier.lineage if earlier else xxhash.xxh3_64_hexdigest(leaves.tobytes()),
    )


def _match(shared: np.ndarray) -> dict[int, int]:
    """The old id of each new cluster that has one, pairing the most alike first."""
    likeness = jaccard(shared)
    likeness[:, 0] = 0
    matched = {}
    while likeness.max() >= MIN_JACCARD:
        place, old_id = divmod(int(likeness.argmax()), likeness.shape[1])
        matched[place] = old_id
        likeness[place] = likeness[:, old_id] = 0
    return matched


def _sources(shares: np.ndarray) -> tuple[tuple[int, float], ...]:
    return tuple((i, share) for i, share in enumerate(shares.tolist()) if i and share)


def _label(
    node: Node, hierarchy: Hierarchy, clusters: tuple[Identity, ...], owners: list[Identity]
) -> NodeLabel:
    inside = {owners[leaf].id for leaf in node.leaves}
    members = [cluster for cluster in clusters if cluster.id in inside]
    largest = members[0]
    if len(members) > 1:
        ids = [str(i) for i in sorted(inside)]
        shown = ids if len(ids) <= MAX_IDS_IN_LABEL else [*ids[: MAX_IDS_IN_LABEL - 1], "…"]
        return NodeLabel("+".join(shown), largest.colour)
    if node.index == largest.node:
        return NodeLabel(str(largest.id), largest.colour)
    order = _leaves_in_order(hierarchy, hierarchy.nodes[largest.node])
    places = sorted(order.index(leaf) for leaf in node.leaves)
    first, last = places[0], places[-1]
    letters = _letters(first) if first == last else f"{_letters(first)}–{_letters(last)}"
    colour = shade(largest.colour, (first + last) / 2 / (len(order) - 1))
    return NodeLabel(f"{largest.id}{letters}", colour)


def _leaves_in_order(hierarchy: Hierarchy, node: Node) -> list[int]:
    """The node's leaves such that those of any node below it are next to each other."""
    children = hierarchy.children(node)
    return [leaf for c in children for leaf in _leaves_in_order(hierarchy, c)] or [node.index]


def _letters(place: int) -> str:
    """a to z, then aa."""
    rounds, letter = divmod(place, len(ascii_lowercase))
    return (_letters(rounds - 1) if rounds else "") + ascii_lowercase[letter]
