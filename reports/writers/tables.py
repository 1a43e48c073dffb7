"""The report's named tables as CSV files."""

from pathlib import Path

import polars as pl

from tablesurvey.reports.document import Cell, DataTable, Document, Number, plain, walk
from tablesurvey.reports.spreadsheet import write_rows


def write_tables(document: Document, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for grid in walk(document.blocks):
        if isinstance(grid, DataTable) and grid.name:
            cells = [[_exact(cell) for cell in row] for row in grid.rows]
            schema = {str(i): pl.String for i in range(len(grid.header))}
            frame = pl.DataFrame(cells, schema=schema, orient="row")
            write_rows(list(map(_exact, grid.header)), frame, folder / f"{grid.name}.csv")


def _exact(cell: Cell) -> str | None:
    if isinstance(cell, Number):
        return f"{cell.value:.15g}"
    return plain(cell).encode(errors="replace").decode() or None
