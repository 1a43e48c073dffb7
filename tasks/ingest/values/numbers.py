"""Numbers as people write them: 1,234.5 and 1.234,5, with currency and percent signs."""

import polars as pl

MARKS = ("point", "comma")

# Needs no decision: no leading zero, and no more whole digits than a float keeps.
PLAIN = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,3})?$"
# Reads as 1.234 under one decimal mark and as 1234 under the other.
GROUPED = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"

_CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|[RCAS])?\$|\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN"
    r"|BRL|CZK|kr|zł|Kč|Rs)\b\.?|円|元"
)
_SYMBOL = rf"{_CURRENCY}|%"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = [rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (thousands, " ", "['’]")]
    lakhs = rf"[1-9][0-9]?(?:{thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    whole = "|".join(["[0-9]+", *grouped, *([lakhs] if thousands == "," else [])])
    digits = rf"(?:(?:{whole})(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    return rf"^[+-]?(?:{digits}|(?i:inf|infinity))$"


_POINT, _COMMA = _pattern(r"\.", ","), _pattern(",", r"\.")


def read_numbers(text: pl.Series) -> pl.DataFrame:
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


def _without_symbols(text: pl.Series) -> pl.Series:
    """Also turns the accountant's (12) and 12- into -12."""
    # Full-width digits and narrow spaces become plain ones, but 10² must not become 102.
    bare = text.str.replace(r"\p{No}", "?").str.normalize("NFKC")
    bare = bare.str.replace_many(["−", "–", "∞"], ["-", "-", "inf"])
    bare = bare.str.replace(rf"^([(+-]?) ?(?:{_CURRENCY}|%) *", "${1}")
    bare = bare.str.replace(rf" ?(?:{_SYMBOL})(\)?)$", "${1}")
    return bare.str.replace(r"^\(([^-+].*)\)$|^([^-+].*)-$", "-${1}${2}")
