"""The clusters: the verdict, a card for each at every level, and the rows that fit none."""

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Box,
    Cell,
    DataTable,
    Details,
    Paragraph,
    Section,
    Swatch,
    share_cell,
)
from tablesurvey.reports.sections import cluster_tables, example_rows, groups
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import say
from tablesurvey.reports.words import clusters as words
from tablesurvey.reports.words.variants import code_warning
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import GroupDescription

# The table above the cards has every group's size and rule.
MOST_OPEN_CARDS = 3


def section(findings: Findings, shown: ShownClusters) -> Section:
    levels = [level for level in range(len(shown.hierarchy.levels)) if shown.described(level)]
    verdict = say(text.strong(words.short_verdict(shown)), ": ", words.verdict_meaning(shown))
    blocks: list[Block] = [Paragraph(text.join([verdict, words.levels_text(shown)]))]
    if (
        not isinstance(findings.variants, Skipped)
        and (first := findings.variants.variants[0]).codes
    ):
        blocks.append(Paragraph(code_warning(first), "warning"))
    if (restated := shown.description.restatement) and len(findings.choices) > 1:
        lead = text.strong(f"The {shown.noun}s simply follow")
        blocks.append(Paragraph(say(lead, " ", words.restatement_text(restated))))
    if findings.choices:
        influence = words.influence_text(findings.influence, shown.noun)
        blocks.append(Paragraph(say(influence, " ", text.link("See why", "preprocessing"), ".")))
    if shown.unknown_ids:
        unused = say("A name was not used: ", words.unknown_ids_text(shown))
        blocks.append(Paragraph(unused, "warning"))
    blocks += [
        *_unplaced(findings, shown),
        *(shown.level_box(level, [_summary(shown, level)]) for level in levels),
        *_folded("Other numbers of segments", cluster_tables.segmentations(shown)),
        *_folded(f"The parts inside the {shown.noun}s", cluster_tables.interiors(shown)),
        *_folded("One SQL expression that labels every row", cluster_tables.case_expression(shown)),
        *cluster_tables.heatmap(findings, shown),
        Section(
            f"The {shown.noun}s one by one",
            "cards",
            [_level(findings, shown, each) for each in levels],
        ),
        *example_rows.unusual(findings, shown),
    ]
    if shown.description.relevance:
        table = groups.relevance_table(shown.description, findings.extent.columns, "relevance")
        part = Section(f"What tells the {shown.noun}s apart", "relevance", [table])
        blocks += _folded(f"The variables, by how well they tell the {shown.noun}s apart", [part])
    return Section(f"{shown.noun.title()}s", "clusters", blocks)


def _folded(summary: str, blocks: list[Block]) -> list[Block]:
    return [Details(summary, blocks)] if blocks else []


def _unplaced(findings: Findings, shown: ShownClusters) -> list[Block]:
    n_rows = findings.profile.n_rows - sum(group.n_rows for group in shown.clusters)
    if n_hidden := len(shown.hierarchy.clusters) - len(shown.clusters):
        return [Paragraph(say(f"Too small to show: {text.count(n_hidden, shown.noun)}."), "note")]
    if n_rows < 0.5 or findings.private:
        return []
    note = f"In no {shown.noun}, for lack of any value to compare: {text.count(n_rows, 'row')}."
    return [Paragraph(say(note), "note")]


def _level(findings: Findings, shown: ShownClusters, level: int) -> Box:
    cards: list[Block] = [
        Box(
            "cluster",
            [_card(findings, shown, group, level)],
            {"node": group.group},
        )
        for group in shown.described(level)
    ]
    noun = shown.noun_at(level)
    if len(cards) > MOST_OPEN_CARDS + 1:
        rest = cards[MOST_OPEN_CARDS:]
        cards[MOST_OPEN_CARDS:] = _folded(f"The other {text.count(len(rest), noun)}", rest)
    return shown.level_box(level, [groups.colour_key("coloured", noun), *cards])


def _summary(shown: ShownClusters, level: int) -> DataTable:
    noun = shown.noun_at(level)
    header = [noun.title(), "Rows", "Share", *groups.RULE_HEADER, "Stability"]
    rows: list[list[Cell]] = [
        [
            shown.mention(group.group, level),
            *groups.summary_cells(group),
            share_cell(shown.stability.by_node[group.group]),
        ]
        for group in shown.described(level)
    ]
    note = (
        f"{groups.RULE_NOTE} Stability is how much of a {noun} is found again when the "
        "search is repeated with some rows left out "
        f"({text.count(shown.stability.n_resamples, 'time')})."
    )
    name = "clusters" if level == shown.hierarchy.recommended else f"clusters-level-{level + 1}"
    return DataTable(header, rows, say(note), name, most_rows=len(rows))


def _card(findings: Findings, shown: ShownClusters, group: GroupDescription, level: int) -> Section:
    node = group.group
    anchor = shown.anchor(node, level)
    facts = [("Stability", words.stability_text(shown.stability.by_node[node]))]
    if level == shown.hierarchy.recommended and shown.clustering.verdict != "none":
        place = [cluster.index for cluster in shown.hierarchy.clusters].index(node)
        depth = shown.clustering.separation[place]
        dip = f"{text.percent(depth)} fewer rows lie there" if depth else "none; it is only a slice"
        facts.append((f"Border with the nearest {shown.noun}", dip))
    key = f"cluster-{shown.label(node)}"
    if level != shown.hierarchy.recommended:
        key = f"level-{level + 1}-{key}"
    siblings = text.listing(map(shown.label, group.siblings))
    blocks: list[Block] = [
        *groups.card(group, shown.description, shown.colour(node), anchor, key, facts),
        *groups.evidence(
            group,
            f"Against the groups most like it ({siblings})",
            example_rows.typical(findings, shown, group),
        ),
    ]
    return Section(Swatch(shown.colour(node), shown.title(node)), anchor, blocks)
