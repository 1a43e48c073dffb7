"""A hash of a table's content that no library release, block size or file format changes."""

import json
from collections.abc import Sequence

import polars as pl
import xxhash

from tablesurvey.tasks.ingest.raw import Rows, blocks
from tablesurvey.tasks.table import Column


def digest_rows(columns: Sequence[Column], rows: Rows) -> str:
    whole = xxhash.xxh3_128()
    for column in columns:
        sizes, content = xxhash.xxh3_128(), xxhash.xxh3_128()
        for block in blocks(rows, column.key):
            block_sizes, block_content = _as_bytes(block)
            sizes.update(block_sizes)
            content.update(block_content)
        whole.update(json.dumps([column.name, column.kind, _storage(column.dtype)]).encode())
        whole.update(sizes.digest() + content.digest())
    return whole.hexdigest()


def _storage(dtype: pl.DataType) -> str:
    if dtype.is_nested():
        return "nested"
    zone = dtype.time_zone if isinstance(dtype, pl.Datetime) else None
    return dtype.to_python().__name__ + (zone or "")


def _as_bytes(values: pl.Series) -> tuple[bytes, bytes]:
    """Where each value is and how long, then the values end to end."""
    if values.dtype.is_nested():
        as_json = pl.struct(pl.first().alias("v")).struct.json_encode()
        values = values.to_frame().select(as_json).to_series()
    if values.dtype == pl.String:
        lengths = (values.str.len_bytes() + 1).fill_null(0).to_numpy()
        return lengths.astype("<u4").tobytes(), values.str.join("").item().encode()
    gaps = values.is_null().to_numpy().tobytes() if values.has_nulls() else bytes(len(values))
    filled = values.drop_nulls().to_physical().to_numpy()
    return gaps, filled.astype(filled.dtype.newbyteorder("<"), copy=False).tobytes()
