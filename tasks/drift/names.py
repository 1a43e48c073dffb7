"""What spelling tells: whether two names are one, and whether a column holds part of a date."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

from tablesurvey.tasks.ingest.names import words
from tablesurvey.tasks.ingest.time_axis import DATE_PARTS

# The whole numbers that a part of a date can be, and the words that name one.
_SPANS = {"year": (0, 2200), "quarter": (0, 4), "month": (0, 12), "week": (0, 53), "day": (0, 366)}
CALENDAR_WORDS = {
    **{word: _SPANS[part] for word, part in DATE_PARTS.items() if part in _SPANS},
    "season": _SPANS["year"],
    **dict.fromkeys(("weekday", "dow", "dayofweek"), _SPANS["day"]),
    **dict.fromkeys(("date", "period", "timestamp", "epoch", "yearmonth"), (0, 10**19)),
}
YEARS = (1900, 2200)
KEY_WORDS = frozenset({"id", "key", "seq", "serial", "number", "no", "nr", "uuid"})
_CALENDAR_VALUE = re.compile(
    r"((jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober"
    r"|ember)?|q[1-4]|fy)[ '_/-]*\d*|(19|20)\d\d([ _/-]*[qwhm]?\d\d?)+"
    r"|(mon|tue|wed|thu|fri|sat|sun)(day|sday|nesday|rsday|urday)?",
    re.IGNORECASE,
)
MIN_SIMILARITY = 0.8


def name_words(name: str) -> list[str]:
    """Without numbers, so that `month_2` ends in month."""
    return [word for word in words(name) if word.isalpha()]


def normalise(text: str) -> str:
    """The text without case, accents, spacing, separators or leading zeros."""
    bare = re.sub(r"[\s_.,'/\u0300-\u036f]|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKD", text))
    return re.sub(r"(?<!\d)0+(?=\d)", "", bare.casefold())


def alike(first: str, second: str) -> bool:
    """Whether one could be an abbreviation, extension or misspelling of the other."""
    short, long = sorted((normalise(first), normalise(second)), key=len)
    if not short or differ_in_digits(first, second):
        return short == long
    letters = iter(long)
    abbreviates = short[0] == long[0] and all(letter in letters for letter in short)
    return (
        abbreviates
        or (len(short) > 1 and short in long)
        or SequenceMatcher(None, short, long).ratio() >= MIN_SIMILARITY
    )


def differ_in_digits(first: str, second: str) -> bool:
    """Whether they are two of a numbered series, like `batch 12` and `batch 13`."""
    first, second = normalise(first), normalise(second)
    return first != second and re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", second)


def names_date_part(name: str, low: float, high: float) -> bool:
    """Whether numbers from `low` to `high` under this name are years, months or the like."""
    found = name_words(name)
    spans = [CALENDAR_WORDS[word] for word in found if word in CALENDAR_WORDS]
    return "per" not in found and any(first <= low and high <= last for first, last in spans)


def spell_date_parts(name: str, values: Iterable[str]) -> bool:
    """Whether the categories are months, weekdays, quarters or the like."""
    found = name_words(name)
    named = bool(found) and found[-1] in CALENDAR_WORDS
    return named or all(_CALENDAR_VALUE.fullmatch(value) for value in values)


def names_key(name: str) -> bool:
    # NO2 is a gas, and no number.
    return not KEY_WORDS.isdisjoint(name_words(re.sub(r"(?i)no\d", "x", name))[-1:])
