"""Rules and traits in words."""

from collections.abc import Sequence

from tablesurvey.reports import text
from tablesurvey.reports.text import Text, code, join, listing, percent, say
from tablesurvey.reports.words.ranges import range_text
from tablesurvey.tasks.rules import Condition, Missing, OneOf, Range, Rule, Trait
from tablesurvey.tasks.table import Column, Point

NO_RULE = "No short rule sets these rows apart from the rest."
SURE = 0.9  # a precision that needs no base rate beside it
_NUMBERS = {"high": "high", "low": "low", "middle": "in the middle of its range"}
_MOMENTS = {"high": "late", "low": "early", "middle": "in the middle of its span"}


def rule_text(rule: Rule) -> Text:
    return conditions_text(rule.conditions)


def conditions_text(conditions: Sequence[Condition]) -> Text:
    """The conditions as a phrase, without a full stop."""
    if not conditions:
        return say("any row")
    parts = [condition_text(condition) for condition in conditions]
    # A comma shows where a condition ends if it has an "and" or an "or" of its own.
    is_nested = any(word in str(part) for part in parts for word in (" and ", " or "))
    return join(parts, ", and " if is_nested else " and ")


def condition_text(condition: Condition) -> Text:
    name = code(condition.column.name)
    if isinstance(condition, Missing):
        return say(name, " has a value" if condition.negated else " is missing")
    test = _range(condition) if isinstance(condition, Range) else _one_of(condition)
    return say(name, " is ", test, " (or missing)" if condition.or_missing else "")


def _range(condition: Range) -> str:
    low, high = (None if x is None else text.exact(x) for x in (condition.low, condition.high))
    closed, temporal = condition.includes_high, condition.column.kind == "datetime"
    if not condition.includes_low and high is not None:
        return f"over {low} and {'up to' if closed else 'under'} {high}"
    if not condition.negated:
        inside = range_text(
            low, high, includes_low=condition.includes_low, includes_high=closed, temporal=temporal
        )
        return inside if None in (low, high) or low == high else f"from {inside}"
    if closed and low == high:
        return f"not {low}"
    below = range_text(None, low, temporal=temporal)
    above = range_text(high, None, includes_low=not closed, temporal=temporal)
    return f"{below} or {above}" if closed else f"{below}, or {above}"


def _one_of(condition: OneOf) -> Text:
    values = [_value(condition.column, value) for value in condition.values]
    if not condition.negated:
        return listing(values, most=len(values), last="or")
    if len(values) == 2:
        return say("neither ", values[0], " nor ", values[1])
    return say("not ", listing(values, most=len(values), last="or"))


def value_name(column: Column, value: object) -> str:
    """A value as the table writes it: Yes, where that was read as true."""
    return column.spelling[value] if isinstance(value, bool) else text.value(value)


def _value(column: Column, value: object) -> str:
    """In quotes where it could be taken for part of the sentence."""
    shown = value_name(column, value)
    is_plain = shown.isalnum() and shown not in ("missing", "not", "or", "and")
    return shown if is_plain or not isinstance(value, str) else f"“{shown}”"


def fit_text(rule: Rule) -> Text:
    """How well a rule fits, beside what a guess would reach."""
    if not rule.conditions:
        return say("No rule was found that sets these rows apart from the others.")
    if rule.s2 == 1:
        return say("It matches all these rows, and no others.")
    fit = f"It catches {percent(rule.t)} of these rows"
    if rule.d == 1:
        fit += ", and no others."
    else:
        fit += f"; {percent(rule.d)} of the rows it matches belong here"
        fit += f", against {percent(rule.base_share)} of all rows." if rule.d < SURE else "."
    return say(fit, " That is a loose fit, but no better short rule was found." * rule.fits_poorly)


def trait_text(trait: Trait) -> Text:
    """A sentence such as "`mass` is high: median 5000, against 3700 in the other rows."."""
    name = code(trait.column.name)
    if trait.share is None:
        level = (_NUMBERS if trait.column.kind == "number" else _MOMENTS)[trait.kind]
        if trait.median is None:
            return say(name, f" is {level}.")
        mine, theirs = _medians(trait.median, trait.contrast_median)
        if theirs == mine:
            return say(
                name, f" is more often {level} than in the other rows; both have median {mine}."
            )
        against = "" if theirs is None else f", against {theirs} in the other rows"
        return say(name, f" is {level}: median {mine}{against}.")
    state = {"missing": "is missing", "present": "has a value"}.get(trait.kind)
    state = state or f"is {_value(trait.column, trait.value)}"
    mine = f" {state} in {percent(trait.share)} of these rows"
    if trait.contrast_share is None:
        return say(name, mine, ".")
    return say(name, mine, f", against {percent(trait.contrast_share)} of the others.")


def _medians(mine: Point, theirs: Point | None) -> tuple[str, str | None]:
    """To three digits, or in full where that would hide the difference."""

    def short(x: Point) -> str:
        return text.number(x) if isinstance(x, int | float) else text.value(x)

    if theirs is None:
        return short(mine), None
    write = text.value if short(mine) == short(theirs) else short
    return write(mine), write(theirs)
