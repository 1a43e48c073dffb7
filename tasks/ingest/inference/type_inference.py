"""Infer the type of each column, with the evidence of the whole table."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from tablesurvey.tasks.ingest.inference.coercion import (
    coerce_text,
    coerce_with_format,
)
from tablesurvey.tasks.ingest.inference.coercion_guards import (
    lists_options,
    may_list_options,
    stored_words,
    why_keep_text,
)
from tablesurvey.tasks.ingest.inference.column import (
    ColumnSpec,
    DistinctValues,
    TypedColumn,
    count_distinct,
)
from tablesurvey.tasks.ingest.inference.dtypes import normalise_dtypes
from tablesurvey.tasks.ingest.inference.locale_detection import (
    LocaleHints,
    ParseCounts,
    ParsedType,
    count_parsed,
    try_parsers,
    unambiguous_locales,
)
from tablesurvey.tasks.ingest.inference.missing_markers import (
    markers_by_column,
    na_is_region,
    proven_codes,
)
from tablesurvey.tasks.ingest.inference.number_parsing import (
    CastableColumn,
    cast_numbers,
    find_castable,
)
from tablesurvey.tasks.ingest.inference.precedent import ColumnPrecedent, Precedent
from tablesurvey.tasks.ingest.inference.semantic_types import (
    infer_numeric_kind,
    infer_text_kind,
    is_whole,
)
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import RawTable, Rows, blocks, key
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.table import Kind

# Two columns with NA in exactly the same rows both mean missing by it, given this many such rows.
MIN_SHARED_NA = 3


def infer_types(
    raw: RawTable, options: ReadOptions, precedent: Precedent
) -> tuple[list[tuple[Kind, pl.DataType, tuple[str, str]]], Rows, list[ReadNote]]:
    """Each column's kind, type and spelling, the rows (lazy if the raw are), and the notes."""
    rows, notes = normalise_dtypes(raw)
    specs = _column_specs(raw, options, precedent)
    # A date format applies to the digits of a number such as 31012024 as well.
    formatted = [field for field, spec in specs.items() if spec.has_date_format]
    rows = rows.with_columns(pl.col(formatted).cast(pl.String)) if formatted else rows
    empty = pl.DataFrame(schema=rows.collect_schema())
    infer = _inferrer(rows, specs, options, raw.separator, precedent)

    def settle(field: str, spec: ColumnSpec) -> TypedColumn:
        typed = infer(field, spec)
        return typed if isinstance(rows, pl.DataFrame) else replace(typed, values=None)

    columns = {field: settle(field, spec) for field, spec in specs.items()}
    # Only the whole table can prove a code, so the few columns that hold one are typed again.
    codes = proven_codes(typed.suspected for typed in columns.values())
    types = []
    results: list[pl.Series | pl.Expr] = []
    for field, spec in specs.items():
        typed = columns.pop(field)
        if typed.suspected & codes:
            typed = settle(field, replace(spec, codes=codes))
        notes.extend(typed.notes)
        if spec.name in options.types:
            notes.append(ReadNote("given_type", 1, options.types[spec.name], (spec.name,)))
        if isinstance(rows, pl.DataFrame):
            values = typed.convert(rows[field]) if typed.values is None else typed.values
            results.append(values.alias(field))
            types.append((typed.kind, values.dtype, typed.spelling))
        else:
            dtype = typed.convert(empty[field]).dtype
            step = pl.col(field).map_batches(typed.convert, return_dtype=dtype, is_elementwise=True)
            results.append(step if typed.steps else pl.col(field))
            types.append((typed.kind, dtype, typed.spelling))
    converted = pl.DataFrame(results) if isinstance(rows, pl.DataFrame) else rows.select(results)
    return types, converted, notes


def _column_specs(
    raw: RawTable, options: ReadOptions, precedent: Precedent
) -> dict[str, ColumnSpec]:
    for name in options.types:
        if name not in raw.names:
            raise unknown("column", name, raw.names)
    markers = markers_by_column(options, raw.names)
    specs = {}
    for name, (field, dtype) in zip(raw.names, raw.rows.collect_schema().items(), strict=True):
        labelled = dtype in (pl.Categorical, pl.Enum)
        declared = "category" if labelled else "identifier" if dtype == pl.Binary else None
        given = options.types.get(name, declared)
        before = precedent.columns.get(name, ColumnPrecedent())
        specs[field] = ColumnSpec(name, field == key(0), given, markers[name], raw.typed, before)
    return specs


def _inferrer(
    rows: Rows,
    specs: dict[str, ColumnSpec],
    options: ReadOptions,
    separator: str | None,
    precedent: Precedent,
) -> Callable[[str, ColumnSpec], TypedColumn]:
    """Try parsing all text columns first, since one column can resolve another's locale."""
    schema = rows.collect_schema()
    texts = {field: spec for field, spec in specs.items() if schema[field] == pl.String}
    castable = {
        field: column
        for field, column in find_castable(rows, texts).items()
        if not stored_words(column.missing, texts[field])
    }
    uncast = {f: count_distinct(rows, f, s.name) for f, s in texts.items() if f not in castable}
    found = {field: _parse_counts(distinct, texts[field]) for field, distinct in uncast.items()}
    order = options.date_order
    kept_as_text = {f: why_keep_text(c, uncast[f], texts[f], order) for f, c in found.items() if c}
    parsed = {f: counts for f, counts in found.items() if counts and not kept_as_text[f]}
    # A column such as 1,3 is no evidence for a decimal comma: it may list options.
    doubtful = {f for f, c in found.items() if c and may_list_options(c, uncast[f])}

    unambiguous = unambiguous_locales(c for field, c in parsed.items() if field not in doubtful)
    if any(column.has_point for column in castable.values()):
        unambiguous.add("point")
    hints = LocaleHints(options, frozenset(unambiguous), separator, precedent)
    lists = {f for f in doubtful & parsed.keys() if _lists_options(uncast[f], texts[f], hints)}
    for field in lists:
        kept_as_text[field] = texts[field].note("code", parsed.pop(field).n_filled)
    unambiguous |= unambiguous_locales(parsed.values())
    hints = replace(hints, unambiguous=frozenset(unambiguous))
    markers = [c.missing for c in castable.values()] + [c.missing for c in parsed.values()]
    numbers_use_na = any(counts["NA"] for counts in markers)
    textual = [distinct for field, distinct in uncast.items() if field not in parsed]
    na_is_level = separator is not None and not numbers_use_na and _blanks_beside_na(textual)
    region_na = _fields_with_region_na(textual, texts)

    def infer(field: str, spec: ColumnSpec) -> TypedColumn:
        if field not in texts:
            return _from_stored_type(rows, field, schema[field], spec)
        if spec.has_date_format:
            return coerce_with_format(uncast[field], spec)
        reasons = kept_as_text.get(field, ())
        if field in castable or field in parsed:
            if field in castable:
                typed = _cast_column(rows, field, castable[field], spec)
            else:
                typed = coerce_text(parsed[field], uncast[field], spec, hints)
            if not (reasons := _merges(typed, rows, field, spec)):
                return typed
        distinct = uncast.get(field) or count_distinct(rows, field, spec.name)
        typed = infer_text_kind(distinct, spec, keep_na=na_is_level or field in region_na)
        return typed if typed.kind == "boolean" else typed.with_notes(reasons)

    return infer


def _lists_options(distinct: DistinctValues, spec: ColumnSpec, hints: LocaleHints) -> bool:
    if spec.given or spec.before.kind == "number":
        return False
    return (spec.typed_source and hints.options.decimal != "comma") or lists_options(
        distinct, hints
    )


def _merges(typed: TypedColumn, rows: Rows, field: str, spec: ColumnSpec) -> tuple[ReadNote, ...]:
    """A note if coercion merged values. In a typed source, even 1.5 and 1.50 are two values."""
    merged = tuple(note for note in typed.notes if note.kind == "merged")
    if merged or spec.given or not spec.typed_source:
        return merged
    assert typed.values is not None
    values = typed.values.drop_nulls() if spec.markers.extra else typed.values
    cells = pl.concat(blocks(rows, field))
    if spec.markers.extra:
        cells = cells.filter(typed.values.is_not_null())
    if values.n_unique() < cells.n_unique():
        return spec.note("merged", cells.count(), "date" if typed.kind == "datetime" else "number")
    return ()


def _parse_counts(distinct: DistinctValues, spec: ColumnSpec) -> ParseCounts | None:
    if spec.given not in (None, "number", "datetime"):
        return None
    counts = try_parsers(distinct, spec)
    if spec.given == "number":
        if counts and counts.parsed_type in ("number", "duration"):
            return counts
        timed = counts and counts.parsed_type == "time"
        return count_parsed(distinct, spec.markers, "duration" if timed else "number")
    if spec.given == "datetime" and (not counts or counts.parsed_type == "duration"):
        return count_parsed(distinct, spec.markers, "time" if counts else "date")
    if counts and counts.parsed_type == "time" and spec.before.kind == "number":
        return count_parsed(distinct, spec.markers, "duration")  # none passes 24 hours this time
    if not counts and not spec.given and spec.before.kind in ("number", "datetime"):
        family: ParsedType = "number" if spec.before.kind == "number" else "date"
        counts = count_parsed(distinct, spec.markers, family)
        return None if counts.n_filled else counts  # an empty column keeps its kind
    return counts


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
        return infer_numeric_kind(TypedColumn("number", values=values), spec, declared=True)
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
