"""The report as a Quarto document for Typst.

All text is in Typst's string literals, where only a backslash and a quote mean anything.
"""

import re
from collections.abc import Iterable, Sequence
from typing import assert_never

from tablesurvey.reports.assets import read_asset
from tablesurvey.reports.document import (
    Block,
    Box,
    Bullets,
    Cell,
    Code,
    Columns,
    DataTable,
    Details,
    Document,
    Facts,
    Figure,
    Item,
    Number,
    Paragraph,
    Section,
    Swatch,
    plain,
)
from tablesurvey.reports.text import Span, Text, printable

FRONT_MATTER = """\
---
engine: markdown
format:
  typst:
    papersize: a4
    margin: {x: 18mm, y: 20mm}
---
"""
PAGE_WIDTH = 760  # the text's width, in the pixels of a chart
# In characters of a table: a line, the text that keeps to one line, and the least for any longer.
LINE_LENGTH, SHORT_CELL, WRAPPED_CELL = 112, 26, 20
GALLERY_COLUMNS = {"planes": 5, "traits": 4, "curves": 3, "variables": 2}
SCREEN_ONLY = ("other-level", "more-variables")
CARDS = ("cluster", "class", "variable")
UNSAFE = re.compile(r'[\\"{<`\n\t]')


def write_typst(document: Document) -> tuple[str, list[tuple[Figure, int]]]:
    """The .qmd, and the figures that it expects as `<name>.png`, each with its width in pixels."""
    writer = _TypstWriter(document.anchors)
    body = writer.blocks(document.blocks, 1, PAGE_WIDTH)
    start = f"#show: survey.with({_string(document.title)})"
    source = f"{FRONT_MATTER}\n```{{=typst}}\n{read_asset('print.typ')}\n{start}\n{body}\n```\n"
    return source, writer.figures


class _TypstWriter:
    def __init__(self, anchors: frozenset[str]) -> None:
        self.anchors = anchors
        self.figures: list[tuple[Figure, int]] = []

    def blocks(self, blocks: Iterable[Block], depth: int, width: int) -> str:
        return "\n\n".join(self.block(block, depth, width) for block in blocks)

    def block(self, block: Block, depth: int, width: int) -> str:
        match block:
            case Section(title, anchor, blocks):
                heading = f"#heading(level: {depth})[{self.inline(title)}] <{anchor}>"
                return f"{heading}\n\n{self.blocks(blocks, depth + 1, width)}"
            case Paragraph(text, tone):
                return f"#prose({_string(tone)})[{self.inline(text)}]"
            case Bullets(items):
                return f"#entries({_array(f'[{self.item(item)}]' for item in items)})"
            case Facts(pairs):
                return f"#facts({_array(_array(map(_string, pair)) for pair in pairs)})"
            case DataTable():
                return self.table(block)
            case Figure(name, title, _, caption):
                self.figures.append((block, width))
                return f'#chart({_string(title)}, "{name}.png")[{self.inline(caption)}]'
            case Code(text):
                return f"#listing({_string(text)})"
            case Details(summary, blocks):
                return f"#unfolded({_string(summary)})\n\n{self.blocks(blocks, depth, width)}"
            case Columns(blocks):
                return self.gallery(blocks, min(len(blocks), 3), depth, width)
            case Box():
                return self.box(block, depth, width)
            case _:
                assert_never(block)

    def box(self, box: Box, depth: int, width: int) -> str:
        if box.role in SCREEN_ONLY:
            return ""
        if box.role in GALLERY_COLUMNS:
            return self.gallery(box.blocks, GALLERY_COLUMNS[box.role], depth, width)
        inside = self.blocks(box.blocks, depth, width)
        if box.role in CARDS:
            return f"#card(breakable: {str(box.role != 'variable').lower()})[{inside}]"
        return f"{inside}\n\n#contents()" if box.role == "first-screen" else inside

    def gallery(self, blocks: Sequence[Block], n_columns: int, depth: int, width: int) -> str:
        cells = (f"[{self.block(block, depth, width // max(1, n_columns))}]" for block in blocks)
        return f"#beside({max(1, n_columns)}, {_array(cells)})"

    def table(self, table: DataTable) -> str:
        numeric = table.numeric()
        rows = [table.header, *table.rows[: table.most_rows]]
        lengths = [
            max([_longest_word(plain(head)), *(len(plain(row[i])) for row in rows[1:])])
            for i, head in enumerate(table.header)
        ]
        parts = []
        for places in _runs_that_fit(lengths):
            sides = _array("right" if numeric[i] else "left" for i in places)
            widths = _array(_column_width(lengths[i], plain(table.header[i])) for i in places)
            cells = _array(self.cell(row[i]) for row in rows for i in places)
            parts.append(f"#sheet({sides}, {widths}, {cells})")
        if note := table.full_note():
            parts.append(f'#prose("note")[{self.inline(note)}]')
        return "\n\n".join(parts)

    def cell(self, cell: Cell) -> str:
        if isinstance(cell, Number) and cell.heat:
            return f"heat({cell.heat:.2f})[{self.inline(cell)}]"
        return f"[{self.inline(cell)}]"

    def item(self, item: Text | Item) -> str:
        if isinstance(item, Text):
            return self.inline(item)
        return f"#tag({_string(item.tag)}, {_string(item.tone)}) {self.inline(item.text)}"

    def inline(self, cell: Cell) -> str:
        if isinstance(cell, Swatch):
            return f"#swatch({_string(cell.colour)}){self.inline(cell.label)}"
        if isinstance(cell, str | Number):
            return f"#words({_string(plain(cell))})"
        return "".join(map(self.span, cell.spans))

    def span(self, span: Span) -> str:
        call = f"#{'name' if span.style == 'code' else 'words'}({_string(span.text)})"
        call = f"#strong[{call}]" if span.style == "strong" else call
        return f"#refer(<{span.anchor}>)[{call}]" if span.anchor in self.anchors else call


def _runs_that_fit(lengths: Sequence[int]) -> list[list[int]]:
    """A wide table's columns in runs that fit the page, each led by the first column."""
    needs = [2 + (n if n <= SHORT_CELL else WRAPPED_CELL) for n in lengths]
    runs = [[0]]
    for place in range(1, len(lengths)):
        if sum(needs[i] for i in runs[-1]) + needs[place] > LINE_LENGTH:
            runs.append([0])
        runs[-1].append(place)
    return runs


def _column_width(length: int, heading: str) -> str:
    """Long text shares the room that the rest leaves. A heading wraps rather than widen it."""
    if length > SHORT_CELL:
        return f"{min(length, LINE_LENGTH // 2)}fr"
    return "auto" if len(heading) <= length + 3 else f"{length * 0.62:.1f}em + 12pt"


def _longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)


def _string(text: str) -> str:
    return '"' + UNSAFE.sub(lambda match: f"\\u{{{ord(match[0]):x}}}", printable(text)) + '"'


def _array(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"
