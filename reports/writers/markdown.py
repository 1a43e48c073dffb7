"""The report as a Quarto document.

Prose is Markdown. Tables are HTML, a row a line, which Quarto renders fourteen times faster than
Markdown's. Folded evidence and other bulk is left out for a slot, and returned as HTML parts.
For the PDF, `assets/print.lua` puts Typst in place of each block of HTML.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from tablesurvey.reports.document import (
    Block,
    Box,
    Bullets,
    Columns,
    Details,
    Document,
    Item,
    Paragraph,
    Section,
    Swatch,
)
from tablesurvey.reports.quarto.front_matter import front_matter
from tablesurvey.reports.text import Span, Text, printable, say
from tablesurvey.reports.writers.html import TAGS, HtmlWriter, attributes, swatch

ADVICE = "<!-- Edit this file and run `quarto render` on it. Keep the assets folder beside it. -->"
SCRIPTS = ("parts.js", "vega.js", "charts.js", "report.js")
MOST_BESIDE = 3  # in print

MARKUP = re.compile(r"""[\\`*{}\[\]<>&#$@^~|!\n\t]|(?<![^\W_])_|_(?![^\W_])|:(?=:)|(?<= ) """)
# Tags hold any text. Where it is safe they give way to Markdown, which is easier to edit.
SIMPLE_CODE = re.compile(r"(?<!>)<code>(\w+(?:[ .-]\w+)*)</code>(?!<)")
SIMPLE_STRONG = re.compile(r"(?<![>*])<strong>(\w[\w ,·]*\w)</strong>(?![<*])")
WHOLE_ELEMENT = re.compile(
    r"^```\{=html\}\n(?!</?main|<div data-part)(?P<html>.*?)\n```$", re.M | re.S
)
LINE_START = re.compile(r"^(?:[-+:=%( ]|\w+[.):])")


def slot(index: int) -> str:
    return f'<div data-part="{index}"></div>'


class RawBlock(NamedTuple):
    """A block that the .qmd holds as HTML, or as a slot."""

    html: str
    block: Block
    depth: int
    n_beside: int  # the blocks that share the width of the page, itself included


def raw_blocks(document: Document) -> list[RawBlock]:
    writer = _MarkdownWriter(HtmlWriter(document.anchors))
    writer.blocks(document.blocks, 2)
    return writer.raws


def write_qmd(document: Document, pdf: bool = False) -> tuple[str, list[str]]:
    """The .qmd, and the HTML for each of its slots. With `pdf`, it renders to both formats."""
    writer = _MarkdownWriter(HtmlWriter(document.anchors))
    body = writer.blocks(document.blocks, 2)
    scripts = "\n".join(f'<script src="assets/{name}"></script>' for name in SCRIPTS)
    title = f"# {_escape(document.title)} {{#top}}"
    front = f"{front_matter(pdf)}\n{ADVICE}\n"
    pieces = [front, _raw("<main>"), title, body, _raw(f"</main>\n{scripts}")]
    return "\n\n".join(pieces) + "\n", writer.parts


def hollow(source: str, parts: Sequence[str]) -> tuple[str, list[str]]:
    """The same with a slot for each table and figure too, which Quarto would only pass on."""
    held = list(parts)

    def as_slot(block: re.Match[str]) -> str:
        held.append(block["html"])
        return _raw(slot(len(held) - 1))

    return WHOLE_ELEMENT.sub(as_slot, source), held


class _MarkdownWriter:
    def __init__(self, html: HtmlWriter) -> None:
        self.html = html
        self.parts: list[str] = []
        self.raws: list[RawBlock] = []
        self.n_beside = 1

    def blocks(self, blocks: Iterable[Block], depth: int) -> str:
        return "\n\n".join(self.block(block, depth) for block in blocks)

    def block(self, block: Block, depth: int) -> str:
        match block:
            case Details() | Box(bulk=True):
                self.parts.append(self.html.block(block, depth))
                return self.raw(slot(len(self.parts) - 1), block, depth)
            case Section(title, anchor, blocks):
                heading = f"{'#' * depth} {self.inline(title)} {{#{anchor}}}"
                return f"{heading}\n\n{self.blocks(blocks, depth + 1)}"
            case Paragraph(text, "plain"):
                return self.line(text)
            case Paragraph(text, tone):
                return _div(f".{tone}", self.line(text))
            case Bullets(items):
                return "\n".join(f"- {self.item(item)}" for item in items) + "\n\n<!-- -->"
            case Columns(blocks):
                outer, self.n_beside = self.n_beside, self.n_beside * min(len(blocks), MOST_BESIDE)
                sides = [_div(".side", self.block(side, depth)) for side in blocks]
                self.n_beside = outer
                return _div(".side-by-side", "\n\n".join(sides))
            case Box(role, blocks):
                return _div(f".{role}{attributes(block)}", self.blocks(blocks, depth))
            case _:
                return self.raw(self.html.block(block, depth), block, depth)

    def raw(self, html: str, block: Block, depth: int) -> str:
        self.raws.append(RawBlock(html, block, depth, self.n_beside))
        return _raw(html)

    def item(self, item: Text | Item) -> str:
        if isinstance(item, Text):
            return self.line(item)
        return f"[{_escape(item.tag)}]{{.tag .{item.tone}}} {self.inline(item.text)}"

    def line(self, text: Text) -> str:
        """Text that starts a line, where `1.` or `-` would start a list."""
        return LINE_START.sub(lambda m: m[0][:-1] + _entity(m[0][-1]), self.inline(text))

    def inline(self, text: str | Text | Swatch) -> str:
        if isinstance(text, Swatch):
            return f"`{swatch(text.colour)}`{{=html}}{self.inline(text.label)}"
        parts = []
        for anchor, spans in groupby(say(text).spans, lambda span: span.anchor):
            inside = "".join(_span(span) for span in spans if span.text)
            parts.append(f"[{inside}](#{anchor})" if anchor in self.html.anchors else inside)
        written = SIMPLE_STRONG.sub(r"**\1**", "".join(parts))
        return SIMPLE_CODE.sub(r"`\1`", written)


def _span(span: Span) -> str:
    tag = TAGS.get(span.style)
    return f"<{tag}>{_escape(span.text)}</{tag}>" if tag else _escape(span.text)


def _escape(text: str) -> str:
    """Entities stay inert in Quarto, where a shortcode behind backslashes may not."""
    return MARKUP.sub(lambda match: _entity(match[0]), printable(text))


def _entity(character: str) -> str:
    return f"&#{ord(character)};"


def _div(marks: str, inside: str) -> str:
    return f"::: {{{marks}}}\n{inside}\n:::"


def _raw(html: str) -> str:
    return f"```{{=html}}\n{html}\n```"
