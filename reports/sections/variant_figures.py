"""The variants' pictures, in which matched groups have one label and one colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Chart,
    Columns,
    Figure,
)
from tablesurvey.reports.palette import pick_colours
from tablesurvey.reports.sections.map_figures import (
    DrawnNode,
    one_colour,
    projected_share,
    projection_chart,
    units_chart,
)
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import Text, code, say
from tablesurvey.reports.words.group_names import names_from_traits
from tablesurvey.tasks.rules import Rule
from tablesurvey.tasks.variants.results import Difference, Variant, VariantComparison

# A list of more names than this is harder to read than their numbers.
MAX_NAMED = 3
WIDTH, HEIGHT = 300, 220
# Of the chart of flows: the share of its height left between bars, and of its width for a bar.
SPACING_SHARE, BAR_WIDTH = 0.12, 0.05
# Thinner ribbons cannot be seen, and a lower bar has no room for its label.
MIN_RIBBON_SHARE, MIN_LABELLED_SHARE = 0.002, 0.035
LABEL_REACH = 4.2  # from the ribbons to a label's middle, in widths of a bar


@dataclass(frozen=True)
class GroupStyle:
    """How a group is shown: by the leader's label and colour, or else by a letter."""

    label: str
    colour: str
    title: Text
    mention: Text  # for lists in a sentence


def group_styles(comparison: VariantComparison, shown: ShownClusters | None) -> list[GroupStyle]:
    """One for each of the comparison's groups."""
    styles = []
    if shown:
        for cluster in comparison.variants[0].clusters:
            label, title = shown.label(cluster.node), shown.mention(cluster.node).label
            brief = text.link(f"{shown.noun.title()} {label}", shown.anchor(cluster.node))
            mention = title if len(comparison.variants[0].clusters) <= MAX_NAMED else brief
            styles.append(
                GroupStyle(label, shown.colour(cluster.node), text.say(title), text.say(mention))
            )
    views = {variant.name: variant.view for variant in comparison.variants}
    hues = [views[g.variant].node_hues[g.cluster.node] for g in comparison.groups[len(styles) :]]
    colours = pick_colours(hues, [style.colour for style in styles])
    named = {variant.name: own_names(variant) for variant in comparison.variants}
    names = [named[g.variant].get(g.cluster.group) for g in comparison.groups[len(styles) :]]
    for place, (colour, name) in enumerate(zip(colours, names, strict=True)):
        letter = chr(ord("A") + place % 26) + "′" * (place // 26)
        mention = say(f"Group {letter}")
        title = say(f"{letter} · {name}") if name else mention
        styles.append(GroupStyle(letter, colour, title, mention))
    return styles


def own_names(variant: Variant) -> dict[int, str]:
    """By group, a name from the traits that its cluster has under this variant, if it has any."""
    clusters = [cluster for cluster in variant.clusters if cluster.traits]
    described = [(c.traits, c.rule or Rule((), 0, 0, 0, 0)) for c in clusters]
    return dict(zip((c.group for c in clusters), names_from_traits(described, ()), strict=True))


def pictures(comparison: VariantComparison, styles: Sequence[GroupStyle]) -> list[Columns]:
    """A row of the variants' projections, and a row of their maps."""
    projections, maps = [], []
    for place, variant in enumerate(comparison.variants, 1):
        view, nodes = variant.view, _drawn_nodes(variant, styles)
        chart = projection_chart(view, nodes, HEIGHT)
        caption = say(
            f"Near rows are alike. The two axes show {projected_share(view)} of the variation."
        )
        projections.append(
            Figure(f"variant-{place}-projection", f"Rows under {variant.name}", chart, caption)
        )
        chart = units_chart(view, view.unit_leaves, nodes, WIDTH)
        caption = say("Each cell stands for like rows. Matching groups have one colour throughout.")
        maps.append(Figure(f"variant-{place}-map", f"Map under {variant.name}", chart, caption))
    return [Columns(projections), Columns(maps)]


def flow_figures(comparison: VariantComparison, styles: Sequence[GroupStyle]) -> list[Figure]:
    leader, *others = comparison.variants
    return [
        Figure(
            f"variant-{place}-flows",
            f"From {leader.name} to {other.name}",
            _flows_chart(leader, other, difference, styles),
            say(
                *("Ribbons carry rows from their group under ", code(leader.name)),
                *(" (left) to their group under ", code(other.name), " (right). "),
                f"{text.percent(difference.moved_share)} of the rows change colour on the way.",
            ),
        )
        for place, (other, difference) in enumerate(
            zip(others, comparison.differences, strict=True), 2
        )
    ]


def _flows_chart(
    leader: Variant, other: Variant, difference: Difference, styles: Sequence[GroupStyle]
) -> Chart:
    """Ribbons from the leader's clusters to the other's, which are ordered to cross little."""
    flows = difference.flows
    source_rank = np.arange(len(flows)) @ flows / np.maximum(flows.sum(axis=0), 1e-12)
    order = np.argsort(source_rank, kind="stable")
    flows = flows[:, order]
    sources = [styles[cluster.group] for cluster in leader.clusters]
    targets = [styles[other.clusters[place].group] for place in order]
    heights = flows * (1 - SPACING_SHARE)
    source_tops, target_tops = _tops(heights.sum(axis=1)), _tops(heights.sum(axis=0))
    leaving = source_tops[:, None] + heights.cumsum(axis=1) - heights
    arriving = target_tops + heights.cumsum(axis=0) - heights

    ribbons: list[dict[str, Any]] = []
    for ribbon, (i, j) in enumerate(np.argwhere(flows >= MIN_RIBBON_SHARE)):
        tip = f"{text.percent(flows[i, j])} of the rows\n{sources[i].title} → {targets[j].title}"
        ribbons += [
            {"ribbon": ribbon, "x": x, "colour": sources[i].colour, "tip": tip}
            | _extent(leaving[i, j] if x < 0.5 else arriving[i, j], heights[i, j])
            for x in (0, 0.35, 0.65, 1)
        ]
    bars, labels = [], []
    sides = (
        (0, -BAR_WIDTH, sources, source_tops, flows.sum(axis=1)),
        (1, BAR_WIDTH, targets, target_tops, flows.sum(axis=0)),
    )
    for x, outward, side, tops, shares in sides:
        for style, top, share in zip(side, tops.tolist(), shares.tolist(), strict=True):
            height = share * (1 - SPACING_SHARE)
            tip = f"{style.title}\n{text.percent(share)} of the rows"
            bar = {"x": x, "x2": x + outward, "colour": style.colour, "tip": tip}
            bars.append(bar | _extent(top, height))
            if share >= MIN_LABELLED_SHARE:
                middle = round(top + height / 2, 4)
                label = f"{style.label}: {text.percent(share)}"
                labels.append({"x": x + LABEL_REACH * outward, "middle": middle, "label": label})
    data = {"ribbons": ribbons, "bars": bars, "labels": labels}
    return Chart("variants.flows", data, {"height": HEIGHT}, HEIGHT)


def _drawn_nodes(variant: Variant, styles: Sequence[GroupStyle]) -> list[DrawnNode]:
    """One for each leaf, in its cluster's colour, and then one with a label for each cluster."""
    points = variant.view.projection.node_points
    colours = {leaf: styles[c.group].colour for c in variant.clusters for leaf in c.leaves}
    nodes = [
        DrawnNode(points[leaf], (leaf,), one_colour(colour))
        for leaf, colour in sorted(colours.items())
    ]
    for cluster in variant.clusters:
        style = styles[cluster.group]
        tip = f"{style.title}\n{text.percent(cluster.share)} of the rows"
        place, colouring = points[cluster.node], one_colour(style.colour)
        nodes.append(
            DrawnNode(
                place, cluster.leaves, colouring, style.label, tip, labelled=cluster.share > 0
            )
        )
    return nodes


def _tops(heights: np.ndarray) -> np.ndarray:
    spacing = SPACING_SHARE / max(1, len(heights) - 1)
    return np.cumsum(heights + spacing) - heights - spacing


def _extent(top: float, height: float) -> dict[str, float]:
    return {"top": round(float(top), 4), "bottom": round(float(top + height), 4)}
