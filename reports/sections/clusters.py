"""The clusters: the verdict, a card for each at every level, and the rows that fit none."""

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Box,
    Cell,
    DataTable,
    Details,
    Facts,
    Number,
    Paragraph,
    Section,
    Swatch,
    count_cell,
    plain,
    share_cell,
    value_cell,
)
from tablesurvey.reports.sections import groups
from tablesurvey.reports.sections.naming import ShownClusters
from tablesurvey.reports.text import code, say
from tablesurvey.reports.words.clusters import steadiness, verdict_text
from tablesurvey.tasks.clusters.results import OddValue
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import GroupDescription

MOST_TYPICAL_COLUMNS = 8
# Cards beyond this many stay out of the .qmd, to keep Quarto quick.
MOST_WRITTEN_CARDS = 8


def section(findings: Findings, named: ShownClusters | Skipped) -> Section:
    if isinstance(named, Skipped):
        return Section("Clusters", "clusters", [Paragraph(say(named.reason))])
    levels = [_level(named, level) for level in range(len(named.hierarchy.levels))]
    blocks: list[Block] = [
        Paragraph(verdict_text(named.clustering)),
        *_unplaced(findings, named),
        *(level for level in levels if level),
        *_unusual(findings, named),
    ]
    if named.description.relevance:
        grid = groups.relevance_grid(named.description, findings.extent.columns, "relevance")
        blocks.append(Section(f"What tells the {named.noun}s apart", "relevance", [grid]))
    return Section(f"{named.noun.title()}s", "clusters", blocks)


def _unplaced(findings: Findings, named: ShownClusters) -> list[Block]:
    n_rows = findings.profile.n_rows - sum(group.n_rows for group in named.clusters)
    if n_hidden := len(named.hierarchy.clusters) - len(named.clusters):
        return [Paragraph(say(f"Too small to show: {text.count(n_hidden, named.noun)}."), "note")]
    if n_rows < 0.5 or findings.private:
        return []
    note = f"In no {named.noun}, for lack of any value to compare: {text.count(n_rows, 'row')}."
    return [Paragraph(say(note), "note")]


def _level(named: ShownClusters, level: int) -> Box | None:
    described = named.described(level)
    if not described:
        return None
    recommended = level == named.hierarchy.recommended
    cards = [
        Box(
            "cluster",
            [_card(named, group, level)],
            {"node": group.group},
            bulk=place >= MOST_WRITTEN_CARDS,
        )
        for place, group in enumerate(described)
    ]
    key = (
        f"In the small charts, coloured bars are the {named.noun}'s rows and grey bars all rows, "
        "each as shares of their own total."
    )
    blocks: list[Block] = [_summary(named, level), Paragraph(say(key), "note"), *cards]
    role = "level" if recommended else "other-level"
    return Box(role, blocks, {"level": level}, bulk=not recommended)


def _summary(named: ShownClusters, level: int) -> DataTable:
    header = [named.noun.title(), "Rows", "Share", *groups.RULE_HEADER, "Stability"]
    rows: list[list[Cell]] = [
        [
            named.mention(group.group, level),
            count_cell(group.n_rows),
            share_cell(group.share, bar=True),
            *groups.rule_cells(group.rule),
            share_cell(named.stability.by_node[group.group]),
        ]
        for group in named.described(level)
    ]
    note = (
        f"{groups.RULE_NOTE} Stability is how much of a {named.noun} comes back when the "
        "search is repeated on resampled rows "
        f"({text.count(named.stability.n_resamples, 'time')})."
    )
    name = "clusters" if level == named.hierarchy.recommended else f"clusters-level-{level + 1}"
    return DataTable(header, rows, say(note), name, most_rows=len(rows))


def _card(named: ShownClusters, group: GroupDescription, level: int) -> Section:
    node = group.group
    anchor = named.anchor(node, level)
    facts = [("Rows", f"{text.count(group.n_rows)} ({text.percent(group.share)})")]
    facts.append(("Stability", steadiness(named.stability.by_node[node])))
    if level == named.hierarchy.recommended and named.clustering.verdict != "none":
        place = [cluster.index for cluster in named.hierarchy.clusters].index(node)
        if depth := named.clustering.separation[place]:
            facts.append(("Gap to the nearest cluster", f"rows thin out by {text.percent(depth)}"))
    siblings = text.listing(map(named.label, group.siblings))
    blocks: list[Block] = [
        Facts(facts),
        *groups.rule_blocks(group.rule),
        *groups.trait_blocks(group, named.description, named.colour(node), anchor),
        *_typical(named, group),
    ]
    if evidence := groups.evidence(group, f"Against its siblings in the tree ({siblings})"):
        blocks.append(Details("More rules, and the evidence", evidence))
    return Section(Swatch(named.colour(node), named.title(node)), anchor, blocks)


def _typical(named: ShownClusters, group: GroupDescription) -> list[Block]:
    typical = [row for row in named.labels.typical if row.node == group.group]
    if not typical:
        return []
    present = [name for name, _ in typical[0].values]
    telling = [trait.column.name for trait in group.traits if trait.column.name in present]
    chosen = list(dict.fromkeys(telling + present))[:MOST_TYPICAL_COLUMNS]
    names = [name for name in present if name in chosen]
    rows = [
        [f"Row {row.row + 1:,}", *(value_cell(dict(row.values)[name]) for name in names)]
        for row in typical
    ]
    return [DataTable(["Typical rows", *names], rows)]


def _unusual(findings: Findings, named: ShownClusters) -> list[Block]:
    labels = named.labels
    if not labels.n_unusual:
        return []
    sentence = (
        f"{text.count(labels.n_unusual, 'row lies', 'rows lie')} far from every {named.noun}. "
        "Such rows may be errors, or rare cases worth a look."
    )
    blocks: list[Block] = [Paragraph(say(sentence))]
    rows: list[list[Cell]] = [
        [
            count_cell(row.row + 1),
            named.mention(named.linked[row.leaf]["cluster"]),
            Number(row.distance, text.number(row.distance)),
            text.join(map(_odd_value, row.values), "; "),
        ]
        for row in labels.unusual
    ]
    if rows:
        header = ["Row", f"Nearest {named.noun}", "Distance", "What makes it unusual"]
        note = say(
            "The farthest come first; ordinary rows lie within a distance of 1. "
            "Rows are numbered from 1, below the header."
        )
        blocks.append(DataTable(header, rows, note, "unusual-rows", most_rows=10))
    return [Section("Unusual rows", "unusual", blocks)]


def _odd_value(odd: OddValue) -> text.Text:
    usual = text.number(odd.usual) if isinstance(odd.usual, float) else text.value(odd.usual)
    return say(
        code(odd.name),
        f" is {'missing' if odd.value is None else plain(value_cell(odd.value))} (usually {usual})",
    )
