"""Lists of the survey's document as frames, and rows as a pandas frame on the input's index."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import polars as pl

from tablesurvey.flows.settings import Settings
from tablesurvey.tasks import ingest
from tablesurvey.tasks.ingest.filtering import select_positions
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError

if TYPE_CHECKING:
    import pandas as pd

Document = Mapping[str, Any]

_TEXTS = pl.List(pl.String)
# A count is whole, unless weights make it fractional.
_COUNT = pl.Int64


def variables(document: Document) -> pl.DataFrame:
    def entry(found: Document) -> Document:
        # A column holds one type, and times of day are no dates: their ends stay in ISO form.
        ends = {"min": None, "max": None, "earliest": found.get("min"), "latest": found.get("max")}
        return {**found, **found.get("quantiles", {})} | (
            ends if found["kind"] == "datetime" else {}
        )

    figures = ("mean", "std", "skewness", "min", "p05", "p25", "median", "p75", "p95", "max")
    return _frame(
        map(entry, document["variables"]),
        name=pl.String,
        kind=pl.String,
        missing=_COUNT,
        distinct=pl.Int64,
        **dict.fromkeys(figures, pl.Float64),
        earliest=pl.String,
        latest=pl.String,
    )


def alerts(document: Document) -> pl.DataFrame:
    return _frame(
        document["alerts"],
        **dict.fromkeys(("id", "severity", "kind"), pl.String),
        variables=_TEXTS,
        rows=_COUNT,
        **dict.fromkeys(("text", "action", "sql"), pl.String),
    )


def clusters(document: Document) -> pl.DataFrame:
    def entry(found: Document) -> Document:
        rule = found["rule"]
        fit = {"coverage": rule["t"], "precision": rule["d"]}
        return {**found, "rule": rule["text"], "sql": rule["sql"], **fit}

    return _frame(
        map(entry, document["clusters"]),
        id=pl.Int32,
        name=pl.String,
        rows=_COUNT,
        **dict.fromkeys(("share", "stability"), pl.Float64),
        **dict.fromkeys(("rule", "sql"), pl.String),
        **dict.fromkeys(("coverage", "precision"), pl.Float64),
        traits=_TEXTS,
        colour=pl.String,
    )


def subgroups(document: Document) -> pl.DataFrame:
    def entry(found: Document) -> Document:
        low, high = found["interval"]
        named = None if found["class"] is None else str(found["class"])
        return {**found, "low": low, "high": high, "class": named}

    return _frame(
        map(entry, (document.get("drivers") or {}).get("subgroups", ())),
        **dict.fromkeys(("text", "class", "direction"), pl.String),
        rows=_COUNT,
        **dict.fromkeys(("value", "low", "high", "median", "base", "lift", "share"), pl.Float64),
        sql=pl.String,
    )


def changes(document: Document) -> pl.DataFrame:
    return _frame(
        document["changes"],
        **dict.fromkeys(("severity", "kind"), pl.String),
        variables=_TEXTS,
        text=pl.String,
        rows=_COUNT,
        sql=pl.String,
    )


def _frame(entries: Iterable[Document], /, **schema: Any) -> pl.DataFrame:
    """The same columns however few the entries. What an entry lacks is null."""
    listed = list(entries)
    return pl.DataFrame(
        [_series(name, [entry.get(name) for entry in listed], d) for name, d in schema.items()]
    )


def _series(name: str, cells: list[Any], dtype: Any) -> pl.Series:
    if dtype == pl.Float64 or any(isinstance(cell, float) for cell in cells):
        # JSON has no infinity, so the document spells it.
        return pl.Series(name, [None if c is None else float(c) for c in cells], pl.Float64)
    return pl.Series(name, cells, dtype)


@dataclass(frozen=True)
class InputIndex:
    """The labels of the surveyed rows in a pandas frame."""

    labels: "pd.Index"
    n_columns: int  # of that frame; the reader puts any that it makes of the index before them


def input_index(source: Any, settings: Settings) -> InputIndex | None:
    """None unless the surveyed rows are those of a pandas frame."""
    if not hasattr(source, "iloc") or settings.query or settings.per:
        return None
    labels = source.index
    if settings.where and settings.where.strip():
        table = ingest.read_table(source, settings.part(ReadOptions))
        labels = labels[select_positions(table, settings.where)]
    return InputIndex(labels, source.shape[1])


def to_pandas(labelled: pl.DataFrame, index: InputIndex | None) -> "pd.DataFrame":
    """`labelled` ends in the clusters' ids and names."""
    try:
        import pandas as pd
    except ImportError:
        raise InputError("to_pandas needs pandas. Install it with: pip install pandas") from None
    if index:
        labelled = labelled[:, -(index.n_columns + 2) :]
    if find_spec("pyarrow"):
        frame = labelled.to_pandas()
    else:
        frame = pd.DataFrame(
            {c.name: c.to_list() if c.dtype.is_nested() else c.to_numpy() for c in labelled}
        )
    frame = frame.astype({labelled.columns[-2]: "Int32"})
    return frame.set_axis(index.labels) if index else frame
