"""Count how a text column parses under each locale, and choose one.

A locale here is only a decimal mark or a date order. It is an error if nothing decides it.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from tablesurvey.tasks.ingest.inference.column import ColumnSpec, DistinctValues, tally
from tablesurvey.tasks.ingest.inference.date_parsing import (
    DATE_ORDERS,
    parse_dates,
    parse_durations,
    parse_times,
)
from tablesurvey.tasks.ingest.inference.missing_markers import MissingMarkers
from tablesurvey.tasks.ingest.inference.number_parsing import (
    DECIMAL_MARKS,
    NUMBERING,
    parse_numbers,
    symbols,
    unit_of,
)
from tablesurvey.tasks.ingest.inference.precedent import Precedent
from tablesurvey.tasks.ingest.names import suggests_code, suggests_date
from tablesurvey.tasks.options.reading import ReadOptions, setting
from tablesurvey.tasks.outcomes import InputError

ParsedType = Literal["number", "date", "time", "duration"]

PARSERS: dict[ParsedType, Callable[[pl.Series], pl.DataFrame]] = {
    "number": parse_numbers,
    "date": parse_dates,
    "time": parse_times,
    "duration": parse_durations,
}
LOCALES = {
    "number": DECIMAL_MARKS,
    "date": DATE_ORDERS,
    "time": ("time",),
    "duration": ("duration",),
}

# A cheap pattern that any value of the type must match. It spares most columns the full parsers.
_PREFILTERS: dict[ParsedType, str] = {
    "number": (
        r"^[^\d]{0,5}\d[\d\s.,'’．，]*(?:[eE][+-]?\d+)?[^\d]{0,5}$|^[+-]?(?i:inf|infinity|∞)$"
    ),
    "date": (
        r"\d[-/.年년 M]\s?\d.*\d|\d.{0,4}\p{L}{3}.*\d\d|\p{L}{3}[-/. ]+(?:\d.*)?\d\d"
        r"|\d{8}T|\d{4}-\p{L}{3}|^\d{4}.?[Qq][1-4]$|^[Qq][1-4].\d{4}$|^\d{5}(?:\.\d+)?$"
    ),
    "time": r"^\d{1,2}(?:[:.]\d\d|\s?[aApP]\.?[mM])",
    "duration": r"\d:\d\d:\d\d",
}
PROBE_SIZE = 200
MAX_UNPARSED_KEPT = 100
MAX_UNITS = 3  # more words than this after the numbers are no units, but streets or names
MIN_DATES_AMONG_SERIALS = 0.05
# So many numbers with exactly three decimals, and none with fewer, are no accident.
MIN_GROUPED = 10

# A locale wins if the runner-up fails on this many times more cells, so one typo is tolerated.
MAJORITY = 10
# Read with the year last, 24-01-15 and 24-01-31 span sixteen years where they should span days.
SPAN_RATIO = 3


@dataclass
class Parser:
    """Reads a column's cleaned texts as one type, under each locale. Markers give null."""

    read: Callable[[pl.Series], pl.DataFrame]
    markers: MissingMarkers
    units: tuple[str, ...]  # that follow the numbers
    known: tuple[pl.Series, pl.DataFrame] | None = None  # the distinct texts, parsed only once

    def __call__(self, text: pl.Series, is_marker: pl.Series | None = None) -> pl.DataFrame:
        if self.known is not None and text.equals(self.known[0]):
            return self.known[1]
        is_marker = self.markers.is_marker(text) if is_marker is None else is_marker
        filled = text.set(is_marker, None) if is_marker.any() else text
        return self.read(without_units(filled, self.units))


@dataclass
class ParseCounts:
    """How many of a column's cells parse as one type, under each of its locales."""

    parsed_type: ParsedType
    parser: Parser
    n_filled: int = 0
    n_parsed: int = 0  # under at least one locale
    n_distinct: int = 0  # distinct texts among those, counted again in each part
    by_locale: Counter[str] = field(default_factory=Counter)
    n_ambiguous: int = 0  # locales give them different values
    ambiguous_example: str = ""
    traits: Counter[str] = field(default_factory=Counter)  # see `_traits`
    symbols: set[str] = field(default_factory=set)
    unparsed: Counter[str] = field(default_factory=Counter)  # under no locale
    missing: Counter[str] = field(default_factory=Counter)

    @property
    def n_unparsed(self) -> int:
        return self.n_filled - self.n_parsed

    def best_locales(self) -> list[str]:
        most = max(self.by_locale.values(), default=0)
        return [locale for locale in LOCALES[self.parsed_type] if self.by_locale[locale] == most]


def try_parsers(distinct: DistinctValues, spec: ColumnSpec) -> ParseCounts | None:
    """The counts for the type that parses most of the column, if one parses at least half."""
    best = None
    for parsed_type in _candidate_types(distinct, spec.markers):
        counts = count_parsed(distinct, spec.markers, parsed_type)
        needed = 0 if suggests_date(spec.name) else MIN_DATES_AMONG_SERIALS * counts.n_parsed
        if counts.traits["serial"] and counts.n_parsed - counts.traits["serial"] <= needed:
            continue
        if counts.n_unparsed == 0:
            return counts
        if counts.n_parsed >= counts.n_unparsed and (not best or counts.n_parsed > best.n_parsed):
            best = counts
    if not best and not suggests_code(spec.name) and (units := _units(distinct)):
        counts = count_parsed(distinct, spec.markers, "number", units)
        return counts if counts.n_parsed >= max(1, counts.n_unparsed) else None
    return best


def count_parsed(
    distinct: DistinctValues,
    markers: MissingMarkers,
    parsed_type: ParsedType,
    units: tuple[str, ...] = (),
) -> ParseCounts:
    parser = Parser(PARSERS[parsed_type], markers, units)
    counts = ParseCounts(parsed_type, parser, symbols=set(units))
    for part in distinct.parts():
        is_missing = markers.is_marker(part["text"])
        counts.missing += tally(part.filter(is_missing))
        parsed = parser(part["text"], is_missing)
        if distinct.cached is not None:
            parser.known = part["text"], parsed
        filled = part.hstack(parsed).filter(~is_missing)
        if units:
            bare = without_units(filled["text"], units)
            counts.traits["has_unit"] += int(filled["n"].filter(bare != filled["text"]).sum())
            filled = filled.with_columns(text=bare)
        _add_counts(counts, filled)
    return counts


def without_units(text: pl.Series, units: tuple[str, ...]) -> pl.Series:
    if not units:
        return text
    return text.str.replace(rf"([0-9])\s?(?:{'|'.join(map(pl.escape_regex, units))})$", "${1}")


def _units(distinct: DistinctValues) -> tuple[str, ...]:
    """The few units that follow most of the values. The month of "5 May" is none."""
    texts = next(distinct.parts())["text"]
    found = unit_of(texts.gather_every(max(1, len(texts) // PROBE_SIZE)))
    units = found.drop_nulls().unique().sort()
    if 2 * found.count() < len(found) or not 0 < len(units) <= MAX_UNITS:
        return ()
    if texts.filter(texts.str.contains("[0-9]")).str.contains("^[0-9]+0s$").all():
        return ()  # decades
    return () if parse_dates("1 " + units + " 2000")["day"].count() else tuple(units)


def _candidate_types(distinct: DistinctValues, markers: MissingMarkers) -> list[ParsedType]:
    """The types that fit at least a third of a sample of the distinct values."""
    for part in distinct.parts():
        if part["text"].str.contains(r"\d|(?i)^[+-]?inf").any():
            break
    else:
        return []
    some = part["text"].gather_every(max(1, part.height // PROBE_SIZE))
    probe = some.filter(~markers.is_marker(some))
    candidates = []
    for parsed_type, prefilter in _PREFILTERS.items():
        n_fitting = int(probe.str.contains(prefilter).sum())
        if n_fitting and part.height > 10 * PROBE_SIZE:
            n_fitting = PARSERS[parsed_type](probe).select(_is_parsed(parsed_type).sum()).item()
        if 3 * n_fitting >= max(1, len(probe)):
            candidates.append(parsed_type)
    return candidates


def _is_parsed(parsed_type: ParsedType) -> pl.Expr:
    return pl.any_horizontal(pl.col(LOCALES[parsed_type]).is_not_null())


def _add_counts(counts: ParseCounts, rows: pl.DataFrame) -> None:
    locales = LOCALES[counts.parsed_type]
    read = _is_parsed(counts.parsed_type)
    ambiguous = pl.min_horizontal(locales) != pl.max_horizontal(locales)
    traits = _traits(counts.parsed_type)
    flags = {locale: pl.col(locale).is_not_null() for locale in locales} | traits
    sums = rows.select(
        *(pl.col("n").filter(flag & read).sum().alias(name) for name, flag in flags.items()),
        n_filled=pl.col("n").sum(),
        n_parsed=pl.col("n").filter(read).sum(),
        n_distinct=read.sum(),
        n_ambiguous=pl.col("n").filter(ambiguous).sum(),
        ambiguous_example=pl.col("text").filter(ambiguous).first(),
    ).row(0, named=True)
    counts.n_filled += sums["n_filled"]
    counts.n_parsed += sums["n_parsed"]
    counts.n_distinct += sums["n_distinct"]
    counts.n_ambiguous += sums["n_ambiguous"]
    counts.ambiguous_example = counts.ambiguous_example or sums["ambiguous_example"] or ""
    counts.by_locale.update({locale: sums[locale] for locale in locales})
    counts.traits.update({name: sums[name] for name in traits})
    if counts.traits["has_symbol"]:
        counts.symbols.update(symbols(rows.filter(read)["text"]))
    if sums["n_parsed"] < sums["n_filled"]:
        counts.unparsed += tally(rows.filter(~read).head(MAX_UNPARSED_KEPT))


def _traits(parsed_type: ParsedType) -> dict[str, pl.Expr]:
    text = pl.col("text")
    if parsed_type == "number":
        return {
            "leading_zero": text.str.contains(r"^(?:0[0-9][0-9 ]*|\+[0-9 ]{9,})$"),
            "over_15_digits": text.str.contains(r"^-?[0-9]{16,}$"),
            "over_18_digits": text.str.contains(r"^-?[0-9]{19,}$"),
            "has_symbol": text.str.contains(r"[^0-9.,eE+-]"),
            "exponent": text.str.contains("[eEfF∞]"),
            "coded_exponent": text.str.contains(r"^(?:[0-9]+E|[0-9]{2,}e)[0-9]+$"),
            "signed_exponent": text.str.contains("[eE][+-]"),
            "fraction": text.str.contains(r"\.[0-9]*[1-9]"),
            "numbering": text.str.contains(NUMBERING),
            "tenths": text.str.contains(r"\.[1-9]$"),
            "tens": text.str.contains(r"\.[1-4]0$"),
            "percent": text.str.contains("%", literal=True),
            "address": text.str.contains(r"^(?:[12]?[0-9]{1,2}\.){3}[12]?[0-9]{1,2}$"),
            "pair": text.str.contains(r"^\([0-9]+,[0-9]+\)$"),
            "spaced": text.str.contains(r"[0-9][\s'’][0-9]"),
            "has_point": text.str.contains(".", literal=True),
            "has_comma": text.str.contains(",", literal=True),
        }
    if parsed_type == "date":
        return {name: pl.col(name) for name in ("zoned", "dotted", "short_year", "loose", "serial")}
    return {}


@dataclass(frozen=True)
class LocaleHints:
    """What can resolve an ambiguous column: options, other columns, precedent and delimiter."""

    options: ReadOptions
    unambiguous: frozenset[str]  # the locales of the unambiguous columns
    separator: str | None
    precedent: Precedent


def unambiguous_locales(columns: Iterable[ParseCounts]) -> set[str]:
    return {best[0] for counts in columns if len(best := counts.best_locales()) == 1}


def choose_locale(counts: ParseCounts, distinct: DistinctValues, hints: LocaleHints) -> str:
    """The locale for ambiguous cells. Any other cell is parsed by the one that fits it."""
    best = counts.best_locales()
    given = hints.options.decimal if counts.parsed_type == "number" else hints.options.date_order
    if given and counts.n_ambiguous and not _overruled(given, counts):
        return given
    if not counts.n_ambiguous:
        return best[0]
    if len(best) == 1:
        if _conflicting(counts):
            raise _ambiguity_error(distinct.name, counts, "Its other values are written both ways.")
        if counts.parsed_type == "number":
            return best[0]
    if counts.parsed_type == "number":
        return _decimal_mark(counts, distinct, hints)
    return _date_order(counts, distinct, hints)


def _overruled(given: str, counts: ParseCounts) -> bool:
    """An option does not apply to a column that parses fully only under another locale."""
    return counts.by_locale[given] < max(counts.by_locale.values()) == counts.n_parsed


def _conflicting(counts: ParseCounts) -> bool:
    first, second = sorted(counts.by_locale.values(), reverse=True)[:2]
    return (counts.n_parsed - first) * MAJORITY > counts.n_parsed - second


def _decimal_mark(counts: ParseCounts, distinct: DistinctValues, hints: LocaleHints) -> str:
    shown = hints.unambiguous & {"point", "comma"}
    elsewhere = next(iter(shown)) if len(shown) == 1 else hints.precedent.decimal
    if not elsewhere and counts.symbols & {"$", "£", "¥", "₹"}:
        return "point"
    may_group, does_group = _groups_thousands(distinct)
    if does_group:
        mark = "point" if counts.traits["has_comma"] else "comma"
        if elsewhere in (None, mark):
            return mark
        why = "Its own values say thousands, but the file's other numbers, or earlier ones, do not."
        raise _ambiguity_error(distinct.name, counts, why)
    if elsewhere:
        return elsewhere
    # Semicolons are what spreadsheets write where the comma is decimal, so they prove nothing.
    plain = hints.separator != ";" and not counts.traits["has_comma"] and not may_group
    if (hints.separator == "," or plain) and "€" not in counts.symbols:
        return "point"
    raise _ambiguity_error(distinct.name, counts, "No other value in the file settles it.")


def _groups_thousands(distinct: DistinctValues) -> tuple[bool, bool]:
    """Whether the mark in 12.500 may, and whether it must, group thousands, given 980 beside it.

    A writer of three decimals would give 980.000, and one that drops zeros 12.5.
    """
    digits = next(distinct.parts())["text"].str.extract(r"([0-9][0-9.,]*)").drop_nulls()
    marked = digits.filter(digits.str.contains("[.,]"))
    wholes = digits.cast(pl.Int64, strict=False).drop_nulls().to_list()
    leading = marked.str.extract("^([0-9]+)").cast(pl.Int64, strict=False).drop_nulls().to_list()
    if not wholes or not leading or not min(99, max(leading) + 1) < max(wholes) < 1000:
        return False, False
    return True, len(marked) >= MIN_GROUPED or marked.str.ends_with("0").any()


def _date_order(counts: ParseCounts, distinct: DistinctValues, hints: LocaleHints) -> str:
    orders = counts.best_locales()
    if len(orders) == 1:
        return orders[0]
    dates = counts.parser(next(distinct.parts())["text"])
    if dates.select(pl.min_horizontal(orders).eq(pl.max_horizontal(orders)).all()).item():
        return orders[0]
    if "year" in orders and hints.precedent.date_order != "year":
        spans = dates.select(pl.col(orders).max() - pl.col(orders).min()).row(0, named=True)
        if spans.pop("year") * SPAN_RATIO >= min(spans.values()):
            orders.remove("year")
    if counts.traits["dotted"] == counts.n_parsed and "day" in orders and "month" in orders:
        orders.remove("month")  # no country writes the month first with dots
    for fitting in (
        orders,
        [order for order in orders if order in hints.unambiguous],
        [order for order in orders if order == hints.precedent.date_order],
        [order for order in orders if _monthly(dates[order])],
    ):
        if len(fitting) == 1:
            return fitting[0]
    raise _ambiguity_error(distinct.name, counts, "No other date in the file settles it.")


def _monthly(dates: pl.Series) -> bool:
    """Whether these are month starts over several years. Swapped, all would be in January."""
    firsts = (dates.dt.day() == 1).all() and dates.drop_nulls().dt.month().n_unique() > 2
    return firsts and dates.drop_nulls().dt.year().n_unique() > 1


def _ambiguity_error(name: str, counts: ParseCounts, why: str) -> InputError:
    if counts.parsed_type == "number":
        doubt = "its mark may be a decimal mark or a thousands separator"
        fix = setting("decimal", "point or --decimal comma")
    else:
        year = counts.by_locale["year"] == counts.n_parsed
        doubt = f"the {'day, the month or the year' if year else 'day or the month'} may come first"
        fix = setting("date_order", "day, month or year" if year else "day or --date-order month")
    return InputError(
        f"Column {name!r} is ambiguous: in {counts.ambiguous_example!r} {doubt}. "
        f"{why} Decide with {fix}."
    )
