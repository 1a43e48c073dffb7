"""A hash of a table's content that no library release, block size or file format changes."""

import json
from collections.abc import Sequence

import numpy as np
import polars as pl
import xxhash

from tablesurvey.tasks.ingest.raw import Rows, blocks
from tablesurvey.tasks.table import Column


def digest_rows(columns: Sequence[Column], rows: Rows) -> str:
    whole = xxhash.xxh3_128()
    for column in columns:
        sizes, content = xxhash.xxh3_128(), xxhash.xxh3_128()
        for block in blocks(rows, column.key):
            # Chunk by chunk, since joining the chunks would copy the column.
            for chunk in block.get_chunks():
                chunk_sizes, chunk_content = _as_bytes(chunk)
                sizes.update(chunk_sizes)
                content.update(chunk_content)
        whole.update(json.dumps([column.name, column.kind, _storage(column.dtype)]).encode())
        whole.update(sizes.digest() + content.digest())
    return whole.hexdigest()


def _storage(dtype: pl.DataType) -> str:
    if dtype.is_nested():
        return "nested"
    zone = dtype.time_zone if isinstance(dtype, pl.Datetime) else None
    return dtype.to_python().__name__ + (zone or "")


def _as_bytes(values: pl.Series) -> tuple[memoryview, memoryview]:
    """Where each value is and how long, then the values end to end."""
    if values.dtype.is_nested():
        as_json = pl.struct(pl.first().alias("v")).struct.json_encode()
        values = values.to_frame().select(as_json).to_series()
    if values.dtype == pl.String:
        lengths = (values.str.len_bytes() + 1).fill_null(0).cast(pl.UInt32).to_numpy()
        return _little_endian(lengths), memoryview(values.str.join("").item().encode())
    gaps = values.is_null().to_numpy() if values.has_nulls() else np.zeros(len(values), dtype=bool)
    return gaps.data, _little_endian(values.drop_nulls().to_physical().to_numpy())


def _little_endian(array: np.ndarray) -> memoryview:
    return array.astype(array.dtype.newbyteorder("<"), copy=False).data
