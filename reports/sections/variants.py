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
from tablesurvey.reports.sections.naming import ShownClusters, shown_clusters
from tablesurvey.reports.sections.variant_pictures import (
    Look,
    choose_looks,
    flows_chart,
    variant_map,
    variant_projection,
)
from tablesurvey.reports.text import Text, code, say
from tablesurvey.reports.words import variants as words
from tablesurvey.reports.words.clusters import steadiness
from tablesurvey.reports.words.rules import rule_text
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.variants.results import Variant, VariantComparison

TITLE = "Preprocessings"
NOT_MEASURED = "–"


def section(findings: Findings) -> Section | None:
    """None where no variant has a result, for a reason that the section on clusters gives."""
    comparison = findings.variants
    if isinstance(comparison, Skipped):
        return None
    blocks: list[Block] = [Paragraph(words.conclusion_text(comparison))]
    blocks += [Paragraph(words.failure_text(failed), "warning") for failed in comparison.failed]
    if comparison.conclusion != "alone" or comparison.failed:
        named = shown_clusters(findings)
        blocks += _evidence(comparison, named, choose_looks(comparison, named))
    return Section(TITLE, words.ANCHOR, [*blocks, Paragraph(words.advice_text(comparison), "note")])


def _evidence(
    comparison: VariantComparison, named: ShownClusters | Skipped, looks: Sequence[Look]
) -> list[Block]:
    sentences = words.group_texts(comparison, [look.mention for look in looks])
    sentences += [words.difference_text(comparison, found) for found in comparison.differences]
    pictures = [
        Columns(_projections(comparison, looks)),
        Columns(_maps(comparison, looks)),
    ]
    blocks: list[Block] = [Bullets(sentences)] if sentences else []
    blocks.append(
        Section("Side by side", "variants-side-by-side", [_overview(comparison), *pictures])
    )
    if comparison.differences:
        moves: list[Block] = [Columns(_flows(comparison, looks)), _fates(comparison, looks)]
        blocks.append(Section("Where rows move", "variants-moves", moves))
    return [
        *blocks,
        Section("Rules under each", "variants-rules", [_rules(comparison, named, looks)]),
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


def _projections(comparison: VariantComparison, looks: Sequence[Look]) -> list[Figure]:
    return [
        Figure(
            f"variant-{place}-projection",
            f"Rows under {variant.name}",
            variant_projection(variant, looks),
            _projection_caption(variant),
        )
        for place, variant in enumerate(comparison.variants, 1)
    ]


def _projection_caption(variant: Variant) -> Text:
    shown = text.percent(min(1.0, sum(variant.view.projection.scree[:2])))
    return say(f"Near rows are alike. The two axes show {shown} of the variation.")


def _maps(comparison: VariantComparison, looks: Sequence[Look]) -> list[Figure]:
    caption = say("Each cell stands for like rows. Matching groups have one colour throughout.")
    return [
        Figure(
            f"variant-{place}-map",
            f"Map under {variant.name}",
            variant_map(variant, looks),
            caption,
        )
        for place, variant in enumerate(comparison.variants, 1)
    ]


def _flows(comparison: VariantComparison, looks: Sequence[Look]) -> list[Figure]:
    leader, *others = comparison.variants
    return [
        Figure(
            f"variant-{place}-flows",
            f"From {leader.name} to {other.name}",
            flows_chart(leader, other, difference, looks),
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


def _fates(comparison: VariantComparison, looks: Sequence[Look]) -> DataTable:
    names = [variant.name for variant in comparison.variants]
    rows = []
    for group, look in zip(comparison.groups, looks, strict=True):
        if not group.cluster.share:
            continue
        fates = {found.variant: words.fate_text(found) for found in group.counterparts}
        own = "a slice here" if group.is_slice else "found here"
        row: list[Cell] = [Swatch(look.colour, look.title), share_cell(group.cluster.share)]
        row += [fates.get(name, own) for name in names]
        rows.append([*row, code(group.cause.variable) if group.cause else ""])
    note = say(
        "A group holds where it is kept or only split further. Overlap is the share of rows in ",
        "either group that are in both. Lettered groups match none of the leading variant's.",
    )
    header: list[Cell] = ["Group", "Rows", *map(code, names), "Divided by"]
    return DataTable(header, rows, note, "variant-groups")


def _rules(
    comparison: VariantComparison, named: ShownClusters | Skipped, looks: Sequence[Look]
) -> DataTable:
    """Each group's rules together, so that a moved border shows."""
    leading = {} if isinstance(named, Skipped) else named.groups
    rows: list[list[Cell]] = []
    clusters = [
        (variant, cluster)
        for variant in comparison.variants
        for cluster in variant.clusters
        if cluster.share
    ]
    for variant, cluster in sorted(clusters, key=lambda pair: pair[1].group):
        look, rule = looks[cluster.group], cluster.rule
        if variant.name == comparison.names[0] and cluster.node in leading:
            rule = leading[cluster.node].rule
        row: list[Cell] = [
            Swatch(look.colour, look.label),
            code(variant.name),
            share_cell(cluster.share),
        ]
        if rule is None:
            row += [NOT_MEASURED] * 3
        else:
            row += [rule_text(rule), share_cell(rule.t), share_cell(rule.d)]
        rows.append(
            [*row, NOT_MEASURED if cluster.stability is None else steadiness(cluster.stability)]
        )
    note = say(
        "Stability is a group's overlap with its repeats in resampled rows. Rules of the leading ",
        f"variant are checked on all rows, and the others on a sample of up to {PATTERN_ROWS:,}.",
    )
    header = ["Group", "Variant", "Rows", "Rule", "Covers", "Right", "Stability"]
    return DataTable(header, rows, note, "variant-rules")


def _index(agreement: float | None) -> Cell:
    return NOT_MEASURED if agreement is None else Number(agreement, f"{agreement:z.2f}")
