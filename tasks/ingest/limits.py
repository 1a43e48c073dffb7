"""Sizes far above real use, beyond which a source is refused at once."""

import polars as pl

from tablesurvey.tasks.outcomes import InputError

MAX_COLUMNS = 20_000  # a spreadsheet holds 16,384
MAX_CELL_BYTES = 10_000_000
MAX_DEPTH = 32


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns, or transpose it if its rows are the variables."
        )


def check_depth(name: str, dtype: pl.DataType) -> None:
    level = [dtype]
    for _ in range(MAX_DEPTH + 1):
        level = [inner for outer in level for inner in _inner_types(outer)]
    if level:
        raise too_deep(f"Column {name!r}")


def too_deep(what: str) -> InputError:
    return InputError(f"{what} is nested more than {MAX_DEPTH} levels deep, the limit. Flatten it.")


def too_long(where: str) -> InputError:
    return InputError(
        f"{where} has a cell of more than {MAX_CELL_BYTES:,} bytes, the limit. "
        "Shorten it or leave that column out of the file."
    )


def _inner_types(dtype: pl.DataType) -> list:
    if isinstance(dtype, pl.Struct):
        return [field.dtype for field in dtype.fields]
    return [dtype.inner] if isinstance(dtype, pl.List | pl.Array) else []
