"""The label, name and colour of each cluster. One that keeps its id keeps those too."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase

import numpy as np

from tablesurvey.reports.palette import pick_colours, shade
from tablesurvey.tasks.clusters import ClusterTree, Node
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.rules import Description
from tablesurvey.tasks.tracking import ClusterIds, Identities, Identity, NodeLabel

MAX_IDS_IN_LABEL = 4


def names_by_id(given: Mapping[str, str]) -> dict[int, str]:
    """The setting `cluster_names`, checked. An unknown id is no error, as clusters may vanish."""
    names: dict[int, str] = {}
    for key, words in given.items():
        name = " ".join(words.split())
        if not key.isdecimal():
            raise InputError(f"cluster_names takes cluster ids as keys, such as 1, not {key!r}.")
        if not name:
            raise InputError(f"cluster_names gives cluster {key} an empty name.")
        if name.casefold() in map(str.casefold, names.values()):
            raise InputError(f"cluster_names gives two clusters the name {name!r}.")
        names[int(key)] = name
    return dict(sorted(names.items()))


def label_clusters(
    tracked: ClusterIds,
    hierarchy: ClusterTree,
    description: Description,
    hues: Sequence[float],
    earlier: Identities | None,
    chosen: Mapping[int, str],
) -> Identities:
    """`hues` has each node's place on the colour circle, and `chosen` the user's names by id."""
    nodes = dict(zip(tracked.ids, hierarchy.clusters, strict=True))
    old = earlier.clusters if earlier else ()
    styles = {cluster.id: (cluster.name, cluster.colour) for cluster in old}
    new_ids = sorted(nodes.keys() - styles.keys())
    colours = pick_colours([hues[nodes[i].index] for i in new_ids], {c.colour for c in old})
    for new_id, colour in zip(new_ids, colours, strict=True):
        name = description.of(nodes[new_id].index).name
        while any(name == cluster.name for cluster in old):
            name += ", new"
        styles[new_id] = name, colour
    taken: set[str] = set()
    for i in sorted(nodes, key=lambda i: (i not in chosen, i)):
        name = chosen.get(i, styles[i][0])
        while name.casefold() in taken:
            name += f" ({i})"
        taken.add(name.casefold())
        styles[i] = name, styles[i][1]

    clusters = tuple(
        Identity(i, *styles[i], nodes[i].index, sources)
        for i, sources in zip(tracked.ids, tracked.sources, strict=True)
    )
    owners = [clusters[place] for place in hierarchy.groups(np.arange(hierarchy.n_leaves))]
    return Identities(
        clusters,
        nodes=tuple(_label(node, hierarchy, clusters, owners) for node in hierarchy.nodes),
        leaf_ids=tuple(owner.id for owner in owners),
        next_id=tracked.next_id,
        lineage=tracked.lineage,
    )


def _label(
    node: Node, hierarchy: ClusterTree, clusters: tuple[Identity, ...], owners: list[Identity]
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


def _leaves_in_order(hierarchy: ClusterTree, node: Node) -> list[int]:
    """The node's leaves such that those of any node below it are next to each other."""
    children = hierarchy.children(node)
    return [leaf for c in children for leaf in _leaves_in_order(hierarchy, c)] or [node.index]


def _letters(place: int) -> str:
    """a to z, then aa."""
    rounds, letter = divmod(place, len(ascii_lowercase))
    return (_letters(rounds - 1) if rounds else "") + ascii_lowercase[letter]
