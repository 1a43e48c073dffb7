"""Labelled figures and short remarks on one variable."""

from collections.abc import Iterator

from tablesurvey.reports import text
from tablesurvey.reports.text import (
    Text,
    code,
    count,
    duration,
    listing,
    number,
    percent,
    say,
    short_value,
)
from tablesurvey.tasks.profile.results import Association, ColumnProfile, DateSummary, NumberSummary
from tablesurvey.tasks.table import Column

MOST_EXAMPLES = 3
LONGEST_EXAMPLE = 28  # characters
FEW_VALUES = 7  # a number with no more has them listed, as a category does


def kind_name(profile: ColumnProfile) -> str:
    return {"boolean": "yes/no", "datetime": "date or time"}.get(profile.kind, profile.kind)


def _spelt(column: Column, value: object) -> str:
    return column.spelling[value] if isinstance(value, bool) else short_value(value)


def counts(profile: ColumnProfile) -> list[tuple[str, str]]:
    missing = profile.n_missing
    return [
        ("Kind", kind_name(profile)),
        ("Missing", text.count_and_share(missing, profile.missing_share) if missing else "none"),
        ("Distinct", count(profile.n_distinct)),
    ]


def statistics(column: Column, profile: ColumnProfile) -> list[tuple[str, str]]:
    """Those that apply, and that a private survey has not withheld."""
    pairs: list[tuple[str, object]] = []
    if profile.n_distinct == 1 and profile.top:
        pairs = [("Value", _spelt(column, profile.top[0].value))]
    elif numbers := profile.numbers:
        quantiles = numbers.quantiles
        pairs = [
            ("Min", profile.minimum),
            ("Median", quantiles and _rounded(quantiles.median, numbers)),
            ("Max", profile.maximum),
            ("Mean", None if profile.mean is None else _rounded(profile.mean, numbers)),
            ("Std. dev.", None if numbers.std is None else number(numbers.std)),
        ]
    elif profile.dates:
        pairs = [
            ("First", profile.minimum),
            ("Median", profile.dates.median),
            ("Last", profile.maximum),
        ]
    elif lengths := profile.lengths:
        span = f"{lengths.shortest:,} to {lengths.longest:,}, mean {number(lengths.mean)}"
        one = lengths.shortest == lengths.longest
        if profile.kind not in ("category", "boolean"):
            pairs = [("Length", count(lengths.longest) if one else span)]
    return [(label, short_value(value)) for label, value in pairs if value is not None]


def remarks(profile: ColumnProfile) -> Iterator[Text]:
    if profile.numbers:
        yield text.join(_number_remarks(profile))
    if profile.dates:
        yield text.join(_date_remarks(profile.dates))
    if profile.kind in ("text", "identifier", "nested"):
        if profile.top:
            lead = "Commonest: " if profile.top[0].n_rows > 1 else "For example: "
            examples = (
                say(
                    code(short_value(each.value)),
                    f" ({count(each.n_rows)})" if each.n_rows > 1 else "",
                )
                for each in profile.top[:MOST_EXAMPLES]
            )
            yield say(lead, text.join(examples, ", "), ".")
        if profile.patterns:
            shapes = (
                say(code(each.shape), f" ({percent(each.n_rows / profile.n_present)})")
                for each in profile.patterns[:MOST_EXAMPLES]
            )
            yield say(
                "Shapes, with A for a capital, a for small letters and 9 for a digit: ",
                listing(shapes),
                ".",
            )


def gist(column: Column, profile: ColumnProfile) -> str:
    """What a column holds, in a few words."""
    if profile.n_distinct > 2 and profile.minimum is not None:
        return f"{short_value(profile.minimum)} to {short_value(profile.maximum)}"
    if (numbers := profile.numbers) and numbers.quantiles and profile.n_distinct > 2:
        low, high = (_rounded(x, numbers) for x in (numbers.quantiles.p05, numbers.quantiles.p95))
        return f"mostly {low} to {high}"
    shown = [
        text.truncate(_spelt(column, each.value), LONGEST_EXAMPLE)
        for each in profile.top[:MOST_EXAMPLES]
    ]
    separator = "; " if any("," in each for each in shown) else ", "
    return separator.join(shown + (["…"] if shown and profile.n_distinct > len(shown) else []))


def strength(pair: Association) -> str:
    return f"{'−' if pair.negative else ''}{pair.strength:.2f}"


def _rounded(x: float, numbers: NumberSummary) -> str:
    scale = min(abs(x), numbers.std or 0)
    return text.rounded(x, scale) if 1e-4 < scale < 1e12 else short_value(x)


def _number_remarks(profile: ColumnProfile) -> Iterator[str]:
    numbers = profile.numbers
    assert numbers is not None
    if (quantiles := numbers.quantiles) and profile.n_distinct > FEW_VALUES:
        p05, p25, p75, p95 = (
            _rounded(x, numbers)
            for x in (quantiles.p05, quantiles.p25, quantiles.p75, quantiles.p95)
        )
        if p25 != p75:
            yield f"Half lie from {p25} to {p75}, and nine in ten from {p05} to {p95}."
        elif p05 != p95:
            yield f"Nine in ten lie from {p05} to {p95}."
    signs = {"Zero": numbers.n_zero, "Negative": numbers.n_negative, "Infinite": profile.n_infinite}
    for label, n in signs.items():
        if n:
            yield f"{label}: {text.count_and_share(n, n / profile.n_present)}."


def _date_remarks(dates: DateSummary) -> Iterator[str]:
    if dates.span_seconds:
        yield f"Spans {duration(dates.span_seconds)}."
    if dates.regular and dates.step_seconds:
        yield f"The usual step is {duration(dates.step_seconds)}."
    if dates.n_gaps:
        yield f"Has {count(dates.n_gaps, 'gap')}."
    for gap in dates.gaps[:1]:
        yield f"The longest is {duration(gap.seconds)}, after {text.value(gap.after)}."
