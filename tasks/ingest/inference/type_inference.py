"""Infer each column's type, and coerce text to numbers, dates or times if enough of it parses."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from tablesurvey.tasks.ingest.inference.column import (
    ColumnSpec,
    Converter,
    DistinctValues,
    TypedColumn,
    count_distinct,
)
from tablesurvey.tasks.ingest.inference.date_parsing import CENTURY_PIVOT, MICROS_PER_DAY
from tablesurvey.tasks.ingest.inference.dtypes import normalise_dtypes
from tablesurvey.tasks.ingest.inference.locale_detection import (
    LOCALES,
    PARSERS,
    LocaleHints,
    ParseCounts,
    choose_locale,
    count_parsed,
    try_parsers,
    unambiguous_locales,
)
from tablesurvey.tasks.ingest.inference.missing_markers import markers_by_column, na_is_region
from tablesurvey.tasks.ingest.inference.number_parsing import (
    CastableColumn,
    cast_numbers,
    find_castable,
)
from tablesurvey.tasks.ingest.inference.semantic_types import (
    infer_numeric_kind,
    infer_text_kind,
    is_whole,
)
from tablesurvey.tasks.ingest.names import suggests_code
from tablesurvey.tasks.ingest.notes import ReadNote, shorten
from tablesurvey.tasks.ingest.raw_table import RawTable, Rows, blocks, key
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.table import Kind

# Two columns with NA in exactly the same rows both mean missing by it, given this many such rows.
MIN_SHARED_NA = 3

# Up to this share of a column may fail to parse. Those cells become missing.
MAX_UNPARSED_SHARE = 0.05
MIN_CELLS_FOR_TYPO = 8  # from which one unparsed cell is allowed whatever its share
# More distinct unparsed values with digits than this are a series of codes, such as C5361.
MAX_UNPARSED_CODES = 20
# Among so few distinct numbers, a repeated unparsed value is a category: 1, 2, 3 and 4+.
MAX_LEVELS = 25


def infer_types(
    raw: RawTable, options: ReadOptions
) -> tuple[list[tuple[Kind, pl.DataType]], Rows, list[ReadNote]]:
    """Each column's kind and type, the converted rows (lazy if the raw are), and the notes."""
    rows, notes = normalise_dtypes(raw)
    specs = _column_specs(raw, options)
    # A date format applies to the digits of a number such as 31012024 as well.
    formatted = [field for field, spec in specs.items() if spec.has_date_format]
    rows = rows.with_columns(pl.col(formatted).cast(pl.String)) if formatted else rows
    empty = pl.DataFrame(schema=rows.collect_schema())
    types = []
    results: list[pl.Series | pl.Expr] = []
    for field, typed in _infer_each(rows, specs, options, raw.separator):
        notes.extend(typed.notes)
        if (name := specs[field].name) in options.types:
            notes.append(ReadNote("given_type", 1, options.types[name], (name,)))
        if isinstance(rows, pl.DataFrame):
            values = typed.convert(rows[field]) if typed.values is None else typed.values
            results.append(values.alias(field))
            types.append((typed.kind, values.dtype))
        else:
            dtype = typed.convert(empty[field]).dtype
            convert = replace(typed, values=None).convert
            step = pl.col(field).map_batches(convert, return_dtype=dtype, is_elementwise=True)
            results.append(step if typed.steps else pl.col(field))
            types.append((typed.kind, dtype))
    converted = pl.DataFrame(results) if isinstance(rows, pl.DataFrame) else rows.select(results)
    return types, converted, notes


def _column_specs(raw: RawTable, options: ReadOptions) -> dict[str, ColumnSpec]:
    for name in options.types:
        if name not in raw.names:
            raise unknown("column", name, raw.names)
    markers = markers_by_column(options, raw.names)
    specs = {}
    for name, (field, dtype) in zip(raw.names, raw.rows.collect_schema().items(), strict=True):
        given = options.types.get(name, "category" if dtype in (pl.Categorical, pl.Enum) else None)
        specs[field] = ColumnSpec(name, field == key(0), given, markers[name])
    return specs


def _infer_each(
    rows: Rows, specs: dict[str, ColumnSpec], options: ReadOptions, separator: str | None
) -> Iterator[tuple[str, TypedColumn]]:
    """Try parsing all text columns first, since one column can resolve another's locale."""
    schema = rows.collect_schema()
    texts = {field: spec for field, spec in specs.items() if schema[field] == pl.String}
    castable = find_castable(rows, texts)
    uncast = {f: count_distinct(rows, f, s.name) for f, s in texts.items() if f not in castable}
    found = {field: _parse_counts(distinct, texts[field]) for field, distinct in uncast.items()}
    kept_as_text = {f: _why_keep_text(counts, texts[f]) for f, counts in found.items() if counts}
    parsed = {f: counts for f, counts in found.items() if counts and not kept_as_text[f]}

    unambiguous = unambiguous_locales(parsed.values())
    if any(column.has_point for column in castable.values()):
        unambiguous.add("point")
    hints = LocaleHints(options, frozenset(unambiguous), separator)
    markers = [c.missing for c in castable.values()] + [c.missing for c in parsed.values()]
    numbers_use_na = any(counts["NA"] for counts in markers)
    textual = [distinct for field, distinct in uncast.items() if field not in parsed]
    na_is_level = separator is not None and not numbers_use_na and _blanks_beside_na(textual)
    region_na = _fields_with_region_na(textual, texts)

    for field, spec in specs.items():
        if field in castable:
            yield field, _cast_column(rows, field, castable[field], spec)
        elif field in parsed:
            yield field, _coerce_text(parsed[field], uncast[field], spec, hints)
        elif field not in uncast:
            yield field, _from_stored_type(rows, field, schema[field], spec)
        elif spec.has_date_format:
            yield field, _coerce_with_format(uncast[field], spec)
        else:
            typed = infer_text_kind(uncast[field], spec, keep_na=na_is_level or field in region_na)
            reasons = kept_as_text.get(field, ()) if typed.kind != "boolean" else ()
            yield field, typed.with_notes(reasons)


def _parse_counts(distinct: DistinctValues, spec: ColumnSpec) -> ParseCounts | None:
    match spec.given:
        case None:
            return try_parsers(distinct, spec.markers)
        case "number":
            return count_parsed(distinct, spec.markers, "number")
        case "datetime":
            return try_parsers(distinct, spec.markers) or count_parsed(
                distinct, spec.markers, "date"
            )
    return None


def _blanks_beside_na(columns: list[DistinctValues]) -> bool:
    """Whether several columns have both blanks and NA, so that the file tells the two apart."""
    n_columns = 0
    for column in columns:
        if column.cached is not None and (column.cached["text"] == "NA").any():
            n_columns += any(block.has_nulls() for block in blocks(column.rows, column.field))
    return n_columns > 2


def _fields_with_region_na(columns: list[DistinctValues], specs: dict[str, ColumnSpec]) -> set[str]:
    """The fields where NA is a region code, unless an ordinary column has NA in the same rows."""
    regional: list[DistinctValues] = []
    textual: list[DistinctValues] = []
    for column in columns:
        if not any((part["text"] == "NA").any() for part in column.parts()):
            continue
        absent = list(specs[column.field].markers.in_text())
        others = (part["text"].filter(~part["text"].is_in(absent)) for part in column.parts())
        present = next((texts for texts in others if len(texts)), None)
        if present is not None:
            (regional if na_is_region(present.unique()) else textual).append(column)
    return {code.field for code in regional if not any(_share_na(code, other) for other in textual)}


def _share_na(first: DistinctValues, second: DistinctValues) -> bool:
    a, b = (pl.col(column.field).eq_missing("NA") for column in (first, second))
    shared = (a == b).all() & (a.sum() >= MIN_SHARED_NA)
    return first.rows.lazy().select(shared).collect().item()


def _cast_column(rows: Rows, field: str, castable: CastableColumn, spec: ColumnSpec) -> TypedColumn:
    convert = partial(cast_numbers, dtype=pl.Float64 if castable.has_point else pl.Int64)
    values = castable.values
    if values is None:
        values = pl.concat(map(convert, blocks(rows, field)))
    typed = TypedColumn("number", (convert,), spec.missing_notes(castable.missing), values)
    if castable.has_point and is_whole(values):
        typed = typed.cast(pl.Int64)
    return infer_numeric_kind(typed, spec)


def _from_stored_type(rows: Rows, field: str, dtype: pl.DataType, spec: ColumnSpec) -> TypedColumn:
    """A column that the source has typed already."""
    if dtype.is_numeric():
        values = pl.concat(blocks(rows, field))
        return infer_numeric_kind(TypedColumn("number", values=values), spec)
    kind: Kind = "nested" if dtype.is_nested() else "boolean" if dtype == pl.Boolean else "datetime"
    match spec.given:
        case given if given in (None, kind):
            return TypedColumn(kind)
        case "category" | "identifier" | "text" as label if kind != "nested":
            return TypedColumn(label).cast(pl.String)
        case "number" if kind == "boolean":
            return TypedColumn("number").cast(pl.Int64)
    raise InputError(
        f"Column {spec.name!r} is stored as {kind} and cannot be read as {spec.given}."
    )


def _why_keep_text(counts: ParseCounts, spec: ColumnSpec) -> tuple[ReadNote, ...]:
    """A note on why the column stays text although most of it parses. Empty if it is coerced."""
    if spec.given:
        return ()
    traits, unparsed = counts.traits, counts.unparsed
    if counts.parsed_type == "number":
        whole = not traits["has_point"] and not traits["has_comma"]
        n_long = traits["over_15_digits"]
        long = 2 * n_long > counts.n_parsed or traits["over_18_digits"] > 2
        named = suggests_code(spec.name) and (unparsed or traits["has_symbol"] or n_long)
        if named or (whole and (traits["leading_zero"] or long)):
            return spec.note("code", counts.n_filled)
        if len(counts.symbols) > 1:
            return spec.note("mixed", counts.n_filled, "units", shorten(sorted(counts.symbols)))
    if not unparsed:
        return ()
    allowed = max(MAX_UNPARSED_SHARE * counts.n_filled, counts.n_filled >= MIN_CELLS_FOR_TYPO)
    n_coded = sum(text[0].isalnum() and any(map(str.isdigit, text)) for text in unparsed)
    levels = counts.n_distinct <= MAX_LEVELS and max(unparsed.values()) > 2
    if counts.n_unparsed > allowed or (
        counts.parsed_type == "number" and (levels or (whole and n_coded > MAX_UNPARSED_CODES))
    ):
        return spec.note("mixed", counts.n_unparsed, counts.parsed_type, _examples(counts))
    return ()


def _coerce_text(
    counts: ParseCounts, distinct: DistinctValues, spec: ColumnSpec, hints: LocaleHints
) -> TypedColumn:
    if counts.n_unparsed and not counts.n_parsed:
        raise _unreadable(spec, _examples(counts)[0])
    locale = choose_locale(counts, distinct, hints)
    notes = spec.missing_notes(counts.missing)
    notes += spec.note("unparsed", counts.n_unparsed, examples=_examples(counts))
    parse = _parser(counts, locale, spec)
    if counts.parsed_type == "number":
        # Whole numbers go straight to Int64, which keeps digits that a float would round.
        not_int64 = ("over_18_digits", "has_point", "has_comma", "exponent")
        whole = counts.traits["over_15_digits"] and not any(counts.traits[t] for t in not_int64)
        dtype = pl.Int64 if whole else pl.Float64
        typed = _parsed_column("number", distinct, lambda text: parse(text).cast(dtype)).with_notes(
            notes
        )
        if typed.values is not None and is_whole(typed.values):
            typed = typed.cast(pl.Int64)
        return infer_numeric_kind(typed.with_notes(_number_notes(counts, locale, spec)), spec)
    typed = _parsed_column("datetime", distinct, parse).with_notes(notes)
    return typed if counts.parsed_type == "time" else _finish_dates(typed, counts, locale, spec)


def _coerce_with_format(distinct: DistinctValues, spec: ColumnSpec) -> TypedColumn:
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


def _parser(counts: ParseCounts, locale: str, spec: ColumnSpec) -> Converter:
    others = sorted(LOCALES[counts.parsed_type], key=lambda other: -counts.by_locale[other])
    order = list(dict.fromkeys([locale, *others]))
    read = PARSERS[counts.parsed_type]

    def parse(text: pl.Series) -> pl.Series:
        if counts.missing:
            text = text.set(spec.markers.is_marker(text), None)
        return read(text).select(pl.coalesce(order)).to_series()

    return parse


def _parsed_column(kind: Kind, distinct: DistinctValues, parse: Converter) -> TypedColumn:
    convert = distinct.converter(parse)
    values = pl.concat(map(convert, blocks(distinct.rows, distinct.field)))
    return TypedColumn(kind, (convert,), values=values)


def _number_notes(counts: ParseCounts, mark: str, spec: ColumnSpec) -> tuple[ReadNote, ...]:
    traits = counts.traits
    notes = spec.note("decimal", traits["has_comma"], "comma") if mark == "comma" else ()
    grouping, sign = ("has_comma", ",") if mark == "point" else ("has_point", ".")
    if counts.by_locale[mark] == counts.n_parsed:
        notes += spec.note("thousands", traits[grouping], sign)
    elif mark == "point":
        notes += spec.note("decimal", counts.n_parsed - counts.by_locale[mark], "comma")
    notes += spec.note("thousands", traits["spaced"], " ")
    for symbol in sorted(counts.symbols):
        notes += spec.note("symbol", traits["has_symbol"], symbol)
    return notes


def _finish_dates(
    typed: TypedColumn, counts: ParseCounts, order: str, spec: ColumnSpec
) -> TypedColumn:
    if counts.n_ambiguous or len(counts.best_locales()) == 1:
        typed = typed.with_notes(spec.note("date_order", counts.n_parsed, order))
    century = f"{1900 + CENTURY_PIVOT} to {1999 + CENTURY_PIVOT}"
    typed = typed.with_notes(spec.note("short_years", counts.traits["short_year"], century))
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


def _examples(counts: ParseCounts) -> tuple[str, ...]:
    return shorten(sorted(counts.unparsed, key=lambda text: (-counts.unparsed[text], text)))


def _unreadable(spec: ColumnSpec, example: str) -> InputError:
    return InputError(
        f"Column {spec.name!r} cannot be read as {spec.given}: it holds {example!r}. "
        "Give it another type, or declare that value missing."
    )
