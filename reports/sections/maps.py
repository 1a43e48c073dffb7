"""How the rows lie: the projection, the map, the cluster tree and the paper's own clusters."""

import colorsys

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    ACCENT,
    GREY,
    Block,
    Box,
    Columns,
    Details,
    Figure,
    Paragraph,
    Section,
)
from tablesurvey.reports.sections import map_figures
from tablesurvey.reports.sections.map_figures import DrawnNode, one_colour
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import say
from tablesurvey.reports.words.rules import trait_text
from tablesurvey.tasks.som.results import MapView, Plane

HALF_WIDTH, THIRD_WIDTH, PLANE_WIDTH = 480, 310, 150
HEIGHT, SMALL_HEIGHT = 300, 200


def section(view: MapView, shown: ShownClusters | None) -> Section:
    nodes = cluster_nodes(view, shown)
    is_projected = bool(len(view.projection.by_leaf.x))
    opening = say(
        "The map is a sheet of cells, bent to follow the data (a self-organising map). Each cell "
        "stands for the rows nearest to it, and neighbours are alike."
    )
    pictures = [projection(view, nodes, "projection", SMALL_HEIGHT)] if is_projected else []
    more: list[Block] = [Section("How well the map fits", "som", [_errors(view)])]
    if is_projected:
        more.append(Section("What the flat view keeps", "scree", [_scree(view)]))
    if shown and len(nodes) > 1:
        more.append(Section(f"The tree of {shown.noun}s", "tree", [_trees(view, nodes)]))
    blocks: list[Block] = [
        Paragraph(opening),
        Columns([*pictures, *_map(view, nodes)]),
        *_planes(view),
        Details("Trees, base clusters and the map's errors", [*more, _base_clusters(view, shown)]),
    ]
    return Section("Map of the rows", "map", blocks)


def cluster_nodes(view: MapView, shown: ShownClusters | None) -> list[DrawnNode]:
    if shown is None:
        n_leaves = int(max(view.unit_leaves.max(), view.projection.by_leaf.labels.max(initial=0)))
        return [DrawnNode((0, 0), (), one_colour(ACCENT))] * (n_leaves + 1)
    nodes: list[DrawnNode] = []
    for node in shown.hierarchy.nodes:
        # A branch with no described group on it is one that a private survey withholds.
        below = [child.index for child in shown.hierarchy.children(node)]
        children = [i for i in below if nodes[i].labelled or nodes[i].children]
        lines = [shown.title(node.index)]
        if group := shown.groups.get(node.index):
            lines.append(text.count_and_share(group.n_rows, group.share, "row"))
            lines += [str(trait_text(trait)) for trait in group.traits[:3]]
        nodes.append(
            DrawnNode(
                children=children,
                height=node.height if children else 0,
                point=view.projection.node_points[node.index],
                leaves=node.leaves,
                label=shown.label(node.index),
                tip="\n".join(lines),
                colouring=shown.linked[node.index],
                linked=True,
                labelled=group is not None,
                levels=frozenset(
                    i for i, level in enumerate(shown.hierarchy.levels) if node in level
                ),
            )
        )
    return nodes


def projection(view: MapView, nodes: list[DrawnNode], name: str, height: int) -> Figure:
    caption = say(
        "Like rows lie close together, and a larger dot holds more rows. The view keeps "
        f"{map_figures.projected_share(view)} of the differences between rows."
    )
    chart = map_figures.projection_chart(view, nodes, height)
    return Figure(name, "The rows in a flat view", chart, caption)


def _scree(view: MapView) -> Figure:
    caption = say(
        "The flat view uses the first two principal axes: the directions in which rows "
        "differ most. Bars show what each axis holds, and the line adds them up. If it rises "
        "slowly, groups that overlap in the view may still lie apart."
    )
    chart = map_figures.scree_chart(view, HEIGHT - 12)
    return Figure("scree", "What each axis holds (scree plot)", chart, caption)


def _errors(view: MapView) -> Paragraph:
    n_rows, n_columns = view.lattice.shape
    return Paragraph(
        say(
            f"The map has {n_rows} × {n_columns} cells, or units. They account for "
            f"{text.percent(view.explained_share)} of the variation. A row lies at a distance of "
            f"{text.number(view.quantisation_error)} from its own unit on average (the "
            f"quantisation error), and for {text.percent(view.topographic_error)} of rows the two "
            "nearest units are not neighbours (the topographic error)."
        )
    )


def _map(view: MapView, nodes: list[DrawnNode]) -> list[Figure]:
    caption = "Cells have the colour of their group. Shrunken ones hold no rows."
    if view.class_hits is not None:
        caption += " A lit class shows where it is commoner than overall."
    chart = map_figures.units_chart(view, view.unit_leaves, nodes, THIRD_WIDTH)
    tips = [f"Distance: {text.number(u)}" for u in view.u_matrix.tolist()]
    ridges = Figure(
        "u-matrix",
        "Borders on the map (U-matrix)",
        map_figures.shades_chart(view, view.u_matrix, tips, THIRD_WIDTH),
        say("Strongly shaded cells lie far from their neighbours; such ridges separate clusters."),
    )
    return [Figure("map", "The map", chart, say(caption)), ridges]


def _planes(view: MapView) -> list[Block]:
    opening = (
        "Each small picture is the map, shaded by one variable. Variables with like or opposite "
        "patterns are related, and stand next to each other."
    )
    if view.n_planes_left_out:
        opening += f" Not shown: the {view.n_planes_left_out:,} that vary least across the map."
    figures = [_plane(view, plane, place) for place, plane in enumerate(view.planes, 1)]
    part = Section("Component planes", "planes", [Paragraph(say(opening)), Box("planes", figures)])
    return [Details("Each variable on the map", [part])] if figures else []


def _plane(view: MapView, plane: Plane, place: int) -> Figure:
    labels, title = map_figures.plane_labels(plane), map_figures.plane_title(plane)
    caption = say(f"{labels[plane.values.argmin()]} (faint) to {labels[plane.values.argmax()]}")
    chart = map_figures.shades_chart(view, plane.values, labels, PLANE_WIDTH)
    return Figure(f"plane-{place}", title, chart, caption, f"plane-{plane.column.name}")


def _trees(view: MapView, nodes: list[DrawnNode]) -> Columns:
    figures = [
        Figure(
            "tree",
            "Dendrogram",
            map_figures.dendrogram_chart(nodes, label_width=190),
            say(
                "The finest groups are on the right. The further left two branches join, the more "
                "they differ. Circles mark the level on show."
            ),
        )
    ]
    if len(view.projection.by_leaf.x):
        chart = map_figures.tree_on_projection_chart(
            view.projection.by_leaf, nodes, HEIGHT, map_figures.row_noun(view)
        )
        caption = say("The flat view lies on the floor, and each branch rises from its rows.")
        figures.append(Figure("tree-on-projection", "Dendrogram on the projection", chart, caption))
    return Columns(figures)


def _base_clusters(view: MapView, shown: ShownClusters | None) -> Section:
    tree = view.base_tree
    opening = (
        "The method of Vesanto and Hollmén grows a base cluster from each hollow of the U-matrix, "
        "merges them into a tree and prunes it. "
        f"It finds {text.count(tree.n_bases, 'base cluster')}"
    )
    if tree.davies_bouldin is not None:
        opening += (
            f", and the pruned tree first splits into {len(tree.top)} (Davies-Bouldin index "
            f"{text.number(tree.davies_bouldin)}; lower is better separated)"
        )
    if shown and shown.clustering.method == "paper":
        opening += (
            f". The {shown.noun}s of this report come from that tree. It finds clusters in pure "
            "noise too, so the verdict comes from a test for dips at their borders."
        )
    else:
        opening += ". It finds clusters in pure noise too, so the verdict does not rest on it."
    nodes = _base_nodes(view)
    figures: list[Block] = [
        Figure(
            "base-clusters",
            "Base clusters on the map",
            map_figures.units_chart(view, tree.unit_bases, nodes, HALF_WIDTH),
            say("Similar base clusters have similar hues. Letters mark the pruned tree's top."),
        )
    ]
    if tree.n_bases > 1 and len(view.projection.by_base.x):
        chart = map_figures.tree_on_projection_chart(
            view.projection.by_base, nodes, HEIGHT, map_figures.row_noun(view)
        )
        caption = say("Rows lie on the floor in the hue of their base cluster, under the tree.")
        figures.append(
            Figure("base-tree-on-projection", "The tree on the projection", chart, caption)
        )
    inside: list[Block] = [Columns(figures)]
    if tree.n_bases > 1:
        caption = say(
            "The further left two branches join, the more they differ. Coloured branches survive "
            "the pruning, grey ones do not, and letters mark the first split."
        )
        chart = map_figures.dendrogram_chart(nodes, label_width=150)
        inside.append(Figure("base-tree", "The pruned tree", chart, caption))
    blocks: list[Block] = [Paragraph(say(opening)), *inside]
    return Section("Base clusters and the pruned tree", "base-clusters", blocks)


def _base_nodes(view: MapView) -> list[DrawnNode]:
    tree = view.base_tree
    nodes: list[DrawnNode] = []
    for index, node in enumerate(tree.nodes):
        leaves = [leaf for child in node.children for leaf in nodes[child].leaves] or [index]
        title = f"Base {index + 1}" if not node.children else f"{len(leaves)} base clusters"
        colour = _hue_colour(node.hue) if node.kept or not node.children else GREY
        nodes.append(
            DrawnNode(
                children=node.children,
                height=node.height / (tree.nodes[-1].height or 1),
                point=node.point,
                leaves=leaves,
                label=chr(ord("A") + tree.top.index(index) % 26) if index in tree.top else "",
                tip=f"{title}: {text.count(node.n_rows, map_figures.row_noun(view))}",
                colouring=one_colour(colour),
                labelled=index in tree.top,
            )
        )
    return nodes


def _hue_colour(hue: float) -> str:
    return "#" + bytes(round(255 * c) for c in colorsys.hls_to_rgb(hue, 0.55, 0.55)).hex()
