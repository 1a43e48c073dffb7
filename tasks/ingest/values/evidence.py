"""Count how well a column of text reads as numbers, dates or times. Nothing is decided here."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from tablesurvey.tasks.ingest.values.dates import ORDERS, read_dates, read_times
from tablesurvey.tasks.ingest.values.missing import MissingRule
from tablesurvey.tasks.ingest.values.numbers import MARKS, read_numbers, symbols
from tablesurvey.tasks.ingest.values.spellings import Spellings

Family = Literal["number", "date", "time"]

READERS = {"number": read_numbers, "date": read_dates, "time": read_times}
STYLES = {"number": MARKS, "date": ORDERS, "time": ("time",)}

# What a text of each family must at least look like. It spares most columns the full readers.
_OUTLINES: dict[Family, str] = {
    "number": (
        r"^[^\d]{0,5}\d[\d\s.,'’．，]*(?:[eE][+-]?\d+)?[^\d]{0,5}$|^[+-]?(?i:inf|infinity|∞)$"
    ),
    "date": (
        r"\d[-/.年년 M]\s?\d.*\d|\d.{0,4}\p{L}{3}.*\d\d|\p{L}{3}[-/. ]+(?:\d.*)?\d\d"
        r"|\d{8}T|\d{4}-\p{L}{3}|^\d{4}.?[Qq][1-4]$|^[Qq][1-4].\d{4}$"
    ),
    "time": r"^\d{1,2}(?:[:.]\d\d|\s?[aApP]\.?[mM])",
}
PROBE_SIZE = 200
MAX_STRAYS_KEPT = 100


@dataclass
class Evidence:
    """Counts of cells. A style is a decimal mark or a date order."""

    family: Family
    n_filled: int = 0
    n_read: int = 0  # under at least one style
    n_spellings: int = 0  # distinct texts among those, counted again in each part
    by_style: Counter[str] = field(default_factory=Counter)
    n_disputed: int = 0  # styles give them different values
    disputed: str = ""  # the first of those
    traits: Counter[str] = field(default_factory=Counter)
    symbols: set[str] = field(default_factory=set)
    strays: Counter[str] = field(default_factory=Counter)  # read under no style
    missing: Counter[str] = field(default_factory=Counter)

    @property
    def n_strays(self) -> int:
        return self.n_filled - self.n_read

    def best_styles(self) -> list[str]:
        most = max(self.by_style.values(), default=0)
        return [style for style in STYLES[self.family] if self.by_style[style] == most]


def find_evidence(spellings: Spellings, rule: MissingRule) -> Evidence | None:
    """For the family that reads most of the column, if one reads at least half of it."""
    best = None
    for family in _likely_families(spellings, rule):
        evidence = weigh(spellings, rule, family)
        if evidence.n_strays == 0:
            return evidence
        if evidence.n_read >= evidence.n_strays and (not best or evidence.n_read > best.n_read):
            best = evidence
    return best


def weigh(spellings: Spellings, rule: MissingRule, family: Family) -> Evidence:
    evidence = Evidence(family)
    for part in spellings.parts():
        absent = rule.among_numbers(part["text"])
        for text, n in part.filter(absent).select("text", "n").iter_rows():
            evidence.missing[text] += n
        _add(evidence, part.filter(~absent))
    return evidence


def _likely_families(spellings: Spellings, rule: MissingRule) -> list[Family]:
    """Those whose outline fits a fair share of a sample of the texts."""
    for part in spellings.parts():
        if part["text"].str.contains(r"\d|(?i)^[+-]?inf").any():
            break
    else:
        return []
    some = part["text"].gather_every(max(1, part.height // PROBE_SIZE))
    probe = some.filter(~rule.among_numbers(some))
    families = []
    for family, outline in _OUTLINES.items():
        n_fitting = int(probe.str.contains(outline).sum())
        if n_fitting and part.height > 10 * PROBE_SIZE:
            n_fitting = READERS[family](probe).select(_is_read(family).sum()).item()
        if 3 * n_fitting >= max(1, len(probe)):
            families.append(family)
    return families


def _is_read(family: Family) -> pl.Expr:
    return pl.any_horizontal(pl.col(STYLES[family]).is_not_null())


def _add(evidence: Evidence, part: pl.DataFrame) -> None:
    styles = STYLES[evidence.family]
    rows = part.hstack(READERS[evidence.family](part["text"]))
    read = _is_read(evidence.family)
    disputed = pl.min_horizontal(styles) != pl.max_horizontal(styles)
    traits = _traits(evidence.family)
    flags = {**{style: pl.col(style).is_not_null() for style in styles}, **traits}
    sums = rows.select(
        *(pl.col("n").filter(flag & read).sum().alias(name) for name, flag in flags.items()),
        n_filled=pl.col("n").sum(),
        n_read=pl.col("n").filter(read).sum(),
        n_spellings=read.sum(),
        n_disputed=pl.col("n").filter(disputed).sum(),
        disputed=pl.col("text").filter(disputed).first(),
    ).row(0, named=True)
    evidence.n_filled += sums["n_filled"]
    evidence.n_read += sums["n_read"]
    evidence.n_spellings += sums["n_spellings"]
    evidence.n_disputed += sums["n_disputed"]
    evidence.disputed = evidence.disputed or sums["disputed"] or ""
    evidence.by_style.update({style: sums[style] for style in styles})
    evidence.traits.update({name: sums[name] for name in traits})
    if evidence.traits["marked"]:
        evidence.symbols.update(symbols(rows.filter(read)["text"]))
    if sums["n_read"] < sums["n_filled"]:
        for text, n in rows.filter(~read).head(MAX_STRAYS_KEPT).select("text", "n").iter_rows():
            evidence.strays[text] += n


def _traits(family: Family) -> dict[str, pl.Expr]:
    text = pl.col("text")
    if family == "number":
        return {
            "padded": text.str.contains(r"^(?:0[0-9][0-9 ]*|\+[0-9 ]{9,})$"),
            "long": text.str.contains(r"^-?[0-9]{16,}$"),
            "vast": text.str.contains(r"^-?[0-9]{19,}$"),
            "marked": text.str.contains(r"[^0-9.,eE+-]"),
            "exponent": text.str.contains("[eEfF∞]"),
            "spaced": text.str.contains(r"[0-9][\s'’][0-9]"),
            "has_point": text.str.contains(".", literal=True),
            "has_comma": text.str.contains(",", literal=True),
        }
    if family == "date":
        return {name: pl.col(name) for name in ("zoned", "dotted", "short_year")}
    return {}
