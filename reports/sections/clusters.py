"""The clusters: the verdict, a card for each at every level, and the rows that fit none."""

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Box,
    Cell,
    DataTable,
    Paragraph,
    Section,
    Swatch,
    share_cell,
)
from tablesurvey.reports.sections import cluster_tables, example_rows, groups
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import say
from tablesurvey.reports.words import clusters as words
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.rules import GroupDescription

# Cards beyond this many stay out of the .qmd, to keep Quarto quick.
MOST_WRITTEN_CARDS = 8


def section(findings: Findings, shown: ShownClusters) -> Section:
    levels = [_level(findings, shown, level) for level in range(len(shown.hierarchy.levels))]
    verdict = say(text.strong(words.short_verdict(shown)), ": ", words.verdict_meaning(shown))
    blocks: list[Block] = [Paragraph(text.join([verdict, words.levels_text(shown)]))]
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
        *cluster_tables.segmentations(shown),
        *cluster_tables.heatmap(findings, shown),
        *cluster_tables.interiors(shown),
        Section(f"The {shown.noun}s one by one", "cards", [level for level in levels if level]),
        *cluster_tables.case_expression(shown),
        *example_rows.unusual(findings, shown),
    ]
    if shown.description.relevance:
        table = groups.relevance_table(shown.description, findings.extent.columns, "relevance")
        blocks.append(Section(f"What tells the {shown.noun}s apart", "relevance", [table]))
    return Section(f"{shown.noun.title()}s", "clusters", blocks)


def _unplaced(findings: Findings, shown: ShownClusters) -> list[Block]:
    n_rows = findings.profile.n_rows - sum(group.n_rows for group in shown.clusters)
    if n_hidden := len(shown.hierarchy.clusters) - len(shown.clusters):
        return [Paragraph(say(f"Too small to show: {text.count(n_hidden, shown.noun)}."), "note")]
    if n_rows < 0.5 or findings.private:
        return []
    note = f"In no {shown.noun}, for lack of any value to compare: {text.count(n_rows, 'row')}."
    return [Paragraph(say(note), "note")]


def _level(findings: Findings, shown: ShownClusters, level: int) -> Box | None:
    described = shown.described(level)
    if not described:
        return None
    cards = [
        Box(
            "cluster",
            [_card(findings, shown, group, level)],
            {"node": group.group},
            bulk=place >= MOST_WRITTEN_CARDS,
        )
        for place, group in enumerate(described)
    ]
    blocks: list[Block] = [
        _summary(shown, level),
        groups.colour_key("coloured", shown.noun_at(level)),
        *cards,
    ]
    return shown.level_box(level, blocks)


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
        f"{groups.RULE_NOTE} Stability is how much of a {noun} comes back when the "
        "whole method, scaling included, is repeated on resampled rows "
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
        dip = f"rows thin out by {text.percent(depth)}" if depth else "none, so it is only a slice"
        facts.append((f"Dip to the nearest {shown.noun}", dip))
    siblings = text.listing(map(shown.label, group.siblings))
    blocks: list[Block] = [
        *groups.card(group, shown.description, shown.colour(node), anchor, facts),
        *example_rows.typical(findings, shown, group),
        *groups.evidence(group, f"Against its siblings in the tree ({siblings})"),
    ]
    return Section(Swatch(shown.colour(node), shown.title(node)), anchor, blocks)
