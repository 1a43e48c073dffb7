"""From a source to a typed table."""

from pathlib import Path

import polars as pl
import xxhash

from tablesurvey.tasks.ingest.options import ReadOptions
from tablesurvey.tasks.table import Column, Kind, Table


def read_table(source: object, options: ReadOptions | None = None) -> Table:
    if isinstance(source, pl.DataFrame):
        frame = source
    elif str(source).endswith(".parquet"):
        frame = pl.read_parquet(Path(str(source)))
    else:
        frame = pl.read_csv(
            str(source), infer_schema_length=None, null_values=["NA"], try_parse_dates=True
        )
    typed = [_typed(values) for values in frame]
    columns = tuple(
        Column(f"c{place}", values.name, values.name, kind, values.dtype)
        for place, (kind, values) in enumerate(typed)
    )
    rows = pl.DataFrame({c.key: values for c, (_, values) in zip(columns, typed, strict=True)})
    digest = xxhash.xxh3_128_hexdigest(frame.write_json().encode())
    return Table(columns, rows.height, digest, rows.lazy())


def _typed(values: pl.Series) -> tuple[Kind, pl.Series]:
    if values.dtype.is_nested():
        return "nested", values
    if values.dtype == pl.Boolean:
        return "boolean", values
    if values.dtype.is_temporal():
        return "datetime", values
    if values.dtype.is_integer():
        if (values.min(), values.max()) == (0, 1):
            return "boolean", values.cast(pl.Boolean)
        return "number", values.cast(pl.Int64)
    if values.dtype.is_numeric():
        return "number", values.cast(pl.Float64).fill_nan(None)
    unique = values.n_unique() > 0.9 * len(values) > 20
    return "identifier" if unique else "category", values.cast(pl.String)
