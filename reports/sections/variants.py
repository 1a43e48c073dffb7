"""The preprocessings side by side, and what their differences mean."""

from collections.abc import Sequence

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Bullets,
    Cell,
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
from tablesurvey.reports.sections.map_figures import projected_share, projection_chart, units_chart
from tablesurvey.reports.sections.variant_figures import (
    HEIGHT,
    WIDTH,
    GroupStyle,
    flows_chart,
    group_styles,
    variant_nodes,
)
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import code, say
from tablesurvey.reports.words import variants as words
from tablesurvey.reports.words.clusters import stability_text
from tablesurvey.reports.words.rules import rule_text
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.variants.results import VariantComparison

NOT_MEASURED = "–"


def section(comparison: VariantComparison, shown: ShownClusters | None) -> Section:
    blocks: list[Block] = [Paragraph(words.conclusion_text(comparison))]
    blocks += [Paragraph(words.failure_text(failed), "warning") for failed in comparison.failed]
    if comparison.conclusion != "alone" or comparison.failed:
        blocks += _evidence(comparison, shown, group_styles(comparison, shown))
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
        view, nodes = variant.view, variant_nodes(variant, styles)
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
            flows_chart(leader, other, difference, styles),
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
            row += [rule_text(rule), share_cell(rule.t), share_cell(rule.d)]
        rows.append(
            [*row, NOT_MEASURED if cluster.stability is None else stability_text(cluster.stability)]
        )
    note = say(
        "Stability is a group's overlap with its repeats in resampled rows. Rules of the leading ",
        f"variant are checked on all rows, and the others on a sample of up to {PATTERN_ROWS:,}.",
    )
    header = ["Group", "Variant", "Rows", "Rule", "Covers", "Right", "Stability"]
    return DataTable(header, rows, note, "variant-rules")


def _index(agreement: float | None) -> Cell:
    return NOT_MEASURED if agreement is None else Number(agreement, f"{agreement:z.2f}")
