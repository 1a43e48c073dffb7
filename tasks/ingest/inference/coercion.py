"""Convert a text column to numbers, dates or times, and note how."""

from dataclasses import replace
from functools import partial

import polars as pl

from tablesurvey.tasks.ingest.inference.coercion_guards import (
    MIN_FRACTION_RATIO,
    merged_spellings,
    percent_ratio,
    unparsed_examples,
)
from tablesurvey.tasks.ingest.inference.column import (
    ColumnSpec,
    Converter,
    DistinctValues,
    TypedColumn,
)
from tablesurvey.tasks.ingest.inference.date_parsing import (
    FIRST_EXPIRY_YEAR,
    FIRST_YEAR,
    MICROS_PER_DAY,
    first_year_of,
    parse_dates,
)
from tablesurvey.tasks.ingest.inference.locale_detection import (
    LOCALES,
    LocaleHints,
    ParseCounts,
    choose_locale,
)
from tablesurvey.tasks.ingest.inference.semantic_types import (
    infer_numeric_kind,
    is_whole,
)
from tablesurvey.tasks.ingest.names import suggests_birth, suggests_expiry
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import blocks
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import Kind


def coerce_text(
    counts: ParseCounts, distinct: DistinctValues, spec: ColumnSpec, hints: LocaleHints
) -> TypedColumn:
    if counts.n_unparsed and not counts.n_parsed:
        raise _unreadable(spec, unparsed_examples(counts)[0])
    locale = choose_locale(counts, distinct, hints)
    notes = spec.missing_notes(counts.missing)
    notes += spec.note("unparsed", counts.n_unparsed, examples=unparsed_examples(counts))
    first_year = _first_year(counts, distinct, locale, spec)
    parse = _parser(counts, locale, first_year)
    is_number = counts.parsed_type in ("number", "duration")
    if counts.parsed_type == "number":
        as_fractions = percent_ratio(counts, distinct) >= MIN_FRACTION_RATIO
        parse = _number_parser(parse, counts, as_fractions)
        notes += _number_notes(counts, locale, spec, as_fractions)
    elif is_number:
        notes += spec.note("duration", counts.n_parsed)
    typed = _parsed_column("number" if is_number else "datetime", distinct, parse).with_notes(notes)
    assert typed.values is not None
    some_merge = not spec.given and typed.values.drop_nulls().n_unique() < counts.n_distinct
    if some_merge and (merged := merged_spellings(distinct, parse)):
        return typed.with_notes(spec.note("merged", counts.n_filled, counts.parsed_type, merged))
    if is_number:
        return infer_numeric_kind(typed.cast(pl.Int64) if is_whole(typed.values) else typed, spec)
    if counts.parsed_type == "time":
        return typed
    century = f"{first_year} to {first_year + 99}"
    typed = typed.with_notes(spec.note("short_years", counts.traits["short_year"], century))
    return _finish_dates(typed, counts, locale, spec)


def _number_parser(digits: Converter, counts: ParseCounts, as_fractions: bool) -> Converter:
    # Whole numbers go straight to Int64, which keeps digits that a float would round.
    not_int64 = ("over_18_digits", "has_point", "has_comma", "exponent", "percent")
    whole = counts.traits["over_15_digits"] and not any(counts.traits[t] for t in not_int64)

    def parse(text: pl.Series) -> pl.Series:
        numbers = digits(text).cast(pl.Int64 if whole else pl.Float64)
        if not as_fractions:
            return numbers
        # Rounded, so that 7% is the very same float as 0.07.
        fractions = (numbers / 100).round_sig_figs(15)
        return fractions.zip_with(text.str.contains("%").fill_null(False), numbers)

    return parse


def _first_year(counts: ParseCounts, distinct: DistinctValues, order: str, spec: ColumnSpec) -> int:
    if not counts.traits["short_year"]:
        return FIRST_YEAR
    if suggests_expiry(spec.name):
        return FIRST_EXPIRY_YEAR
    short = (counts.parser(part["text"]).filter("short_year")[order] for part in distinct.parts())
    dates = {day for part in short for day in part.drop_nulls().dt.date().unique()}
    return first_year_of(dates, past=suggests_birth(spec.name))


def coerce_with_format(distinct: DistinctValues, spec: ColumnSpec) -> TypedColumn:
    """Dates in the format that the user gave."""
    date_format = str(spec.given)

    def parse(text: pl.Series) -> pl.Series:
        return text.str.to_datetime(date_format, time_unit="us", strict=False)

    for part in distinct.parts():
        text = part["text"].filter(~spec.markers.is_marker(part["text"]))
        try:
            unread = text.filter(parse(text).is_null())
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{date_format!r} is not a usable date format: {error}") from error
        if len(unread):
            raise _unreadable(spec, unread[0])
    return _midnights_as_dates(_parsed_column("datetime", distinct, parse))


def _parser(counts: ParseCounts, locale: str, first_year: int) -> Converter:
    others = sorted(LOCALES[counts.parsed_type], key=lambda other: -counts.by_locale[other])
    order = list(dict.fromkeys([locale, *others]))
    parser = counts.parser
    if first_year != FIRST_YEAR:
        parser = replace(parser, read=partial(parse_dates, first_year=first_year), known=None)
    return lambda text: parser(text).select(pl.coalesce(order)).to_series()


def _parsed_column(kind: Kind, distinct: DistinctValues, parse: Converter) -> TypedColumn:
    convert = distinct.converter(parse)
    values = pl.concat(map(convert, blocks(distinct.rows, distinct.field)))
    return TypedColumn(kind, (convert,), values=values)


def _number_notes(
    counts: ParseCounts, mark: str, spec: ColumnSpec, as_fractions: bool
) -> tuple[ReadNote, ...]:
    traits = counts.traits
    notes = spec.note("decimal", traits["has_comma"], "comma") if mark == "comma" else ()
    grouping, sign = ("has_comma", ",") if mark == "point" else ("has_point", ".")
    if counts.by_locale[mark] == counts.n_parsed:
        notes += spec.note("thousands", traits[grouping], sign)
    elif mark == "point":
        notes += spec.note("decimal", counts.n_parsed - counts.by_locale[mark], "comma")
    notes += spec.note("thousands", traits["spaced"], " ")
    if as_fractions:
        return notes + spec.note("fractions", traits["percent"])
    for symbol in sorted(counts.symbols):
        notes += spec.note("symbol", traits["has_unit"] or traits["has_symbol"], symbol)
    return notes


def _finish_dates(
    typed: TypedColumn, counts: ParseCounts, order: str, spec: ColumnSpec
) -> TypedColumn:
    if counts.n_ambiguous or len(counts.best_locales()) == 1:
        typed = typed.with_notes(spec.note("date_order", counts.n_parsed, order))
    typed = typed.with_notes(spec.note("number_dates", counts.traits["serial"], "spreadsheet days"))
    n_zoned = counts.traits["zoned"]
    if not n_zoned:
        return _midnights_as_dates(typed)
    typed = typed.with_notes(spec.note("time_zone", n_zoned, "converted"))
    typed = typed.with_notes(spec.note("time_zone", counts.n_parsed - n_zoned, "assumed"))
    return typed.with_step(lambda timestamps: timestamps.dt.replace_time_zone("UTC"))


def _midnights_as_dates(typed: TypedColumn) -> TypedColumn:
    """Timestamps that are all at midnight become dates."""
    timestamps = typed.values
    assert timestamps is not None
    zoned = isinstance(timestamps.dtype, pl.Datetime) and timestamps.dtype.time_zone
    if not zoned and (timestamps.to_physical() % MICROS_PER_DAY == 0).all():
        return typed.cast(pl.Date)
    return typed


def _unreadable(spec: ColumnSpec, example: str) -> InputError:
    return InputError(
        f"Column {spec.name!r} cannot be read as {spec.given}: it holds {example!r}. "
        "Give it another type, or declare that value missing."
    )
