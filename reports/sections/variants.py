"""The preprocessings side by side, with matched clusters in one colour, and what differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Bullets,
    Cell,
    Chart,
    Columns,
    DataTable,
    Figure,
    Number,
    Paragraph,
    Section,
    Swatch,
    number_cell,
    share_cell,
)
from tablesurvey.reports.palette import pick_colours
from tablesurvey.reports.sections.groups import RULE_HEADER, rule_cells
from tablesurvey.reports.sections.map_figures import (
    DrawnNode,
    one_colour,
    projected_share,
    projection_chart,
    units_chart,
)
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import Text, code, say
from tablesurvey.reports.words import variants as words
from tablesurvey.reports.words.clusters import stability_text
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.variants.results import Difference, Variant, VariantComparison

NOT_MEASURED = "–"

# A list of more names than this is harder to read than their numbers.
MAX_NAMED = 3
WIDTH, HEIGHT = 300, 220
# Of the chart of flows: the share of its height left between bars, and of its width for a bar.
SPACING_SHARE, BAR_WIDTH = 0.12, 0.05
# Thinner ribbons cannot be seen, and a lower bar has no room for its label.
MIN_RIBBON_SHARE, MIN_LABELLED_SHARE = 0.002, 0.035


@dataclass(frozen=True)
class GroupStyle:
    """How a group is shown: by the leader's label and colour, or else by a letter."""

    label: str
    colour: str
    title: Text
    mention: Text  # for lists in a sentence


def section(comparison: VariantComparison, shown: ShownClusters | None) -> Section:
    blocks: list[Block] = [Paragraph(words.conclusion_text(comparison))]
    blocks += [Paragraph(words.failure_text(failed), "warning") for failed in comparison.failed]
    if comparison.conclusion != "alone" or comparison.failed:
        blocks += _evidence(comparison, shown, _group_styles(comparison, shown))
    return Section(
        "Preprocessings", words.ANCHOR, [*blocks, Paragraph(words.advice_text(comparison), "note")]
    )


def _evidence(
    comparison: VariantComparison, shown: ShownClusters | None, styles: Sequence[GroupStyle]
) -> list[Block]:
    sentences = words.group_texts(comparison, [style.mention for style in styles])
    sentences += [words.difference_text(comparison, found) for found in comparison.differences]
    blocks: list[Block] = [Bullets(sentences)] if sentences else []
    blocks.append(
        Section(
            "Side by side",
            "variants-side-by-side",
            [_overview(comparison), *_pictures(comparison, styles)],
        )
    )
    if comparison.differences:
        moves: list[Block] = [Columns(_flows(comparison, styles)), _fates(comparison, styles)]
        blocks.append(Section("Where rows move", "variants-moves", moves))
    return [
        *blocks,
        Section("Rules under each", "variants-rules", [_rules(comparison, shown, styles)]),
    ]


def _overview(comparison: VariantComparison) -> DataTable:
    leader = comparison.variants[0]
    differences = {found.variant: found for found in comparison.differences}
    header: list[Cell] = ["Variant", "Finds", "Driven by", "Agrees with itself"]
    header += [say("Agrees with ", code(leader.name)), "Map", "Variance explained"]
    header += ["Quantisation error", "Topographic error"]
    rows = []
    for variant in comparison.variants:
        view, difference = variant.view, differences.get(variant.name)
        row: list[Cell] = [
            code(variant.name),
            words.finding_text(variant),
            text.names(driver.variable for driver in variant.drivers),
            _index(variant.self_agreement),
            _index(difference.agreement if difference else None),
            "{}×{}".format(*view.lattice.shape),
            share_cell(view.explained_share),
            number_cell(view.quantisation_error),
            share_cell(view.topographic_error),
        ]
        rows.append(row)
    note = say(
        "Agreement is the adjusted Rand index: 1 for the same groups, 0 for chance. A variant's ",
        "agreement with itself, on resampled rows, is the yardstick for noise. A good map ",
        "explains much of the variance and has a low topographic error; the quantisation error is ",
        "in each variant's own scale. None of these says which preprocessing is right.",
    )
    return DataTable(header, rows, note, "variants")


def _pictures(comparison: VariantComparison, styles: Sequence[GroupStyle]) -> list[Columns]:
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


def _flows(comparison: VariantComparison, styles: Sequence[GroupStyle]) -> list[Figure]:
    leader, *others = comparison.variants
    return [
        Figure(
            f"variant-{place}-flows",
            f"From {leader.name} to {other.name}",
            _flows_chart(leader, other, difference, styles),
            say(
                *("Ribbons carry rows from their group under ", code(leader.name)),
                *(" (left) to their group under ", code(other.name), " (right). "),
                f"{text.percent(difference.moved_share)} change colour on the way.",
            ),
        )
        for place, (other, difference) in enumerate(
            zip(others, comparison.differences, strict=True), 2
        )
    ]


def _fates(comparison: VariantComparison, styles: Sequence[GroupStyle]) -> DataTable:
    names = [variant.name for variant in comparison.variants]
    rows = []
    for group, style in zip(comparison.groups, styles, strict=True):
        if not group.cluster.share:
            continue
        fates = {found.variant: words.fate_text(found) for found in group.counterparts}
        own = "a slice here" if group.is_slice else "found here"
        row: list[Cell] = [Swatch(style.colour, style.title), share_cell(group.cluster.share)]
        row += [fates.get(name, own) for name in names]
        rows.append([*row, code(group.cause.variable) if group.cause else ""])
    note = say(
        "A group holds where it is kept or only split further. Overlap is the share of rows in ",
        "either group that are in both. Lettered groups match none of the leading variant's.",
    )
    header: list[Cell] = ["Group", "Rows", *map(code, names), "Divided by"]
    return DataTable(header, rows, note, "variant-groups")


def _rules(
    comparison: VariantComparison, shown: ShownClusters | None, styles: Sequence[GroupStyle]
) -> DataTable:
    """Each group's rules together, so that a moved border shows."""
    leading = shown.groups if shown else {}
    rows: list[list[Cell]] = []
    clusters = [
        (variant, cluster)
        for variant in comparison.variants
        for cluster in variant.clusters
        if cluster.share
    ]
    for variant, cluster in sorted(clusters, key=lambda pair: pair[1].group):
        style, rule = styles[cluster.group], cluster.rule
        if variant.name == comparison.names[0] and cluster.node in leading:
            rule = leading[cluster.node].rule
        row: list[Cell] = [
            Swatch(style.colour, style.label),
            code(variant.name),
            share_cell(cluster.share),
        ]
        if rule is None:
            row += [NOT_MEASURED] * 3
        else:
            row += rule_cells(rule)
        rows.append(
            [*row, NOT_MEASURED if cluster.stability is None else stability_text(cluster.stability)]
        )
    note = say(
        "Stability is a group's overlap with its repeats in resampled rows. Rules of the leading ",
        f"variant are checked on all rows, and the others on a sample of up to {PATTERN_ROWS:,}.",
    )
    header = ["Group", "Variant", "Rows", *RULE_HEADER, "Stability"]
    return DataTable(header, rows, note, "variant-rules")


def _index(agreement: float | None) -> Cell:
    return NOT_MEASURED if agreement is None else Number(agreement, f"{agreement:z.2f}")


def _group_styles(comparison: VariantComparison, shown: ShownClusters | None) -> list[GroupStyle]:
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
    for place, colour in enumerate(pick_colours(hues, [style.colour for style in styles])):
        letter = chr(ord("A") + place % 26) + "′" * (place // 26)
        name = text.say(f"Group {letter}")
        styles.append(GroupStyle(letter, colour, name, name))
    return styles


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
                labels.append({"x": x + 2 * outward, "middle": middle, "label": style.label})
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
