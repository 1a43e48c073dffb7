"""Sentences on what changed between two versions. Each names its columns and its cause."""

import math
from functools import singledispatch

from tablesurvey.reports.text import (
    Text,
    agreeing,
    code,
    count,
    count_and_share,
    join,
    listing,
    names,
    percent,
    say,
)
from tablesurvey.reports.words.alerts import equation_text
from tablesurvey.reports.words.cluster_changes import cluster_moves_text, cluster_text
from tablesurvey.reports.words.moves import (
    UNITS,
    drift_text,
    mean_change_text,
    moved_text,
    percentile_text,
    point_text,
)
from tablesurvey.reports.words.ranges import range_text
from tablesurvey.reports.words.rules import rule_text
from tablesurvey.tasks.drift import results as facts
from tablesurvey.tasks.drift.changes import Change
from tablesurvey.tasks.drift.results import ShareChange, Where
from tablesurvey.tasks.profile.alerts.results import Case

HOLDS = {
    "number": "numbers",
    "boolean": "true and false",
    "string": "text",
    "date": "dates",
    "time": "times of day",
    "nested": "nested values",
    "empty": "nothing",
}
STYLES = {
    "upper": "is now written in upper case",
    "lower": "is now written in lower case",
    "mixed": "is now written in mixed case",
    "padded": "now has spaces around its values",
}
MAX_LISTED = 4


def _quoted(cell: str) -> str:
    return cell if cell.lstrip("-").replace(".", "").isalnum() else f"“{cell}”"


def where_text(where: Where) -> Text:
    if not where.values:
        return say(code(where.name), " has certain rare values")
    if where.span:
        low = None if where.span == "until" else where.values[0]
        high = None if where.span == "from" else where.values[-1]
        return say(code(where.name), " is ", range_text(low, high, includes_high=True))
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
    verb = agreeing(columns, "is gone: the column was", "are gone: the columns were")
    return say(names(columns, most=12), f" {verb} removed.")


@change_text.register
def _(change: facts.Added) -> Text:
    verb = agreeing(change.variables, "was added as a new column", "were added as new columns")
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
        subject = say("Where ", where_text(change.where), ", ", subject)
    elif change.share < 1:
        subject = say(f"In about {percent(change.share)} of the rows, ", subject)
    factor = f"{change.factor:.0f}" if change.factor >= 1000 else f"{change.factor:.4g}"
    factor = factor if change.exact else f"about {factor}"
    amount = f"{factor} times what {agreeing(columns, 'it was', 'they were')}"
    if change.offset:
        amount += f", {'plus' if change.offset > 0 else 'minus'} {abs(change.offset):.5g}"
    elif 0 < change.factor < 0.2 and change.units and change.exact:
        amount += f" (divided by {1 / change.factor:.10g})"
    cause = "the sign was flipped" if change.factor == -1 else "a change of unit"
    like = f", as from {UNITS[change.units[0]]} to {UNITS[change.units[1]]}" if change.units else ""
    first = change.drifts[0]
    medians = say(" The median ", *(("of ", code(first.name), " ") if columns[1:] else ()))
    shown = change.share == 1 and first.before.quantiles and first.after.quantiles
    moved = shown and first.before.median != first.after.median
    return say(
        subject,
        f" {agreeing(columns, 'is', 'are')} {amount}: {cause}{like}.",
        say(medians, f"went {percentile_text(first, 2)}.") if moved else "",
    )


@change_text.register
def _(change: facts.Recoded) -> Text:
    if not change.proven:
        swaps = (
            f"{_quoted(lost.value)} ({percent(lost.share_before)}) is gone and {_move(gained)}"
            for lost, gained in change.pairs
        )
        told = say(": ", join([*swaps][:MAX_LISTED], "; ")) if change.pairs else ""
        lead = " has other values in place of old ones, in as many rows"
        return say(code(change.variables[-1]), lead, told, ".")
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
    return say(code(change.variables[-1]), f" {STYLES[change.how]}.")


@change_text.register
def _(change: facts.MissingValues) -> Text:
    first, columns = change.moves[0], tuple(move.value for move in change.moves)
    subject = say(names(columns), f" {agreeing(columns, 'is', 'are')} missing in ")
    overall = (
        f"{percent(first.share_after)} of the rows ({count(first.n_after)}), "
        f"{'up' if first.share_after > first.share_before else 'down'} "
        f"from {percent(first.share_before)}"
    )
    if not first.share_after:
        lead = f" {agreeing(columns, 'is', 'are')} no longer missing in any row, down from "
        return say(names(columns), lead, percent(first.share_before), ".")
    if change.where and change.inside and change.outside:
        return say(
            subject,
            f"{percent(change.inside.share_after)} of the rows where ",
            where_text(change.where),
            f", up from {percent(change.inside.share_before)}, and in "
            f"{percent(change.outside.share_after)} of the others.",
        )
    if change.rule:
        return say(subject, overall, ". Values are missing where ", rule_text(change.rule), ".")
    return say(subject, overall, ".")


@change_text.register
def _(change: facts.Placeholder) -> Text:
    name, move = code(change.variables[-1]), change.move
    rows = f"{count(move.n_after, 'row')}, {percent(move.share_after)} of its values"
    if change.was_missing:
        return say(name, f" now has {_quoted(move.value)} where it used to be missing ({rows}).")
    cause = (
        "the column is stuck at one constant"
        if move.share_after > 0.9
        else ("probably a placeholder for missing values")
    )
    before = percent(move.share_before)
    # A value that was common already may just have become more so.
    told = f": {cause}" if move.share_before < move.share_after / 10 else ""
    return say(name, f" is {_quoted(move.value)} in {rows}, up from {before}{told}.")


@change_text.register
def _(change: facts.OutOfRange) -> Text:
    drift = change.drift
    share = "all" if change.share == 1 else f"about {percent(change.share)} of the"
    rows = f" is far outside its old range in {share} rows"
    if change.typical is None or not drift.before.quantiles:
        return say(code(drift.name), rows, ".")
    low, *_, high = (point_text(x, drift.storage) for x in drift.before.quantiles)
    typical = point_text(change.typical, drift.storage)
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
    if not change.proven:
        return say(found, ".")
    which = say("the rows where ", rule_text(change.rule)) if change.rule else "they"
    aside = " The other entries leave the copies out." * change.set_aside
    return say(found, ": ", which, " were loaded twice.", aside)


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
    before, after = change.n_before, change.n_rows
    found = f"The number of rows {moved_text(before, after, count)}"
    if change.expected:
        low, high = math.ceil(change.expected[0]), math.floor(change.expected[1])
        found += f", where its history predicts {count(low)} to {count(high)}"
    return say(found, ".", " The file ends in the middle of a row." * change.cut_off)


@change_text.register
def _(change: facts.BrokenRule) -> Text:
    rows = count_and_share(change.n_rows, change.share, "row")
    columns = change.variables
    if change.rule == "check":
        which = code(change.check) if change.check else f"number {change.place}"
        return say("The check ", which, f" fails in {rows}.")
    versions = (
        "the version before" if change.n_versions == 1 else f"{change.n_versions} earlier versions"
    )
    if change.rule == "complete":
        return say(code(columns[0]), f" is missing in {rows}. It never was in {versions}.")
    if change.rule == "key":
        verb = agreeing(columns, "repeats", "repeat together")
        return say(names(columns), f" {verb} in {rows}. That named each row in {versions}.")
    but = f", in all but {percent(change.share_before)} of the rows" if change.share_before else ""
    if change.rule == "dependency":
        found = say(code(columns[0]), " no longer determines ", code(columns[1]))
        return say(found, f": it fails in {rows}. That held in {versions}{but}.")
    equation = equation_text(Case("identity", columns, 0, 0, formula=change.formula))
    return say(equation, f" fails in {rows}. It held in {versions}{but}.")


@change_text.register
def _(change: facts.TimeMoved) -> Text:
    first = next((d for d in change.drifts if d.before.quantiles and d.after.quantiles), None)
    if first is None or first.before.median == first.after.median:
        return say("The time covered changed, in ", names(change.variables), ".")
    way = "on" if first.after.median > first.before.median or first.storage != "date" else "back"
    others = [name for name in change.variables if name != first.name]
    also = say(", and ", names(others), " moved with it") if others else ""
    went = f" went {percentile_text(first, 2)}"
    return say(f"Time moved {way}: the median of ", code(first.name), went, also, ".")


@change_text.register
def _(change: facts.Shift) -> Text:
    first, *others = change.drifts
    parts = [drift_text(first)]
    if change.severity == "alarm":
        parts.append(say("Its whole distribution moved by a factor that is hard to explain."))
    if others:
        related = listing(say(code(other.name), mean_change_text(other)) for other in others)
        parts.append(say("The related ", related, " moved too."))
    return join(parts)


@change_text.register
def _(change: facts.CategoryShift) -> Text:
    return say("The values of ", code(change.variables[0]), " shifted", _moves(change.moves), ".")


@change_text.register
def _(change: facts.MixShift) -> Text:
    groups = code(change.by) if change.by else f"{change.grouping}s"
    within = say("each value of ", code(change.by)) if change.by else f"each {change.grouping}"
    return join(
        [
            say("The mix of ", groups, " changed", _moves(change.moves), "."),
            say(
                f"That alone explains the {agreeing(change.explained, 'shift', 'shifts')} in ",
                names(change.explained),
                ", which hardly moved within ",
                within,
                ".",
            ),
            cluster_moves_text(change.clusters, change.grouping),
        ]
    )
