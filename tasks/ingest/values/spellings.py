"""The distinct texts of a column with their counts, which is all that typing needs to see."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from tablesurvey.tasks.ingest.limits import MAX_CELL_BYTES, too_long
from tablesurvey.tasks.ingest.raw import Rows, blocks

# Spaces, and the invisible characters that exports and copying leave around a value.
PADDING = " \t\r\n\x00\x1a\u00a0\u200b\u202f\u3000\ufeff"
MAX_HELD_SPELLINGS = 500_000

Convert = Callable[[pl.Series], pl.Series]


@dataclass(frozen=True)
class Spellings:
    """Frames of `raw`, `text` (tidied) and `n`, in order of first appearance."""

    rows: Rows
    field: str
    name: str
    held: pl.DataFrame | None  # all of them, unless they are too many

    def parts(self) -> Iterator[pl.DataFrame]:
        """A spelling may come again in a later part."""
        if self.held is not None:
            yield self.held
        else:
            for block in blocks(self.rows, self.field):
                yield _with_text(_count(block), self.name)

    def converter(self, parse: Convert) -> Convert:
        """Extend a function of tidied texts to whole columns, parsing each spelling once."""

        def convert(values: pl.Series) -> pl.Series:
            if self.held is None or 2 * self.held.height > len(values) or self.held.is_empty():
                return parse(tidy(values))
            parsed = parse(self.held["text"])
            return values.replace_strict(self.held["raw"], parsed, return_dtype=parsed.dtype)

        return convert


def gather_spellings(rows: Rows, field: str, name: str) -> Spellings:
    counts = None
    for block in blocks(rows, field):
        if counts is None:
            counts = _count(block)
        elif counts.height > MAX_HELD_SPELLINGS:
            return Spellings(rows, field, name, None)
        else:
            counts = pl.concat([counts, _count(block)]).group_by("raw", maintain_order=True).sum()
    assert counts is not None
    return Spellings(rows, field, name, _with_text(counts, name))


def tidy(values: pl.Series) -> pl.Series:
    """Without padding, and with one encoding of each accent and line break."""
    text = values.str.strip_chars(PADDING)
    if text.str.contains(r'[^\x00-\x0c\x0e-\x7f]|="').any():
        text = text.str.replace(r'^="([^"]*)"$', "${1}")  # how exports make Excel keep zeros
        return text.str.normalize("NFC").str.replace_all("\r\n", "\n", literal=True)
    return text


def _count(values: pl.Series) -> pl.DataFrame:
    groups = values.to_frame("raw").lazy().group_by("raw", maintain_order=True)
    return groups.agg(n=pl.len().cast(pl.Int64)).drop_nulls().collect()


def _with_text(counts: pl.DataFrame, name: str) -> pl.DataFrame:
    if (counts["raw"].str.len_bytes() > MAX_CELL_BYTES).any():
        raise too_long(f"Column {name!r}")
    return counts.with_columns(text=tidy(counts["raw"]))
