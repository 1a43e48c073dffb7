"""A comparison of two versions in brief: its headlines, its summary and its period."""

from datetime import date

from tablesurvey.reports.text import (
    Text,
    agreeing,
    code,
    count,
    join,
    listing,
    say,
    value,
)
from tablesurvey.reports.words.changes import change_text
from tablesurvey.tasks.drift import results as facts
from tablesurvey.tasks.drift.changes import Change, Changes
from tablesurvey.tasks.stats.forecast import MIN_VALUES
from tablesurvey.tasks.stats.periods import Step

# For each kind that can be an alarm, the words that go before its first column.
BRIEFS = {
    "removed_column": "the removal of",
    "renamed_column": "a new name for",
    "swapped_columns": "a swap of",
    "type_change": "a change of type in",
    "unit_change": "a change of unit in",
    "recoded_category": "other values in",
    "format_change": "a change of format in",
    "missing_values": "missing values in",
    "placeholder": "a placeholder in",
    "out_of_range": "values out of range in",
    "duplicate_rows": "duplicate rows",
    "row_count": "the number of rows",
    "broken_rule": "a broken rule",
    "distribution_shift": "another scale in",
}
MAX_BRIEFS = 5


def headlines(changes: Changes) -> tuple[Text, ...]:
    """The first alarm and then the others in brief, or else the first note."""
    if len(changes.alarms) > 2:
        first, *others = changes.alarms
        briefs = listing(map(_brief, others), most=MAX_BRIEFS)
        return change_text(first), say(f"{len(others)} more alarms: ", briefs, ".")
    if changes.alarms:
        return tuple(map(change_text, changes.alarms))
    if not changes.entries:
        return (say("nothing changed by more than chance."),)
    return (say("no alarm. ", change_text(changes.entries[0])),)


def alarm_text(changes: Changes) -> str:
    alarms = count(len(changes.alarms), "alarm")
    since = f" since {changes.baseline}" if changes.baseline else ""
    if changes.repeated:
        return f"{alarms}{since}, as before: this data is broken, or has changed for good"
    return f"{alarms}{since}: this data is probably broken"


def summary_text(changes: Changes) -> Text:
    n_alarms = len(changes.alarms)
    if changes.baseline is None:
        return say(f"This is the first version. It fails {count(n_alarms, 'check')}.")
    n_notes = len(changes.entries) - n_alarms
    rows = f"{count(changes.n_rows, 'row')}, against {count(changes.n_rows_before)}"
    found = f"{_some(n_alarms, 'alarm')} and {_some(n_notes, 'note')}"
    if not changes.entries:
        found = "no change that is both clear of chance and large enough to matter"
    parts: list[str | Text] = [
        f"This version has {rows} in {changes.baseline}. The comparison finds {found}.",
        f"It is judged by the history of {count(changes.n_sound, 'sound version')}."
        if changes.n_sound >= MIN_VALUES
        else f"With fewer than {MIN_VALUES} sound versions behind it, only a fault's own signature "
        "is an alarm.",
    ]
    if changes.passed_over:
        verb = agreeing(changes.passed_over, "was", "were")
        parts.append(
            say("It passes over ", listing(changes.passed_over), f", which {verb} not sound.")
        )
    if changes.repeated:
        parts.append("The same alarms came before, so this version is now the new normal.")
    return join(parts)


def period_text(start: object, step: Step | None) -> str:
    """A period by its first day, such as `2024-03` or `2024 Q1`, or by its value."""
    if not isinstance(start, date) or step in (None, "day"):
        return value(start)
    quarter = f"{start.year} Q{(start.month + 2) // 3}"
    written = {"year": str(start.year), "quarter": quarter, "month": start.isoformat()[:7]}
    return written.get(str(step), f"the week of {start}")


def _brief(change: Change) -> Text:
    what = BRIEFS[change.kind]
    if isinstance(change, facts.Duplicated | facts.RowCount) or not change.variables:
        return say(what)
    name = change.moves[0].value if isinstance(change, facts.MissingValues) else change.variables[0]
    return say(what, " on " if isinstance(change, facts.BrokenRule) else " ", code(name))


def _some(n: int, noun: str) -> str:
    return count(n, noun) if n else f"no {noun}"
