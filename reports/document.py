"""The report as a tree of blocks, from which the page, the PDF and the CSV files are written.

Blocks hold text as it should be read. Escaping is the writers' job.
"""

from collections import UserDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

from tablesurvey.reports import text
from tablesurvey.reports.text import Text
from tablesurvey.tasks.table import Column

ChartRows = Sequence[Mapping[str, Any]]
Tone = Literal["plain", "note", "warning"]

GREY = "#9aa3ad"  # all rows, or rows in no group
ACCENT = "#3b7dd8"


class LateData(UserDict[str, ChartRows]):
    """A chart's rows, made when they are first read: by then Quarto is at work on the prose."""

    def __init__(self, make: Callable[..., dict[str, ChartRows]], *arguments: object) -> None:
        self._make = partial(make, *arguments)

    @cached_property
    def data(self) -> dict[str, ChartRows]:  # type: ignore[override]
        return self._make()


@dataclass(frozen=True)
class Chart:
    """A chart by name, so that a document can be written without Altair.

    `kind` is "module.function" under `reports.charts`. That function takes the `options`, and
    reads each entry of `data` as `alt.NamedData(key)`.
    """

    kind: str
    data: Mapping[str, ChartRows]  # JSON values under fixed field names, never a user's names
    options: Mapping[str, Any] = field(default_factory=dict)  # JSON values
    height: int = 240  # pixels kept free until the chart is drawn
    min_width: int = 0  # in less room than this, it scrolls sideways


@dataclass(frozen=True)
class Figure:
    name: str  # unique, in lower case with hyphens
    title: str
    chart: Chart
    caption: Text  # how to read it
    key: str | None = None  # what users look it up by in place of `name`; it may hold their text


@dataclass(frozen=True)
class Number:
    """A figure in a table: right-aligned in the report, and at full precision in CSV."""

    value: float
    shown: str
    bar_share: float | None = None  # the length of a bar behind it
    heat: float | None = None  # in a heatmap: from -1, far below the usual, to 1


@dataclass(frozen=True)
class Swatch:
    """A group's colour beside its label."""

    colour: str  # "#rrggbb"
    label: str | Text


@dataclass(frozen=True)
class Sparkline:
    """A distribution as small bars. Its column is left out of CSV files."""

    heights: Sequence[float]  # from 0 to 1
    apart: bool = False  # the bars are of separate values, and not of ranges


Cell = str | Text | Number | Swatch | Sparkline


@dataclass(frozen=True)
class DataTable:
    """A table of the report. Give every row: a long one is cut short in all but its CSV file."""

    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    note: Text = field(default_factory=Text)  # how to read it
    name: str | None = None  # unique, in lower case with hyphens: exported as tables/<name>.csv
    most_rows: int = 30
    exported: "DataTable | None" = None  # for the CSV file, if that holds more than is shown

    def full_note(self) -> Text:
        """The note, after a word on any rows that are cut."""
        if len(self.rows) <= self.most_rows:
            return self.note
        cut = text.say(f"The first {self.most_rows:,} of {len(self.rows):,}.")
        rest = text.say("All are in ", text.code(f"tables/{self.name}.csv"), ".")
        return text.join([cut, rest if self.name else "", self.note])

    def numeric(self) -> list[bool]:
        """For each column, whether it holds figures."""
        shown = self.rows[: self.most_rows]
        return [any(isinstance(row[i], Number) for row in shown) for i in range(len(self.header))]


@dataclass(frozen=True)
class Paragraph:
    text: Text
    tone: Tone = "plain"


@dataclass(frozen=True)
class Item:
    """A list entry with a short tag in front, such as "Alarm"."""

    tag: str
    text: Text
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Text | Item]


@dataclass(frozen=True)
class Facts:
    """A few labelled figures, side by side."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Code:
    """Preformatted text with a button that copies it."""

    text: str
    language: str = "SQL"
    # What a piece of SQL is. The button copies it as part of a whole query.
    form: Literal["condition", "expression", "query"] = "condition"


@dataclass(frozen=True)
class Details:
    """Evidence that is folded on the page, and in the PDF's appendix. It holds no finding."""

    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Columns:
    """Blocks side by side where there is room."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Box:
    """Blocks that the stylesheet and the script know by `role`, such as a cluster's card."""

    role: str
    blocks: Sequence["Block"]
    data: Mapping[str, str | int | float] = field(default_factory=dict)  # never a user's text
    bulk: bool = False  # kept beside the .qmd as HTML, since Quarto's time grows with its input


@dataclass(frozen=True)
class Section:
    """A heading and what follows. Those of the first two levels are listed in the contents."""

    title: str | Text | Swatch
    anchor: str  # unique, in lower case with hyphens
    blocks: Sequence["Block"]


Block = Section | Paragraph | Bullets | Facts | DataTable | Figure | Code | Details | Columns | Box


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]
    clusters: Mapping[str, Any] | None = None  # the hierarchy as JSON, for the page's controls
    classes: Sequence[Mapping[str, Any]] = ()  # likewise the target's classes
    source_sql: str = ""  # what a query starts with, to have the typed table as `data`

    @property
    def anchors(self) -> frozenset[str]:
        return frozenset(b.anchor for b in walk(self.blocks) if isinstance(b, Section))

    @property
    def figures(self) -> list[Figure]:
        return [block for block in walk(self.blocks) if isinstance(block, Figure)]


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Every block, each before those inside it."""
    for block in blocks:
        yield block
        if isinstance(block, Section | Details | Columns | Box):
            yield from walk(block.blocks)


def plain(cell: Cell) -> str:
    """A cell's text, without its style."""
    if isinstance(cell, Number):
        return cell.shown
    if isinstance(cell, Sparkline):
        return ""
    return str(cell.label if isinstance(cell, Swatch) else cell)


def fold(section: Section, summary: str) -> Section:
    """The section with all but its warnings folded."""
    warnings = [b for b in section.blocks if isinstance(b, Paragraph) and b.tone == "warning"]
    rest = [block for block in section.blocks if block not in warnings]
    return replace(section, blocks=[*warnings, Details(summary, rest)])


def variable_anchor(column: Column) -> str:
    return f"variable-{column.key}"


def count_cell(n: float) -> Number:
    return Number(n, text.count(n))


def number_cell(x: float) -> Number:
    return Number(x, text.number(x))


def share_cell(share: float, *, bar: bool = False) -> Number:
    return Number(share, text.percent(share), share if bar else None)


def value_cell(cell: object, column: Column | None = None) -> str | Number:
    """A cell of the user's table, cut short if it is long. A flag is spelt as in its `column`."""
    if column and isinstance(cell, bool):
        return column.spelling[cell]
    if isinstance(cell, float):
        return Number(cell, f"{cell:.7g}" if abs(cell) < 1e6 else text.value(cell))
    shown = "(missing)" if cell is None else text.value(cell)
    if isinstance(cell, int) and not isinstance(cell, bool):
        return Number(cell, shown)
    return text.truncate(shown, text.LONGEST_VALUE)
