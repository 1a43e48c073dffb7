"""One sentence for each alert. Every sentence can do without the users' own values."""

import math
from collections.abc import Callable
from typing import cast

from tablesurvey.reports.text import (
    Text,
    code,
    count,
    count_and_share,
    duration,
    join,
    listing,
    names,
    number,
    percent,
    say,
    truncate,
    value,
)
from tablesurvey.reports.words.layout import setting_text
from tablesurvey.tasks.profile.alerts.results import Alert, AlertKind, Case, Formula
from tablesurvey.tasks.table import Point, Value, as_position

# Further cases named in a sentence, after the worst.
MAX_OTHERS = 4
MAX_QUOTED_LENGTH = 60
# Characters past which fewer further cases are named, as when column names are long.
MAX_LENGTH = 280
# With more rows outside a pattern, for each inside, it is not “almost only” there.
MAX_STRAY_SHARE = 1 / 9


def alert_text(alert: Alert) -> Text:
    """The worst case in full, and the others in brief."""
    worst, *others = alert.cases
    if not others:
        return join([say(_clause(worst), "."), _in_all(alert), remedy_text(worst)])
    briefs = [_brief(case) for case in others]
    for most in range(MAX_OTHERS, 1, -1):
        text = say(_clause(worst), "; likewise ", listing(briefs, most=most), ".")
        if len(str(text)) <= MAX_LENGTH:
            break
    return join([text, _in_all(alert), remedy_text(worst)])


def _in_all(alert: Alert) -> str:
    """The rows that its SQL selects, where the sentence has not counted just those."""
    worst, *others = alert.cases
    counted = worst.n_among - worst.n_rows if worst.is_broken else worst.n_rows
    if alert.n_rows is None or math.isclose(alert.n_rows, counted, rel_tol=1e-6):
        return ""
    rows = count(alert.n_rows, "row")
    if alert.kind in ("duplicate_rows", "repeated_keys"):
        return f"With the first of each, that is {rows}."
    if alert.kind in ("words_in_numbers", "words_in_dates") and not others:
        return f"They are among the {rows} in which it is now missing."
    return f"In all, that is {rows}."


def case_text(case: Case) -> Text:
    """One case alone, as for the part of the report about one variable."""
    return join([say(_clause(case), "."), remedy_text(case)])


def remedy_text(case: Case) -> Text:
    """The setting that acts on what the reader only suspected."""
    name = case.variables[0] if case.variables else ""
    if case.kind == "suspected_code":
        cell = f"{case.values[0].value:.15g}" if case.values else "VALUE"
        return say("To read it as missing, set ", setting_text("missing", f"{name}={cell}"), ".")
    if case.kind == "words_in_numbers" and case.figure:
        setting = setting_text("types", f"{name}=number")
        return say("It was kept as text. To read its numbers, set ", setting, ".")
    return Text()


def _clause(case: Case) -> Text:
    if case.kind == "duplicate_rows":
        verb = "repeats" if case.n_rows == 1 else "repeat"
        return say(f"{_rows(case)} {verb} an earlier row in every column")
    if case.kind == "duplicate_records":
        verb = "equals" if case.n_rows == 1 else "equal"
        return say(f"{_rows(case)} {verb} an earlier row in all but ", names(case.variables))
    if case.kind == "repeated_keys" and len(case.variables) > 1:
        repeat = f" nearly name a row, but repeat an earlier combination in {_rows(case)}"
        return say(names(case.variables), repeat)
    return RELATIONS[case.kind](case) if case.kind in RELATIONS else _about_one(case)


def _about_one(case: Case) -> Text:
    return say(code(case.variables[0]), " ", _predicate(case))


def _predicate(case: Case) -> str:
    rows, figure, cell = _rows(case), case.figure or 0, _first_value(case)
    match case.kind:
        case "empty":
            return f"is missing in {_every_row(case)}"
        case "missing":
            return f"is missing in {rows}"
        case "infinite":
            return f"is infinite in {rows}, which its other statistics leave out"
        case "constant":
            return f"is {cell or 'the same'} in {_every_row(case)}" + _that_have_it(case)
        case "unique":
            return f"is different in {_every_row(case)}" + _that_have_it(case)
        case "repeated_keys":
            example = f", such as {cell}" if cell else ""
            return f"is nearly unique, but repeats an earlier value in {rows}{example}"
        case "zeros":
            return f"is zero in {rows}"
        case "skew":
            side = "high" if figure > 0 else "low"
            return f"has a long tail of {side} values (skewness {number(figure)})"
        case "imbalance":
            return f"is {cell or 'one value'} in {rows}"
        case "many_categories":
            return f"has {count(figure, 'category', 'categories')} in {count(case.n_rows, 'row')}"
        case "cap" | "heap" | "suspected_code":
            return _point_mass(case)
        case "out_of_range":
            side = "above" if figure else "below"
            reach = f", and {_reaches(case)}" if cell else ""
            return (
                f"is {side} {number(figure)} in {rows}{reach}, though the others stop at that limit"
            )
        case "outliers":
            if not cell or not case.bounds:
                return f"lies far from all its other values in {rows}"
            nearest = _quoted(case.bounds[0])
            return f"{_reaches(case)}, with {rows} far beyond the next value, {nearest}"
        case "words_in_numbers" | "words_in_dates":
            return _stray_words(case)
        case "spellings":
            return _spellings(case)
    return _date_gaps(case)


def _reaches(case: Case) -> str:
    is_low = case.bounds and cast(float, case.values[0].value) < cast(float, case.bounds[0])
    return f"{'falls to' if is_low else 'reaches'} {_first_value(case)}"


def _point_mass(case: Case) -> str:
    cell, rows = _first_value(case), _rows(case)
    if cell and case.bounds:
        guess = "a cap or a code" if case.kind == "cap" else "a mistake or a code for missing"
        nearest = _quoted(case.bounds[0])
        return f"is {cell} in {rows}, far from the next value, {nearest}, so it may be {guess}"
    if case.kind == "suspected_code":
        return f"has a value far from the rest in {rows}, which may be a code for missing"
    if case.kind == "cap":
        return (
            f"piles up at its maximum{f', {cell},' if cell else ''} in {rows}, so it may be capped"
        )
    return f"piles up at {cell or 'one value'} in {rows}, which may be a default or a limit"


def _stray_words(case: Case) -> str:
    cells = [*(item.value for item in case.values), *case.bounds][:3]
    examples = f" such as {listing(map(_quoted, cells), last='or')}" if cells else ""
    others = "dates" if case.kind == "words_in_dates" else "numbers"
    return f"holds words{examples} among its {others} in {_rows(case)}"


def _spellings(case: Case) -> str:
    categories = count(case.figure or 1, "category", "categories")
    forms = listing(f"{_quoted(item.value)} ({count(item.n_rows)})" for item in case.values)
    example = f", as in {forms}" if len(case.values) > 1 else ""
    return (
        f"spells {categories} in more than one way{example}, with {_rows(case)} in a rarer spelling"
    )


def _date_gaps(case: Case) -> str:
    gaps = count(case.figure or 1, "gap")
    if len(case.bounds) < 2:
        return f"has {gaps} in time"
    after, before = case.bounds
    longest = "" if case.figure == 1 else " the longest"
    stretch = f"{_time_between(after, before)} from {_quoted(after)} to {_quoted(before)}"
    return f"has {gaps} in time,{longest} of {stretch}"


def _time_between(after: Value, before: Value) -> str:
    return duration(as_position(cast(Point, before)) - as_position(cast(Point, after)))


def _missing_together(case: Case) -> Text:
    some = case.figure not in (None, case.n_rows)
    more = f", and at least one of them in {count(case.figure or 0)}" if some else ""
    return say(names(case.variables), f" are missing together in {_rows(case)}{more}")


def _by_value(case: Case) -> Text:
    state = "missing" if case.kind == "missing_when" else "present"
    among = "all" if case.n_rows == case.n_among else f"{count(case.n_rows)} of the"
    if case.n_rows == case.n_among and (case.figure or 0) > MAX_STRAY_SHARE * case.n_rows:
        others = f", and in {count(case.figure or 0, 'other')}"
        always = f" is {state} in {_every_row(case)} "
        return say(code(case.variables[0]), always, _condition(case), others)
    such = f": in {among} {count(case.n_among, 'such row')}"
    only = "almost only" if case.figure else "only"
    others = f", and in {count(case.figure, 'other')}" if case.figure else ""
    return say(code(case.variables[0]), f" is {state} {only} ", _condition(case), such, others)


def _condition(case: Case) -> Text:
    cause = code(case.variables[1])
    if len(case.bounds) == 2:
        return say(
            "where ", cause, f" is from {_quoted(case.bounds[0])} to {_quoted(case.bounds[1])}"
        )
    if not case.values:
        return say("for some values of ", cause)
    return say(
        "where ", cause, " is ", listing((_quoted(v.value, case) for v in case.values), last="or")
    )


def _identity(case: Case) -> Text:
    return say(equation_text(case), " holds in ", _held(case))


def equation_text(case: Case) -> Text:
    subject, *terms = map(code, case.variables)
    if case.formula is None:
        return say("a formula of ", names(case.variables))
    write = _sum if case.formula.operation == "sum" else _product
    return say(subject, " = ", write(case.formula, terms))


def _sum(formula: Formula, terms: list[Text]) -> Text:
    if len(terms) > 1 and set(formula.coefficients) == {1 / len(terms)} and not formula.constant:
        return say("the mean of ", listing(terms))
    if len(terms) > 8 and set(formula.coefficients) == {1} and not formula.constant:
        return say("the sum of ", listing(terms))
    parts = [
        (c, term if abs(c) == 1 else say(f"{abs(c):.8g} × ", term))
        for c, term in zip(formula.coefficients, terms, strict=True)
    ]
    if formula.constant:
        place = 0 if parts[0][0] < 0 else len(parts)
        parts.insert(place, (formula.constant, say(value(abs(formula.constant)))))
    (sign, first), *rest = parts
    signed = (say("+ " if c > 0 else "− ", term) for c, term in rest)
    return join([say("−" if sign < 0 else "", first), *signed])


def _product(formula: Formula, terms: list[Text]) -> Text:
    parts = [
        say(" × " if power > 0 else " ÷ ", term, {2: "²", 3: "³"}.get(round(abs(power)), ""))
        for power, term in zip(formula.coefficients, terms, strict=True)
    ]
    if formula.constant == 1 and formula.coefficients[0] > 0:
        return Text(say(*parts).spans[1:])
    return say(value(formula.constant), *parts)


def _determines(case: Case) -> Text:
    key, *others = case.variables
    return say(code(key), " determines ", names(others), " in ", _held(case))


def _leak(case: Case) -> Text:
    if case.formula:
        return say(_identity(case), ", which gives the target away")
    column, target = map(code, case.variables[:2])
    if case.figure is None:
        reach = say(" alone predicts ", target, f" in {_rows(case)}")
    else:
        reach = say(f" alone accounts for {percent(case.figure)} of the variation in ", target)
    return say(column, reach, ", so it may leak the target")


def _correlation(case: Case) -> Text:
    mean = "mean " if len(case.variables) > 2 else ""
    strength = f"{mean}strength {case.figure or 0:.2f} of 1"
    return say(names(case.variables), f" are highly correlated ({strength})")


def _duplicate_columns(case: Case) -> Text:
    return say(names(case.variables), f" are identical in {_every_row(case)}")


def _one_to_one(case: Case) -> Text:
    return say(names(case.variables), f" match one to one in {_every_row(case)}, so one would do")


RELATIONS: dict[AlertKind, Callable[[Case], Text]] = {
    "leak": _leak,
    "missing_together": _missing_together,
    "missing_when": _by_value,
    "present_when": _by_value,
    "duplicate_columns": _duplicate_columns,
    "identity": _identity,
    "one_to_one": _one_to_one,
    "determines": _determines,
    "correlation": _correlation,
}


def _brief(case: Case) -> Text:
    """A further case of a kind that the sentence has already explained."""
    name, cell, rows = code(case.variables[0]), _first_value(case), count(case.n_rows, "row")
    first, *others = case.variables
    if case.formula:
        return say(equation_text(case), f" ({_held(case)})" if case.is_broken else "")
    match case.kind:
        case "missing_when" | "present_when":
            return say(name, " ", _condition(case), f" ({rows})")
        case "determines":
            return say(name, " → ", _together(others), f" ({_held(case)})")
        case "missing_together":
            return say(_together([first, *others]), f" ({rows})")
        case "correlation":
            return say(_together([first, *others]), f" ({case.figure or 0:.2f})")
        case "duplicate_columns" | "one_to_one":
            return _together([first, *others])
        case "empty" | "unique":
            return name
        case "constant":
            return say(name, f" ({cell})" if cell else "")
        case "skew":
            return say(name, f" ({number(case.figure or 0)})")
        case "many_categories" | "date_gaps":
            return say(name, f" ({count(case.figure or 0)})")
        case "cap" | "heap" | "outliers" | "suspected_code" if cell:
            return say(
                name,
                f" ({_reaches(case)}, {rows})"
                if case.kind == "outliers"
                else f" ({cell} in {rows})",
            )
        case "leak" | "imbalance":
            return say(name, f" ({percent(case.figure or case.share)})")
    return say(name, f" ({rows}, {percent(case.share)})")


def _together(column_names: list[str]) -> Text:
    """Names joined so that they read as one item of a list."""
    more = f" + {len(column_names) - 3:,} more" if len(column_names) > 4 else ""
    return say(join(map(code, column_names[: 3 if more else 4]), " / "), more)


def _rows(case: Case) -> str:
    return count_and_share(case.n_rows, case.share, "row")


def _every_row(case: Case) -> str:
    return "the 1 row" if case.n_rows == 1 else f"all {count(case.n_rows, 'row')}"


def _that_have_it(case: Case) -> str:
    return "" if case.n_rows == case.n_among else " that have a value"


def _held(case: Case) -> str:
    if case.n_rows == case.n_among:
        return _every_row(case)
    return f"all but {count(case.n_among - case.n_rows)} of {count(case.n_among, 'row')}"


def _first_value(case: Case) -> str:
    return _quoted(case.values[0].value, case) if case.values else ""


def _quoted(cell: Value, case: Case | None = None) -> str:
    if case and isinstance(cell, bool):
        return case.spelling[cell]
    if not isinstance(cell, str):
        return value(cell)
    return f"“{truncate(cell, MAX_QUOTED_LENGTH)}”"
