"""Typst for the blocks that the Quarto document holds as HTML.

All text is in Typst's string literals, where only a backslash and a quote mean anything.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from typing import assert_never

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
    Sparkline,
    Swatch,
    plain,
)
from tablesurvey.reports.text import Span, Text, printable
from tablesurvey.reports.writers.markdown import MOST_BESIDE, raw_blocks

PRINT_FOLDER = "assets/print"
PAGE_WIDTH = 760  # the text's width, in the pixels of a chart
# In characters of a table: a line, the text that keeps to one line, and the least for any longer.
LINE_LENGTH, SHORT_CELL, WRAPPED_CELL = 112, 26, 20
GALLERY_COLUMNS = {"planes": 5, "traits": 4, "curves": 3, "pairs": 3, "variables": 3}
SCREEN_ONLY = ("other-level", "more-variables", "when-lit", "when-narrow")
CARDS = ("cluster", "class", "variable")
UNSAFE = re.compile(r'[\\"{<`\n\t]')


def write_typst(document: Document) -> tuple[str, list[tuple[Figure, int]]]:
    """JSON of each block's Typst by the SHA-1 of its HTML, and the figures that it names.

    A figure is expected at `picture_of(figure)`, with the width in pixels that it is given.
    """
    writer = _TypstWriter(document.anchors)
    blocks = {
        hashlib.sha1(raw.html.encode(), usedforsecurity=False).hexdigest(): writer.block(
            raw.block, raw.depth - 1, PAGE_WIDTH // raw.n_beside
        )
        for raw in raw_blocks(document)
    }
    return json.dumps(blocks), writer.figures


def picture_of(figure: Figure) -> str:
    return f"{PRINT_FOLDER}/{figure.name}.svg"


class _TypstWriter:
    def __init__(self, anchors: frozenset[str]) -> None:
        self.anchors = anchors
        self.figures: list[tuple[Figure, int]] = []
        self.in_appendix = False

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
            case Figure(_, title, _, caption):
                self.figures.append((block, width))
                path = _string(picture_of(block))
                return f"#chart({_string(title)}, {path})[{self.inline(caption)}]"
            case Code(text):
                return f"#listing({_string(text)})"
            case Details(summary, blocks):
                return self.folded(summary, blocks, depth, width)
            case Columns(blocks):
                return self.gallery(blocks, min(len(blocks), MOST_BESIDE), depth, width)
            case Box():
                return self.box(block, depth, width)
            case _:
                assert_never(block)

    def folded(self, summary: str, blocks: Sequence[Block], depth: int, width: int) -> str:
        if self.in_appendix:
            return f"#unfolded({_string(summary)})\n\n{self.blocks(blocks, 3, width)}"
        self.in_appendix = True
        inside = self.blocks(blocks, 3, PAGE_WIDTH)
        self.in_appendix = False
        return f"#folded({_string(summary)}, {depth})[{inside}]"

    def box(self, box: Box, depth: int, width: int) -> str:
        if box.role in SCREEN_ONLY:
            return ""
        if rest := box.blocks[int(box.data.get("open", len(box.blocks))) :]:
            first = self.box(Box(box.role, box.blocks[: -len(rest)]), depth, width)
            others = self.folded(f"The other {box.role}", [Box(box.role, rest)], depth, width)
            return f"{first}\n\n{others}"
        if box.role in GALLERY_COLUMNS:
            return self.gallery(box.blocks, GALLERY_COLUMNS[box.role], depth, width)
        inside = self.blocks(box.blocks, depth, width)
        if box.role in CARDS:
            return f"#card(breakable: {str(box.role != 'variable').lower()})[{inside}]"
        return inside

    def gallery(self, blocks: Sequence[Block], n_columns: int, depth: int, width: int) -> str:
        cells = (f"[{self.block(block, depth, width // max(1, n_columns))}]" for block in blocks)
        return f"#beside({max(1, n_columns)}, {_array(cells)})"

    def table(self, table: DataTable) -> str:
        numeric = table.numeric()
        rows = [table.header, *table.rows[: table.most_rows]]
        lengths = [
            max([_longest_word(plain(head)), *(_length(row[i]) for row in rows[1:])])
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
        if isinstance(cell, Sparkline):
            return f"#sparkline({_array(f'{height:.2f}' for height in cell.heights)})"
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


def _length(cell: Cell) -> int:
    return 12 if isinstance(cell, Sparkline) else len(plain(cell))


def _longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)


def _string(text: str) -> str:
    return '"' + UNSAFE.sub(lambda match: f"\\u{{{ord(match[0]):x}}}", printable(text)) + '"'


def _array(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"
