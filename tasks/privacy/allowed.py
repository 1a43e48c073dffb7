"""The last guard of a private survey: a copy of the findings made of public fields alone."""

from dataclasses import is_dataclass
from datetime import date, time
from typing import Any, TypeVar

import numpy as np
import polars as pl

from tablesurvey.tasks.visibility import visibility

T = TypeVar("T")

_SCALARS = (type(None), int, float, str, date, time, np.generic, pl.DataType, type(pl.Date))


def keep_public(fact: T) -> T:
    """A field that is not declared takes its default. If it has none, this fails."""
    if isinstance(fact, (*_SCALARS, np.ndarray)):
        return fact
    kind: Any = type(fact)
    if isinstance(fact, tuple | list):
        return kind(map(keep_public, fact))
    public, stand_ins = visibility(kind) if is_dataclass(fact) else ((), {})
    if not public:
        raise TypeError(f"{kind.__qualname__} declares nothing that a private survey may show.")
    return kind(**{name: keep_public(getattr(fact, name)) for name in public}, **stand_ins)
