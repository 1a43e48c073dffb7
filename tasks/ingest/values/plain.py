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
MAX_DIGITS = 15  # as in PLAIN
BLOCK_CELLS = 4_000_000
_MISSING = sorted({form for word in AMONG_NUMBERS for form in (word, word.upper())} | {"NaN", " "})


@dataclass
class Plain:
    has_point: bool  # in the first rows, where it can only be a decimal point
    missing: Counter[str]
    values: pl.Series | None = None  # where the rows are held, and checking cast them anyway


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
            cells = block.get_column(field)
            whole = None if found[field].has_point else cast_plain(cells, pl.Int64)
            if not _add_block(found[field], cells, whole):
                del found[field]
            elif block is chosen:
                found[field].values = whole
    return found


def cast_plain(text: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    numbers = text.cast(dtype, strict=False)
    return numbers.fill_nan(None) if dtype == pl.Float64 else numbers


def _add_block(plain: Plain, text: pl.Series, whole: pl.Series | None) -> bool:
    """Count the block's words for missing, unless it has something other than those and numbers."""
    # Until a value such as 0.5 has shown the point to be decimal, 1.234 is left to the full reader.
    unread = ~text.str.contains(PLAIN) if whole is None else whole.is_null() & text.is_not_null()
    others = text.filter(unread) if unread.any() else text.clear()
    if len(others):
        if not others.is_in(_MISSING).all():
            return False
        for word, n in others.rename("word").value_counts().iter_rows():
            plain.missing[word.strip()] += n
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
