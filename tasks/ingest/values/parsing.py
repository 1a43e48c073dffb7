"""Turn a column of text into numbers, dates or times, where the evidence allows."""

from dataclasses import replace

import polars as pl

from tablesurvey.tasks.ingest.names import names_code
from tablesurvey.tasks.ingest.notes import ReadNote, shorten
from tablesurvey.tasks.ingest.raw import blocks
from tablesurvey.tasks.ingest.values.dates import CENTURY_PIVOT
from tablesurvey.tasks.ingest.values.evidence import READERS, STYLES, Evidence
from tablesurvey.tasks.ingest.values.labels import missing_notes
from tablesurvey.tasks.ingest.values.quantities import cast, is_whole, type_quantity
from tablesurvey.tasks.ingest.values.spellings import Convert, Spellings
from tablesurvey.tasks.ingest.values.styles import Customs, choose_style
from tablesurvey.tasks.ingest.values.typed import Request, Typed
from tablesurvey.tasks.outcomes import InputError

# Up to this share of a column may be words, which are then missing, and it is still numbers.
MAX_STRAY_SHARE = 0.05
MIN_CELLS_FOR_A_STRAY = 8
# More kinds of stray than this, with digits in them, are a series of codes such as C5361.
MAX_CODED_STRAYS = 20
# Among so few numbers, a word that repeats is one more level: 1, 2, 3 and 4+.
MAX_LEVELS = 25


def objection(evidence: Evidence, request: Request) -> tuple[ReadNote, ...]:
    """Why the column stays words although most of it can be read, or nothing if it need not."""
    if request.given:
        return ()
    traits, strays = evidence.traits, evidence.strays
    if evidence.family == "number":
        whole = not traits["has_point"] and not traits["has_comma"]
        long = 2 * traits["long"] > evidence.n_read or traits["vast"] > 2
        named = names_code(request.name) and (strays or traits["marked"] or traits["long"])
        if named or (whole and (traits["padded"] or long)):
            return request.note("code", evidence.n_filled)
        if len(evidence.symbols) > 1:
            return request.note(
                "mixed", evidence.n_filled, "units", shorten(sorted(evidence.symbols))
            )
    if not strays:
        return ()
    allowed = max(MAX_STRAY_SHARE * evidence.n_filled, evidence.n_filled >= MIN_CELLS_FOR_A_STRAY)
    n_coded = sum(text[0].isalnum() and any(map(str.isdigit, text)) for text in strays)
    levels = evidence.n_spellings <= MAX_LEVELS and max(strays.values()) > 2
    if evidence.n_strays > allowed or (
        evidence.family == "number" and (levels or (whole and n_coded > MAX_CODED_STRAYS))
    ):
        return request.note("mixed", evidence.n_strays, evidence.family, _examples(evidence))
    return ()


def type_parsed(
    evidence: Evidence, spellings: Spellings, request: Request, customs: Customs
) -> Typed:
    if evidence.n_strays and not evidence.n_read:
        raise _unreadable(request, _examples(evidence)[0])
    style = choose_style(evidence, spellings, customs)
    notes = missing_notes(evidence.missing, request)
    notes += request.note("unparsed", evidence.n_strays, examples=_examples(evidence))
    parse = _parser(evidence, style, request)
    if evidence.family == "number":
        # Whole numbers go straight to Int64, which keeps digits that a float would round.
        whole = evidence.traits["long"] and not any(
            evidence.traits[trait] for trait in ("vast", "has_point", "has_comma", "exponent")
        )
        dtype = pl.Int64 if whole else pl.Float64
        typed = _applied(Typed("number", notes=notes), spellings, lambda t: parse(t).cast(dtype))
        if typed.values is not None and is_whole(typed.values):
            typed = typed.then(cast(pl.Int64))
        return type_quantity(typed.noting(_number_notes(evidence, style, request)), request)
    typed = _applied(Typed("datetime", notes=notes), spellings, parse)
    return typed if evidence.family == "time" else _finish_dates(typed, evidence, style, request)


def type_formatted(spellings: Spellings, request: Request) -> Typed:
    """Dates in the format that the user gave."""
    layout = str(request.given)

    def parse(text: pl.Series) -> pl.Series:
        return text.str.to_datetime(layout, time_unit="us", strict=False)

    for part in spellings.parts():
        text = part["text"].filter(~request.rule.among_numbers(part["text"]))
        try:
            unread = text.filter(parse(text).is_null())
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{layout!r} is not a usable date format: {error}") from error
        if len(unread):
            raise _unreadable(request, unread[0])
    return _as_days(_applied(Typed("datetime"), spellings, parse))


def _parser(evidence: Evidence, style: str, request: Request) -> Convert:
    others = sorted(STYLES[evidence.family], key=lambda other: -evidence.by_style[other])
    order = list(dict.fromkeys([style, *others]))
    read = READERS[evidence.family]

    def parse(text: pl.Series) -> pl.Series:
        if evidence.missing:
            text = text.set(request.rule.among_numbers(text), None)
        return read(text).select(pl.coalesce(order)).to_series()

    return parse


def _applied(typed: Typed, spellings: Spellings, parse: Convert) -> Typed:
    convert = spellings.converter(parse)
    values = pl.concat([convert(block) for block in blocks(spellings.rows, spellings.field)])
    return replace(typed, steps=(convert,), values=values)


def _number_notes(evidence: Evidence, mark: str, request: Request) -> tuple[ReadNote, ...]:
    traits = evidence.traits
    notes = request.note("decimal", traits["has_comma"], "comma") if mark == "comma" else ()
    grouping, sign = ("has_comma", ",") if mark == "point" else ("has_point", ".")
    if evidence.by_style[mark] == evidence.n_read:
        notes += request.note("thousands", traits[grouping], sign)
    elif mark == "point":
        notes += request.note("decimal", evidence.n_read - evidence.by_style[mark], "comma")
    notes += request.note("thousands", traits["spaced"], " ")
    for symbol in sorted(evidence.symbols):
        notes += request.note("symbol", traits["marked"], symbol)
    return notes


def _finish_dates(typed: Typed, evidence: Evidence, order: str, request: Request) -> Typed:
    if evidence.n_disputed or len(evidence.best_styles()) == 1:
        typed = typed.noting(request.note("date_order", evidence.n_read, order))
    century = f"{1900 + CENTURY_PIVOT} to {1999 + CENTURY_PIVOT}"
    typed = typed.noting(request.note("short_years", evidence.traits["short_year"], century))
    n_zoned = evidence.traits["zoned"]
    if not n_zoned:
        return _as_days(typed)
    typed = typed.noting(request.note("time_zone", n_zoned, "converted"))
    typed = typed.noting(request.note("time_zone", evidence.n_read - n_zoned, "assumed"))
    return typed.then(lambda moments: moments.dt.replace_time_zone("UTC"))


def _as_days(typed: Typed) -> Typed:
    """Moments that are all midnight are dates."""
    moments = typed.values
    assert moments is not None
    zoned = isinstance(moments.dtype, pl.Datetime) and moments.dtype.time_zone
    if not zoned and (moments.to_physical() % 86_400_000_000 == 0).all():
        return typed.then(cast(pl.Date))
    return typed


def _examples(evidence: Evidence) -> tuple[str, ...]:
    return shorten(sorted(evidence.strays, key=lambda text: (-evidence.strays[text], text)))


def _unreadable(request: Request, example: str) -> InputError:
    return InputError(
        f"Column {request.name!r} cannot be read as {request.given}: it holds {example!r}. "
        "Give it another type, or declare that value missing."
    )
