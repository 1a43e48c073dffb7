"""Parse numbers as people write them: 1,234.5 and 1.234,5, with currency and percent signs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from tablesurvey.tasks.ingest.inference.column import ColumnSpec
from tablesurvey.tasks.ingest.inference.missing_markers import NUMERIC_MARKERS
from tablesurvey.tasks.ingest.names import suggests_code
from tablesurvey.tasks.ingest.raw_table import Rows
from tablesurvey.tasks.stats.counts import count_values

DECIMAL_MARKS = ("point", "comma")

_EXPONENT = r"(?:[eE](?:-[0-9]+|\+?0*(?:[12]?[0-9]{1,2}|30[0-8])))?"  # that a float can hold
# Safe to cast: no leading zero, and no more digits than a float keeps.
SIMPLE_NUMBER = rf"^-?(?:0|[1-9][0-9]{{0,14}})(?:\.0*[0-9]{{1,17}})?{_EXPONENT}$"
# Reads as 1.234 under one decimal mark and as 1234 under the other.
AMBIGUOUS_POINT = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"
# Fits a version or a section number as well, where 1.10 comes after 1.9.
NUMBERING = r"^[0-9]+(?:\.[1-4]?[0-9])?$"

_CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|[RCAS])?\$|\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN"
    r"|BRL|CZK|kr|zł|Kč|Rs)\b\.?|円|元"
)
_SYMBOL = rf"{_CURRENCY}|%"
# After a space any word may be a unit. Without one, 12A is a seat and 5k a multiple.
_UNIT = (
    r"^[^\p{L}]*[0-9](?:\s([\p{L}°][\p{L}°/²³]{0,11}[23.]?)"
    r"|([kmµμn]?g|[kcmµμn]?m[²³]?|[mµμn]?s|min|h|m?l|mL|lbs?|oz|ft|°[CF]?|[kM]?Wh?|[kKMGT]B|[kMG]?Hz"
    r"|km/h|mph|px))$"
)

PROBE_ROWS = 100
MAX_DIGITS = 15  # as in `SIMPLE_NUMBER`
BLOCK_CELLS = 1_000_000
_MARKER_FORMS = sorted(
    {form for marker in NUMERIC_MARKERS for form in (marker, marker.upper())} | {"NaN", " "}
)


def _pattern(decimal: str, thousands: str) -> str:
    grouped = [rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (thousands, " ", "['’]")]
    lakhs = rf"[1-9][0-9]?(?:{thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    whole = "|".join(["[0-9]+", *grouped, *([lakhs] if thousands == "," else [])])
    digits = rf"(?:(?:{whole})(?:{decimal}[0-9]*)?|{decimal}[0-9]+){_EXPONENT}"
    return rf"^[+-]?(?:{digits}|(?i:inf|infinity))$"


_POINT, _COMMA = _pattern(r"\.", ","), _pattern(",", r"\.")


def parse_numbers(text: pl.Series) -> pl.DataFrame:
    """Each text in the form a cast takes, under either decimal mark; null where it is no number."""
    if text.str.contains(r"^-?[0-9]+$").all():
        return pl.DataFrame({"point": text, "comma": text})
    if not text.str.contains(r"^-?[0-9.,]+$").all():
        text = _without_symbols(text)
    bare = pl.col("bare")
    return text.to_frame("bare").select(
        point=pl.when(bare.str.contains(_POINT)).then(bare.str.replace_all("[, '’]", "")),
        comma=pl.when(bare.str.contains(_COMMA)).then(
            bare.str.replace_all("[. '’]", "").str.replace(",", ".", literal=True)
        ),
    )


def symbols(text: pl.Series) -> list[str]:
    """The currency and percent signs that the texts carry."""
    marked = text.filter(text.str.contains(r"[^0-9.,+-]"))
    return sorted(marked.str.extract(f"({_SYMBOL})").drop_nulls().unique())


def unit_of(text: pl.Series) -> pl.Series:
    """The unit after each number, or null."""
    found = text.str.extract_groups(_UNIT).struct.unnest()
    return found.select(pl.coalesce(pl.all())).to_series()


def _without_symbols(text: pl.Series) -> pl.Series:
    """Also turns the accountant's (12) and 12- into -12, and "$ -" into 0."""
    # Full-width digits and narrow spaces become plain ones, but 10² must not become 102.
    bare = text.str.replace(r"\p{No}", "?").str.normalize("NFKC")
    bare = bare.str.replace_many(["−", "–", "∞"], ["-", "-", "inf"])
    bare = bare.str.replace(rf"^(?:(?:{_CURRENCY}) *[-—]|[-—] *(?:{_CURRENCY}))$", "0")
    bare = bare.str.replace(rf"^([(+-]?) ?(?:{_CURRENCY}|%) *", "${1}")
    bare = bare.str.replace(rf" ?(?:{_SYMBOL})(\)?)$", "${1}")
    return bare.str.replace(r"^\(([^-+].*)\)$|^([^-+].*)-$", "-${1}${2}")


@dataclass
class CastableColumn:
    """A text column of nothing but simple numbers and missing-value markers."""

    has_point: bool  # in the first rows, where it can only be a decimal point
    missing: Counter[str]
    may_be_numbering: bool
    values: pl.Series | None = None  # the integers, if the check already cast the whole column


def find_castable(rows: Rows, specs: Mapping[str, ColumnSpec]) -> dict[str, CastableColumn]:
    """The fast path: the text columns for which a cast gives what `parse_numbers` would."""
    fields = [
        f
        for f, s in specs.items()
        if not s.markers.kept & set(_MARKER_FORMS)
        and (s.given == "number" or not (s.given or s.before.is_text))
    ]
    if not fields:
        return {}
    text = pl.col("value")
    simple, pointed = text.str.contains(SIMPLE_NUMBER), text.str.contains(".", literal=True)
    head = rows.lazy().head(PROBE_ROWS).select(fields).collect().unpivot()
    likely = (
        head.group_by("variable")
        .agg(
            fits=(simple | text.is_in(_MARKER_FORMS)).all() & simple.any(),
            has_point=(simple & pointed & ~text.str.contains(AMBIGUOUS_POINT)).any(),
            numbering=(text.str.contains(NUMBERING) | ~simple).all(),
        )
        .filter("fits")
    )
    found = {
        field: CastableColumn(point, Counter(), point and numbering)
        for field, _, point, numbering in likely.iter_rows()
        if not (point and suggests_code(specs[field].name))
    }
    found = {field: found[field] for field in fields if field in found}
    if not found:
        return {}
    size = max(PROBE_ROWS, BLOCK_CELLS // len(found))
    chosen = rows.select(list(found))
    parts = (
        [chosen] if isinstance(chosen, pl.DataFrame) else chosen.collect_batches(chunk_size=size)
    )
    for block in parts:
        integers = [field for field, column in found.items() if not column.has_point]
        cast = block.select(pl.col(integers).cast(pl.Int64, strict=False))  # side by side
        for field in list(found):
            cells, whole = block.get_column(field), cast.get_column(field, default=None)
            if not _add_block(found[field], cells, whole):
                del found[field]
            elif block is chosen:
                found[field].values = whole
    return found


def cast_numbers(text: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    numbers = text.cast(dtype, strict=False)
    return numbers.fill_nan(None) if dtype == pl.Float64 else numbers


def _add_block(column: CastableColumn, text: pl.Series, whole: pl.Series | None) -> bool:
    """Count the block's missing-value markers. False if it has any other non-number."""
    if column.may_be_numbering and text.str.contains(r"\.[1-4]0$").any():
        return False
    # Until a value such as 0.5 has shown the point to be decimal, 1.234 is left to the full parser.
    unread = (
        ~text.str.contains(SIMPLE_NUMBER) if whole is None else whole.is_null() & text.is_not_null()
    )
    others = text.filter(unread) if unread.any() else text.clear()
    if len(others):
        if not others.is_in(_MARKER_FORMS).all():
            return False
        for marker, n in count_values(others).iter_rows():
            column.missing[marker.strip()] += n
    # A cast also takes 007 and +7, which are longer than the number needs.
    return whole is None or _n_bytes(text) - _n_bytes(others) == _shortest_length(whole)


def _n_bytes(text: pl.Series) -> int:
    return int(text.str.len_bytes().sum()) if len(text) else 0


def _shortest_length(whole: pl.Series) -> int:
    """The signs and digits that the numbers need, counting no digit past `MAX_DIGITS`."""
    length = whole.count() + int((whole < 0).sum())
    sizes = whole.abs() if length > whole.count() else whole
    for n_digits in range(1, MAX_DIGITS):
        if not (n_longer := int((sizes >= 10**n_digits).sum())):
            break
        length += n_longer
    return length
