"""Blocks as HTML that Quarto passes on unchanged."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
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

# Besides HTML's own: braces open Quarto's shortcodes, and a new line could close a raw block.
ENTITIES = {ord(c): f"&#{ord(c)};" for c in '&<>"{`\n\t'}
TAGS = {"strong": "strong", "code": "code"}
LONG_CELL = 24  # characters, beyond which a cell's text may wrap


def escape(text: str) -> str:
    return printable(text).translate(ENTITIES)


def swatch(colour: str) -> str:
    return f'<span class="swatch" style="background:{colour}"></span>'


@dataclass(frozen=True)
class HtmlWriter:
    anchors: frozenset[str]  # a link to any other is written as plain text

    def blocks(self, blocks: Iterable[Block], depth: int) -> str:
        return "\n".join(self.block(block, depth) for block in blocks)

    def block(self, block: Block, depth: int) -> str:
        """One block, where `depth` is the level that a heading would have."""
        match block:
            case Section(title, anchor, blocks):
                heading = f'<h{depth} id="{anchor}">{self.inline(title)}</h{depth}>'
                return f"{heading}\n{self.blocks(blocks, depth + 1)}"
            case Paragraph(text, tone):
                return f'<p class="{tone}">{self.inline(text)}</p>'
            case Bullets(items):
                return f"<ul>{''.join(f'<li>{self._item(item)}</li>' for item in items)}</ul>"
            case Facts(pairs):
                facts = (f"<div><dt>{escape(k)}</dt><dd>{escape(v)}</dd></div>" for k, v in pairs)
                return f'<dl class="facts">{"".join(facts)}</dl>'
            case DataTable():
                return self._table(block)
            case Figure():
                return self._figure(block)
            case Code(text, language, form):
                about = f'data-language="{escape(language)}" data-form="{form}"'
                return f'<div class="copyable" {about}><pre><code>{escape(text)}</code></pre></div>'
            case Details(summary, blocks):
                inside = self.blocks(blocks, depth)
                return f"<details><summary>{escape(summary)}</summary>\n{inside}\n</details>"
            case Columns(blocks):
                sides = "".join(f"<div>{self.block(side, depth)}</div>" for side in blocks)
                return f'<div class="side-by-side">{sides}</div>'
            case Box(role, blocks):
                return f'<div class="{role}"{attributes(block)}>{self.blocks(blocks, depth)}</div>'
            case _:
                assert_never(block)

    def inline(self, cell: Cell) -> str:
        if isinstance(cell, Swatch):
            return swatch(cell.colour) + self.inline(cell.label)
        if isinstance(cell, Sparkline):
            return _sparkline(cell)
        if not isinstance(cell, Text):
            return escape(plain(cell))
        parts = []
        for anchor, spans in groupby(cell.spans, lambda span: span.anchor):
            inside = "".join(map(_span, spans))
            parts.append(f'<a href="#{anchor}">{inside}</a>' if anchor in self.anchors else inside)
        return "".join(parts)

    def _item(self, item: Text | Item) -> str:
        if isinstance(item, Text):
            return self.inline(item)
        return f'<span class="tag {item.tone}">{escape(item.tag)}</span> {self.inline(item.text)}'

    def _table(self, table: DataTable) -> str:
        numeric = table.numeric()
        header = "".join(self._head(*pair) for pair in zip(table.header, numeric, strict=True))
        # A table with no file of its own is saved from the page, which so needs all its rows.
        rows = "".join(
            f"<tr{' hidden' * (place >= table.most_rows)}>"
            f"{''.join(map(self._cell, row, numeric))}</tr>\n"
            for place, row in enumerate(table.rows[: table.most_rows if table.name else None])
        )
        name = f' data-name="{table.name}"' if table.name else ""
        note = table.full_note()
        return (
            f'<div class="sheet"{name}><div class="scrolls"><table>\n'
            f"<thead><tr>{header}</tr></thead>\n<tbody>\n{rows}</tbody></table></div>"
            + (f'\n<p class="note">{self.inline(note)}</p>' if note else "")
            + "</div>"
        )

    def _head(self, cell: Cell, numeric: bool) -> str:
        if not plain(cell):
            return "<td></td>"
        start = '<th class="n">' if numeric else "<th>"
        return f"{start}{self.inline(cell)}</th>"

    def _cell(self, cell: Cell, numeric: bool) -> str:
        if isinstance(cell, Number) and cell.bar_share is not None:
            start = f'<td class="n bar" style="--bar:{min(1, max(0, cell.bar_share)):.0%}">'
        elif isinstance(cell, Number) and cell.heat:
            side = "above" if cell.heat > 0 else "below"
            start = f'<td class="n {side}" style="--heat:{abs(cell.heat):.2f}">'
        elif numeric:
            start = '<td class="n">'
        else:
            start = '<td class="long">' if len(plain(cell)) > LONG_CELL else "<td>"
        if isinstance(cell, Number) and cell.shown != (exact := f"{cell.value:.15g}"):
            start = f'{start[:-1]} data-value="{exact}">'
        return f"{start}{self.inline(cell)}</td>"

    def _figure(self, figure: Figure) -> str:
        return (
            f'<figure><p class="figure-title">{escape(figure.title)}</p>\n'
            f'<div class="chart" data-chart="{figure.name}"'
            f' style="min-height:{figure.chart.height}px"></div>\n'
            f"<figcaption>{self.inline(figure.caption)}</figcaption></figure>"
        )


def attributes(box: Box) -> str:
    return "".join(f' data-{key}="{value}"' for key, value in box.data.items())


def _sparkline(line: Sparkline) -> str:
    """A bar that holds any row is high enough to be seen."""
    width = 0.6 if line.apart else 0.9
    bars = "".join(
        f"M{place} 20h{width}v-{max(1, round(20 * height))}h-{width}z"
        for place, height in enumerate(line.heights)
        if height
    )
    frame = f'viewBox="0 0 {max(len(line.heights), 8)} 20" preserveAspectRatio="none"'
    return f'<svg class="sparkline" {frame} aria-hidden="true"><path d="{bars}"/></svg>'


def _span(span: Span) -> str:
    tag = TAGS.get(span.style)
    return f"<{tag}>{escape(span.text)}</{tag}>" if tag else escape(span.text)
