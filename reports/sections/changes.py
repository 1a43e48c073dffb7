"""The section that opens a later version's report: what changed, and the evidence."""

from collections.abc import Iterator, Sequence

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    ACCENT,
    GREY,
    Block,
    Bullets,
    Cell,
    Chart,
    Columns,
    DataTable,
    Details,
    Figure,
    Item,
    Number,
    Paragraph,
    Section,
    Swatch,
    count_cell,
    share_cell,
)
from tablesurvey.reports.text import link, percent, say
from tablesurvey.reports.words.changes import change_text, summary_text
from tablesurvey.reports.words.cluster_changes import cluster_name
from tablesurvey.tasks.drift import Change, Changes
from tablesurvey.tasks.drift import results as facts
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped

MAX_ITEMS = 20
MAX_FIGURES = 6
MAX_BARS = 6
MEANING = (
    "An alarm means that the data is probably broken; a note, that the world moved. "
    "A change is listed only if it is both clear of chance and large enough to matter."
)
BOX_CAPTION = (
    "A box holds the middle half of the values, a line nine in ten; the tick is the median."
)
# A label, then its share before and now.
Bar = tuple[str, float, float]


def section(findings: Findings) -> Section | None:
    changes = findings.changes
    if isinstance(changes, Skipped):
        return None
    blocks: list[Block] = [Paragraph(summary_text(changes))]
    if changes.entries:
        items = [_item(change) for change in changes.entries]
        blocks += [Bullets(items[:MAX_ITEMS]), Paragraph(say(MEANING), "note")]
    figures = [*_figures(changes)]
    blocks += [Columns(figures[place : place + 2]) for place in range(0, len(figures), 2)]
    if changes.clusters:
        blocks.append(Section("Clusters, then and now", "changes-clusters", [_clusters(changes)]))
    if changes.entries:
        blocks.append(Details(f"All {len(changes.entries)} as a table", [_entries(changes)]))
    return Section(f"What changed since {changes.baseline}", "changes", blocks)


def _item(change: Change) -> Item:
    if change.severity == "alarm":
        return Item("Alarm", change_text(change), "warning")
    return Item("Note", change_text(change), "note")


def _entries(changes: Changes) -> DataTable:
    rows: list[list[Cell]] = [
        [change.severity, change.kind, text.names(change.variables), change_text(change)]
        for change in changes.entries
    ]
    header = ["Severity", "Kind", "Variables", "What changed"]
    return DataTable(header, rows, name="changes", most_rows=10 * MAX_ITEMS)


def _clusters(changes: Changes) -> DataTable:
    rows: list[list[Cell]] = []
    for move in changes.clusters:
        cluster, step = move.cluster, move.share_after - move.share_before
        label = link(f"{cluster.id} · {cluster_name(cluster)}", f"cluster-{cluster.id}")
        points = f"{100 * step:+.1f}" if abs(step) >= 0.0005 else "0.0"
        if not (move.share_before and move.share_after):
            points = "new" if move.share_after else "gone"
        rows.append(
            [
                Swatch(cluster.colour, label),
                share_cell(move.share_before, bar=True),
                share_cell(move.share_after, bar=True),
                Number(100 * step, points),
                count_cell(cluster.n_rows),
            ]
        )
    return DataTable(
        ["Cluster", f"Share in {changes.baseline}", "Share now", "Change, points", "Rows now"],
        rows,
        note=say(
            "A cluster keeps its id, name and colour. Its borders are drawn anew in each version, "
            "so a share can move although the rows are alike."
        ),
        name="changes-clusters",
    )


def _figures(changes: Changes) -> Iterator[Figure]:
    """Evidence for the first few entries that have some to show."""
    drawn = (found for change in changes.entries if (found := _draw(change, changes.baseline)))
    for place, (title, chart, caption) in zip(range(1, MAX_FIGURES + 1), drawn, strict=False):
        yield Figure(f"change-{place}", title, chart, say(caption))


def _draw(change: Change, baseline: str) -> tuple[str, Chart, str] | None:
    if isinstance(change, facts.UnitChange | facts.Shift | facts.OutOfRange):
        drift = change.drift if isinstance(change, facts.OutOfRange) else change.drifts[0]
        if drift.storage != "number" or not (drift.before.quantiles and drift.after.quantiles):
            return None
        return drift.name, _boxes(drift, baseline), BOX_CAPTION
    title, bars = _bars(change)
    caption = f"The grey bar of each pair is {baseline}, the blue one this version."
    return (title, _paired(bars[:MAX_BARS], baseline), caption) if bars else None


def _bars(change: Change) -> tuple[str, list[Bar]]:
    moves: Sequence[facts.ShareChange] = ()
    if isinstance(change, facts.MissingValues):
        title = f"Rows without {change.moves[0].value}"
        if change.where and change.where.values and change.inside and change.outside:
            label = f"{change.where.name}: {', '.join(change.where.values)}"
            sides = ((label, change.inside), ("other rows", change.outside))
            return title, [(name, move.share_before, move.share_after) for name, move in sides]
    elif isinstance(change, facts.Recoded):
        moves = [move for pair in change.pairs for move in pair]
    elif isinstance(change, facts.CategoryShift | facts.MixShift):
        moves = change.moves
    name = change.variables[-1 if isinstance(change, facts.Recoded) else 0] if moves else ""
    return name, [(move.value, move.share_before, move.share_after) for move in moves]


def _paired(bars: list[Bar], baseline: str) -> Chart:
    rows = [
        {
            "label": label,
            "version": version,
            "share": share,
            "colour": shade,
            "tip": f"{label}, {version}: {percent(share)}",
        }
        for label, before, after in bars
        for version, share, shade in ((baseline, before, GREY), ("now", after, ACCENT))
    ]
    return Chart("changes.shares", {"bars": rows}, height=50 + 30 * len(bars))


def _boxes(drift: facts.Drift, baseline: str) -> Chart:
    rows = [
        {
            "version": version,
            "colour": shade,
            **dict(zip(("p5", "p25", "p50", "p75", "p95"), spread.quantiles, strict=True)),
            "tip": f"{version}: median {text.number(spread.median)}, nine in ten from "
            f"{text.number(spread.quantiles[0])} to {text.number(spread.quantiles[-1])}",
        }
        for version, spread, shade in ((baseline, drift.before, GREY), ("now", drift.after, ACCENT))
    ]
    return Chart("changes.ranges", {"boxes": rows}, height=90)
