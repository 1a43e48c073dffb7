"""Each variant's projection, map and flow of rows, with matched clusters in one colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tablesurvey.reports import text
from tablesurvey.reports.document import Chart
from tablesurvey.reports.palette import pick_colours
from tablesurvey.reports.sections.naming import ShownClusters
from tablesurvey.reports.sections.pictures import Knot, projection_chart, units_chart
from tablesurvey.reports.text import Text
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.variants.results import Difference, Variant, VariantComparison

# A list of more names than this is harder to read than their numbers.
MAX_NAMED = 3
WIDTH, HEIGHT = 300, 220
# Of the chart of flows: the share of its height left between bars, and of its width for a bar.
GAP_SHARE, BAR_WIDTH = 0.12, 0.05
# Thinner ribbons cannot be seen, and a lower bar has no room for its label.
MIN_RIBBON_SHARE, MIN_LABELLED_SHARE = 0.002, 0.035


@dataclass(frozen=True)
class Look:
    """How a group is shown: by the leader's label and colour, or else by a letter."""

    label: str
    colour: str
    title: Text
    mention: Text  # for lists in a sentence


def choose_looks(comparison: VariantComparison, named: ShownClusters | Skipped) -> list[Look]:
    """One for each of the comparison's groups."""
    looks = []
    if not isinstance(named, Skipped):
        for cluster in comparison.variants[0].clusters:
            label, title = named.label(cluster.node), named.mention(cluster.node).label
            brief = text.link(f"Cluster {label}", named.anchor(cluster.node))
            mention = title if len(comparison.variants[0].clusters) <= MAX_NAMED else brief
            looks.append(
                Look(label, named.colour(cluster.node), text.say(title), text.say(mention))
            )
    views = {variant.name: variant.view for variant in comparison.variants}
    hues = [views[g.variant].node_hues[g.cluster.node] for g in comparison.groups[len(looks) :]]
    for place, colour in enumerate(pick_colours(hues, [look.colour for look in looks])):
        letter = chr(ord("A") + place % 26) + "′" * (place // 26)
        name = text.say(f"Group {letter}")
        looks.append(Look(letter, colour, name, name))
    return looks


def variant_projection(variant: Variant, looks: Sequence[Look]) -> Chart:
    return projection_chart(variant.view, _knots(variant, looks), HEIGHT)


def variant_map(variant: Variant, looks: Sequence[Look]) -> Chart:
    return units_chart(variant.view, variant.view.unit_leaves, _knots(variant, looks), WIDTH)


def flows_chart(
    leader: Variant, other: Variant, difference: Difference, looks: Sequence[Look]
) -> Chart:
    """Ribbons from the leader's clusters to the other's, which are ordered to cross little."""
    flows = difference.flows
    source_rank = np.arange(len(flows)) @ flows / np.maximum(flows.sum(axis=0), 1e-12)
    order = np.argsort(source_rank, kind="stable")
    flows = flows[:, order]
    sources = [looks[cluster.group] for cluster in leader.clusters]
    targets = [looks[other.clusters[place].group] for place in order]
    heights = flows * (1 - GAP_SHARE)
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
        for look, top, share in zip(side, tops.tolist(), shares.tolist(), strict=True):
            height = share * (1 - GAP_SHARE)
            tip = f"{look.title}\n{text.percent(share)} of the rows"
            bar = {"x": x, "x2": x + outward, "colour": look.colour, "tip": tip}
            bars.append(bar | _extent(top, height))
            if share >= MIN_LABELLED_SHARE:
                middle = round(top + height / 2, 4)
                labels.append({"x": x + 2 * outward, "middle": middle, "label": look.label})
    data = {"ribbons": ribbons, "bars": bars, "labels": labels}
    return Chart("variants.flows", data, {"height": HEIGHT}, HEIGHT)


def _knots(variant: Variant, looks: Sequence[Look]) -> list[Knot]:
    """One for each leaf, in its cluster's colour, and then one with a label for each cluster."""
    points = variant.view.projection.node_points
    colours = {leaf: looks[c.group].colour for c in variant.clusters for leaf in c.leaves}
    knots = [
        Knot((), 0, points[leaf], (leaf,), "", "", {"colour": colour, "lit": True})
        for leaf, colour in sorted(colours.items())
    ]
    for cluster in variant.clusters:
        look = looks[cluster.group]
        tip = f"{look.title}\n{text.percent(cluster.share)} of the rows"
        paint = {"colour": look.colour, "lit": True}
        place = points[cluster.node]
        knots.append(
            Knot((), 0, place, cluster.leaves, look.label, tip, paint, badged=cluster.share > 0)
        )
    return knots


def _tops(heights: np.ndarray) -> np.ndarray:
    gap = GAP_SHARE / max(1, len(heights) - 1)
    return np.cumsum(heights + gap) - heights - gap


def _extent(top: float, height: float) -> dict[str, float]:
    return {"top": round(float(top), 4), "bottom": round(float(top + height), 4)}
