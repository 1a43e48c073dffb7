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
    Code,
    Columns,
    DataTable,
    Details,
    Document,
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
from tablesurvey.reports.words.changes import change_text, summary_text, where_text
from tablesurvey.reports.words.cluster_changes import cluster_name
from tablesurvey.tasks.drift import Change, Changes
from tablesurvey.tasks.drift import results as facts
from tablesurvey.tasks.drift.changes import Trace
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
HISTORY_CAPTION = "A grey bar is the range that earlier versions predicted. Orange marks an alarm."
METRICS = {
    "rows": "Rows over time",
    "copies": "Duplicate rows over time",
    "missing": "Rows without {} over time",
    "centre": "The average {} over time",
    "zeros": "Zeros in {} over time",
}
ALARM_COLOUR = "#d55e00"
LONGEST_SQL = 2_000  # characters; the JSON has any longer clause
# A label, the rows, and what changed.
Period = tuple[str, int, Changes | Skipped]
# A label, then its share before and now.
Bar = tuple[str, float, float]


def section(findings: Findings) -> Section | None:
    changes = findings.changes
    if isinstance(changes, Skipped):
        return None
    title = f"What changed since {changes.baseline}" if changes.baseline else "Failed checks"
    return Section(title, "changes", _blocks(changes))


def comparison_page(name: str, changes: Changes) -> Document:
    """The report of a comparison alone."""
    title = f"What changed since {changes.baseline}"
    return Document(name, [Section(title, "changes", _blocks(changes))])


def replay_page(name: str, by: str, periods: Sequence[Period]) -> Document:
    """The report of one table's periods, each compared with those before it."""
    compared = [(label, found) for label, _, found in periods if not isinstance(found, Skipped)]
    n_alarmed = sum(bool(changes.alarms) for _, changes in compared)
    lead = say(
        f"The {len(periods):,} periods of ",
        text.code(by),
        f", each as a scheduled survey would have met it. Periods with an alarm: {n_alarmed:,}.",
    )
    rows: list[list[Cell]] = []
    parts: list[Block] = []
    for place, (label, n_rows, found) in enumerate(periods, 1):
        entries = () if isinstance(found, Skipped) else found.entries
        n_alarms = sum(entry.severity == "alarm" for entry in entries)
        first = change_text(entries[0]) if entries else say()
        rows.append(
            [link(label, f"period-{place}"), count_cell(n_rows), count_cell(n_alarms), first]
        )
        if not isinstance(found, Skipped) and entries:
            items = Bullets([_item(entry) for entry in entries[:MAX_ITEMS]])
            figures = _in_pairs([*_figures(found, f"period-{place}", label)] if n_alarms else [])
            parts.append(Section(label, f"period-{place}", [items, *figures]))
    header = ["Period", "Rows", "Alarms", "First alarm, or largest move"]
    overview: list[Block] = [Paragraph(lead)]
    overview += [_trace(t, "rows", now) for now, last in compared[-1:] for t in last.traces[:1]]
    overview += [DataTable(header, rows, say(MEANING), "periods", most_rows=len(rows))]
    return Document(
        name, [Section("Periods", "periods", overview), Section("What changed", "changes", parts)]
    )


def _blocks(changes: Changes) -> list[Block]:
    blocks: list[Block] = [Paragraph(summary_text(changes))]
    if changes.entries:
        items = [_item(change) for change in changes.entries]
        blocks += [Bullets(items[:MAX_ITEMS]), Paragraph(say(MEANING), "note")]
    blocks += [
        Details(f"The rows of the broken rule on {', '.join(e.variables)}", [Code(e.sql)])
        for e in changes.entries[:MAX_ITEMS]
        if isinstance(e, facts.BrokenRule) and e.sql and len(e.sql) <= LONGEST_SQL
    ]
    blocks += _in_pairs([*_figures(changes, "change")])
    if changes.clusters:
        title = f"{changes.grouping.title()}s, then and now"
        blocks.append(Section(title, "changes-clusters", [_clusters(changes)]))
    if changes.entries:
        blocks.append(Details(f"All {len(changes.entries)} as a table", [_entries(changes)]))
    return blocks


def _in_pairs(figures: list[Figure]) -> list[Block]:
    return [Columns(figures[place : place + 2]) for place in range(0, len(figures), 2)]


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
    noun = changes.grouping
    for move in changes.clusters:
        cluster, step = move.cluster, move.share_after - move.share_before
        label = link(f"{cluster.id} · {cluster_name(cluster, noun)}", f"cluster-{cluster.id}")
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
        [noun.title(), f"Share in {changes.baseline}", "Share now", "Change, points", "Rows now"],
        rows,
        note=say(
            f"A {noun} keeps its id, name and colour. Its borders are drawn anew in each version, "
            "so a share can move although the rows are alike."
        ),
        name="changes-clusters",
    )


def _figures(changes: Changes, prefix: str, now: str = "now") -> Iterator[Figure]:
    """Evidence for the first few entries that have some to show, then the metrics' history."""
    baseline = str(changes.baseline)
    drawn = (found for change in changes.entries if (found := _draw(change, baseline)))
    for place, (title, chart, caption) in zip(range(1, MAX_FIGURES + 1), drawn, strict=False):
        yield Figure(f"{prefix}-{place}", title, chart, say(caption))
    for place, trace in enumerate(changes.traces, 1):
        yield _trace(trace, f"{prefix}-history-{place}", now)


def _trace(trace: Trace, name: str, now: str) -> Figure:
    labels = [point.label for point in trace.points[:-1]] + [now]
    # A version that was restored comes twice, and each needs a place of its own on the axis.
    labels = [label + "′" * labels[:place].count(label) for place, label in enumerate(labels)]
    write = text.number if trace.name in ("rows", "centre") else percent
    rows = [
        {
            "place": place,
            "version": labels[place],
            "figure": point.figure,
            "low": point.low,
            "high": point.high,
            "colour": ALARM_COLOUR if point.alarmed else ACCENT,
            "tip": f"{labels[place]}: {write(point.figure)}"
            + (
                ""
                if point.low is None or point.high is None
                else f"; predicted {write(point.low)} to {write(point.high)}"
            ),
        }
        for place, point in enumerate(trace.points)
    ]
    # A range that a short history leaves wide would flatten the line.
    figures = [point.figure for point in trace.points]
    margin = max(max(figures) - min(figures), abs(max(figures)) / 2)
    for row, point in zip(rows, trace.points, strict=True):
        if point.low is not None and point.high is not None:
            row["low"] = max(point.low, min(figures) - margin)
            row["high"] = min(point.high, max(figures) + margin)
    chart = Chart("changes.history", {"points": rows}, {"shares": write is percent}, height=170)
    return Figure(name, METRICS[trace.name].format(trace.column), chart, say(HISTORY_CAPTION))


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
            label = str(where_text(change.where))
            sides = ((label, change.inside), ("other rows", change.outside))
            return title, [(name, move.share_before, move.share_after) for name, move in sides]
        return title, [(m.value, m.share_before, m.share_after) for m in change.moves]
    if isinstance(change, facts.Placeholder):
        moves = [change.move]
    elif isinstance(change, facts.BrokenRule) and change.rule != "check":
        title = f"Rows that break the rule on {change.variables[0]}"
        return title, [("rows", change.share_before, change.share)]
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
