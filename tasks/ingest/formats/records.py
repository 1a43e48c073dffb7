"""Columns from Python values of any mix of types, as JSON, SQLite and pandas hold them."""

import json
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from tablesurvey.tasks.ingest.limits import MAX_DEPTH, check_width, too_deep
from tablesurvey.tasks.ingest.raw import Rows, hold, spill
from tablesurvey.tasks.ingest.values.storage import JSON

# Python objects are quicker to make and to read while they fit the processor's cache.
BATCH_ROWS = 2_000
SPILLED_CELLS = 4_000_000  # gathered from batches before they go to disk
_DTYPES: dict[type, Any] = {
    str: pl.String,
    float: pl.Float64,
    bool: pl.Boolean,
    bytes: pl.Binary,
    date: pl.Date,
    time: pl.Time,
    timedelta: pl.Duration("us"),
}
_NESTED = (list, tuple, dict, set)


def to_column(name: str, values: Sequence[Any]) -> pl.Series:
    """Values of one type keep it. A mix becomes text, to be typed like a text file's."""
    types = set(map(type, values)) - {type(None)}
    if not types:
        return pl.Series(name, values, pl.Null)
    if len(types) == 1 and (dtype := _DTYPES.get(next(iter(types)))):
        return pl.Series(name, values, dtype)
    if types <= {int, float}:
        numbers = pl.Series(name, values, pl.Int64 if types == {int} else pl.Float64, strict=False)
        if not numbers.has_nulls() or numbers.null_count() == values.count(None):
            return numbers
    if any(issubclass(kind, _NESTED) or kind.__name__ == "ndarray" for kind in types):
        if _depth(values) > MAX_DEPTH:
            raise too_deep(f"Column {name!r}")
        texts = [None if value is None else json.dumps(value, default=_plain) for value in values]
        wrapped = pl.when(pl.first().is_not_null()).then(pl.struct(json=pl.first()))
        return pl.DataFrame({"json": texts}).select(wrapped).to_series().alias(name)
    return pl.Series(
        name, [None if value is None else _as_text(value) for value in values], pl.String
    )


def _depth(values: Sequence[Any]) -> int:
    depth = 0
    while depth <= MAX_DEPTH and (nested := [v for v in values if isinstance(v, _NESTED)]):
        values = [item for v in nested for item in (v.values() if isinstance(v, dict) else v)]
        depth += 1
    return depth


def stack(batches: Iterable[pl.DataFrame], folder: Path) -> Rows:
    """One table from batches, whose columns and types may differ. Only the last stay in memory."""
    spilled: list[pl.LazyFrame] = []
    held: list[pl.LazyFrame] = []
    n_cells = 0
    for batch in batches:
        if n_cells > SPILLED_CELLS:
            spilled.append(spill(concatenate(held).collect().rechunk(), folder))
            held, n_cells = [], 0
        held.append(batch.lazy())
        n_cells += batch.height * batch.width
    if not held:
        return pl.DataFrame()
    return hold(concatenate([*spilled, concatenate(held).collect().rechunk().lazy()]))


def concatenate(parts: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
    """Match columns by name. One whose types disagree becomes text, unless all are numbers."""
    schemas = [part.collect_schema() for part in parts]
    dtypes: dict[str, set[pl.DataType]] = {}
    for schema in schemas:
        for name, dtype in schema.items():
            dtypes.setdefault(name, set()).update([] if dtype == pl.Null else [dtype])
    check_width(len(dtypes))
    mixed = {
        name: found
        for name, found in dtypes.items()
        if len(found) > 1 and not all(dtype.is_numeric() for dtype in found)
    }
    aligned = [
        part.with_columns(
            _as_common(name, schema[name], nested=any(dtype.is_nested() for dtype in found))
            for name, found in mixed.items()
            if name in schema
        )
        for part, schema in zip(parts, schemas, strict=True)
    ]
    return pl.concat(aligned, how="diagonal_relaxed")


def _as_common(name: str, dtype: pl.DataType, *, nested: bool) -> pl.Expr:
    values = pl.selectors.by_name(name).as_expr()
    if not nested:
        return values.bin.encode("hex") if dtype == pl.Binary else values.cast(pl.String)
    if dtype == JSON:
        return values
    text = pl.struct(v=values).struct.json_encode().str.slice(len('{"v":')).str.head(-1)
    return pl.when(values.is_not_null()).then(pl.struct(json=text)).alias(name)


def _as_text(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes) else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, set):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else _as_text(value)
