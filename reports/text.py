"""Sentences that keep users' text apart from ours, and the ways values are written."""

import math
import re
from collections.abc import Iterable, Sized
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Literal

import numpy as np

from tablesurvey.tasks.stats.binning import FIRST_SECOND, LAST_SECOND
from tablesurvey.tasks.table import EPOCH

# Years and other four-digit values read better without a thousands separator.
LEAST_SEPARATED = 10_000
LONGEST_VALUE = 120  # characters

# Control codes, halves of surrogate pairs (from a file's name), and the overrides of direction
# that would turn the rest of a sentence around.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
CONTROL_PICTURES = 0x2400


@dataclass(frozen=True)
class Span:
    """Characters to show as they are. No output format may read markup in them."""

    text: str
    style: Literal["plain", "strong", "code"] = "plain"
    anchor: str | None = None  # the part of the report that it links to


@dataclass(frozen=True)
class Text:
    spans: tuple[Span, ...] = ()

    def __str__(self) -> str:
        return "".join(span.text for span in self.spans)

    def __bool__(self) -> bool:
        return any(span.text for span in self.spans)


def say(*parts: str | Text) -> Text:
    """Join plain strings and styled pieces: `say(code(name), " is missing in 3 rows.")`."""
    spans: list[Span] = []
    for part in parts:
        spans.extend(part.spans if isinstance(part, Text) else [Span(part)])
    return Text(tuple(spans))


def code(text: str) -> Text:
    """A column's name, a rule or a setting."""
    return Text((Span(text, "code"),))


def strong(text: str) -> Text:
    return Text((Span(text, "strong"),))


def link(text: str | Text, anchor: str) -> Text:
    return Text(tuple(replace(span, anchor=anchor) for span in say(text).spans))


def join(parts: Iterable[str | Text], separator: str = " ") -> Text:
    return say(*[piece for part in parts if part for piece in (separator, part)][1:])


def listing(parts: Iterable[str | Text], *, most: int = 6, last: str = "and") -> Text:
    """`a, b and c`, or `a, b and 7 more`."""
    items = list(parts)
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    if len(items) < 2:
        return say(*items)
    return say(join(items[:-1], ", "), f" {last} ", items[-1])


def names(column_names: Iterable[str], *, most: int = 6) -> Text:
    return listing(map(code, column_names), most=most)


def agreeing(items: Sized, one: str, many: str) -> str:
    """The words that agree in number with the items."""
    return one if len(items) == 1 else many


def truncate(words: str, most: int) -> str:
    """At most that many characters, of which the last is an ellipsis if any were cut."""
    return words if len(words) <= most else words[: most - 1].rstrip() + "…"


def number(x: float) -> str:
    """Three significant digits, or every whole digit below a quadrillion."""
    if math.isinf(x):
        return "∞" if x > 0 else "-∞"
    if 100 <= abs(x) < 1e15:
        return f"{x:,.0f}" if abs(x) >= LEAST_SEPARATED else f"{x:.0f}"
    return f"{x + 0:.3g}"


def count(n: float, noun: str = "", plural: str | None = None) -> str:
    """`1,204 rows`. Weighted counts may be fractional."""
    figure = f"{n:,.0f}" if n == round(n) or n >= 100 else number(n)
    if noun.startswith("row") and "." in figure:
        figure += " weighted"
    return f"{figure} {noun if n == 1 else plural or noun + 's'}" if noun else figure


def percent(share: float) -> str:
    """A share from 0 to 1. It reads 0% or 100% only when it is exactly that."""
    if 0 < share < 0.001:
        return "< 0.1%"
    if 0.999 < share < 1 - 1e-12:
        return "> 99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share <= 0.999 else f"{share:.0%}"


def count_and_share(n: float, share: float, noun: str = "") -> str:
    """`412 rows (18%)`."""
    return f"{count(n, noun)} ({percent(share)})"


def value(cell: object) -> str:
    """A cell of the table, as a reader would write it."""
    if cell is None:
        return "missing"
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return f"{without_noise(cell):.12g}"
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=None).isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(cell, date | time):
        return cell.isoformat()
    return str(cell)


def without_noise(x: float) -> float:
    """0.1 for 0.10000000149, which is how 0.1 in single precision reads in double."""
    if not 1e-30 < abs(x) < 1e7 or float(f"{x:.9g}") == x:
        return x
    single = np.float32(x)
    return float(str(single)) if f"{float(single):.12g}" == f"{x:.12g}" else x


def short_value(cell: object) -> str:
    """A cell among a variable's statistics: seven digits at most, and long text cut."""
    if isinstance(cell, int | float) and LEAST_SEPARATED <= abs(cell) < 1e12:
        return f"{cell:,.2f}".rstrip("0").rstrip(".")
    return f"{cell:.7g}" if isinstance(cell, float) else truncate(value(cell), LONGEST_VALUE)


def rounded(x: float, scale: float) -> str:
    """To three digits of `scale`, such as a spread, so that 2008.03 need not read as 2008."""
    return short_value(float(round(x, max(0, 2 - math.floor(math.log10(scale))))) + 0)


def exact(point: object) -> str:
    """A bound with every digit, since a rounded one would select other rows."""
    if isinstance(point, datetime) and point.microsecond:
        return point.replace(tzinfo=None).isoformat(" ")
    if isinstance(point, bool) or not isinstance(point, int | float):
        return value(point)
    if isinstance(point, float):
        point = without_noise(point)
    return f"{point + 0:{',' if abs(point) >= LEAST_SEPARATED else ''}}".removesuffix(".0")


def moment(seconds: float, part: Literal["date", "time", "datetime"] = "datetime") -> str:
    """Seconds since 1970 as `value` would write them, or their date, or their hour and minute."""
    when = EPOCH + timedelta(seconds=min(max(seconds, FIRST_SECOND), LAST_SECOND))
    return f"{when:%H:%M}" if part == "time" else value(when.date() if part == "date" else when)


def duration(seconds: float) -> str:
    """A length of time in the largest unit of which it holds at least two, or exactly one."""
    for unit, size in (("year", 31_557_600), ("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 2 * size or seconds == size:
            return count(round(seconds / size, 1), unit)
    return count(seconds, "second")


def printable(text: str) -> str:
    """Text with a visible sign for each character that has none."""
    return text if text.isprintable() else UNPRINTABLE.sub(_sign, text.replace("\r\n", "\n"))


def _sign(match: re.Match[str]) -> str:
    point = ord(match[0])
    return chr(CONTROL_PICTURES + point) if point < ord(" ") else "\ufffd"
