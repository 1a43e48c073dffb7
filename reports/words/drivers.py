"""A target's drivers in words. They say what goes together, and never what causes what."""

from tablesurvey.reports import text
from tablesurvey.reports.text import Text, agreeing, code, say
from tablesurvey.reports.words.rules import conditions_text
from tablesurvey.tasks.drivers import Drivers, Outcome, Subgroup

# A variable that accounts for under a hundredth of the variance is not worth a mention.
TELLING_STRENGTH = 0.1
MOST_NAMED = 3
NO_SUBGROUP = "No subgroup stands out: no short rule held up on rows that it was not chosen on."


def figure(drivers: Drivers, x: float) -> str:
    """A rate or a mean, the latter with enough digits to tell it from the base."""
    if not drivers.is_numeric:
        return text.percent(x)
    base = drivers.outcomes[0].base
    width = base.high - base.low
    return text.rounded(x, 50 * width) if 0 < 50 * width < abs(x) / 10 else text.number(x)


def outcome_name(drivers: Drivers, outcome: Outcome) -> str:
    return drivers.target.name if drivers.is_numeric else f"{drivers.target.name} = {outcome.name}"


def measure_name(drivers: Drivers) -> str:
    """What the charts show, as a noun phrase."""
    if drivers.is_numeric:
        return f"mean of {drivers.target.name}"
    if len(drivers.outcomes) > 1:
        return f"rate of each class of {drivers.target.name}"
    return f"rate of {outcome_name(drivers, drivers.outcomes[0])}"


def base_text(drivers: Drivers) -> tuple[str, str]:
    """The target as a whole: the opening words, and the rest of the sentence."""
    first, name = drivers.outcomes[0], drivers.target.name
    base, rows = figure(drivers, first.base.value), text.count(first.base.n_rows, "row")
    if drivers.is_numeric:
        aside = ", with its extremes pulled in" if drivers.winsorised else ""
        if drivers.skewed and first.median is not None:
            aside = f"; its median is {text.number(first.median)}"
        return f"{name} averages {base}", f" over {rows}{aside}."
    if len(drivers.outcomes) == 1:
        return f"{name} is {first.name}", f" in {base} of {rows}."
    largest = max(drivers.outcomes, key=lambda outcome: outcome.base.value)
    share = text.percent(largest.base.value)
    return f"{name} is most often {largest.name}", f", in {share} of {rows}."


def ranking_text(drivers: Drivers) -> Text:
    top = drivers.variables[:MOST_NAMED]
    if telling := [each.column.name for each in top if each.strength >= TELLING_STRENGTH]:
        return say("It goes most with ", text.names(telling), ".")
    if any(each.strength for each in top):
        return say("No single variable goes much with it.")
    return say("It goes with no single variable.")


def leaks_text(drivers: Drivers) -> Text:
    if not drivers.leaks:
        return Text()
    verbs = agreeing(drivers.leaks, "gives it away and was", "give it away and were")
    return say(text.names(drivers.leaks), f" {verbs} set aside.")


def subgroup_text(drivers: Drivers, subgroup: Subgroup) -> tuple[str, Text]:
    """The opening words, and the rest of the sentence."""
    outcome, found = drivers.outcomes[subgroup.outcome], subgroup.estimate
    value, base = figure(drivers, found.value), figure(drivers, outcome.base.value)
    rows = text.count(found.n_rows, "row")
    level = "more common" if subgroup.direction == "high" else "less common"
    told = f"{value} of {rows}, against {base}"
    if drivers.is_numeric:
        level, told = subgroup.direction, f"mean {value} in {rows}, against {base}"
    if drivers.skewed and subgroup.median is not None and outcome.median is not None:
        mine, usual = text.number(subgroup.median), text.number(outcome.median)
        told = f"median {mine} in {rows}, against {usual}"
    rest = say(" where ", conditions_text(subgroup.conditions), f": {told} overall.")
    return f"{outcome_name(drivers, outcome)} is {level}", rest


def headline_subgroups(drivers: Drivers) -> list[Subgroup]:
    """The weightiest high ones that are of another class or variable, and the weightiest low."""
    highs: list[Subgroup] = []
    for subgroup in (s for s in drivers.subgroups if s.direction == "high"):
        earlier = [s for s in highs if s.outcome == subgroup.outcome]
        told = {condition.column for s in earlier for condition in s.conditions}
        if not earlier or (
            len(drivers.outcomes) == 1 and subgroup.conditions[0].column not in told
        ):
            highs.append(subgroup)
    lows = [s for s in drivers.subgroups if s.direction == "low"]
    return [*highs[:MOST_NAMED], *lows[: len(drivers.outcomes) == 1 or not highs]]


def copies_text(drivers: Drivers) -> Text:
    pairs = [
        say(code(each.column.name), " stands for ", text.names(each.copies))
        for each in drivers.variables
        if each.copies
    ]
    return say("Copies count once: ", text.listing(pairs), ".") if pairs else Text()
