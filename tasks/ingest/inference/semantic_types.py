"""The kind of a parsed column: number, boolean, category, identifier, date or free text."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.inference.column import (
    ColumnSpec,
    Converter,
    DistinctValues,
    TypedColumn,
    clean_text,
    tally,
)
from tablesurvey.tasks.ingest.inference.date_parsing import SPREADSHEET_DAYS, from_spreadsheet_days
from tablesurvey.tasks.ingest.inference.missing_markers import (
    NO_SENTINELS,
    as_numbers,
    repeated_codes,
)
from tablesurvey.tasks.ingest.names import suggests_code, suggests_date, suggests_row_number, words
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import PLAIN_SPELLING, TRUTH_WORDS, Kind, affirms

# A code column with more distinct values than this is an identifier, not a category.
MAX_CODE_CATEGORIES = 50
# In fewer rows, values are all different or consecutive by chance.
MIN_KEY_ROWS = 20
MIN_NUMBERED_ROWS = 8  # enough for a first column whose name suggests a row number
# Names under which consecutive numbers are positions along something, and so worth keeping.
_AXES = {"age", "year", "day", "week", "month", "hour", "time", "t", "x", "step", "depth", "rank"}

# Each way of writing a date as a number, with the values that mean 1950 or so to 2100.
_DATE_RANGES = {
    "yyyymmdd": (18_000_101, 21_001_231),
    "spreadsheet days": SPREADSHEET_DAYS,
    "seconds since 1970": (3e8, 4.1e9),
    "milliseconds since 1970": (3e11, 4.1e12),
}
_RECENT_DAYS = (36_526, 49_310)  # 2000 to 2035 in a spreadsheet: too narrow for most amounts

# Values with digits and no spaces, such as N14228, are identifiers beyond this many.
MAX_SERIAL_CATEGORIES = 200
MIN_TEXT_WORDS = 3
MIN_TEXT_LENGTH = 60  # for scripts that leave no spaces


def infer_numeric_kind(
    typed: TypedColumn, spec: ColumnSpec, *, declared: bool = False
) -> TypedColumn:
    """Tell a measure from a boolean, a code, a row number or a date. Needs `typed.values`.

    Numbers that the source has `declared` as such stay numbers, whatever their kind.
    """
    search = spec.given in (None, "number") and not (spec.typed_source or suggests_code(spec.name))
    typed = _null_sentinels(typed, spec, search=search)
    values = typed.values
    assert values is not None
    if spec.given:
        return _as_given(typed, values, spec)
    if values.count() == 0:
        return typed
    inferred = _by_values(typed, values, spec, declared)
    if spec.before.kind in (None, inferred.kind) or spec.before.is_text:
        return inferred
    return _as_before(typed, values, spec, declared) or inferred


def _as_before(
    typed: TypedColumn, values: pl.Series, spec: ColumnSpec, declared: bool
) -> TypedColumn | None:
    """The column with the kind that it had in the previous version, if its values allow that."""
    n_filled, distinct = values.count(), values.drop_nulls().unique()
    match spec.before.kind:
        case "number":
            return typed
        case "boolean" if distinct.cast(pl.Float64).is_in([0.0, 1.0]).all():
            return _as_flag(typed).with_notes(spec.note("boolean", n_filled))
        case "datetime" if not declared:
            return _as_dates(typed, values, spec)
        case "category" | "identifier" as kind if is_whole(values):
            few, unique = len(distinct) <= MAX_CODE_CATEGORIES, len(distinct) > 0.9 * n_filled
            if suggests_code(spec.name) or (few if kind == "category" else unique):
                return typed.cast(pl.Int64, kind).with_notes(spec.note("code", n_filled))
    return None


def _by_values(
    typed: TypedColumn, values: pl.Series, spec: ColumnSpec, declared: bool
) -> TypedColumn:
    coded, n_filled = suggests_code(spec.name), values.count()
    low, high = values.min(), values.max()
    assert isinstance(low, int | float) and isinstance(high, int | float)
    if (low, high) == (0, 1) and is_whole(values):
        if not declared:
            return _as_flag(typed).with_notes(spec.note("boolean", n_filled))
        return replace(typed, kind="category") if values.dtype.is_integer() else typed
    if suggests_date(spec.name) and not coded and (dated := _as_dates(typed, values, spec)):
        return typed.with_notes(spec.note("maybe_dates", n_filled)) if declared else dated
    counted = not (declared and values.dtype.is_float()) and _may_be_key(spec, low, high, n_filled)
    if (coded or counted) and is_whole(values):
        n_distinct = values.drop_nulls().n_unique()
        unique = n_distinct == n_filled
        if coded and not unique and n_distinct <= MAX_CODE_CATEGORIES:
            return typed.cast(pl.Int64, "category").with_notes(spec.note("code", n_filled))
        if coded or unique:
            typed = typed.cast(pl.Int64, "identifier")
            return typed.with_notes(spec.note("identifier", n_filled))
    if n_filled >= MIN_KEY_ROWS and _RECENT_DAYS[0] <= low < high <= _RECENT_DAYS[1]:
        return typed.with_notes(spec.note("maybe_dates", n_filled))
    return typed


def is_whole(values: pl.Series) -> bool:
    if values.dtype.is_integer():
        return True
    # The first few values rule out nearly every column.
    parts = (part.to_numpy() for part in (values.head(100), values))
    return all(np.all(np.isnan(x) | ((x == np.rint(x)) & (np.abs(x) <= 2**53))) for x in parts)


def _may_be_key(spec: ColumnSpec, low: float, high: float, n_filled: int) -> bool:
    """Whether these values, if whole and all different, only number the rows."""
    if low < 0 or high == float("inf"):
        return False
    consecutive = high - low + 1 == n_filled
    if n_filled < MIN_KEY_ROWS:
        counted = consecutive and low <= 1 and n_filled >= MIN_NUMBERED_ROWS
        return counted and spec.first and suggests_row_number(spec.name)
    if suggests_row_number(spec.name):
        # A `price index` may have no ties either, but a `row index` is dense or stands first.
        return consecutive or spec.first
    if _AXES.intersection(words(spec.name)):
        return False
    if consecutive:
        return low <= 1 if not spec.first else not 1500 < low < high < 2200
    return low >= 1e9 and len(str(int(low))) == len(str(int(high))) and spec.first


def _null_sentinels(typed: TypedColumn, spec: ColumnSpec, *, search: bool) -> TypedColumn:
    values, markers = typed.values, spec.markers
    assert values is not None
    if search and NO_SENTINELS not in markers.kept:
        suspected = repeated_codes(values, spec.before.codes)
        typed = replace(typed, suspected=suspected.difference(as_numbers(markers.kept)))
    sentinels = {*typed.suspected & {*spec.codes, *spec.before.codes}}
    if markers.extra:
        sentinels |= set(as_numbers(markers.extra))
    if not sentinels:
        return typed
    ordered = sorted(sentinels)
    for sentinel in ordered:
        n_cells = int((values == sentinel).sum())
        typed = typed.with_notes(spec.note("missing_code", n_cells, f"{sentinel:.15g}"))
    return typed.with_step(lambda part: part.set(part.cast(pl.Float64).is_in(ordered), None))


def _as_given(typed: TypedColumn, values: pl.Series, spec: ColumnSpec) -> TypedColumn:
    match spec.given:
        case "number":
            return typed
        case "boolean" if values.drop_nulls().cast(pl.Float64).is_in([0.0, 1.0]).all():
            return _as_flag(typed)
        case "datetime" if dated := _as_dates(typed, values, spec):
            return dated
        case "category" | "identifier" | "text" as kind:
            whole = is_whole(values)
            categories = typed.cast(pl.Int64) if whole else typed
            if kind == "text" or not whole:
                categories = categories.cast(pl.String)
            return replace(categories, kind=kind)
    raise InputError(
        f"Column {spec.name!r} holds numbers from {values.min()!s} to {values.max()!s}, "
        f"which cannot be read as {spec.given}. Give it another type."
    )


def _as_dates(typed: TypedColumn, values: pl.Series, spec: ColumnSpec) -> TypedColumn | None:
    ends = pl.Series([values.min(), values.max()], dtype=values.dtype)
    for form, (low, high) in _DATE_RANGES.items():
        if ends.is_between(low, high).all():
            whole = is_whole(values)
            dated = typed.with_step(_date_converter(form, whole), "datetime")
            if dated.values is not None and dated.values.count() == values.count():
                return dated.with_notes(spec.note("number_dates", values.count(), form))
    return None


def _date_converter(form: str, whole: bool) -> Converter:
    def convert(values: pl.Series) -> pl.Series:
        if form == "yyyymmdd":
            return values.cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
        if form == "spreadsheet days":
            timestamps = from_spreadsheet_days(values)
            return timestamps.cast(pl.Date) if whole else timestamps
        micros = values.cast(pl.Float64) * (1e6 if form.startswith("seconds") else 1e3)
        return micros.round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))

    return convert


@dataclass(frozen=True)
class _TextCounts:
    present: pl.DataFrame  # distinct `text` and `n` without the missing: all, or the first part's
    n_filled: int
    missing: Counter[str]
    n_trimmed: int


def infer_text_kind(distinct: DistinctValues, spec: ColumnSpec, *, keep_na: bool) -> TypedColumn:
    """Tell a category from a boolean, an identifier or free text."""
    # A typed source has nulls of its own, so its strings are values, spaces and all.
    verbatim = spec.typed_source and spec.given != "boolean"
    markers = spec.markers.extra if verbatim else spec.markers.in_text()
    counts = _count_texts(distinct, markers)
    notes: tuple[ReadNote, ...] = ()
    keep_na = keep_na or spec.before.keeps_na
    if keep_na and counts.missing["NA"] and "NA" not in spec.markers.extra:
        notes += spec.note("kept_word", counts.missing["NA"], "NA")
        markers -= {"NA"}
        counts = _count_texts(distinct, markers)
    notes += spec.note("trimmed", 0 if verbatim else counts.n_trimmed) + spec.missing_notes(
        counts.missing
    )
    texts = counts.present["text"]

    if spec.given == "boolean" or (not spec.given and _reads_as_boolean(distinct, texts, spec)):
        to_boolean, spelling = _boolean_converter(texts, spec), _spelling(counts.present)
        if set(texts.str.to_lowercase()) - {"true", "false"}:
            notes += spec.note("boolean", counts.n_filled)
        return TypedColumn("boolean", (distinct.converter(to_boolean),), notes, spelling=spelling)

    kind = _text_kind(counts.present, spec)
    if kind in ("identifier", "text") and not spec.given:
        notes += spec.note(kind, counts.n_filled)
    if not counts.missing and (verbatim or not counts.n_trimmed):
        return TypedColumn(kind, (), notes)

    def blank(text: pl.Series) -> pl.Series:
        return text.set((clean_text(text) if verbatim else text).is_in(list(markers)), None)

    return TypedColumn(kind, (blank if verbatim else distinct.converter(blank),), notes)


def _as_flag(typed: TypedColumn) -> TypedColumn:
    return replace(typed.cast(pl.Boolean, "boolean"), spelling=("0", "1"))


def _spelling(counts: pl.DataFrame) -> tuple[str, str]:
    """The commonest way in which false is written, and true."""
    words = {affirms(text): text for text in counts.sort("n", "text")["text"]}
    return words.get(False, PLAIN_SPELLING[0]), words.get(True, PLAIN_SPELLING[1])


def _reads_as_boolean(distinct: DistinctValues, texts: pl.Series, spec: ColumnSpec) -> bool:
    if spec.before.is_text or len(texts) > 4 * len(TRUTH_WORDS):
        return False
    truths = {TRUTH_WORDS.get(text.lower()) for text in texts}
    if spec.typed_source and len(truths) < next(distinct.parts()).height - len(spec.markers.extra):
        return False  # "Yes" and "yes" would merge
    return _is_boolean(texts) or (spec.before.kind == "boolean" and None not in truths)


def _count_texts(distinct: DistinctValues, markers: frozenset[str]) -> _TextCounts:
    present, n_filled, n_trimmed = None, 0, 0
    missing: Counter[str] = Counter()
    for part in distinct.parts():
        is_missing = part["text"].is_in(list(markers))
        missing += tally(part.filter(is_missing))
        filled = part.filter(~is_missing)
        n_filled += int(filled["n"].sum())
        n_trimmed += int(filled["n"].filter(filled["raw"] != filled["text"]).sum())
        if present is None or present.is_empty():
            present = filled.select("text", "n")
            if n_trimmed:
                present = present.group_by("text", maintain_order=True).sum()
    assert present is not None
    return _TextCounts(present, n_filled, missing, n_trimmed)


def _is_boolean(texts: pl.Series) -> bool:
    if not 0 < len(texts) <= 4 * len(TRUTH_WORDS):
        return False
    lowered = set(texts.str.to_lowercase())
    if not lowered <= TRUTH_WORDS.keys():
        return False
    if lowered & {"true", "false", "yes"}:
        return True
    # Alone, F is a sex and NO a country. In lower case, single letters are usually levels.
    if lowered in ({"y", "n"}, {"t", "f"}):
        return any(text.isupper() for text in texts)
    both = {TRUTH_WORDS[word] for word in lowered} == {True, False}
    spelt_out = all(len(word) > 1 for word in lowered) and set(texts) != {"SI", "NO"}
    return (both and spelt_out) or set(texts) <= {"no", "No"}


def _boolean_converter(texts: pl.Series, spec: ColumnSpec) -> Converter:
    odd = texts.filter(~texts.str.to_lowercase().is_in(list(TRUTH_WORDS)))
    if len(odd):
        raise InputError(
            f"Column {spec.name!r} cannot be read as boolean: it holds {odd[0]!r}. "
            "Make it a category, or declare that value missing."
        )
    return lambda text: text.str.to_lowercase().replace_strict(
        TRUTH_WORDS, default=None, return_dtype=pl.Boolean
    )


def _text_kind(present: pl.DataFrame, spec: ColumnSpec) -> Kind:
    match spec.given:
        case "category" | "identifier" | "text" as given:
            return given
    n_distinct, n_filled = present.height, int(present["n"].sum())
    coded = suggests_code(spec.name)
    mostly_unique = n_distinct > 0.9 * n_filled and (coded or n_filled >= MIN_KEY_ROWS)
    before = spec.before.kind
    outgrown = before == "category" and mostly_unique and n_distinct > MAX_CODE_CATEGORIES
    if before in ("category", "identifier", "text") and not outgrown:
        return before
    if n_distinct < 2:
        return "category"
    if not mostly_unique and n_distinct <= MAX_CODE_CATEGORIES:
        return "category"
    n_words, length, serial_share = present.select(
        n_words=pl.col("text").str.count_matches(" ", literal=True).mean() + 1,
        length=pl.col("text").str.len_chars().mean(),
        serial_share=pl.col("text").str.contains(r"^\S*\d\S*$").mean(),
    ).row(0)
    wordy = n_words >= MIN_TEXT_WORDS or (length >= MIN_TEXT_LENGTH and serial_share < 0.5)
    rarely_repeated = mostly_unique or 2 * n_distinct > n_filled
    if wordy and not coded and (rarely_repeated or n_words >= 2 * MIN_TEXT_WORDS):
        return "text"
    serial = serial_share > 0.9 and n_distinct > MAX_SERIAL_CATEGORIES
    return "identifier" if coded or rarely_repeated or serial else "category"
