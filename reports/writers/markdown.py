"""The report as a Quarto document.

Prose is Markdown. Tables are HTML, a row a line, which Quarto renders fourteen times faster than
Markdown's. Folded evidence and other bulk is left out for a slot, and returned as HTML parts.
"""

import re
from collections.abc import Iterable
from itertools import groupby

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
from tablesurvey.reports.text import Span, Text, printable, say
from tablesurvey.reports.writers.html import TAGS, HtmlWriter, attributes, swatch

# Quarto expands shortcodes in front matter even where they are escaped, so this is fixed text.
FRONT_MATTER = """\
---
pagetitle: Table survey
engine: markdown
from: markdown-smart-citations
format:
  html:
    minimal: true
    theme: none
    section-divs: false
    html-table-processing: none
    header-includes: <link rel="stylesheet" href="assets/report.css">
---

<!-- Edit this file and run `quarto render` on it. Keep the assets folder beside it. -->
"""
SCRIPTS = ("parts.js", "vega.js", "charts.js", "report.js")

MARKUP = re.compile(r"""[\\`*{}\[\]<>&#$@^~|!\n\t]|(?<![^\W_])_|_(?![^\W_])|:(?=:)|(?<= ) """)
# Tags hold any text. Where it is safe they give way to Markdown, which is easier to edit.
SIMPLE_CODE = re.compile(r"(?<!>)<code>(\w+(?:[ .-]\w+)*)</code>(?!<)")
SIMPLE_STRONG = re.compile(r"(?<![>*])<strong>(\w[\w ,·]*\w)</strong>(?![<*])")
LINE_START = re.compile(r"^(?:[-+:=%( ]|\w+[.):])")


def slot(index: int) -> str:
    return f'<div data-part="{index}"></div>'


def write_qmd(document: Document) -> tuple[str, list[str]]:
    """The .qmd, and the HTML for each of its slots."""
    writer = _MarkdownWriter(HtmlWriter(document.anchors))
    body = writer.blocks(document.blocks, 2)
    scripts = "\n".join(f'<script src="assets/{name}"></script>' for name in SCRIPTS)
    title = f"# {_escape(document.title)} {{#top}}"
    pieces = [FRONT_MATTER, _raw("<main>"), title, body, _raw(f"</main>\n{scripts}")]
    return "\n\n".join(pieces) + "\n", writer.parts


class _MarkdownWriter:
    def __init__(self, html: HtmlWriter) -> None:
        self.html = html
        self.parts: list[str] = []

    def blocks(self, blocks: Iterable[Block], depth: int) -> str:
        return "\n\n".join(self.block(block, depth) for block in blocks)

    def block(self, block: Block, depth: int) -> str:
        match block:
            case Details() | Box(bulk=True):
                self.parts.append(self.html.block(block, depth))
                return _raw(slot(len(self.parts) - 1))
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
                sides = (_div(".side", self.block(side, depth)) for side in blocks)
                return _div(".side-by-side", "\n\n".join(sides))
            case Box(role, blocks):
                return _div(f".{role}{attributes(block)}", self.blocks(blocks, depth))
            case _:
                return _raw(self.html.block(block, depth))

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
