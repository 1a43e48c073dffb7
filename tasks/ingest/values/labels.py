"""What a column of words is: a flag, a category, an identifier or free text."""

from collections import Counter
from dataclasses import dataclass

import polars as pl

from tablesurvey.tasks.ingest.names import names_code
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.values.quantities import MAX_CODE_CATEGORIES, MIN_KEY_ROWS
from tablesurvey.tasks.ingest.values.spellings import Convert, Spellings
from tablesurvey.tasks.ingest.values.typed import Request, Typed
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import Kind

_TRUE = ("true", "yes", "y", "t", "1", "wahr", "ja", "vrai", "oui", "sí", "si", "verdadero", "sim")
_FALSE = ("false", "no", "n", "f", "0", "falsch", "nein", "faux", "non", "falso", "não", "nee")
_TRUTH = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)

# Labels with digits and no spaces, such as N14228, are identifiers beyond this many.
MAX_SERIAL_CATEGORIES = 200
MIN_TEXT_WORDS = 3
MIN_TEXT_LENGTH = 60  # for scripts that leave no spaces


@dataclass(frozen=True)
class _Census:
    labels: pl.DataFrame  # distinct `text` and `n` without the missing: all, or the first part's
    n_filled: int
    missing: Counter[str]
    n_trimmed: int


def type_labels(spellings: Spellings, request: Request, *, keep_na: bool) -> Typed:
    absent = request.rule.among_words()
    census = _take_census(spellings, absent)
    notes: tuple[ReadNote, ...] = ()
    if keep_na and census.missing["NA"] and "NA" not in request.rule.extra:
        notes += request.note("kept_word", census.missing["NA"], "NA")
        absent -= {"NA"}
        census = _take_census(spellings, absent)
    notes += request.note("trimmed", census.n_trimmed) + missing_notes(census.missing, request)
    texts = census.labels["text"]

    if request.given == "boolean" or (not request.given and _is_flag(texts)):
        truth = _truth_converter(texts, request)
        if set(texts.str.to_lowercase()) - {"true", "false"}:
            notes += request.note("boolean", census.n_filled)
        return Typed("boolean", (spellings.converter(truth),), notes)

    kind = _label_kind(census.labels, request)
    if kind in ("identifier", "text") and not request.given:
        notes += request.note(kind, census.n_filled)
    if not census.missing and not census.n_trimmed:
        return Typed(kind, (), notes)
    blank = spellings.converter(lambda text: text.set(text.is_in(list(absent)), None))
    return Typed(kind, (blank,), notes)


def missing_notes(missing: Counter[str], request: Request) -> tuple[ReadNote, ...]:
    """An empty cell needs no note."""
    found = sorted((word, n) for word, n in missing.items() if word)
    return tuple(note for word, n in found for note in request.note("missing_word", n, word))


def _take_census(spellings: Spellings, absent: frozenset[str]) -> _Census:
    labels, n_filled, n_trimmed = None, 0, 0
    missing: Counter[str] = Counter()
    for part in spellings.parts():
        gone = part["text"].is_in(list(absent))
        for text, n in part.filter(gone).select("text", "n").iter_rows():
            missing[text] += n
        filled = part.filter(~gone)
        n_filled += int(filled["n"].sum())
        n_trimmed += int(filled["n"].filter(filled["raw"] != filled["text"]).sum())
        if labels is None or labels.is_empty():
            labels = filled.select("text", "n")
            if n_trimmed:
                labels = labels.group_by("text", maintain_order=True).sum()
    assert labels is not None
    return _Census(labels, n_filled, missing, n_trimmed)


def _is_flag(texts: pl.Series) -> bool:
    if not 0 < len(texts) <= 4 * len(_TRUTH):
        return False
    spelt = set(texts.str.to_lowercase())
    if not spelt <= _TRUTH.keys():
        return False
    if spelt & {"true", "false", "yes"}:
        return True
    # Alone, F is a sex and NO a country. In lower case, single letters are usually levels.
    if spelt in ({"y", "n"}, {"t", "f"}):
        return any(text.isupper() for text in texts)
    both = {_TRUTH[word] for word in spelt} == {True, False}
    spelt_out = all(len(word) > 1 for word in spelt) and set(texts) != {"SI", "NO"}
    return (both and spelt_out) or set(texts) <= {"no", "No"}


def _truth_converter(texts: pl.Series, request: Request) -> Convert:
    odd = texts.filter(~texts.str.to_lowercase().is_in(list(_TRUTH)))
    if len(odd):
        raise InputError(
            f"Column {request.name!r} cannot be read as boolean: it holds {odd[0]!r}. "
            "Make it a category, or declare that value missing."
        )
    return lambda text: text.str.to_lowercase().replace_strict(
        _TRUTH, default=None, return_dtype=pl.Boolean
    )


def _label_kind(labels: pl.DataFrame, request: Request) -> Kind:
    match request.given:
        case "category" | "identifier" | "text" as given:
            return given
    n_distinct, n_filled = labels.height, int(labels["n"].sum())
    if n_distinct < 2:
        return "category"
    coded = names_code(request.name)
    mostly_unique = n_distinct > 0.9 * n_filled and (coded or n_filled >= MIN_KEY_ROWS)
    if not mostly_unique and n_distinct <= MAX_CODE_CATEGORIES:
        return "category"
    n_words, length, serial_share = labels.select(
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
