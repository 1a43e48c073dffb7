"""Tables that are in memory already: Polars, pandas and Arrow."""

from typing import Any

import numpy as np
import polars as pl

from tablesurvey.tasks.ingest.formats.records import to_column
from tablesurvey.tasks.ingest.limits import check_width
from tablesurvey.tasks.ingest.names import unique_names
from tablesurvey.tasks.ingest.raw import Raw, Rows, hold, key, with_keys
from tablesurvey.tasks.outcomes import InputError


def from_named(rows: Rows) -> Raw:
    """Rows whose fields have the user's names."""
    given = rows.collect_schema().names()
    check_width(len(given))
    names, notes = unique_names(given)
    return Raw(names, hold(with_keys(rows)), tuple(notes))


def read_frame(source: Any) -> Raw:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        if isinstance(source, pl.DataFrame) and pl.Object in source.dtypes:
            source = pl.DataFrame(
                {
                    c.name: to_column(c.name, c.to_list()) if c.dtype == pl.Object else c
                    for c in source
                }
            )
        return from_named(source)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_pandas(source)
    if hasattr(source, "column_names") and hasattr(source, "rename_columns"):
        # An Arrow table may repeat a name, which Polars does not allow.
        names, notes = unique_names(source.column_names)
        raw = from_named(pl.DataFrame(source.rename_columns(list(names))))
        return Raw(names, raw.rows, tuple(notes))
    if hasattr(source, "__arrow_c_stream__") and not hasattr(source, "iloc"):
        return from_named(pl.DataFrame(source))
    raise InputError(
        f"Cannot read a {type(source).__name__}. Give a path, a database URL, "
        "or a Polars, pandas or Arrow table."
    )


def _from_pandas(frame: Any) -> Raw:
    """Column by column, which needs no pyarrow and takes mixed types and repeated names."""
    index = frame.index
    levels = [
        (name, index.get_level_values(place).to_series())
        for place, name in enumerate(index.names)
        if name is not None and name not in frame.columns
    ]
    columns = [*levels, *frame.items()]
    check_width(len(columns))
    names, notes = unique_names(
        [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n, _ in columns]
    )
    rows = {key(place): _from_series(values) for place, (_, values) in enumerate(columns)}
    return Raw(names, pl.DataFrame(rows), tuple(notes))


def _from_series(values: Any) -> pl.Series:
    dtype = values.dtype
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
