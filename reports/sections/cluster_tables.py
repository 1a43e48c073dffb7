"""All the clusters at once: their means, what lies inside them, other counts, and their SQL."""

from collections.abc import Sequence

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Cell,
    Code,
    DataTable,
    Number,
    Paragraph,
    Section,
    count_cell,
    share_cell,
    variable_anchor,
)
from tablesurvey.reports.sections import groups
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import code, link, say
from tablesurvey.reports.words.clusters import is_steady
from tablesurvey.reports.words.rules import value_name
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.rules import MIN_GROUP, GroupMeans

MOST_MEANS, MOST_AMOUNTS = 10, 4
# The strongest shade is for a mean this many standard deviations from that of all rows.
FULL_HEAT = 1.5
# With more clusters than this, their names would leave no room for the figures.
MOST_NAMED = 4
# A value that is rarer than this in every cluster describes none of them.
LEAST_SHOWN_SHARE = 0.2
NOT_SHOWN = "–"


def segmentations(shown: ShownClusters) -> list[Block]:
    offered, n_leading = shown.clustering.segmentations, len(shown.hierarchy.clusters)
    if shown.clustering.verdict != "none" or not offered:
        return []
    rows: list[list[Cell]] = [
        [
            count_cell(each.n_segments),
            share_cell(each.explained, bar=True),
            Number(each.agreement, f"{each.agreement:z.2f}", each.agreement),
            text.strong("shown here")
            if each.n_segments == n_leading
            else code(f"--clusters {each.n_segments}"),
        ]
        for each in offered
    ]
    if shown.forced:
        choice = f"The report shows {n_leading}, on request."
    elif is_steady(shown):
        choice = f"The report shows {n_leading}, since more would add little or not be steady."
    else:
        choice = f"The report shows {n_leading}, but even that division is not steady."
    opening = say("No number of segments is the right one, so choose by use. ", choice)
    note = say(
        "“Explains” is the share of the variation that lies between the segments. Steadiness is "
        "how well they are found again with some rows left out (the adjusted Rand index): 1 for "
        "the same segments, 0 for chance."
    )
    table = DataTable(["Segments", "Explains", "Steadiness", "To get it"], rows, note, "segments")
    return [Section("How many segments", "segment-counts", [Paragraph(opening), table])]


def amounts(findings: Findings, shown: ShownClusters) -> list[GroupMeans]:
    """The columns whose sums are shared out. Numbers that name things have no sum."""
    codes = {choice.name for choice in findings.choices if choice.reason == "label"}
    return [m for m in shown.description.means if m.total_shares and m.column.name not in codes]


def heatmap(findings: Findings, shown: ShownClusters) -> list[Block]:
    means, summed = shown.description.means, amounts(findings, shown)
    if not means:
        return []
    nodes = [node.index for node in shown.hierarchy.clusters]
    places = [nodes.index(group.group) for group in shown.clusters]
    shares = [group.share for group in shown.clusters]

    def of_means(found: GroupMeans) -> list[Cell]:
        cells = (_mean(found, found.by_group[i], found.departures[i]) for i in places)
        return [_row_title(found), *cells, _mean(found, found.overall, 0)]

    def of_amount(found: GroupMeans) -> list[Cell]:
        parts = [found.total_shares[i] for i in places]
        cells = map(_amount, parts, shares)
        return [say("Share of total ", code(found.column.name)), *cells, share_cell(1)]

    sizes: list[Cell] = ["Share of the rows", *map(share_cell, shares), share_cell(1)]
    foremost = _foremost(means)
    others = [found for found in means if found not in foremost]
    first = [*map(of_means, foremost), sizes, *map(of_amount, summed[:MOST_AMOUNTS])]
    rows = [*first, *map(of_means, others), *map(of_amount, summed[MOST_AMOUNTS:])]
    titles = [
        shown.mention(group.group, brief=len(places) > MOST_NAMED) for group in shown.clusters
    ]
    header: list[Cell] = ["Variable", *titles, "All rows"]
    note = (
        f"A number's {'median' if findings.private else 'mean'}, or the share of rows that have a "
        "value. Orange is higher than in all rows, and blue lower."
    )
    if findings.private:
        header, rows = header[:-1], [row[:-1] for row in rows]
        note += f" Figures of under {MIN_GROUP} rows are left out, and so are shares of amounts."
    elif summed:
        note += (
            f" A share of a total is orange where it exceeds the {shown.noun}'s share of the rows."
        )
    table = DataTable(header, rows, say(note), "cluster-means", most_rows=len(first))
    return [Section(f"The {shown.noun}s side by side", "cluster-means", [table])]


def _foremost(means: Sequence[GroupMeans]) -> list[GroupMeans]:
    """The rows for the page: one for each variable but the first, and no share that repeats."""
    kept: list[GroupMeans] = []
    for found in means:
        is_first = found.column == means[0].column
        is_seen = any(
            found.column == row.column
            or (found.value is not None and found.by_group == row.by_group)
            for row in kept
        )
        is_rare = found.kind == "value" and max(x or 0 for x in found.by_group) < LEAST_SHOWN_SHARE
        if len(kept) < MOST_MEANS and (is_first or not is_seen) and not is_rare:
            kept.append(found)
    return kept


def _row_title(found: GroupMeans) -> text.Text:
    name = link(code(found.column.name), variable_anchor(found.column))
    if found.kind in ("mean", "median"):
        return name
    return say(
        name,
        " is missing" if found.kind == "missing" else f" = {value_name(found.column, found.value)}",
    )


def _mean(found: GroupMeans, x: float | None, departure: float) -> Cell:
    if x is None:
        return NOT_SHOWN
    shown = text.number(x) if found.kind in ("mean", "median") else text.percent(x)
    return Number(x, shown, heat=max(-1, min(1, departure / FULL_HEAT)))


def _amount(share: float, share_of_rows: float) -> Number:
    heat = (share - share_of_rows) / (abs(share) + share_of_rows or 1)
    return Number(share, text.percent(share), heat=round(heat, 2))


def interiors(shown: ShownClusters) -> list[Block]:
    restated = shown.description.restatement
    if not restated or not restated.interiors:
        return []
    level = shown.hierarchy.recommended + 1
    rows: list[list[Cell]] = [
        [
            shown.mention(part, level),
            *groups.summary_cells(shown.groups[part]),
            share_cell(shown.stability.by_node[part]),
        ]
        for interior in restated.interiors
        for part in sorted(interior.parts, key=shown.label)
    ]
    opening = "The next level of the tree divides them into the parts below."
    if not shown.forced:
        opening += " These are slices, and no sign of further clusters."
    inside = [
        say(f"Inside {shown.noun} {shown.label(each.node)}, the parts differ most in ", names, ".")
        for each in restated.interiors
        if (names := text.names(each.variables))
    ]
    header = ["Part", "Rows", "Share", *groups.RULE_HEADER, "Stability"]
    table = DataTable(header, rows, say(groups.RULE_NOTE), "cluster-parts")
    blocks: list[Block] = [Paragraph(text.join([opening, *inside])), table]
    return [Section(f"Inside the {shown.noun}s", "inside", blocks)]


def case_expression(shown: ShownClusters) -> list[Block]:
    found, sql = shown.description.decision_list, shown.sql
    if not found or not sql:
        return []
    rows = "every row" if found.agreement == 1 else f"{text.percent(found.agreement)} of all rows"
    opening = say(
        f"This expression gives every row exactly one {shown.noun}, even where values are missing. "
        f"It agrees with the survey's labels on {rows}."
    )
    listing = Code(sql, form="expression")
    return [Section(f"The {shown.noun}s in SQL", "cluster-sql", [Paragraph(opening), listing])]
