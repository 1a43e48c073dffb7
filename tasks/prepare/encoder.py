"""Fitted transforms that turn any rows into the matrix. Columns are found by name."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any, Literal

import numpy as np
import polars as pl

from tablesurvey.tasks.outcomes import unknown
from tablesurvey.tasks.stats.binning import category_codes, map_numbers
from tablesurvey.tasks.table import Column

Curve = Literal["linear", "log", "asinh", "logistic", "knots", "circle", "clock"]

# Squares of values this far out still sum within float32.
FARTHEST = 1e6
# Beyond this a value is as good as infinite: the difference of two would overflow.
LARGEST = 1e305


@dataclass(frozen=True)
class NumberCode:
    """One matrix column: `(curve((x - origin) / unit) - centre) * factor`.

    The curves "circle" and "clock" (for hhmm) give two, a cosine and a sine, with `unit` one turn.
    """

    name: str
    curve: Curve
    origin: float
    unit: float
    centre: float = 0.0
    factor: float = 1.0
    knots: tuple[float, ...] = ()  # for the curve "knots": the inputs that go to 0 ... 1 evenly
    clip: tuple[float, float] | None = None
    fill: float | None = None  # stands in for a missing value
    sentinels: tuple[float, ...] = ()  # suspected codes, which count as missing

    @property
    def width(self) -> int:
        return 2 if self.curve in ("circle", "clock") else 1

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Floats in the column's own units, in the matrix's units. Infinities are missing."""
        if self.sentinels:
            values = np.where(np.isin(values, self.sentinels), np.nan, values)
        values = np.array(values if self.clip is None else np.clip(values, *self.clip), np.float64)
        values[np.abs(values) > LARGEST] = np.nan
        if self.fill is not None:
            values[np.isnan(values)] = self.fill
        if self.width == 2:
            turns = (values - 40 * (values // 100) if self.curve == "clock" else values) / self.unit
            return np.array([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]) * self.factor
        with np.errstate(over="ignore"):
            values -= self.origin
            values /= self.unit
            values = self._bend(values)
            values -= self.centre
            values *= self.factor
        return values.clip(-FARTHEST, FARTHEST, out=values)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        """Values of the matrix column, back in the column's own units."""
        if self.width == 2:
            along = np.arctan2(encoded[1], encoded[0]) / (2 * np.pi) * self.unit
            along = (along - self.origin) % self.unit + self.origin
            return along + 40 * (along // 60) if self.curve == "clock" else along
        bent = np.asarray(encoded, dtype=np.float64) / self.factor + self.centre
        return self._straighten(bent) * self.unit + self.origin

    def _bend(self, x: np.ndarray) -> np.ndarray:
        if self.curve == "log":
            # Straight below the origin, so that a new, lower value still has a place.
            return np.log1p(np.maximum(x, 0)) + np.minimum(x, 0)
        if self.curve == "asinh":
            return np.arcsinh(x)
        if self.curve == "logistic":
            return 0.5 + 0.5 * np.tanh(x / 2)
        if self.curve == "knots":
            return np.interp(x, self.knots, np.linspace(0, 1, len(self.knots)))
        return x

    def _straighten(self, y: np.ndarray) -> np.ndarray:
        if self.curve == "log":
            return np.expm1(np.maximum(y, 0)) + np.minimum(y, 0)
        if self.curve == "asinh":
            return np.sinh(y)
        if self.curve == "logistic":
            return 2 * np.arctanh(np.clip(2 * y - 1, -1 + 1e-9, 1 - 1e-9))
        if self.curve == "knots":
            return np.interp(y, np.linspace(0, 1, len(self.knots)), self.knots)
        return y


@dataclass(frozen=True)
class CategoryCode:
    """A matrix column for each common value, holding `factor` or 0. Rare values are all 0."""

    name: str
    values: tuple[str, ...]  # as text, most common first; of two values only the first is here
    factor: float = 1.0
    fill: str | None = None

    @property
    def width(self) -> int:
        return len(self.values)

    def positions(self, cells: pl.Series) -> np.ndarray:
        """Each cell's place in `values`; `width` for any other value and `width + 1` for none."""
        text = cells.cast(pl.String)
        return category_codes(text if self.fill is None else text.fill_null(self.fill), self.values)

    def encode(self, positions: np.ndarray) -> np.ndarray:
        """A row for each of `values` and a column for each position."""
        indicators = positions == np.arange(self.width, dtype=positions.dtype)[:, None]
        encoded = indicators * np.float32(self.factor)
        encoded[:, np.flatnonzero(positions > self.width)] = np.nan
        return encoded

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        """Means of the matrix columns, as the share of rows that have each value."""
        return np.asarray(encoded, dtype=np.float64) / self.factor


Code = NumberCode | CategoryCode


@dataclass(frozen=True)
class Encoder:
    codes: tuple[Code, ...]

    @property
    def spans(self) -> tuple[slice, ...]:
        """The matrix columns that each code fills."""
        ends = accumulate(code.width for code in self.codes)
        return tuple(slice(e - c.width, e) for c, e in zip(self.codes, ends, strict=True))

    def find(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """The column that each code reads."""
        by_name = {column.name: column for column in columns}
        for code in self.codes:
            if code.name not in by_name:
                raise unknown("column", code.name, by_name)
        return tuple(by_name[code.name] for code in self.codes)

    def encode(self, frame: pl.DataFrame, columns: Sequence[Column]) -> np.ndarray:
        """The float32 matrix of a frame that has a field for each column's `key`."""
        spans = self.spans
        transposed = np.empty((spans[-1].stop, frame.height), dtype=np.float32)
        for code, span, column in zip(self.codes, spans, self.find(columns), strict=True):
            if isinstance(code, NumberCode):
                transposed[span] = map_numbers(code.encode, column.numbers(frame))
            else:
                transposed[span] = code.encode(code.positions(frame[column.key]))
        return transposed.T

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(code) for code in self.codes]

    @classmethod
    def from_json(cls, entries: list[dict[str, Any]]) -> "Encoder":
        codes: list[Code] = []
        for entry in entries:
            fields: dict[str, Any] = {
                key: tuple(value) if isinstance(value, list) else value
                for key, value in entry.items()
            }
            codes.append(NumberCode(**fields) if "curve" in fields else CategoryCode(**fields))
        return cls(tuple(codes))
