"""The table over time: the findings in sentences, then charts of rows, numbers and clusters."""

from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate

import numpy as np

from tablesurvey.reports.document import (
    Block,
    Bullets,
    Chart,
    Columns,
    Details,
    Figure,
    Item,
    Paragraph,
    Section,
    Tone,
)
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import Text, count, number, percent, say
from tablesurvey.reports.words import timeline as words
from tablesurvey.tasks.stats.periods import Step, period_index, period_starts
from tablesurvey.tasks.table import as_position
from tablesurvey.tasks.timeline.cycles import MIN_SIZE
from tablesurvey.tasks.timeline.results import (
    Break,
    ClusterShares,
    Cycle,
    Finding,
    Gaps,
    Series,
    Stretch,
    Timeline,
    Trend,
)

HEIGHT = 165
MOST_OPEN_FINDINGS = 8
MOST_TICKS = 6
MOST_DOTTED = 60
TAGS: dict[type, tuple[str, Tone]] = {
    Break: ("Break", "warning"),
    Trend: ("Trend", "plain"),
    Cycle: ("Cycle", "plain"),
    Gaps: ("Gap", "warning"),
}
FORMATS = {"year": "%Y", "quarter": "Q%q %Y", "month": "%B %Y", "week": "%-d %b %Y"}
FORMATS |= {"day": "%a %-d %b %Y", "second": "%H:%M:%S"}


def section(timeline: Timeline, shown: ShownClusters | None) -> Section:
    large = [finding for finding in timeline.findings if finding.size >= MIN_SIZE]
    faults = [finding for finding in timeline.findings if isinstance(finding, Gaps | Stretch)]
    first = {*(large or timeline.findings)[:MOST_OPEN_FINDINGS], *faults[:MOST_OPEN_FINDINGS]}
    items = [_item(finding, timeline) for finding in timeline.findings if finding in first]
    blocks: list[Block] = [Paragraph(words.coverage_text(timeline))]
    if items:
        blocks.append(Bullets(items))
    elif timeline.searched:
        blocks.append(Paragraph(say("No trend, cycle, break or gap stands out from the noise.")))
    if rest := [_item(finding, timeline) for finding in timeline.findings if finding not in first]:
        blocks.append(Details(count(len(rest), "smaller finding"), [Bullets(rest)]))
    rows, *numbers = timeline.series
    # A series or a full panel has as many rows in every period, which needs no chart.
    charted = numbers if numbers and len({*rows.values}) == 1 else timeline.series
    blocks += [_series(each, place, timeline) for place, each in enumerate(charted)]
    if shown and timeline.clusters:
        blocks.append(_shares(timeline.clusters, timeline, shown))
    if cycles := [_cycle(f, timeline) for f in timeline.findings if isinstance(f, Cycle)]:
        blocks.append(Columns(cycles))
    return Section("Over time", "time", blocks)


def _item(finding: Finding, timeline: Timeline) -> Item:
    text = words.finding_text(finding, timeline)
    if isinstance(finding, Stretch):
        return Item(finding.kind.title(), text, "warning")
    if isinstance(finding, Break) and finding.until:
        return Item("Spell", text)
    tag, tone = TAGS[type(finding)]
    return Item(tag, text, tone)


def _milliseconds(moment: datetime) -> int:
    return round(as_position(moment) * 1000)


def _end(start: datetime, step: Step) -> int:
    index = period_index(np.array([round(as_position(start))]), step)
    return int(period_starts(index + 1, step)[0]) * 1000


def _short(x: float | None) -> float | None:
    return None if x is None else float(f"{x:.6g}")


def _title(name: Text) -> str:
    words = str(name).removeprefix("the ")
    return words[0].upper() + words[1:]


def _ticks(timeline: Timeline) -> str | None:
    if not timeline.has_year:
        return "%-d %b"
    days = (timeline.starts[-1] - timeline.starts[0]).days
    return "%Y" if days > 1500 else "%b %Y" if days > 150 else "%-d %b %Y" if days > 5 else None


def _series(series: Series, place: int, timeline: Timeline) -> Figure:
    measure = series.measure
    periods = [
        {"start": _milliseconds(start), "value": _short(value), "level": _short(level)}
        for start, value, level in zip(timeline.starts, series.values, series.level, strict=True)
    ]
    marks = list(_marks(series, timeline))
    when = FORMATS.get(timeline.step, "%-d %b %Y %H:%M")
    options = {
        "ticks": _ticks(timeline),
        "n_ticks": max(1, min(MOST_TICKS, len(timeline.starts) - 1)),  # none within a period
        "when": when if timeline.has_year else when.replace(" %Y", "").replace("%a ", ""),
        "rates": measure.value is not None,
        "zero": measure.variable is None,
        "dots": len(periods) <= MOST_DOTTED or 10 * series.values.count(None) > len(periods),
    }
    caption = [f"The blue line has a point for each {timeline.step}."]
    if place == 0 and timeline.searched:
        caption.append("The other is its underlying level.")
    if marks:
        caption.append("Dashes mark a lasting change, and grey bands an unusual or empty period.")
    chart = Chart("timeline.series", {"periods": periods, "marks": marks}, options, HEIGHT)
    name = "time-rows" if measure.variable is None else f"time-{timeline.series.index(series)}"
    title = _title(words.measure_name(measure, timeline))
    return Figure(name, title, chart, say(" ".join(caption)))


def _marks(series: Series, timeline: Timeline) -> Iterator[dict[str, object]]:
    measure = series.measure
    for finding in timeline.findings:
        spans = []
        if isinstance(finding, Break) and any(m.measure == measure for m in finding.moves):
            start = _milliseconds(finding.at)
            spans = [(start, _end(finding.until, timeline.step) if finding.until else start)]
        elif isinstance(finding, Gaps) and measure.variable is None:
            spans = [(_milliseconds(g.first), _end(g.last, timeline.step)) for g in finding.longest]
        elif isinstance(finding, Stretch) and measure.variable in finding.variables:
            spans = [(_milliseconds(finding.first), _end(finding.last, finding.unit))]
        for start, end in spans:
            tip = str(words.finding_text(finding, timeline, brief=True))
            yield {"start": start, "end": end, "tip": tip}


def _cycle(cycle: Cycle, timeline: Timeline) -> Figure:
    swing = cycle.swings[0]
    write = number if swing.measure.value is None else percent
    labels = (words.phase_name(cycle.period, p, timeline) for p in range(len(swing.means)))
    phases = [
        {
            "phase": label[:3] if label.isalpha() else label[:6].strip(),
            "value": _short(mean),
            "tip": f"{label}: {write(mean)}",
        }
        for label, mean in zip(labels, swing.means, strict=True)
        if mean is not None
    ]
    options = {"rates": swing.measure.value is not None}
    by = {"day": "hour of the day", "week": "day of the week", "year": "time of year"}
    return Figure(
        f"time-cycle-{cycle.period}",
        f"{_title(words.swing_name(swing, cycle, timeline))} by {by[cycle.period]}",
        Chart("timeline.cycle", {"phases": phases}, options, HEIGHT),
        say(f"The largest {words.CYCLES[cycle.period]} cycle, averaged over the whole table."),
    )


def _shares(found: ClusterShares, timeline: Timeline, shown: ShownClusters) -> Block:
    nodes = {cluster.id: cluster.node for cluster in shown.identities.clusters}
    bars = [
        {
            "start": _milliseconds(start),
            "end": _end(start, found.step),
            "low": round(high - share, 4),
            "high": round(high, 4),
            "tip": f"{words.period_name(start, found.step, timeline)}: {percent(share)}",
            **shown.linked[nodes[cluster]],
        }
        for start, shares in zip(found.starts, found.shares, strict=True)
        for cluster, share, high in zip(found.ids, shares, accumulate(shares), strict=True)
        if share and cluster in nodes
    ]
    options = {"ticks": _ticks(timeline), "n_ticks": MOST_TICKS}
    order = "; ".join(shown.title(nodes[i]) for i in found.ids if i in nodes)
    return Figure(
        "time-clusters",
        f"Each {shown.noun}'s share of the rows, by {found.step}",
        Chart("timeline.shares", {"bars": bars}, options, HEIGHT),
        say(f"From the bottom up: {order}."),
    )
