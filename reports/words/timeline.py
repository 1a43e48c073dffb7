"""One sentence for each thing that the time line shows."""

from collections.abc import Callable
from datetime import datetime, timedelta

from tablesurvey.reports.text import (
    Text,
    agreeing,
    code,
    count,
    join,
    listing,
    names,
    number,
    percent,
    say,
    short_value,
    truncate,
    value,
)
from tablesurvey.reports.words.moves import moved_text
from tablesurvey.tasks.stats.periods import Step
from tablesurvey.tasks.timeline.results import (
    Break,
    Cycle,
    Finding,
    Gaps,
    Measure,
    Move,
    Stretch,
    Swing,
    Timeline,
    Trend,
)

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
CYCLES = {"day": "daily", "week": "weekly", "year": "yearly"}
MOST_MOVES, MOST_SWINGS = 3, 2
LONGEST_VALUE = 40
# A fifth of a standard deviation, or of the rows.
LEAST_HEADLINE = 0.2


def finding_text(finding: Finding, timeline: Timeline, brief: bool = False) -> Text:
    """A `brief` sentence gives figures for one measure only."""
    match finding:
        case Break():
            return _break_text(finding, timeline, 1 if brief else MOST_MOVES)
        case Trend():
            return _trend_text(finding, timeline)
        case Cycle():
            return _cycle_text(finding, timeline, 1 if brief else MOST_SWINGS)
        case Gaps():
            return _gaps_text(finding, timeline)
    return _stretch_text(finding, timeline)


def headline_findings(timeline: Timeline) -> list[Finding]:
    """The largest finding, and then a fault, a break or the next largest."""
    large = [finding for finding in timeline.findings if finding.size >= LEAST_HEADLINE]
    faults = [finding for finding in timeline.findings if isinstance(finding, Gaps | Stretch)]
    breaks = [finding for finding in large if isinstance(finding, Break) and not finding.until]
    return list(dict.fromkeys([*large[:1], *faults[:1], *breaks, *large]))[:2]


def period_name(start: datetime, step: Step, timeline: Timeline) -> str:
    """`26 March 1997`, `the week of 24 March 1997`, `April 1997` or `Q2 1997`."""
    year = f" {start.year}" if timeline.has_year else ""
    day = f"{start.day} {MONTHS[start.month - 1]}{year}"
    written = {
        "year": str(start.year),
        "quarter": f"Q{(start.month + 2) // 3}{year}",
        "month": f"{MONTHS[start.month - 1]}{year}",
        "week": f"the week of {day}",
        "day": day,
        "second": f"{start:%H:%M:%S} on {day}",
    }
    return written.get(step, f"{start:%H:%M} on {day}")


def measure_name(measure: Measure, timeline: Timeline, step: Step | None = None) -> Text:
    """`rows a day`, `mean price` or `the share where kind is “web”`."""
    if measure.variable is None:
        unit = step or timeline.step
        if step is None and timeline.stride > 1:
            return say(f"{_rows(timeline)} a period")
        return say(f"{_rows(timeline)} {'an' if unit == 'hour' else 'a'} {unit}")
    if measure.value is None:
        return say("mean ", code(measure.variable))
    cell = measure.value
    if isinstance(cell, bool):
        return say("the share where ", code(measure.variable), f" is {measure.spelling[cell]}")
    shown = f"“{truncate(cell, LONGEST_VALUE)}”" if isinstance(cell, str) else value(cell)
    return say("the share where ", code(measure.variable), f" is {shown}")


def _rows(timeline: Timeline) -> str:
    return "new entities" if timeline.of_entities else "rows"


def periods_text(n_periods: int, timeline: Timeline) -> str:
    return count(n_periods * timeline.stride, timeline.step)


def _writer(measure: Measure) -> Callable[[float], str]:
    return number if measure.value is None else percent


def _moved(move: Move, timeline: Timeline) -> Text:
    measure = move.measure
    moved = moved_text(move.before, move.after, _writer(measure), amount=measure.is_amount)
    allowing = " net of trend and season" if move.adjusted else ""
    return say(measure_name(measure, timeline), f" {moved}{allowing}")


def _others(measures: list[Measure]) -> Text:
    named = (code(m.variable) if m.variable else say("the number of rows") for m in measures)
    return listing(dict.fromkeys(named), most=5)


def _at(start: datetime, step: Step, timeline: Timeline) -> str:
    word = {"day": "on", "hour": "at", "minute": "at", "second": "at"}.get(step, "in")
    return f"{word} {period_name(start, step, timeline)}"


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]


def _break_text(found: Break, timeline: Timeline, most: int) -> Text:
    told = found.moves[:most]
    side = "before" if found.until else "on either side"
    compared = f"{'against' if found.until else 'comparing'} the"
    parts: list[str | Text] = [
        _capital(span_text(found.at, found.until or found.at, timeline.step, timeline)),
        ", ",
        join((_moved(move, timeline) for move in told), "; "),
        f" ({compared} {periods_text(found.n_periods, timeline)} {side}).",
    ]
    if found.months and any(move.measure.variable is None for move in told):
        (first, n_first), (second, n_second) = found.months
        parts += [
            f" {period_name(second, 'month', timeline)} had {count(n_second)} ",
            f"{_rows(timeline)}, against {count(n_first)} in ",
            period_name(first, "month", timeline) + ".",
        ]
    named = {move.measure.variable for move in told}
    if rest := [move.measure for move in found.moves if move.measure.variable not in named]:
        parts += [" With it moved ", _others(rest), "."]
    return say(*parts)


def _trend_text(found: Trend, timeline: Timeline) -> Text:
    first, last = (period_name(end, timeline.step, timeline) for end in (found.first, found.last))
    ends = f" (comparing the first and last {periods_text(found.n_periods, timeline)})"
    moved = _moved(found.move, timeline)
    return say(f"From {first} to {last}, ", moved, ends if found.n_periods > 1 else "", ".")


def phase_name(period: str, phase: int, timeline: Timeline) -> str:
    """`17:00`, `Monday` or `June`. With no year, a weekday is known only by a date that has it."""
    if period == "day":
        return f"{phase:02}:00"
    if period == "year":
        return f"Q{phase // 3 + 1}" if timeline.step == "quarter" else MONTHS[phase]
    if timeline.has_year:
        return WEEKDAYS[phase]
    first = timeline.starts[0]
    return period_name(first + timedelta((phase - first.weekday()) % 7), "day", timeline)


def swing_name(swing: Swing, cycle: Cycle, timeline: Timeline) -> Text:
    steps: dict[str, Step] = {"day": "hour", "week": "day"}
    return measure_name(swing.measure, timeline, steps.get(cycle.period))


def _swing_text(swing: Swing, cycle: Cycle, timeline: Timeline) -> Text:
    means = {phase: mean for phase, mean in enumerate(swing.means) if mean is not None}
    weekly = "on {}s" if timeline.has_year else "on the weekday of {}"
    form = {"day": "at {}", "week": weekly, "year": "in {}"}[cycle.period]
    high, low = (
        f"{form.format(phase_name(cycle.period, phase, timeline))} "
        f"({_writer(swing.measure)(means[phase])})"
        for phase in (max(means, key=means.__getitem__), min(means, key=means.__getitem__))
    )
    verb = "is" if swing.measure.variable else "are"
    return say(swing_name(swing, cycle, timeline), f" {verb} highest {high} and lowest {low}")


def _cycle_text(found: Cycle, timeline: Timeline, most: int) -> Text:
    told = found.swings[:most]
    clock = " (UTC)" if timeline.in_utc and found.period == "day" else ""
    parts: list[str | Text] = [
        f"In a {CYCLES[found.period]} cycle{clock}, ",
        join((_swing_text(swing, found, timeline) for swing in told), "; "),
        ".",
    ]
    named = {swing.measure.variable for swing in told}
    if rest := [swing.measure for swing in found.swings if swing.measure.variable not in named]:
        parts += [" It also shows in ", _others(rest), "."]
    if not found.repeated:
        parts.append(" The table covers under two years, so it cannot show that this repeats.")
    return say(*parts)


def span_text(first: datetime, last: datetime, step: Step, timeline: Timeline) -> str:
    if first == last:
        return _at(first, step, timeline)
    start, end = (period_name(each, step, timeline) for each in (first, last))
    if first.date() == last.date():
        start = start.partition(" on ")[0]
    return f"from {start} to {end}"


def _gaps_text(found: Gaps, timeline: Timeline) -> Text:
    gap = found.longest[0]
    span = span_text(gap.first, gap.last, timeline.step, timeline)
    length = f" ({periods_text(gap.n_periods, timeline)})" if gap.n_periods > 1 else ""
    rest = periods_text(found.n_periods - gap.n_periods, timeline)
    more = f", nor in {count(found.n_gaps - 1, 'other gap')} of {rest} in all"
    return say(f"There are no {_rows(timeline)} {span}{length}{more if found.n_gaps > 1 else ''}.")


def _stretch_text(found: Stretch, timeline: Timeline) -> Text:
    state = "empty" if found.kind == "empty" else "stuck at one value"
    if found.value is not None:
        state = f"stuck at {short_value(found.value)}"
    verb = agreeing(found.variables, "is", "are")
    span = span_text(found.first, found.last, found.unit, timeline)
    others = count(found.n_others, "shorter stretch", "shorter stretches")
    whose = say("") if len(found.variables) == 1 else say(code(found.variables[0]), " ")
    more = say(", and ", whose, f"in {others}") if found.n_others else ""
    rows = count(found.n_rows, "row")
    return say(names(found.variables), f" {verb} {state} {span} ({rows})", more, ".")


def coverage_text(timeline: Timeline) -> Text:
    """What dates the rows, how they were cut, and what was left out."""
    first, last = (period_name(timeline.starts[i], timeline.step, timeline) for i in (0, -1))
    step = timeline.step if timeline.stride == 1 else periods_text(1, timeline)
    sentences: list[str | Text] = [
        say("Rows are dated by ", names(timeline.variables), f", and followed by {step}"),
        f"from {first} to {last}{', in UTC' if timeline.in_utc else ''}.",
    ]
    if not timeline.has_year:
        sentences.append("The table names no year.")
    if timeline.n_partial:
        partial = count(timeline.n_partial, timeline.step)
        sentences.append(f"Left out as only partly covered: {partial} at the ends.")
    if timeline.n_undated:
        undated = count(timeline.n_undated, "row")
        sentences.append(f"Left out for having no date, or one far from all others: {undated}.")
    if timeline.n_hidden:
        sentences.append(f"Hidden as too small: {count(timeline.n_hidden, 'period')}.")
    if timeline.unfollowed:
        sentences.append(f"The last {count(timeline.unfollowed, 'number')} were not followed.")
    if not timeline.searched:
        sentences.append("There are too few periods to look for breaks.")
    return join(sentences)
