"""Why a column stays text although most of it parses: typing it would change or lose values."""

import re
from collections import Counter

import polars as pl

from tablesurvey.tasks.ingest.inference.column import ColumnSpec, Converter, DistinctValues
from tablesurvey.tasks.ingest.inference.date_parsing import months_spanned
from tablesurvey.tasks.ingest.inference.locale_detection import LocaleHints, ParseCounts
from tablesurvey.tasks.ingest.inference.number_parsing import parse_numbers
from tablesurvey.tasks.ingest.names import suggests_code, suggests_date
from tablesurvey.tasks.ingest.notes import ReadNote, shorten

# Up to this share of a column may fail to parse. Those cells become missing, with an alert.
MAX_UNPARSED_SHARE = 0.05
MIN_CELLS_FOR_TYPO = 8  # from which one unparsed cell is allowed whatever its share
# The same for words without digits, in a column that was typed in the previous version.
MAX_WORD_SHARE_IF_TYPED_BEFORE = 0.25
# Among so few distinct numbers, a repeated unparsed value is a category: 1, 2, 3 and 4+.
MAX_LEVELS = 25
MAX_MARKS = 5
MIN_ORDERED_PAIRS = 8  # fewer decimals may all have their digits in order by chance
MAX_OPTION = 20  # the highest number of an option that can be ticked
# Percentages are about 100 times the fractions beside them, or as large as the bare percentages.
MIN_FRACTION_RATIO, MAX_SAME_SCALE_RATIO = 20, 5

# What statistical tables print for a figure that is not given: (X), N, [c], ***.
_MARK = re.compile(r"\W*(?:[a-z]{0,2}|suppressed|withheld|redacted|confidential)\W*", re.I)
_CODE = re.compile(r"(?=.*[0-9])[^\W_][\w/-]*")
_OPTIONS = r"^[1-9][0-9]?(?:,[1-9][0-9]?)*$"


def why_keep_text(
    counts: ParseCounts, distinct: DistinctValues, spec: ColumnSpec, date_order: str | None
) -> tuple[ReadNote, ...]:
    """A note with the reason. Empty if the column may be coerced."""
    if spec.given:
        return ()
    traits = counts.traits
    if counts.parsed_type == "number":
        if _are_codes(counts, spec):
            return spec.note("code", counts.n_filled)
        if len(counts.symbols) > 1:
            return spec.note("mixed", counts.n_filled, "units", shorten(sorted(counts.symbols)))
        if MAX_SAME_SCALE_RATIO < percent_ratio(counts, distinct) < MIN_FRACTION_RATIO:
            return spec.note("mixed", counts.n_filled, "units", ("%",))
    # 1-3-19 is as likely a batch and a position, if no field is ever large enough for a day.
    dated = date_order or suggests_date(spec.name) or spec.before.kind == "datetime"
    if traits["loose"] and not dated and counts.by_locale["day"] == counts.by_locale["month"]:
        return spec.note("code", counts.n_filled)
    if counts.unparsed and not _may_drop_unparsed(counts, spec):
        return spec.note("mixed", counts.n_unparsed, counts.parsed_type, unparsed_examples(counts))
    if words := stored_words(counts.missing, spec):
        return spec.note("mixed", words.total(), counts.parsed_type, shorten(words))
    # Clean dates and measures are typed even so, or a mended fault would be remembered for ever.
    coded = counts.parsed_type == "number" and (_is_whole(counts) or _has_few_levels(counts))
    if spec.before.is_text and (counts.unparsed or coded):
        return spec.note("as_before", counts.n_filled, counts.parsed_type)
    return ()


def stored_words(markers: Counter[str], spec: ColumnSpec) -> Counter[str]:
    """Those of the markers found that are values, since the source has nulls of its own."""
    if not spec.typed_source or spec.given:
        return Counter()
    return Counter({w: n for w, n in markers.items() if w and w not in spec.markers.extra})


def _is_whole(counts: ParseCounts) -> bool:
    return not counts.traits["has_point"] and not counts.traits["has_comma"]


def _has_few_levels(counts: ParseCounts) -> bool:
    return counts.n_distinct <= MAX_LEVELS


def _are_codes(counts: ParseCounts, spec: ColumnSpec) -> bool:
    traits = counts.traits
    n_long = traits["over_15_digits"]
    if suggests_code(spec.name) and (
        counts.unparsed or traits["has_symbol"] or traits["fraction"] or n_long
    ):
        return True
    if counts.n_parsed in (traits["address"], traits["pair"]):
        return True
    # No writer of measures gives both 1.9 and 1.10.
    if traits["numbering"] == counts.n_parsed and traits["tenths"] and traits["tens"]:
        return True
    n_wild = 0 if spec.typed_source else 2  # outliers, which a float may round
    long = 2 * n_long > counts.n_parsed or traits["over_18_digits"] > n_wild
    lettered = traits["coded_exponent"] and not traits["signed_exponent"]
    return _is_whole(counts) and bool(traits["leading_zero"] or long or lettered)


def _may_drop_unparsed(counts: ParseCounts, spec: ColumnSpec) -> bool:
    unparsed, is_number = counts.unparsed, counts.parsed_type == "number"
    if spec.typed_source:
        return False
    words = [text for text in unparsed if not any(map(str.isdigit, text))]
    if counts.parsed_type in ("time", "duration") and len(words) < len(unparsed):
        return False  # 37:05 among 12:40 shows that they are not times of day
    if is_number and _is_whole(counts) and any(map(_CODE.fullmatch, unparsed)):
        return False  # invoice C5361 among 5360 and 5362
    typed_before = spec.before.kind == ("number" if is_number else "datetime")
    if is_number and _has_few_levels(counts) and max(unparsed.values()) > 2 and not typed_before:
        return False
    n_left = counts.n_unparsed
    n_words = sum(unparsed[text] for text in words)
    marks = [text for text in words if _MARK.fullmatch(text)]
    if typed_before and n_words <= MAX_WORD_SHARE_IF_TYPED_BEFORE * counts.n_filled:
        n_left -= n_words
    elif (
        is_number
        and len(marks) <= MAX_MARKS
        and not (_has_few_levels(counts) and _is_whole(counts))
    ):
        n_left -= sum(unparsed[text] for text in marks)
    allowed = max(MAX_UNPARSED_SHARE * counts.n_filled, counts.n_filled >= MIN_CELLS_FOR_TYPO)
    return n_left <= allowed


def unparsed_examples(counts: ParseCounts) -> tuple[str, ...]:
    return shorten(sorted(counts.unparsed, key=lambda text: (-counts.unparsed[text], text)))


def percent_ratio(counts: ParseCounts, distinct: DistinctValues) -> float:
    """How many times larger the numbers with a percent sign are than those without, or 1."""
    if not 0 < counts.traits["percent"] < counts.n_parsed:
        return 1
    text = next(distinct.parts())["text"]
    numbers = parse_numbers(text).select(pl.coalesce(counts.best_locales())).to_series()
    sizes = numbers.cast(pl.Float64).abs().replace(0, None)
    signed = text.str.contains("%", literal=True)
    medians = pl.select(sizes.filter(signed).median(), bare=sizes.filter(~signed).median()).row(0)
    return 1 if None in medians else medians[0] / medians[1]


def may_list_options(counts: ParseCounts, distinct: DistinctValues) -> bool:
    """Whether every number could be a list of ticked options, such as 1,3."""
    if counts.parsed_type != "number" or not counts.traits["has_comma"] or distinct.cached is None:
        return False
    text = distinct.cached["text"]
    text = text.filter(text.str.contains("[0-9]"))
    if not text.str.contains(_OPTIONS).all():
        return False
    return (
        text.str.split(",").list.eval(pl.element().cast(pl.Int64).max()).list.max() <= MAX_OPTION
    ).all()


def lists_options(distinct: DistinctValues, hints: LocaleHints) -> bool:
    """Tell such lists from decimal commas. Options are listed in order, and also ticked alone."""
    text = next(distinct.parts())["text"]
    lists = [[*map(int, cell.split(","))] for cell in text.filter(text.str.contains(_OPTIONS))]
    pairs = [options for options in lists if len(options) > 1]
    if any(len(options) > 2 for options in pairs):
        return True
    if "comma" in (hints.options.decimal, hints.precedent.decimal, *hints.unambiguous):
        return False
    if all(second == 5 for _, second in pairs):
        return False  # halves
    if "point" in hints.unambiguous:
        return True
    alone = {options[0] for options in lists if len(options) == 1}
    ticked_alone = any(second in alone for _, second in pairs)
    telling = ticked_alone or hints.separator == "," or len(pairs) >= MIN_ORDERED_PAIRS
    return telling and all(first < second for first, second in pairs)


def merged_spellings(distinct: DistinctValues, parse: Converter) -> tuple[str, ...]:
    """Texts that parse to one value without being the same value, if there are any.

    Two of the same shape differ in a digit, which the parser must have dropped. Nor is a month
    the same value as its first day.
    """
    text = pl.col("text")
    # A zone or an exponent makes up for other digits, so it counts as part of the shape.
    tail = text.str.extract(r"(?::[0-9.]+ ?[A-Za-z]*[+-]|[0-9][eE][+-]?)([0-9:]+)").alias("tail")
    shape = text.str.replace_all("[0-9]", "9"), tail
    for part in distinct.parts():
        read = part.select("text", value=parse(part["text"])).drop_nulls().unique("text")
        merged = read.filter(pl.col("value").is_duplicated())
        wrong = merged.filter(pl.struct("value", *shape).is_duplicated())
        if wrong.is_empty() and merged["value"].dtype == pl.Datetime:
            spans = merged.with_columns(span=months_spanned(text)).sort("text")
            wrong = spans.unique(["value", "span"], keep="first").filter(
                pl.col("value").is_duplicated()
            )
        if wrong.height:
            return shorten(wrong.sort("value", "text")["text"].head(2))
    return ()
