"""A hash of a table's content that no library release, block size or file format changes."""

import json
from collections.abc import Sequence

import numpy as np
import polars as pl
import xxhash

from tablesurvey.tasks.ingest.raw_table import Rows, blocks
from tablesurvey.tasks.table import Column

LONG_CHUNK = 50_000


def hash_content(columns: Sequence[Column], rows: Rows) -> str:
    whole = xxhash.xxh3_128()
    for column in columns:
        sizes, content = xxhash.xxh3_128(), xxhash.xxh3_128()
        for block in blocks(rows, column.key):
            for part in _parts(block):
                part_sizes, part_content = _as_bytes(part)
                sizes.update(part_sizes)
                content.update(part_content)
        whole.update(json.dumps([column.name, column.kind, _storage(column.dtype)]).encode())
        whole.update(sizes.digest() + content.digest())
    return whole.hexdigest()


def _parts(block: pl.Series) -> list[pl.Series]:
    """Long chunks are hashed in place. Short ones are quicker to copy into one."""
    return block.get_chunks() if len(block) >= LONG_CHUNK * block.n_chunks() else [block]


def _storage(dtype: pl.DataType) -> str:
    if dtype.is_nested():
        return "nested"
    zone = dtype.time_zone if isinstance(dtype, pl.Datetime) else None
    return dtype.to_python().__name__ + (zone or "")


def _as_bytes(values: pl.Series) -> tuple[memoryview, memoryview]:
    """The null mask or the string lengths, and the concatenated values."""
    if values.dtype.is_nested():
        as_json = pl.struct(pl.first().alias("v")).struct.json_encode()
        values = values.to_frame().select(as_json).to_series()
    if values.dtype == pl.String:
        lengths = (values.str.len_bytes() + 1).fill_null(0).cast(pl.UInt32).to_numpy()
        return _little_endian(lengths), memoryview(values.str.join("").item().encode())
    nulls = np.zeros(len(values), dtype=bool)
    if values.has_nulls():
        nulls, values = values.is_null().to_numpy(), values.drop_nulls()
    numbers = values if values.dtype.is_numeric() else values.to_physical()
    return nulls.data, _little_endian(numbers.to_numpy())


def _little_endian(array: np.ndarray) -> memoryview:
    return array.astype(array.dtype.newbyteorder("<"), copy=False).data
