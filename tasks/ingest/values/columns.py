"""Type every column of a raw table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw import Raw, Rows, blocks, key
from tablesurvey.tasks.ingest.values.evidence import Evidence, find_evidence, weigh
from tablesurvey.tasks.ingest.values.labels import missing_notes, type_labels
from tablesurvey.tasks.ingest.values.missing import missing_rules, na_is_a_code
from tablesurvey.tasks.ingest.values.parsing import objection, type_formatted, type_parsed
from tablesurvey.tasks.ingest.values.plain import Plain, cast_plain, find_plain
from tablesurvey.tasks.ingest.values.quantities import cast, is_whole, type_quantity
from tablesurvey.tasks.ingest.values.spellings import Spellings, gather_spellings
from tablesurvey.tasks.ingest.values.storage import simplify_storage
from tablesurvey.tasks.ingest.values.styles import Customs, proven_styles
from tablesurvey.tasks.ingest.values.typed import Request, Typed
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.table import Kind

# In fewer rows, Namibia may by chance be all that another column lacks.
MIN_SHARED_NA = 3


def type_columns(
    raw: Raw, options: ReadOptions
) -> tuple[list[tuple[Kind, pl.DataType]], Rows, list[ReadNote]]:
    """Each column's kind and type, the typed rows (held if the raw are), and the decisions."""
    rows, notes = simplify_storage(raw)
    requests = _requests(raw, options)
    # A date format applies to the digits of a number such as 31012024 as well.
    formatted = [field for field, request in requests.items() if "%" in (request.given or "")]
    rows = rows.with_columns(pl.col(formatted).cast(pl.String)) if formatted else rows
    held = isinstance(rows, pl.DataFrame)
    empty = pl.DataFrame(schema=rows.collect_schema())
    types = []
    results: list[pl.Series | pl.Expr] = []
    for field, typed in _type_each(rows, requests, options, raw.separator):
        notes.extend(typed.notes)
        if (name := requests[field].name) in options.types:
            notes.append(ReadNote("given_type", 1, options.types[name], (name,)))
        if held:
            values = (
                typed.convert(next(blocks(rows, field))) if typed.values is None else typed.values
            )
            results.append(values.alias(field))
            types.append((typed.kind, values.dtype))
        else:
            dtype = typed.convert(empty[field]).dtype
            convert = replace(typed, values=None).convert
            step = pl.col(field).map_batches(convert, return_dtype=dtype, is_elementwise=True)
            results.append(step if typed.steps else pl.col(field))
            types.append((typed.kind, dtype))
    return types, pl.DataFrame(results) if held else rows.select(results), notes


def _requests(raw: Raw, options: ReadOptions) -> dict[str, Request]:
    for name in options.types:
        if name not in raw.names:
            raise unknown("column", name, raw.names)
    rules = missing_rules(options, raw.names)
    requests = {}
    for place, (name, dtype) in enumerate(
        zip(raw.names, raw.rows.collect_schema().dtypes(), strict=True)
    ):
        declared = "category" if dtype in (pl.Categorical, pl.Enum) else None
        requests[key(place)] = Request(
            name, place == 0, options.types.get(name, declared), rules[name]
        )
    return requests


def _type_each(
    rows: Rows, requests: dict[str, Request], options: ReadOptions, separator: str | None
) -> Iterator[tuple[str, Typed]]:
    """Gather evidence on all text columns first, since one column can settle another's doubt."""
    schema = rows.collect_schema()
    texts = {field: request for field, request in requests.items() if schema[field] == pl.String}
    plain = find_plain(rows, texts)
    spelt = {f: gather_spellings(rows, f, r.name) for f, r in texts.items() if f not in plain}
    found = {field: _evidence(spellings, texts[field]) for field, spellings in spelt.items()}
    objections = {f: objection(evidence, texts[f]) for f, evidence in found.items() if evidence}
    parsed = {f: evidence for f, evidence in found.items() if evidence and not objections[f]}

    proven = proven_styles(parsed.values())
    if any(column.has_point for column in plain.values()):
        proven.add("point")
    customs = Customs(options, frozenset(proven), separator)
    gaps = [c.missing for c in plain.values()] + [c.missing for c in parsed.values()]
    numbers_use_na = any(missing["NA"] for missing in gaps)
    worded = [spellings for field, spellings in spelt.items() if field not in parsed]
    na_is_level = separator is not None and not numbers_use_na and _blanks_beside_na(worded)
    na_as_code = _na_as_code(worded, texts)

    for field, request in requests.items():
        if field in plain:
            yield field, _type_plain(rows, field, plain[field], request)
        elif field in parsed:
            yield field, type_parsed(parsed[field], spelt[field], request, customs)
        elif field not in spelt:
            yield field, _type_stored(rows, field, schema[field], request)
        elif "%" in (request.given or ""):
            yield field, type_formatted(spelt[field], request)
        else:
            labels = type_labels(spelt[field], request, keep_na=na_is_level or field in na_as_code)
            yield (
                field,
                labels.noting(objections.get(field, ()) if labels.kind != "boolean" else ()),
            )


def _evidence(spellings: Spellings, request: Request) -> Evidence | None:
    match request.given:
        case None:
            return find_evidence(spellings, request.rule)
        case "number":
            return weigh(spellings, request.rule, "number")
        case "datetime":
            return find_evidence(spellings, request.rule) or weigh(spellings, request.rule, "date")
    return None


def _blanks_beside_na(columns: list[Spellings]) -> bool:
    """Whether several columns have both blanks and NA, so that the file tells the two apart."""
    n_columns = 0
    for column in columns:
        if column.held is not None and (column.held["text"] == "NA").any():
            n_columns += any(block.has_nulls() for block in blocks(column.rows, column.field))
    return n_columns > 2


def _na_as_code(columns: list[Spellings], requests: dict[str, Request]) -> set[str]:
    """The fields where NA is one of the codes, unless it marks the same rows among plain words."""
    coded: list[Spellings] = []
    worded: list[Spellings] = []
    for column in columns:
        if not any((part["text"] == "NA").any() for part in column.parts()):
            continue
        absent = list(requests[column.field].rule.among_words())
        others = (part["text"].filter(~part["text"].is_in(absent)) for part in column.parts())
        labels = next((texts for texts in others if len(texts)), None)
        if labels is not None:
            (coded if na_is_a_code(labels.unique()) else worded).append(column)
    return {code.field for code in coded if not any(_share_na(code, other) for other in worded)}


def _share_na(first: Spellings, second: Spellings) -> bool:
    a, b = (pl.col(column.field).eq_missing("NA") for column in (first, second))
    shared = (a == b).all() & (a.sum() >= MIN_SHARED_NA)
    return first.rows.lazy().select(shared).collect().item()


def _type_plain(rows: Rows, field: str, plain: Plain, request: Request) -> Typed:
    convert = partial(cast_plain, dtype=pl.Float64 if plain.has_point else pl.Int64)
    values = plain.values
    if values is None:
        values = pl.concat([convert(block) for block in blocks(rows, field)])
    typed = Typed("number", (convert,), missing_notes(plain.missing, request), values)
    if plain.has_point and is_whole(values):
        typed = typed.then(cast(pl.Int64))
    return type_quantity(typed, request)


def _type_stored(rows: Rows, field: str, dtype: pl.DataType, request: Request) -> Typed:
    """A column that the source has typed already."""
    if dtype.is_numeric():
        values = pl.concat(list(blocks(rows, field)))
        return type_quantity(Typed("number", values=values), request)
    kind: Kind = "nested" if dtype.is_nested() else "boolean" if dtype == pl.Boolean else "datetime"
    match request.given:
        case given if given in (None, kind):
            return Typed(kind)
        case "category" | "identifier" | "text" as label if kind != "nested":
            return Typed(label, (cast(pl.String),))
        case "number" if kind == "boolean":
            return Typed("number", (cast(pl.Int64),))
    raise InputError(
        f"Column {request.name!r} is stored as {kind} and cannot be read as {request.given}."
    )
