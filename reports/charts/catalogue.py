"""All the charts of a report, with each kind and each column of data held once."""

import json
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from tablesurvey.reports import text
from tablesurvey.reports.charts.templates import Spec, specify
from tablesurvey.reports.charts.theme import THEMES
from tablesurvey.reports.document import ChartRows, Figure

SURVEY_VARIABLE = "tablesurvey"


@dataclass(frozen=True)
class Catalogue:
    kinds: list[Spec] = field(default_factory=list)  # Vega-Lite without data
    columns: list[list[Any]] = field(default_factory=list)
    # By name: a place in `kinds`, and for each named data set its fields' places in `columns`.
    # A chart may also have the `key` that users look it up by, and its `min_width`.
    charts: dict[str, dict[str, Any]] = field(default_factory=dict)

    def spec(self, name: str, width: int) -> Spec:
        """One chart as Vega-Lite that stands alone: with its data, in the light theme."""
        chart, theme = self.charts[name], deepcopy(THEMES["light"])
        spec = deepcopy(self.kinds[chart["kind"]])
        if spec.get("width") == "container":
            spec |= {"width": width, "autosize": {"type": "fit-x", "contains": "padding"}}
        return spec | {
            "params": spec.get("params", []) + theme["params"],
            "config": theme["config"] | spec.get("config", {}) | {"background": "white"},
            "datasets": {key: self._rows(fields) for key, fields in chart["data"].items()},
        }

    def _rows(self, fields: dict[str, int]) -> list[dict[str, Any]]:
        columns = [self.columns[place] for place in fields.values()]
        return [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]


def gather(figures: Iterable[Figure]) -> Catalogue:
    catalogue = Catalogue()
    kinds: dict[str, int] = {}
    columns: dict[bytes, int] = {}

    def place_kind(kind: str, options: Any) -> int:
        key = json.dumps([kind, options], sort_keys=True)
        if key not in kinds:
            kinds[key] = len(catalogue.kinds)
            catalogue.kinds.append(specify(kind, options))
        return kinds[key]

    def place_column(rows: ChartRows, name: str) -> int:
        values = [row.get(name) for row in rows]
        key = encode(values)
        if key not in columns:
            columns[key] = len(catalogue.columns)
            catalogue.columns.append(values)
        return columns[key]

    figures = list(figures)
    taken = {figure.name for figure in figures}
    for figure in figures:
        chart = figure.chart
        catalogue.charts[figure.name] = {
            "kind": place_kind(chart.kind, chart.options),
            "data": {
                key: {name: place_column(rows, name) for name in _fields(rows)}
                for key, rows in chart.data.items()
            },
        }
        if key := figure.key:
            while key in taken:  # as for a variable called "map"
                key = f"variable-{key}"
            taken.add(key)
            catalogue.charts[figure.name]["key"] = text.printable(key)
        if chart.min_width:
            catalogue.charts[figure.name]["min_width"] = chart.min_width
    return catalogue


def _fields(rows: ChartRows) -> list[str]:
    return sorted(set().union(*rows))


def encode(value: Any) -> bytes:
    """As JSON, with NumPy's scalars as plain ones."""
    return msgspec.json.encode(value, enc_hook=lambda scalar: scalar.item())


def assignment(variable: str, value: Any) -> str:
    """A script that sets a global, since a page opened from disk may not fetch JSON.

    No text in the value can close the script's element.
    """
    return f"window.{variable} = " + encode(value).decode().replace("<", "\\u003c") + ";\n"


def read_catalogue(path: Path) -> Catalogue:
    script = path.read_text(encoding="utf-8")
    stored = json.loads(script.partition(" = ")[2].removesuffix(";\n"))
    return Catalogue(stored["kinds"], stored["columns"], stored["charts"])
