"""SPSS, Stata and SAS files, through pyreadstat."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl

from tablesurvey.tasks.ingest.formats.dataframes import from_named
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import RawTable, missing_extra
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError

# By the name of pyreadstat's reader: the program, and how its files start.
_FORMATS = {
    "sav": ("SPSS", rb"\$FL[23]"),
    "por": ("SPSS", rb"(?s).{40}ASCII SPSS PORT FILE"),
    "dta": ("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0"),
    "sas7bdat": ("SAS", rb"\0{12}\xc2\xea\x81\x60"),
    "xport": ("SAS", rb"HEADER RECORD\*{7}LIB"),
}


def statistical_format(start: bytes, suffix: str) -> str | None:
    found = (kind for kind, (_, signature) in _FORMATS.items() if re.match(signature, start))
    return next(found, "por" if suffix == ".por" else None)


def read_statistical(path: Path, kind: str, options: ReadOptions) -> RawTable:
    """Values that the file declares missing are missing."""
    program = _FORMATS[kind][0]
    try:
        import pyreadstat
    except ImportError:
        raise missing_extra(f"a file of {program}", program.lower()) from None
    given = {"encoding": options.encoding} if options.encoding and kind != "por" else {}
    try:
        rows, metadata = getattr(pyreadstat, f"read_{kind}")(path, output_format="polars", **given)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise InputError(f"It is damaged, or not a readable file of {program}: {error}.") from error
    labelled = [
        _with_labels(rows[name], labels)
        for name, labels in metadata.variable_value_labels.items()
        if options.types.get(name) != "number"
        and name in rows.columns
        and set(rows[name].drop_nulls().unique()) <= set(labels)
    ]
    raw = from_named(rows.with_columns(labelled))
    names = tuple(column.name for column in labelled)
    notes = [ReadNote("value_labels", len(names), columns=names)] if names else []
    return replace(raw, notes=(*raw.notes, *notes))


def _with_labels(codes: pl.Series, labels: dict) -> pl.Series:
    """Codes that share a label stay apart."""
    uses = Counter(labels.values())
    texts = {
        code: label if label and uses[label] == 1 else f"{label} ({str(code).removesuffix('.0')})"
        for code, label in labels.items()
    }
    return pl.Series(codes.name, [texts.get(code) for code in codes], pl.String).cast(
        pl.Categorical
    )
