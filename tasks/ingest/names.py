"""Column names: making them unique, and what they hint at."""

import re
import string
from collections.abc import Callable, Sequence

from tablesurvey.tasks.ingest.notes import ReadNote

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

_KEYS = {"id", "identifier", "uuid", "guid", "uid", "key", "pk"}
_STANDARD_KEYS = {"sku", "isbn", "ean", "upc", "iban", "ssn"}
_CODES = {"code", "zip", "zipcode", "postcode", "postal", "plz", "fips", "phone", "telephone"}
_EDITIONS = {"version"}
_BIRTHS = {
    "birth",
    "birthdate",
    "birthday",
    "born",
    "dob",
    "geburtsdatum",
    "naissance",
    "nacimiento",
}
_EXPIRY = re.compile(
    r"\b(?:exp|expir\w*|due|matur\w*|until|thru|valid to|deadline|renewal|ablauf\w*|vencimiento)\b"
)
_ROW_WORDS = {"index", "idx", "row", "rownames", "obs"}
_SERIALS = {"no", "nr", "num", "number", "#", "serial", "ref", *_ROW_WORDS}
_NUMBERED = {"account", "invoice", "card", "serial", "tracking", "customer", "ticket", "policy"}
_MEASURES = {"count", "n", "total", "mean", "avg", "of", "per", "length", "rate", "lines"}
_DATES = {"date", "datetime", "timestamp", "epoch", "datum", "fecha", "dob", "dt", "ts"}
_EVENTS = {"day", "created", "updated", "modified"}
# No figure shows whether zero is arbitrary, or whether a sum means anything, so the name must.
_INTERVAL_SCALE = re.compile(
    r"\b(?:a?temp|t(?:min|max|avg)|temperature|celsius|fahrenheit|dewp?|dewpoint|lat|latitude|lng"
    r"|lon|longitude|direction|dir|angle|bearing|heading|azimuth|ph|year$|hour$)\b"
)
_INTENSIVE = re.compile(
    r"\b(?:humid|humidity|hum|rh|pressure|speed|windspeed|gust|velocity|density|visib|visibility"
    r"|rate|ratio|percent|percentage|pct|share|mean|avg|average|median|index|score|rating"
    r"|rank|age|bmi|level|concentration|elevation|altitude)\b"
)
_RUN_TOGETHER = re.compile(
    r"([pfgo]|user|customer|client|order|product|item|session|account|employee|patient|store|row"
    r"|object|record|person|member|case|subject|geo|movie|transaction|invoice)id"
)


def unique_names(given: Sequence[str]) -> tuple[tuple[str, ...], list[ReadNote]]:
    """Name blank columns by position, and suffix duplicates without taking an existing name."""
    wanted = [name if name.strip() else f"column_{col}" for col, name in enumerate(given, 1)]
    names = _number_repeats(wanted, reserved=set(given))
    changed = tuple(new for old, new in zip(given, names, strict=True) if old != new)
    notes = [ReadNote("renamed", len(changed), columns=changed)] if changed else []
    return tuple(names), notes


def sql_names(names: Sequence[str]) -> list[str]:
    """What DuckDB calls each column, since it takes `rate` and `Rate` for one name."""
    return _number_repeats(names, reserved=set(), fold=lambda name: name.translate(_ASCII_LOWER))


def _number_repeats(
    wanted: Sequence[str], reserved: set[str], fold: Callable[[str], str] = str
) -> list[str]:
    repeats: dict[str, int] = {}
    names = []
    for name in wanted:
        free = name
        while fold(free) in repeats or (free != name and free in reserved):
            repeats[fold(name)] += 1
            free = f"{name}_{repeats[fold(name)]}"
        repeats[fold(free)] = 0
        names.append(free)
    return names


def words(name: str) -> list[str]:
    """`customerID` and `Customer id` both give customer, id."""
    return [word.lower() for word in _WORD.findall(name)]


def suggests_code(name: str) -> bool:
    """Whether the name says that the values are ids or codes, even if they look like numbers."""
    parts = [word for word in words(name) if not word.isdigit()]
    if not parts or _MEASURES.intersection(parts):
        return False
    last = parts[-2] if len(parts) > 1 and parts[-1] in _SERIALS else parts[-1]
    return (
        last in _KEYS | _STANDARD_KEYS | _CODES | _EDITIONS
        or parts[0] == "id"
        or _RUN_TOGETHER.fullmatch(last) is not None
        or (parts[-1] in _SERIALS and last in _NUMBERED)
    )


def suggests_row_number(name: str) -> bool:
    """Whether the name suits a running number. `price index` does too, so it is only a hint."""
    parts = words(name)
    unnamed = name == "column_1" or name.startswith("Unnamed: ")
    return unnamed or (bool(parts) and parts[-1] in _SERIALS and not _MEASURES.intersection(parts))


def suggests_birth(name: str) -> bool:
    return "dateofbirth" in name.lower() or not _BIRTHS.isdisjoint(words(name))


def suggests_expiry(name: str) -> bool:
    return _EXPIRY.search(" ".join(words(name))) is not None


def suggests_interval_scale(name: str) -> bool:
    """Whether zero is arbitrary, as in a temperature, so that a percentage would mislead."""
    return _INTERVAL_SCALE.search(" ".join(words(name)).partition(" per ")[0]) is not None


def suggests_no_total(name: str) -> bool:
    """Whether the values cannot be added up, as speeds and rates cannot."""
    return suggests_interval_scale(name) or _INTENSIVE.search(" ".join(words(name))) is not None


def suggests_date(name: str) -> bool:
    parts = words(name)
    if "to" in parts or "per" in parts:  # sales to date
        return False
    event = (len(parts) > 1 and parts[-1] in ("at", "on")) or " ".join(parts) in _EVENTS
    return event or bool(_DATES.intersection(parts))
