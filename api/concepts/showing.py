"""Results as plain text, frames and charts."""

import html
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl
from rich.cells import cell_len

from tablesurvey.reports.charts import WIDTH
from tablesurvey.reports.charts.catalogue import gather
from tablesurvey.reports.document import DataTable, Figure, plain
from tablesurvey.terminal import printable

if TYPE_CHECKING:
    import altair as alt

MOST_LINES = 60


class Printed:
    """A result whose text is also what a prompt or a notebook shows."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def paragraphs(*parts: object) -> str:
    return printable("\n\n".join(filter(None, map(str, parts))))


def grid_text(grid: DataTable, most_lines: int | None = MOST_LINES) -> str:
    """Text to the left and figures to the right, with the note below."""
    lines = [
        [printable(plain(cell)).replace("\n", " ") for cell in row]
        for row in (grid.header, *grid.rows[:most_lines])
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["─" * width for width in widths])
    numeric = grid.numeric()
    shown = ["  ".join(map(_padded, line, widths, numeric)).rstrip() for line in lines]
    if most_lines and len(grid.rows) > most_lines:
        shown.append(f"… and {len(grid.rows) - most_lines:,} more, in --json or to_polars().")
    return "\n".join(filter(None, [*shown, str(grid.note)]))


def _padded(cell: str, width: int, numeric: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if numeric else cell + padding


def whole(n: float) -> float:
    """A count as an integer, unless weights made it a fraction."""
    return int(n) if n == int(n) and n < 2**53 else n


def frame_of(columns: Iterable[tuple[str, Sequence[Any], Any]]) -> pl.DataFrame:
    """From names, values and types. Where names clash, as with `count`, the later gets a `_`."""
    series: dict[str, pl.Series] = {}
    for name, values, dtype in columns:
        while name in series:
            name += "_"
        series[name] = pl.Series(name, values, dtype)
    return pl.DataFrame(series)


def count_column(counts: Sequence[float]) -> tuple[str, Sequence[float], Any]:
    values = [whole(n) for n in counts]
    if all(isinstance(n, int) for n in values):
        return "count", values, pl.Int64
    return "count", counts, pl.Float64


def chart_of(figure: Figure) -> "alt.TopLevelMixin":
    import altair as alt

    spec = gather([figure]).spec(figure.name, WIDTH)
    return alt.Chart.from_dict(spec | {"title": figure.title})
