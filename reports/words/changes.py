"""Sentences on what changed between two versions. Each names its columns and its cause."""

import math
from functools import singledispatch

from tablesurvey.reports.text import (
    Text,
    code,
    count,
    count_and_share,
    join,
    listing,
    moment,
    names,
    number,
    percent,
    say,
    value,
)
from tablesurvey.reports.words.cluster_changes import cluster_moves_text, cluster_text
from tablesurvey.reports.words.rules import rule_text
from tablesurvey.tasks.drift import results as facts
from tablesurvey.tasks.drift.changes import Change, Changes
from tablesurvey.tasks.drift.digest import Storage
from tablesurvey.tasks.drift.results import Drift, ShareChange, Where

HOLDS = {
    "number": "numbers",
    "boolean": "true and false",
    "string": "text",
    "date": "dates",
    "time": "times of day",
    "nested": "nested values",
    "empty": "nothing",
}
UNITS = {
    "mi": "miles",
    "km": "kilometres",
    "kg": "kilograms",
    "lb": "pounds",
    "in": "inches",
    "cm": "centimetres",
    "m": "metres",
    "ft": "feet",
    "m2": "square metres",
    "ft2": "square feet",
    "mm": "millimetres",
    "min": "minutes",
    "s": "seconds",
    "h": "hours",
    "°C": "Celsius",
    "°F": "Fahrenheit",
    "K": "kelvin",
    "$": "dollars",
    "¢": "cents",
    "g": "grams",
    "kn": "knots",
    "km/h": "kilometres an hour",
    "m/s": "metres a second",
    "gal": "US gallons",
    "L": "litres",
    "cal": "calories",
    "J": "joules",
    "wk": "weeks",
    "d": "days",
    "yr": "years",
    "mo": "months",
    "bar": "bar",
    "psi": "psi",
    "oz": "ounces",
    "rad": "radians",
    "deg": "degrees",
    "KiB": "kibibytes",
    "B": "bytes",
}
STYLES = {
    "upper": "is now written in upper case: its values were recoded",
    "lower": "is now written in lower case: its values were recoded",
    "mixed": "is now written in mixed case: its values were recoded",
    "padded": "now has spaces around its values",
    "shorter": "has shorter values",
    "longer": "has longer values",
}
# For each kind that can be an alarm, the words that go before its first column.
BRIEFS = {
    "removed_column": "the removal of",
    "renamed_column": "a new name for",
    "swapped_columns": "a swap of",
    "type_change": "a change of type in",
    "unit_change": "a change of unit in",
    "recoded_category": "recoded values in",
    "format_change": "a change of format in",
    "missing_values": "missing values in",
    "placeholder": "a placeholder in",
    "out_of_range": "values out of range in",
    "duplicate_rows": "rows loaded twice",
}
MAX_LISTED = 4


def headlines(changes: Changes) -> tuple[Text, ...]:
    """The first alarm and then the others in brief, or else the first note."""
    if len(changes.alarms) > 2:
        first, *others = changes.alarms
        briefs = listing(map(_brief, others), most=MAX_LISTED + 1)
        return change_text(first), say(f"{len(others)} more alarms: ", briefs, ".")
    if changes.alarms:
        return tuple(map(change_text, changes.alarms))
    if not changes.entries:
        return (say("nothing changed by more than chance."),)
    return (say("no alarm. ", change_text(changes.entries[0])),)


def summary_text(changes: Changes) -> Text:
    n_alarms = len(changes.alarms)
    n_notes = len(changes.entries) - n_alarms
    rows = f"{count(changes.n_rows, 'row')}, against {count(changes.n_rows_before)}"
    found = f"{_some(n_alarms, 'alarm')} and {_some(n_notes, 'note')}"
    if not changes.entries:
        found = "no change that is both clear of chance and large enough to matter"
    return say(f"This version has {rows} in {changes.baseline}. The comparison finds {found}.")


def _brief(change: Change) -> Text:
    what = BRIEFS[change.kind]
    if isinstance(change, facts.Duplicated):
        return say(what)
    name = change.moves[0].value if isinstance(change, facts.MissingValues) else change.variables[0]
    return say(what, " ", code(name))


def _some(n: int, noun: str) -> str:
    return count(n, noun) if n else f"no {noun}"


def _point(x: float, storage: Storage) -> str:
    """A value of an ordered column."""
    return number(x) if storage == "number" else moment(x, "date" if storage == "date" else "time")


def _quoted(cell: str) -> str:
    return cell if cell.lstrip("-").replace(".", "").isalnum() else f"“{cell}”"


def _verb(columns: tuple[object, ...], one: str, many: str) -> str:
    return one if len(columns) == 1 else many


def _from_to(drift: Drift, place: int) -> str:
    ends = (drift.before.quantiles[place], drift.after.quantiles[place])
    before, after = (_point(x, drift.storage) for x in ends)
    if before == after and drift.storage == "number":
        before, after = (value(x) for x in ends)
    return f"from {before} to {after}"


def _where(where: Where) -> Text:
    if not where.values:
        return say(code(where.name), " has certain rare values")
    values = listing(map(_quoted, where.values), most=MAX_LISTED + 2, last="or")
    return say(code(where.name), " is ", values)


def _move(move: ShareChange) -> str:
    name, before, after = _quoted(move.value), percent(move.share_before), percent(move.share_after)
    if not move.share_before:
        return f"{name} is new ({count(move.n_after, 'row')}, {after})"
    if not move.share_after:
        return f"{name} has vanished (it had {count(move.n_before, 'row')}, {before})"
    verb = "grew" if move.share_after > move.share_before else "shrank"
    return f"{name} {verb} from {before} to {after}"


def _moves(moves: tuple[ShareChange, ...]) -> Text:
    """Values that came or went are named first."""
    ordered = sorted(moves, key=lambda move: bool(move.share_before and move.share_after))
    return say(": ", listing(map(_move, ordered), most=MAX_LISTED + 1)) if moves else say()


@singledispatch
def change_text(change: Change) -> Text:
    return cluster_text(change)


@change_text.register
def _(change: facts.Removed) -> Text:
    columns = change.variables
    verb = _verb(columns, "is gone: the column was", "are gone: the columns were")
    return say(names(columns, most=12), f" {verb} removed.")


@change_text.register
def _(change: facts.Added) -> Text:
    verb = _verb(change.variables, "was added as a new column", "were added as new columns")
    return say(names(change.variables, most=12), f" {verb}.")


@change_text.register
def _(change: facts.Reordered) -> Text:
    return say("The columns come in another order: ", names(change.variables), " moved.")


@change_text.register
def _(change: facts.Renamed) -> Text:
    pairs = zip(change.variables[::2], change.variables[1::2], strict=True)
    return say(listing(say(code(old), " was renamed ", code(new)) for old, new in pairs), ".")


@change_text.register
def _(change: facts.Swapped) -> Text:
    return say(names(change.variables), " were swapped: each holds what the other did.")


@change_text.register
def _(change: facts.Retyped) -> Text:
    held = f" changed type: it held {HOLDS[change.before]} and now holds {HOLDS[change.after]}."
    return say(code(change.variables[-1]), held)


@change_text.register
def _(change: facts.UnitChange) -> Text:
    columns = tuple(drift.name for drift in change.drifts)
    subject = names(columns)
    if change.old_name:
        subject = say(code(change.old_name), " was renamed ", subject, " and")
    if change.where:
        subject = say("Where ", _where(change.where), ", ", subject)
    elif change.share < 1:
        subject = say(f"In about {percent(change.share)} of the rows, ", subject)
    factor = f"{change.factor:.4g}" if change.exact else f"about {change.factor:.3g}"
    if change.factor >= 1000 and change.exact:
        factor = f"{change.factor:.0f}"
    amount = f"{factor} times what {_verb(columns, 'it was', 'they were')}"
    if change.offset:
        amount += f", {'plus' if change.offset > 0 else 'minus'} {abs(change.offset):.5g}"
    elif 0 < change.factor < 0.2 and change.exact:
        amount += f" (divided by {1 / change.factor:.10g})" if change.units else ""
    cause = "the sign was flipped" if change.factor == -1 else "a change of unit"
    like = f", as from {UNITS[change.units[0]]} to {UNITS[change.units[1]]}" if change.units else ""
    first = change.drifts[0]
    medians = say(" The median ", *(("of ", code(first.name), " ") if columns[1:] else ()))
    shown = change.share == 1 and first.before.quantiles and first.after.quantiles
    moved = shown and first.before.median != first.after.median
    return say(
        subject,
        f" {_verb(columns, 'is', 'are')} {amount}: {cause}{like}.",
        say(medians, f"went {_from_to(first, 2)}.") if moved else "",
    )


@change_text.register
def _(change: facts.Recoded) -> Text:
    pairs = (
        f"{_quoted(lost.value)} {'partly ' * (lost.share_after > lost.share_before / 10)}became "
        f"{_quoted(gained.value)} ({count(gained.n_after, 'row')})"
        for lost, gained in change.pairs
    )
    return say(
        code(change.variables[-1]), " was recoded", ": " * bool(change.pairs), listing(pairs), "."
    )


@change_text.register
def _(change: facts.Reformatted) -> Text:
    lengths = f": {number(change.length_after)} characters, against {number(change.length_before)}"
    told = lengths if change.how in ("shorter", "longer") else ""
    return say(code(change.variables[-1]), f" {STYLES[change.how]}{told}.")


@change_text.register
def _(change: facts.MissingValues) -> Text:
    first, columns = change.moves[0], tuple(move.value for move in change.moves)
    subject = say(names(columns), f" {_verb(columns, 'is', 'are')} missing in ")
    overall = (
        f"{percent(first.share_after)} of the rows ({count(first.n_after)}), "
        f"{'up' if first.share_after > first.share_before else 'down'} "
        f"from {percent(first.share_before)}"
    )
    if change.where and change.inside and change.outside:
        return say(
            subject,
            f"{percent(change.inside.share_after)} of the rows where ",
            _where(change.where),
            f", up from {percent(change.inside.share_before)}, and in "
            f"{percent(change.outside.share_after)} of the others.",
        )
    if change.rule:
        return say(subject, overall, ". Values are missing where ", rule_text(change.rule), ".")
    return say(subject, overall, ".")


@change_text.register
def _(change: facts.Placeholder) -> Text:
    name, move = code(change.variables[-1]), change.move
    rows = f"{count(move.n_after, 'row')}, {percent(move.share_after)}"
    if change.was_missing:
        return say(name, f" now has {_quoted(move.value)} where it used to be missing ({rows}).")
    cause = (
        "the column is stuck at one constant"
        if move.share_after > 0.9
        else ("probably a placeholder for missing values")
    )
    before = percent(move.share_before)
    return say(name, f" is {_quoted(move.value)} in {rows}, up from {before}: {cause}.")


@change_text.register
def _(change: facts.OutOfRange) -> Text:
    drift = change.drift
    share = "all" if change.share == 1 else f"about {percent(change.share)} of the"
    rows = f" is far outside its old range in {share} rows"
    if change.typical is None or not drift.before.quantiles:
        return say(code(drift.name), rows, ".")
    low, *_, high = (_point(x, drift.storage) for x in drift.before.quantiles)
    typical = _point(change.typical, drift.storage)
    return say(code(drift.name), f"{rows}: around {typical}, where most were {low} to {high}.")


@change_text.register
def _(change: facts.Duplicated) -> Text:
    rows = count_and_share(change.n_rows, change.share, "row")
    keys = ", apart from their identifiers" if change.keys_differ else ""
    found = f"{rows} are duplicates of other rows{keys}"
    if change.run:
        found += f", in one block from row {count(change.run[0] + 1)} to {count(change.run[1] + 1)}"
    else:
        found += f", up from {count(change.n_before)}"
    which = say("the rows where ", rule_text(change.rule)) if change.rule else "they"
    return say(found, ": ", which, " were loaded twice.")


@change_text.register
def _(change: facts.Grew) -> Text:
    about = "" if change.exact else "about "
    added = f"{about}{count(change.n_added, 'row')}"
    some = (
        f" ({count(change.n_compared)} of them)"
        if change.n_compared < 0.99 * change.n_added
        else ""
    )
    if change.n_dropped:
        found = f"The table gained {added} and lost {about}{count(change.n_dropped)}"
    else:
        found = f"The table only grew, by {added}"
    return say(f"{found}, so the new rows{some} were compared on their own.")


@change_text.register
def _(change: facts.RowCount) -> Text:
    verb = "rose" if change.n_rows > change.n_before else "fell"
    return say(
        f"The number of rows {verb} from {count(change.n_before)} to {count(change.n_rows)}."
    )


@change_text.register
def _(change: facts.TimeMoved) -> Text:
    first = next((d for d in change.drifts if d.before.quantiles and d.after.quantiles), None)
    if first is None:
        return say("Time moved on, in ", names(change.variables), ".")
    others = [name for name in change.variables if name != first.name]
    also = say(", and ", names(others), " moved with it") if others else ""
    return say(
        "Time moved on: the median of ", code(first.name), f" went {_from_to(first, 2)}", also, "."
    )


@change_text.register
def _(change: facts.Shift) -> Text:
    first = change.drifts[0]
    also = say(" The related ", names(change.variables[1:]), " moved too.")
    return say(code(first.name), _shift(first, change.factor), also if change.drifts[1:] else "")


def _shift(drift: Drift, factor: float | None) -> str:
    """Told by the median if that moved, or else by the percentile that moved most."""
    before, after = drift.before.quantiles, drift.after.quantiles
    if not before or not after:
        return " shifted."
    steps = [new - old for old, new in zip(before, after, strict=True)]
    largest = max(range(len(steps)), key=lambda place: abs(steps[place]))
    if not steps[largest]:
        return " has another distribution, within the same range."
    if before[0] == before[-1] and after[0] == after[-1]:
        return f" changed {_from_to(drift, 2)} in nearly all rows."
    scaled = (
        f", about {number(factor)} times as much" if factor and abs(math.log(factor)) > 0.1 else ""
    )
    if abs(steps[2]) >= abs(steps[largest]) / 4 or (scaled and steps[2]):
        way = "up" if steps[2] > 0 else "down"
        return f" shifted {way}: its median went {_from_to(drift, 2)}{scaled}."
    how = "is more spread out" if steps[-1] > steps[0] else "is less spread out"
    level = ("5th", "25th", "50th", "75th", "95th")[largest]
    return f" {how}: its {level} percentile went {_from_to(drift, largest)}."


@change_text.register
def _(change: facts.CategoryShift) -> Text:
    return say("The values of ", code(change.variables[0]), " shifted", _moves(change.moves), ".")


@change_text.register
def _(change: facts.MixShift) -> Text:
    groups = code(change.by) if change.by else "clusters"
    within = say("each value of ", code(change.by)) if change.by else "each cluster"
    return join(
        [
            say("The mix of ", groups, " changed", _moves(change.moves), "."),
            say(
                f"That alone explains the {_verb(change.explained, 'shift', 'shifts')} in ",
                names(change.explained),
                ", which hardly moved within ",
                within,
                ".",
            ),
            cluster_moves_text(change.clusters),
        ]
    )
