"""Real tables cut into their periods, and the faults that are planted in the last one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

import tablesurvey
from tablesurvey.tasks.stats.periods import Step, split_periods

# Each table's file, and the column and step that give its periods. ISLP is a package on PyPI.
DEVELOPED_ON: dict[str, tuple[str, Step | None]] = {
    "practice/hotel.csv": ("arrival_date", "month"),
    "practice/loans.csv": ("issue_month", None),
    "practice/txhousing.csv": ("year", None),
    "practice/elecdemand.csv": ("time", "month"),
    "practice/weather.csv": ("date", "month"),
    "practice/cdnow.csv": ("date", "month"),
    "tables/flights.parquet": ("month", None),
    "tables/AmesHousing.csv": ("Yr Sold", None),
    "tables/gapminder.csv": ("year", None),
    "tables/water-treatment.data": ("", "month"),
    "tables/penguins.csv": ("year", None),
    "ISLP/OJ.csv": ("WeekofPurchase", None),
    "ISLP/Weekly.csv": ("Year", None),
}
# Set aside before the method was written, and opened once.
HELD_OUT: dict[str, tuple[str, Step | None]] = {
    "practice/bikeshare.csv": ("mnth", None),
    "practice/fatalities.csv": ("year", None),
    "practice/marketing.csv": ("Dt_Customer", "month"),
    "tables/Sample-Superstore.csv": ("Order Date", "month"),
    "tables/AirQualityUCI.csv": ("Date", "month"),
    "ISLP/Wage.csv": ("year", None),
    "ISLP/NYSE.csv": ("date", "year"),
}
N_COLUMNS = 3  # in which each fault of one column is planted, in turn


def read_periods(data: Path, name: str) -> list[pl.DataFrame]:
    """No periods if the table's package is not installed."""
    path, (column, step) = data / name, (DEVELOPED_ON | HELD_OUT)[name]
    if name.startswith("ISLP"):
        if (package := find_spec("ISLP")) is None:
            return []
        path = Path(str(package.origin)).parent / "data" / path.name
    rows = tablesurvey.read_table(path)
    if not column:  # It has no header, and writes its dates as D-1/3/90.
        column = rows.columns[0]
        rows = rows.with_columns(pl.col(column).cast(pl.String).str.to_date("D-%d/%m/%y"))
    values = rows[column].cast(pl.String) if rows[column].dtype == pl.Categorical else rows[column]
    periods = [rows[places] for _, places in split_periods(values, step)]
    # A schedule would not have run on a period that the data only just reaches into.
    usual = np.median([period.height for period in periods])
    return periods if periods[-1].height >= usual / 4 else periods[:-1]


@dataclass(frozen=True)
class Planted:
    fault: str
    rows: pl.DataFrame
    columns: set[str]  # an alarm must name one of these; if there are none, it must be of `kinds`
    kinds: set[str]  # of the alarms that name a cause, those that are right


def plant(rows: pl.DataFrame, identities: list[tuple[str, ...]], time: str) -> Iterator[Planted]:
    """The columns are drawn at random from the numbers with ten values or more."""
    random = np.random.default_rng(0)
    numbers = [
        cells.name
        for cells in rows
        if cells.dtype.is_numeric()
        and cells.n_unique() >= 10
        and cells.null_count() < len(cells) / 2
        and cells.name != time
        and not _is_label(cells)
    ]
    numbers = [numbers[place] for place in random.permutation(len(numbers))]
    draw = pl.Series(random.permutation(rows.height) / rows.height)
    changes: dict[str, tuple[Callable[[pl.Expr], pl.Expr], str]] = {
        "×1000": (lambda x: x * 1000, "unit_change"),
        "kilograms to pounds": (lambda x: (x * 2.20462).round(2), "unit_change"),
        "40% emptied": (lambda x: pl.when(draw >= 0.4).then(x), "missing_values"),
        "a quarter zeroed": (lambda x: pl.when(draw >= 0.25).then(x).otherwise(0), "placeholder"),
    }
    for fault, (change, kind) in changes.items():
        for name in numbers[:N_COLUMNS]:
            yield Planted(
                fault, rows.with_columns(change(pl.col(name)).alias(name)), {name}, {kind}
            )
    for first, second in [*pairwise(numbers)][:N_COLUMNS]:
        swapped = rows.with_columns(pl.col(first).alias(second), pl.col(second).alias(first))
        yield Planted("two columns swapped", swapped, {first, second}, {"swapped_columns"})
    doubled = pl.concat([rows, rows[: rows.height // 3]])
    yield Planted("a third loaded twice", doubled, set(), {"duplicate_rows"})
    yield Planted("nine tenths cut off", rows[: max(1, rows.height // 10)], set(), {"row_count"})
    for columns in identities[:N_COLUMNS]:
        shuffled = rows.with_columns(pl.col(columns[-1]).shuffle(seed=0))
        yield Planted("an identity broken", shuffled, {columns[-1]}, {"broken_rule"})


def _is_label(cells: pl.Series) -> bool:
    """Whether the numbers name a thing or a time, and so have no unit."""
    words = {"id", "pid", "order", "code", "flight", "day", "month", "mo", "year", "yr", "date"}
    return not words.isdisjoint(cells.name.lower().replace("_", " ").split())
