"""Results as plain text, frames and charts."""

import html
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from tablesurvey.reports import text
from tablesurvey.reports.charts import WIDTH
from tablesurvey.reports.charts.catalogue import gather
from tablesurvey.reports.document import DataTable, Figure, plain
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.terminal import printable, table_text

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
    """A table of the report as text, with its note below."""
    rows = [list(map(plain, row)) for row in grid.rows[:most_lines]]
    parts = [table_text(list(map(plain, grid.header)), rows, grid.numeric())]
    if n_more := len(grid.rows) - len(rows):
        parts.append(f"… and {text.count(n_more)} more, in --json or to_polars().")
    return "\n".join(filter(None, [*parts, str(grid.note)]))


def frame_of(columns: Iterable[tuple[str, Sequence[Any], Any]]) -> pl.DataFrame:
    """From names, values and types. Where names clash, as with `count`, the later gets a `_`."""
    series: dict[str, pl.Series] = {}
    for name, values, dtype in columns:
        while name in series:
            name += "_"
        series[name] = pl.Series(name, values, dtype)
    return pl.DataFrame(series)


def count_column(counts: Sequence[float]) -> tuple[str, Sequence[float], Any]:
    values = [as_count(n) for n in counts]
    if all(isinstance(n, int) and n < 2**53 for n in values):
        return "count", values, pl.Int64
    return "count", counts, pl.Float64


def chart_of(figure: Figure) -> "alt.TopLevelMixin":
    import altair as alt

    spec = gather([figure]).spec(figure.name, WIDTH)
    return alt.Chart.from_dict(spec | {"title": figure.title})
