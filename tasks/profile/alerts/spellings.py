"""Strings that are not what they should be: one category spelt two ways, words among numbers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from tablesurvey.tasks.profile.alerts.results import AlertKind, Case
from tablesurvey.tasks.profile.point_masses import MIN_DISTINCT
from tablesurvey.tasks.profile.results import N_TOP, ColumnProfile, Profile, ValueCount
from tablesurvey.tasks.profile.scanning import scan_columns
from tablesurvey.tasks.profile.strings import MAX_VALUE_LENGTH
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import PROBE_ROWS
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.table import Table

MAX_DISTINCT = 20_000
# Among many names, some differ by one letter and are right.
MAX_DISTINCT_FOR_TYPOS = 100
MAX_FREE_SHARE = 0.25  # of distinct values, in a column that is picked from a list
MIN_TYPO_LENGTH = 5
TYPO_RARITY = 10
# Text that is numbers in this share of its rows, with so few other values, was meant as numbers.
MIN_NUMBER_SHARE = 0.7
MAX_WORDS = 10
# With so many numbers, the other values may all differ, as in <0.5 and <0.7.
CLEAR_NUMBER_SHARE = 0.85
NUMBER = re.compile(r"\s*[-+]?[0-9][0-9.,]*\s*")
CODE = re.compile("0[0-9]")
# `Stage II` and `Group B` differ from their neighbours by one letter, and by design.
ENUMERATED = re.compile(r"[\W_]([IVXivx]+|\w{1,2})$")
# Marks that carry no meaning, unless they sign or divide digits or end a grade such as `A-`.
SEPARATORS = re.compile(r"(?<!\d)[\s._'’,]+(?!\d)|\s+(?!\d)|(?<!\d)\s+|(?<=[^\W\d])-(?=[^\W\d])")


def string_cases(table: Table, sample: Sample, profile: Profile) -> Iterator[Case]:
    profiles = {column.name: column for column in profile.columns}
    for words in table.unparsed:
        if words.column in profiles and profiles[words.column].n_missing:
            kind: AlertKind = (
                "words_in_dates" if profiles[words.column].dates else "words_in_numbers"
            )
            n_among = max(table.n_rows, words.n_cells)
            yield Case(kind, (words.column,), words.n_cells, n_among, bounds=words.examples)
    columns = tuple(
        column
        for column in table.columns
        if column.dtype == pl.String
        and 1 < profiles[column.name].n_distinct <= MAX_DISTINCT
        and (column.kind != "identifier" or _has_few_words(sample.frame[column.key]))
    )
    values = {c: [*profiles[c.name].top] for c in columns if _lists_all(profiles[c.name])}
    for cells in scan_columns(table, [column for column in columns if column not in values]):
        counts = cells.count().drop_nulls()
        values[cells.column] = [ValueCount(value, as_count(n)) for value, n in counts.rows()]
    for column in columns:
        yield from _words_in_numbers(profiles[column.name], values[column])
        if column.kind != "identifier":
            yield from _spellings(profiles[column.name], values[column])


def _lists_all(column: ColumnProfile) -> bool:
    is_whole = all(len(str(item.value)) < MAX_VALUE_LENGTH for item in column.top)
    return is_whole and len(column.top) == column.n_distinct


def _has_few_words(sampled: pl.Series) -> bool:
    """A first look, which spares counting the values of most identifiers."""
    values = sampled.head(PROBE_ROWS).drop_nulls().unique()
    n_words = sum(not NUMBER.fullmatch(value) for value in values)
    return n_words <= max(MAX_WORDS, (1 - CLEAR_NUMBER_SHARE) * len(values))


def _words_in_numbers(column: ColumnProfile, values: list[ValueCount]) -> Iterator[Case]:
    words: list[ValueCount] = []
    most = max(MAX_WORDS, (1 - CLEAR_NUMBER_SHARE) * len(values))
    for item in values:
        if not NUMBER.fullmatch(str(item.value)):
            words.append(item)
        if len(words) > most or CODE.match(str(item.value)):
            return
    n_words = sum(item.n_rows for item in words)
    mostly_numbers = 0 < n_words <= (1 - MIN_NUMBER_SHARE) * column.n_present
    if mostly_numbers and len(values) - len(words) >= MIN_DISTINCT:
        n, examples = column.n_present, tuple(words[:MAX_WORDS])
        cells = tuple(item.value for item in words)
        yield Case(
            "words_in_numbers", (column.name,), n_words, n, n - n_words, examples, cells=cells
        )


def _spellings(column: ColumnProfile, commonest_first: list[ValueCount]) -> Iterator[Case]:
    forms: dict[str, list[ValueCount]] = defaultdict(list)
    for item in commonest_first:
        forms[_normalise(str(item.value))].append(item)
    if len(forms) <= MAX_DISTINCT_FOR_TYPOS:
        _merge_typos(forms)
    groups = [group for form, group in forms.items() if len(group) > 1 and _is_word(form, group)]
    # Two remarks of free text may well match; it takes a repeated one to make a category.
    groups = [group for group in groups if column.kind == "category" or group[0].n_rows > 2]
    if groups:
        n_odd = [sum(item.n_rows for item in group[1:]) for group in groups]
        worst = tuple(groups[n_odd.index(max(n_odd))][:N_TOP])
        yield Case(
            "spellings",
            (column.name,),
            sum(n_odd),
            column.n_present,
            len(groups),
            worst,
            cells=tuple(item.value for group in groups for item in group[1:]),
            # What people type freely has no one right spelling.
            is_suspect=column.kind == "category"
            and len(forms) <= MAX_FREE_SHARE * column.n_present,
        )


def _normalise(value: str) -> str:
    """Without case, accents, spacing and idle punctuation."""
    if not value.isascii():
        # Only Latin accents: in other scripts a mark makes another letter.
        value = re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", value))
    return (value if value.isalnum() else SEPARATORS.sub("", value.strip())).casefold()


def _is_word(form: str, group: list[ValueCount]) -> bool:
    """Single letters that differ only in case, and are about as common, are meant to differ."""
    return len(form) > 1 or (bool(form) and group[0].n_rows >= 2 * group[1].n_rows)


def _merge_typos(forms: dict[str, list[ValueCount]]) -> None:
    """Move each rare form to a far commoner one that it misses by one letter."""
    sizes = {form: sum(item.n_rows for item in group) for form, group in forms.items()}
    words = [
        form
        for form, group in forms.items()
        if len(form) >= MIN_TYPO_LENGTH - 1 and not ENUMERATED.search(str(group[0].value))
    ]
    for rare in reversed(words):
        for common in words:
            if sizes[common] < TYPO_RARITY * sizes[rare]:
                break
            if common in forms and len(common) >= MIN_TYPO_LENGTH and _is_typo(rare, common):
                forms[common] += forms.pop(rare)
                break


def _is_typo(rare: str, common: str) -> bool:
    """A letter dropped, added, changed or swapped with the next."""
    start = next((i for i, (a, b) in enumerate(zip(rare, common, strict=False)) if a != b), None)
    if start is None:
        return abs(len(rare) - len(common)) == 1 and max(rare, common)[-1].islower()
    a, b = rare[start:], common[start:]
    if not (start and a[0].isalpha() and b[0].isalpha()):
        return False
    swapped = a[:2] == b[1::-1] and a[2:] == b[2:]
    # A changed letter near either end often makes another name: Iceland, group B.
    changed = a[1:] == b[1:] and start > 1 and len(a) > 1
    return swapped or changed or a[1:] == b or a == b[1:]
