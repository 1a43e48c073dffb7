"""Normalise the many dtypes that files and frames store to the few that a `Table` has."""

import polars as pl
from polars.datatypes import DataTypeClass

from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import RawTable, Rows, check_depth, key

AnyType = pl.DataType | DataTypeClass

# Stands for nested values of unknown shape, as JSON text.
JSON = pl.Struct({"json": pl.String})

_WIDE_INTEGERS = (pl.UInt64, pl.Int128, pl.UInt128)


def normalise_dtypes(raw: RawTable) -> tuple[Rows, list[ReadNote]]:
    """Afterwards: Int64, Float64, Boolean, String, Date, Time, Datetime in µs, or nested."""
    rows = raw.rows
    schema = rows.collect_schema()
    if extended := [f for f, dtype in schema.items() if isinstance(dtype, pl.BaseExtension)]:
        rows = rows.with_columns(pl.col(extended).ext.storage())
        schema = rows.collect_schema()
    changes, notes = [], []
    for name, (field, dtype) in zip(raw.names, schema.items(), strict=True):
        check_depth(name, dtype)
        if (change := _normalised(rows, field, dtype)) is not None:
            changes.append(change.alias(field))
        if dtype == pl.Duration:
            notes.append(ReadNote("duration", _n_filled(rows, field), columns=(name,)))
        if isinstance(dtype, pl.Datetime) and dtype.time_zone not in (None, "UTC"):
            notes.append(ReadNote("time_zone", _n_filled(rows, field), "converted", (name,)))
    return rows.with_columns(changes) if changes else rows, notes


def _n_filled(rows: Rows, field: str) -> int:
    return rows.lazy().select(pl.col(field).count()).collect().item()


def _normalised(rows: Rows, field: str, dtype: pl.DataType) -> pl.Expr | pl.Series | None:
    values = pl.col(field)
    if dtype in (pl.Int64, pl.Boolean, pl.String, pl.Date, pl.Time):
        return None
    if dtype in _WIDE_INTEGERS or (isinstance(dtype, pl.Decimal) and dtype.scale == 0):
        return _unless_lossy(rows, values, values.cast(pl.Int64, strict=False))
    if dtype == pl.Decimal:
        return _unless_lossy(rows, values, values.cast(pl.Float64))
    if dtype.is_integer():
        return values.cast(pl.Int64)
    if dtype.is_numeric():
        return values.cast(pl.Float64).fill_nan(None)
    if isinstance(dtype, pl.Datetime):
        timestamps = values.dt.convert_time_zone("UTC") if dtype.time_zone else values
        micros = timestamps.dt.cast_time_unit("us")
        if dtype.time_unit == "ns":
            return _unless_lossy(rows, timestamps, micros)
        return micros
    if dtype == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    if dtype == pl.Binary:
        return values.bin.encode("hex")
    if dtype == JSON and isinstance(rows, pl.DataFrame):
        return _decoded(rows.get_column(field))
    if dtype.is_nested():
        portable = _portable(dtype)
        return None if portable == dtype else _portable_values(values, dtype)
    return values.cast(pl.String)


def _unless_lossy(rows: Rows, values: pl.Expr, narrowed: pl.Expr) -> pl.Expr:
    """Text, which keeps every digit, if the narrower type would merge or lose values."""
    kept = narrowed.drop_nulls().n_unique() == values.drop_nulls().n_unique()
    return narrowed if rows.lazy().select(kept).collect().item() else values.cast(pl.String)


def _decoded(wrapped: pl.Series) -> pl.Series:
    """As lists and structs if the values share a shape that Parquet can store, else unchanged."""
    try:
        text = wrapped.struct.field("json")
        values = text.str.json_decode(infer_schema_length=None)
        check_depth("of JSON values", values.dtype)
        if (ordered := _sorted_fields(values.dtype)) != values.dtype:
            values = text.str.json_decode(ordered)
    except pl.exceptions.PolarsError:
        return wrapped
    return values if values.dtype.is_nested() and "Struct({})" not in str(values.dtype) else wrapped


def _sorted_fields(dtype: AnyType) -> AnyType:
    """Polars orders the fields that it infers differently in each run, and so would the digest."""
    if isinstance(dtype, pl.Struct):
        fields = sorted(dtype.fields, key=lambda field: field.name)
        return pl.Struct({field.name: _sorted_fields(field.dtype) for field in fields})
    return pl.List(_sorted_fields(dtype.inner)) if isinstance(dtype, pl.List) else dtype


def _portable(dtype: AnyType) -> AnyType:
    """The type with bytes as text, since every later step must be able to write it as JSON."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _portable(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_portable(dtype.inner))
    return pl.String() if dtype == pl.Binary else dtype


def _portable_values(values: pl.Expr, dtype: AnyType) -> pl.Expr:
    if isinstance(dtype, pl.Struct):
        keyed = values.struct.rename_fields([key(col) for col in range(len(dtype.fields))])
        fields = [
            _portable_values(keyed.struct.field(key(col)), field.dtype).alias(key(col))
            for col, field in enumerate(dtype.fields)
        ]
        named = pl.struct(fields).struct.rename_fields([field.name for field in dtype.fields])
        return pl.when(values.is_not_null()).then(named)
    if isinstance(dtype, pl.List | pl.Array):
        items = values.arr.to_list() if isinstance(dtype, pl.Array) else values
        return items.list.eval(_portable_values(pl.element(), dtype.inner))
    return values.bin.encode("hex") if dtype == pl.Binary else values
