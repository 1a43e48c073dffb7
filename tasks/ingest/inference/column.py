"""One column during inference: its distinct values, the options for it, and the result."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.inference.missing_markers import MissingMarkers
from tablesurvey.tasks.ingest.inference.precedent import ColumnPrecedent
from tablesurvey.tasks.ingest.notes import NoteKind, ReadNote
from tablesurvey.tasks.ingest.raw_table import MAX_CELL_BYTES, Rows, blocks, too_long
from tablesurvey.tasks.table import PLAIN_SPELLING, Kind

# Spaces, and the invisible characters that exports and copying leave around a value.
PADDING = " \t\r\n\x00\x1a\u00a0\u200b\u202f\u3000\ufeff"
MAX_DISTINCT_IN_MEMORY = 500_000

Converter = Callable[[pl.Series], pl.Series]


@dataclass(frozen=True)
class DistinctValues:
    """A text column's distinct values, as frames of `raw`, `text` (cleaned) and the count `n`."""

    rows: Rows
    field: str
    name: str
    cached: pl.DataFrame | None  # all of them, unless they are too many
    places: pl.Series | None = None  # of each row among them, if the rows are in memory

    def parts(self) -> Iterator[pl.DataFrame]:
        """A value may recur in a later part."""
        if self.cached is not None:
            yield self.cached
        else:
            for block in blocks(self.rows, self.field):
                yield _with_text(_count(block), self.name)

    def converter(self, parse: Converter) -> Converter:
        """Extend a parser of cleaned text to the raw column, parsing each distinct value once."""

        def convert(values: pl.Series) -> pl.Series:
            if self.cached is None or self.cached.is_empty():
                return parse(clean_text(values))
            if self.places is not None:
                return parse(self.cached["text"]).gather(self.places)
            if 2 * self.cached.height > len(values):
                return parse(clean_text(values))
            parsed = parse(self.cached["text"])
            return values.replace_strict(self.cached["raw"], parsed, return_dtype=parsed.dtype)

        return convert


def count_distinct(rows: Rows, field: str, name: str) -> DistinctValues:
    if isinstance(rows, pl.DataFrame):
        distinct, places = place_among_distinct(rows.get_column(field))
        return DistinctValues(rows, field, name, _with_text(distinct, name), places)
    counts = None
    for block in blocks(rows, field):
        if counts is None:
            counts = _count(block)
        elif counts.height > MAX_DISTINCT_IN_MEMORY:
            return DistinctValues(rows, field, name, None)
        else:
            counts = pl.concat([counts, _count(block)]).group_by("raw", maintain_order=True).sum()
    assert counts is not None
    return DistinctValues(rows, field, name, _with_text(counts, name))


def tally(counts: pl.DataFrame) -> Counter[str]:
    """Sum `n` by `text`, which repeats where raw values differ only in their padding."""
    totals: Counter[str] = Counter()
    for text, n in counts.select("text", "n").iter_rows():
        totals[text] += n
    return totals


def clean_text(values: pl.Series) -> pl.Series:
    """Without padding, and with one encoding of each accent and line break."""
    text = values.str.strip_chars(PADDING)
    if text.str.contains(r'[^\x00-\x0c\x0e-\x7f]|="').any():
        text = text.str.replace(r'^="([^"]*)"$', "${1}")  # how exports make Excel keep zeros
        return text.str.normalize("NFC").str.replace_all("\r\n", "\n", literal=True)
    return text


def place_among_distinct(values: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct values as `raw` and `n`, and each value's place among them, null for a null.

    Unlike `count_values`, in order of appearance, so that errors quote the first bad value.
    """
    numbered = values.to_frame("raw").with_row_index()
    firsts = numbered.select(pl.col("index").first().over("raw")).to_series().to_numpy()
    counts = np.bincount(firsts)
    null = firsts[values.is_null().arg_max()] if values.has_nulls() else None
    if null is not None:
        counts[null] = 0
    found = np.flatnonzero(counts)
    ranks = np.empty(len(counts), np.uint32)
    ranks[found] = np.arange(len(found))
    places = pl.Series(ranks[firsts])
    distinct = pl.DataFrame({"raw": values.gather(found), "n": counts[found].astype(np.int64)})
    return distinct, places if null is None else places.set(values.is_null(), None)


def _count(values: pl.Series) -> pl.DataFrame:
    """The same counts without the places, which is quicker where values recur."""
    groups = values.to_frame("raw").lazy().group_by("raw", maintain_order=True)
    return groups.agg(n=pl.len().cast(pl.Int64)).drop_nulls().collect()


def _with_text(counts: pl.DataFrame, name: str) -> pl.DataFrame:
    if (counts["raw"].str.len_bytes() > MAX_CELL_BYTES).any():
        raise too_long(f"Column {name!r}")
    return counts.with_columns(text=clean_text(counts["raw"]))


@dataclass(frozen=True)
class ColumnSpec:
    """A column's name and position, the user's options for it, and how it was read before."""

    name: str
    first: bool
    given: str | None  # a kind or a date format
    markers: MissingMarkers
    typed_source: bool  # the source declares types and has nulls of its own
    before: ColumnPrecedent
    codes: frozenset[float] = frozenset()  # those that the whole table proves to mean missing

    @property
    def has_date_format(self) -> bool:
        return "%" in (self.given or "")

    def note(
        self, kind: NoteKind, count: int, detail: str = "", examples: tuple[str, ...] = ()
    ) -> tuple[ReadNote, ...]:
        """A note on this column, or none if it concerns no cell."""
        return (ReadNote(kind, count, detail, (self.name,), examples),) if count else ()

    def missing_notes(self, markers: Counter[str]) -> tuple[ReadNote, ...]:
        """A note for each missing-value marker found. An empty cell needs none."""
        found = sorted((marker, n) for marker, n in markers.items() if marker)
        return tuple(note for marker, n in found for note in self.note("missing_word", n, marker))


@dataclass(frozen=True)
class TypedColumn:
    """An inferred kind, and the conversions that turn any block of the raw column into it."""

    kind: Kind
    steps: tuple[Converter, ...] = ()
    notes: tuple[ReadNote, ...] = ()
    values: pl.Series | None = None  # the converted column, if inference already computed it
    suspected: frozenset[float] = frozenset()  # codes that repeat far outside its values
    spelling: tuple[str, str] = PLAIN_SPELLING  # of a boolean

    def convert(self, raw: pl.Series) -> pl.Series:
        for step in self.steps:
            raw = step(raw)
        return raw

    def with_step(self, step: Converter, kind: Kind | None = None) -> "TypedColumn":
        values = None if self.values is None else step(self.values)
        return replace(self, kind=kind or self.kind, steps=(*self.steps, step), values=values)

    def cast(self, dtype: type[pl.DataType], kind: Kind | None = None) -> "TypedColumn":
        return self.with_step(lambda values: values.cast(dtype), kind)

    def with_notes(self, notes: tuple[ReadNote, ...]) -> "TypedColumn":
        return replace(self, notes=self.notes + notes)
