"""Which variant to use, a column for each, and then the evidence on what differs."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Box,
    Bullets,
    Cell,
    Columns,
    DataTable,
    Details,
    Number,
    Paragraph,
    Section,
    Swatch,
    number_cell,
    share_cell,
)
from tablesurvey.reports.sections.groups import RULE_HEADER, rule_cells
from tablesurvey.reports.sections.variant_figures import (
    GroupStyle,
    flow_figures,
    group_styles,
    own_names,
    pictures,
)
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import code, say
from tablesurvey.reports.words import variant_advice as advice
from tablesurvey.reports.words import variants as words
from tablesurvey.reports.words.clusters import stability_text
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.variants.results import Variant, VariantComparison

NOT_MEASURED = "–"

# The role of a box whose table wraps its cells to fit the page, however many variants it has.
FITTED = "variant-table"
# A column lists no more groups; the table of groups has them all.
MAX_LISTED = 8


def section(
    comparison: VariantComparison, shown: ShownClusters | None, *, unfolded: bool = True
) -> Section:
    """The advice always shows. The columns do if `unfolded`, for a reader who chose variants."""
    blocks: list[Block] = [Paragraph(advice.advice_text(comparison))]
    if shortfalls := advice.shortfall_texts(comparison):
        blocks.append(Bullets(shortfalls))
    blocks += [Paragraph(words.failure_text(failed), "warning") for failed in comparison.failed]
    blocks.append(Paragraph(advice.next_step_text(comparison), "note"))
    if comparison.conclusion != "alone" or comparison.failed:
        styles = group_styles(comparison, shown)
        main, evidence = _differences(comparison, styles), _evidence(comparison, styles)
        if unfolded:
            blocks += [*main, Details("Pictures, rules, and where rows move", evidence)]
        else:
            blocks.append(Details("The variants side by side", [*main, *evidence]))
    return Section("Variants", words.ANCHOR, blocks)


def _differences(comparison: VariantComparison, styles: Sequence[GroupStyle]) -> list[Block]:
    labels = [style.mention for style in styles]
    sentences = [words.difference_text(comparison, d, labels) for d in comparison.differences]
    blocks: list[Block] = [Box(FITTED, [_side_by_side(comparison, styles)])]
    blocks.append(Paragraph(words.conclusion_text(comparison)))
    return [*blocks, Bullets(sentences)] if sentences else blocks


def _evidence(comparison: VariantComparison, styles: Sequence[GroupStyle]) -> list[Block]:
    drawn: list[Block] = [*pictures(comparison, styles), Box(FITTED, [_figures(comparison)])]
    blocks: list[Block] = [Section("Pictures of each", "variants-side-by-side", drawn)]
    if comparison.differences:
        sentences = words.group_texts(comparison, [style.mention for style in styles])
        moves: list[Block] = [Bullets(sentences)] if sentences else []
        moves += [
            Columns(flow_figures(comparison, styles)),
            Box(FITTED, [_fates(comparison, styles)]),
        ]
        blocks.append(Section("Where rows move", "variants-moves", moves))
    return [*blocks, Section("Rules under each", "variants-rules", [_rules(comparison, styles)])]


def _side_by_side(comparison: VariantComparison, styles: Sequence[GroupStyle]) -> DataTable:
    """A column for each variant. Its figures are text, so that the columns stay flush left."""
    variants, faults = comparison.variants, comparison.advice.shortfalls
    agreements = [NOT_MEASURED, *(advice.score(d.agreement) for d in comparison.differences)]
    groups = [_group_cells(variant, styles, len(variants[0].clusters)) for variant in variants]
    rows: list[Sequence[Cell]] = [
        ["Advice", *(advice.verdict_label(comparison, place) for place in range(len(variants)))],
        ["What it does", *map(advice.action_text, variants)],
        ["Finds", *map(words.finding_text, variants)],
        *(
            ["" if place else "Groups, with their share of rows", *cells]
            for place, cells in enumerate(zip_longest(*groups, fillvalue=""))
        ),
        ["What divides them", *(_dividers(variant) for variant in variants)],
        ["Rest on a code or outliers", *map(advice.basis_text, variants, faults)],
        ["Steadiness", *(advice.score(variant.steadiness) for variant in variants)],
        ["Rule fit", *(advice.score(variant.rule_fit) for variant in variants)],
        [say("Agrees with ", code(variants[0].name)), *agreements],
    ]
    note = say(
        "Steadiness is how well three resamples of the rows agree with each other on the groups, ",
        "and rule fit how well a short rule picks out each group. For these and for ",
        "agreement, 1 is perfect and 0 is none. Groups that share most of their rows have one ",
        "label and colour.",
    )
    return DataTable(["", *(code(variant.name) for variant in variants)], rows, note)


def _group_cells(variant: Variant, styles: Sequence[GroupStyle], n_leading: int) -> list[Cell]:
    """A lettered group is named as it is here, since its match may be only half the same rows."""
    names = own_names(variant)
    cells: list[Cell] = []
    for cluster in sorted((c for c in variant.clusters if c.share), key=lambda c: -c.share):
        style, name = styles[cluster.group], names.get(cluster.group)
        title = f"{style.label} · {name}" if name and cluster.group >= n_leading else style.title
        cells.append(Swatch(style.colour, say(title, f" ({text.percent(cluster.share)})")))
    if len(cells) <= MAX_LISTED:
        return cells
    return [*cells[: MAX_LISTED - 1], f"{len(cells) - MAX_LISTED + 1} more"]


def _dividers(variant: Variant) -> Cell:
    return text.names(driver.variable for driver in variant.drivers) or NOT_MEASURED


def _figures(comparison: VariantComparison) -> DataTable:
    agreements = [None, *(found.agreement for found in comparison.differences)]
    header: list[Cell] = ["Variant", "Finds", "Driven by", "Steadiness", "Rule fit"]
    header += [say("Agrees with ", code(comparison.variants[0].name)), "Map", "Variance explained"]
    header += ["Quantisation error", "Topographic error"]
    rows = []
    for variant, agreement in zip(comparison.variants, agreements, strict=True):
        view = variant.view
        row: list[Cell] = [
            code(variant.name),
            words.finding_text(variant),
            _dividers(variant),
            *map(_index, (variant.steadiness, variant.rule_fit, agreement)),
            "{}×{}".format(*view.lattice.shape),
            share_cell(view.explained_share),
            number_cell(view.quantisation_error),
            share_cell(view.topographic_error),
        ]
        rows.append(row)
    note = say(
        "Steadiness and agreement are adjusted Rand indices: 1 for the same groups, 0 for chance. ",
        "Rule fit is the mean F1 score of the rules below. A good map explains much of the ",
        "variance and has a low topographic error; the quantisation error is in each variant's ",
        "own scale.",
    )
    return DataTable(header, rows, note, "variants")


def _fates(comparison: VariantComparison, styles: Sequence[GroupStyle]) -> DataTable:
    names = [variant.name for variant in comparison.variants]
    causes = defaultdict(set)
    for cause in filter(None, (difference.cause for difference in comparison.differences)):
        for place in cause.groups if cause.effect == "loses" else ():
            causes[cause.variant, place].add(cause.variable)
    rows = []
    for group, style in zip(comparison.groups, styles, strict=True):
        if not group.cluster.share:
            continue
        fates = {found.variant: words.fate_text(found) for found in group.counterparts}
        own = "a slice here" if group.is_slice else "found here"
        row: list[Cell] = [Swatch(style.colour, style.title), share_cell(group.cluster.share)]
        row += [fates.get(name, own) for name in names]
        rows.append([*row, text.names(sorted(causes[group.variant, group.cluster.group]))])
    note = say(
        "A group holds where it is kept or only split further. Overlap is the share of rows in ",
        "either group that are in both. Lettered groups match none of the leading variant's. ",
        "The last column names a variable only where a refit without it lost the group.",
    )
    header: list[Cell] = ["Group", "Rows", *map(code, names), "Gone without"]
    return DataTable(header, rows, note, "variant-groups")


def _rules(comparison: VariantComparison, styles: Sequence[GroupStyle]) -> DataTable:
    """Each group's rules together, so that a moved border shows."""
    rows: list[list[Cell]] = []
    clusters = [
        (variant, cluster)
        for variant in comparison.variants
        for cluster in variant.clusters
        if cluster.share
    ]
    for variant, cluster in sorted(clusters, key=lambda pair: pair[1].group):
        style, rule = styles[cluster.group], cluster.rule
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
        f"For a fair comparison, every rule here is from a quick search of up to {PATTERN_ROWS:,} ",
        "rows, so the leading variant's may differ from those above. Stability is a group's ",
        "overlap with its repeats in resampled rows. It reads higher where there are fewer ",
        "resamples, so compare variants by their steadiness.",
    )
    header = ["Group", "Variant", "Rows", *RULE_HEADER, "Stability"]
    return DataTable(header, rows, note, "variant-rules")


def _index(agreement: float | None) -> Cell:
    return NOT_MEASURED if agreement is None else Number(agreement, f"{agreement:z.2f}")
