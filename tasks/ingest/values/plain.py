"""A shortcut for the commonest column: text that is all plain numbers. One query finds them all."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from tablesurvey.tasks.ingest.raw import Rows
from tablesurvey.tasks.ingest.values.missing import AMONG_NUMBERS
from tablesurvey.tasks.ingest.values.numbers import GROUPED, PLAIN
from tablesurvey.tasks.ingest.values.typed import Request

HEAD_ROWS = 100
BLOCK_CELLS = 4_000_000
_MISSING = sorted({form for word in AMONG_NUMBERS for form in (word, word.upper())} | {"NaN", " "})


@dataclass(frozen=True)
class Plain:
    has_point: bool  # in the first rows, where it can only be a decimal point
    missing: Counter[str]


def find_plain(rows: Rows, requests: Mapping[str, Request]) -> dict[str, Plain]:
    """Among the given text columns, those that a cast reads as the full reader would."""
    fields = [
        f
        for f, r in requests.items()
        if r.given in (None, "number") and not r.rule.kept & set(_MISSING)
    ]
    if not fields:
        return {}
    text = pl.col("value")
    plain, pointed = text.str.contains(PLAIN), text.str.contains(".", literal=True)
    head = rows.lazy().head(HEAD_ROWS).select(fields).collect().unpivot()
    likely = (
        head.group_by("variable")
        .agg(
            fits=(plain | text.is_in(_MISSING)).all() & plain.any(),
            has_point=(plain & pointed & ~text.str.contains(GROUPED)).any(),
        )
        .filter("fits")
    )
    found = {field: Plain(point, Counter()) for field, _, point in likely.iter_rows()}
    found = {field: found[field] for field in fields if field in found}
    if not found:
        return {}
    size = max(HEAD_ROWS, BLOCK_CELLS // len(found))
    chosen = rows.select(list(found))
    parts = (
        [chosen] if isinstance(chosen, pl.DataFrame) else chosen.collect_batches(chunk_size=size)
    )
    for block in parts:
        for field in list(found):
            if not _add_block(found[field], block.get_column(field)):
                del found[field]
    return found


def cast_plain(text: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    numbers = text.cast(dtype, strict=False)
    return numbers.fill_nan(None) if dtype == pl.Float64 else numbers


def _add_block(plain: Plain, text: pl.Series) -> bool:
    """Count the block's words for missing, unless it has something other than those and numbers."""
    # Until a value such as 0.5 has shown the point to be decimal, 1.234 is left to the full reader.
    fits = text.str.contains(PLAIN if plain.has_point else r"^-?(?:0|[1-9][0-9]{0,14})$")
    if fits.all():
        return True
    others = text.filter(~fits)
    if not others.is_in(_MISSING).all():
        return False
    for word, n in others.rename("word").value_counts().iter_rows():
        plain.missing[word.strip()] += n
    return True
