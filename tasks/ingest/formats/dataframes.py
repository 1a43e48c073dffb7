"""Tables from objects in memory: Polars, pandas and Arrow frames, arrays, and Python values."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.formats.stored_types import convert_stored
from tablesurvey.tasks.ingest.inference.dtypes import JSON
from tablesurvey.tasks.ingest.names import unique_names
from tablesurvey.tasks.ingest.raw_table import (
    MAX_DEPTH,
    RawTable,
    Rows,
    check_width,
    collect_if_small,
    fits_memory,
    in_memory,
    key,
    spill,
    too_deep,
    with_keys,
)
from tablesurvey.tasks.outcomes import InputError

# Python objects are quicker to make and to read while they fit the processor's cache.
BATCH_ROWS = 2_000
JOINED_CELLS = 1_000_000  # gathered from batches into one part of a table
_DTYPES: dict[type, Any] = {
    str: pl.String,
    float: pl.Float64,
    bool: pl.Boolean,
    bytes: pl.Binary,
    date: pl.Date,
    time: pl.Time,
    timedelta: pl.Duration("us"),
}
# The types whose Python values a decoder can check, which spares `to_column` a look at each.
PLAIN_TYPES: dict[Any, type] = {pl.Int64: int, pl.String: str, pl.Boolean: bool}
_NESTED = (list, tuple, dict, set)
_STORED_INDEX = re.compile(r"__index_level_\d+__")  # how pandas stores an index without a name


def from_named(rows: Rows) -> RawTable:
    """Rows whose fields have the user's names."""
    schema = rows.collect_schema()
    check_width(len(schema))
    unnamed = [name for name in schema if _STORED_INDEX.fullmatch(name)]
    row_numbers = [name for name in unnamed if schema[name].is_integer()]
    given = [
        _index_name(schema.names()) if name in unnamed else name
        for name in schema
        if name not in row_numbers
    ]
    return _named(given, with_keys(rows.drop(row_numbers) if row_numbers else rows))


def from_columns(given: Sequence[str], columns: Iterable[pl.Series]) -> RawTable:
    """The names may repeat. Too many are refused before `columns` is consumed."""
    check_width(len(given))
    return _named(given, pl.DataFrame({key(col): values for col, values in enumerate(columns)}))


def _named(given: Sequence[str], rows: Rows) -> RawTable:
    names, notes = unique_names(given)
    rows, type_notes = convert_stored(collect_if_small(rows), names)
    return RawTable(names, rows, (*notes, *type_notes), typed=True)


def _index_name(names: Iterable[object]) -> str:
    """As pandas' `reset_index` chooses it."""
    return "level_0" if "index" in names else "index"


def read_frame(source: Any) -> RawTable:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        if isinstance(source, pl.DataFrame) and pl.Object in source.dtypes:
            source = pl.DataFrame(
                {
                    c.name: to_column(c.name, c.to_list()) if c.dtype == pl.Object else c
                    for c in source
                }
            )
        return from_named(source)
    if isinstance(source, np.ndarray):
        return _from_numpy(source)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_pandas(source)
    if hasattr(source, "column_names") and hasattr(source, "rename_columns"):
        # An Arrow table may repeat a name, which Polars does not allow.
        names, notes = unique_names(source.column_names)
        raw = from_named(pl.DataFrame(source.rename_columns(list(names))))
        return replace(raw, notes=(*notes, *raw.notes))
    if hasattr(source, "__arrow_c_stream__") and not hasattr(source, "iloc"):
        return from_named(pl.DataFrame(source))
    raise InputError(
        f"Cannot read a {type(source).__name__}. Give a path, a database URL, "
        "a Polars, pandas or Arrow table, or a NumPy array."
    )


def _from_numpy(array: np.ndarray) -> RawTable:
    """Columns are numbered as those of a file without a header, unless they are named fields."""
    if array.ndim not in ((1,) if array.dtype.names else (1, 2)):
        raise InputError(f"An array of shape {array.shape} is no table. Give rows by columns.")
    if array.dtype.names:
        return from_columns(array.dtype.names, (_from_array(array[n]) for n in array.dtype.names))
    lines = np.atleast_2d(np.ma.array(np.asarray(array), mask=np.ma.getmask(array)).T)
    names = [f"column_{col + 1}" for col in range(len(lines))]
    return from_columns(names, map(_from_array, lines))


def _from_array(array: np.ndarray) -> pl.Series:
    values, kind = np.array(array), array.dtype.kind
    if values.ndim == 1 and kind in "biufMm":
        unit = f"{kind}8[us]" if kind in "Mm" else values.dtype.newbyteorder("=")
        column = pl.Series(values.astype(unit))
    else:
        cells = (c.item() if isinstance(c, np.generic) else c for c in values.tolist())
        column = to_column("", [None if isinstance(c, float) and c != c else c for c in cells])
    masked = np.flatnonzero(np.ma.getmask(array))
    return column.scatter(masked, None) if len(masked) and values.ndim == 1 else column


def _from_pandas(frame: Any) -> RawTable:
    """Column by column, which needs no pyarrow and takes mixed types and repeated names."""
    index = frame.index
    every_level = ((name, index.get_level_values(col)) for col, name in enumerate(index.names))
    # Whole numbers without a name only count the rows.
    levels = [
        (_index_name(frame.columns) if name is None else name, level.to_series())
        for name, level in every_level
        if (level.inferred_type != "integer" if name is None else name not in frame.columns)
    ]
    columns = [*levels, *frame.items()]
    names = [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n, _ in columns]
    return from_columns(names, (_from_series(values) for _, values in columns))


def _from_series(values: Any) -> pl.Series:
    dtype = values.dtype
    if dtype.name.startswith("period["):
        return _from_series(values.dt.start_time)
    if getattr(dtype, "tz", None):
        return _from_series(values.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if isinstance(dtype, np.dtype) and dtype.kind in "biufMm":
        array = values.to_numpy()
        in_micros = array.astype(f"{dtype.kind}8[us]") if dtype.kind in "Mm" else array
        return pl.Series(in_micros.copy())  # pandas may change its own array later
    objects = values.to_numpy(dtype=object, copy=True)
    objects[values.isna().to_numpy()] = None
    column = to_column("", objects.tolist())
    return column.cast(pl.String).cast(pl.Categorical) if dtype.name == "category" else column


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
        texts = [None if value is None else json.dumps(value, default=_to_json) for value in values]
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


def transpose(rows: Iterable[Iterable[Any]], width: int) -> list[list[Any]]:
    """The columns of rows that are all that wide. It is twice as quick as `zip`."""
    cells = list(chain.from_iterable(rows))
    return [cells[col::width] for col in range(width)]


def stack(batches: Iterable[pl.DataFrame], folder: Path) -> Rows:
    """One table from batches, whose columns and types may differ. A large one goes to disk."""
    parts: list[Rows] = []
    pending: list[pl.DataFrame] = []
    n_cells = n_pending = 0
    for batch in batches:
        if n_pending > JOINED_CELLS:
            joined = _joined(pending)
            parts.append(joined if fits_memory(2 * n_cells) else spill(joined, folder))
            pending, n_pending = [], 0
        pending.append(batch)
        n_pending += batch.height * batch.width
        n_cells += batch.height * batch.width
    if not pending:
        return pl.DataFrame()
    return collect_if_small(concatenate([*parts, _joined(pending)]))


def _joined(batches: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return in_memory(concatenate(batches)).rechunk()


def concatenate(parts: Sequence[Rows]) -> Rows:
    """Match columns by name. One whose types disagree becomes text, unless all are numbers."""
    schemas = [part.collect_schema() for part in parts]
    if all(list(schema.items()) == list(schemas[0].items()) for schema in schemas):
        held = [part for part in parts if isinstance(part, pl.DataFrame)]
        return pl.concat(held) if len(held) == len(parts) else pl.concat(p.lazy() for p in parts)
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
    # Under keys, since Polars takes a name such as `^a$` for a pattern.
    keys = {name: key(col) for col, name in enumerate(dtypes)}
    aligned = [
        part.lazy()
        .rename({name: keys[name] for name in schema})
        .with_columns(
            _as_common(keys[name], schema[name], nested=any(dtype.is_nested() for dtype in found))
            for name, found in mixed.items()
            if name in schema
        )
        for part, schema in zip(parts, schemas, strict=True)
    ]
    return pl.concat(aligned, how="diagonal_relaxed").rename({k: name for name, k in keys.items()})


def _as_common(name: str, dtype: pl.DataType, *, nested: bool) -> pl.Expr:
    values = pl.col(name)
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


def _to_json(value: Any) -> Any:
    if isinstance(value, set):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else _as_text(value)
