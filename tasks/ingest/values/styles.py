"""Settle the decimal mark and the date order, or say that the file does not."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from tablesurvey.tasks.ingest.values.dates import read_dates
from tablesurvey.tasks.ingest.values.evidence import Evidence
from tablesurvey.tasks.ingest.values.spellings import Spellings
from tablesurvey.tasks.options.reading import ReadOptions, setting
from tablesurvey.tasks.outcomes import InputError

# A style wins if its rival fails on this many times more cells: one slip does not make a conflict.
MAJORITY = 10
# Read with the year last, 24-01-15 and 24-01-31 span sixteen years where they should span days.
SPAN_RATIO = 3


@dataclass(frozen=True)
class Customs:
    """What the user says, and what the columns that leave no doubt show."""

    options: ReadOptions
    proven: frozenset[str]
    separator: str | None


def proven_styles(evidence: Iterable[Evidence]) -> set[str]:
    return {found.best_styles()[0] for found in evidence if len(found.best_styles()) == 1}


def choose_style(evidence: Evidence, spellings: Spellings, customs: Customs) -> str:
    """The style for cells that read in several. Other cells are read in the one they fit."""
    best = evidence.best_styles()
    given = customs.options.decimal if evidence.family == "number" else customs.options.date_order
    if given and evidence.n_disputed and not _overruled(given, evidence):
        return given
    if not evidence.n_disputed:
        return best[0]
    if len(best) == 1:
        if _conflicting(evidence):
            raise _ambiguous(spellings.name, evidence, "Its other values are written both ways.")
        if evidence.family == "number":
            return best[0]
    if evidence.family == "number":
        return _decimal_mark(evidence, spellings.name, customs)
    return _date_order(evidence, spellings, customs)


def _overruled(given: str, evidence: Evidence) -> bool:
    """A setting meant for one column leaves alone another that plainly has a different style."""
    return evidence.by_style[given] < max(evidence.by_style.values()) == evidence.n_read


def _conflicting(evidence: Evidence) -> bool:
    first, second = sorted(evidence.by_style.values(), reverse=True)[:2]
    return (evidence.n_read - first) * MAJORITY > evidence.n_read - second


def _decimal_mark(evidence: Evidence, name: str, customs: Customs) -> str:
    proven = customs.proven & {"point", "comma"}
    if len(proven) == 1:
        return next(iter(proven))
    # Semicolons are what spreadsheets write where the comma is decimal, so they prove nothing.
    usual = customs.separator == "," or (
        customs.separator != ";" and not evidence.traits["has_comma"]
    )
    if evidence.symbols & {"$", "£", "¥", "₹"} or (usual and "€" not in evidence.symbols):
        return "point"
    raise _ambiguous(name, evidence, "No other value in the file settles it.")


def _date_order(evidence: Evidence, spellings: Spellings, customs: Customs) -> str:
    orders = evidence.best_styles()
    if len(orders) == 1:
        return orders[0]
    dates = read_dates(next(spellings.parts())["text"])
    if dates.select(pl.min_horizontal(orders).eq(pl.max_horizontal(orders)).all()).item():
        return orders[0]
    if "year" in orders:
        spans = dates.select(pl.col(orders).max() - pl.col(orders).min()).row(0, named=True)
        if spans.pop("year") * SPAN_RATIO >= min(spans.values()):
            orders.remove("year")
    if evidence.traits["dotted"] == evidence.n_read and "day" in orders and "month" in orders:
        orders.remove("month")  # no country writes the month first with dots
    for fitting in (
        orders,
        [order for order in orders if order in customs.proven],
        [order for order in orders if _monthly(dates[order])],
    ):
        if len(fitting) == 1:
            return fitting[0]
    raise _ambiguous(spellings.name, evidence, "No other date in the file settles it.")


def _monthly(dates: pl.Series) -> bool:
    """Firsts of months over several years, which read the other way are all in early January."""
    firsts = (dates.dt.day() == 1).all() and dates.drop_nulls().dt.month().n_unique() > 2
    return firsts and dates.drop_nulls().dt.year().n_unique() > 1


def _ambiguous(name: str, evidence: Evidence, why: str) -> InputError:
    if evidence.family == "number":
        doubt = "its mark may be a decimal mark or a thousands separator"
        fix = setting("decimal", "point or --decimal comma")
    else:
        year = evidence.by_style["year"] == evidence.n_read
        doubt = f"the {'day, the month or the year' if year else 'day or the month'} may come first"
        fix = setting("date_order", "day, month or year" if year else "day or --date-order month")
    return InputError(
        f"Column {name!r} is ambiguous: in {evidence.disputed!r} {doubt}. {why} Decide with {fix}."
    )
