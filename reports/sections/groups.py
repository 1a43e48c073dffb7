"""The inside of a card, for a cluster and for a class alike."""

from collections.abc import Sequence

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Box,
    Cell,
    Code,
    DataTable,
    Details,
    Facts,
    Figure,
    Number,
    Paragraph,
    count_cell,
    number_cell,
    share_cell,
    variable_anchor,
)
from tablesurvey.reports.sections.distributions import (
    NARROW,
    bar_chart,
    from_distribution,
    from_trait,
    one_part,
)
from tablesurvey.reports.text import code, link, say
from tablesurvey.reports.words.rules import NO_RULE, fit_text, rule_text, trait_text
from tablesurvey.tasks.rules import Description, GroupDescription, Rule
from tablesurvey.tasks.table import Column

MOST_TRAITS = 4
MOST_RELEVANT = 12
RULE_HEADER = ["Rule", "Catches", "Precision"]
RULE_NOTE = (
    "A rule catches a share of the group's rows. Its precision is the share of the rows it matches "
    "that are in the group."
)


def rule_cells(rule: Rule) -> list[Cell]:
    return [rule_text(rule), share_cell(rule.t), share_cell(rule.d)]


def summary_cells(group: GroupDescription) -> list[Cell]:
    cells: list[Cell] = (
        ["None stands out", "", ""] if group.has_weak_rule else rule_cells(group.rule)
    )
    return [count_cell(group.n_rows), share_cell(group.share, bar=True), *cells]


def colour_key(colour: str, noun: str) -> Paragraph:
    key = f"In the small charts, {colour} bars are the {noun}'s rows and grey bars all rows, "
    return Paragraph(say(key, "each as shares of their own total."), "note")


def card(
    group: GroupDescription,
    description: Description,
    colour: str,
    anchor: str,
    key: str,
    facts: Sequence[tuple[str, str]] = (),
) -> list[Block]:
    """A group's size and further `facts`, its rule and its traits, under keys from `key`."""
    size = "Rows", text.count_and_share(group.n_rows, group.share)
    traits = _trait_blocks(group, description, colour, anchor, key)
    return [Facts([size, *facts]), *_rule_blocks(group), *traits]


def _rule_blocks(group: GroupDescription) -> list[Block]:
    rule = group.rule
    if group.has_weak_rule:
        return [Paragraph(say(NO_RULE), "warning")]
    sentence = say(text.strong("Rule: "), rule_text(rule), ". ", fit_text(rule))
    return [Paragraph(sentence, "warning" if rule.fits_poorly else "plain"), Code(rule.sql)]


def _trait_blocks(
    group: GroupDescription, description: Description, colour: str, anchor: str, key: str
) -> list[Block]:
    """The variables that set a group apart, each drawn against all rows."""
    distributions = {each.column.key: each for each in description.distributions}
    n_others = group.rule.n_intruding + group.rule.n_excluded
    figures: list[Block] = []
    for trait in group.traits[:MOST_TRAITS]:
        distribution = distributions.get(trait.column.key)
        if distribution and (trait.share is None or trait.value in distribution.values):
            bars = from_distribution(distribution, group.parts, NARROW, trait.value)
        else:
            bars = from_trait(trait, group.n_rows, n_others)
        if bars:
            chart = bar_chart(bars, one_part(colour, alone=True), NARROW)
            name, title = f"{anchor}-{trait.column.key}", trait.column.name
            figures.append(Figure(name, title, chart, trait_text(trait), f"{key}-{title}"))
    return [Box("traits", figures, bulk=True)] if figures else []


def evidence(
    group: GroupDescription, against_parent: str = "", rows: Sequence[Block] = ()
) -> list[Block]:
    """Any typical `rows`, the other rules, the confusion matrix and the ranked variables."""
    tables = [
        *rows,
        _other_rules(group, against_parent),
        _confusion(group.rule) if group.rule.conditions else None,
        _ranked_traits(group) if group.traits else None,
    ]
    kept = [table for table in tables if table]
    summary = "Typical rows, more rules and the evidence" if rows else "More rules and the evidence"
    return [Details(summary, kept)] if kept else []


def relevance_table(description: Description, columns: Sequence[Column], name: str) -> DataTable:
    anchors = {column.name: variable_anchor(column) for column in columns}
    header = ["Variable", "Explains", "Information gain", "Gain ratio", "Gini", "Chi-square"]
    rows: list[list[Cell]] = [
        [
            link(code(each.variable), anchors[each.variable]),
            share_cell(each.uncertainty, bar=True),
            *map(_fixed, (each.information_gain, each.gain_ratio, each.gini)),
            number_cell(each.chi_square),
        ]
        for each in description.relevance
    ]
    note = say(
        "“Explains” is the share of the doubt about a row's group that goes once you know this "
        "variable (the uncertainty coefficient). Information gain is the same in bits, and gain "
        "ratio divides it by the variable's own variety. Gini is the fall in the chance of a "
        "wrong guess. Chi-square grows with the distance from no relation. A variable with very "
        "many values scores high by chance, and is ranked lower for it."
    )
    return DataTable(header, rows, note, name, MOST_RELEVANT)


def _fixed(x: float) -> Number:
    return Number(x, f"{x:.3f}")


def _other_rules(group: GroupDescription, against_parent: str) -> DataTable | None:
    kinds = [
        ("The best, but too weak to be a finding", group.rule if group.has_weak_rule else None),
        (against_parent, group.parent_rule),
        ("Catches nearly all (characterising)", group.characterising),
        ("Nearly always right (differentiating)", group.differentiating),
        *(("One variable", rule) for rule in group.single_rules if rule != group.rule),
    ]
    rows = [
        [kind, *rule_cells(rule), code(rule.sql)]
        for kind, rule in kinds
        if rule and rule.conditions
    ]
    return (
        DataTable(
            ["Other rules", *RULE_HEADER, "SQL"],
            rows,
            say(RULE_NOTE, " The textbook calls these t and d."),
        )
        if rows
        else None
    )


def _confusion(rule: Rule) -> DataTable:
    scores = f"Its accuracy (s1) is {rule.s1:.2f}, catches times precision (s2) {rule.s2:.2f}, and "
    scores += f"its overlap with the group (s3) {rule.s3:.2f}"
    return DataTable(
        ["Rows", "In the group", "Outside it"],
        [
            ["The rule holds", count_cell(rule.n_covered), count_cell(rule.n_intruding)],
            ["The rule fails", count_cell(rule.n_missed), count_cell(rule.n_excluded)],
        ],
        say(f"The rule's confusion matrix. {scores}; 1 is perfect."),
    )


def _ranked_traits(group: GroupDescription) -> DataTable:
    rows: list[list[Cell]] = [
        [trait_text(trait), share_cell(trait.separation, bar=True)] for trait in group.traits
    ]
    note = say(
        "Separation is the most by which a range, or a few values together, is commoner here "
        "than in the other rows."
    )
    return DataTable(["What sets it apart", "Separation"], rows, note)
