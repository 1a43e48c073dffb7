"""CSV files whose cells a spreadsheet will not run as formulas."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import IO

import polars as pl

from tablesurvey.reports.document import Cell, DataTable, Document, Number, plain, walk

# Spreadsheets skip leading blanks, and some take the full-width signs for the plain ones.
FORMULA_START = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
PLAIN_NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"


def write_csv(frame: pl.DataFrame, target: Path | IO[bytes]) -> None:
    """Write UTF-8 with an apostrophe before any text, names included, that starts like a formula.

    Nested values are written as JSON and bytes as hexadecimal digits.
    """
    _write_rows(frame.columns, frame, target)


def _write_rows(names: Sequence[str | None], frame: pl.DataFrame, target: Path | IO[bytes]) -> None:
    """As `write_csv`, under names that need not be distinct."""
    header = pl.select(_defuse(pl.lit(pl.Series(names, dtype=pl.String)))).transpose()
    cells = frame.select(
        _cells(pl.nth(i), dtype).alias(str(i)) for i, dtype in enumerate(frame.dtypes)
    )
    with target.open("wb") if isinstance(target, Path) else nullcontext(target) as file:
        # Without the byte order mark, Excel reads UTF-8 as a legacy encoding.
        header.write_csv(file, include_header=False, include_bom=True)
        cells.write_csv(file, include_header=False)


def _cells(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_nested():
        encoded = pl.struct(values.alias("v")).struct.json_encode()
        return pl.when(values.is_not_null()).then(
            encoded.str.strip_prefix('{"v":').str.strip_suffix("}")
        )
    if dtype == pl.Binary:
        return values.bin.encode("hex")
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return _defuse(values.cast(pl.String))
    return values


def _defuse(text: pl.Expr) -> pl.Expr:
    runs = text.str.contains(FORMULA_START) & ~text.str.contains(PLAIN_NUMBER)
    return pl.when(runs).then("'" + text).otherwise(text)


def write_tables(document: Document, folder: Path) -> None:
    """The report's named tables, with every row and unrounded figures."""
    folder.mkdir(exist_ok=True)
    for table in walk(document.blocks):
        if isinstance(table, DataTable) and table.name:
            cells = [[_exact(cell) for cell in row] for row in table.rows]
            schema = {str(i): pl.String for i in range(len(table.header))}
            frame = pl.DataFrame(cells, schema=schema, orient="row")
            _write_rows(list(map(_exact, table.header)), frame, folder / f"{table.name}.csv")


def _exact(cell: Cell) -> str | None:
    if isinstance(cell, Number):
        return f"{cell.value:.15g}"
    return plain(cell).encode(errors="replace").decode() or None
