"""The section that opens a later version's report: what changed, and the evidence."""

from collections.abc import Iterator, Sequence
from itertools import islice

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    ACCENT,
    Block,
    Box,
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
from tablesurvey.reports.sections.change_figures import ALARM_COLOUR, change_figure
from tablesurvey.reports.text import Text, link, percent, say, strong
from tablesurvey.reports.words.changes import change_text
from tablesurvey.reports.words.cluster_changes import cluster_name
from tablesurvey.reports.words.comparison import alarm_text, summary_text
from tablesurvey.tasks.drift import Change, Changes
from tablesurvey.tasks.drift import results as facts
from tablesurvey.tasks.drift.changes import Trace
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped

MAX_ITEMS = 20
MAX_FIGURES = 6
MAX_FIRST = 3  # the alarms that open the report
MEANING = (
    "An alarm means that the data is probably broken; a note, that the world moved. "
    "A change is listed only if it is both clear of chance and large enough to matter."
)
HISTORY_CAPTION = "A grey bar is the range that earlier versions predicted. Orange marks an alarm."
METRICS = {
    "rows": "Rows over time",
    "copies": "Duplicate rows over time",
    "missing": "Rows without {} over time",
    "centre": "The average {} over time",
    "zeros": "Zeros in {} over time",
}
LONGEST_SQL = 2_000  # characters; the JSON has any longer clause
# A label, the rows, and what changed.
Period = tuple[str, int, Changes | Skipped]


def section(findings: Findings) -> Section | None:
    changes = findings.changes
    if isinstance(changes, Skipped):
        return None
    title = f"What changed since {changes.baseline}" if changes.baseline else "Failed checks"
    return Section(title, "changes", _blocks(changes))


def alarms_first(changes: Changes | Skipped) -> list[Block]:
    """What opens a report that has an alarm: the first few, each beside its picture."""
    if isinstance(changes, Skipped) or not (alarms := changes.alarms):
        return []
    blocks: list[Block] = [Paragraph(strong(alarm_text(changes)), "warning")]
    blocks += _pictured(alarms[:MAX_FIRST], "alarm", changes.baseline)
    n_more = len(alarms[MAX_FIRST:])
    more = f"{text.count(n_more, 'more alarm')}, and all else" if n_more else "All"
    rest = link(f"{more} that changed" if changes.baseline else "All failed checks", "changes")
    return [Box("alarms", [*blocks, Paragraph(rest, "note")])]


def beside_alarms(lines: Sequence[Text], changes: Changes | Skipped) -> Sequence[Text]:
    """The first screen's findings, less those that `alarms_first` tells."""
    if isinstance(changes, Skipped) or not changes.alarms:
        return lines
    return [line for line in lines if line.spans[0].anchor != "changes"]


def comparison_page(name: str, changes: Changes) -> Document:
    """The report of a comparison alone."""
    title = f"What changed since {changes.baseline}"
    return Document(name, [*alarms_first(changes), Section(title, "changes", _blocks(changes))])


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
            anchor = f"period-{place}"
            figures = _in_pairs([*_figures(found, anchor, label)] if n_alarms else [])
            parts.append(Section(label, anchor, [*_listed(found, anchor, 0), *figures]))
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
        blocks += [*_listed(changes, "change", MAX_FIRST), Paragraph(say(MEANING), "note")]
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


def _listed(changes: Changes, prefix: str, n_drawn: int) -> list[Block]:
    """Every alarm, with its picture unless it is among those drawn already, and the first notes."""
    alarms = changes.alarms
    drawn = [_item(alarm) for alarm in alarms[:n_drawn]]
    others = _pictured(alarms[n_drawn:], f"{prefix}-alarm", changes.baseline)
    notes = [_item(note) for note in changes.entries[len(alarms) : MAX_ITEMS]]
    if not others:
        return [Bullets(drawn + notes)]
    return [*([Bullets(drawn)] if drawn else []), *others, *([Bullets(notes)] if notes else [])]


def _pictured(alarms: Sequence[Change], prefix: str, baseline: str | None) -> list[Block]:
    boxes: list[Block] = []
    for place, alarm in enumerate(alarms, 1):
        figure = change_figure(alarm, f"{prefix}-{place}", baseline)
        boxes.append(Box("alarm", [Bullets([_item(alarm)]), *filter(None, [figure])]))
    return boxes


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
    """Evidence for the first few notes that have some to show, then the metrics' history."""
    notes = enumerate(changes.entries[len(changes.alarms) :], 1)
    drawn = (change_figure(note, f"{prefix}-{place}", changes.baseline) for place, note in notes)
    yield from islice(filter(None, drawn), MAX_FIGURES)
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
